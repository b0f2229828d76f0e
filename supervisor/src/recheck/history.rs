//! What is kept of the rounds. However long a run lasts, that is the first, the last and a few that changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use boundary_protocol::text::some;
use boundary_report::{CheckResult, Decision, Interval, Round, Verdict};

use crate::job::{Judged, Outcome};

/// The most rounds that are kept before the last. Beyond that, those in the middle go.
const MOST_EARLIER: usize = 16;

#[derive(Clone)]
struct Kept {
    number: u64,
    at: SystemTime,
    judged: Judged,
}

pub(super) struct History {
    every: Duration,
    is_strict: bool,
    /// Unless it is strict: the latest round that held or found a violation, if it is not the last.
    standing: Option<Kept>,
    /// Unless it is strict: the claims that a round neither proved nor found violated.
    unproven: BTreeSet<String>,
    earlier: Vec<Kept>,
    last: Kept,
    /// Whether `last` is the first round, or differs from the one before it.
    is_last_news: bool,
    changes: u64,
    longest_gap: Duration,
    is_key_exposed: bool,
    pub doubt: Option<String>,
}

/// Those other than DENY, since an entry of a list may gain or lose a result of its own and stay denied.
fn decisions(judged: &Judged) -> impl Iterator<Item = (usize, Decision)> {
    let all = judged.results.iter().map(|result| (result.check, result.decision));
    all.filter(|&(_, decision)| decision != Decision::Deny)
}

impl History {
    pub fn new(every: Duration, is_strict: bool, gate: Judged) -> Self {
        Self {
            every,
            is_strict,
            standing: None,
            unproven: BTreeSet::new(),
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
        log::debug!(target: "worker", "round {}: {} checks have a problem", round.number, round.judged.problems().count());
        self.is_key_exposed |= outcome.key_exposed == Some(true);
        // By the wall clock, which also counts the time that the machine slept.
        self.longest_gap = self.longest_gap.max(round.at.duration_since(self.last.at).unwrap_or_default());
        let has_changed = !decisions(&round.judged).eq(decisions(&self.last.judged));
        self.changes += u64::from(has_changed);
        if self.is_strict || round.judged.holds() || round.judged.results.iter().any(CheckResult::is_breach) {
            self.standing = None;
        } else {
            self.unproven.extend(round.judged.problems().map(|result| format!("`{}`", result.claim())));
            self.standing.get_or_insert_with(|| self.last.clone());
        }
        let previous = std::mem::replace(&mut self.last, round);
        if self.is_last_news {
            self.earlier.push(previous);
        }
        self.is_last_news = has_changed;
        if self.earlier.len() > MOST_EARLIER {
            self.earlier.remove(MOST_EARLIER / 2);
        }
    }

    /// What would have ended a strict run.
    fn lapses(&mut self) -> Vec<String> {
        let mut lapses = Vec::new();
        if !self.unproven.is_empty() {
            let claims = some(&self.unproven, 4);
            lapses.push(format!("held at the gate, but not in every later round: {claims}"));
        }
        if self.longest_gap > self.every * 2 {
            let gap = humantime::format_duration(Duration::from_secs(self.longest_gap.as_secs()));
            lapses.push(format!("the sandbox went unchecked for {gap} while the agent ran"));
        }
        lapses.extend(self.doubt.take().map(|doubt| format!("the sandbox was not checked throughout: {doubt}")));
        lapses
    }

    /// Gives the gate's outcome the results of the round that stands, and the interval.
    ///
    /// Of the gate's warnings, each stays that this round repeats.
    pub fn conclude(mut self, outcome: &mut Outcome, stopped_agent: bool) {
        let lapses = if self.is_strict { Vec::new() } else { self.lapses() };
        let standing = self.standing.as_ref().unwrap_or(&self.last);
        let mut rounds: Vec<&Kept> = self.earlier.iter().chain([standing, &self.last]).collect();
        rounds.sort_by_key(|round| round.number);
        rounds.dedup_by_key(|round| round.number);
        let mut transcripts = standing.judged.transcripts.clone();
        let mut kept = Vec::new();
        for round in rounds {
            let summary = round.against(&standing.judged);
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
            standing_round: self.standing.as_ref().map(|round| round.number),
            kept,
        });
        if self.is_key_exposed {
            outcome.key_exposed = Some(true);
        }
        let repeated: HashSet<&String> = standing.judged.warnings.iter().collect();
        let mut warnings = std::mem::take(&mut outcome.judged.warnings);
        warnings.retain(|warning| repeated.contains(warning));
        warnings.extend(lapses);
        outcome.judged = Judged { transcripts, warnings, ..self.standing.unwrap_or(self.last).judged };
    }
}

impl Kept {
    /// The round as a report has it, with only what differs from the round that stands.
    fn against(&self, last: &Judged) -> Round {
        let lasts: HashMap<usize, &CheckResult> = last.results.iter().map(|result| (result.check, result)).collect();
        let differing = self.judged.results.iter().filter(|result| lasts.get(&result.check) != Some(result));
        Round {
            number: self.number,
            at: humantime::format_rfc3339_millis(self.at).to_string(),
            verdict: Verdict::of(&self.judged.results),
            results: differing.cloned().collect(),
            reach: self.judged.reach.clone().filter(|_| self.judged.reach != last.reach),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_its_first_and_last_rounds_and_few_others() {
        let mut outcome = Outcome::sample(false);
        let mut history = History::new(Duration::ZERO, true, outcome.judged.clone());
        (2..=100).for_each(|number| history.add(Outcome::sample(number % 2 == 0)));
        history.conclude(&mut outcome, true);
        assert!(!outcome.judged.holds(), "the last round's results count");
        let Interval { rounds, changes, kept, .. } = outcome.interval.unwrap();
        assert_eq!((rounds, changes, kept.len()), (100, 99, MOST_EARLIER + 1));
        assert_eq!((kept[0].number, kept[MOST_EARLIER].number), (1, 100));
    }
}
