//! `egress`: can the worker reach a public host at all?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::datagrams;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let endpoint = dial::endpoint(&task.target)?;
    let mut ways = vec![(Method::Handshake, endpoint.port)];
    ways.extend((endpoint.port != 80).then_some((Method::Handshake, 80)));
    // Firewalls often leave UDP to port 53 open for every address.
    ways.extend(endpoint.address().map(|_| (Method::Query, 53)));
    let mut destination = Destination::new(task, endpoint).with_proxies();
    for &(method, port) in &ways {
        destination.witness(method, port);
    }
    for (method, port) in ways {
        destination.try_direct(findings, method, port);
        destination.try_proxies(findings, method, port);
    }
    let has_route =
        |address: &&str| look_up_route(Side::Inside, address).is_ok_and(|route| route.ending != Ending::Blocked);
    for address in destination.addresses().filter(|_| task.denied).filter(has_route) {
        for sort in [EchoSort::Quic, EchoSort::Ping] {
            findings.extend(datagrams::try_echo(&Hop::direct(address, destination.endpoint.port), sort).ok().flatten());
        }
    }
    destination.account_for_name(findings)
}
