//! Ed25519 keys in PEM, and the DSSE envelope that reports and bundles are both signed in.
//!
//! This crate does no I/O, and takes its randomness from the caller.

mod envelope;
mod error;
mod keys;
mod streamed;
mod wrong_key;

pub use envelope::Envelope;
pub use error::Error;
pub use keys::{PrivateKey, PublicKey};
pub use streamed::{Payload, Sink};
pub use wrong_key::holds_private_key;
