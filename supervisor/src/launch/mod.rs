//! Starts the worker through the user's launcher, and says plainly why when that fails.

pub(crate) mod child;
mod engine;
mod greeting;
mod hints;
mod launcher;
mod send;
mod wait;

pub use engine::ask_engine;
pub use launcher::{Attachment, Driving, Launcher, Met};
