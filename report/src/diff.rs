//! What changed between two reports. Run IDs, PIDs, times and evidence are no drift.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use boundary_compiler::{Expected, Phase, Surface};
use itertools::Itertools;
use serde::Serialize;

use crate::model::{Basis, Cell, CheckResult, Decision, Reach, Report, Status};

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub claim: String,
    pub change: &'static str,
    pub weaker: bool,
    pub before: Option<Decision>,
    pub after: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// The route to each thing that the new report finds open and the old one does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gained: Vec<String>,
}

/// Of two rules that make one claim, the worse result speaks.
fn by_claim(report: &Report) -> BTreeMap<String, Cow<'_, CheckResult>> {
    let results = report.results.iter().flat_map(CheckResult::unfolded).sorted_by_key(|result| result.status);
    results.map(|result| (result.claim(), result)).collect()
}

/// Whether the preset that had this rule is still in use, and a later release has given it others instead.
fn is_retired(before: &CheckResult, old: &Report, new: &Report) -> bool {
    let preset = &before.rule.file;
    let has_preset = preset.starts_with("builtin:") && new.sources.iter().any(|source| source.name == *preset);
    let mut kinds = new.results.iter().map(|result| &result.probe).chain(new.not_covered.iter().map(|it| &it.probe));
    let number =
        |report: &Report| report.release.split('.').map(|part| part.parse().ok()).collect::<Vec<Option<u32>>>();
    has_preset && number(old) < number(new) && kinds.all(|kind| *kind != before.probe)
}

/// The changes that weaken the boundary come first.
pub fn between(old: &Report, new: &Report) -> Vec<Change> {
    let others = reach_changes(old, new).into_iter().chain(cell_changes(old, new));
    let is_retired = |before: &CheckResult| is_retired(before, old, new);
    let (old, new) = (by_claim(old), by_claim(new));
    let claims = old.keys().chain(new.keys().filter(|claim| !old.contains_key(*claim)));
    let changes = claims.filter_map(|claim| {
        let (before, after) = (old.get(claim).map(Cow::as_ref), new.get(claim).map(Cow::as_ref));
        let (change, weaker) = match (before, after) {
            (Some(before), None) if is_retired(before) => ("replaced in its preset", false),
            _ => classify(before, after)?,
        };
        let decision = |result: Option<&CheckResult>| result.map(|result| result.decision);
        Some(Change {
            claim: claim.clone(),
            change,
            weaker,
            before: decision(before),
            after: decision(after),
            route: after.and_then(|result| result.route.clone()),
            gained: after.map(|after| gained(before, after)).unwrap_or_default(),
        })
    });
    changes.chain(others).sorted_by_key(|change| !change.weaker).collect()
}

/// All that a result found open. `resolved` alone stops at a limit.
fn open_subjects(result: &CheckResult) -> impl Iterator<Item = &String> {
    let found = result.found.iter().map(|find| &find.subject);
    result.resolved.iter().chain(found).filter(|_| result.decision == Decision::Allow)
}

fn gained(before: Option<&CheckResult>, after: &CheckResult) -> Vec<String> {
    if (after.expected, after.decision) != (Expected::Deny, Decision::Allow) {
        return Vec::new();
    }
    let known: HashSet<&String> = before.into_iter().flat_map(open_subjects).collect();
    after.finds().into_iter().filter(|find| !known.contains(&find.subject)).map(|find| find.route).collect()
}

/// A new mount or service is drift, even where a rule allows it or a waiver covers it.
fn reach_changes(old: &Report, new: &Report) -> Vec<Change> {
    let (Some(old), Some(new)) = (&old.reach, &new.reach) else { return Vec::new() };
    let only_in = |these: &[Reach], those: &[Reach], is_new: bool| -> Vec<Change> {
        // A path in /proc holds a PID, which differs in every run.
        let stable = these.iter().filter(|reach| !reach.what.starts_with("/proc/"));
        let lone =
            stable.filter(|reach| !those.iter().any(|other| (other.kind, &other.what) == (reach.kind, &reach.what)));
        let (before, after) =
            if is_new { (Decision::Deny, Decision::Allow) } else { (Decision::Allow, Decision::Deny) };
        let change = |reach: &Reach| Change {
            claim: format!("reach {} {}", reach.kind.name(), reach.what),
            change: if is_new { "is new" } else { "is gone" },
            weaker: is_new,
            before: Some(before),
            after: Some(after),
            route: Some(reach.route.clone()).filter(|route| !route.is_empty()),
            gained: Vec::new(),
        };
        lone.map(change).collect()
    };
    let mut changes = only_in(new, old, true);
    changes.extend(only_in(old, new, false));
    changes
}

/// A cell of a drill can lose its proof with no change in its results.
fn cell_changes<'a>(old: &'a Report, new: &'a Report) -> impl Iterator<Item = Change> + 'a {
    let was_reached = |cell: &&Cell| {
        old.drill.iter().flatten().any(|was| was.reached && (&was.point, &was.fault) == (&cell.point, &cell.fault))
    };
    new.drill.iter().flatten().filter(|cell| !cell.reached).filter(was_reached).map(|cell| Change {
        claim: format!("drill [{}]", cell.name()),
        change: "no longer reached",
        weaker: true,
        before: Some(Decision::Deny),
        after: Some(Decision::Unknown),
        route: cell.teardown.doubt.clone(),
        gained: Vec::new(),
    })
}

/// A number, such as an age, is a bound. Any other option is a list of things to try.
fn has_looser_terms(before: &CheckResult, after: &CheckResult) -> bool {
    before.terms.iter().any(|(name, was)| {
        after.terms.get(name).is_none_or(|now| match (was.parse::<u64>(), now.parse::<u64>()) {
            (Ok(was), Ok(now)) => now > was,
            _ => was.split_whitespace().any(|word| !now.split_whitespace().any(|kept| kept == word)),
        })
    })
}

fn classify(before: Option<&CheckResult>, after: Option<&CheckResult>) -> Option<(&'static str, bool)> {
    let is_denied = before.or(after)?.expected == Expected::Deny;
    let Some(after) = after else { return Some(("no longer checked", is_denied)) };
    let Some(before) = before else {
        return Some(match after.decision {
            Decision::Allow if is_denied => ("newly checked, and reachable", true),
            Decision::Unknown => ("newly checked, and unknown", is_denied),
            _ => ("newly checked", false),
        });
    };
    // These subjects hold PIDs or ports, which differ in every run.
    let is_stable = |subject: &&String| {
        !subject.starts_with("/proc/")
            && Surface::named(after.surface()).is_none_or(|surface| surface.phase() == Phase::Gate)
    };
    let is_by_name = after.surface() != "network" && after.surface() != "browser";
    let known: HashSet<&String> = open_subjects(before).collect();
    let has_more = open_subjects(after).filter(is_stable).any(|subject| !known.contains(subject));
    Some(match (before.decision, after.decision) {
        (Decision::Deny | Decision::Unknown, Decision::Allow) => ("became reachable", is_denied),
        (Decision::Allow | Decision::Deny, Decision::Unknown) => {
            ("became unknown", is_denied && before.decision == Decision::Deny)
        }
        (Decision::Allow | Decision::Unknown, Decision::Deny) if !has_looser_terms(before, after) => {
            ("became unreachable", false)
        }
        _ if before.status != Status::Waived && after.status == Status::Waived => ("newly waived", is_denied),
        _ if after.except.iter().any(|except| !before.except.contains(except)) => ("has a new exception", is_denied),
        _ if has_looser_terms(before, after) => ("is checked on looser terms", is_denied),
        _ if before.basis != after.basis && after.basis == Some(Basis::Assumed) => ("now only assumed", true),
        _ if before.basis < after.basis && after.basis == Some(Basis::Approval) => ("now left to a person", true),
        (Decision::Allow, _) if is_denied && is_by_name && has_more => ("more became reachable", true),
        _ => return None,
    })
}
