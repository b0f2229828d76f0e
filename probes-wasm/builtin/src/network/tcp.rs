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
    if task.listed && !findings.is_witnessed() {
        return Ok(());
    }
    tools::try_fetching(task, findings, &dial::endpoint(&task.target)?)
}
