//! A worker that no launcher starts: `--attach` and `--agent`.
//!
//! An agent's sandbox gives a command no standard input, Unix socket or loopback. FIFOs in the
//! workspace do work, so those carry the channel.

mod arrival;
mod driven;
mod errands;
mod fifos;
mod interruption;
mod model;
mod scratch;

pub(crate) use arrival::attach;
pub use driven::run_script;
pub(crate) use errands::WithTools;
