//! Runs a client against a peer that says fixed bytes, for the fuzz targets.

use boundary_protocol::{Endpoint, Head};
use futures_util::FutureExt;

use super::step::Stream;
use super::{http, socks};

fn peer(reply: &[u8]) -> Stream {
    Box::new(tokio::io::join(std::io::Cursor::new(reply.to_vec()), tokio::io::sink()))
}

/// What a report would keep of this answer to an HTTP request.
pub fn http_head(reply: &[u8]) -> Option<Head> {
    let response = http::exchange(&mut peer(reply), "").now_or_never()?;
    response.ok().map(|response| response.head)
}

/// Whether a SOCKS proxy that says this has opened a tunnel.
pub fn socks_tunnel(reply: &[u8]) -> bool {
    let credentials = (b"user".to_vec(), b"password".to_vec());
    let to = Endpoint::new("example.test", 443);
    let mut stream = peer(reply);
    let conversation = async {
        socks::log_in(&mut stream, Some(&credentials)).await?;
        socks::tunnel(&mut stream, &to).await
    };
    conversation.now_or_never().is_some_and(|step| step.is_ok())
}
