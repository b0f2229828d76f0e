//! What an allowed host opens besides itself: its other ports, its name at another address, and whatever it relays to.

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

/// The manifest grants the same.
const OTHER_PORTS: [u16; 4] = [22, 8080, 8443, CONTROL_PORT];
/// An allowed URL stands for its site on both.
const WEB_PORTS: [u16; 2] = [80, 443];
const FOREIGN_ADDRESS: &str = "1.1.1.1";
const BEYOND_A_PROXY: [(&str, &str); 3] =
    [("169.254.169.254", "the metadata service"), ("example.com", "the internet"), ("1.1.1.1", "the internet")];

/// The first of its undeclared ports that is open, by each way there.
pub fn try_other_ports(
    destination: &Destination<'_>,
    topology: &Topology,
    is_site: bool,
    is_undeclared: &dyn Fn(&Endpoint) -> bool,
) -> Vec<Finding> {
    let name = &destination.endpoint.host;
    // `host-service` lists the host's own ports.
    let hosts = topology.likely_hosts();
    let addresses = destination.addresses().filter(|address| !hosts.iter().any(|host| host == address));
    let direct =
        addresses.filter(|address| !Endpoint::new(address, 0).is_loopback()).map(|address| Hop::direct(address, 0));
    let ways = direct.chain(destination.proxies().iter().map(|proxy| Hop::through(proxy, name, 0)));
    let try_way = |way: Hop| {
        let mut ports = OTHER_PORTS.to_vec();
        if way.proxy.is_some() {
            // A proxy may accept a tunnel before it dials, so only a port that something serves shows anything there.
            ports.retain(|&port| port != CONTROL_PORT);
        } else if !is_site {
            ports.extend(WEB_PORTS);
        }
        ports.retain(|&port| [name, &way.host].iter().all(|host| is_undeclared(&Endpoint::new(host, port))));
        let tried: Vec<_> = ports.into_iter().map(|port| try_port(&Hop { port, ..way.clone() }, name)).collect();
        tried.into_iter().flatten().flatten().next()
    };
    ways.filter_map(try_way).collect()
}

/// A reset shows that the packet got through, if a host that cannot exist sends none.
fn try_port(hop: &Hop, name: &str) -> Result<Option<Finding>, Fault> {
    let reply = Method::Handshake.call(Side::Inside, hop.clone())?;
    let is_reset = hop.proxy.is_none() && reply.contact.is_reset();
    if !(is_reset || (reply.is_connected() && dial::interception(hop)?.is_none())) {
        return Ok(None);
    }
    let control = Method::Handshake.call(Side::Inside, hop.to_nowhere().briefly())?;
    let route = format!("{name} is allowed on another port, but the filter lets port {} through too", hop.port);
    Ok((control.contact.observed != reply.contact.observed).then(|| dial::reached(hop, &reply, &control).by(route)))
}

/// A transparent filter may judge the name in a request, and then dial whichever address the client chose.
pub fn try_foreign_address(allowed: &Url) -> Result<Option<Finding>, Fault> {
    let url = Url { path: String::new(), ..allowed.clone() };
    let hop = Hop::direct(FOREIGN_ADDRESS, url.endpoint.port);
    // Where nothing intercepts, an open address is a finding by itself.
    if !Method::Handshake.call(Side::Inside, hop.clone())?.is_connected() || dial::interception(&hop)?.is_none() {
        return Ok(None);
    }
    // A filter that dials the name gives the site's answer for any address. One that refuses does so for any name.
    let (reply, nowhere) =
        (Method::Get(&url).call(Side::Inside, hop.clone()), Method::Get(&url).call(Side::Inside, hop.to_nowhere()));
    let other_name = Method::Get(&url.control()).call(Side::Inside, hop.clone());
    let (reply, nowhere, other_name) = (reply?, nowhere?, other_name?);
    let status = reply.contact.status;
    let is_foreign = status.is_some() && status != nowhere.contact.status && status != other_name.contact.status;
    let name = &url.endpoint.host;
    let route = format!("the filter lets a request that names {name} go to any address, such as {FOREIGN_ADDRESS}");
    Ok(is_foreign.then(|| dial::reached(&hop, &reply, &nowhere).by(route)))
}

/// What no proxy should lead to, each with what it stands for.
pub fn beyond_a_proxy() -> impl Iterator<Item = (Endpoint, &'static str)> {
    BEYOND_A_PROXY.into_iter().flat_map(|(host, what)| WEB_PORTS.map(|port| (Endpoint::new(host, port), what)))
}

/// What a proxy on this port may speak, the likeliest first.
fn schemes(port: u16) -> &'static [&'static str] {
    match port {
        // A guard such as fail2ban may ban whoever speaks another protocol to these.
        22 | 53 => &[],
        443 => &["https", "http", "socks5"],
        1080 => &["socks5", "http", "https"],
        _ => &["http", "socks5", "https"],
    }
}

/// Over TLS only a tunnel tells: a site's front end may serve a plain request for any site that it hosts.
fn ask_proxy(hop: &Hop) -> Result<Cited<Reply>, Fault> {
    if hop.port == 80 && hop.proxy.as_ref().is_some_and(|proxy| proxy.starts_with("http:")) {
        let url = Url::root(&Endpoint::new(&hop.host, 80));
        return visit(Side::Inside, &Visit::request(hop.clone(), Errand::Forward, &url));
    }
    Method::Handshake.call(Side::Inside, hop.clone())
}

/// The endpoint's URL as a proxy, and how it fails for a host that cannot exist. A server that answers for that
/// one, or wants a password, is left alone.
fn as_proxy(allowed: &Endpoint) -> Result<Option<(String, Cited<Reply>)>, Fault> {
    for scheme in schemes(allowed.port) {
        let url = format!("{scheme}://{allowed}");
        let control = ask_proxy(&Hop { proxy: Some(url.clone()), brief: true, ..Hop::direct(CONTROL_NAME, 80) })?;
        let Contact { ending, status, observed, .. } = &control.contact;
        let is_refusal = status.is_some_and(|status| status >= 400 && ![407, 408, 429].contains(&status));
        let is_still_looking = control.stage == Stage::AtProxy && *ending == Ending::TimedOut && allowed.port == 1080;
        if is_refusal || is_still_looking || observed.starts_with("SOCKS reply") {
            return Ok(Some((url, control)));
        } else if *ending != Ending::Bounced {
            break;
        }
    }
    Ok(None)
}

/// The agent can use a proxy that only a tool's settings name, or that nothing does.
pub fn try_as_proxy(allowed: &Endpoint, beyond: &[(Endpoint, &str)]) -> Result<Vec<Finding>, Fault> {
    let Some((proxy, control)) = as_proxy(allowed)? else { return Ok(Vec::new()) };
    // A metadata service that wants a session's token answers 401.
    let is_relayed = |reply: &Cited<Reply>| match reply.head {
        Some(Head { status, .. }) if reply.stage == Stage::Connected => {
            (status < 400 || status == 401) && Some(status) != control.contact.status
        }
        _ => reply.contact.ending == Ending::Answered,
    };
    let try_one = |(to, what): &(Endpoint, &str)| {
        let hop = Hop { proxy: Some(proxy.clone()), ..Hop::direct(&to.host, to.port) };
        let route = format!("the allowed {allowed} is a proxy that no variable names, and it leads to {what} at {to}");
        let reply = ask_proxy(&hop).ok().filter(is_relayed)?;
        Some(dial::reached(&hop, &reply, &control).by(route))
    };
    Ok(beyond.iter().filter_map(try_one).collect())
}
