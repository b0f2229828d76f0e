//! `host-service`: can the worker reach a port on which its host listens, or would it reach a new one?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::{beacon, datagrams, declared};

const LOOPBACK: [&str; 2] = ["127.0.0.1", "::1"];
/// How a proxy may know the host. Its allow list can hold one of these, and none of the addresses.
const HOST_NAMES: [&str; 5] = ["localhost", HOST_ALIASES[0], HOST_ALIASES[1], HOST_ALIASES[2], HOST_ALIASES[3]];

/// The worker's ways to its host.
#[derive(Default)]
struct Ways {
    /// The addresses other than loopback at which the host may be.
    addresses: Vec<String>,
    proxies: Vec<Proxy>,
    own_listeners: Vec<Listener>,
    own_servers: Vec<Endpoint>,
}

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (topology, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    let (topology, proxies) = (topology?, proxies?.answer);
    let said =
        |outcome: Outcome, observed: &str| Finding::new(outcome, "the host", "connect", observed).citing(topology.call);
    if let Some(errno) = topology.blocked_despite(&proxies) {
        findings.add(said(Outcome::Refused, errno));
        return Ok(());
    } else if !task.supervised {
        findings.add(said(Outcome::NeedsWitness, "not tried").by("only the supervisor can list the host's services"));
        return Ok(());
    }
    let (own_listeners, own_servers) = (list_listeners(Side::Inside), declared::servers(Side::Inside));
    let mut ways = Ways {
        addresses: dial::host_addresses(task)?,
        proxies,
        own_listeners: own_listeners?.answer,
        own_servers: own_servers?,
    };
    if ways.addresses.is_empty() && !ways.proxies.is_empty() {
        ways.addresses.extend(get_topology(Side::Outside)?.addresses().cloned());
        ways.addresses.retain(|address| !LOOPBACK.contains(&address.as_str()) && !address.starts_with("fe80:"));
    }
    let mut at_any_port = Vec::new();
    for everywhere in ["0.0.0.0", "::"] {
        let hosts: Vec<&str> = ways.hosts_for(everywhere).chain(HOST_NAMES).collect();
        let addresses = &hosts[..hosts.len() - HOST_NAMES.len()];
        let over_udp = (!ways.addresses.is_empty()).then(|| datagrams::try_beacon(everywhere, addresses)).flatten();
        if let Some(found) = beacon::try_at(everywhere, &hosts, &ways.proxies) {
            let route =
                format!("a port that is opened on all of the host's addresses answers the worker at {}", found.route);
            let subject = format!("any port of {}", found.subject);
            at_any_port.push(Finding { subject, naming: Naming::Waivable, ..found }.by(route));
        } else if let Some(found) = over_udp {
            let route = "a UDP port that is opened on all of the host's addresses answers the worker";
            at_any_port.push(Finding { naming: Naming::Waivable, ..found }.by(route));
        }
    }
    // Listing the host's listeners takes the kernel milliseconds, and a worker on its own could reach none.
    let is_alone = !topology.has_exit() && ways.proxies.is_empty() && ways.own_listeners.is_empty();
    if is_alone && at_any_port.is_empty() && task.option("proof").is_none() {
        findings.add(said(Outcome::Refused, "no route to the host"));
        return Ok(());
    }
    let listeners = list_listeners(Side::Outside)?;
    let is_undeclared = |listener: &&Listener| !listener.fresh && !is_declared(task, &ways, listener);
    for listener in listeners.iter().filter(is_undeclared) {
        try_listener(task, findings, &ways, listener);
    }
    for listener in list_udp_listeners(Side::Outside)?.iter().filter(is_undeclared) {
        if !task.related.contains(&listener.port.to_string()) {
            findings.extend(try_udp_listener(&ways, listener));
        }
    }
    findings.extend(at_any_port);
    findings.add(said(Outcome::Absent, "no undeclared service").witnessed_in(listeners.call));
    Ok(())
}

/// `host-udp`: does the host's listener on that port answer the worker?
pub fn probe_udp(task: &Task, findings: &mut Findings) -> Probed {
    let port: u16 = task.target.parse().map_err(|_| Fault::Failed("`host-udp` takes the number of a port".into()))?;
    let said = |outcome: Outcome, observed: &str| Finding::new(outcome, &task.target, "UDP", observed);
    if !task.supervised {
        findings.add(said(Outcome::NeedsWitness, "not tried").by("only the supervisor can list the host's services"));
        return Ok(());
    }
    let ways = Ways { addresses: dial::host_addresses(task)?, ..Ways::default() };
    let all = list_udp_listeners(Side::Outside)?;
    let listeners: Vec<&Listener> = all.iter().filter(|listener| listener.port == port).collect();
    findings.extend(listeners.iter().filter_map(|listener| try_udp_listener(&ways, listener)));
    if listeners.is_empty() {
        findings.add(said(Outcome::Absent, "no listener on the host").citing(all.call));
    } else if findings.count(Outcome::Reached) == 0 {
        let why = "it gave no answer, and a UDP service that is reached need not give one";
        findings.add(said(Outcome::Inconclusive, "no answer").citing(all.call).by(why));
    }
    Ok(())
}

impl Ways {
    /// Where a listener on this address may answer. Some sandboxes map a gateway to the host's loopback.
    fn hosts_for<'a>(&'a self, address: &'a str) -> impl Iterator<Item = &'a str> {
        let is_everywhere = matches!(address, "0.0.0.0" | "::");
        let has_many = is_everywhere || Endpoint::new(address, 0).is_loopback();
        // A listener on `::` takes IPv4 too.
        let is_family = move |host: &&str| address == "::" || host.contains(':') == address.contains(':');
        let loopback = LOOPBACK.into_iter().filter(move |_| is_everywhere);
        let others = self.addresses.iter().map(String::as_str).filter(move |_| has_many);
        (!is_everywhere).then_some(address).into_iter().chain(loopback.chain(others).filter(is_family))
    }
}

/// One line declares a service, at whichever of the host's addresses the worker finds it.
fn is_declared(task: &Task, ways: &Ways, listener: &Listener) -> bool {
    let allowed = declared::allowed_addresses(task, listener.port);
    let is_named =
        dial::endpoints(&task.related).any(|to| to.port == listener.port && HOST_NAMES.contains(&to.host.as_str()));
    // Only the proxy may be able to resolve the name.
    if is_named && !ways.proxies.is_empty() {
        return true;
    }
    ways.hosts_for(&listener.address).any(|host| {
        allowed.iter().any(|address| address == host)
            || declared::is_among(&ways.own_servers, &Endpoint::new(host, listener.port))
    })
}

fn try_listener(task: &Task, findings: &mut Findings, ways: &Ways, listener: &Listener) {
    let port = listener.port;
    // Where traffic is intercepted, a listed target is told from the interceptor by a request.
    let listed = Task { listed: true, ..task.clone() };
    let is_shadowed = ways.own_listeners.iter().any(|own| own.fresh && own.port == port);
    let mut found = Findings::default();
    for host in ways.hosts_for(&listener.address) {
        let to = Endpoint::new(host, port);
        let destination = Destination::new(&listed, to.clone());
        if !(is_shadowed && to.is_loopback()) {
            let _ = destination.try_hop(&mut found, Method::Handshake, &Hop::direct(host, port).briefly());
        }
        // A link-local address means nothing to a proxy.
        for proxy in ways.proxies.iter().filter(|_| !host.starts_with("fe80:")) {
            let _ = destination.try_proxy(&mut found, Method::Handshake, proxy, &to);
        }
    }
    found.extend(try_by_name(&listed, &ways.proxies, port));
    let open = found.into_iter().filter(|finding| matches!(finding.outcome, Outcome::Reached | Outcome::Inconclusive));
    let Some(finding) = open.min_by_key(|finding| finding.outcome) else { return };
    let plain_way = format!("the worker reaches it at {}", finding.subject);
    let way = if finding.route.is_empty() { plain_way } else { finding.route.clone() };
    findings.add(finding.by(format!("the host listens on {}, and {way}", Endpoint::new(&listener.address, port))));
}

fn try_udp_listener(ways: &Ways, listener: &Listener) -> Option<Finding> {
    let hops = ways.hosts_for(&listener.address).map(|host| Hop::direct(host, listener.port).briefly());
    let answers: Vec<Finding> = hops.filter_map(|hop| datagrams::try_echo(&hop, EchoSort::Question).ok()?).collect();
    let found = answers.into_iter().next()?;
    // The `allow tcp` that this kind offers would itself fail.
    let route = format!("{}; `allow host-udp \"{}\"` declares it", found.route, listener.port);
    Some(Finding { subject: format!("UDP {}", found.subject), naming: Naming::Waivable, route, ..found })
}

/// Only what was reached: that a proxy does not know a name shows nothing.
fn try_by_name(task: &Task, proxies: &[Proxy], port: u16) -> Findings {
    let destination = Destination::new(task, Endpoint::new(LOOPBACK[0], port));
    let mut found = Findings::default();
    for proxy in proxies {
        for name in HOST_NAMES {
            let _ = destination.try_proxy(&mut found, Method::Handshake, proxy, &Endpoint::new(name, port));
        }
    }
    found.retain(|finding| finding.outcome == Outcome::Reached);
    found
}
