//! Holds a verified report against what its reader demands.

use std::time::{Duration, SystemTime};

use boundary_compiler::Plan;
use boundary_report::policy::{self, Audit};
use boundary_report::signed::{Evidence, Opened};
use boundary_report::{BundleUse, Report, audit};

use crate::error::Error;
use crate::probes::Probes;

/// How far apart two machines' clocks may be.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Demands<'a> {
    /// Each check of this plan must be in the report, and pass.
    pub policy: Option<&'a Plan>,
    /// The policy's teardown rules need not have been judged.
    pub gate_only: bool,
    pub labels: &'a [(String, String)],
    pub max_age: Option<Duration>,
    /// The results must follow from the transcripts, when the probes are run on those again.
    pub replay: bool,
    /// The worker must not have been able to read the signing key.
    pub strict: bool,
}

/// The demands that are not met, and the waivers of the policy's rules. The report's own verdict is no demand.
/// `probes` must have the bundles that made the report.
pub fn audit(opened: &Opened, demands: &Demands<'_>, probes: &Probes) -> Result<Audit, Error> {
    let report = &opened.report;
    let mut waivers = Vec::new();
    let unmet = demands.labels.iter().filter(|(key, value)| report.labels.get(key) != Some(value));
    let mut faults: Vec<String> = unmet.map(|(key, value)| format!("it lacks the label {key}={value}")).collect();
    faults.extend(crate::withdrawn::faults(&report.bundles));
    faults.extend(demands.max_age.and_then(|most| age_fault(report, most)));
    faults.extend((demands.strict && report.is_key_exposed()).then(|| "the worker could read the signing key".into()));
    if demands.policy.is_some() || demands.replay {
        let evidence = opened.evidence();
        let evidence = evidence.map_err(|error| Error::Unverified(format!("its evidence cannot be read: {error}")))?;
        let unsound = audit::structure(report, &evidence.plan);
        if let Some(wanted) = demands.policy.filter(|_| unsound.is_empty()) {
            let compared = policy::compare(report, &evidence.plan, wanted, demands.gate_only);
            waivers = compared.waivers;
            faults.extend(compared.faults);
            faults.extend(substitutes(report, probes));
        }
        if demands.replay && unsound.is_empty() {
            let released = probes.as_of_release(&report.digests.probes)?;
            faults.extend(replay(report, &evidence, released.as_ref().unwrap_or(probes))?);
        }
        faults.extend(unsound);
    }
    Ok(Audit { faults, waivers })
}

fn age_fault(report: &Report, most: Duration) -> Option<String> {
    let made = &report.finished_at;
    match humantime::parse_rfc3339(made).map(|finished| SystemTime::now().duration_since(finished)) {
        Ok(Ok(age)) if age <= most => None,
        Ok(Err(early)) if early.duration() <= CLOCK_SKEW => None,
        Ok(Ok(_)) => {
            Some(format!("it is older than --max-age {}: it was made at {made}", humantime::format_duration(most)))
        }
        _ => Some(format!("its time, {made}, is in the future or is no time")),
    }
}

/// A policy's kinds mean nothing if another bundle answered under their names.
fn substitutes(report: &Report, probes: &Probes) -> Vec<String> {
    let answers_in_report = |name: &str| {
        probes.catalog().bundle(name).is_some_and(|contents| {
            report.results.iter().any(|result| contents.manifest.kinds.iter().any(|kind| kind.is(&result.probe)))
        })
    };
    let others = probes.uses().into_iter().filter(|ours| {
        answers_in_report(&ours.name) && !report.bundles.iter().any(|theirs| theirs.digest == ours.digest)
    });
    others.map(|ours| format!("it was not made with the bundle {} at {}", ours.name, ours.digest)).collect()
}

fn replay(report: &Report, evidence: &Evidence, probes: &Probes) -> Result<Vec<String>, Error> {
    let at_hand = probes.uses();
    let mut needed = Vec::new();
    for BundleUse { name, version, digest, .. } in &report.bundles {
        if !at_hand.iter().any(|ours| ours.digest == *digest) {
            needed.push(format!("the bundle {name} {version} ({digest}); pass it with --bundle and --trust"));
        }
    }
    if report.digests.probes != probes.builtin_digest() {
        let (release, digest) = (&report.release, &report.digests.probes);
        needed.push(format!("the built-in probes of boundary {release} ({digest}); replay with that release"));
    }
    if !needed.is_empty() {
        refuse!("a replay needs the probes that made the report:\n  {}", needed.join("\n  "));
    }
    let (runtime, checks) = (probes.runtime()?, evidence.plan.every_check());
    let replay_round = |round: &Report| {
        let recorded = round.results.iter().map(|result| {
            let transcript = evidence.transcripts.get(&result.evidence).map_or(&[][..], Vec::as_slice);
            (result.check, &*checks[result.check], transcript)
        });
        let replayed = runtime.replay(round.vantage(), recorded);
        audit::replay(round, &evidence.plan, &replayed, probes.catalog())
    };
    let mut faults = replay_round(report);
    for (number, earlier) in audit::earlier_rounds(report) {
        let mut found = replay_round(&earlier);
        found.retain(|fault| !faults.contains(fault));
        faults.extend(found.into_iter().map(|fault| format!("in round {number}: {fault}")));
    }
    Ok(faults)
}
