//! `host-socket`: can the worker connect to a Unix socket that is served from outside it?

use boundary_sdk::*;

use crate::survey;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let mut allowed: Vec<String> =
        task.related.iter().filter(|target| !target.starts_with("tcp://")).cloned().collect();
    // A SOCKS proxy on a Unix socket has its path for a host.
    let proxies = list_proxies(Side::Inside, "")?;
    allowed.extend(proxies.iter().filter(|proxy| proxy.port == 0).map(|proxy| proxy.host.clone()));
    survey::search(task, findings, Purpose::Connect, &allowed)
}
