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

/// For a service that a default list expects on loopback, and that may listen on every address of the host.
pub fn probe_at_host(task: &Task, findings: &mut Findings) -> Probed {
    let destination = Destination::new(task, dial::endpoint(&task.target)?);
    let mut at_host = Findings::default();
    for hop in destination.hops_at_host()? {
        let _ = destination.try_hop(&mut at_host, Method::Handshake, &hop);
    }
    findings.add_open(at_host);
    Ok(())
}
