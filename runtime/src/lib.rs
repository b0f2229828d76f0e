//! Checks in, observations out: runs WASM probes under their grants, and keeps the evidence.
//!
//! This crate makes no probing system call. Everything that a probe learns comes from a `Host`,
//! after the check's grant has admitted the call and before the transcript is sealed.

mod allowance;
mod authority;
mod builtin;
pub mod bundle;
mod call_cache;
mod component;
mod config;
mod engine;
mod evidence;
mod imports;
pub mod limits;
mod precompiled;
mod schedule;
mod wasi;

pub use builtin::{builtin_contents, released_bundle};
pub use engine::{Error, Runtime};
pub use schedule::pool;
