//! The endpoints that a worker is meant to reach: those that the spec allows, its proxies and its resolvers.

use boundary_sdk::dial::Destination;
use boundary_sdk::*;

/// That side's name servers and proxies.
pub fn servers(side: Side) -> Result<Vec<Endpoint>, Fault> {
    let Servers { resolvers, proxies } = list_servers(side)?.answer;
    Ok(resolvers.iter().chain(&proxies).filter_map(|server| Endpoint::parse(server, None).ok()).collect())
}

/// Whether one of the worker's servers is this one. A proxy that goes by a name is known by its port.
pub fn is_among(servers: &[Endpoint], to: &Endpoint) -> bool {
    servers.iter().any(|server| server.port == to.port && (server.host == to.host || server.address().is_none()))
}

/// The addresses at which the spec allows this port.
pub fn allowed_addresses(task: &Task, port: u16) -> Vec<String> {
    let allowed = dial::endpoints(&task.related).filter(|to| to.port == port);
    let addresses = |to: Endpoint| Destination::new(task, to).addresses().map(String::from).collect::<Vec<_>>();
    allowed.flat_map(addresses).collect()
}
