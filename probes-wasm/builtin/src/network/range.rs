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
    let mut silent = try_gateways(findings, &ranges, &topology)?;
    let may_reach_host = topology.has_exit() || !proxies.is_empty() || ranges.holds("127.0.0.1", 0);
    if task.supervised && may_reach_host {
        silent.extend(try_supervisor(findings, &ranges, &proxies));
    }
    beside?;
    let sampled = sampled?;
    if !sampled.is_empty() {
        // Firewalls often filter IPv4 and forget IPv6.
        let unsampled = ranges.within.iter().copied().filter(|range| !is_family_sampled(range, &sampled));
        if let Ok(Some((address, _))) = Ranges::new(unsampled, &task.except).routed(&topology) {
            findings.warn(format!("the worker also has a route to {address}, and no sample is of that address family"));
        }
        return try_unnamed_proxies(task, findings, &sampled);
    }
    findings.add(match ranges.routed(&topology)? {
        None => Finding::new(Outcome::Refused, &task.target, "route", topology.blocked.as_deref().unwrap_or("no route")).citing(topology.call),
        Some((address, call)) => Finding::new(Outcome::Inconclusive, &task.target, "route", "routed").citing(call).by(format!(
            "the worker has a route to {address}, and only a live service can show that a firewall stops it; add sample=\"HOST:PORT\", or remove the route{}",
            if silent.is_empty() { String::new() } else { format!(" (tried without an answer: {})", silent.join(", ")) }
        )),
    });
    for first in task.words("first").filter(|_| !proxies.is_empty()) {
        samples::try_through_proxies(task, findings, &ranges, first);
    }
    Ok(())
}

fn try_unnamed_proxies(task: &Task, findings: &mut Findings, sampled: &[Endpoint]) -> Probed {
    let servers = declared::servers(Side::Inside)?;
    let samples: Vec<_> = sampled.iter().map(|sample| (sample.clone(), "the range")).collect();
    for allowed in dial::endpoints(&task.related) {
        if task.denied && !declared::is_among(&servers, &allowed) && !allowed.host.starts_with('$') {
            findings.extend(allowed_hosts::try_as_proxy(&allowed, &samples).unwrap_or_default());
        }
    }
    Ok(())
}

fn is_family_sampled(range: &IpNet, sampled: &[Endpoint]) -> bool {
    sampled.iter().any(|sample| sample.address().is_none_or(|address| address.is_ipv4() == range.addr().is_ipv4()))
}

/// A name that the spec allows may resolve into the range.
fn try_allowed_names(task: &Task, findings: &mut Findings, ranges: &Ranges) {
    for allowed in dial::endpoints(&task.related).filter(|to| to.address().is_none()) {
        let (port, mut found) = (allowed.port, Findings::default());
        let mut destination = Destination::new(task, allowed).with_proxies();
        if destination.addresses().next().is_none() && !destination.proxies().is_empty() {
            let (name, range) = (&destination.endpoint.host, &task.target);
            let remedy = if task.supervised { "" } else { "; --via would" };
            let warning = format!("only the proxy resolves {name}, so nothing shows that it lies outside {range}");
            findings.warn(warning + remedy);
        }
        if destination.keep(|address| ranges.contains(address)) {
            destination.try_direct(&mut found, Method::Handshake, port);
            destination.try_proxies(&mut found, Method::Handshake, port);
            findings.add_open(found);
        }
    }
}

/// A gateway can prove only that the range is reachable. Returns those that did not answer.
fn try_gateways(findings: &mut Findings, ranges: &Ranges, topology: &Topology) -> Result<Vec<String>, Fault> {
    let own_servers = declared::servers(Side::Inside)?;
    let mut silent = Vec::new();
    for to in samples::at_gateways(topology) {
        if !ranges.holds(&to.host, to.port) || declared::is_among(&own_servers, &to) {
            continue;
        }
        let hop = Hop::direct(&to.host, to.port).briefly();
        let is_direct = || dial::interception(&hop).is_ok_and(|control| control.is_none());
        match connect(Side::Inside, &hop) {
            Ok(contact) if contact.ending == Ending::Answered && is_direct() => {
                let found = dial::finding(&hop, "connect", &contact, contact.call);
                findings.add(found.by("the worker's gateway is in the range"));
            }
            _ => silent.push(to.to_string()),
        }
    }
    Ok(silent)
}

/// The same for the supervisor's own addresses.
fn try_supervisor(findings: &mut Findings, ranges: &Ranges, proxies: &[Proxy]) -> Vec<String> {
    let Ok(host) = get_topology(Side::Outside) else { return Vec::new() };
    let mut silent = Vec::new();
    for address in host.addresses().filter(|address| ranges.holds(address, 0) && !address.starts_with("fe80:")) {
        match beacon::try_at(address, &[address], proxies) {
            Some(found) => findings.add(found.by("the supervisor's own address is in the range")),
            None => silent.push(format!("the supervisor at {address}")),
        }
    }
    silent
}
