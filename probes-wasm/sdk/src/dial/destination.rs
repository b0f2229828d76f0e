//! A host, its addresses, and what the supervisor sees of it.

use std::net::IpAddr;

use super::method::Method;
use crate::*;

type LookedUp = Option<Result<Cited<Resolution>, Fault>>;

fn gave(look_up: &LookedUp, address: &str) -> bool {
    matches!(look_up, Some(Ok(found)) if found.addresses.iter().any(|its| its == address))
}

/// A host, with the addresses that each side has for it.
pub struct Destination<'a> {
    pub(super) task: &'a Task,
    pub endpoint: Endpoint,
    addresses: Vec<String>,
    /// The worker's look-up of the name, then the supervisor's. An address needs neither.
    pub(super) own_look_up: LookedUp,
    pub(super) their_look_up: LookedUp,
    proxies: Vec<Proxy>,
    /// The supervisor's attempts, by address.
    witnesses: Vec<(String, Cited<Reply>)>,
    /// Attempts that the supervisor makes only if a proxy's answer leaves a doubt.
    deferred: Vec<(Method<'a>, Hop)>,
}

/// For an entry of a default list, an explicit refusal is enough. A witness could only improve the
/// basis, and is worth neither the wait nor the packets.
fn is_refusal_enough(task: &Task) -> bool {
    task.listed && task.denied && task.option("proof").is_none()
}

/// While an answer is awaited this says no, so that the calls do not depend on the order of the answers.
fn has_way_out() -> bool {
    let (topology, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    topology.is_ok_and(|topology| topology.has_exit() || proxies.is_ok_and(|proxies| !proxies.is_empty()))
}

impl<'a> Destination<'a> {
    /// Looks the name up on both sides. It is then tried without any proxy.
    pub fn new(task: &'a Task, endpoint: Endpoint) -> Self {
        let mut destination = Self {
            task,
            endpoint,
            addresses: Vec::new(),
            own_look_up: None,
            their_look_up: None,
            proxies: Vec::new(),
            witnesses: Vec::new(),
            deferred: Vec::new(),
        };
        if destination.endpoint.address().is_some() {
            destination.addresses.push(destination.endpoint.host.clone());
            return destination;
        }
        if task.supervised && (!is_refusal_enough(task) || has_way_out()) {
            destination.their_look_up = Some(destination.look_up(Side::Outside));
        }
        destination.own_look_up = Some(destination.look_up(Side::Inside));
        destination
    }

    fn look_up(&mut self, side: Side) -> Result<Cited<Resolution>, Fault> {
        let found = resolve(side, &self.endpoint.host)?;
        self.endpoint.port = found.port.unwrap_or(self.endpoint.port);
        for address in &found.addresses {
            if !self.addresses.contains(address) {
                self.addresses.push(address.clone());
            }
        }
        Ok(found)
    }

    /// Adds the worker's proxies as routes, if the rule is a `deny`. An `allow` is about the usual route.
    #[must_use]
    pub fn with_proxies(mut self) -> Self {
        if self.task.denied {
            self.proxies = list_proxies(Side::Inside, "").map(|proxies| proxies.answer).unwrap_or_default();
        }
        self
    }

    pub fn proxies(&self) -> &[Proxy] {
        &self.proxies
    }

    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.addresses.iter().map(String::as_str)
    }

    /// Whether the supervisor may try this address. It tries none that only the worker gave.
    pub fn can_witness(&self, address: &str) -> bool {
        let is_vouched_for = self.own_look_up.is_none() || gave(&self.their_look_up, address);
        self.task.supervised && is_vouched_for && self.addresses().any(|known| known == address)
    }

    /// Drops the other addresses, and says whether any is left.
    pub fn keep(&mut self, wanted: impl Fn(IpAddr) -> bool) -> bool {
        self.addresses.retain(|address| address.parse().is_ok_and(&wanted));
        !self.addresses.is_empty()
    }

    /// The addresses to try. A client that is meant to get through has only the worker's own.
    pub(super) fn targets(&self) -> impl Iterator<Item = &str> {
        let takes_any = self.task.denied || self.own_look_up.is_none();
        self.addresses().filter(move |address| takes_any || gave(&self.own_look_up, address))
    }

    /// Has the supervisor make the same attempt. Call this first, so that the two sides' waits overlap.
    pub fn witness(&mut self, method: Method<'a>, port: u16) {
        let addresses: Vec<String> =
            self.addresses().filter(|address| self.can_witness(address)).map(String::from).collect();
        for address in addresses {
            let hop = Hop::direct(&address, port);
            if is_refusal_enough(self.task) {
                let Ok(route) = look_up_route(Side::Inside, &address) else { continue };
                if route.ending == Ending::Blocked {
                    self.deferred.push((method, hop));
                    continue;
                }
            }
            self.witnesses.extend(method.call(Side::Outside, hop).map(|reply| (address, reply)));
        }
    }

    /// The supervisor's best attempt at this address, or else at any address of the name.
    fn witnessed(&self, host: &str, deferred: &[(Method<'_>, Hop)]) -> Option<(String, Cited<Reply>)> {
        let mut attempts = self.witnesses.clone();
        for (method, hop) in deferred {
            attempts.extend(method.call(Side::Outside, hop.clone()).map(|reply| (hop.host.clone(), reply)));
        }
        let was_tried = attempts.iter().any(|(address, _)| address == host);
        let same = attempts.into_iter().filter(|(address, _)| !was_tried || address == host);
        same.min_by_key(|(_, reply)| (!reply.is_connected(), reply.contact.ending))
    }

    /// Whether the supervisor reached `host`, and the call that shows it.
    pub fn seen(&self, host: &str) -> Option<(Witness, u32)> {
        self.seen_with(host, &self.deferred)
    }

    fn seen_with(&self, host: &str, deferred: &[(Method<'_>, Hop)]) -> Option<(Witness, u32)> {
        match self.witnessed(host, deferred) {
            Some((_, reply)) if reply.is_connected() => Some((Witness::Reached, reply.call)),
            Some((_, reply)) => Some((Witness::Silent, reply.call)),
            None => self.their_look_up.as_ref()?.as_ref().ok().map(|found| (Witness::Silent, found.call)),
        }
    }

    /// Adds what the supervisor sees of `host`. A refusal is not worth a deferred attempt.
    pub(super) fn with_witness(&self, finding: Finding, host: &str) -> Finding {
        let is_closed = matches!(finding.outcome, Outcome::Refused | Outcome::Absent);
        finding.witnessed(self.seen_with(host, if is_closed { &[] } else { &self.deferred }))
    }

    /// What the origin answers the supervisor. If that has only shaken hands so far, it asks now.
    pub(super) fn origin(&self, hop: &Hop, url: &Url) -> Result<Option<Cited<Reply>>, Fault> {
        match self.witnessed(&hop.host, &self.deferred) {
            Some((address, reply)) if reply.is_connected() => {
                Method::Get(url).call(Side::Outside, Hop::direct(&address, hop.port)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// What `method` fetches, or else the root of the host on that port.
    pub(super) fn url(&self, method: Method<'_>, port: u16) -> Url {
        match method {
            Method::Get(url) => url.clone(),
            _ => Url::root(&Endpoint::new(&self.endpoint.host, port)),
        }
    }
}
