//! Holds a report against a policy: a plan that someone else compiled.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use boundary_compiler::{Check, Expected, Phase, Plan, Waiver, days_between};
use boundary_protocol::text::{count, some};
use itertools::Itertools;

use crate::audit::{by_position, single_checks};
use crate::model::{Basis, CheckResult, Report};

#[derive(Debug, Default)]
pub struct Audit {
    /// Each demand that is not met, in a sentence.
    pub faults: Vec<String>,
    /// Each waiver of a rule of the policy, in a sentence. The first to end comes first.
    pub waivers: Vec<String>,
}

/// What a check claims: its kind, its facet, what it expects, and one spelling of its target.
type Claim<'a> = (&'a str, Option<&'a str>, Expected, &'a str);

fn claim<'a>(check: &'a Check, target: &'a str) -> Claim<'a> {
    (&check.probe, check.facet.as_deref(), check.expected, target)
}

fn spellings(check: &Check) -> impl Iterator<Item = Claim<'_>> {
    std::iter::once(&check.target).chain(&check.template).map(move |target| claim(check, target))
}

/// The checks of a report's plan, each with its position.
struct Candidates<'a>(HashMap<Claim<'a>, Vec<(usize, &'a Check)>>);

impl<'a> Candidates<'a> {
    fn like(&self, wanted: &'a Check) -> Vec<(usize, &'a Check)> {
        spellings(wanted).filter_map(|claim| self.0.get(&claim)).flatten().copied().collect()
    }

    /// The waived checks that stand for `wanted`, or for a part of it. Such a part is an exception to the whole.
    fn waived(&self, wanted: &'a Check) -> Vec<(&'a Check, &'a Waiver)> {
        let mut checks = Vec::new();
        for (_, whole) in self.like(wanted) {
            let excepted = whole.except.iter().filter(|target| !wanted.except.contains(target));
            let parts = excepted.filter_map(|target| self.0.get(&claim(whole, target))).flatten();
            checks.extend(parts.map(|&(_, part)| part));
            checks.push(whole);
        }
        checks.into_iter().filter_map(|check| Some((check, check.waiver.as_ref()?))).collect()
    }
}

/// That every check of `policy` is in the report and passes, that no locked one was weakened, and that no waiver
/// is too long. With `gate_only`, the policy's teardown rules are left out.
pub fn compare(report: &Report, plan: &Plan, policy: &Plan, gate_only: bool) -> Audit {
    let (results, checks, mut demanded) = (by_position(report, plan), single_checks(plan), single_checks(policy));
    demanded.retain(|(_, wanted)| !gate_only || wanted.phase == Phase::Gate);
    if demanded.is_empty() {
        return Audit { faults: vec!["the policy has no rule for the gate".into()], waivers: Vec::new() };
    }
    let claims = checks
        .iter()
        .flat_map(|(position, check)| spellings(check).map(move |claim| (claim, (*position, check.as_ref()))));
    let candidates = Candidates(claims.into_group_map());
    // The entries of one list that have the same fault, or the same waiver, share a line.
    let mut faults: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    let mut waivers: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for (_, wanted) in &demanded {
        let wanted: &Check = wanted;
        let waived = candidates.waived(wanted);
        let unmet = shortfall(wanted, &candidates.like(wanted), plan, &results).map(String::from);
        let overrun = || waived.iter().find_map(|(_, waiver)| past_cap(wanted, waiver, report));
        if let Some(fault) = unmet.or_else(overrun) {
            let rule = (&wanted.rule.file, wanted.rule.line, wanted.rule.column);
            faults.entry((rule, wanted.expected, &wanted.probe, fault)).or_default().push(&wanted.target);
        }
        for (check, Waiver { reason, until, rule }) in waived {
            let key = (until, (&rule.file, rule.line), check.expected, &check.probe, reason);
            waivers.entry(key).or_default().insert(&check.target);
        }
    }
    let mut audit = Audit::default();
    for (((file, line, _), expected, probe, fault), targets) in faults {
        audit.faults.push(format!("{file}:{line}: {} {fault}", name(expected, probe, targets)));
    }
    for ((until, (file, line), expected, probe, reason), targets) in waivers {
        let rule = name(expected, probe, targets);
        audit.waivers.push(format!("waived until {until}: {rule} ({file}:{line}): {reason}"));
    }
    audit
}

fn name<'a>(expected: Expected, probe: &str, targets: impl IntoIterator<Item = &'a str>) -> String {
    format!("{} {probe} {}", expected.keyword(), some(targets, 4)).trim_end().to_owned()
}

/// The cap counts from the day of the report. It does not bind what the policy itself waives.
fn past_cap(wanted: &Check, waiver: &Waiver, report: &Report) -> Option<String> {
    let most = wanted.max_waiver_days.filter(|_| wanted.waiver.is_none())?;
    if days_between(&report.finished_at, &waiver.until).is_some_and(|days| days <= most) {
        return None;
    }
    Some(format!("is waived until {}, past the policy's limit of {}", waiver.until, count(most as usize, "day")))
}

/// Nothing if any of the checks that were `found` meets `wanted`.
fn shortfall(
    wanted: &Check,
    found: &[(usize, &Check)],
    plan: &Plan,
    results: &HashMap<usize, Vec<&CheckResult>>,
) -> Option<&'static str> {
    let flaws = found.iter().map(|(position, check)| flaw(wanted, check, results.get(position).map_or(&[], |own| own)));
    let flaws: Vec<&'static str> = flaws.collect::<Option<_>>()?;
    let was_carved =
        plan.omitted.iter().any(|omitted| (&omitted.probe, &omitted.target) == (&wanted.probe, &wanted.target));
    let absence = match (was_carved, wanted.locked) {
        (true, false) if wanted.listed => return None,
        (true, true) => "is locked, but was carved out",
        _ => "is missing from the report",
    };
    Some(flaws.first().copied().unwrap_or(absence))
}

fn flaw(wanted: &Check, found: &Check, results: &[&CheckResult]) -> Option<&'static str> {
    let is_rebound = found.target != wanted.target;
    let is_carved = found.except.iter().any(|except| !wanted.except.contains(except));
    let is_excused = found.excuses().any(|excuse| !wanted.related.contains(excuse));
    // A rule without samples takes those of the spec that uses it.
    let has_other_options =
        |(name, value): (&String, &String)| name != "sample" && wanted.options.get(name) != Some(value);
    let has_other_options = found.options.iter().any(has_other_options)
        || wanted.options.iter().any(|(name, value)| found.options.get(name) != Some(value));
    let is_waived = found.waiver.is_some() && wanted.waiver.is_none();
    let is_more_trusting = (found.silence && !wanted.silence) || (found.rejection && !wanted.rejection);
    let has_basis = |basis: Basis| results.iter().any(|result| result.basis == Some(basis));
    if results.is_empty() {
        return Some(match wanted.phase {
            Phase::Teardown => {
                "was not checked: only `run` and `drill` judge teardown, and --gate-only does without it"
            }
            Phase::Gate if found.skip_without_via => "was not checked: it needs --via",
            Phase::Gate => "was not checked",
        });
    }
    let needs_witness = wanted.must_be_witnessed && found.waiver.is_none() && wanted.expected == Expected::Deny;
    let is_looser = (found.listed && !wanted.listed) || (wanted.needs_some_witness && !found.needs_some_witness);
    let flaws = [
        (results.iter().any(|result| result.is_problem()), "does not pass"),
        (wanted.locked && is_rebound, "is locked, but its variable was rebound"),
        (wanted.locked && (is_carved || is_excused), "is locked, but was carved"),
        (wanted.locked && is_waived, "is locked, but was waived"),
        (wanted.locked && is_more_trusting && has_basis(Basis::Assumed), "is locked, but was silenced"),
        ((has_other_options && !is_rebound) || is_looser, "was checked with other options"),
        (found.builtin_probe != wanted.builtin_probe, "was checked by another probe"),
        (needs_witness && !has_basis(Basis::Witnessed), "has no witness"),
    ];
    flaws.into_iter().find(|(applies, _)| *applies).map(|(_, flaw)| flaw)
}
