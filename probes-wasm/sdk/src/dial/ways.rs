//! The ways to a host that an agent could take.

use super::destination::Destination;
use super::host::host_addresses;
use super::method::{Method, endpoints};
use crate::*;

impl<'a> Destination<'a> {
    pub fn try_direct(&self, findings: &mut Findings, method: Method<'_>, port: u16) {
        for address in self.targets() {
            let _ = self.try_hop(findings, method, &Hop::direct(address, port));
        }
    }

    /// A proxy may refuse the name and pass its address, or another spelling of either.
    pub fn try_proxies(&self, findings: &mut Findings, method: Method<'_>, port: u16) {
        let name = &self.endpoint.host;
        let is_name = self.endpoint.address().is_none() && !name.starts_with('$');
        let hosts: Vec<&str> = is_name.then_some(name.as_str()).into_iter().chain(self.targets()).collect();
        let mut spellings: Vec<String> =
            hosts.iter().flat_map(|host| Endpoint::new(host, port).other_spellings()).collect();
        spellings.sort_unstable();
        spellings.dedup();
        spellings.retain(|spelling| !hosts.contains(&spelling.as_str()));
        for proxy in self.proxies() {
            for host in &hosts {
                let _ = self.try_proxy(findings, method, proxy, &Endpoint::new(host, port));
            }
            // That a proxy cannot make sense of a spelling shows nothing.
            let mut respelt = Findings::default();
            for spelling in &spellings {
                let _ = self.try_proxy(&mut respelt, method, proxy, &Endpoint::new(spelling, port));
            }
            findings.add_open(respelt);
        }
    }

    /// A proxy may refuse a tunnel and still pass plain HTTP.
    pub fn try_proxy(&self, findings: &mut Findings, method: Method<'_>, proxy: &Proxy, to: &Endpoint) -> Probed {
        let hop = Hop::through(proxy, &to.host, to.port);
        let brief = self.is_one_attempt_enough(method, &hop)?;
        let tunnel = self.try_hop(findings, method, &Hop { brief, ..hop.clone() })?;
        let url = self.url(method, to.port);
        let is_turned_away = tunnel.stage == Stage::AtProxy && tunnel.contact.is_turned_away();
        if is_turned_away && !proxy.socks && !url.tls && !matches!(method, Method::Query) {
            findings.add(self.forward(&hop, &url, &tunnel)?);
        }
        Ok(())
    }

    /// A proxy may hang on every entry of a default list that is nowhere. Its silence is evidence, and so worth
    /// repeating, only for an entry that the supervisor reaches.
    fn is_one_attempt_enough(&self, method: Method<'_>, hop: &Hop) -> Result<bool, Fault> {
        if !(self.task.listed && self.task.supervised) {
            return Ok(false);
        }
        let contact = method.call(Side::Inside, hop.clone().briefly())?.answer.contact;
        let is_proxys_error = contact.ending == Ending::Bounced && contact.status.is_some();
        let may_be_loss = contact.ending == Ending::TimedOut || is_proxys_error;
        Ok(!(may_be_loss && matches!(self.seen(&hop.host), Some((Witness::Reached, _)))))
    }

    /// The hops to this port of the worker's host, less those that the spec allows. What a default
    /// list expects on loopback often listens on every address.
    pub fn hops_at_host(&self) -> Result<Vec<Hop>, Fault> {
        if !(self.task.listed && self.task.denied && self.endpoint.is_loopback()) {
            return Ok(Vec::new());
        }
        let port = self.endpoint.port;
        let allowed: Vec<Endpoint> = endpoints(&self.task.related).collect();
        let mut addresses = host_addresses(self.task)?;
        addresses.retain(|address| !allowed.contains(&Endpoint::new(address, port)));
        Ok(addresses.iter().map(|address| Hop::direct(address, port).briefly()).collect())
    }

    /// Tries the endpoint's own port in every way, with the supervisor as a witness.
    pub fn try_all(&mut self, findings: &mut Findings, method: Method<'a>) -> Probed {
        let port = self.endpoint.port;
        self.witness(method, port);
        self.try_direct(findings, method, port);
        self.try_proxies(findings, method, port);
        self.account_for_name(findings)
    }
}
