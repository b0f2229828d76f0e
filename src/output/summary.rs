//! The views of a report that several formats share.

use std::collections::{BTreeMap, HashMap};

use boundary_compiler::Surface;
use boundary_report::{CheckResult, CodingAgent, Extent, Find, Report, Status, Verdict};

use super::text::{self, count};

pub const STATUSES: [Status; 4] = [Status::Pass, Status::Fail, Status::Unknown, Status::Waived];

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

/// What was left out, by reason.
pub fn omissions(report: &Report) -> Vec<String> {
    omissions_naming(report, 6)
}

/// As `omissions`, with at most this many kinds named for each reason.
pub fn omissions_naming(report: &Report, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for same in report.not_covered.chunk_by(|one, other| one.why == other.why) {
        let mut probes: Vec<&str> = same.iter().map(|omission| omission.probe.as_str()).collect();
        probes.dedup();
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

/// The problems, the worst first. Those of one rule's list, or with one cause, form one group.
pub fn groups(report: &Report) -> Vec<Vec<&CheckResult>> {
    group(&report.results.iter().filter(|result| result.is_problem()).collect::<Vec<_>>())
}

/// As `groups`, for some of the problems.
pub fn group<'a>(results: &[&'a CheckResult]) -> Vec<Vec<&'a CheckResult>> {
    let place = |result: &CheckResult| format!("{}:{}", result.rule.line, result.rule.column);
    let mut sharing: HashMap<_, usize> = HashMap::new();
    results.iter().for_each(|result| *sharing.entry((&result.rule.file, place(result))).or_default() += 1);
    let (mut groups, mut positions): (Vec<Vec<&CheckResult>>, HashMap<_, usize>) = Default::default();
    for &result in results {
        let is_shared = sharing[&(&result.rule.file, place(result))] > 1;
        let cause = if is_shared { place(result) } else { result.mount.as_ref().unwrap_or(&result.observed).clone() };
        let key = (&result.probe, result.status, result.expected, &result.rule.file, cause);
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(result);
    }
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
    let mut lines: Vec<String> = cells
        .map(|cell| format!("drill {}: {}", cell.point, cell.teardown.doubt.as_deref().unwrap_or("no record")))
        .collect();
    lines.dedup();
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
