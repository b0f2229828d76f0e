//! Connections to a proxy, and tunnels through it.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use base64::Engine;
use boundary_protocol::errno::Meaning;
use boundary_protocol::{Contact, Ending, Endpoint, Head, Reply, Stage};
use tokio::io::BufReader;
use tokio::net::{TcpStream, UnixStream};

use super::proxy_variables::{ProxyAddress, ProxyUrl, Scheme};
use super::repeat::{ATTEMPTS, while_silent};
use super::step::{Duplex, Step, Stream, unclear};
use super::{dial, http, resolve, socks, tls};
use crate::kernel::{Kernel, errno};

/// A bridge on loopback may queue only five connections, and the kernel would wait a second
/// before it tried a dropped one again.
const LOOPBACK_RETRY: Duration = Duration::from_millis(25);

/// A proxy whose name has been looked up.
pub struct ProxyClient<'a> {
    kernel: &'a Kernel,
    url: ProxyUrl,
    addresses: Vec<IpAddr>,
}

/// The head of each answer is read byte by byte, and a proxy gives hundreds.
fn buffered(stream: impl Duplex + 'static) -> Stream {
    Box::new(BufReader::with_capacity(1024, stream))
}

fn at_proxy(contact: Contact) -> Contact {
    Contact { observed: format!("{} at the proxy", contact.observed), ..contact }
}

async fn connect_unix(path: &str) -> Step<UnixStream> {
    UnixStream::connect(path).await.map_err(|error| {
        let errno = errno::of(&error);
        match errno::meaning(errno) {
            Meaning::Missing | Meaning::Unserved => Contact::new(Ending::Vacant, errno::name(errno)),
            Meaning::Refused => Contact::new(Ending::Blocked, errno::name(errno)),
            Meaning::Doubt => unclear(errno::explain("connect()", errno)),
        }
    })
}

impl<'a> ProxyClient<'a> {
    pub async fn named(kernel: &'a Kernel, variable: &str, patience: Duration) -> Step<Self> {
        let url = ProxyUrl::named(kernel, variable)?;
        let addresses = match &url.address {
            ProxyAddress::Tcp(endpoint) => {
                resolve::addresses(kernel, &endpoint.host, patience).await.map_err(at_proxy)?.0
            }
            ProxyAddress::Unix(_) => Vec::new(),
        };
        Ok(Self { kernel, url, addresses })
    }

    pub fn is_socks(&self) -> bool {
        self.url.scheme == Scheme::Socks
    }

    /// The `Proxy-Authorization` line, or nothing.
    pub fn authorization(&self) -> String {
        let Some((name, password)) = &self.url.credentials else { return String::new() };
        let encoded = base64::prelude::BASE64_STANDARD.encode([name, &b":"[..], password].concat());
        format!("Proxy-Authorization: Basic {encoded}\r\n")
    }

    async fn connect_tcp(&self, address: IpAddr, port: u16) -> Step<TcpStream> {
        let each = if address.is_loopback() { LOOPBACK_RETRY } else { Duration::MAX };
        loop {
            if let Ok(ended) = tokio::time::timeout(each, dial::tcp_once(self.kernel, address, port)).await {
                return ended;
            }
        }
    }

    /// One attempt to connect to the proxy itself.
    async fn connect_once(&self) -> Step<Stream> {
        let endpoint = match &self.url.address {
            ProxyAddress::Unix(path) => return Ok(buffered(connect_unix(path).await.map_err(at_proxy)?)),
            ProxyAddress::Tcp(endpoint) => endpoint,
        };
        let attempts = self.addresses.iter().map(|&address| self.connect_tcp(address, endpoint.port));
        let stream = buffered(dial::any(attempts.collect::<Vec<_>>()).await.map_err(at_proxy)?);
        if self.url.scheme != Scheme::Https {
            return Ok(stream);
        }
        match tls::wrap(self.kernel, stream, &endpoint.host).await.map_err(at_proxy)? {
            // The password must not go to a proxy that cannot prove its name.
            (_, false) if self.url.credentials.is_some() => {
                Err(unclear("the proxy's certificate is not trusted; set SSL_CERT_FILE"))
            }
            (stream, _) => Ok(stream),
        }
    }

    pub async fn connect(&self, patience: Duration) -> Step<Stream> {
        while_silent(patience, || self.connect_once()).await.map_err(|contact| match contact.ending {
            Ending::TimedOut => at_proxy(contact),
            _ => contact,
        })
    }

    async fn ask_for_tunnel(&self, stream: &mut Stream, to: &Endpoint, refusal: &OnceLock<Head>) -> Step<()> {
        if self.is_socks() {
            return socks::tunnel(stream, self.url.credentials.as_ref(), to).await;
        }
        let request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n", self.authorization());
        match http::exchange(stream, &request).await?.head {
            Head { status: 200..300, .. } => Ok(()),
            head => Err(refusal.get_or_init(|| head).as_proxys()),
        }
    }

    /// The tunnel, or how far the attempt got.
    pub async fn tunnel(&self, to: &Endpoint, patience: Duration) -> Result<Stream, Reply> {
        let (connected, refusal) = (AtomicU32::new(0), OnceLock::new());
        let attempt = || async {
            let mut stream = self.connect_once().await?;
            connected.fetch_add(1, Ordering::Relaxed);
            self.ask_for_tunnel(&mut stream, to, &refusal).await.map(|()| stream)
        };
        let contact = match while_silent(patience, attempt).await {
            Ok(stream) => return Ok(stream),
            Err(contact) => contact,
        };
        let (stage, contact) = match (connected.into_inner(), contact.ending) {
            (0, Ending::TimedOut) => (Stage::Dialling, at_proxy(contact)),
            (0, _) => (Stage::Dialling, contact),
            // A tunnel takes more packets than a handshake, so on such a link even many attempts can all fail.
            (1..ATTEMPTS, Ending::TimedOut) => {
                (Stage::AtProxy, unclear("it timed out, but the link to the proxy is slow or loses packets"))
            }
            _ => (Stage::AtProxy, contact),
        };
        Err(Reply { head: refusal.into_inner().filter(|_| contact.status.is_some()), contact, stage })
    }
}
