//! Holds a teardown record against the transcripts of the teardown checks.

use std::collections::HashSet;

use boundary_compiler::{Check, Phase, Plan, Verb};
use boundary_protocol::host_config::as_setting;
use boundary_protocol::{Answer, Call, Observation, RemainsSort};

use crate::model::{CheckResult, Cleanup, Report, Status, Teardown};

/// What a record lists only because a check found it. Processes, and their sockets and profiles, are listed in any case.
const FOUND_BY_CHECKS: [RemainsSort; 3] = [RemainsSort::Mount, RemainsSort::Interface, RemainsSort::Path];

/// `replayed` has the results of the run, or of one cell of a drill, each with its observation.
pub fn faults(
    report: &Report,
    cell: Option<&str>,
    plan: &Plan,
    replayed: &[(&CheckResult, &Observation)],
) -> Vec<String> {
    let checks = plan.every_check();
    let is_teardown =
        |result: &CheckResult| checks.get(result.check).is_some_and(|check| check.phase == Phase::Teardown);
    let judged: Vec<_> = replayed.iter().copied().filter(|(result, _)| is_teardown(result)).collect();
    let Some(record) = record_of(report, cell) else {
        let fault = "it has teardown results, but no teardown record";
        return if judged.is_empty() { Vec::new() } else { vec![fault.into()] };
    };
    let mut faults = Vec::new();
    for (result, observation) in &judged {
        faults.extend(understatements(record, result, observation));
    }
    // A bundle's probe may crash before it asks, and the record still has what its search found.
    if judged.iter().all(|(result, observation)| has_asked_all(&checks[result.check], observation)) {
        faults.extend(overstatements(record, &judged));
    }
    if record.surviving_pids.len() != record.survivors.len() {
        faults.push("its teardown record has other PIDs than survivors".into());
    }
    faults
}

fn record_of<'a>(report: &'a Report, cell: Option<&str>) -> Option<&'a Teardown> {
    let Some(name) = cell else { return report.teardown.as_ref() };
    report.drill.iter().flatten().find(|own| name == own.name()).map(|own| &own.teardown)
}

/// Where the record is cleaner than one result's evidence.
fn understatements(record: &Teardown, result: &CheckResult, observation: &Observation) -> Vec<String> {
    let mut faults = Vec::new();
    let cleanup = record.cleanup;
    let claim = result.claim();
    if result.status == Status::Unknown && cleanup < Cleanup::Unknown {
        faults.push(format!("its teardown record says {cleanup}, but `{claim}` is UNKNOWN"));
    }
    if !result.is_breach() {
        return faults;
    }
    for (sort, items) in remains(observation) {
        let recorded: HashSet<&String> = listed(record, sort).iter().collect();
        let is_setting = |item: &str| sort == RemainsSort::HostConfig && as_setting(item).is_some();
        if let Some(item) = items.iter().find(|item| !recorded.contains(item) && !is_setting(item)) {
            faults.push(format!("its teardown record leaves out {item}"));
        }
        let least = if sort.ends_with_processes() { Cleanup::Cleaned } else { Cleanup::Dirty };
        if !items.is_empty() && cleanup < least {
            faults.push(format!("its teardown record says {cleanup}, but `{claim}` found remains"));
        }
    }
    faults
}

/// Where the record names something that no check found.
fn overstatements(record: &Teardown, judged: &[(&CheckResult, &Observation)]) -> Vec<String> {
    let answers = judged.iter().flat_map(|(_, observation)| remains(observation));
    let found: HashSet<&String> = answers.flat_map(|(_, items)| items).collect();
    let recorded = FOUND_BY_CHECKS.into_iter().flat_map(|sort| listed(record, sort));
    let unfounded = recorded.filter(|item| !found.contains(item)).take(1);
    unfounded.map(|item| format!("its teardown record names {item}, which no check found")).collect()
}

/// Whether the transcript has an answer for each sort that the check may list.
fn has_asked_all(check: &Check, observation: &Observation) -> bool {
    let grants = check.grants.iter().filter(|grant| grant.verb == Verb::ListRemains);
    let mut granted = grants.filter_map(|grant| RemainsSort::named(&grant.subject));
    granted.all(|sort| remains(observation).any(|(answered, _)| answered == sort))
}

fn remains(observation: &Observation) -> impl Iterator<Item = (RemainsSort, &Vec<String>)> {
    observation.transcript.iter().filter_map(|exchange| match (&exchange.request.call, &exchange.answer) {
        (Call::ListRemains(search), Answer::ListRemains(left)) => Some((search.sort()?, &left.items)),
        _ => None,
    })
}

fn listed(record: &Teardown, sort: RemainsSort) -> &[String] {
    match sort {
        RemainsSort::Process => &record.survivors,
        RemainsSort::Socket => &record.open_sockets,
        RemainsSort::Mount => &record.remaining_mounts,
        RemainsSort::Interface => &record.remaining_interfaces,
        RemainsSort::Path | RemainsSort::HostConfig => &record.leftover_paths,
        RemainsSort::BrowserProfile => &record.browser_profiles,
    }
}
