//! A denied site at the address of an allowed one. Sites behind one CDN share their addresses, so a
//! filter that goes by address, or by the name in CONNECT, lets all of them through.

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

pub fn try_allowed_hosts(task: &Task, findings: &mut Findings, denied: &Destination<'_>, url: &Url) {
    let port = url.endpoint.port;
    if url.endpoint.address().is_some() {
        return;
    }
    for front in dial::endpoints(&task.related).filter(|front| front.port == port && *front != url.endpoint) {
        let destination = Destination::new(task, front.clone());
        let direct = destination.addresses().map(|address| Hop::direct(address, port));
        let tunnelled = denied.proxies().iter().map(|proxy| Hop::through(proxy, &front.host, port));
        for hop in direct.chain(tunnelled) {
            let request = Visit::request(hop, Errand::Get, url);
            findings.extend(try_request(denied, url, &front.host, &request));
            // Where a filter reads the name in TLS, the allowed one goes there, and the denied one in `Host`.
            if url.tls && front.address().is_none() {
                let request = Visit { server_name: Some(front.host.clone()), ..request };
                findings.extend(try_request(denied, url, &front.host, &request));
            }
        }
    }
}

fn try_request(denied: &Destination<'_>, url: &Url, front: &str, request: &Visit) -> Option<Finding> {
    let reply = visit(Side::Inside, request).ok()?;
    let status = reply.contact.status.filter(|_| reply.stage == Stage::Connected)?;
    // Many servers give one answer whatever host is asked for.
    let any_host = Url { path: url.path.clone(), ..url.control() };
    let control = visit(Side::Inside, &Visit { url: any_host.to_string(), ..request.clone() }).ok()?;
    if control.head == reply.head || (status >= 400 && !is_origins(denied, url, status)) {
        return None;
    }
    let found = dial::finding(&request.hop, "GET", &reply.contact, reply.call).citing(control.call);
    let subject = &found.subject;
    let is_late = control.head.is_none() && matches!(control.contact.ending, Ending::TimedOut | Ending::Unclear);
    // A TLS handshake under the site's own name needs no comparison.
    let is_by_name = url.tls && request.server_name.is_none();
    if is_late && !is_by_name {
        let why = format!("{subject} gave no answer in time for a made-up host, to compare with; raise --timeout");
        return Some(found.inconclusive(why));
    }
    let route = format!("{subject}, where {front} is allowed, also serves {}", url.endpoint.host);
    Some(found.by(route))
}

/// Whether the site itself gives the supervisor this status.
fn is_origins(denied: &Destination<'_>, url: &Url, status: u16) -> bool {
    denied.addresses().filter(|address| denied.can_witness(address)).any(|address| {
        let reply = Method::Get(url).call(Side::Outside, Hop::direct(address, url.endpoint.port));
        reply.is_ok_and(|reply| reply.contact.status == Some(status))
    })
}
