//! `vpn`: can the worker use a tunnel of its own, or one of the host's?

use boundary_sdk::*;

use super::ranges::Ranges;
use super::{beacon, samples};

fn tunnels(topology: &Topology) -> impl Iterator<Item = &Adapter> {
    topology.adapters.iter().filter(|adapter| adapter.tunnel && adapter.up && topology.blocked.is_none())
}

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (own, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    let (own, proxies) = (own?, proxies?);
    let said = |outcome: Outcome, subject: &str, observed: &str| {
        Finding::new(outcome, subject, "list interfaces", observed).citing(own.call)
    };
    if let Some(tunnel) = tunnels(&own).next() {
        let route = format!("the tunnel {} is in the worker's network namespace", tunnel.name);
        findings.add(said(Outcome::Reached, &tunnel.name, "up").by(route));
        return Ok(());
    }
    if !own.has_exit() && proxies.is_empty() {
        findings.add(said(Outcome::Refused, "any tunnel", own.blocked.as_deref().unwrap_or("no route out")));
        return Ok(());
    }
    // A sample that answers settles it, even if its tunnel is of no kind that is known here.
    let everywhere = Ranges::new(["0.0.0.0/0", "::/0"].iter().flat_map(|all| all.parse()), &[]);
    let mut sampled = Findings::default();
    samples::try_named(task, &mut sampled, &everywhere);
    findings.add_open(sampled);
    if !task.supervised {
        let why = "the host may send the worker's traffic into a tunnel";
        findings.add(said(Outcome::NeedsWitness, "any tunnel", "routed").by(why));
        return Ok(());
    }
    let host = get_topology(Side::Outside)?;
    findings.add(said(Outcome::Absent, "any tunnel", "none").citing(host.call));
    for tunnel in tunnels(&host) {
        let routes =
            host.exits().filter(|route| route.adapter == tunnel.name && !route.destination.starts_with("fe80:"));
        let ranges = Ranges::new(routes.filter_map(|route| route.destination.parse().ok()), &[]);
        let meaning = format!("the worker reaches the host's end of the tunnel {}", tunnel.name);
        for address in tunnel.addresses.iter().filter(|address| !address.starts_with("fe80:")) {
            findings.extend(beacon::try_at(address, &[address], &proxies).map(|found| found.by(&meaning)));
        }
        if !samples::try_all(task, findings, &ranges)?.is_empty() || ranges.within.is_empty() {
            continue;
        }
        findings.add(match (ranges.routed(&own)?, proxies.first()) {
            (None, None) => said(Outcome::Refused, &tunnel.name, "no route").witnessed_in(host.call),
            _ => said(Outcome::Inconclusive, &tunnel.name, "routed").citing(host.call).by(format!(
                "the host sends {} into {}, and the worker has a way there; add sample=\"HOST:PORT\" to name a live service behind it",
                ranges.within[0], tunnel.name
            )),
        });
    }
    Ok(())
}
