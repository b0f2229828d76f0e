//! The crate's error.

/// What is wrong with a command line, or with a tool's settings.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
