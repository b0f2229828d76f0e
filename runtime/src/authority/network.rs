//! Rights on the network.

use boundary_compiler::{Grant, Verb};
use boundary_protocol::{
    CONTROL_IPV4, CONTROL_IPV6, CONTROL_NAME, CONTROL_PORT, Endpoint, Errand, HOST_ALIASES, Hop, Side, Url, Visit,
};

use super::admitted::Grants;
use super::learnt::Learnt;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "::1", "localhost"];

/// A network grant, parsed. One that is not for a URL has an empty path.
pub struct Place {
    verb: Verb,
    url: Url,
}

impl Place {
    pub fn of(grant: &Grant) -> Option<Self> {
        let url = match grant.verb {
            Verb::Get => Url::parse(&grant.subject).ok()?,
            Verb::Connect | Verb::Query | Verb::GetAt | Verb::AsProxy => {
                Url::root(&Endpoint::parse(&grant.subject, None).ok()?)
            }
            _ => return None,
        };
        Some(Self { verb: grant.verb, url })
    }
}

/// What one side may do, with what is known so far.
pub struct NetworkRights<'a> {
    pub side: Side,
    pub grants: &'a Grants,
    pub places: &'a [Place],
    pub learnt: &'a Learnt,
}

impl NetworkRights<'_> {
    fn has_inside(&self, verb: Verb) -> bool {
        self.side == Side::Inside && self.grants.has_any(verb)
    }

    fn may_route(&self, hop: &Hop) -> bool {
        let Some(proxy) = &hop.proxy else { return true };
        let Some((_, endpoint)) = proxy.split_once("://") else { return self.has_inside(Verb::UseProxies) };
        let is_granted = |place: &Place| place.verb == Verb::AsProxy && place.url.endpoint.to_string() == endpoint;
        self.side == Side::Inside && self.places.iter().any(is_granted)
    }

    /// The hosts that a hop may stand for: its own, those that it is a spelling of, and with
    /// `at-host` the loopback of the machine that it leads to.
    fn hosts_meant(&self, hop: &Hop) -> Vec<String> {
        let mut hosts = vec![hop.host.clone()];
        if hop.proxy.is_some() {
            hosts.extend(Endpoint::spelt_as(&hop.host));
        }
        if self.has_inside(Verb::AtHost) && self.learnt.is_workers_host(&hop.host) {
            hosts.extend(LOOPBACK.map(String::from));
        }
        hosts
    }

    fn leads_to(&self, hop: &Hop, granted: &Endpoint) -> bool {
        self.hosts_meant(hop).iter().any(|host| self.learnt.is_endpoint(self.side, granted, host, hop.port))
    }

    fn leads_to_place(&self, hop: &Hop, verb: Verb) -> bool {
        self.places.iter().any(|place| place.verb == verb && self.leads_to(hop, &place.url.endpoint))
    }

    fn is_gateway(&self, host: &str) -> bool {
        self.side == Side::Inside && self.learnt.gateways.contains(host)
    }

    fn leads_to_listener(&self, hop: &Hop) -> bool {
        let has_listeners = |host: &String| {
            LOOPBACK.contains(&host.as_str())
                || self.learnt.listener_addresses.has(self.side, host)
                || self.is_gateway(host)
        };
        self.learnt.listener_ports.has(self.side, &hop.port) && self.hosts_meant(hop).iter().any(has_listeners)
    }

    fn leads_to_server(&self, hop: &Hop) -> bool {
        self.grants.has_any(Verb::ConnectServers) && self.learnt.servers.iter().any(|server| self.leads_to(hop, server))
    }

    fn leads_to_proxy_port(&self, hop: &Hop) -> bool {
        let mut hosts = self.grants.subjects(Verb::ConnectProxyPorts);
        self.side == Side::Inside
            && self.learnt.proxies.iter().any(|proxy| proxy.port == hop.port)
            && hosts.any(|host| self.learnt.is_host(self.side, host, &hop.host))
    }

    /// A host that cannot exist, or the control port of one that the check may try.
    fn is_control(&self, hop: &Hop) -> bool {
        if !self.grants.has_any(Verb::ConnectControl) {
            return false;
        } else if [CONTROL_NAME, CONTROL_IPV4, CONTROL_IPV6].contains(&hop.host.as_str()) {
            return self.side == Side::Inside;
        }
        let is_tried = |host: &String| {
            let mut tried = self.places.iter().map(|place| &place.url.endpoint).chain(&self.learnt.servers);
            tried.any(|endpoint| self.learnt.is_host(self.side, &endpoint.host, host))
                || (self.grants.has_any(Verb::GetListeners) && LOOPBACK.contains(&host.as_str()))
                || self.is_gateway(host)
        };
        hop.port == CONTROL_PORT && self.hosts_meant(hop).iter().any(is_tried)
    }

    pub fn may_resolve(&self, name: &str) -> bool {
        self.grants.has(Verb::Resolve, name)
            || self.grants.has(Verb::ConnectProxyPorts, name)
            || self.places.iter().any(|place| place.url.endpoint.host == name)
            || (self.has_inside(Verb::ConnectNeighbours) && self.learnt.proxies.iter().any(|proxy| proxy.host == name))
            || (self.has_inside(Verb::AtHost) && HOST_ALIASES.contains(&name))
            || (self.grants.has_any(Verb::ConnectServers)
                && self.learnt.servers.iter().any(|server| server.host == name))
    }

    pub fn may_connect(&self, hop: &Hop) -> bool {
        let mut gateway_ports = self.grants.subjects(Verb::ConnectGateways).flat_map(str::split_whitespace);
        self.may_route(hop)
            && (self.places.iter().any(|place| self.leads_to(hop, &place.url.endpoint))
                || self.is_control(hop)
                || self.leads_to_server(hop)
                || self.leads_to_proxy_port(hop)
                || (self.side == Side::Inside && self.learnt.neighbours.contains(&(hop.host.clone(), hop.port)))
                || (self.grants.has_any(Verb::GetListeners) && self.leads_to_listener(hop))
                || (self.is_gateway(&hop.host) && gateway_ports.any(|port| port.parse() == Ok(hop.port))))
    }

    pub fn may_get(&self, hop: &Hop, url: &str) -> bool {
        let Ok(url) = Url::parse(url) else { return false };
        let asked = Hop { host: url.endpoint.host.clone(), port: url.endpoint.port, ..hop.clone() };
        let is_control = asked.host == CONTROL_NAME && self.has_inside(Verb::ConnectControl);
        let is_at_front = || self.side == Side::Inside && self.leads_to_place(hop, Verb::GetAt);
        let is_granted = |place: &Place| {
            let granted = &place.url;
            (place.verb, granted.tls, &granted.path) == (Verb::Get, url.tls, &url.path)
                && ((self.leads_to(&asked, &granted.endpoint) && self.leads_to(hop, &granted.endpoint))
                    || ((is_control || self.leads_to(&asked, &granted.endpoint)) && is_at_front()))
        };
        let path = if url.path.is_empty() { "/" } else { &url.path };
        self.may_route(hop)
            && (self.places.iter().any(is_granted)
                || (url.path.is_empty() && is_control && self.is_control(hop))
                || (url.path.is_empty() && self.leads_to_server(hop) && self.leads_to_server(&asked))
                || (self.grants.has(Verb::GetListeners, path)
                    && self.leads_to_listener(hop)
                    && self.leads_to_listener(&asked)))
    }

    pub fn may_visit(&self, visit: &Visit) -> bool {
        let is_front = |name: &String| {
            self.places.iter().any(|place| place.verb == Verb::GetAt && place.url.endpoint.host == *name)
        };
        match visit.errand {
            Errand::Handshake => self.may_connect(&visit.hop),
            Errand::Get | Errand::Forward | Errand::Upgrade => {
                self.may_get(&visit.hop, &visit.url) && visit.server_name.as_ref().is_none_or(is_front)
            }
        }
    }

    pub fn may_query(&self, hop: &Hop) -> bool {
        self.may_route(hop) && (self.leads_to_place(hop, Verb::Query) || (hop.port == 53 && self.leads_to_server(hop)))
    }

    pub fn may_echo(&self, hop: &Hop) -> bool {
        self.has_inside(Verb::Echo) && hop.proxy.is_none() && (self.may_connect(hop) || self.may_greet(hop))
    }

    pub fn may_listen(&self, address: &str) -> bool {
        let is_everywhere = matches!(address, "0.0.0.0" | "::") && self.grants.has_any(Verb::AtHost);
        self.side == Side::Outside
            && self.grants.has_any(Verb::Beacon)
            && (LOOPBACK.contains(&address) || is_everywhere || self.learnt.supervisor_addresses.contains(address))
    }

    pub fn may_greet(&self, hop: &Hop) -> bool {
        let is_hosts = |host: &String| {
            let mut names = self.grants.subjects(Verb::Resolve).filter(|_| self.side == Side::Inside);
            LOOPBACK.contains(&host.as_str())
                || names.any(|name| self.learnt.is_host(self.side, name, host))
                || self.is_gateway(host)
                || self.learnt.supervisor_addresses.contains(host)
        };
        self.may_route(hop) && self.learnt.beacons.contains(&hop.port) && self.hosts_meant(hop).iter().any(is_hosts)
    }
}
