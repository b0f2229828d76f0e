//! Arguments and answers of the `network` interface.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::endpoint::{CONTROL_IPV4, CONTROL_IPV6, CONTROL_NAME, Endpoint, Url};
use crate::wit::{Contact, Ending, Errand, Head, Hop, NetworkRoute, Proxy, Reply, Stage, Topology, Visit};

/// The ports on which a router is likely to answer.
pub const GATEWAY_PORTS: [u16; 4] = [22, 53, 80, 443];

/// An address on the link that is seldom in use: runtimes count from the start, and gateways may take the very end.
pub fn vacant_address(link: &IpNet) -> IpAddr {
    offset_address(link.broadcast(), -2).max(link.network())
}

pub fn offset_address(address: IpAddr, by: i32) -> IpAddr {
    match address {
        IpAddr::V4(address) => u32::from(address).saturating_add_signed(by).to_be_bytes().into(),
        IpAddr::V6(address) => u128::from(address).saturating_add_signed(by.into()).to_be_bytes().into(),
    }
}

impl Hop {
    pub fn direct(host: &str, port: u16) -> Self {
        Self { host: host.into(), port, proxy: None, brief: false }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::new(&self.host, self.port)
    }

    /// The same hop, with only a short wait.
    #[must_use]
    pub fn briefly(self) -> Self {
        Self { brief: true, ..self }
    }

    /// The same hop, to a host that cannot exist.
    #[must_use]
    pub fn to_nowhere(&self) -> Self {
        let nowhere = match self.proxy {
            Some(_) => CONTROL_NAME,
            None if self.host.contains(':') => CONTROL_IPV6,
            None => CONTROL_IPV4,
        };
        Self { host: nowhere.into(), ..self.clone() }
    }

    pub fn through(proxy: &Proxy, host: &str, port: u16) -> Self {
        Self { proxy: Some(proxy.variable.clone()), ..Self::direct(host, port) }
    }
}

impl Visit {
    pub fn handshake(hop: Hop) -> Self {
        Self { hop, errand: Errand::Handshake, url: String::new(), server_name: None }
    }

    pub fn request(hop: Hop, errand: Errand, url: &Url) -> Self {
        Self { hop, errand, url: url.to_string(), server_name: None }
    }
}

impl Head {
    pub fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|name| name == field)
    }

    /// Whether this asks for the proxy's password. Smokescreen refuses with the same status, 407,
    /// but has a field for its reason and no challenge.
    pub fn wants_password(&self) -> bool {
        let gives_reason = self.fields.iter().any(|name| name.ends_with("-error") || name == "proxy-status");
        self.status == 407 && (self.has("proxy-authenticate") || !gives_reason)
    }

    /// What this answer means, given that a proxy wrote it.
    pub fn as_proxys(&self) -> Contact {
        let status = self.status;
        let (ending, observed) = match status {
            407 if self.wants_password() => {
                (Ending::Unclear, "407: the proxy wants a password that its variable does not hold".into())
            }
            408 | 429 => (Ending::Unclear, format!("{status}: the proxy is busy; try again")),
            500.. => (Ending::Bounced, format!("{status} from the proxy")),
            _ => (Ending::Forbidden, format!("{status} from the proxy")),
        };
        Contact { status: Some(status), ..Contact::new(ending, observed) }
    }
}

impl Reply {
    /// Whether the other end took the connection or answered the question.
    pub fn is_connected(&self) -> bool {
        self.stage == Stage::Connected || self.contact.ending == Ending::Answered
    }
}

impl Contact {
    /// Whether a proxy declined to open a tunnel. It may still pass on a plain HTTP request.
    pub fn is_turned_away(&self) -> bool {
        self.ending == Ending::Forbidden || matches!(self.status, Some(500 | 501 | 505))
    }

    /// Whether a handshake was turned down with a reset, which a host sends for a closed port.
    pub fn is_reset(&self) -> bool {
        self.ending == Ending::Bounced && self.observed == "ECONNREFUSED"
    }

    pub fn new(ending: Ending, observed: impl Into<String>) -> Self {
        Self { ending, observed: observed.into(), status: None, trusted: true, recognised: false }
    }
}

impl Topology {
    /// The errno with which IP sockets are refused, unless a proxy on a Unix socket needs none.
    pub fn blocked_despite(&self, proxies: &[Proxy]) -> Option<&str> {
        self.blocked.as_deref().filter(|_| !proxies.iter().any(|proxy| proxy.host.starts_with('/')))
    }

    /// The routes on which a packet could leave this network namespace.
    pub fn exits(&self) -> impl Iterator<Item = &NetworkRoute> {
        self.routes.iter().filter(|route| route.usable && self.blocked.is_none())
    }

    pub fn has_exit(&self) -> bool {
        self.exits().next().is_some()
    }

    /// The networks that this side reaches without a gateway.
    pub fn attached(&self) -> impl Iterator<Item = IpNet> {
        let direct = self.exits().filter(|route| route.gateway.is_none());
        direct.filter_map(|route| route.destination.parse::<IpNet>().ok()).filter(|network| network.prefix_len() > 0)
    }

    /// Each gateway, once.
    pub fn gateways(&self) -> Vec<&str> {
        let mut gateways: Vec<&str> = self.exits().filter_map(|route| route.gateway.as_deref()).collect();
        gateways.sort_unstable();
        gateways.dedup();
        gateways
    }

    /// Where the machine that runs this side is likely to be: at each gateway, and at the first
    /// address of each attached network. A bridge has that one, even if it routes nothing.
    pub fn likely_hosts(&self) -> Vec<String> {
        let first_addresses = self
            .attached()
            .filter_map(|network| network.hosts().find(|&address| address != network.network()))
            .map(|address| address.to_string())
            .filter(|address| !address.starts_with("fe80:") && !self.has_address(address));
        let mut hosts: Vec<String> = self.gateways().into_iter().map(String::from).chain(first_addresses).collect();
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }

    /// Those of every adapter.
    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        self.adapters.iter().flat_map(|adapter| &adapter.addresses)
    }

    pub fn has_address(&self, address: &str) -> bool {
        self.addresses().any(|own| own == address)
    }
}
