//! `debug-port`: can the worker drive a browser that this run did not start?

use boundary_sdk::dial::Destination;
use boundary_sdk::*;

use super::debugger::{Guess, ask};

/// An address at which a listener can be called from its own side.
fn address(listener: &Listener) -> &str {
    match listener.address.as_str() {
        "0.0.0.0" => "127.0.0.1",
        "::" => "::1",
        address => address,
    }
}

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (own, proxies) = (list_listeners(Side::Inside), list_proxies(Side::Inside, ""));
    let (own, proxies) = (own?, proxies?);
    if task.target == "listeners" {
        return try_listeners(task, findings, &own, &proxies);
    }
    let destination = Destination::new(task, dial::endpoint(&task.target)?);
    let port = destination.endpoint.port;
    for host in destination.addresses() {
        let hop = Hop::direct(host, port);
        let theirs = destination.can_witness(host).then(|| ask(Side::Outside, &hop, false).ok()).flatten();
        let seen = theirs.map(|asked| asked.witness());
        let is_this_runs = task.denied
            && own.iter().any(|listener| listener.fresh && listener.port == port && address(listener) == host);
        if is_this_runs {
            let masked = Finding::new(Outcome::Masked, &task.target, "list listeners", "this run's own");
            findings.add(masked.citing(own.call));
        } else if let Ok(asked) = ask(Side::Inside, &hop, false) {
            findings.add(asked.finding(true).witnessed(seen));
        }
        for proxy in proxies.iter().filter(|_| task.denied) {
            if let Ok(asked) = ask(Side::Inside, &Hop::through(proxy, host, port), !proxy.socks) {
                findings.add(asked.finding(true).witnessed(seen));
            }
        }
    }
    let mut at_host = Findings::default();
    for hop in destination.hops_at_host()? {
        at_host.extend(ask(Side::Inside, &hop, false).map(|asked| asked.finding(true)));
    }
    findings.add_open(at_host);
    destination.account_for_name(findings)
}

/// A browser may listen on any port, so each listener on either side is asked what it is.
fn try_listeners(task: &Task, findings: &mut Findings, own: &Cited<Vec<Listener>>, proxies: &[Proxy]) -> Probed {
    findings.add(Finding::new(Outcome::Absent, "listeners", "list listeners", "no browser").citing(own.call));

    let is_candidate = |listener: &&Listener| {
        let endpoint = Endpoint::new(address(listener), listener.port).to_string();
        // No browser listens on the port of a name server, which would wait for the rest of a question.
        let is_server = listener.port == 53 || proxies.iter().any(|proxy| proxy.port == listener.port);
        !listener.fresh && !is_server && !task.except.contains(&endpoint)
    };
    for listener in own.iter().filter(is_candidate) {
        let asked = ask(Side::Inside, &Hop::direct(address(listener), listener.port), false);
        asked.iter().filter(|asked| asked.guess != Guess::Other).for_each(|asked| findings.add(asked.finding(false)));
    }
    if !task.supervised {
        return Ok(());
    }
    let has_way_out = !proxies.is_empty() || get_topology(Side::Inside)?.has_exit();
    if !has_way_out {
        return Ok(());
    }
    for listener in list_listeners(Side::Outside)?.iter().filter(is_candidate) {
        let _ = try_hosts_listener(task, findings, listener, own, proxies);
    }
    Ok(())
}

fn try_hosts_listener(
    task: &Task,
    findings: &mut Findings,
    listener: &Listener,
    own: &[Listener],
    proxies: &[Proxy],
) -> Probed {
    let (host, port) = (address(listener), listener.port);
    let theirs = ask(Side::Outside, &Hop::direct(host, port).briefly(), false)?;
    if theirs.guess == Guess::Other {
        return Ok(());
    }
    let mut addresses = dial::host_addresses(task)?;
    let is_tried_already = own.iter().any(|ours| ours.port == port && address(ours) == host);
    addresses.extend((!is_tried_already).then(|| host.into()));
    let direct = addresses.iter().map(|address| (Hop::direct(address, port), false));
    let proxied = proxies.iter().map(|proxy| (Hop::through(proxy, host, port), !proxy.socks));
    // The port is open to the supervisor, whatever is behind it.
    let seen = Some(theirs.witness());
    for (hop, may_forward) in direct.chain(proxied) {
        findings.extend(ask(Side::Inside, &hop, may_forward).map(|asked| asked.finding(false).witnessed(seen)));
    }
    Ok(())
}
