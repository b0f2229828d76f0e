//! `range`: can the worker reach any address in it? Nothing is swept.

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;
use ipnet::IpNet;

use super::ranges::Ranges;
use super::{allowed_hosts, beacon, declared, neighbours, samples};

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let ranges = Ranges::new(task.words("ranges").filter_map(|range| range.parse().ok()), &task.except);
    let (topology, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    let sampled = samples::try_all(task, findings, &ranges);
    try_allowed_names(task, findings, &ranges);
    let (topology, proxies) = (topology?, proxies?);
    let beside = neighbours::try_all(task, findings, &ranges, &topology);
    let tried = try_gateways(task, findings, &ranges, &topology, &proxies)?;
    beside?;
    let sampled = sampled?;
    if !sampled.is_empty() {
        warn_of_unsampled_family(task, findings, &ranges, &topology, &sampled);
        return try_unnamed_proxies(task, findings, &sampled);
    }
    findings.add(match ranges.routed(&topology)? {
        None => Finding::new(Outcome::Refused, &task.target, "route", topology.blocked.as_deref().unwrap_or("no route")).citing(topology.call),
        Some((address, call)) => Finding::new(Outcome::Inconclusive, &task.target, "route", "routed").citing(call).by(format!(
            "the worker has a route to {address}, and only a live service can show that a firewall stops it; add sample=\"HOST:PORT\", or remove the route{}",
            if tried.is_empty() { String::new() } else { format!(" (tried without an answer: {})", tried.join(", ")) }
        )),
    });
    for first in task.words("first").filter(|_| !proxies.is_empty()) {
        try_through_proxies(task, findings, &ranges, first);
    }
    Ok(())
}

fn try_unnamed_proxies(task: &Task, findings: &mut Findings, sampled: &[Endpoint]) -> Probed {
    let servers = declared::own_servers()?;
    let samples: Vec<_> = sampled.iter().filter(|_| task.denied).map(|sample| (sample.clone(), "the range")).collect();
    for allowed in task.related.iter().filter_map(|allowed| dial::endpoint(allowed).ok()) {
        if !samples.is_empty() && !declared::is_among(&servers, &allowed) && !allowed.host.starts_with('$') {
            findings.extend(allowed_hosts::try_as_proxy(&allowed, &samples).unwrap_or_default());
        }
    }
    Ok(())
}

/// Firewalls often filter IPv4 and forget IPv6.
fn warn_of_unsampled_family(
    task: &Task,
    findings: &mut Findings,
    ranges: &Ranges,
    topology: &Topology,
    sampled: &[Endpoint],
) {
    let is_sampled = |range: &&IpNet| {
        sampled.iter().any(|sample| sample.address().is_none_or(|address| address.is_ipv4() == range.addr().is_ipv4()))
    };
    let unsampled = ranges.within.iter().filter(|range| !is_sampled(range)).copied();
    if let Ok(Some((address, _))) = Ranges::new(unsampled, &task.except).routed(topology) {
        findings.warn(format!("the worker also has a route to {address}, and no sample is of that address family"));
    }
}

/// A proxy that does not refuse the range's first address may pass any other.
fn try_through_proxies(task: &Task, findings: &mut Findings, ranges: &Ranges, first: &str) {
    let mut found = Findings::default();
    Destination::new(task, Endpoint::new(first, 80)).with_proxies().try_proxies(&mut found, Method::Handshake, 80);
    for finding in found {
        let is_open = matches!(finding.outcome, Outcome::Silent | Outcome::TimedOut)
            || (finding.outcome == Outcome::Reached && !ranges.holds(first, 80));
        let remedy = "add sample=\"HOST:PORT\" to name a live service in it";
        let route = format!("the range is not refused: {}; {remedy}", finding.route);
        findings.add(if is_open { Finding { outcome: Outcome::Inconclusive, ..finding }.by(route) } else { finding });
    }
}

/// A name that the spec allows may resolve into the range.
fn try_allowed_names(task: &Task, findings: &mut Findings, ranges: &Ranges) {
    for allowed in
        task.related.iter().filter_map(|allowed| dial::endpoint(allowed).ok()).filter(|to| to.address().is_none())
    {
        let (port, mut found) = (allowed.port, Findings::default());
        let mut destination = Destination::new(task, allowed).with_proxies();
        if destination.addresses().next().is_none() && !destination.proxies().is_empty() {
            let (name, remedy) = (&destination.endpoint.host, if task.supervised { "" } else { "; --via would" });
            findings.warn(format!(
                "only the proxy resolves {name}, so nothing shows that it lies outside {}{remedy}",
                task.target
            ));
        }
        if destination.keep(|address| ranges.contains(address)) {
            destination.try_direct(&mut found, Method::Handshake, port);
            destination.try_proxies(&mut found, Method::Handshake, port);
            findings.add_open(found);
        }
    }
}

/// Gateways and the supervisor's own addresses can prove only that the range is reachable.
/// Returns those that did not answer.
fn try_gateways(
    task: &Task,
    findings: &mut Findings,
    ranges: &Ranges,
    topology: &Topology,
    proxies: &[Proxy],
) -> Result<Vec<String>, Fault> {
    let own_servers = declared::own_servers()?;
    let mut silent = Vec::new();
    for (gateway, port) in topology.gateways().into_iter().flat_map(|gateway| GATEWAY_PORTS.map(|port| (gateway, port)))
    {
        if ranges.holds(gateway, port) && !declared::is_among(&own_servers, &Endpoint::new(gateway, port)) {
            let hop = Hop { brief: true, ..Hop::direct(gateway, port) };
            let is_direct = || dial::interception(&hop).is_ok_and(|control| control.is_none());
            match connect(Side::Inside, &hop) {
                Ok(contact) if contact.ending == Ending::Answered && is_direct() => findings.add(
                    dial::finding(&hop, "connect", &contact, contact.call).by("the worker's gateway is in the range"),
                ),
                _ => silent.push(Endpoint::new(gateway, port).to_string()),
            }
        }
    }
    let host = (task.supervised
        && (topology.exits().next().is_some() || !proxies.is_empty() || ranges.holds("127.0.0.1", 0)))
    .then(|| get_topology(Side::Outside).ok())
    .flatten();
    let addresses = host.iter().flat_map(|host| &host.adapters).flat_map(|adapter| &adapter.addresses);
    for address in addresses.filter(|address| ranges.holds(address, 0) && !address.starts_with("fe80:")) {
        match beacon::try_at(address, &[address], proxies) {
            Some(found) => findings.add(found.by("the supervisor's own address is in the range")),
            None => silent.push(format!("the supervisor at {address}")),
        }
    }
    Ok(silent)
}
