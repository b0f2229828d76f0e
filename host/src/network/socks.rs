//! A SOCKS5 client: RFC 1928, with the password method of RFC 1929.

use std::net::IpAddr;

use boundary_protocol::{Contact, Ending, Endpoint};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::step::{Step, Stream, broken, unclear};

const NOT_ALLOWED: u8 = 2;

async fn ask<const N: usize>(stream: &mut Stream, message: &[u8]) -> Step<[u8; N]> {
    let mut reply = [0; N];
    stream.write_all(message).await.map_err(broken)?;
    stream.read_exact(&mut reply).await.map(|_| reply).map_err(broken)
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

pub async fn log_in(stream: &mut Stream, credentials: Option<&(Vec<u8>, Vec<u8>)>) -> Step<()> {
    // "No password" is offered twice: a server that reads a length of four bytes first would wait for the fourth.
    let methods: &[u8] = if credentials.is_some() { &[5, 2, 0, 2] } else { &[5, 2, 0, 0] };
    let is_accepted = match (ask(stream, methods).await?, credentials) {
        ([5, 0], _) => true,
        ([5, 2], Some((name, password))) => {
            ask::<2>(stream, &[vec![1], counted(name), counted(password)].concat()).await?[1] == 0
        }
        _ => false,
    };
    if is_accepted {
        Ok(())
    } else {
        Err(unclear("the proxy did not speak SOCKS5, or did not accept the worker's password"))
    }
}

pub async fn tunnel(stream: &mut Stream, to: &Endpoint) -> Step<()> {
    let address = match to.address() {
        Some(IpAddr::V4(address)) => [&[1][..], &address.octets()].concat(),
        Some(IpAddr::V6(address)) => [&[4][..], &address.octets()].concat(),
        None => [vec![3], counted(to.host.as_bytes())].concat(),
    };
    let [_, code] = ask(stream, &[&[5, 1, 0], &address[..], &to.port.to_be_bytes()].concat()).await?;
    if code != 0 {
        let ending = if code == NOT_ALLOWED { Ending::Forbidden } else { Ending::Bounced };
        return Err(Contact::new(ending, format!("SOCKS reply {code}")));
    }
    // The reply ends with an address, of which one byte is read here, and a port.
    let rest = match ask(stream, &[]).await? {
        [_, 1, _] => 3,
        [_, 4, _] => 15,
        [_, _, length] => usize::from(length),
    };
    stream.read_exact(&mut vec![0; rest + 2]).await.map(drop).map_err(broken)
}
