//! The hand-over to the agent: its streams, its signals and its end.

mod backlog;
mod deadline;
mod direct;
mod guard;
mod messages;
mod relay;
mod terminal;
mod worker;

pub(crate) use deadline::Ended;
pub(crate) use direct::watch;
pub(crate) use guard::{Alarm, Guard, Link};
pub(crate) use relay::relay;
pub use worker::work;
