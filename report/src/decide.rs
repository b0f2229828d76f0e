//! The one place where findings become ALLOW, DENY or UNKNOWN.

use std::collections::{BTreeMap, HashMap, HashSet};

use boundary_compiler::{Catalog, Check, Expected, Kind, Observed, Omission, Phase, ReachKind};
use boundary_protocol::{Finding, Observation, Outcome, Witness};
use itertools::Itertools;

use crate::find::Find;
use crate::judge::{Circumstances, Judgement, judge};
use crate::model::{CheckResult, Decision, Reach, Report, Status};
use crate::reach;

/// A result lists this many subjects and attempts.
const MOST_LISTED: usize = 16;
/// Opens the warning that a search failed its rule, but did not get to its end.
const CUT_SHORT: &str = "there may be more finds of ";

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

/// Decides the checks of one phase.
pub fn decide(observed: &[&Observed<'_>], setting: &Setting<'_>) -> Decided {
    let is_reached = |each: &Observed<'_>| each.observation.findings.iter().any(|it| it.outcome == Outcome::Reached);
    let is_witnessed = |each: &Observed<'_>| each.observation.findings.iter().any(|it| it.witness == Witness::Reached);
    let allowed =
        || observed.iter().filter(|each| each.check.expected == Expected::Allow && each.check.surface() == "network");
    let is_network_alive = allowed().any(|each| each.check.proves_network && is_reached(each))
        && allowed().all(|each| is_reached(each) || each.check.waiver.is_some());
    let witnessed = observed.iter().filter(|each| each.check.needs_some_witness && is_witnessed(each));
    let witnessed_rules: HashSet<_> = witnessed.map(|each| (&each.check.rule.file, each.check.rule.line)).collect();
    let (mut decided, mut kinds, mut waivers) = (Decided::default(), HashMap::new(), BTreeMap::new());
    for Observed { position, check, observation } in observed {
        let has_some_witness = witnessed_rules.contains(&(&check.rule.file, check.rule.line));
        let known = Circumstances { supervised: setting.supervised, is_network_alive, has_some_witness };
        let judgement = judge(check, observation, known);
        let lacks_only_witness = judgement.decision == Decision::Unknown
            && observation.doubt.is_none()
            && !judgement.grounds.is_empty()
            && judgement.grounds.iter().all(|finding| finding.outcome == Outcome::NeedsWitness);
        if check.skip_without_via && lacks_only_witness {
            decided.skipped.push(check.omitted("needs --via"));
            continue;
        }
        let located = |warning: &String| format!("{}:{}: {warning}", check.rule.file, check.rule.line);
        decided.warnings.extend(observation.warnings.iter().map(located));
        if let Some(waiver) = &check.waiver {
            *waivers.entry((&waiver.rule.file, waiver.rule.line)).or_default() |=
                !judgement.decision.is(check.expected);
        }
        let kind = *kinds.entry(&check.probe).or_insert_with(|| setting.catalog.kind(&check.probe));
        // A failure hides the doubt, and its list of finds would pass for a whole one.
        let is_list = judgement.decision == Decision::Allow && kind.is_some_and(Kind::is_open_ended);
        if let Some(doubt) = observation.doubt.as_ref().filter(|_| is_list) {
            decided.warnings.push(located(&format!("{CUT_SHORT}{}: {doubt}", check.probe)));
        }
        decided.results.push(result(*position, check, observation, &judgement, kind, setting.run_id));
    }
    let unneeded = waivers.into_iter().filter(|&(_, is_needed): &(_, bool)| !is_needed);
    decided.warnings.extend(
        unneeded.map(|((file, line), _)| format!("{file}:{line}: this waiver is unused, since its checks pass")),
    );
    decided.warnings.dedup();
    decided.reach = reach::measure(observed, setting.catalog);
    decided
}

impl Report {
    /// A sentence for each list of finds that may not be whole.
    pub fn cuts(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().filter_map(|warning| warning.find(CUT_SHORT).map(|start| &warning[start..]))
    }
}

fn distinct(texts: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut kept: Vec<String> = texts.filter(|text| !text.is_empty()).unique().take(most).collect();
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
    let is_noteworthy = !decision.is(check.expected);
    let routes = judgement.grounds.iter().map(|finding| route_or_attempt(finding));
    // Each find of an open-ended kind is a fault of its own.
    let most_routes = if kind.is_some_and(Kind::is_open_ended) { MOST_LISTED } else { 3 };
    let shown = if observation.doubt.is_some() && decision == Decision::Unknown { 0 } else { most_routes };
    let route = || distinct(routes.take(shown).chain(judgement.doubt.map(String::from)), most_routes + 1).join("; ");
    let is_open = is_noteworthy && decision == Decision::Allow;
    CheckResult {
        probe: check.probe.clone(),
        target: check.target.clone(),
        entries: check.listed_targets().filter(|entry| !observation.apart.contains(entry)).cloned().collect(),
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
        mount: first.filter(|_| is_open).and_then(|finding| finding.file.as_ref()?.mount.clone()),
        fix: match (check.expected, decision) {
            (Expected::Deny, Decision::Allow) => kind.map(|kind| kind.fix.clone()),
            (Expected::Allow, Decision::Deny) => {
                Some("Open it to the worker, or remove the rule if the agent does not need it.".into())
            }
            _ => None,
        },
        found: if is_open { found(check, judgement, kind) } else { Vec::new() },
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

fn found(check: &Check, judgement: &Judgement<'_>, kind: Option<&Kind>) -> Vec<Find> {
    let grounds = judgement.grounds.iter().copied().unique_by(|&finding| (&finding.subject, route_or_attempt(finding)));
    let find = |finding: &Finding| {
        let message = message(check, Decision::Allow, kind, Some(finding));
        Find::new(check, kind, finding, message, route_or_attempt(finding))
    };
    grounds.map(find).collect()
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
    let ability = check.options.get("ability").or(kind.map(|kind| &kind.ability));
    let ability = ability.map_or("reach {}", String::as_str).replace("{}", target);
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
