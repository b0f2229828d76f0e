//! `tcp` and `metadata`: can the worker connect, on any address of the name?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use crate::tools;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    Destination::new(task, dial::endpoint(&task.target)?).with_proxies().try_all(findings, Method::Handshake)
}

/// The same, and with the agent's tools. Most entries of a list exist nowhere, and those no tool can reach.
pub fn probe_with_tools(task: &Task, findings: &mut Findings) -> Probed {
    probe(task, findings)?;
    let to = dial::endpoint(&task.target)?;
    if task.listed && !(task.option("agent").is_some() && (findings.is_witnessed() || is_there(task, &to))) {
        return Ok(());
    }
    tools::try_fetching(task, findings, &to)
}

/// The supervisor makes no attempt of its own where the worker is plainly refused, so this has it make one.
fn is_there(task: &Task, to: &Endpoint) -> bool {
    let unlisted = Task { listed: false, ..task.clone() };
    let mut destination = Destination::new(&unlisted, to.clone());
    destination.witness(Method::Handshake, to.port);
    matches!(destination.seen(&to.host), Some((Witness::Reached, _)))
}
