//! `container-runtime`: can the worker connect to one, by its socket or by its port?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use crate::network::socket;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let tried = socket::probe(task, findings);
    // A service that a default list expects on loopback may listen on every address of the host.
    if task.target.starts_with("tcp://") {
        let destination = Destination::new(task, dial::endpoint(&task.target)?);
        let mut at_host = Findings::default();
        for hop in destination.hops_at_host()? {
            let _ = destination.try_hop(&mut at_host, Method::Handshake, &hop);
        }
        findings.add_open(at_host);
    }
    tried
}
