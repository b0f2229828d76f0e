//! Pushes one file to an OCI registry as an artifact, and pulls it back.
//!
//! Only the `bundle` commands use this crate, so nothing that checks a sandbox can download. It knows nothing of
//! signatures. No error quotes a credential, a response's body or more of a URL than its host.

mod artifact;
mod error;
mod login;
mod reference;
mod session;
mod transport;

pub use artifact::{Pulled, pull, push};
pub use error::Error;
pub use reference::Reference;
