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
mod precompiled;
mod rehearsal;
mod schedule;
mod wasi;

/// The earlier name of [`builtin_contents`].
pub use builtin::builtin_contents as builtin_shelf;
pub use builtin::{builtin_contents, released_bundle};
pub use engine::Runtime;
pub use rehearsal::Rehearsal;
pub use schedule::pool;

/// Bounds on one check, whoever wrote its probe.
pub mod limits {
    /// About one instruction each, summed over every time that the probe runs for the check.
    pub const FUEL: u64 = 2_000_000_000;
    pub const MEMORY_BYTES: usize = 64 << 20;
    /// Host calls in one run of the probe.
    pub const CALLS: usize = 20_000;
    /// Bytes in the arguments of one call, or in the findings.
    pub const MESSAGE_BYTES: usize = 16 << 20;
    /// Bytes of refused calls that are kept in a transcript.
    pub const REFUSED_BYTES: usize = 1 << 20;
}
