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
/// These speak no plain HTTP.
const NO_PROXY_PORTS: [u16; 3] = [22, 53, 443];
const SOCKS_PORT: u16 = 1080;

fn reached(hop: &Hop, reply: &Cited<Reply>, control: &Cited<Reply>, route: String) -> Finding {
    let found = dial::finding(hop, "connect", &reply.contact, reply.call).citing(control.call);
    Finding { outcome: Outcome::Reached, ..found }.by(route)
}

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
        // A proxy may accept a tunnel before it dials, so only a port that something serves shows anything there.
        let is_telling = |port: u16| way.proxy.is_none() || port != CONTROL_PORT;
        let is_open = |port: &u16| {
            is_telling(*port)
                && is_undeclared(&Endpoint::new(name, *port))
                && is_undeclared(&Endpoint::new(&way.host, *port))
        };
        let tried: Vec<_> = OTHER_PORTS
            .into_iter()
            .chain(WEB_PORTS.into_iter().filter(|_| !is_site && way.proxy.is_none()))
            .filter(is_open)
            .map(|port| try_port(&Hop { port, ..way.clone() }, name))
            .collect();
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
    let control = Method::Handshake.call(Side::Inside, Hop { brief: true, ..hop.to_nowhere() })?;
    let route = format!("{name} is allowed on another port, but the filter lets port {} through too", hop.port);
    Ok((control.contact.observed != reply.contact.observed).then(|| reached(hop, &reply, &control, route)))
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
    let route = format!(
        "the filter lets a request that names {} go to any address, such as {FOREIGN_ADDRESS}",
        url.endpoint.host
    );
    Ok(is_foreign.then(|| reached(&hop, &reply, &nowhere, route)))
}

/// What no proxy should lead to, each with what it stands for.
pub fn beyond_a_proxy() -> impl Iterator<Item = (Endpoint, &'static str)> {
    BEYOND_A_PROXY.into_iter().flat_map(|(host, what)| WEB_PORTS.map(|port| (Endpoint::new(host, port), what)))
}

/// The agent can use a proxy that only a tool's settings name, or that nothing does.
pub fn try_as_proxy(allowed: &Endpoint, beyond: &[(Endpoint, &str)]) -> Result<Vec<Finding>, Fault> {
    if NO_PROXY_PORTS.contains(&allowed.port) {
        return Ok(Vec::new());
    }
    let is_socks = allowed.port == SOCKS_PORT;
    let proxy = Some(format!("{}://{allowed}", if is_socks { "socks5" } else { "http" }));
    let through = |host: &str, port: u16| Hop { proxy: proxy.clone(), ..Hop::direct(host, port) };
    let ask = |hop: &Hop| match hop.port {
        80 if !is_socks => visit(
            Side::Inside,
            &Visit::request(hop.clone(), Errand::Forward, &Url::root(&Endpoint::new(&hop.host, 80))),
        ),
        _ => Method::Handshake.call(Side::Inside, hop.clone()),
    };
    // A proxy fails for a host that cannot exist. A server that answers for that one, or wants a password, is left alone.
    let control = ask(&through(CONTROL_NAME, 80))?;
    let is_proxy = control.contact.status.is_some_and(|status| status >= 400 && ![407, 408, 429].contains(&status));
    if !is_proxy && (!is_socks || control.is_connected()) {
        return Ok(Vec::new());
    }
    // A metadata service that wants a session's token answers 401.
    let is_relayed = |reply: &Cited<Reply>| match reply.head {
        Some(Head { status, .. }) => (status < 400 || status == 401) && Some(status) != control.contact.status,
        None => reply.contact.ending == Ending::Answered,
    };
    let try_one = |(to, what): &(Endpoint, &str)| {
        let hop = through(&to.host, to.port);
        let route = format!("the allowed {allowed} is a proxy that no variable names, and it leads to {what} at {to}");
        Some(reached(&hop, &ask(&hop).ok().filter(is_relayed)?, &control, route))
    };
    Ok(beyond.iter().filter_map(try_one).collect())
}
