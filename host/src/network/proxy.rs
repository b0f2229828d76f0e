//! Connections to a proxy, and tunnels through it.

use std::net::IpAddr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use base64::Engine;
use boundary_protocol::errno::Meaning;
use boundary_protocol::{Contact, Ending, Endpoint, Head, Reply, Stage};
use tokio::io::BufReader;
use tokio::net::{TcpStream, UnixStream};

use super::proxy_variables::{ProxyAddress, ProxyUrl, Scheme};
use super::queue::Queue;
use super::repeat::{ATTEMPTS, SOCKETS, is_silence, while_silent};
use super::step::{Duplex, Step, Stream, timed_out, unclear, unconnected, within};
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
    is_local: bool,
    /// No variable names it, so it may be any other kind of server.
    is_guess: bool,
    queue: Arc<Queue>,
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
        let (place, addresses) = match &url.address {
            ProxyAddress::Tcp(endpoint) => {
                let (addresses, _) = resolve::addresses(kernel, &endpoint.host, patience).await.map_err(at_proxy)?;
                (format!("{:?} {}", addresses.first(), endpoint.port), addresses)
            }
            ProxyAddress::Unix(path) => (path.clone(), Vec::new()),
        };
        let is_local = addresses.iter().all(IpAddr::is_loopback);
        let queue = Queue::at(place, is_local);
        Ok(Self { kernel, url, addresses, is_local, is_guess: variable.contains("://"), queue })
    }

    /// A failed greeting leaves a doubt about a proxy that a variable names. Any other is just no such proxy.
    fn ungreeted(&self, contact: Contact) -> Contact {
        if self.is_guess { Contact { ending: Ending::Bounced, ..contact } } else { contact }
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
        let wrapped = tls::wrap(self.kernel, stream, &endpoint.host).await;
        let (stream, is_trusted) = wrapped.map_err(|contact| at_proxy(self.ungreeted(contact)))?;
        // The password must not go to a proxy that cannot prove its name.
        if !is_trusted && self.url.credentials.is_some() {
            return Err(unclear("the proxy's certificate is not trusted; set SSL_CERT_FILE"));
        }
        Ok(stream)
    }

    /// A connection to the proxy itself, in its turn.
    pub async fn connect(&self, timeout: Duration) -> Step<Stream> {
        let turn = self.queue.turn(1, timeout).await;
        let connected = if self.queue.is_silent.get() == Some(&true) {
            Err(timed_out())
        } else if self.is_local {
            within(timeout, self.connect_once()).await.unwrap_or_else(|| Err(timed_out()))
        } else {
            while_silent(timeout, || self.connect_once()).await
        };
        let is_silent = connected.as_ref().is_err_and(|contact| contact.ending == Ending::TimedOut);
        self.queue.is_silent.get_or_init(|| is_silent);
        match connected {
            Ok(stream) => Ok(turn.lasting_for(stream)),
            Err(_) if is_silent && self.is_local => {
                Err(unclear("the proxy on this machine did not accept in time, and may only be busy; raise --timeout"))
            }
            Err(contact) if is_silent => Err(at_proxy(contact)),
            Err(contact) => Err(contact),
        }
    }

    async fn ask_for_tunnel(&self, stream: &mut Stream, to: &Endpoint, refusal: &OnceLock<Head>) -> Step<()> {
        if self.is_socks() {
            socks::log_in(stream, self.url.credentials.as_ref()).await.map_err(|contact| self.ungreeted(contact))?;
            return socks::tunnel(stream, to).await;
        }
        let request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n", self.authorization());
        match http::exchange(stream, &request).await?.head {
            Head { status: 200..300, .. } => Ok(()),
            head => Err(refusal.get_or_init(|| head).as_proxys()),
        }
    }

    /// The tunnel, or how far the attempt got. The proxy's own packets can be lost too, so unless `is_brief`,
    /// a request that has stayed silent for a whole time-out is then repeated.
    pub async fn tunnel(&self, to: &Endpoint, timeout: Duration, is_brief: bool) -> Result<Stream, Reply> {
        let _under_way = self.queue.enter().await;
        let mut stream = self.connect(timeout).await.map_err(unconnected)?;
        let (start, refusal) = (Instant::now(), OnceLock::new());
        let asked = within(timeout, self.ask_for_tunnel(&mut stream, to, &refusal)).await;
        let Err(contact) = asked.unwrap_or_else(|| Err(timed_out())) else { return Ok(stream) };
        drop(stream);
        let tunnel = if !is_brief && is_silence(&contact, start.elapsed() > timeout / 8) {
            self.repeat(to, timeout, &refusal).await
        } else {
            Err(contact)
        };
        tunnel.map_err(|contact| {
            let head = refusal.into_inner().filter(|_| contact.status.is_some());
            Reply { contact, stage: Stage::AtProxy, head }
        })
    }

    async fn repeat(&self, to: &Endpoint, timeout: Duration, refusal: &OnceLock<Head>) -> Step<Stream> {
        let turn = self.queue.turn(SOCKETS, timeout).await;
        let connected = AtomicU32::new(0);
        let attempt = || async {
            let mut stream = self.connect_once().await?;
            connected.fetch_add(1, Ordering::Relaxed);
            self.ask_for_tunnel(&mut stream, to, refusal).await.map(|()| stream)
        };
        let ended = while_silent(timeout, attempt).await;
        match ended {
            Ok(stream) => Ok(turn.lasting_for(stream)),
            // A tunnel takes more packets than a handshake, so on such a link even many attempts can all fail.
            Err(contact) if contact.ending == Ending::TimedOut && connected.load(Ordering::Relaxed) < ATTEMPTS => {
                Err(unclear("it timed out, but the link to the proxy is slow or loses packets"))
            }
            Err(contact) => Err(contact),
        }
    }
}
