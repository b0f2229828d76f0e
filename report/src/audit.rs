//! Holds a report against its own evidence. Each function returns what is wrong.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use boundary_compiler::{Catalog, Check, Observed, Phase, Plan};

use crate::decide::{Decided, Setting, decide};
use crate::model::{CheckResult, Interval, Mode, Report, Round, Status, Verdict};
use crate::teardown_audit;

/// That each result belongs to the check that it names, and follows the rule for statuses.
pub fn structure(report: &Report, plan: &Plan) -> Vec<String> {
    let mut faults = Vec::new();
    faults.extend((plan.digest() != report.digests.plan).then(|| "its plan does not match its plan digest".into()));
    // A list that gave its entries other checks' positions would answer for those checks.
    let mut next = plan.checks.len();
    for list in plan.checks.iter().filter_map(|check| check.list.as_ref()) {
        faults.extend((list.first != next).then(|| "a list of its plan is numbered wrongly".into()));
        next += list.entries.len();
    }
    let checks = plan.every_check();
    for result in &report.results {
        let is_own = checks.get(result.check).is_some_and(|check| {
            (&check.probe, &check.target, &check.facet, check.expected)
                == (&result.probe, &result.target, &result.facet, result.expected)
                && (result.status == Status::Waived) == check.waiver.is_some()
                && (result.status != Status::Pass || result.decision.is(result.expected))
                && result.entries.iter().all(|entry| check.listed_targets().any(|listed| listed == entry))
        });
        faults.extend((!is_own).then(|| format!("the result for `{}` does not follow from its check", result.claim())));
    }
    faults.extend(report.interval.iter().flat_map(|interval| interval_faults(report, interval, &checks)));
    for (number, earlier) in earlier_rounds(report) {
        faults.extend(structure(&earlier, plan).into_iter().map(|fault| format!("in round {number}: {fault}")));
    }
    faults
}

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
fn interval_faults(report: &Report, interval: &Interval, checks: &[Cow<'_, Check>]) -> Vec<String> {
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
    let is_gates = |result: &&CheckResult| checks.get(result.check).is_some_and(|check| check.phase == Phase::Gate);
    for round in &interval.kept {
        if Verdict::of(round.all_results(report).filter(is_gates)) != round.verdict {
            faults.push(format!("the verdict of round {} does not follow from its results", round.number));
        }
    }
    faults
}

/// The results at each position of the plan. A list's result speaks for each entry that it holds too.
pub(crate) fn by_position<'a>(report: &'a Report, plan: &Plan) -> HashMap<usize, Vec<&'a CheckResult>> {
    let mut results: HashMap<usize, Vec<&CheckResult>> = HashMap::new();
    for result in &report.results {
        let lists = plan.checks.get(result.check).and_then(|check| check.list.as_ref());
        let entries = lists.iter().flat_map(|list| (list.first..).zip(&list.entries));
        let held = entries.filter(|(_, entry)| result.entries.contains(&entry.target)).map(|(position, _)| position);
        held.chain([result.check]).for_each(|position| results.entry(position).or_default().push(result));
    }
    results
}

/// Each check that is about one target, with its position.
pub(crate) fn single_checks(plan: &Plan) -> Vec<(usize, Cow<'_, Check>)> {
    plan.every_check().into_iter().enumerate().filter(|(_, check)| check.list.is_none()).collect()
}

/// That the report says what its transcripts show. `replayed` has one observation for each result.
pub fn replay(report: &Report, plan: &Plan, replayed: &[Observed<'_>], catalog: &Catalog) -> Vec<String> {
    let supervised = report.mode == Mode::Supervised;
    let setting = Setting { run_id: &report.run_id, supervised, catalog };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (result, observed) in report.results.iter().zip(replayed) {
        groups.entry(&result.cell).or_default().push((result, observed));
    }
    let mut faults = Vec::new();
    for (cell, group) in groups {
        let observed: Vec<&Observed<'_>> = group.iter().map(|&(_, observed)| observed).collect();
        let Decided { results, mut reach, .. } = decide(&observed, &setting);
        // Probes before WIT 1.2 do not say where a thing lies in the worker.
        if matches!(catalog.builtin().manifest.wit.as_str(), "1.0" | "1.1") {
            let pairs = reach.iter_mut().flatten().zip(report.reach.iter().flatten());
            pairs.for_each(|(shown, said)| shown.path.clone_from(&said.path));
        }
        if cell.is_none() && reach != report.reach {
            faults.push("its reach does not follow from its evidence".into());
        }
        let group: Vec<_> = group.iter().map(|&(result, observed)| (result, &observed.observation)).collect();
        faults.extend(teardown_audit::faults(report, cell.as_deref(), plan, &group));
        let decided: HashMap<usize, CheckResult> = results.into_iter().map(|result| (result.check, result)).collect();
        for (said, observation) in group {
            let essence = |result: &CheckResult| {
                let subjects = (result.resolved.clone(), result.entries.clone());
                (result.decision, result.basis, result.status, result.observed.clone(), subjects)
            };
            match decided.get(&said.check) {
                _ if observation.evidence != said.evidence => {
                    faults.push(format!("the transcript of `{}` does not match its evidence digest", said.claim()))
                }
                Some(shown) if essence(shown) == essence(said) => {}
                shown => faults.push(format!(
                    "`{}` is reported as {} ({}), which does not follow from its evidence: that shows {}",
                    said.claim(),
                    said.decision,
                    said.observed,
                    shown.map_or_else(|| "nothing".into(), |shown| format!("{} ({})", shown.decision, shown.observed))
                )),
            }
        }
    }
    // A failing result could simply have been left out.
    let results = by_position(report, plan);
    let has_result = |position: usize, cell: &Option<String>| {
        results.get(&position).into_iter().flatten().any(|result| result.cell == *cell)
    };
    let cells =
        report.drill.iter().flatten().filter(|cell| cell.verdict == Verdict::Pass).map(|cell| Some(cell.name()));
    let teardowns: Vec<Option<String>> =
        cells.chain((report.agent.is_some() || report.teardown.is_some()).then_some(None)).collect();
    let declared: HashSet<_> = report.not_covered.iter().map(|omitted| (&omitted.probe, &omitted.target)).collect();
    for (position, check) in single_checks(plan) {
        let may_lack_result = match check.phase {
            Phase::Gate => !supervised && check.skip_without_via,
            Phase::Teardown => teardowns.is_empty(),
        };
        // A list is left out as a whole.
        let target = if position < plan.checks.len() { &check.target } else { &String::new() };
        let is_excused = may_lack_result && declared.contains(&(&check.probe, target));
        let is_failed_drill = teardowns.is_empty() && report.drill.as_ref().is_some_and(|cells| !cells.is_empty());
        let wanted = match check.phase {
            Phase::Teardown if is_failed_drill || !teardowns.is_empty() => &teardowns,
            _ => &[None][..],
        };
        if !is_excused && wanted.iter().any(|cell| !has_result(position, cell)) {
            let claim = format!("{} {} {}", check.expected.keyword(), check.probe, check.target);
            let (file, line) = (&check.rule.file, check.rule.line);
            faults.push(format!("{file}:{line}: {} is in its plan but has no result", claim.trim_end()));
        }
    }
    faults
}
