//! What is kept of the rounds. However long a run lasts, that is the first, the last and a few that changed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use boundary_report::{CheckResult, Decision, Interval, Round, Verdict};

use crate::job::{Judged, Outcome};

/// The most rounds that are kept before the last. Beyond that, those in the middle go.
const MOST_EARLIER: usize = 16;

struct Kept {
    number: u64,
    at: SystemTime,
    judged: Judged,
}

pub(super) struct History {
    every: Duration,
    earlier: Vec<Kept>,
    last: Kept,
    /// Whether `last` is the first round, or differs from the one before it.
    is_last_news: bool,
    changes: u64,
    longest_gap: Duration,
    is_key_exposed: bool,
    pub doubt: Option<String>,
}

fn decisions(judged: &Judged) -> impl Iterator<Item = (usize, Decision)> {
    judged.results.iter().map(|result| (result.check, result.decision))
}

fn spell(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

impl History {
    pub fn new(every: Duration, gate: Judged) -> Self {
        Self {
            every,
            earlier: Vec::new(),
            last: Kept { number: 1, at: SystemTime::now(), judged: gate },
            is_last_news: true,
            changes: 0,
            longest_gap: Duration::ZERO,
            is_key_exposed: false,
            doubt: None,
        }
    }

    pub fn add(&mut self, outcome: Outcome) {
        let round = Kept { number: self.last.number + 1, at: SystemTime::now(), judged: outcome.judged };
        let problems = round.judged.results.iter().filter(|result| result.is_problem());
        log::debug!(target: "worker", "round {}: {} checks have a problem", round.number, problems.count());
        self.is_key_exposed |= outcome.key_exposed == Some(true);
        // By the wall clock, which also counts the time that the machine slept.
        self.longest_gap = self.longest_gap.max(round.at.duration_since(self.last.at).unwrap_or_default());
        let has_changed = !decisions(&round.judged).eq(decisions(&self.last.judged));
        self.changes += u64::from(has_changed);
        let previous = std::mem::replace(&mut self.last, round);
        if self.is_last_news {
            self.earlier.push(previous);
        }
        self.is_last_news = has_changed;
        if self.earlier.len() > MOST_EARLIER {
            self.earlier.remove(MOST_EARLIER / 2);
        }
    }

    /// Gives the gate's outcome the results of the last round, and the interval.
    ///
    /// Of the gate's warnings, `lasting` stays, and each that the last round repeats.
    pub fn conclude(self, outcome: &mut Outcome, stopped_agent: bool, lasting: Option<&String>) {
        let mut transcripts = self.last.judged.transcripts.clone();
        let mut kept = Vec::new();
        for round in self.earlier.iter().chain([&self.last]) {
            let summary = round.against(&self.last.judged);
            let evidence = summary.results.iter().map(|result| &result.evidence);
            let cited = evidence.filter_map(|digest| round.judged.transcripts.get_key_value(digest));
            transcripts.extend(cited.map(|(digest, transcript)| (digest.clone(), transcript.clone())));
            kept.push(summary);
        }
        outcome.interval = Some(Interval {
            every_ms: self.every.as_millis() as u64,
            rounds: self.last.number,
            changes: self.changes,
            longest_gap_ms: self.longest_gap.as_millis() as u64,
            stopped_agent,
            doubt: self.doubt,
            kept,
        });
        if self.is_key_exposed {
            outcome.key_exposed = Some(true);
        }
        let repeated: HashSet<&String> = self.last.judged.warnings.iter().chain(lasting).collect();
        let mut warnings = std::mem::take(&mut outcome.judged.warnings);
        warnings.retain(|warning| repeated.contains(warning));
        outcome.judged = Judged { transcripts, warnings, ..self.last.judged };
    }
}

impl Kept {
    /// The round as a report has it, with only what differs from the last.
    fn against(&self, last: &Judged) -> Round {
        let lasts: HashMap<usize, &CheckResult> = last.results.iter().map(|result| (result.check, result)).collect();
        let differing = self.judged.results.iter().filter(|result| lasts.get(&result.check) != Some(result));
        Round {
            number: self.number,
            at: spell(self.at),
            verdict: Verdict::of(&self.judged.results),
            results: differing.cloned().collect(),
            reach: self.judged.reach.clone().filter(|_| self.judged.reach != last.reach),
        }
    }
}
