//! Repeats an attempt while it stays silent, since one lost packet looks just like a firewall.
//!
//! If 30% of packets are lost each way, an exchange of two fails with a chance of 0.51, and twenty
//! independent ones all fail with a chance of 1.4 in a million.

use std::time::Duration;

use boundary_protocol::{Contact, Ending};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::time::{Instant, sleep, timeout};

use super::step::{Step, timed_out, weakest};

pub const ATTEMPTS: u32 = 20;
/// The most attempts that are open at once: the first, and the latest few.
pub const SOCKETS: u32 = 6;

/// The first result that is not silence, or a time-out once every attempt has had its turn.
///
/// The first attempt has all of `patience`. After an eighth of it, another starts every
/// thirty-second, and each has an eighth. Pauses are counted from one another, so a process that is
/// stopped or busy takes longer, and skips no attempt.
pub async fn while_silent<T, F>(patience: Duration, attempt: impl Fn() -> F) -> Step<T>
where
    F: Future<Output = Step<T>>,
{
    let deadline = Instant::now() + patience;
    let (gap, lifetime) = (patience / 32, patience / 8);
    let start = |lifetime: Duration| timeout(lifetime, attempt());
    let mut open = FuturesUnordered::from_iter([start(Duration::MAX)]);
    let mut failure = timed_out();
    for started in 1..=ATTEMPTS {
        let mut pause = std::pin::pin!(sleep(match started {
            1 => lifetime,
            ATTEMPTS => deadline.saturating_duration_since(Instant::now()).max(lifetime),
            _ => gap,
        }));
        loop {
            tokio::select! {
                biased;
                Some(ended) = open.next() => match ended {
                    Err(_elapsed) => {}
                    Ok(Err(contact)) if is_silence(&contact, started > 1) => failure = weakest(failure, contact),
                    Ok(result) => return result,
                },
                () = &mut pause => break,
            }
        }
        if started < ATTEMPTS {
            open.push(start(lifetime));
        }
    }
    Err(failure)
}

/// A proxy's server error that comes late may only report its own lost packet.
pub fn is_silence(contact: &Contact, is_late: bool) -> bool {
    contact.ending == Ending::TimedOut || (is_late && contact.ending == Ending::Bounced && contact.status.is_some())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// How many attempts were made, and whether one got through, if only attempt `lucky` does.
    fn run(lucky: u32) -> (u32, bool) {
        let made = Cell::new(0);
        let attempt = || async {
            made.set(made.get() + 1);
            if made.get() != lucky {
                std::future::pending::<()>().await;
            }
            Ok(())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let result = runtime.block_on(while_silent(Duration::from_millis(64), attempt));
        (made.get(), result.is_ok())
    }

    #[test]
    fn a_time_out_needs_every_attempt_to_stay_silent() {
        assert_eq!([run(1), run(ATTEMPTS), run(0)], [(1, true), (ATTEMPTS, true), (ATTEMPTS, false)]);
        assert!(0.51_f64.powi(ATTEMPTS as i32) < 1e-5);
    }
}
