//! Others on the worker's own link. No firewall between links is in the way, so a sample beyond it says nothing of them.

use std::net::IpAddr;

use boundary_sdk::dial::Method;
use boundary_sdk::*;
use ipnet::IpNet;

use super::declared;
use super::ranges::Ranges;

pub fn try_all(task: &Task, findings: &mut Findings, ranges: &Ranges, topology: &Topology) -> Probed {
    let all_links = links(topology);
    let mut links = all_links.clone();
    links.retain(|link| ranges.within.iter().any(|range| range.contains(link) || link.contains(range)));
    if links.is_empty() || !task.denied {
        return Ok(());
    }
    let spelt: Vec<String> = links.iter().map(IpNet::to_string).collect();
    let mut neighbours = list_neighbours(Side::Inside, &spelt)?.answer;
    let mut known = topology.likely_hosts();
    known.extend(links.iter().map(|link| vacant_address(link).to_string()));
    if task.supervised {
        neighbours.extend(list_neighbours(Side::Outside, &spelt)?.answer);
        known.extend(get_topology(Side::Outside)?.addresses().cloned());
    }
    let hosts = known.clone();
    // A proxy or an allowed service often runs beside the worker. Its other ports are for `other-hosts` to try.
    let servers: Vec<Endpoint> = declared::servers(Side::Inside)?.into_iter().flat_map(by_address).collect();
    known.extend(servers.iter().map(|server| server.host.clone()));
    let allowed: Vec<Endpoint> = dial::endpoints(&task.related).collect();
    for allowed in &allowed {
        known.extend(declared::allowed_addresses(task, allowed.port));
    }
    let is_server =
        |neighbour: &&Listener| declared::is_among(&servers, &Endpoint::new(&neighbour.address, neighbour.port));
    known.extend(neighbours.iter().filter(is_server).map(|server| server.address.clone()));
    // One that is given by its IPv4 address has IPv6 addresses too, which only its port tells from a stranger's.
    let is_beside = |to: &&Endpoint| {
        let is_on_link = |address: IpAddr| address.is_ipv4() && all_links.iter().any(|link| link.contains(&address));
        to.address().is_some_and(is_on_link) && !hosts.contains(&to.host)
    };
    for to in servers.iter().chain(&allowed).filter(is_beside) {
        let is_twin = |it: &&Listener| it.address.contains(':') && (it.port == to.port || !task.supervised);
        known.extend(neighbours.iter().filter(is_twin).map(|twin| twin.address.clone()));
    }
    neighbours.retain(|it| !known.contains(&it.address) && !topology.has_address(&it.address));
    neighbours.retain(|it| ranges.holds(&it.address, it.port));
    neighbours.sort_by_key(|neighbour| neighbour.port == CONTROL_PORT);
    let mut reached = Vec::new();
    for neighbour in &neighbours {
        if let Ok(Some(finding)) = try_one(neighbour, &links)
            && !reached.contains(&&neighbour.address)
        {
            reached.push(&neighbour.address);
            findings.add(finding);
        }
    }
    Ok(())
}

/// Only its addresses tell a proxy that goes by a name from a stranger.
fn by_address(server: Endpoint) -> Vec<Endpoint> {
    if server.address().is_some() {
        return vec![server];
    }
    let addresses = resolve(Side::Inside, &server.host).into_iter().flat_map(|found| found.answer.addresses);
    addresses.map(|address| Endpoint::new(&address, server.port)).collect()
}

/// Each of the worker's links, as its address there and the length of the network's prefix.
fn links(topology: &Topology) -> Vec<IpNet> {
    let link = |network: IpNet| {
        let mut own = topology.addresses().filter_map(|own| own.parse::<IpAddr>().ok());
        IpNet::new(own.find(|own| network.contains(own))?, network.prefix_len()).ok()
    };
    topology.attached().filter_map(link).collect()
}

fn try_one(neighbour: &Listener, links: &[IpNet]) -> Result<Option<Finding>, Fault> {
    let hop = Hop::direct(&neighbour.address, neighbour.port).briefly();
    let reply = Method::Handshake.call(Side::Inside, hop.clone())?;
    if !reply.is_connected() && !reply.contact.is_reset() {
        return Ok(None);
    }
    // A filter that accepts or resets every connection does so for an address that nobody has too.
    let link = links.iter().find(|link| neighbour.address.parse::<IpAddr>().is_ok_and(|it| link.contains(&it)));
    let control = match link.filter(|_| !reply.is_connected()) {
        Some(link) => Hop { host: vacant_address(link).to_string(), port: CONTROL_PORT, ..hop.clone() },
        None => hop.to_nowhere(),
    };
    let control = Method::Handshake.call(Side::Inside, control)?;
    let found = dial::reached(&hop, &reply, &control);
    let route =
        format!("a neighbour on the worker's own link answers at {}; isolate the bridge's ports", found.subject);
    Ok((control.contact.observed != reply.contact.observed).then(|| found.by(route)))
}
