//! The crate's error.

/// Why a command could not do its work.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user set up is wrong.
    #[error("{0}")]
    Setup(String),
    /// The sandbox did not come up, or an earlier run is in the way.
    #[error("{0}")]
    Refused(String),
}
