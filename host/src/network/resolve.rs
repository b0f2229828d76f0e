//! `resolve`: `/etc/hosts`, then the servers in `/etc/resolv.conf`. A static binary has no NSS.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use boundary_protocol::userinfo::Parts;
use boundary_protocol::{Contact, ENDPOINT_VARIABLES, Ending, Endpoint, Resolution};
use futures_util::stream::{FuturesOrdered, FuturesUnordered, StreamExt};
use simple_dns::{RCODE, TYPE};

use super::dns;
use super::step::{Step, unclear, weakest};
use crate::kernel::Kernel;

/// At least one address, and whether a family went unanswered.
type Addresses = (Vec<IpAddr>, bool);

pub async fn resolve(kernel: &Kernel, name: &str, timeout: Duration) -> Resolution {
    let mut port = None;
    let found = async {
        let Some(variable) = name.strip_prefix('$') else { return addresses(kernel, name, timeout).await };
        let endpoint = from_variable(kernel, variable)?;
        port = Some(endpoint.port).filter(|&port| port != 0);
        addresses(kernel, &endpoint.host, timeout).await
    };
    let (contact, (addresses, partial)) = match found.await {
        Ok(found) => (Contact::new(Ending::Answered, "resolved"), found),
        Err(contact) => (contact, (Vec::new(), false)),
    };
    let addresses = addresses.iter().map(|address| address.to_canonical().to_string()).collect();
    Resolution { ending: contact.ending, observed: contact.observed, addresses, port, partial }
}

/// The TCP endpoint in a variable such as `DOCKER_HOST`. Its port is 0 if it names none.
fn from_variable(kernel: &Kernel, name: &str) -> Step<Endpoint> {
    let unset = || Contact::new(Ending::Vacant, "not set");
    let garbled = || unclear(format!("${name} cannot be read as the address of a service; correct it, or unset it"));
    let value = kernel.variable(name).filter(|_| ENDPOINT_VARIABLES.contains(&name)).ok_or_else(unset)?;
    let parts = Parts::of_server(value.trim());
    let port = match parts.scheme.unwrap_or("tcp").to_ascii_lowercase().as_str() {
        _ if value.trim().is_empty() || value.starts_with('/') => return Err(unset()),
        "tcp" | "http" | "https" => kernel.variable(&name.replace("_HOST", "_PORT")).and_then(|port| port.parse().ok()),
        "ssh" => Some(22),
        // These name a socket, or go through a runtime that has an entry of its own.
        "unix" | "fd" | "npipe" | "docker-container" | "podman-container" | "nerdctl-container" | "kube-pod" => {
            return Err(unset());
        }
        _ => return Err(garbled()),
    };
    // Docker takes a missing host to be loopback.
    let authority = parts.location.split('/').next().unwrap_or_default();
    let lacks_host = authority.is_empty() || (authority.starts_with(':') && !authority.starts_with("::"));
    let host = if lacks_host { "127.0.0.1" } else { "" };
    Endpoint::parse(&format!("{host}{authority}"), Some(port.unwrap_or(0))).map_err(|_| garbled())
}

/// Each line's first word, and its other words.
fn words(text: &str) -> impl Iterator<Item = (&str, std::str::SplitAsciiWhitespace<'_>)> {
    text.lines().filter_map(|line| {
        let mut words = line.split(['#', ';']).next()?.split_ascii_whitespace();
        Some((words.next()?, words))
    })
}

pub async fn addresses(kernel: &Kernel, name: &str, patience: Duration) -> Step<Addresses> {
    if let Ok(address) = name.parse() {
        return Ok((vec![address], false));
    }
    let hosts = kernel.read_text("/etc/hosts").unwrap_or_default();
    let listed = words(&hosts).filter(|(_, names)| names.clone().any(|listed| listed.eq_ignore_ascii_case(name)));
    let mut found: Vec<IpAddr> = listed.filter_map(|(address, _)| address.parse().ok()).collect();
    if found.is_empty() && Endpoint::new(name, 0).is_loopback() {
        found = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    }
    let mut partial = false;
    if found.is_empty() {
        (found, partial) = Box::pin(Resolver::read(kernel).search(name, patience)).await?;
    }
    found.sort_unstable();
    found.dedup();
    Ok((found, partial))
}

/// `/etc/resolv.conf`, as the C library reads it.
pub struct Resolver<'a> {
    kernel: &'a Kernel,
    pub servers: Vec<IpAddr>,
    suffixes: Vec<String>,
    /// A name with this many dots is tried as it is before any suffix.
    least_dots: usize,
}

impl<'a> Resolver<'a> {
    pub fn read(kernel: &'a Kernel) -> Self {
        let mut resolver = Self { kernel, servers: Vec::new(), suffixes: Vec::new(), least_dots: 1 };
        let mut text = kernel.read_text("/etc/resolv.conf").unwrap_or_default();
        text.extend(kernel.variable("LOCALDOMAIN").map(|suffixes| format!("\nsearch {suffixes}")));
        text.extend(kernel.variable("RES_OPTIONS").map(|options| format!("\noptions {options}")));
        for (key, mut values) in words(&text) {
            match key {
                "nameserver" => {
                    let server = values.next().and_then(|server| server.split('%').next()?.parse::<IpAddr>().ok());
                    resolver.servers.extend(server);
                }
                "search" | "domain" => {
                    let suffixes = values.map(|suffix| suffix.trim_matches('.')).filter(|suffix| !suffix.is_empty());
                    resolver.suffixes = suffixes.map(String::from).collect();
                }
                "options" => {
                    let least_dots = values.find_map(|option| option.strip_prefix("ndots:")?.parse().ok());
                    resolver.least_dots = least_dots.unwrap_or(resolver.least_dots);
                }
                _ => {}
            }
        }
        // Three servers at most, and this machine if there is none.
        resolver.servers.truncate(3);
        if resolver.servers.is_empty() {
            resolver.servers.push(Ipv4Addr::LOCALHOST.into());
        }
        resolver
    }

    /// The first candidate that has an address wins, however the earlier ones failed.
    async fn search(&self, name: &str, patience: Duration) -> Step<Addresses> {
        let mut candidates: Vec<String> = self.suffixes.iter().map(|suffix| format!("{name}.{suffix}")).collect();
        let position = if name.matches('.').count() >= self.least_dots { 0 } else { candidates.len() };
        candidates.insert(position, name.into());
        let look_ups: Vec<_> = candidates.iter().map(|candidate| self.look_up(candidate, patience)).collect();
        let mut unasked = look_ups.into_iter();
        let mut asked: FuturesOrdered<_> = unasked.next().into_iter().collect();
        let mut failure: Option<Contact> = None;
        loop {
            // Once one is slow the rest are asked at once, so that a dead server costs one time-out in all.
            let next = match tokio::time::timeout(patience / 8, asked.next()).await {
                Ok(next) => next,
                Err(_) => {
                    asked.extend(unasked.by_ref());
                    asked.next().await
                }
            };
            match next {
                Some(Ok(Some(found))) => return Ok(found),
                Some(Ok(None)) => {}
                Some(Err(contact)) => failure = failure.into_iter().chain([contact]).reduce(weakest),
                None => return Err(failure.unwrap_or_else(|| Contact::new(Ending::Bounced, "NXDOMAIN"))),
            }
            asked.extend(unasked.next());
        }
    }

    /// Nothing if the servers say that there is no such name.
    async fn look_up(&self, name: &str, patience: Duration) -> Step<Option<Addresses>> {
        let (four, six) = tokio::join!(self.ask_all(name, TYPE::A, patience), self.ask_all(name, TYPE::AAAA, patience));
        let failure = [&four, &six].into_iter().filter_map(|family| family.clone().err()).reduce(weakest);
        let found: Vec<IpAddr> = four.into_iter().chain(six).flatten().collect();
        if found.is_empty() { failure.map_or(Ok(None), Err) } else { Ok(Some((found, failure.is_some()))) }
    }

    /// The first server to know an address wins. An empty list means that one said there is none.
    async fn ask_all(&self, name: &str, kind: TYPE, patience: Duration) -> Step<Vec<IpAddr>> {
        let question = dns::question(name, kind)?;
        let mut replies: FuturesUnordered<_> =
            self.servers.iter().map(|&server| dns::ask(self.kernel, server, 53, &question, patience)).collect();
        let mut failure = None;
        let mut is_denied = false;
        while let Some(reply) = replies.next().await {
            let contact = match reply {
                Ok(reply) if !reply.addresses.is_empty() => return Ok(reply.addresses),
                Ok(reply) if matches!(reply.code, RCODE::NoError | RCODE::NameError) => {
                    is_denied = true;
                    continue;
                }
                Ok(reply) if reply.code == RCODE::Refused => Contact::new(Ending::Forbidden, "REFUSED"),
                Ok(_) => Contact::new(Ending::Bounced, "SERVFAIL"),
                Err(contact) => contact,
            };
            failure = failure.into_iter().chain([contact]).reduce(weakest);
        }
        failure.filter(|failure| !is_denied || failure.ending == Ending::Unclear).map_or(Ok(Vec::new()), Err)
    }
}
