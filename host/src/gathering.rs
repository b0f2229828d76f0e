//! Holds back the answers of network calls for a moment, so that those which end close together go on together.
//!
//! A probe runs again whenever some of its answers come in, and one that makes a hundred calls would
//! otherwise run dozens of times.

use std::time::{Duration, Instant};

use boundary_protocol::{Answer, Ticket};

/// After this long without another answer, the rest are taken to be slow.
const LULL: Duration = Duration::from_millis(5);
/// No answer is held for longer.
const LONGEST: Duration = Duration::from_millis(40);

#[derive(Default)]
pub(crate) struct Gathering {
    answers: Vec<(Ticket, Answer)>,
    /// When the first and the latest of them came.
    arrivals: Option<(Instant, Instant)>,
}

impl Gathering {
    pub fn add(&mut self, answer: (Ticket, Answer), now: Instant) {
        self.answers.push(answer);
        self.arrivals = Some((self.arrivals.map_or(now, |(first, _)| first), now));
    }

    /// Nothing if no answer is held.
    pub fn time_left(&self, now: Instant) -> Option<Duration> {
        self.arrivals.map(|(first, latest)| (first + LONGEST).min(latest + LULL).saturating_duration_since(now))
    }

    pub fn take(&mut self) -> Vec<(Ticket, Answer)> {
        std::mem::take(self).answers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_due_after_a_lull_and_a_steady_stream_cannot_put_that_off() {
        let (mut gathering, start) = (Gathering::default(), Instant::now());
        assert_eq!(gathering.time_left(start), None);
        gathering.add((0, Answer::failed("")), start);
        assert_eq!(gathering.time_left(start), Some(LULL));
        gathering.add((1, Answer::failed("")), start + LONGEST);
        assert_eq!(gathering.time_left(start + LONGEST), Some(Duration::ZERO));
        assert_eq!(gathering.take().len(), 2);
        assert_eq!(gathering.time_left(start), None);
    }
}
