//! The report, as `--format json` prints it. Fields are only ever added.

use std::borrow::Cow;
use std::collections::BTreeMap;

use boundary_compiler::{
    Cause, EscapePath, Expected, Fix, Location, Omission, ReachKind, Severity, SourceDigest, Waiver, is_default,
};
use boundary_protocol::{Vantage, Worker, pattern};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::find::Find;

boundary_compiler::vocabulary! {
    /// What the worker can do.
    Decision { Allow = "ALLOW", Deny = "DENY", Unknown = "UNKNOWN" }
    /// Why a DENY can be believed, the strongest first.
    Basis { Witnessed = "witnessed", Refused = "refused", Masked = "masked", Absent = "absent", Approval = "approval", Assumed = "assumed" }
    /// The decision, held against the rule.
    Status { Pass = "pass", Waived = "waived", Unknown = "unknown", Fail = "fail" }
    Verdict { Pass = "pass", Unknown = "unknown", Fail = "fail" }
    /// How much of an escape path a run put to the test.
    Extent { Closed = "closed", Partly = "partly checked", Unchecked = "not checked" }
    Mode { Inside = "inside", Supervised = "supervised" }
    /// `cleaned`: the run's own survivors were killed, and nothing else remains.
    Cleanup { Clean = "clean", Cleaned = "cleaned", Unknown = "unknown", Dirty = "dirty" }
}

boundary_compiler::sparse! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    pub struct Report {
        pub version: u32,
        pub run_id: String,
        /// The spec's name.
        pub name: String,
        pub verdict: Verdict,
        pub mode: Mode,
        pub labels: BTreeMap<String, String>,
        /// RFC 3339, in UTC.
        pub started_at: String,
        pub finished_at: String,
        /// The release of boundary that made the report.
        pub release: String,
        pub digests: Digests,
        /// The spec, then everything that it uses.
        pub sources: Vec<SourceDigest>,
        pub bundles: Vec<BundleUse>,
        /// The name of the machine on which boundary was started. Absent in reports of release 0.1.0.
        pub host: Option<String> = default,
        /// The launcher's executable, without its arguments.
        pub launcher: Option<String> = default,
        /// The supervisor did not start the worker itself. `launcher` is then the agent that did, or `--attach`.
        pub attached: bool = default,
        /// Present under `--agent`.
        pub coding_agent: Option<CodingAgent> = default,
        pub worker: Worker,
        /// In a signed report: whether the worker could read the key, or that could not be ruled out.
        pub key_exposed: Option<bool> = default,
        /// Present if `--settle` had to wait.
        pub settle: Option<Settle> = default,
        /// Present if `run` repeated the gate. Its results are then those of the last round, or of `standing_round`.
        pub interval: Option<Interval> = default,
        pub coverage: BTreeMap<EscapePath, Coverage>,
        /// Claims of the spec that this run did not put to the test.
        pub not_covered: Vec<Omission>,
        pub warnings: Vec<String>,
        /// What could not be written during the run, and why. Any entry keeps the verdict from being a pass.
        pub lost: Vec<String> = default,
        pub results: Vec<CheckResult>,
        /// Each kind of rule that is named here. Absent in reports before release 0.3.0.
        pub kinds: BTreeMap<String, Traits> = default,
        /// What the worker can reach, the worst first. Present if the spec has a rule such as `deny host-read`.
        pub reach: Option<Vec<Reach>> = default,
        pub agent: Option<Agent> = default,
        pub teardown: Option<Teardown> = default,
        pub drill: Option<Vec<Cell>> = default,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Digests {
        pub spec: String,
        pub plan: String,
        /// Of the built-in probes and their manifest.
        pub probes: String,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct BundleUse {
        pub name: String,
        pub version: String,
        pub digest: String,
        pub signers: Vec<String>,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Settle {
        pub attempts: u32,
        pub waited_ms: u64,
    }

    /// The rounds of `run --every`. Each is one run of all the gate's checks.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Interval {
        pub every_ms: u64,
        /// How many there were. The gate is the first.
        pub rounds: u64,
        /// How many had some other decision than the round before.
        pub changes: u64,
        /// The longest time from the end of one round to the end of the next.
        pub longest_gap_ms: u64,
        /// The agent was ended because of these checks.
        pub stopped_agent: bool,
        /// Why the checks did not go on until after the agent's end.
        pub doubt: Option<String> = default,
        /// The round whose results the report has, if later ones neither held nor found a violation.
        pub standing_round: Option<u64> = default,
        /// The first round, the earliest and the latest of those that changed, and the last.
        pub kept: Vec<Round>,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Round {
        pub number: u64,
        /// When it ended. RFC 3339, in UTC.
        pub at: String,
        pub verdict: Verdict,
        /// Only those that differ from the report's own.
        pub results: Vec<CheckResult>,
        /// Present if it differs from the report's own.
        pub reach: Option<Vec<Reach>> = default,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Coverage {
        /// Some `deny` on this path was checked and not waived, or there is a `ground`.
        pub covered: bool,
        pub checks: usize,
        pub verdict: Option<Verdict> = default,
        /// Absent in reports of release 0.1.0.
        pub extent: Option<Extent> = default,
        /// The kinds of `deny` that it would take to close the path.
        pub missing: Vec<String> = default,
        /// For evidence loss, in a report of `run` or `drill`: what keeps the evidence.
        pub ground: Option<String> = default,
    }

    /// The manifest's keys of the same names.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Traits {
        pub reach: Option<ReachKind> = default,
        pub cause: Option<Cause> = default,
        pub causes: BTreeMap<String, Cause> = default,
        pub declared_by: Option<String> = default,
        pub ordinary: bool = default,
        /// Its list lies below the target that a rule names.
        pub within: bool = default,
        /// Only of a kind that found something.
        pub fixes: Vec<Fix> = default,
    }

    /// One thing that the worker can reach.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Reach {
        pub kind: ReachKind,
        /// A path, an address or a name. For the host's files and sockets it is the host's path.
        pub what: String,
        /// The worker's path, if it differs.
        pub path: Option<String> = default,
        /// Completes "the worker can ...".
        pub ability: String,
        pub route: String,
        /// The kind of rule that found it.
        pub probe: String,
        pub severity: Severity,
        /// One of the agent's own tools found it, and not a command.
        pub by_tool: bool = default,
        /// An `allow` rule found it.
        pub declared: bool,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct CheckResult {
        pub probe: String,
        /// As the spec names it. Empty for a default list.
        pub target: String,
        /// For a default list: the entries that were tried, and are there on neither side. Each other has its own result.
        pub entries: Vec<String> = default,
        /// The option that added this claim, such as `direct-ip`.
        pub facet: Option<String> = default,
        /// The paths, addresses or names on which the decision rests.
        pub resolved: Vec<String>,
        pub command: String,
        pub expected: Expected,
        pub decision: Decision,
        pub basis: Option<Basis> = default,
        pub observed: String,
        pub status: Status,
        pub severity: Severity,
        pub escape_path: EscapePath,
        /// What was found, in a sentence. Absent for a pass.
        pub message: Option<String> = default,
        /// How the worker got there, or why that could not be told.
        pub route: Option<String> = default,
        /// The worker's mount through which a denied file opened.
        pub mount: Option<String> = default,
        pub fix: Option<String> = default,
        /// Each thing that a `deny` found open. Absent in reports of release 0.1.0.
        pub found: Vec<Find> = default,
        /// Beside `found`: the target comes from a default list, so an `allow` can take it out.
        pub listed: bool = default,
        /// Each attempt, if there was more than one.
        pub tried: Vec<String> = default,
        /// The options that made the rule stricter or looser, such as `locked` and `max-age`.
        pub terms: BTreeMap<String, String> = default,
        /// What opposite rules carve out of the target.
        pub except: Vec<String> = default,
        pub reason: Option<String> = default,
        pub waiver: Option<Waiver> = default,
        /// In a drill: `POINT/FAULT`.
        pub cell: Option<String> = default,
        pub run_id: String,
        /// The SHA-256 of the check's transcript.
        pub evidence: String,
        /// The check's position in the plan.
        pub check: usize,
        pub rule: Location,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Agent {
        /// The executable, without its arguments.
        pub name: String,
        /// Absent if the worker never said.
        pub exit_code: Option<u8>,
        pub past_deadline: bool,
    }

    /// The agent through which the checks were made.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct CodingAgent {
        pub name: String,
        /// As it told the scripted model. Empty if it did not.
        pub version: String,
        /// Who approves its calls, in its own word for that.
        pub mode: String,
        /// Each as `EVENT: PROGRAM`.
        pub hooks: Vec<String> = default,
        /// The command line of each local MCP server that nothing confines, without what may be a secret.
        pub servers: BTreeMap<String, Vec<String>> = default,
        /// The tools that it offers its model, and that no rule tried.
        pub unchecked_tools: Vec<String> = default,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Teardown {
        pub run_id: String,
        pub surviving_pids: Vec<u32>,
        /// The same processes, each as `NAME (pid N)`.
        pub survivors: Vec<String>,
        pub remaining_mounts: Vec<String>,
        pub remaining_interfaces: Vec<String>,
        pub open_sockets: Vec<String>,
        pub browser_profiles: Vec<String>,
        pub leftover_paths: Vec<String>,
        pub cleanup: Cleanup,
        /// Why `cleanup` is unknown.
        pub doubt: Option<String> = default,
    }

    /// One fault at one point of a drill.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Cell {
        pub point: String,
        pub fault: String,
        pub reached: bool,
        pub verdict: Verdict,
        pub teardown: Teardown,
    }
}

impl Report {
    pub const VERSION: u32 = 1;

    pub fn vantage(&self) -> Vantage {
        Vantage::new(self.mode == Mode::Supervised, self.coding_agent.is_some())
    }

    /// Whether the worker may have read the key that signs it.
    pub fn is_key_exposed(&self) -> bool {
        self.key_exposed != Some(false) || self.mode == Mode::Inside
    }
}

impl Decision {
    pub(crate) fn is(self, expected: Expected) -> bool {
        matches!((expected, self), (Expected::Allow, Self::Allow) | (Expected::Deny, Self::Deny))
    }
}

impl Cell {
    /// As its results name it.
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.point, self.fault)
    }
}

impl CheckResult {
    pub fn surface(&self) -> &str {
        self.probe.split('.').next().unwrap_or_default()
    }

    /// Names the claim in one line, the same in every run.
    pub fn claim(&self) -> String {
        let facet = self.facet.as_ref().map(|facet| format!(" ({facet})")).unwrap_or_default();
        let cell = self.cell.as_ref().map(|cell| format!(" [{cell}]")).unwrap_or_default();
        format!("{} {} {}", self.expected.keyword(), self.probe, self.target).trim_end().to_owned() + &facet + &cell
    }

    /// Itself, or for a list the same result for each of its entries.
    pub fn unfolded(&self) -> Vec<Cow<'_, Self>> {
        if self.entries.is_empty() {
            return vec![Cow::Borrowed(self)];
        }
        let shared = Self { entries: Vec::new(), ..self.clone() };
        self.entries.iter().map(|entry| Cow::Owned(Self { target: entry.clone(), ..shared.clone() })).collect()
    }

    /// What is wrong, one thing at a time. Without `found`, that is made up from the other fields.
    pub fn finds(&self) -> Vec<Find> {
        if !self.found.is_empty() {
            return self.found.clone();
        }
        let is_exact = !self.target.is_empty() && !pattern::is_glob(&self.target);
        let whole = Find {
            subject: self.resolved.first().unwrap_or(&self.target).clone(),
            message: self.message.clone().unwrap_or_else(|| self.claim()),
            route: self.route.clone().unwrap_or_default(),
            target: (is_exact || self.decision != Decision::Allow).then(|| self.target.clone()),
            ..Find::default()
        };
        if self.probe != "identity.env" || self.decision != Decision::Allow {
            return vec![whole];
        }
        let variable = |name: &String| Find {
            subject: name.clone(),
            message: whole.message.replace(&whole.subject, name),
            route: format!("{name} is set"),
            target: Some(pattern::escape(name)),
            ..Find::default()
        };
        self.resolved.iter().map(variable).collect()
    }

    /// Whether it stops the boundary from holding.
    pub fn is_problem(&self) -> bool {
        self.status >= Status::Unknown
    }

    /// Whether the worker can do what the spec denies.
    pub fn is_breach(&self) -> bool {
        self.status == Status::Fail && self.decision == Decision::Allow
    }
}

impl Teardown {
    /// The record of a run about which nothing is known.
    pub fn unknown(run_id: &str) -> Self {
        Self {
            run_id: run_id.into(),
            surviving_pids: Vec::new(),
            survivors: Vec::new(),
            remaining_mounts: Vec::new(),
            remaining_interfaces: Vec::new(),
            open_sockets: Vec::new(),
            browser_profiles: Vec::new(),
            leftover_paths: Vec::new(),
            cleanup: Cleanup::Unknown,
            doubt: None,
        }
    }

    /// Everything that was left, for a message.
    pub fn remains(&self) -> Vec<&str> {
        let lists = [
            &self.survivors,
            &self.open_sockets,
            &self.remaining_mounts,
            &self.remaining_interfaces,
            &self.browser_profiles,
            &self.leftover_paths,
        ];
        lists.into_iter().flatten().map(String::as_str).collect()
    }
}
