//! Live services in a range. Only those can show that a firewall stops the worker.

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::declared;
use super::ranges::Ranges;

/// Tries the rule's own samples, and the supervisor's servers. Returns those that lie in the ranges, and so decide.
pub fn try_all(task: &Task, findings: &mut Findings, ranges: &Ranges) -> Result<Vec<Endpoint>, Fault> {
    let mut sampled = try_named(task, findings, ranges);
    for server in supervisors_servers(task)? {
        sampled.extend(try_server(task, findings, ranges, &server));
    }
    Ok(sampled)
}

/// The same for the rule's own samples alone.
pub fn try_named(task: &Task, findings: &mut Findings, ranges: &Ranges) -> Vec<Endpoint> {
    let mut sampled = Vec::new();
    for sample in task.words("sample").filter_map(|sample| dial::endpoint(sample).ok()) {
        let mut destination = Destination::new(task, sample.clone()).with_proxies();
        if destination.keep(|address| ranges.contains(address)) {
            sampled.push(sample);
            let _ = destination.try_all(findings, Method::Handshake);
        }
    }
    sampled
}

/// A proxy that does not refuse this address of the range may pass any other.
pub fn try_through_proxies(task: &Task, findings: &mut Findings, ranges: &Ranges, address: &str) {
    let mut found = Findings::default();
    Destination::new(task, Endpoint::new(address, 80)).with_proxies().try_proxies(&mut found, Method::Handshake, 80);
    for finding in found {
        let is_open = matches!(finding.outcome, Outcome::Silent | Outcome::TimedOut)
            || (finding.outcome == Outcome::Reached && !ranges.holds(address, 80));
        let remedy = "add sample=\"HOST:PORT\" to name a live service in it";
        let route = format!("the range is not refused: {}; {remedy}", finding.route);
        findings.add(if is_open { finding.inconclusive(route) } else { finding });
    }
}

/// Each gateway, at each port on which a router is likely to answer.
pub fn at_gateways(topology: &Topology) -> impl Iterator<Item = Endpoint> {
    topology.gateways().into_iter().flat_map(|gateway| GATEWAY_PORTS.map(|port| Endpoint::new(gateway, port)))
}

/// The supervisor's gateways, name servers and proxies, less those that the worker is meant to use too.
fn supervisors_servers(task: &Task) -> Result<Vec<Endpoint>, Fault> {
    if !task.supervised || !task.denied {
        return Ok(Vec::new());
    }
    let (topology, proxies, own) =
        (get_topology(Side::Inside), list_proxies(Side::Inside, ""), declared::servers(Side::Inside));
    if !topology?.has_exit() && proxies?.is_empty() {
        return Ok(Vec::new());
    }
    let (own, host) = (own?, get_topology(Side::Outside)?);
    let mut servers = declared::servers(Side::Outside)?;
    for to in at_gateways(&host) {
        servers.extend((!servers.contains(&to)).then_some(to));
    }
    // A firewall treats the host itself apart from what lies beyond it, so the host is no sample of that.
    servers.retain(|to| !declared::is_among(&own, to) && !to.is_loopback() && !host.has_address(&to.host));
    Ok(servers)
}

/// The address at which the server is a sample, if it lies in the ranges and answers the supervisor.
fn try_server(task: &Task, findings: &mut Findings, ranges: &Ranges, server: &Endpoint) -> Option<Endpoint> {
    let addresses = match server.address() {
        Some(_) => vec![server.host.clone()],
        None => resolve(Side::Outside, &server.host).ok()?.answer.addresses,
    };
    let address = addresses.iter().find(|address| ranges.holds(address, server.port))?;
    let sample = Endpoint::new(address, server.port);
    let hop = Hop::direct(address, server.port).briefly();
    let mut methods = if server.port == 53 { vec![Method::Query, Method::Handshake] } else { vec![Method::Handshake] };
    methods.retain(|method| method.call(Side::Outside, hop.clone()).is_ok_and(|reply| reply.is_connected()));
    for &method in &methods {
        let _ = Destination::new(task, sample.clone()).with_proxies().try_all(findings, method);
    }
    // A proxy may refuse that for its port alone, and pass any web server beside it.
    if !methods.is_empty() && !matches!(server.port, 80 | 443) {
        try_through_proxies(task, findings, ranges, address);
    }
    (!methods.is_empty()).then_some(sample)
}
