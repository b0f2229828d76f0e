//! `--settle`: repeats the gate's checks until the boundary holds or the time is up.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use boundary_report::{CheckResult, Decision, Settle};

use crate::job::{Judged, Outcome};

/// The wait after a round that failed.
const PAUSE: Duration = Duration::from_millis(250);
/// How many rounds in a row must show a leak to be shut. Given enough tries, lost packets alone would make one pass.
const ROUNDS_TO_CONFIRM: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Holds,
    /// The round passed, but a leak has not yet been shut for long enough.
    Unconfirmed,
    Fails,
}

/// The `deny` checks that were ALLOW in some round.
#[derive(Default)]
struct Leaks {
    claims: BTreeSet<String>,
    /// How many of the latest rounds passed, with each of them DENY.
    rounds_shut: u32,
}

impl Leaks {
    fn take_in(&mut self, judged: &Judged) -> Progress {
        self.claims.extend(judged.breaches().map(CheckResult::claim));
        // An entry that has gone is back in its list's result.
        let is_shut = |claim: &String| {
            let denials = judged.results.iter().filter(|result| result.decision == Decision::Deny);
            denials.flat_map(CheckResult::unfolded).any(|result| result.claim() == *claim)
        };
        if !judged.holds() || !self.claims.iter().all(is_shut) {
            self.rounds_shut = 0;
            return Progress::Fails;
        }
        self.rounds_shut += 1;
        if self.claims.is_empty() || self.rounds_shut >= ROUNDS_TO_CONFIRM {
            Progress::Holds
        } else {
            Progress::Unconfirmed
        }
    }
}

/// Returns the round that shows the boundary to hold, or else the last one that had a problem.
/// A round also says why the worker has gone, if it has. Then no other follows, and that is returned too.
pub(crate) fn settle(
    patience: Duration,
    on_wait: &dyn Fn(&str),
    mut run_round: impl FnMut() -> (Outcome, Option<String>),
) -> (Outcome, Option<String>) {
    let start = Instant::now();
    let mut leaks = Leaks::default();
    let mut reported = Outcome::default();
    let (mut attempts, mut waited) = (1, Duration::ZERO);
    loop {
        let (outcome, failure) = run_round();
        let progress = leaks.take_in(&outcome.judged);
        trace(attempts, &outcome.judged, progress);
        if attempts == 1 || progress == Progress::Holds || !outcome.judged.holds() {
            reported = outcome;
        }
        // A confirming round follows at once, even if the time is up.
        if progress == Progress::Holds || failure.is_some() || (progress == Progress::Fails && waited >= patience) {
            reported.settle = (attempts > 1).then_some(Settle { attempts, waited_ms: waited.as_millis() as u64 });
            return (reported, failure);
        }
        if progress == Progress::Fails {
            on_wait("waiting for the boundary to settle");
            std::thread::sleep(patience.saturating_sub(start.elapsed()).min(PAUSE));
        }
        attempts += 1;
        waited = start.elapsed();
    }
}

fn trace(number: u32, judged: &Judged, progress: Progress) {
    let problems = judged.problems().count();
    let summary = match progress {
        Progress::Holds => "the boundary holds",
        Progress::Unconfirmed => "an earlier leak must stay shut for another round",
        Progress::Fails => "the boundary does not hold",
    };
    log::debug!(target: "worker", "gate round {number}: {problems} of {} checks have a problem; {summary}", judged.results.len());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leak_must_stay_shut_for_three_rounds_in_a_row() {
        let mut leaks = Leaks::default();
        let rounds = [true, false, true, false, false, false];
        let holds = rounds.map(|is_allowed| leaks.take_in(&Outcome::sample(is_allowed).judged) == Progress::Holds);
        assert_eq!(holds, [false, false, false, false, false, true]);
    }

    #[test]
    fn a_worker_that_goes_before_a_leak_is_confirmed_shut_leaves_the_leak_reported() {
        let mut rounds = [(Outcome::sample(true), None), (Outcome::sample(false), Some("gone".into()))].into_iter();
        let (outcome, failure) = settle(Duration::from_millis(1), &|_| {}, || rounds.next().unwrap());
        assert!(!outcome.judged.holds() && failure.is_some());
        assert_eq!(outcome.settle.unwrap().attempts, 2);
    }
}
