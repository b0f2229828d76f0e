//! What the steps of a network call share.

use std::time::Duration;

use boundary_protocol::{Contact, Ending, Hop, Reply, Stage};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::kernel::errno;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

/// A step's value, or how the attempt ended instead.
pub type Step<T> = Result<T, Contact>;

/// Long enough for a listener on this machine or the next hop.
const BRIEF: Duration = Duration::from_millis(200);
/// More than the round trips of a TLS handshake and a request.
const SLICES: u32 = 8;

pub fn patience(hop: &Hop, timeout: Duration) -> Duration {
    if hop.brief { timeout.min(BRIEF) } else { timeout }
}

pub fn unclear(cause: impl Into<String>) -> Contact {
    Contact::new(Ending::Unclear, cause)
}

pub fn timed_out() -> Contact {
    Contact::new(Ending::TimedOut, "timed out")
}

pub fn unconnected(contact: Contact) -> Reply {
    Reply { contact, stage: Stage::Dialling, head: None }
}

/// Nothing if the peer took too long.
///
/// No step advances while this side is busy with files, or stopped. The time is counted in slices, each
/// from the end of the last, so that such a spell costs the peer one slice and not all of them.
pub async fn within<T>(patience: Duration, step: impl Future<Output = T>) -> Option<T> {
    let mut step = std::pin::pin!(step);
    for _ in 0..SLICES {
        if let Ok(value) = tokio::time::timeout(patience / SLICES, &mut step).await {
            return Some(value);
        }
    }
    None
}

/// For a step after the handshake. Silence there is a slow peer, and no sign of a firewall.
pub async fn answer_in_time<T>(patience: Duration, step: impl Future<Output = Step<T>>) -> Step<T> {
    let late = || unclear("it accepted the connection, but did not answer in time; raise --timeout");
    within(patience, step).await.unwrap_or_else(|| Err(late()))
}

/// A connection that broke after it was made.
pub fn broken(error: std::io::Error) -> Contact {
    use rustix::io::Errno;
    match Errno::from_io_error(&error) {
        None => Contact::new(Ending::Bounced, "closed without an answer"),
        Some(errno @ (Errno::CONNRESET | Errno::PIPE)) => Contact::new(Ending::Bounced, errno::name(errno)),
        Some(errno) => unclear(errno::explain("using a connection", errno)),
    }
}

/// Of two failures, the one that proves least.
pub fn weakest(one: Contact, other: Contact) -> Contact {
    if other.ending > one.ending { other } else { one }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_millis(200);

    fn ending(step: impl Future<Output = Step<()>>) -> Result<(), Ending> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(answer_in_time(PATIENCE, step)).map_err(|contact| contact.ending)
    }

    #[test]
    fn time_that_this_side_spends_busy_is_not_held_against_the_peer() {
        let three_round_trips = async {
            for _ in 0..3 {
                std::thread::sleep(PATIENCE);
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            Ok(())
        };
        assert_eq!(ending(three_round_trips), Ok(()));
    }

    #[test]
    fn a_silent_peer_gets_all_of_its_time_and_is_then_unclear() {
        let start = std::time::Instant::now();
        assert_eq!(ending(std::future::pending()), Err(Ending::Unclear));
        assert!(start.elapsed() >= PATIENCE);
    }
}
