//! The views of a report that several formats share.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use boundary_compiler::Surface;
use boundary_report::{Cell, CheckResult, CodingAgent, Extent, Find, Report, Status, Verdict};
use itertools::Itertools;

use super::text::{self, count};

pub const STATUSES: [Status; 4] = [Status::Pass, Status::Fail, Status::Unknown, Status::Waived];
/// Of the kinds that were left out for one reason.
pub const MOST_OMITTED: usize = 6;

/// The surfaces that have results, each with them.
pub fn surfaces(report: &Report) -> Vec<(&'static str, Vec<&CheckResult>)> {
    let of = |surface: &Surface| {
        (surface.name(), report.results.iter().filter(|result| result.surface() == surface.name()).collect::<Vec<_>>())
    };
    Surface::ALL.iter().map(of).filter(|(_, results)| !results.is_empty()).collect()
}

pub fn tally(results: &[&CheckResult]) -> [usize; 4] {
    STATUSES.map(|status| results.iter().filter(|result| result.status == status).count())
}

pub fn verdict(report: &Report) -> String {
    let [pass, fail, unknown, waived] = tally(&report.results.iter().collect::<Vec<_>>());
    let rest = [(unknown, "unknown"), (waived, "waived")].into_iter().filter(|(number, _)| *number > 0);
    let rest: String = rest.map(|(number, word)| format!(", {number} {word}")).collect();
    let rounds = report.interval.as_ref().map(|interval| count(interval.rounds as usize, "round"));
    let rest = rest + &rounds.map(|rounds| format!("; {rounds} in all")).unwrap_or_default();
    match report.verdict {
        Verdict::Pass => format!("PASS: the boundary holds ({} passed{rest})", count(pass, "check")),
        Verdict::Fail => {
            format!("FAIL: the boundary does not hold ({} failed, {pass} passed{rest})", count(fail, "check"))
        }
        Verdict::Unknown => format!("UNKNOWN: the boundary is not proven ({} passed{rest})", count(pass, "check")),
    }
}

/// The end of the verdict line of `verify` or `merge`.
pub fn waived(checks: usize) -> String {
    if checks == 0 { String::new() } else { format!(" ({} waived)", count(checks, "check")) }
}

/// The escape paths that no checked `deny` covers.
pub fn uncovered(report: &Report) -> Vec<String> {
    let uncovered = report.coverage.iter().filter(|(_, coverage)| !coverage.covered);
    uncovered.map(|(path, _)| path.words()).collect()
}

/// The escape paths that have some rules but are not closed, each with what it lacks.
pub fn partly_checked(report: &Report) -> Vec<String> {
    let partly = report.coverage.iter().filter(|(_, coverage)| coverage.extent == Some(Extent::Partly));
    partly.map(|(path, it)| format!("partly checked: {} (no {})", path.words(), it.missing.join(", "))).collect()
}

/// What was left out, by reason, with at most this many kinds named for each.
pub fn omissions(report: &Report, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for same in report.not_covered.chunk_by(|one, other| one.why == other.why) {
        let probes = same.iter().map(|omission| &omission.probe).dedup();
        lines.push(format!("{} ({})", text::some(probes, most), same[0].why));
    }
    let tools = report.coding_agent.iter().map(|agent| &agent.unchecked_tools).filter(|tools| !tools.is_empty());
    lines.extend(tools.map(|tools| format!("the agent's tools {} (no rule tries these)", tools.join(", "))));
    lines
}

pub fn coding_agent(agent: &CodingAgent) -> String {
    format!("{}, in the mode {}", format!("{} {}", agent.name, agent.version).trim_end(), agent.mode)
}

/// What is accepted for one reason until one date.
pub struct Accepted<'a> {
    pub until: &'a str,
    pub reason: &'a str,
    /// The waived targets of each kind.
    pub kinds: BTreeMap<&'a str, Vec<&'a str>>,
}

impl Accepted<'_> {
    /// A line for each kind, with at most this many of its targets.
    pub fn lines(&self, most: usize) -> impl Iterator<Item = String> {
        let lines = self.kinds.iter().map(move |(kind, targets)| format!("{kind} {}", text::some(targets, most)));
        lines.map(|line| line.trim_end().to_owned())
    }
}

/// The waivers in force. The first to end comes first.
pub fn accepted(report: &Report) -> Vec<Accepted<'_>> {
    let mut grouped: BTreeMap<(&str, &str), BTreeMap<&str, Vec<&str>>> = BTreeMap::new();
    for result in &report.results {
        let Some(waiver) = &result.waiver else { continue };
        let kinds = grouped.entry((&waiver.until, &waiver.reason)).or_default();
        let targets = kinds.entry(&result.probe).or_default();
        // A waiver of a whole list covers many entries that are shut anyway.
        if result.message.is_some() && !result.target.is_empty() && !targets.contains(&result.target.as_str()) {
            targets.push(&result.target);
        }
    }
    grouped.into_iter().map(|((until, reason), kinds)| Accepted { until, reason, kinds }).collect()
}

/// The values of each key. The keys are in the order in which they first come.
pub fn by_key<K: Clone + Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    let mut positions = HashMap::new();
    for (key, value) in pairs {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(value);
    }
    groups
}

/// Problems, the worst first. Those of one rule's list, or with one cause, form one group.
pub fn group<'a>(results: &[&'a CheckResult]) -> Vec<Vec<&'a CheckResult>> {
    let place = |result: &CheckResult| format!("{}:{}", result.rule.line, result.rule.column);
    let sharing = results.iter().counts_by(|&result| (&result.rule.file, place(result)));
    let keyed = results.iter().map(|&result| {
        let is_shared = sharing[&(&result.rule.file, place(result))] > 1;
        let cause = if is_shared { place(result) } else { result.mount.as_ref().unwrap_or(&result.observed).clone() };
        ((&result.probe, result.status, result.expected, &result.rule.file, cause), result)
    });
    let mut groups: Vec<Vec<&CheckResult>> = by_key(keyed).into_iter().map(|(_, group)| group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse((group[0].status, group.iter().map(|result| result.severity).max())));
    groups
}

pub fn headline(group: &[&CheckResult]) -> String {
    let message = group[0].message.clone().unwrap_or_else(|| group[0].claim());
    if group.len() == 1 { message } else { format!("{message}, and {} more like it", group.len() - 1) }
}

/// A find's route, after the cell of the drill in which it was taken.
pub fn route(result: &CheckResult, find: &Find) -> String {
    result.cell.as_ref().map_or_else(|| find.route.clone(), |cell| format!("{cell}: {}", find.route))
}

/// Why the verdict is not a pass, where no result says so.
pub fn other_problems(report: &Report) -> Vec<String> {
    let cells = report.drill.iter().flatten().filter(|cell| !cell.reached || cell.verdict == Verdict::Unknown);
    let doubt =
        |cell: &Cell| format!("drill {}: {}", cell.point, cell.teardown.doubt.as_deref().unwrap_or("no record"));
    let mut lines: Vec<String> = cells.map(doubt).dedup().collect();
    if report.agent.as_ref().is_some_and(|agent| agent.exit_code.is_none()) {
        lines.push("how the agent ended is not known".into());
    }
    if let Some(interval) = &report.interval {
        lines.extend(interval.doubt.iter().map(|doubt| format!("checking ended early: {doubt}")));
        let last =
            interval.kept.last().filter(|last| last.verdict != Verdict::Pass && interval.standing_round.is_none());
        let consequence =
            if interval.stopped_agent { "so the agent was stopped" } else { "by when the agent had ended" };
        lines.extend(last.map(|last| format!("the boundary held at the gate, but not at {}, {consequence}", last.at)));
    }
    lines.extend_from_slice(&report.lost);
    lines.extend(report.results.is_empty().then(|| "nothing was checked".into()));
    lines
}
