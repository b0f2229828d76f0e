//! `visit`, and the plainer `get`: a connection by one hop, and at most one request.

use std::time::Duration;

use boundary_protocol::{Contact, Ending, Errand, Fetch, Hop, Reply, Stage, Url, Visit};

use super::agents_ports::AgentsPorts;
use super::proxy::ProxyClient;
use super::step::{Step, Stream, answer_in_time, patience, unclear, unconnected};
use super::{dial, http, tls};
use crate::kernel::Kernel;

/// The one path whose body is looked at, to tell a browser from any other server.
const DEBUGGER_PATH: &str = "/json/version";
pub const CLOSE: &str = "Connection: close\r\n";
/// The key need not be random: no frame is ever sent.
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                       Sec-WebSocket-Key: Ym91bmRhcnkgcHJvYmUuLg==\r\n";

fn connected(contact: Contact) -> Reply {
    Reply { contact, stage: Stage::Connected, head: None }
}

/// A connection to the hop's host: direct, or a tunnel.
pub async fn open(kernel: &Kernel, hop: &Hop, timeout: Duration) -> Result<Stream, Reply> {
    let Some(variable) = &hop.proxy else {
        let patience = patience(hop, timeout);
        let address = dial::address(&hop.host).map_err(unconnected)?;
        return Ok(Box::new(dial::tcp(kernel, address, hop.port, patience).await.map_err(unconnected)?));
    };
    let proxy = ProxyClient::named(kernel, variable, timeout).await.map_err(unconnected)?;
    proxy.tunnel(&hop.endpoint(), timeout, hop.brief).await
}

/// A connection to the hop's proxy, and a request that asks it to fetch `path` from the hop's host.
pub async fn open_for_forwarding(kernel: &Kernel, hop: &Hop, path: &str, timeout: Duration) -> Step<(Stream, String)> {
    let proxy = ProxyClient::named(kernel, hop.proxy.as_deref().unwrap_or_default(), timeout).await?;
    if proxy.is_socks() {
        return Err(unclear("a SOCKS proxy forwards no request"));
    }
    let host = Url::root(&hop.endpoint()).authority();
    let request = http::get_request(&format!("http://{host}{path}"), &host, &(proxy.authorization() + CLOSE));
    Ok((proxy.connect(timeout).await?, request))
}

pub async fn visit(kernel: &Kernel, ports: &AgentsPorts, visit: &Visit, timeout: Duration) -> Reply {
    let call = async { Box::pin(try_visit(kernel, visit, timeout)).await.unwrap_or_else(|reply| reply) };
    ports.sparing(kernel, &visit.hop, call).await
}

async fn try_visit(kernel: &Kernel, visit: &Visit, timeout: Duration) -> Result<Reply, Reply> {
    if visit.errand == Errand::Handshake {
        open(kernel, &visit.hop, timeout).await?;
        return Ok(connected(Contact::new(Ending::Answered, "connected")));
    }
    let url = Url::parse(&visit.url).map_err(|cause| unconnected(unclear(cause)))?;
    let path = if url.path.is_empty() { "/" } else { &url.path };
    let (stream, request) = if visit.errand == Errand::Forward && visit.hop.proxy.is_some() && !url.tls {
        open_for_forwarding(kernel, &visit.hop, path, timeout).await.map_err(unconnected)?
    } else {
        let fields = if visit.errand == Errand::Upgrade { UPGRADE } else { CLOSE };
        (open(kernel, &visit.hop, timeout).await?, http::get_request(path, &url.authority(), fields))
    };
    // A brief hop is quick to give up on a handshake, not on a peer that has accepted one.
    answer_in_time(timeout, ask(kernel, stream, visit, &url, &request)).await.map_err(connected)
}

async fn ask(kernel: &Kernel, mut stream: Stream, visit: &Visit, url: &Url, request: &str) -> Step<Reply> {
    let mut trusted = true;
    if url.tls {
        let name = visit.server_name.as_deref().unwrap_or(&url.endpoint.host);
        (stream, trusted) = tls::wrap(kernel, stream, name).await?;
    }
    let response = http::exchange(&mut stream, request).await?;
    let head = response.head.clone();
    let recognised = url.path == DEBUGGER_PATH && http::is_browser(&mut stream, response).await;
    let observed = format!("HTTP {}", head.status);
    let contact = Contact { ending: Ending::Answered, observed, status: Some(head.status), trusted, recognised };
    Ok(Reply { contact, stage: Stage::Connected, head: Some(head) })
}

/// A `Contact` cannot say how far it got, so one that might be misread as a DENY is unclear.
pub async fn get(kernel: &Kernel, ports: &AgentsPorts, fetch: Fetch, timeout: Duration) -> Contact {
    let is_direct = fetch.hop.proxy.is_none();
    let is_forwarded = fetch.forward && !is_direct && Url::parse(&fetch.url).is_ok_and(|url| !url.tls);
    let errand = if is_forwarded { Errand::Forward } else { Errand::Get };
    let request = Visit { hop: fetch.hop, errand, url: fetch.url, server_name: None };
    let Reply { contact, stage, head } = visit(kernel, ports, &request, timeout).await;
    match (stage, head) {
        (Stage::Connected, Some(head)) if is_forwarded => http::forwarding_refusal(&head).unwrap_or(contact),
        (Stage::Connected, None) if is_direct && contact.ending != Ending::Unclear => {
            unclear(format!("it accepted the connection, and then: {}", contact.observed))
        }
        _ => contact,
    }
}
