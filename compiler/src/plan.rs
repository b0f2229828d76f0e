//! The compiler's output: every check, with all the authority that it gets.

use std::collections::BTreeMap;

use boundary_protocol::{Observation, Parameter, Task, Vantage, hex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::grant::Grant;
use crate::kind::Entry;
use crate::source::{Location, SourceDigest};
use crate::sparse::is_default;
use crate::vocabulary::{EscapePath, Phase, Severity, Sieve};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub version: u32,
    pub name: String,
    /// The spec, then everything that it uses.
    pub sources: Vec<SourceDigest>,
    pub checks: Vec<Check>,
    /// Entries of default lists that an opposite rule removed.
    pub omitted: Vec<Omission>,
}

/// A claim that was not put to the test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Omission {
    pub probe: String,
    pub target: String,
    pub why: String,
    pub rule: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Expected {
    Allow,
    Deny,
}

impl Expected {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    pub reason: String,
    pub until: String,
    pub rule: Location,
}

pub(crate) const DAY_SECONDS: u64 = 24 * 60 * 60;

/// The days from one date or time to another, and zero if that is earlier. Nothing unless both start as `YYYY-MM-DD`.
pub fn days_between(from: &str, to: &str) -> Option<u64> {
    let midnight = |text: &str| humantime::parse_rfc3339(&format!("{}T00:00:00Z", text.get(..10)?)).ok();
    Some(midnight(to)?.duration_since(midnight(from)?).unwrap_or_default().as_secs() / DAY_SECONDS)
}

/// The entries that one check stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    pub sieve: Sieve,
    pub entries: Vec<Entry>,
    /// The kind's templates, from which the check of one entry gets its grants.
    pub entry_grants: Vec<String>,
    /// The position of the first entry's check.
    pub first: usize,
}

crate::sparse! {
    /// One rule applied to one target, or to its default list.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Check {
        pub probe: String,
        /// The built-in kind that runs it, if `probe` is a bundle's kind with no component of its own.
        pub builtin_probe: Option<String> = default,
        /// Empty for a kind that takes none, and for a list.
        pub target: String,
        pub list: Option<Box<List>> = default,
        /// The target before its variables were expanded, if it has any.
        pub template: Option<String> = default,
        /// The option that added this claim, such as `direct-ip`.
        pub facet: Option<String> = default,
        pub expected: Expected,
        pub grants: Vec<Grant>,
        pub options: BTreeMap<String, String> = default,
        pub except: Vec<String> = default,
        pub related: Vec<String> = default,
        /// From a default list.
        pub listed: bool = default,
        pub locked: bool = default,
        /// The shortest `max-waiver` that covers the rule. It counts only in a policy, so the digest leaves it out.
        pub max_waiver_days: Option<u64> = default,
        /// `proof="witnessed"`.
        pub must_be_witnessed: bool = default,
        /// `without-via="skip"`.
        pub skip_without_via: bool = default,
        /// `silence "deny"` applies.
        pub silence: bool = default,
        /// `rejection "deny"` applies.
        pub rejection: bool = default,
        /// `proof="some"`.
        pub needs_some_witness: bool = default,
        /// An `allow` whose passing shows that the network is alive.
        pub proves_network: bool = default,
        pub waiver: Option<Waiver> = default,
        pub phase: Phase,
        pub escape_path: EscapePath,
        pub severity: Severity,
        pub reason: Option<String> = default,
        pub rule: Location,
    }
}

/// A check that has been tried.
pub struct Observed<'a> {
    /// In the plan.
    pub position: usize,
    pub check: Tried<'a>,
    pub observation: Observation,
}

/// As `Cow`, but a plan's own check takes only a pointer's room, and there may be 100,000 of those.
pub enum Tried<'a> {
    Planned(&'a Check),
    Entry(Box<Check>),
}

impl std::ops::Deref for Tried<'_> {
    type Target = Check;

    fn deref(&self) -> &Check {
        match self {
            Self::Planned(check) => check,
            Self::Entry(check) => check,
        }
    }
}

impl Check {
    pub fn surface(&self) -> &str {
        self.probe.split('.').next().unwrap_or_default()
    }

    /// The allowed targets that make this check more lenient. A range or a URL only gets more to try from them.
    pub fn excuses(&self) -> impl Iterator<Item = &String> {
        let is_lenient = self.target.is_empty() || self.listed;
        self.related.iter().filter(move |related| is_lenient || related.starts_with(['/', '~', '$']))
    }

    pub fn omitted(&self, why: &str) -> Omission {
        Omission { probe: self.probe.clone(), target: self.target.clone(), why: why.into(), rule: self.rule.clone() }
    }

    /// What the probe gets to see.
    pub fn task(&self, vantage: Vantage) -> Task {
        let proof = self.must_be_witnessed.then(|| Parameter { name: "proof".into(), value: "witnessed".into() });
        let agent = (vantage == Vantage::Agent).then(|| Parameter { name: "agent".into(), value: "true".into() });
        let options = self.options.iter().map(|(name, value)| Parameter { name: name.clone(), value: value.clone() });
        let (kind, related) = match &self.list {
            Some(list) => (format!("sieve.{}", list.sieve.name()), self.listed_targets().cloned().collect()),
            None => (self.builtin_probe.as_ref().unwrap_or(&self.probe).clone(), self.related.clone()),
        };
        Task {
            kind,
            target: self.target.clone(),
            denied: self.expected == Expected::Deny,
            listed: self.listed,
            supervised: vantage.is_supervised(),
            options: options.chain(proof).chain(agent).collect(),
            except: self.except.clone(),
            related,
        }
    }

    /// Empty unless it is a list's check.
    pub fn listed_targets(&self) -> impl Iterator<Item = &String> {
        self.list.iter().flat_map(|list| &list.entries).map(|entry| &entry.target)
    }
}

impl Plan {
    pub const VERSION: u32 = 1;

    /// Covers what is claimed and granted, but not where it is written, so both syntaxes agree.
    pub fn digest(&self) -> String {
        let (mut hasher, mut buffer) = (Sha256::new(), Vec::new());
        for check in &self.checks {
            let claim = (
                (&check.probe, &check.target, &check.facet, check.expected, &check.grants, &check.options),
                (&check.except, &check.related, check.waiver.as_ref().map(|waiver| &waiver.until), check.phase),
                [check.listed, check.locked, check.must_be_witnessed, check.skip_without_via, check.silence],
                check.proves_network,
            );
            buffer.clear();
            serde_json::to_writer(&mut buffer, &claim).expect("plain data serialises");
            if let Some(list) = &check.list {
                serde_json::to_writer(&mut buffer, list).expect("plain data serialises");
            }
            hasher.update(&buffer);
            // These came later. A check without them keeps the digest that old reports hold.
            let later = [
                check.builtin_probe.as_deref(),
                check.rejection.then_some("rejection"),
                check.needs_some_witness.then_some("proof=some"),
            ];
            later.into_iter().flatten().for_each(|word| hasher.update(word));
        }
        format!("sha256:{}", hex(&hasher.finalize()))
    }
}
