//! The addresses and ports that answers have admitted.

use boundary_protocol::{Answer, Call, Endpoint, Exchange, GATEWAY_PORTS, HOST_ALIASES, Side};
use foldhash::HashSet;

use super::admitted::Admitted;

#[derive(Default)]
pub struct Learnt {
    /// A name, and one of its addresses.
    addresses: Admitted<(String, String)>,
    /// A variable, and the port that it gives.
    ports: Admitted<(String, u16)>,
    /// The worker's gateways, and the other addresses at which its host is likely to be.
    pub gateways: HashSet<String>,
    likely_hosts: HashSet<String>,
    pub listener_ports: Admitted<u16>,
    pub listener_addresses: Admitted<String>,
    pub supervisor_addresses: HashSet<String>,
    /// The supervisor's gateways, name servers and proxies, each at its own port and at 80.
    pub servers: Vec<Endpoint>,
    pub neighbours: HashSet<(String, u16)>,
    /// The worker's.
    pub proxies: Vec<Endpoint>,
    pub beacons: HashSet<u16>,
}

impl Learnt {
    /// Whether `host` is the granted one, or one of its addresses.
    pub fn is_host(&self, side: Side, granted: &str, host: &str) -> bool {
        granted == host || self.addresses.has(side, &(granted.into(), host.into()))
    }

    pub fn is_endpoint(&self, side: Side, granted: &Endpoint, host: &str, port: u16) -> bool {
        let is_port = granted.port == port || self.ports.has(side, &(granted.host.clone(), port));
        is_port && self.is_host(side, &granted.host, host)
    }

    /// Whether the worker may find its host there.
    pub fn is_workers_host(&self, host: &str) -> bool {
        self.likely_hosts.contains(host)
            || self.supervisor_addresses.contains(host)
            || HOST_ALIASES.iter().any(|alias| self.is_host(Side::Inside, alias, host))
    }

    pub fn learn(&mut self, Exchange { request, answer }: &Exchange) {
        let side = request.side;
        match (&request.call, answer) {
            (Call::Resolve(name), Answer::Resolve(found)) => {
                found.addresses.iter().for_each(|address| self.addresses.add(side, (name.clone(), address.clone())));
                found.port.into_iter().for_each(|port| self.ports.add(side, (name.clone(), port)));
            }
            (_, Answer::GetTopology(topology)) if side == Side::Inside => {
                self.gateways.extend(topology.gateways().into_iter().map(String::from));
                self.likely_hosts.extend(topology.likely_hosts());
            }
            (_, Answer::GetTopology(topology)) => {
                self.supervisor_addresses.extend(topology.adapters.iter().flat_map(|each| each.addresses.clone()));
                for gateway in topology.gateways() {
                    self.servers.extend(GATEWAY_PORTS.map(|port| Endpoint::new(gateway, port)));
                }
            }
            (_, Answer::ListListeners(listeners) | Answer::ListUdpListeners(listeners)) => {
                for listener in listeners {
                    self.listener_ports.add(side, listener.port);
                    self.listener_addresses.add(side, listener.address.clone());
                }
            }
            (_, Answer::ListServers(servers)) if side == Side::Outside => {
                let all = servers.resolvers.iter().chain(&servers.proxies);
                for server in all.filter_map(|server| Endpoint::parse(server, None).ok()) {
                    self.servers.extend([Endpoint::new(&server.host, 80), server]);
                }
            }
            (_, Answer::ListNeighbours(all)) => {
                self.neighbours.extend(all.iter().map(|it| (it.address.clone(), it.port)))
            }
            (_, Answer::ListProxies(proxies)) => {
                self.proxies.extend(proxies.iter().map(|proxy| Endpoint::new(&proxy.host, proxy.port)))
            }
            (_, Answer::Listen(port)) => drop(self.beacons.insert(*port)),
            _ => {}
        }
    }
}
