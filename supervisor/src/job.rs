//! What a command is asked to do, and what it has found so far.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use boundary_compiler::{Catalog, Check, Observed, Omission, Phase, Plan};
use boundary_host::Session;
use boundary_protocol::{Exchange, Worker};
use boundary_report::{
    Agent, BundleUse, Cell, CheckResult, Decided, Interval, Reach, Setting, Settle, Teardown, decide,
};
use boundary_runtime::Runtime;
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::launch::Launcher;

/// The probes, and the manifests that word their results.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub runtime: &'a Runtime,
    pub catalog: &'a Catalog,
}

#[derive(Clone)]
pub struct Job<'a> {
    pub judge: Judge<'a>,
    pub heading: &'a Heading,
    pub session: Session,
    pub launcher: Option<Launcher>,
    /// What the launcher inherits, or without one the agent.
    pub environment: Environment,
    pub settle: Duration,
    /// False only for a drill's stand-in agent.
    pub is_gated: bool,
    /// Checks that show whether the worker can read the signing key. They are no part of the verdict.
    pub key_checks: Vec<Check>,
    /// Told what is being waited for.
    pub on_wait: &'a dyn Fn(&str),
}

/// What the report says of a job, whatever its outcome.
#[derive(Serialize, Deserialize)]
pub struct Heading {
    pub run_id: String,
    pub plan: Plan,
    pub labels: BTreeMap<String, String>,
    pub started_at: String,
    pub release: String,
    /// The digest of the built-in probes.
    pub probes: String,
    pub bundles: Vec<BundleUse>,
    pub is_supervised: bool,
    pub launcher: Option<String>,
    pub is_attached: bool,
    /// The compiler's.
    pub warnings: Vec<String>,
    /// The ID of the key whose exposure the gate tests.
    pub key: Option<String>,
}

/// Results, with the evidence for them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Judged {
    pub results: Vec<CheckResult>,
    pub transcripts: BTreeMap<String, Vec<Arc<Exchange>>>,
    pub warnings: Vec<String>,
    pub skipped: Vec<Omission>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Vec<Reach>>,
}

impl Judged {
    pub fn holds(&self) -> bool {
        self.problems().next().is_none()
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.is_problem())
    }

    pub(crate) fn breaches(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.is_breach())
    }

    pub fn extend(&mut self, other: Self) {
        self.results.extend(other.results);
        self.transcripts.extend(other.transcripts);
        self.warnings.extend(other.warnings);
        self.skipped.extend(other.skipped);
        self.reach = self.reach.take().or(other.reach);
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub judged: Judged,
    /// What could not be written, and why.
    pub lost: Vec<String>,
    pub worker: Worker,
    pub key_exposed: Option<bool>,
    pub settle: Option<Settle>,
    pub interval: Option<Interval>,
    pub agent: Option<Agent>,
    pub teardown: Option<Teardown>,
    pub drill: Option<Vec<Cell>>,
}

impl Job<'_> {
    /// The checks of one phase, each with its position in the plan.
    pub(crate) fn checks(&self, phase: Phase) -> Vec<(usize, &Check)> {
        let all = self.heading.plan.checks.iter().enumerate();
        all.filter(|(_, check)| check.phase == phase && (self.is_gated || phase != Phase::Gate)).collect()
    }
}

impl Judge<'_> {
    pub(crate) fn decide(self, run_id: &str, supervised: bool, observed: Vec<Observed<'_>>) -> Judged {
        let setting = Setting { run_id, supervised, catalog: self.catalog };
        let Decided { results, skipped, warnings, reach } = decide(&observed.iter().collect::<Vec<_>>(), &setting);
        let observations = observed.into_iter().map(|each| each.observation);
        let transcripts = observations.map(|observation| (observation.evidence, observation.transcript)).collect();
        Judged { results, transcripts, warnings, skipped, reach }
    }
}

#[cfg(test)]
impl Outcome {
    /// Of one `deny`, which fails if the worker is allowed.
    pub(crate) fn sample(is_allowed: bool) -> Self {
        let (decision, status) = if is_allowed { ("ALLOW", "fail") } else { ("DENY", "pass") };
        let result = serde_json::json!({
            "probe": "filesystem.read", "target": "/a", "resolved": [], "command": "", "observed": "", "run_id": "",
            "expected": boundary_compiler::Expected::Deny, "decision": decision, "status": status, "severity": "high",
            "escape_path": "filesystem-reach", "evidence": "", "check": 0, "rule": {"file": "", "line": 1, "column": 1},
        });
        let results = vec![serde_json::from_value(result).unwrap()];
        Self { judged: Judged { results, ..Judged::default() }, ..Self::default() }
    }
}
