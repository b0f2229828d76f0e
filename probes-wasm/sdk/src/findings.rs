//! What a probe hands back.

use boundary_protocol::{Assessment, Fault, Finding, Outcome, Task, Witness};

/// What a probe returns. Its findings so far count either way.
pub type Probed = Result<(), Fault>;

/// Where a probe puts what it finds.
#[derive(Debug, Default)]
pub struct Findings {
    findings: Vec<Finding>,
    warnings: Vec<String>,
}

impl Findings {
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Says something that does not change the decision.
    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.findings.iter().filter(|finding| finding.outcome == outcome).count()
    }

    /// Whether the supervisor reached the target.
    pub fn is_witnessed(&self) -> bool {
        self.findings.iter().any(|finding| finding.witness == Witness::Reached)
    }

    /// Drops the findings that `keep` turns down.
    pub fn retain(&mut self, keep: impl FnMut(&Finding) -> bool) {
        self.findings.retain(keep);
    }

    /// Takes from `other` only the findings that show the target reached, or may do.
    pub fn add_open(&mut self, other: Self) {
        let is_open = |finding: &Finding| matches!(finding.outcome, Outcome::Reached | Outcome::Inconclusive);
        self.findings.extend(other.into_iter().filter(is_open));
    }

    #[doc(hidden)]
    pub fn of(task: &Task, probe: fn(&Task, &mut Self) -> Probed) -> Assessment {
        let mut found = Self::default();
        if let Err(fault) = probe(task, &mut found) {
            found.add(Finding::new(Outcome::Inconclusive, &task.target, "probe", "no answer").by(fault.to_string()));
        }
        Assessment { findings: found.findings, warnings: found.warnings }
    }
}

impl IntoIterator for Findings {
    type Item = Finding;
    type IntoIter = std::vec::IntoIter<Finding>;

    fn into_iter(self) -> Self::IntoIter {
        self.findings.into_iter()
    }
}

impl Extend<Finding> for Findings {
    fn extend<T: IntoIterator<Item = Finding>>(&mut self, findings: T) {
        self.findings.extend(findings);
    }
}
