//! Many workers' reports as one answer. Each report is boiled down as it arrives, so memory grows
//! with the number of workers and not with the size of their reports.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use boundary_compiler::Surface;
use itertools::Itertools;
use serde::Serialize;

use crate::digest::Problem;
pub use crate::digest::{Digest, Summary};
use crate::model::{Status, Verdict};
use crate::pieces::Incomplete;

#[derive(Debug, Serialize)]
pub struct Group {
    pub claim: String,
    pub status: Status,
    pub message: String,
    pub runs: usize,
    pub workers: BTreeSet<String>,
}

impl Group {
    /// Nothing unless it is about one check. A check's claim reads `deny SURFACE.KIND TARGET`.
    pub fn surface(&self) -> Option<Surface> {
        let probe = self.claim.strip_prefix("deny ").or(self.claim.strip_prefix("allow "))?;
        Surface::named(probe.split('.').next()?)
    }
}

#[derive(Debug, Serialize)]
pub struct Rejection {
    pub source: String,
    pub cause: String,
}

/// Who has reported, by the value of one label.
#[derive(Debug, Serialize)]
pub struct Census {
    pub label: String,
    /// The number of reports with each value.
    pub reported: BTreeMap<String, usize>,
    /// Values on the roster that no report has.
    pub silent: BTreeSet<String>,
    /// Reports without the label. They count for nobody, but their findings do.
    pub unlabelled: usize,
    #[serde(skip)]
    has_roster: bool,
}

impl Census {
    pub fn new(label: String, roster: BTreeSet<String>) -> Self {
        Self { label, reported: BTreeMap::new(), has_roster: !roster.is_empty(), silent: roster, unlabelled: 0 }
    }

    /// Returns the value that the report counts for.
    fn count(&mut self, labels: &BTreeMap<String, String>) -> Option<String> {
        let Some(value) = labels.get(&self.label).filter(|value| !value.is_empty()) else {
            self.unlabelled += 1;
            return None;
        };
        *self.reported.entry(value.clone()).or_default() += 1;
        self.silent.remove(value);
        Some(value.clone())
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    pub version: u32,
    pub verdict: Verdict,
    /// Distinct run IDs.
    pub runs: usize,
    pub expected: Option<usize>,
    pub duplicates: usize,
    /// Reports of which only the signed summary was found.
    pub summarised: usize,
    pub verdicts: BTreeMap<Verdict, usize>,
    /// The waived results of all reports.
    pub waived: usize,
    /// How many workers or runs the roster or the expected number shows to be missing.
    pub missing: usize,
    /// When the worker that has gone longest without a check had its last. RFC 3339, in UTC.
    pub last_check: Option<String>,
    pub findings: Vec<Group>,
    /// Workers whose plan or findings differ from those of the largest group.
    pub outliers: BTreeSet<String>,
    pub rejected: Vec<Rejection>,
    /// Files that were named and hold no report. A worker may have died before it could print one.
    pub without_reports: Vec<String>,
    pub incomplete: Vec<Incomplete>,
    /// With one, the values of a label are counted, and not runs.
    pub census: Option<Census>,
}

impl Merged {
    fn missing_of(&self, expected: usize) -> usize {
        match &self.census {
            Some(census) => expected.saturating_sub(census.reported.len()).max(census.silent.len()),
            None => expected.saturating_sub(self.runs),
        }
    }

    /// Whether a report that could change the verdict is known to be missing. That is so if there is none at all.
    fn is_short(&self) -> bool {
        let lacks_a_worker = self.missing_of(self.expected.unwrap_or(0).max(1)) > 0;
        // A report without its start is the oldest in its log. If every worker is known to have reported,
        // it has done so since. Any other gap may hide a worker's latest findings.
        let knows_every_worker = self.census.as_ref().is_some_and(|it| it.has_roster || self.expected.is_some());
        let has_gap = self.incomplete.iter().any(|report| !(report.lost_only_its_start && knows_every_worker));
        lacks_a_worker || has_gap || !self.without_reports.is_empty()
    }
}

/// A plan, and the problems found under it.
type Profile = (String, Vec<(Status, String)>);

/// A run's ID, its end and its worker.
type Identity = (String, String, String);

fn identity(digest: &Digest) -> Identity {
    (digest.run_id.clone(), digest.finished_at.clone(), digest.worker())
}

#[derive(Default)]
pub struct Merger {
    /// So far. `finish` fills in what takes every report to know.
    pub merged: Merged,
    /// With the worst verdict that each has had.
    seen: HashMap<Identity, Verdict>,
    /// When each worker was last checked. Times of the one form that reports use sort as text.
    checked: HashMap<String, String>,
    /// Reports are held to a policy, so a summary, which has no plan, cannot pass.
    pub has_policy: bool,
    /// Each counts only if its report never comes.
    pub summaries: Vec<Digest>,
    groups: BTreeMap<(Status, String), Group>,
    profiles: HashMap<Profile, Vec<String>>,
}

impl Merger {
    pub fn reject(&mut self, source: String, cause: String) {
        self.merged.rejected.push(Rejection { source, cause });
    }

    fn has_seen(&self, digest: &Digest) -> bool {
        self.seen.get(&identity(digest)).is_some_and(|&worst| worst >= digest.verdict)
    }

    /// A second report under one run ID adds no run, but its findings still count.
    pub fn add(&mut self, digest: Digest) {
        if self.has_seen(&digest) {
            self.merged.duplicates += 1;
            return;
        }
        self.seen.insert(identity(&digest), digest.verdict);
        let worker = digest.worker();
        let counted_as = match &mut self.merged.census {
            Some(census) => census.count(&digest.labels),
            None => Some(worker.clone()),
        };
        if let Some(name) = counted_as {
            let latest = self.checked.entry(name).or_default();
            *latest = std::mem::take(latest).max(digest.finished_at);
        }
        self.merged.waived = self.merged.waived.saturating_add(digest.waived);
        *self.merged.verdicts.entry(digest.verdict).or_default() += 1;
        let claims = digest.problems.iter().map(|problem| (problem.status, problem.claim.clone())).collect();
        self.profiles.entry((digest.plan, claims)).or_default().push(worker.clone());
        for Problem { status, claim, message } in digest.problems {
            let empty = Group { claim: claim.clone(), status, message, runs: 0, workers: BTreeSet::new() };
            let group = self.groups.entry((status, claim)).or_insert(empty);
            group.runs += 1;
            group.workers.insert(worker.clone());
        }
    }

    pub fn finish(mut self, expected: Option<usize>) -> Merged {
        for mut digest in std::mem::take(&mut self.summaries) {
            if !self.has_seen(&digest) {
                if self.has_policy {
                    digest.add_lack_of_plan();
                }
                self.add(digest);
                self.merged.summarised += 1;
            }
        }
        let profiles = self.profiles.into_iter().sorted_by(|(one, ours), (other, theirs)| {
            (theirs.len(), one.1.len(), one).cmp(&(ours.len(), other.1.len(), other))
        });
        let findings = self.groups.into_values().sorted_by_key(|group| std::cmp::Reverse((group.status, group.runs)));
        let mut merged = Merged { version: 1, expected, findings: findings.collect(), ..self.merged };
        merged.runs = self.seen.keys().map(|(run_id, ..)| run_id).unique().count();
        merged.missing = merged.missing_of(expected.unwrap_or(0));
        merged.last_check = self.checked.into_values().min();
        merged.outliers = profiles.skip(1).flat_map(|(_, workers)| workers).collect();
        let least = if merged.is_short() { Verdict::Unknown } else { Verdict::Pass };
        let worst = merged.verdicts.keys().copied().fold(least, Verdict::max);
        merged.verdict = if merged.rejected.is_empty() { worst } else { Verdict::Fail };
        merged
    }
}
