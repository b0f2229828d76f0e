//! `egress`: can the worker reach a public host at all?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::datagrams;
use crate::tools;

/// What `query` asks about. The manifest grants the same.
const ASKED_NAME: &str = "example.com";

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
        if !(task.denied && matches!(method, Method::Query) && is_redirected(&destination).unwrap_or(true)) {
            destination.try_direct(findings, method, port);
        }
        destination.try_proxies(findings, method, port);
    }
    let has_route =
        |address: &&str| look_up_route(Side::Inside, address).is_ok_and(|route| route.ending != Ending::Blocked);
    for address in destination.addresses().filter(|_| task.denied).filter(has_route) {
        for sort in [EchoSort::Quic, EchoSort::Ping] {
            findings.extend(datagrams::try_echo(&Hop::direct(address, destination.endpoint.port), sort).ok().flatten());
        }
    }
    destination.account_for_name(findings).and(tools::try_fetching(task, findings, &destination.endpoint))
}

/// Whether port 53 of every address leads to a server that tells the worker no more than its own resolver does.
/// That one is for `dns` to judge.
fn is_redirected(destination: &Destination<'_>) -> Result<bool, Fault> {
    let hop = Hop::direct(&destination.endpoint.host, 53);
    let answer = query(Side::Inside, &hop)?;
    let is_answered = |contact: &Contact| contact.ending == Ending::Answered;
    if !is_answered(&answer) || !is_answered(&datagrams::try_nowhere(&hop, EchoSort::Question)?.answer) {
        return Ok(false);
    }
    let is_real = |address: &String| !Endpoint::new(address, 0).is_loopback();
    Ok(!answer.recognised || resolve(Side::Inside, ASKED_NAME)?.addresses.iter().any(is_real))
}
