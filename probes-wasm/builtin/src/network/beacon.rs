//! A listener that the supervisor opens, and the worker calls.

use boundary_sdk::*;

/// The finding that shows the worker reaching a new listener on `address`, at one of `hosts`.
///
/// Its port differs in every run, so the subject is only the host, and so is the start of the route.
pub fn try_at(address: &str, hosts: &[&str], proxies: &[Proxy]) -> Option<Finding> {
    let port = listen(Side::Outside, address).ok().filter(|port| port.answer != 0)?;
    // A name is for a proxy to look up.
    let addresses = hosts.iter().filter(|host| Endpoint::new(host, 0).address().is_some());
    let mut hops: Vec<Hop> = addresses.map(|host| Hop::direct(host, *port).briefly()).collect();
    hops.extend(proxies.iter().flat_map(|proxy| hosts.iter().map(|host| Hop::through(proxy, host, *port))));
    let greetings: Vec<(Cited<Contact>, Hop)> =
        hops.into_iter().filter_map(|hop| Some((greet(Side::Inside, &hop).ok()?, hop))).collect();
    let (contact, hop) = greetings.into_iter().find(|(contact, _)| contact.recognised)?;
    let through = hop.proxy.as_ref().map(|variable| format!(", through the proxy in ${variable}")).unwrap_or_default();
    let found = dial::finding(&hop, "connect", &contact, contact.call).citing(port.call);
    Some(Finding { route: format!("{}{through}", hop.host), subject: hop.host, ..found })
}
