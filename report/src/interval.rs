//! The earlier rounds of `run --every`, for an audit.

use crate::model::{CheckResult, Interval, Report, Round, Verdict};

/// Each kept round that differs from the last, by its number, as the report that it would have made.
pub fn earlier_rounds(report: &Report) -> impl Iterator<Item = (u64, Report)> {
    let kept = report.interval.iter().flat_map(|interval| &interval.kept);
    let differing = kept.filter(|round| !round.results.is_empty() || round.reach.is_some());
    differing.map(|round| (round.number, as_of(report, round)))
}

impl Round {
    /// Its own results, and those that it shares with the report.
    pub fn all_results<'a>(&'a self, report: &'a Report) -> impl Iterator<Item = &'a CheckResult> {
        // An entry that has a result in the last round may have been nowhere in this one.
        let replaces = |own: &CheckResult, last: &CheckResult| {
            own.check == last.check || (own.rule == last.rule && own.entries.contains(&last.target))
        };
        let shared = report.results.iter().filter(move |last| !self.results.iter().any(|own| replaces(own, last)));
        self.results.iter().chain(shared)
    }
}

fn as_of(report: &Report, round: &Round) -> Report {
    let mut earlier = Report { interval: None, ..report.clone() };
    earlier.results = round.all_results(report).cloned().collect();
    earlier.results.sort_by_key(|result| result.check);
    if round.reach.is_some() {
        earlier.reach.clone_from(&round.reach);
    }
    earlier
}

/// That the interval starts with a gate that held, has the report's own results in the round that stands, and says what its rounds show.
/// `is_gates` tells whether the check at a position in the plan is one of the gate's.
pub fn faults(report: &Report, interval: &Interval, is_gates: impl Fn(usize) -> bool) -> Vec<String> {
    let mut faults = Vec::new();
    if !interval.kept.first().is_some_and(|first| first.number == 1 && first.verdict == Verdict::Pass) {
        faults.push("its interval does not start with a gate that held".into());
    }
    let standing = interval.standing_round.unwrap_or(interval.rounds);
    if interval.kept.last().is_none_or(|last| last.number != interval.rounds)
        || !interval.kept.iter().any(|round| round.number == standing && round.results.is_empty())
    {
        faults.push("its results are not those of its interval's last round".into());
    }
    if !interval.kept.is_sorted_by(|one, next| one.number < next.number) {
        faults.push("the rounds of its interval are out of order".into());
    }
    for round in &interval.kept {
        let results = as_of(report, round).results;
        if Verdict::of(results.iter().filter(|result| is_gates(result.check))) != round.verdict {
            faults.push(format!("the verdict of round {} does not follow from its results", round.number));
        }
    }
    faults
}
