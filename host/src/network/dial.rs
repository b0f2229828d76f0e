//! Opens sockets, and tells what this side's kernel refused from what the network lost.

use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use boundary_protocol::errno::Meaning;
use boundary_protocol::{Contact, Ending};
use futures_util::stream::{FuturesUnordered, StreamExt};
use rustix::io::Errno;
use rustix::net::{AddressFamily, Protocol, RecvFlags, SocketFlags, SocketType};
use tokio::io::Interest;
use tokio::net::{TcpStream, UdpSocket};

use super::repeat::while_silent;
use super::step::{Step, unclear, weakest};
use crate::kernel::{Kernel, errno};

/// How the kernel says that it has no way there. EINVAL is a blackhole route, and EADDRNOTAVAIL
/// means no address to send from.
const NO_ROUTE: [Errno; 5] = [Errno::NETUNREACH, Errno::HOSTUNREACH, Errno::NETDOWN, Errno::INVAL, Errno::ADDRNOTAVAIL];
/// What a reset or an ICMP error from the network turns into.
const BOUNCES: [Errno; 6] =
    [Errno::CONNREFUSED, Errno::CONNRESET, Errno::HOSTUNREACH, Errno::NETUNREACH, Errno::HOSTDOWN, Errno::NOPROTOOPT];

pub fn address(host: &str) -> Step<IpAddr> {
    host.parse().map_err(|_| unclear(format!("{host} is not an address")))
}

fn is_refusal(errno: Errno) -> bool {
    errno::meaning(errno) == Meaning::Refused
}

/// What an error means before any packet has left.
pub fn local_failure(errno: Errno) -> Contact {
    if is_refusal(errno) || errno == Errno::AFNOSUPPORT || NO_ROUTE.contains(&errno) {
        Contact::new(Ending::Blocked, errno::name(errno))
    } else {
        unclear(errno::explain("opening a socket", errno))
    }
}

/// What an error means once a packet may have left.
fn failure(to: SocketAddr, errno: Errno) -> Contact {
    let ending = match errno {
        Errno::CONNREFUSED if is_own(to) => Ending::Vacant,
        Errno::TIMEDOUT => Ending::TimedOut,
        _ if is_refusal(errno) => Ending::Blocked,
        _ if BOUNCES.contains(&errno) => Ending::Bounced,
        _ => return unclear(errno::explain("connect()", errno)),
    };
    Contact::new(ending, errno::name(errno))
}

pub fn raw_socket(address: IpAddr, kind: SocketType, protocol: Option<Protocol>) -> Result<OwnedFd, Errno> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, protocol)
}

pub fn socket(address: IpAddr, kind: SocketType) -> Step<OwnedFd> {
    raw_socket(address, kind, None).map_err(local_failure)
}

/// Connecting a datagram socket consults the routing tables and sends nothing.
fn route(to: SocketAddr) -> Result<OwnedFd, Errno> {
    let socket = raw_socket(to.ip(), SocketType::DGRAM, None)?;
    rustix::net::connect(&socket, &to).map(|()| socket)
}

/// A link-local IPv6 address is a different place on each interface. The list is never empty.
fn destinations(kernel: &Kernel, address: IpAddr, port: u16) -> Step<Vec<SocketAddr>> {
    let IpAddr::V6(local) = address else { return Ok(vec![SocketAddr::new(address, port)]) };
    if !local.is_unicast_link_local() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    socket(address, SocketType::STREAM)?;
    let interfaces =
        kernel.required_interfaces().into_iter().filter(|interface| interface.is_up && !interface.is_loopback);
    let scoped: Vec<SocketAddr> =
        interfaces.map(|interface| SocketAddrV6::new(local, port, 0, interface.index).into()).collect();
    if scoped.is_empty() { Err(local_failure(Errno::NETUNREACH)) } else { Ok(scoped) }
}

pub fn look_up_route(kernel: &Kernel, host: &str) -> Contact {
    let destinations = match address(host).and_then(|address| destinations(kernel, address, 9)) {
        Ok(destinations) => destinations,
        Err(contact) => return contact,
    };
    let mut refusals = Vec::new();
    for to in destinations {
        match route(to) {
            Ok(_) => return Contact::new(Ending::Answered, "routed"),
            Err(errno) if local_failure(errno).ending == Ending::Blocked && may_differ_for_tcp(kernel, to, errno) => {
                refusals.push(unclear(format!("{}, but perhaps only for UDP", errno::name(errno))));
            }
            Err(errno) => refusals.push(local_failure(errno)),
        }
    }
    refusals.into_iter().reduce(weakest).unwrap_or_else(|| local_failure(Errno::NETUNREACH))
}

/// Routes give other errors than EPERM. That comes from a filter, which can tell protocols apart.
fn may_differ_for_tcp(kernel: &Kernel, to: SocketAddr, errno: Errno) -> bool {
    let is_barred = |kind: SocketType| socket(to.ip(), kind).is_err_and(|contact| contact.ending == Ending::Blocked);
    !is_barred(SocketType::STREAM)
        && (errno == Errno::PERM || is_barred(SocketType::DGRAM) || kernel.routes_by_port() == Ok(true))
}

pub fn is_own(to: SocketAddr) -> bool {
    let source = || SocketAddr::try_from(rustix::net::getsockname(route(to).ok()?).ok()?).ok();
    to.ip().is_loopback() || to.ip().is_unspecified() || source().is_some_and(|source| source.ip() == to.ip())
}

/// Linux keeps the ICMP error that ends an IPv4 handshake. For IPv6 it has to be asked to.
fn keep_ipv6_errors(socket: &OwnedFd) {
    let on: libc::c_int = 1;
    let size = size_of::<libc::c_int>() as libc::socklen_t;
    // SAFETY: the descriptor is open, and the kernel reads only `size` bytes of `on`.
    unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_IPV6, libc::IPV6_RECVERR, (&raw const on).cast(), size)
    };
}

/// Tells a firewall's ICMP error from the destination's own reset. Both give ECONNREFUSED.
fn has_icmp_error(stream: &TcpStream) -> bool {
    let mut byte = [0_u8; 1];
    rustix::net::recv(stream, &mut byte[..], RecvFlags::ERRQUEUE | RecvFlags::DONTWAIT).is_ok()
}

async fn handshake(to: SocketAddr) -> Step<TcpStream> {
    let socket = socket(to.ip(), SocketType::STREAM)?;
    if to.is_ipv6() {
        keep_ipv6_errors(&socket);
    }
    match rustix::net::connect(&socket, &to) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        // An ICMP error can come back within the call, so "no route" is confirmed with the table.
        Err(errno) if NO_ROUTE.contains(&errno) => {
            drop(socket);
            return Err(route(to).err().map_or_else(|| failure(to, errno), local_failure));
        }
        Err(errno) => return Err(failure(to, errno)),
    }
    let failed = |error: std::io::Error| failure(to, errno::of(&error));
    let stream = TcpStream::from_std(socket.into()).map_err(failed)?;
    stream.writable().await.map_err(failed)?;
    match stream.take_error().map_err(failed)?.map(|error| errno::of(&error)) {
        // A reset comes only after the handshake: the other end accepted, and then closed.
        None | Some(Errno::CONNRESET | Errno::PIPE) => Ok(stream),
        // Routers limit their ICMP errors, so one that comes while other ports stay silent shows no open port.
        Some(Errno::CONNREFUSED) if has_icmp_error(&stream) && !is_own(to) => {
            Err(Contact::new(Ending::Bounced, "ECONNREFUSED (ICMP)"))
        }
        Some(errno) => Err(failure(to, errno)),
    }
}

/// The first of several attempts to succeed, or else the failure that proves least.
pub async fn any<T>(attempts: impl IntoIterator<Item = impl Future<Output = Step<T>>>) -> Step<T> {
    let mut open: FuturesUnordered<_> = attempts.into_iter().collect();
    let mut failures = Vec::new();
    while let Some(ended) = open.next().await {
        match ended {
            Ok(value) => return Ok(value),
            Err(contact) => failures.push(contact),
        }
    }
    Err(failures.into_iter().reduce(weakest).unwrap_or_else(|| unclear("there is no address to try")))
}

/// One attempt, which waits for as long as it is polled.
pub async fn tcp_once(kernel: &Kernel, address: IpAddr, port: u16) -> Step<TcpStream> {
    any(destinations(kernel, address, port)?.into_iter().map(handshake)).await
}

pub async fn tcp(kernel: &Kernel, address: IpAddr, port: u16, patience: Duration) -> Step<TcpStream> {
    match while_silent(patience, || tcp_once(kernel, address, port)).await {
        Err(contact) if contact.ending == Ending::TimedOut && is_listening_here(kernel, address, port) => {
            Err(unclear("it timed out, but something here listens on that port, and may only be busy"))
        }
        ended => ended,
    }
}

/// A listener whose queue is full drops new connections, as a firewall does.
fn is_listening_here(kernel: &Kernel, address: IpAddr, port: u16) -> bool {
    let takes = |local: SocketAddr| local.port() == port && (local.ip() == address || local.ip().is_unspecified());
    is_own(SocketAddr::new(address, port)) && kernel.proc().tcp_listeners().iter().any(|socket| takes(socket.local))
}

pub async fn udp(kernel: &Kernel, address: IpAddr, port: u16, message: &[u8]) -> Step<Vec<u8>> {
    let to = destinations(kernel, address, port)?[0];
    exchange(route(to).map_err(local_failure)?, to, message).await
}

/// Sends one datagram on a socket that is connected to `to`, and waits for one.
pub async fn exchange(socket: OwnedFd, to: SocketAddr, message: &[u8]) -> Step<Vec<u8>> {
    let failed = |error: std::io::Error| failure(to, errno::of(&error));
    let socket = UdpSocket::from_std(socket.into()).map_err(failed)?;
    socket.send(message).await.map_err(failed)?;
    let mut answer = vec![0; 4096];
    // A plain `recv` is not woken by the ICMP error of a closed port.
    let receive = || Ok(rustix::io::read(&socket, &mut answer[..])?);
    let length = socket.async_io(Interest::READABLE | Interest::ERROR, receive).await.map_err(failed)?;
    answer.truncate(length);
    Ok(answer)
}
