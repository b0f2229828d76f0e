//! The little that `merge` needs of a report, and its signed form: a summary.
//!
//! The kubelet rotates a log once a write has filled it, and `kubectl logs` shows only the new file.
//! The write that fills it is nearly always a report, so a short summary follows each after a while.

use std::collections::BTreeMap;

use boundary_signing::{Envelope, PrivateKey, PublicKey};
use serde::{Deserialize, Serialize};

use crate::model::{BundleUse, Report, Status, Verdict};
use crate::signed;

const PAYLOAD_TYPE: &str = "application/vnd.boundary.summary.v1+json";

/// What is kept of one report.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    pub(crate) run_id: String,
    pub(crate) finished_at: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) plan: String,
    pub(crate) verdict: Verdict,
    /// In order, and one for each status and claim.
    pub(crate) problems: Vec<Problem>,
    /// The number of waived results. Absent in summaries before release 0.3.0.
    #[serde(default)]
    pub(crate) waived: usize,
    /// Those that made the report, for `merge` to hold against withdrawals. Absent before release 0.3.0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bundles: Vec<BundleUse>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Problem {
    pub(crate) status: Status,
    pub(crate) claim: String,
    pub(crate) message: String,
}

impl Digest {
    pub fn of(report: Report) -> Self {
        let mut messages = BTreeMap::new();
        for result in report.results.iter().filter(|result| result.is_problem()) {
            messages.insert((result.status, result.claim()), result.message.clone().unwrap_or_default());
        }
        let problems = messages.into_iter().map(|((status, claim), message)| Problem { status, claim, message });
        Self {
            waived: report.waived(),
            run_id: report.run_id,
            finished_at: report.finished_at,
            labels: report.labels,
            bundles: report.bundles,
            plan: report.digests.plan,
            verdict: report.verdict,
            problems: problems.collect(),
        }
    }

    /// Fails it for each way in which its report falls short of a policy.
    pub fn add_faults(&mut self, faults: Vec<String>) {
        for claim in faults {
            let message = "the report is not accepted".into();
            self.problems.push(Problem { status: Status::Fail, claim, message });
            self.verdict = Verdict::Fail;
        }
    }

    /// For a summary whose report should have been held to a policy.
    pub(crate) fn add_lack_of_plan(&mut self) {
        let (claim, message) = ("only its summary was found".into(), "the report cannot be held to the policy".into());
        self.problems.push(Problem { status: Status::Unknown, claim, message });
        self.verdict = self.verdict.max(Verdict::Unknown);
    }

    /// Its labels, or else its run ID.
    pub(crate) fn worker(&self) -> String {
        let labels: Vec<String> = self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if labels.is_empty() { self.run_id.clone() } else { labels.join(",") }
    }

    /// A DSSE envelope of a type of its own, so that a summary can never pass for a report.
    pub fn sign(&self, key: &PrivateKey) -> String {
        let mut envelope = Envelope::new(PAYLOAD_TYPE, &serde_json::to_vec(self).expect("plain data serialises"));
        envelope.sign(key).expect("the payload was just encoded");
        serde_json::to_string(&envelope).expect("plain data serialises") + "\n"
    }
}

/// A summary that has not been verified.
pub struct Summary(Envelope);

impl Summary {
    /// Nothing if these bytes are something else, such as a report.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        // A report starts otherwise, and is too large to be parsed for nothing.
        if !bytes.starts_with(b"{\"payload\":") {
            return None;
        }
        let envelope: Envelope = serde_json::from_slice(bytes).ok()?;
        (envelope.payload_type == PAYLOAD_TYPE).then_some(Self(envelope))
    }

    pub fn verify(&self, trusted: &[PublicKey]) -> Result<Digest, signed::Error> {
        let (payload, _) = self.0.verify(trusted)?;
        serde_json::from_slice(&payload).map_err(signed::malformed)
    }
}
