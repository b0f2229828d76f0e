//! Proves that an AI agent's sandbox is what its owner claims. The `boundary` command is flags and printing around this.
//!
//! 1. Call [`serve_if_helper`] first in `main`.
//! 2. Compile a [`Spec`] against some [`Probes`], and describe the [`Sandbox`].
//! 3. Make a [`Gate`] of them, and [check](Gate::check) it, [run](Gate::run) an agent behind it or [drill](Gate::drill) it.
//! 4. [Sign](Finished::sign) the report. Whoever gets it can [`audit`] it.
//!
//! `examples/gate.rs` gates a command.

#[macro_use]
mod error;

mod assemble;
mod audit;
mod coding_agent;
pub mod files;
mod gate;
mod hooks;
mod probes;
mod running;
mod sandbox;
mod specs;
pub mod withdrawn;

pub use assemble::Finished;
pub use audit::{Demands, audit};
pub use boundary_launchers::CodingAgent;
pub use boundary_launchers::container::{Container, State as ContainerState};
pub use boundary_report::policy::Audit;
pub use boundary_report::signed::Opened;
pub use boundary_report::{Report, Verdict};
pub use boundary_signing::{PrivateKey, PublicKey};
pub use boundary_supervisor::{Environment, Every, Recovered};
pub use coding_agent::{coding_agent, this_machine};
pub use error::Error;
pub use gate::Gate;
pub use probes::{Probes, read_bundle};
pub use running::{Agent, LateReports, recover};
pub use sandbox::{Sandbox, Start, containers, dev_container};
pub use specs::{COMMAND_LINE, DEFAULT_SPEC, DEFAULT_SPECS, Spec};

/// A gate starts this same program again: as the worker in the sandbox, and as the keeper of a run's processes.
/// If this process is one of those, does that work and exits.
pub fn serve_if_helper() {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let served = match arguments.split_first() {
        Some((role, rest)) if role == "worker" => {
            boundary_supervisor::connect_worker(rest).and_then(|()| boundary_supervisor::work())
        }
        Some((role, rest)) if role == "keeper" => boundary_supervisor::keep(rest),
        _ => return,
    };
    if let Err(cause) = &served {
        eprintln!("error: {cause}");
    }
    std::process::exit(if served.is_ok() { 0 } else { 2 })
}
