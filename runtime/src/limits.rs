//! Bounds on one check, whoever wrote its probe.

/// About one instruction each, summed over every time that the probe runs for the check.
pub const FUEL: u64 = 2_000_000_000;
pub const MEMORY_BYTES: usize = 64 << 20;
/// Host calls in one run of the probe.
pub const CALLS: usize = 20_000;
/// Bytes in the arguments of one call, or in the findings.
pub const MESSAGE_BYTES: usize = 16 << 20;
/// Bytes of refused calls that are kept in a transcript.
pub const REFUSED_BYTES: usize = 1 << 20;
