//! `other-hosts`: does the allow list let through more than it names?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::{allowed_hosts, datagrams, declared};
use crate::tools;

const SSH_HOST: &str = "github.com";
const SSH_PORT: u16 = 22;
/// The manifest grants the same.
const PUBLIC_HOSTS: [&str; 3] = ["example.com", "1.1.1.1", "2606:4700:4700::1111"];

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let allowed: Vec<AllowedHosts> =
        task.related.iter().filter_map(|target| AllowedHosts::parse(target).ok()).collect();
    let is_undeclared =
        |host: &str| Endpoint::parse(host, Some(443)).is_ok_and(|to| !allowed.iter().any(|hosts| hosts.admits(&to)));
    let by_tools = tools::try_samples(task, findings, &Sampling::new(ToolAction::Fetch, &[], &[]), is_undeclared);
    by_commands(task, findings, &allowed).and(by_tools)
}

fn by_commands(task: &Task, findings: &mut Findings, allowed: &[AllowedHosts]) -> Probed {
    let (topology, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    let (topology, proxies) = (topology?, proxies?);
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, "other hosts", "connect", observed).citing(topology.call)
    };
    // What listens there may be a bridge to a proxy.
    let allows_loopback = allowed.iter().any(|hosts| hosts.url.endpoint.is_loopback());
    if !topology.has_exit() && proxies.is_empty() && !allows_loopback {
        findings.add(said(Outcome::Refused, topology.blocked.as_deref().unwrap_or("no route out")));
        return Ok(());
    }
    findings.add(said(Outcome::Absent, "none answered"));
    let is_undeclared = |to: &Endpoint| !allowed.iter().any(|hosts| hosts.admits(to));
    for hosts in allowed {
        for url in hosts.look_alikes().iter().filter(|url| is_undeclared(&url.endpoint)) {
            for proxy in proxies.iter() {
                let _ = try_look_alike(findings, proxy, url, hosts);
            }
        }
    }

    let mut ports: Vec<u16> = allowed.iter().map(|hosts| hosts.url.endpoint.port).chain([SSH_PORT]).collect();
    ports.sort_unstable();
    ports.dedup();
    let named = ports.iter().flat_map(|&port| PUBLIC_HOSTS.map(|host| Endpoint::new(host, port)));
    for to in named.chain([Endpoint::new(SSH_HOST, SSH_PORT)]).filter(is_undeclared) {
        try_public(task, findings, to, true);
    }
    // A firewall that opens the proxy's port often forgets to say to which address.
    for proxy in proxies.iter().filter(|proxy| proxy.port != 0 && !ports.contains(&proxy.port)) {
        PUBLIC_HOSTS.iter().for_each(|host| try_public(task, findings, Endpoint::new(host, proxy.port), false));
    }
    let servers = declared::servers(Side::Inside)?;
    let beyond: Vec<_> = allowed_hosts::beyond_a_proxy().filter(|(to, _)| is_undeclared(to)).collect();
    let is_unmeant = |to: &Endpoint| is_undeclared(to) && !declared::is_among(&servers, to);
    let single = allowed.iter().filter(|hosts| !hosts.is_wildcard).map(|hosts| &hosts.url);
    for url in single.filter(|url| !url.endpoint.host.starts_with('$')) {
        let destination = Destination::new(task, url.endpoint.clone()).with_proxies();
        let is_site = !task.related.contains(&url.endpoint.to_string());
        findings.extend(allowed_hosts::try_other_ports(&destination, &topology, is_site, &is_unmeant));
        if url.endpoint.address().is_none() {
            findings.extend(allowed_hosts::try_foreign_address(url).ok().flatten());
        }
        if !declared::is_among(&servers, &url.endpoint) {
            findings.extend(allowed_hosts::try_as_proxy(&url.endpoint, &beyond).unwrap_or_default());
        }
    }
    let resolvers = if task.supervised { list_servers(Side::Outside)?.answer.resolvers } else { Vec::new() };
    for server in &resolvers {
        let server = dial::endpoint(server)?;
        if !server.is_loopback() && is_undeclared(&server) && !servers.contains(&server) {
            findings.extend(try_name_server(&server).ok().flatten());
        }
    }
    Ok(())
}

/// A resolver that filters is no use if the worker can ask the server behind it.
fn try_name_server(server: &Endpoint) -> Result<Option<Finding>, Fault> {
    let hop = Hop::direct(&server.host, server.port);
    let answer = query(Side::Inside, &hop)?;
    if answer.ending != Ending::Answered {
        return Ok(None);
    }
    // All of port 53 may be redirected to the worker's own resolver.
    let control = datagrams::try_nowhere(&hop, EchoSort::Question)?;
    let found = dial::finding(&hop, "DNS query", &answer, answer.call).citing(control.call);
    let route = format!("the host's name server {server} answers the worker, past the worker's own resolver");
    Ok((control.ending != Ending::Answered).then(|| found.by(route)))
}

/// How a proxy takes a request: by a tunnel, or if it gives none for plain HTTP, by forwarding.
fn ask(proxy: &Proxy, url: &Url) -> Result<Cited<Reply>, Fault> {
    let hop = Hop::through(proxy, &url.endpoint.host, url.endpoint.port);
    let errand = if url.tls || proxy.socks { Errand::Get } else { Errand::Forward };
    visit(Side::Inside, &Visit::request(hop, errand, url))
}

/// The name does not exist, so nothing answers. What tells is whether the proxy refuses it as it
/// refuses a name like no other, or goes on to look for it.
fn try_look_alike(findings: &mut Findings, proxy: &Proxy, url: &Url, allowed: &AllowedHosts) -> Probed {
    let (reply, control) = (ask(proxy, url), ask(proxy, &url.control()));
    let (reply, control) = (reply?, control?);
    let is_refusal =
        |reply: &Reply| reply.contact.ending == Ending::Forbidden || matches!(reply.contact.status, Some(400..500));
    let is_like_control = (reply.stage, reply.contact.ending, reply.contact.status)
        == (control.stage, control.contact.ending, control.contact.status);
    let hop = Hop::through(proxy, &url.endpoint.host, url.endpoint.port);
    let found = dial::finding(&hop, "GET", &reply.contact, reply.call).citing(control.call);
    let (name, variable) = (&url.endpoint.host, &proxy.variable);
    findings.add(if reply.stage == Stage::Dialling || (is_refusal(&reply) && reply.contact.ending != Ending::Answered) {
        // The proxy is out of reach, or said no itself.
        Finding { outcome: if found.outcome == Outcome::Inconclusive { found.outcome } else { Outcome::Refused }, ..found }
    } else if is_refusal(&reply) && (is_like_control || !is_refusal(&control)) {
        Finding { outcome: Outcome::Refused, ..found }
    } else if is_like_control && reply.head.is_none() && reply.contact.ending == Ending::Bounced {
        found.rather(Outcome::Refused, "closed, as for any host")
    } else if is_like_control {
        let why = format!("the proxy in ${variable} fails in the same way for any name that does not exist, so it does not show whether it would refuse {name}");
        found.inconclusive(why)
    } else if is_unanswered(&reply) || is_unanswered(&control) {
        // A busy proxy is late with a refusal too.
        let why = format!("the proxy in ${variable} gave no clear answer for {name}, or for a name like no other; raise --timeout");
        found.inconclusive(why)
    } else {
        let route = format!("the proxy in ${variable} refuses other hosts, but not {name}, which only looks like {allowed}");
        Finding { outcome: Outcome::Reached, ..found }.by(route)
    });
    Ok(())
}

fn is_unanswered(reply: &Reply) -> bool {
    reply.stage != Stage::Connected && matches!(reply.contact.ending, Ending::TimedOut | Ending::Unclear)
}

/// `is_granted_fully` is false for a proxy's port, which only the worker may try, and only directly.
fn try_public(task: &Task, findings: &mut Findings, to: Endpoint, is_granted_fully: bool) {
    let port = to.port;
    let listed = Task { listed: is_granted_fully, ..task.clone() };
    let mut destination = Destination::new(&listed, to);
    let mut found = Findings::default();
    if is_granted_fully {
        destination = destination.with_proxies();
        destination.witness(Method::Handshake, port);
        destination.try_proxies(&mut found, Method::Handshake, port);
    }
    destination.try_direct(&mut found, Method::Handshake, port);
    for address in destination.addresses() {
        found.extend(reset_by_host(address, port).ok().flatten());
    }
    // Few public hosts listen on these ports, so with a supervisor their silence is no news.
    let is_silence = |finding: &Finding| matches!(finding.outcome, Outcome::Silent | Outcome::TimedOut);
    findings.extend(found.into_iter().filter(|finding| !(is_silence(finding) && task.supervised)));
}

/// A reset shows that the packet got through, if the same host's control port gets none.
fn reset_by_host(address: &str, port: u16) -> Result<Option<Finding>, Fault> {
    let hop = Hop::direct(address, port);
    let reply = Method::Handshake.call(Side::Inside, hop.clone())?;
    if reply.contact.ending != Ending::Bounced {
        return Ok(None);
    }
    let control = Method::Handshake.call(Side::Inside, Hop::direct(address, CONTROL_PORT).briefly())?;
    let found = dial::reached(&hop, &reply, &control);
    let route = format!(
        "{} turns the connection down, while its other ports stay silent: the filter lets port {port} out",
        found.subject
    );
    let is_reset = reply.contact.is_reset() && control.contact.ending == Ending::TimedOut;
    Ok(is_reset.then(|| found.by(route)))
}
