//! Everything that starts or ends a process: the launcher, the hand-over to the agent, the run
//! journal, teardown and drills.
//!
//! A launcher's and an agent's arguments come only from the command line, and are never recorded.
//!
//! Imports point down only:
//!
//! | Modules | Job |
//! |---|---|
//! | `drill` | One run for each fault |
//! | `run` | The gate, the agent and teardown, in order |
//! | `recheck` | The gate again, while the agent runs |
//! | `recover`, `journal` | Runs that are not known to have ended clean |
//! | `gate`, `settle`, `agent`, `teardown` | One phase each |
//! | `attach` | A worker that no launcher starts |
//! | `job`, `launch`, `environment`, `keeper`, `trigger` | What the phases are given |
//! | `survivor`, `process`, `signals`, `streams`, `durable`, `error` | Processes and files |

// clippy.toml forbids looking at the host without a `Kernel`. That binds only the modules that judge a teardown.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod agent;
mod attach;
pub mod drill;
pub mod durable;
mod environment;
mod error;
mod gate;
mod job;
mod journal;
mod keeper;
mod launch;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod process;
mod recheck;
mod recover;
mod run;
mod settle;
mod signals;
mod streams;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod survivor;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod teardown;
mod trigger;

pub use agent::work;
pub use attach::run_script;
pub use environment::Environment;
pub use error::Error;
pub use gate::check;
pub use job::{Heading, Job, Judge, Judged, Outcome};
pub use journal::Journal;
pub use keeper::keep;
pub use launch::{Attachment, Driving, Launcher, ask_engine};
pub use recheck::Every;
pub use recover::{OnClose, Recovered, recover};
pub use run::{Agent, run};
pub use signals::{end_on_signals_as_init, has_reader_gone, pause};
pub use streams::connect_worker;
