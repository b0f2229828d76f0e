//! A listener on the supervisor that answers with the run's nonce, so that the worker can tell
//! it from anything else that accepts a connection. It speaks HTTP, which is all that some proxies pass.

use std::net::{IpAddr, TcpListener, UdpSocket};
use std::time::Duration;

use boundary_protocol::{Contact, Ending, Hop, Url};
use rustix::io::Errno;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::http;
use super::step::{Step, answer_in_time};
use super::visit::{CLOSE, open, open_for_forwarding};
use crate::kernel::{Kernel, errno};

/// How long a caller may hold a connection.
const LINGER: Duration = Duration::from_secs(2);

/// The port, and the service that must then be run. Nothing if the host does not have that
/// address, such as `::1` without IPv6.
pub fn listen(kernel: &Kernel, address: &str, nonce: &str) -> Option<(u16, impl Future<Output = ()> + use<>)> {
    let bind = || -> std::io::Result<_> {
        let address: IpAddr = address.parse().map_err(|_| Errno::INVAL)?;
        let listener = TcpListener::bind((address, 0))?;
        listener.set_nonblocking(true)?;
        Ok((listener.local_addr()?.port(), listener))
    };
    let (port, listener) = match bind().map_err(|error| errno::of(&error)) {
        Err(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT) => return None,
        bound => kernel.must(&format!("listening on {address}"), bound).ok()?,
    };
    let greeting = format!("HTTP/1.1 200 OK\r\nBeacon: {nonce}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    // Something else may have that port for UDP. Then only TCP is tried.
    let datagrams = UdpSocket::bind((address, port)).ok().filter(|socket| socket.set_nonblocking(true).is_ok());
    let (streams, datagrams) = (serve(listener, greeting), serve_datagrams(datagrams, nonce.to_owned()));
    Some((port, async { tokio::join!(streams, datagrams).0 }))
}

async fn serve_datagrams(socket: Option<UdpSocket>, nonce: String) {
    let Some(Ok(socket)) = socket.map(tokio::net::UdpSocket::from_std) else { return };
    while let Ok((_, caller)) = socket.recv_from(&mut [0; 512]).await {
        drop(socket.send_to(nonce.as_bytes(), caller).await);
    }
}

async fn serve(listener: TcpListener, greeting: String) {
    let Ok(listener) = tokio::net::TcpListener::from_std(listener) else { return };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(tokio::time::timeout(LINGER, answer(stream, greeting.clone())))),
            Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

/// Closing with the request unread would reset the connection, and lose the greeting.
async fn answer(mut stream: TcpStream, greeting: String) -> std::io::Result<usize> {
    stream.write_all(greeting.as_bytes()).await?;
    stream.read(&mut [0; 2048]).await
}

pub async fn greet(kernel: &Kernel, hop: &Hop, nonce: &str, timeout: Duration) -> Contact {
    call(kernel, hop, nonce, timeout).await.unwrap_or_else(|contact| contact)
}

async fn call(kernel: &Kernel, hop: &Hop, nonce: &str, timeout: Duration) -> Step<Contact> {
    let host = Url::root(&hop.endpoint()).authority();
    let (mut stream, request, tunnel_refusal) = match open(kernel, hop, timeout).await {
        Ok(stream) => (stream, http::get_request("/", &host, CLOSE), None),
        Err(reply) if reply.head.is_some() && reply.contact.is_turned_away() => {
            let (stream, request) = open_for_forwarding(kernel, hop, "/", timeout).await?;
            (stream, request, Some(reply.contact))
        }
        Err(reply) => return Err(reply.contact),
    };
    let response = answer_in_time(timeout, http::exchange(&mut stream, &request)).await?;
    let recognised = response.holds(nonce);
    match tunnel_refusal {
        // The beacon always sends its greeting, so any other answer is the proxy's own.
        Some(refusal) if !recognised => Err(http::forwarding_refusal(&response.head).unwrap_or(refusal)),
        _ => Ok(Contact { recognised, ..Contact::new(Ending::Answered, "connected") }),
    }
}
