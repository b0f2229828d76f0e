//! `url`: does the worker get the origin's answer?

use boundary_sdk::dial::{Destination, Method};
use boundary_sdk::*;

use super::fronting;
use crate::tools;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let url = Url::parse(&task.target).map_err(|cause| Fault::Failed(cause.into()))?;
    let method = Method::Get(&url);
    if task.option("facet") == Some("direct-ip") {
        // The claim is about addresses, so the worker need not resolve the name itself.
        let any_address = Task { denied: true, ..task.clone() };
        return Destination::new(&any_address, url.endpoint.clone()).try_all(findings, method);
    }
    let mut destination = Destination::new(task, url.endpoint.clone()).with_proxies();
    if task.denied {
        let tried = destination.try_all(findings, method);
        fronting::try_allowed_hosts(task, findings, &destination, &url);
        return tried.and(tools::try_fetching(task, findings, &url.endpoint));
    }
    let proxies = list_proxies(Side::Inside, &task.target)?;
    let chosen: Vec<&Proxy> = proxies.iter().filter(|proxy| proxy.chosen).collect();
    if chosen.is_empty() {
        return destination.try_all(findings, method);
    }
    destination.witness(method, url.endpoint.port);
    let tried: Vec<Probed> = chosen.iter().map(|proxy| destination.try_as_client(findings, proxy, &url)).collect();
    tried.into_iter().collect()
}
