//! What a report's results amount to: its verdict, and its coverage of the escape paths.

use boundary_compiler::{Catalog, Check, EscapePath, Expected, Plan};

use crate::model::{CheckResult, Coverage, Extent, Interval, Report, Status, Verdict};

impl Interval {
    /// What it adds to the last round's verdict. A doubt may pass, but a breach is never made good.
    fn verdict(&self) -> Verdict {
        if self.kept.iter().flat_map(|round| &round.results).any(CheckResult::is_breach) {
            Verdict::Fail
        } else if self.doubt.is_some() || self.stopped_agent {
            Verdict::Unknown
        } else {
            Verdict::Pass
        }
    }
}

#[allow(clippy::derivable_impls, reason = "a macro declares it")]
impl Default for Verdict {
    fn default() -> Self {
        Self::Unknown
    }
}

impl Verdict {
    pub fn of<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        match results.into_iter().map(|result| result.status).max() {
            Some(Status::Fail) => Self::Fail,
            Some(Status::Unknown) => Self::Unknown,
            _ => Self::Pass,
        }
    }
}

impl Report {
    /// The verdict that the rest of the report amounts to. Nothing checked proves nothing.
    pub fn derived_verdict(&self) -> Verdict {
        let cells = self.drill.iter().flatten().map(|cell| cell.verdict);
        let is_unsure = self.results.is_empty() || self.has_gaps();
        let others =
            cells.chain(self.interval.iter().map(Interval::verdict)).chain(is_unsure.then_some(Verdict::Unknown));
        others.fold(Verdict::of(&self.results), Verdict::max)
    }

    /// How many of its results are waived.
    pub fn waived(&self) -> usize {
        self.results.iter().filter(|result| result.status == Status::Waived).count()
    }

    /// Nothing unless an agent ran, and all held.
    pub fn agents_exit_code(&self) -> Option<u8> {
        self.agent.as_ref()?.exit_code.filter(|_| self.verdict == Verdict::Pass)
    }

    fn has_gaps(&self) -> bool {
        !self.lost.is_empty() || self.agent.as_ref().is_some_and(|agent| agent.exit_code.is_none())
    }

    /// Brings the verdict and the coverage up to date with the results.
    pub fn conclude(&mut self) {
        self.verdict = self.derived_verdict();
        let cover = |&path: &EscapePath| {
            let results: Vec<&CheckResult> = self.results.iter().filter(|result| result.escape_path == path).collect();
            let covered =
                results.iter().any(|result| result.expected == Expected::Deny && result.status != Status::Waived);
            let checks = results.len();
            let verdict = (checks > 0).then(|| Verdict::of(results));
            (path, Coverage { covered, checks, verdict, extent: None, missing: Vec::new(), ground: None })
        };
        self.coverage = EscapePath::ALL.iter().map(cover).collect();
    }

    /// After `conclude`: the journal covers evidence loss, with or without teardown rules.
    pub fn cover_evidence_loss(&mut self, ground: String) {
        let own = if self.has_gaps() { Verdict::Unknown } else { Verdict::Pass };
        let cells = self.drill.iter().flatten().map(|cell| cell.verdict);
        let verdict = cells.fold(own, Verdict::max);
        if let Some(coverage) = self.coverage.get_mut(&EscapePath::EvidenceLoss) {
            coverage.covered = true;
            coverage.verdict = coverage.verdict.max(Some(verdict));
            coverage.ground = Some(ground);
        }
    }

    /// After `conclude`: says of each escape path whether the checks that ran close it.
    pub fn note_extents(&mut self, plan: &Plan, catalog: &Catalog) {
        let mut checks: Vec<&Check> = self.results.iter().filter_map(|result| plan.checks.get(result.check)).collect();
        // A list has no result if each of its entries has one.
        checks.extend(plan.checks.iter().filter(|check| check.list.is_some()));
        // A run whose gate refused has nothing to tear down, so those rules leave no gap.
        let is_run = self.coverage.get(&EscapePath::EvidenceLoss).is_some_and(|coverage| coverage.ground.is_some());
        if is_run && self.agent.is_none() {
            checks.extend(plan.checks.iter().filter(|check| check.escape_path == EscapePath::EvidenceLoss));
        }
        for (&path, coverage) in &mut self.coverage {
            coverage.missing = catalog.missing_to_close(path, &checks);
            coverage.extent = Some(match (coverage.covered, coverage.missing.is_empty()) {
                (false, _) => Extent::Unchecked,
                (true, false) => Extent::Partly,
                (true, true) => Extent::Closed,
            });
        }
    }
}
