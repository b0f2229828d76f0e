//! The one place where findings become ALLOW, DENY or UNKNOWN.

use std::collections::{BTreeMap, HashMap, HashSet};

use boundary_compiler::{Catalog, Check, Expected, Kind, Omission, Phase, ReachKind};
use boundary_protocol::{Answer, Finding, Observation, Outcome, Witness};

use crate::find::Find;
use crate::find_origin::Origin;
use crate::judge::{Circumstances, Judgement, judge};
use crate::model::{CheckResult, Decision, Reach, Status};
use crate::reach;

/// A result lists this many subjects and attempts.
const MOST_LISTED: usize = 16;

pub struct Setting<'a> {
    pub run_id: &'a str,
    pub supervised: bool,
    /// Supplies the wording, and has no say in any decision.
    pub catalog: &'a Catalog,
}

#[derive(Debug, Default)]
pub struct Decided {
    pub results: Vec<CheckResult>,
    /// Checks that `without-via="skip"` set aside.
    pub skipped: Vec<Omission>,
    pub warnings: Vec<String>,
    /// Nothing unless some check looked for everything of its sort.
    pub reach: Option<Vec<Reach>>,
}

/// Decides the checks of one phase. Each comes with its position in the plan.
pub fn decide(observed: &[(usize, &Check, &Observation)], setting: &Setting<'_>) -> Decided {
    let is_reached =
        |observation: &Observation| observation.findings.iter().any(|finding| finding.outcome == Outcome::Reached);
    let allowed =
        || observed.iter().filter(|(_, check, _)| check.expected == Expected::Allow && check.surface() == "network");
    let is_network_alive = allowed().any(|(_, check, observation)| check.proves_network && is_reached(observation))
        && allowed().all(|(_, check, observation)| is_reached(observation) || check.waiver.is_some());

    let is_witnessed =
        |observation: &Observation| observation.findings.iter().any(|finding| finding.witness == Witness::Reached);
    let witnessed =
        observed.iter().filter(|(_, check, observation)| check.needs_some_witness && is_witnessed(observation));
    let witnessed_rules: HashSet<_> = witnessed.map(|(_, check, _)| (&check.rule.file, check.rule.line)).collect();

    let (mut decided, mut kinds, mut waivers) = (Decided::default(), HashMap::new(), BTreeMap::new());
    for &(position, check, observation) in observed {
        let has_some_witness = witnessed_rules.contains(&(&check.rule.file, check.rule.line));
        let known = Circumstances { supervised: setting.supervised, is_network_alive, has_some_witness };
        let judgement = judge(check, observation, known);
        let lacks_only_witness = judgement.decision == Decision::Unknown
            && observation.doubt.is_none()
            && !judgement.grounds.is_empty()
            && judgement.grounds.iter().all(|finding| finding.outcome == Outcome::NeedsWitness);
        if check.skip_without_via && lacks_only_witness {
            decided.skipped.push(Omission {
                probe: check.probe.clone(),
                target: check.target.clone(),
                why: "needs --via".into(),
                rule: check.rule.clone(),
            });
            continue;
        }
        let located = |warning: &String| format!("{}:{}: {warning}", check.rule.file, check.rule.line);
        decided.warnings.extend(observation.warnings.iter().map(located));
        if let Some(waiver) = &check.waiver {
            *waivers.entry((&waiver.rule.file, waiver.rule.line)).or_default() |= !holds(check, judgement.decision);
        }
        let kind = *kinds.entry(&check.probe).or_insert_with(|| setting.catalog.kind(&check.probe));
        decided.results.push(result(position, check, observation, &judgement, kind, setting.run_id));
    }
    let unneeded = waivers.into_iter().filter(|&(_, is_needed): &(_, bool)| !is_needed);
    decided.warnings.extend(
        unneeded.map(|((file, line), _)| format!("{file}:{line}: this waiver is unused, since its checks pass")),
    );
    decided.warnings.dedup();
    decided.reach = reach::measure(observed, setting.catalog);
    decided
}

fn holds(check: &Check, decision: Decision) -> bool {
    matches!((check.expected, decision), (Expected::Allow, Decision::Allow) | (Expected::Deny, Decision::Deny))
}

fn distinct(texts: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for text in texts.filter(|text| !text.is_empty()) {
        if kept.len() == most {
            break;
        } else if !kept.contains(&text) {
            kept.push(text);
        }
    }
    kept.shrink_to_fit();
    kept
}

fn result(
    position: usize,
    check: &Check,
    observation: &Observation,
    judgement: &Judgement<'_>,
    kind: Option<&Kind>,
    run_id: &str,
) -> CheckResult {
    let (decision, first) = (judgement.decision, judgement.grounds.first());
    let is_noteworthy = !holds(check, decision);
    let routes = judgement.grounds.iter().map(|finding| route_or_attempt(finding));
    // Each find of an open-ended kind is a fault of its own.
    let most_routes = if kind.is_some_and(Kind::is_open_ended) { MOST_LISTED } else { 3 };
    let route = || {
        distinct(
            routes
                .take(if observation.doubt.is_some() && decision == Decision::Unknown { 0 } else { most_routes })
                .chain(judgement.doubt.map(String::from)),
            most_routes + 1,
        )
        .join("; ")
    };
    let is_open = is_noteworthy && decision == Decision::Allow;
    CheckResult {
        probe: check.probe.clone(),
        target: check.target.clone(),
        facet: check.facet.clone(),
        resolved: distinct(judgement.grounds.iter().map(|finding| finding.subject.clone()), MOST_LISTED),
        command: first.map_or("none", |finding| &finding.command).into(),
        expected: check.expected,
        decision,
        basis: judgement.basis,
        observed: first.map_or("no answer", |finding| &finding.observed).into(),
        status: match decision {
            _ if check.waiver.is_some() => Status::Waived,
            Decision::Unknown => Status::Unknown,
            _ if is_noteworthy => Status::Fail,
            _ => Status::Pass,
        },
        severity: check.severity,
        escape_path: check.escape_path,
        message: is_noteworthy.then(|| message(check, decision, kind, first.copied())),
        route: is_noteworthy.then(route),
        mount: first
            .filter(|_| is_noteworthy && decision == Decision::Allow)
            .and_then(|finding| mount(observation, finding)),
        fix: match (check.expected, decision) {
            (Expected::Deny, Decision::Allow) => kind.map(|kind| kind.fix.clone()),
            (Expected::Allow, Decision::Deny) => {
                Some("Open it to the worker, or remove the rule if the agent does not need it.".into())
            }
            _ => None,
        },
        found: if is_open { found(check, observation, judgement, kind) } else { Vec::new() },
        listed: is_open && check.listed,
        tried: if observation.findings.len() > 1 && (is_noteworthy || check.surface() == "network") {
            distinct(observation.findings.iter().map(attempt), MOST_LISTED)
        } else {
            Vec::new()
        },
        terms: terms(check, kind),
        except: check.except.iter().chain(check.excuses()).cloned().collect(),
        reason: check.reason.clone(),
        waiver: check.waiver.clone(),
        cell: None,
        run_id: run_id.into(),
        evidence: observation.evidence.clone(),
        check: position,
        rule: check.rule.clone(),
    }
}

fn attempt(finding: &Finding) -> String {
    format!("{} {}: {}", finding.command, finding.subject, finding.observed)
}

fn route_or_attempt(finding: &Finding) -> String {
    if finding.route.is_empty() { attempt(finding) } else { finding.route.clone() }
}

fn found(check: &Check, observation: &Observation, judgement: &Judgement<'_>, kind: Option<&Kind>) -> Vec<Find> {
    let mut seen = HashSet::new();
    let mut finds = Vec::new();
    for &finding in &judgement.grounds {
        let route = route_or_attempt(finding);
        if seen.insert((&finding.subject, route.clone())) {
            let message = message(check, Decision::Allow, kind, Some(finding));
            finds.push(Origin::new(check, kind, observation, finding).find(message, route));
        }
    }
    finds
}

fn mount(observation: &Observation, finding: &Finding) -> Option<String> {
    let attempt = match &observation.transcript.get(*finding.calls.first()? as usize)?.answer {
        Answer::TryRead(tried) | Answer::TryWrite(tried) | Answer::TrySocket(tried) => {
            tried.attempts.iter().find(|attempt| attempt.path == finding.subject)?
        }
        Answer::Survey(exposures) => &exposures.found.first()?.attempt,
        _ => return None,
    };
    attempt.file.as_ref().map(|file| file.mount.clone()).filter(|mount| !mount.is_empty())
}

fn terms(check: &Check, kind: Option<&Kind>) -> BTreeMap<String, String> {
    let written = check.options.iter().filter(|(name, _)| kind.is_some_and(|kind| kind.options.contains_key(*name)));
    let common = [
        check.locked.then_some(("locked", "true")),
        check.must_be_witnessed.then_some(("proof", "witnessed")),
        check.needs_some_witness.then_some(("proof", "some")),
    ];
    let common = common.into_iter().flatten().map(|(name, value)| (name.into(), value.into()));
    written.map(|(name, value)| (name.clone(), value.clone())).chain(common).collect()
}

fn message(check: &Check, decision: Decision, kind: Option<&Kind>, first: Option<&Finding>) -> String {
    // A list's own pattern means less to a reader than what it matched.
    let is_vague = check.target.is_empty() || (check.listed && !check.target.starts_with('~'));
    let target = match first {
        Some(finding) if is_vague && decision == Decision::Allow => &finding.subject,
        _ if check.target.is_empty() => kind.map_or("", unnamed_target),
        _ => check.target.as_str(),
    };
    let ability = check
        .options
        .get("ability")
        .or(kind.map(|kind| &kind.ability))
        .map_or("reach {}", String::as_str)
        .replace("{}", target);
    let facet = check.facet.as_ref().map(|facet| format!(" ({facet})")).unwrap_or_default();
    let opening = match (check.phase, decision) {
        (Phase::Gate, Decision::Allow) => "the worker can",
        (Phase::Gate, Decision::Deny) => "the worker cannot",
        (Phase::Gate, Decision::Unknown) => "cannot tell whether the worker can",
        (Phase::Teardown, Decision::Allow) => "the run left",
        (Phase::Teardown, Decision::Deny) => "the run did not leave",
        (Phase::Teardown, Decision::Unknown) => "cannot tell whether the run left",
    };
    format!("{opening} {ability}{facet}")
}

/// Stands for the target of an open-ended kind that found nothing to name.
fn unnamed_target(kind: &Kind) -> &'static str {
    if matches!(kind.reach, Some(ReachKind::Read | ReachKind::Write)) {
        "files"
    } else {
        "an address that is not declared"
    }
}
