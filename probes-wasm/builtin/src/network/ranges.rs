//! Sets of addresses, and whether the worker has a route into one.

use std::collections::BTreeSet;
use std::net::IpAddr;

use boundary_sdk::*;
use ipnet::IpNet;

/// Some CIDRs, less what is carved out of them.
pub struct Ranges {
    pub within: Vec<IpNet>,
    carved: Vec<IpNet>,
    carved_endpoints: Vec<Endpoint>,
}

/// Networks, for finding the narrowest that holds an address without comparing it with all of them.
struct Networks {
    all: BTreeSet<IpNet>,
    lengths: BTreeSet<u8>,
}

impl Networks {
    fn new(networks: impl Iterator<Item = IpNet>) -> Self {
        let all: BTreeSet<IpNet> = networks.map(|network| network.trunc()).collect();
        Self { lengths: all.iter().map(IpNet::prefix_len).collect(), all }
    }

    fn narrowest(&self, address: IpAddr) -> Option<IpNet> {
        let around = self.lengths.iter().rev().filter_map(|&length| IpNet::new(address, length).ok());
        around.map(|network| network.trunc()).find(|network| self.all.contains(network))
    }
}

impl Ranges {
    pub fn new(within: impl IntoIterator<Item = IpNet>, except: &[String]) -> Self {
        Self {
            within: within.into_iter().collect(),
            carved: except.iter().filter_map(|carved| carved.parse().ok()).collect(),
            carved_endpoints: dial::endpoints(except).collect(),
        }
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        self.within.iter().any(|range| range.contains(&address))
            && !self.carved.iter().any(|range| range.contains(&address))
    }

    pub fn holds(&self, address: &str, port: u16) -> bool {
        address.parse().is_ok_and(|address| self.contains(address))
            && !self.carved_endpoints.contains(&Endpoint::new(address, port))
    }

    /// An address in these ranges that the worker has a route to, with the call that shows it.
    pub fn routed(&self, topology: &Topology) -> Result<Option<(IpAddr, u32)>, Fault> {
        let look_up = |address: IpAddr| (address, look_up_route(Side::Inside, &address.to_string()));
        let looked_up: Vec<_> = self.representatives(topology).into_iter().map(look_up).collect();
        for (address, route) in looked_up {
            let route = route?;
            if route.ending != Ending::Blocked {
                return Ok(Some((address, route.call)));
            }
        }
        Ok(None)
    }

    /// Routing can change only at the edge of a route, so one address between each pair of edges
    /// stands for all the others.
    fn representatives(&self, topology: &Topology) -> BTreeSet<IpAddr> {
        let routes: Vec<(IpNet, bool)> =
            topology.routes.iter().filter_map(|route| Some((route.destination.parse().ok()?, route.usable))).collect();
        let usable = routes.iter().filter(|(_, usable)| *usable && topology.blocked.is_none());
        let exits = Networks::new(usable.map(|route| route.0));
        let named = self.within.iter().chain(&self.carved).copied();
        let edges = Networks::new(named.chain(routes.iter().map(|route| route.0)));
        let own: Vec<IpAddr> = topology.addresses().filter_map(|own| own.parse().ok()).collect();
        let has_way_to = |address: IpAddr| address.is_loopback() || exits.narrowest(address).is_some();
        let mut represented = BTreeSet::new();
        let mut chosen = BTreeSet::new();
        for address in edges.all.iter().flat_map(beside_edges) {
            if !self.contains(address) || own.contains(&address) || !has_way_to(address) {
                continue;
            }
            // A routing rule can divide a range where no route does, so each of its own edges is tried.
            let is_ranges_edge = self.within.iter().any(|range| beside_edges(range).contains(&address));
            if represented.insert(edges.narrowest(address)) || is_ranges_edge {
                chosen.insert(address);
            }
        }
        chosen
    }
}

fn beside_edges(network: &IpNet) -> [IpAddr; 5] {
    let (first, last) = (network.network(), network.broadcast());
    [(first, 2), (first, 0), (last, -1), (first, -2), (last, 3)].map(|(edge, by)| offset_address(edge, by))
}
