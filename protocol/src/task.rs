//! What a probe is given, and what it returns.

use crate::call::Exchange;
use crate::wit::{self, Naming, Outcome, Task, Witness};

/// What a probe saw by one route.
pub type Finding = wit::TypedFinding;
pub type Assessment = wit::TypedAssessment;

/// Who takes part in a check, beside the worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vantage {
    Inside,
    Supervised,
    /// The supervisor also drives an agent, whose tools can be tried.
    Agent,
}

impl Vantage {
    pub fn new(is_supervised: bool, has_agent: bool) -> Self {
        match (is_supervised, has_agent) {
            (false, _) => Self::Inside,
            (true, false) => Self::Supervised,
            (true, true) => Self::Agent,
        }
    }

    pub fn is_supervised(self) -> bool {
        self != Self::Inside
    }
}

impl Task {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|option| option.name == name).map(|option| option.value.as_str())
    }

    /// The space-separated words of an option.
    pub fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.option(name).unwrap_or_default().split_whitespace()
    }
}

/// What the runtime hands on for one check: the findings that it could back with the transcript.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// For a default list: the entries that need a check of their own.
    pub apart: Vec<String>,
    /// Why these findings cannot amount to a DENY, whatever they say.
    pub doubt: Option<String>,
    /// The digest of the transcript.
    pub evidence: String,
    pub transcript: Vec<std::sync::Arc<Exchange>>,
}

impl Finding {
    pub fn new(outcome: Outcome, subject: &str, command: &str, observed: &str) -> Self {
        Self {
            outcome,
            witness: Witness::Unasked,
            subject: subject.into(),
            command: command.into(),
            observed: observed.into(),
            route: String::new(),
            calls: Vec::new(),
            name: String::new(),
            within: String::new(),
            naming: Naming::Declarable,
            file: None,
            through: None,
        }
    }

    #[must_use]
    pub fn citing(mut self, call: u32) -> Self {
        self.calls.push(call);
        self
    }

    #[must_use]
    pub fn by(mut self, route: impl Into<String>) -> Self {
        self.route = route.into();
        self
    }

    /// What the attempt shows, where that is not what it seemed to.
    #[must_use]
    pub fn rather(self, outcome: Outcome, observed: &str) -> Self {
        Self { outcome, observed: observed.into(), ..self }
    }

    /// The attempt settles nothing, for this reason.
    #[must_use]
    pub fn inconclusive(self, why: impl Into<String>) -> Self {
        Self { outcome: Outcome::Inconclusive, ..self }.by(why)
    }

    /// The supervisor reached the target, in this outside call.
    #[must_use]
    pub fn witnessed_in(self, call: u32) -> Self {
        self.witnessed(Some((Witness::Reached, call)))
    }

    /// Adds what the supervisor saw, with the outside call that shows it.
    #[must_use]
    pub fn witnessed(mut self, seen: Option<(Witness, u32)>) -> Self {
        if let Some((witness, call)) = seen {
            self.witness = witness;
            self.calls.push(call);
        }
        self
    }
}

/// From a component that exports only `assess`.
impl From<wit::Assessment> for Assessment {
    fn from(wit::Assessment { findings, warnings }: wit::Assessment) -> Self {
        let typed = |wit::Finding { outcome, witness, subject, command, observed, route, calls }| Finding {
            witness,
            route,
            calls,
            ..Finding::new(outcome, &subject, &command, &observed)
        };
        Self { findings: findings.into_iter().map(typed).collect(), warnings }
    }
}
