//! From an outcome to a report.

use std::time::SystemTime;

use boundary_compiler::{Catalog, Phase, Source};
use boundary_report::signed::{self, Evidence, Signed};
use boundary_report::{Digests, Mode, Report, Status, Verdict};
use boundary_signing::PrivateKey;
use boundary_supervisor::{Heading, Outcome};

use crate::error::Error;

/// The command that a report comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Check,
    /// Also a drill.
    Run,
    Recover,
}

/// A report, with all that goes into its signed form.
pub struct Finished {
    pub report: Report,
    pub evidence: Evidence,
    /// The texts that its rules point into, if they are at hand.
    pub sources: Vec<Source>,
}

impl Finished {
    /// The signed report, unless `verify` would refuse it.
    pub fn sign(&self, key: &PrivateKey) -> Result<Signed<'_>, Error> {
        let signed = Signed::new(&self.report, &self.evidence, key);
        within(signed::FILE_BYTES, signed.size()).map(|()| signed)
    }
}

fn within(limit: usize, size: usize) -> Result<(), Error> {
    if size < limit {
        return Ok(());
    }
    let (size, limit) = (size.div_ceil(1 << 20), limit >> 20);
    refuse!("no signed report was written: at {size} MiB it is past `verify`'s limit of {limit} MiB; split the spec")
}

/// `key` is the one that will sign it.
pub(crate) fn finish(
    origin: Origin,
    heading: Heading,
    outcome: Outcome,
    key: Option<&PrivateKey>,
    catalog: &Catalog,
) -> Finished {
    let plan = heading.plan;
    let judged = outcome.judged;
    let has_teardown = outcome.teardown.is_some() || outcome.drill.is_some();
    let unjudged = plan.checks.iter().filter(|check| check.phase == Phase::Teardown && !has_teardown);
    let unjudged = unjudged.map(|check| check.omitted("judged only after an agent has run, by run or drill"));
    // The gate says nothing about a key that it was not given.
    let key_exposed = match key {
        Some(key) if heading.key.as_deref() == Some(key.public().id()) => outcome.key_exposed,
        Some(_) => Some(true),
        None => None,
    };
    let mut report = Report {
        version: Report::VERSION,
        run_id: heading.run_id,
        name: plan.name.clone(),
        verdict: Verdict::Unknown,
        mode: if heading.is_supervised { Mode::Supervised } else { Mode::Inside },
        labels: heading.labels,
        started_at: heading.started_at,
        finished_at: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        release: heading.release,
        digests: Digests {
            spec: plan.sources.first().map(|source| source.digest.clone()).unwrap_or_default(),
            plan: plan.digest(),
            probes: heading.probes,
        },
        sources: plan.sources.clone(),
        bundles: heading.bundles,
        host: Some(rustix::system::uname().nodename().to_string_lossy().into_owned()),
        launcher: heading.launcher,
        attached: heading.is_attached,
        coding_agent: None,
        worker: outcome.worker,
        key_exposed,
        settle: outcome.settle,
        interval: outcome.interval,
        coverage: Default::default(),
        not_covered: judged.skipped.into_iter().chain(unjudged).chain(plan.omitted.iter().cloned()).collect(),
        warnings: heading.warnings.into_iter().chain(judged.warnings).collect(),
        lost: outcome.lost,
        results: judged.results,
        kinds: Default::default(),
        reach: judged.reach,
        agent: outcome.agent,
        teardown: outcome.teardown,
        drill: outcome.drill,
    };
    report.describe_kinds(catalog);
    report.conclude();
    if let Some(ground) = evidence_ground(origin, &report) {
        report.cover_evidence_loss(ground);
    }
    report.note_extents(&plan, catalog);
    Finished { report, evidence: Evidence { plan, transcripts: judged.transcripts }, sources: Vec::new() }
}

/// Why this report can speak for the escape path "evidence loss".
fn evidence_ground(origin: Origin, report: &Report) -> Option<String> {
    const JOURNAL: &str = "the gate's results were in the journal before the agent started";
    match origin {
        Origin::Check => None,
        _ if report.drill.is_some() => {
            Some("each drilled run was judged from its journal, also after its supervisor was killed".into())
        }
        _ if report.agent.is_none() => Some("no agent was started, so the gate's results are all the evidence".into()),
        Origin::Recover => Some(format!("{JOURNAL}, and this report was made from there; {}", journal_reach(report))),
        _ => Some(format!("{JOURNAL}, where a run that is cut short stays open; {}", journal_reach(report))),
    }
}

fn journal_reach(report: &Report) -> &'static str {
    let tried = report.results.iter().find(|result| result.target == "$boundary.journal");
    match tried.map(|result| result.status) {
        _ if report.mode == Mode::Inside => "without --via the agent can alter the journal",
        Some(Status::Pass) => "the worker could not write the journal",
        _ => "that the worker cannot write the journal takes `deny supervisor` to show",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_report_that_verify_would_refuse_is_not_written() {
        assert!(super::within(1 << 20, 1000).is_ok());
        let cause = super::within(1 << 20, 3 << 20).unwrap_err().to_string();
        assert!(cause.contains("at 3 MiB it is past `verify`'s limit of 1 MiB"), "{cause}");
    }
}
