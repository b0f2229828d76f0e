//! Many workers' reports as one answer. Each report is boiled down as it arrives, so memory grows
//! with the number of workers and not with the size of their reports.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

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

    fn count(&mut self, labels: &BTreeMap<String, String>) {
        match labels.get(&self.label).filter(|value| !value.is_empty()) {
            Some(value) => {
                *self.reported.entry(value.clone()).or_default() += 1;
                self.silent.remove(value);
            }
            None => self.unlabelled += 1,
        }
    }
}

#[derive(Debug, Serialize)]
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
    pub findings: Vec<Group>,
    /// Workers whose plan or findings differ from those of the largest group.
    pub outliers: BTreeSet<String>,
    pub rejected: Vec<Rejection>,
    /// Files that were named and hold no report. A worker may have died before it could print one.
    pub without_reports: Vec<String>,
    pub incomplete: Vec<Incomplete>,
    pub census: Option<Census>,
}

/// A plan, and the problems found under it.
type Profile = (String, Vec<(Status, String)>);

/// A run's ID, its end, its worker and its verdict.
type Identity = (String, String, String, Verdict);

fn identity(digest: &Digest) -> Identity {
    (digest.run_id.clone(), digest.finished_at.clone(), digest.worker(), digest.verdict)
}

#[derive(Default)]
pub struct Merger {
    runs: HashSet<String>,
    seen: HashSet<Identity>,
    /// Each counts only if its report never comes.
    pub summaries: Vec<Digest>,
    duplicates: usize,
    verdicts: BTreeMap<Verdict, usize>,
    groups: BTreeMap<(Status, String), Group>,
    profiles: HashMap<Profile, Vec<String>>,
    pub rejected: Vec<Rejection>,
    pub without_reports: Vec<String>,
    pub incomplete: Vec<Incomplete>,
    /// With one, the values of a label are counted, and not runs.
    pub census: Option<Census>,
}

impl Merger {
    pub fn reject(&mut self, source: String, cause: String) {
        self.rejected.push(Rejection { source, cause });
    }

    /// A second report under one run ID adds no run, but its findings still count.
    pub fn add(&mut self, digest: Digest) {
        if !self.seen.insert(identity(&digest)) {
            self.duplicates += 1;
            return;
        }
        let worker = digest.worker();
        self.runs.insert(digest.run_id);
        if let Some(census) = &mut self.census {
            census.count(&digest.labels);
        }
        *self.verdicts.entry(digest.verdict).or_default() += 1;
        let claims = digest.problems.iter().map(|problem| (problem.status, problem.claim.clone())).collect();
        self.profiles.entry((digest.plan, claims)).or_default().push(worker.clone());
        for Problem { status, claim, message } in digest.problems {
            let empty = Group { claim: claim.clone(), status, message, runs: 0, workers: BTreeSet::new() };
            let group = self.groups.entry((status, claim)).or_insert(empty);
            group.runs += 1;
            group.workers.insert(worker.clone());
        }
    }

    /// Whether a report that could change the verdict is known to be missing.
    fn is_short(&self, expected: Option<usize>) -> bool {
        let census = self.census.as_ref();
        let counted = census.map_or(self.runs.len(), |census| census.reported.len());
        let lacks_a_worker = counted < expected.unwrap_or(0).max(1) || census.is_some_and(|it| !it.silent.is_empty());
        // A report without its start is the oldest in its log. If every worker is known to have reported,
        // it has done so since. Any other gap may hide a worker's latest findings.
        let knows_every_worker = census.is_some_and(|census| census.has_roster || expected.is_some());
        let has_gap = self.incomplete.iter().any(|report| !(report.lost_only_its_start && knows_every_worker));
        lacks_a_worker || has_gap || !self.without_reports.is_empty()
    }

    pub fn finish(mut self, expected: Option<usize>) -> Merged {
        let mut summarised = 0;
        for digest in std::mem::take(&mut self.summaries) {
            if !self.seen.contains(&identity(&digest)) {
                self.add(digest);
                summarised += 1;
            }
        }
        let is_short = self.is_short(expected);
        let signs = [is_short.then_some(Verdict::Unknown), (!self.rejected.is_empty()).then_some(Verdict::Fail)];
        let mut profiles: Vec<(Profile, Vec<String>)> = self.profiles.into_iter().collect();
        profiles.sort_by(|(one, ours), (other, theirs)| {
            (theirs.len(), one.1.len(), one).cmp(&(ours.len(), other.1.len(), other))
        });
        let mut findings: Vec<Group> = self.groups.into_values().collect();
        findings.sort_by_key(|group| std::cmp::Reverse((group.status, group.runs)));
        Merged {
            version: 1,
            verdict: self.verdicts.keys().copied().chain(signs.into_iter().flatten()).max().unwrap_or(Verdict::Unknown),
            runs: self.runs.len(),
            expected,
            duplicates: self.duplicates,
            summarised,
            verdicts: self.verdicts,
            findings,
            outliers: profiles.into_iter().skip(1).flat_map(|(_, workers)| workers).collect(),
            rejected: self.rejected,
            without_reports: self.without_reports,
            incomplete: self.incomplete,
            census: self.census,
        }
    }
}
