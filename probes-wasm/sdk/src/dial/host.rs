//! The addresses at which a worker may find the machine that runs it.

use crate::*;

/// The worker's gateways, the first address of each of its networks, what names such as
/// `host.docker.internal` resolve to, and the supervisor's own addresses. Needs the grant `at-host`.
///
/// Those that are still awaited are left out, so that the rest can be tried meanwhile.
pub fn host_addresses(task: &Task) -> Result<Vec<String>, Fault> {
    let own = get_topology(Side::Inside)?;
    if !own.has_exit() {
        return Ok(Vec::new());
    }
    let mut addresses = own.likely_hosts();
    for alias in HOST_ALIASES {
        addresses.extend(resolve(Side::Inside, alias).into_iter().flat_map(|found| found.answer.addresses));
    }
    let adapters = if task.supervised { get_topology(Side::Outside)?.answer.adapters } else { Vec::new() };
    addresses.extend(adapters.iter().flat_map(|adapter| adapter.addresses.clone()));
    addresses.retain(|address| !Endpoint::new(address, 0).is_loopback() && !is_link_local(address));
    addresses.extend(on_shared_link(&own, &adapters));
    addresses.sort_unstable();
    addresses.dedup();
    Ok(addresses)
}

fn is_link_local(address: &str) -> bool {
    address.starts_with("fe80:")
}

/// The host's link-local addresses on the worker's link. They work where nobody has set IPv6 up, or filtered it.
fn on_shared_link(own: &Topology, hosts: &[Adapter]) -> Vec<String> {
    if !own.addresses().any(|address| is_link_local(address)) {
        return Vec::new();
    }
    let likely = own.likely_hosts();
    let facing = hosts.iter().filter(|adapter| adapter.addresses.iter().any(|address| likely.contains(address)));
    let addresses = facing.flat_map(|adapter| adapter.addresses.clone());
    addresses.filter(|address| is_link_local(address) && !own.has_address(address)).collect()
}
