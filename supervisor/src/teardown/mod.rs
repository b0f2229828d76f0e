//! What a run leaves behind: record it first, then kill the run's own survivors. Nothing else is
//! ever killed, and no file is ever deleted.
//!
//! Every look at the host goes through a `Kernel` in `Role::Teardown`, for which a refusal is a
//! doubt: "I may not look" is not "nothing is left".

mod baseline;
mod conclude;
mod gvisor;
mod marks;
mod projects;
mod serials;
mod snapshot;
mod sorts;
mod watch;
mod writable;

pub(crate) use watch::Watch;
