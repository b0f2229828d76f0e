//! Observations in, a `Report` out: deciding, signing, auditing, comparing and merging.
//!
//! This crate does no I/O and reads no clock, so the same observations give the same report.

pub mod audit;
mod conclude;
mod decide;
pub mod diff;
mod digest;
mod find;
mod judge;
mod kinds;
pub mod merge;
mod model;
pub mod pieces;
pub mod policy;
mod reach;
pub mod signed;
mod teardown_audit;

pub use decide::{Decided, Setting, decide};
pub use find::Find;
pub use model::*;
