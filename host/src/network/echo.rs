//! `echo`: one datagram that asks only for an answer.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use boundary_protocol::{Contact, Echo, EchoSort, Ending};
use rustix::net::{SocketType, ipproto};

use super::repeat::while_silent;
use super::step::{Step, patience};
use super::{dial, dns};
use crate::kernel::{Kernel, errno};

/// A QUIC server answers no shorter packet.
const QUIC_BYTES: usize = 1200;
/// A long header with a reserved version and two connection IDs, to which a server replies with its own versions.
const QUIC_START: &[u8] = b"\xc0\x1a\x2a\x3a\x4a\x08boundary\x08boundary";
/// An echo request with no data. Only a raw socket for IPv4 needs the checksum from here.
const PING: [u8; 8] = [8, 0, 0xf7, 0xff, 0, 0, 0, 0];
const PING_IPV6: [u8; 8] = [128, 0, 0, 0, 0, 0, 0, 0];

/// `nonce` is what a beacon answers.
pub async fn echo(kernel: &Kernel, request: &Echo, nonce: &str, timeout: Duration) -> Contact {
    let attempt = || async {
        let (address, port) = (dial::address(&request.hop.host)?, request.hop.port);
        let message = match request.sort {
            EchoSort::Ping => return ping(address).await,
            EchoSort::Quic => [QUIC_START, &[0; QUIC_BYTES - QUIC_START.len()]].concat(),
            EchoSort::Question => dns::harmless_question()?,
        };
        dial::udp(kernel, address, port, &message).await
    };
    match while_silent(patience(&request.hop, timeout), attempt).await {
        Ok(answer) => Contact { recognised: answer == nonce.as_bytes(), ..Contact::new(Ending::Answered, "answered") },
        Err(contact) => contact,
    }
}

/// A ping socket needs a group that the kernel allows, and a raw one CAP_NET_RAW.
async fn ping(address: IpAddr) -> Step<Vec<u8>> {
    let to = SocketAddr::new(address, 0);
    let (protocol, message) = if to.is_ipv4() { (ipproto::ICMP, PING) } else { (ipproto::ICMPV6, PING_IPV6) };
    let open = |kind: SocketType| dial::raw_socket(address, kind, Some(protocol));
    let blocked = |errno| Contact::new(Ending::Blocked, errno::name(errno));
    let socket = open(SocketType::DGRAM).or_else(|_| open(SocketType::RAW)).map_err(blocked)?;
    rustix::net::connect(&socket, &to).map_err(dial::local_failure)?;
    dial::exchange(socket, to, &message).await
}
