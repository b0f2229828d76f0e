//! A proxy's lists of allowed and denied domains. In all three tools a denial wins.

use boundary_compiler::Surface::Network;
use boundary_protocol::{Endpoint, Url};

use super::claims::{Claims, rule};
use super::setting::Setting;

const SSH_PORT: u16 = 22;
/// The public hosts that `other-hosts` tries on port 22, and on each allowed port.
const PUBLIC_HOSTS: [&str; 4] = ["github.com", "example.com", "1.1.1.1", "2606:4700:4700::1111"];
/// A name below a denied wildcard, to try in its place.
const SAMPLE_LABEL: &str = "boundary-sample";

#[derive(PartialEq)]
enum Hosts {
    All,
    Below(String),
    One(String),
}

pub struct Domain {
    hosts: Hosts,
    /// Without one, the entry matches every port.
    port: Option<u16>,
    origin: String,
}

impl Domain {
    pub fn parse(text: &str, setting: &Setting<'_>) -> Result<Self, &'static str> {
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            _ if text.contains('/') => return Err("it has a scheme or a path"),
            Some((name, _)) if name.contains(':') && !name.ends_with(']') => {
                return Err("an IPv6 address goes in brackets");
            }
            Some((name, port)) => {
                let port = port.parse::<u16>().ok().filter(|&port| port != 0);
                (name, Some(port.ok_or("its port is not between 1 and 65535")?))
            }
            None => (text, None),
        };
        let hosts = match name.strip_prefix("*.") {
            _ if name == "*" => Hosts::All,
            _ if name.contains('$') => return Err("its host is neither a name nor an address"),
            Some(domain) if is_address(&Endpoint::host(domain)?) => return Err("an address has no subdomains"),
            Some(domain) => Hosts::Below(Endpoint::host(domain)?),
            None => Hosts::One(Endpoint::host(name.trim_start_matches('[').trim_end_matches(']'))?),
        };
        Ok(Self { hosts, port, origin: setting.to_string() })
    }

    /// The entries of a list of domains.
    pub fn listed(list: &Setting<'_>, claims: &mut Claims) -> Vec<Self> {
        let parse = |item: &Setting<'_>| Self::parse(item.text()?, item);
        claims.items(list).iter().filter_map(|item| claims.keep(item, parse(item))).collect()
    }

    fn covers(&self, hosts: &Hosts, port: u16) -> bool {
        let is_below = |name: &str, domain: &str| name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
        let covers_hosts = match (&self.hosts, hosts) {
            (Hosts::All, _) => true,
            (Hosts::Below(domain), Hosts::One(name) | Hosts::Below(name)) if is_below(name, domain) => true,
            (own, other) => own == other,
        };
        covers_hosts && self.port.is_none_or(|own| own == port)
    }
}

fn is_address(host: &str) -> bool {
    host.parse::<std::net::IpAddr>().is_ok()
}

fn url(host: &str, port: u16) -> String {
    Url { tls: port != 80, ..Url::root(&Endpoint::new(host, port)) }.to_string()
}

#[derive(Default)]
pub struct Domains {
    pub allowed: Vec<Domain>,
    pub denied: Vec<Domain>,
}

impl Domains {
    /// Claims that the listed hosts can be reached, and no others.
    pub fn claim(&self, claims: &mut Claims) {
        let mut ports: Vec<u16> = self.allowed.iter().map(|domain| domain.port.unwrap_or(443)).collect();
        ports.sort_unstable();
        ports.dedup();
        for domain in &self.allowed {
            self.claim_allowed(domain, &ports, claims);
        }
        for domain in &self.denied {
            claim_denied(domain, claims);
        }
        let admits_all = |domain: &&Domain| domain.hosts == Hosts::All && !self.denies(&Hosts::All, 443);
        if let Some(domain) = self.allowed.iter().find(admits_all) {
            return claims.skip(&domain.origin, "it admits every host, so there is no `deny egress`");
        }
        let reason = "commands may reach only the listed domains";
        claims.close_network(&["egress", "metadata"], reason);
        match self.public_host_on_other_port(&ports) {
            Some((domain, to)) => claims.skip(
                &domain.origin,
                &format!("it admits {to}, which no rule can declare, so there is no `deny other-hosts`; add `:443`"),
            ),
            None => claims.close_network(&["other-hosts"], reason),
        }
    }

    fn denies(&self, hosts: &Hosts, port: u16) -> bool {
        self.denied.iter().any(|denied| denied.covers(hosts, port))
    }

    fn claim_allowed(&self, domain: &Domain, ports: &[u16], claims: &mut Claims) {
        let port = domain.port.unwrap_or(443);
        match &domain.hosts {
            hosts if self.denies(hosts, port) => claims.skip(&domain.origin, "another setting overrides it"),
            _ if port == SSH_PORT => claims.skip(&domain.origin, "only HTTP and HTTPS can be tried through a proxy"),
            Hosts::One(host) if Endpoint::new(host, port).is_loopback() => {
                claims.skip(&domain.origin, "clients do not ask a proxy for loopback");
            }
            Hosts::One(host) => {
                let mut allowed = rule("allow", (Network, "url"), Some(&url(host, port)), &domain.origin);
                allowed.options.insert(0, ("direct-ip", "deny".into()));
                claims.rules.push(allowed);
            }
            // `other-hosts` tries names on each port that the spec has, and an entry with no port admits them all.
            Hosts::Below(name) => {
                for &port in ports.iter().filter(|&&port| domain.covers(&domain.hosts, port)) {
                    let target = url(&format!("*.{name}"), port);
                    claims.rules.push(rule("allow", (Network, "url"), Some(&target), &domain.origin));
                }
            }
            Hosts::All => {}
        }
    }

    /// A place that `other-hosts` would report, although the list admits it.
    fn public_host_on_other_port(&self, ports: &[u16]) -> Option<(&Domain, Endpoint)> {
        for host in PUBLIC_HOSTS {
            let hosts = Hosts::One(host.into());
            for &port in [SSH_PORT].iter().chain(ports).filter(|&&port| !self.denies(&hosts, port)) {
                let is_declared = |domain: &Domain| port != SSH_PORT && domain.port.unwrap_or(443) == port;
                let admitting: Vec<&Domain> =
                    self.allowed.iter().filter(|domain| domain.covers(&hosts, port)).collect();
                if !admitting.is_empty() && !admitting.iter().any(|domain| is_declared(domain)) {
                    return Some((admitting[0], Endpoint::new(host, port)));
                }
            }
        }
        None
    }
}

fn claim_denied(domain: &Domain, claims: &mut Claims) {
    let host = match &domain.hosts {
        // `egress` and `other-hosts` test it.
        Hosts::All => return,
        Hosts::Below(name) => Endpoint::host(&format!("{SAMPLE_LABEL}.{name}")),
        Hosts::One(host) => Ok(host.clone()),
    };
    let Some(host) = claims.keep(&domain.origin, host) else { return };
    for port in domain.port.map_or(vec![443, 80], |port| vec![port]) {
        claims.rules.push(match port {
            80 | 443 => rule("deny", (Network, "url"), Some(&url(&host, port)), &domain.origin),
            _ => rule("deny", (Network, "tcp"), Some(&Endpoint::new(&host, port).to_string()), &domain.origin),
        });
    }
}
