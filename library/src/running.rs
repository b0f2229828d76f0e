//! An agent behind a gate: its run, a drill of it, and the runs that never finished.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use boundary_compiler::Check;
use boundary_signing::PrivateKey;
use boundary_supervisor::drill::{self, Assignment};
use boundary_supervisor::{Every, Heading, Job, Journal, Judge, Outcome, Recovered};

use crate::assemble::{Finished, Origin, finish};
use crate::error::Error;
use crate::files;
use crate::gate::{Gate, random_name};
use crate::probes::Probes;
use crate::sandbox::Start;
use crate::specs::Spec;

/// Given the report of each earlier run that is closed. If it fails, that run stays open.
pub type LateReports<'a> = &'a dyn Fn(Finished) -> Result<(), Error>;

pub struct Agent<'a> {
    /// The program and its arguments. For a drill, none means a built-in stand-in.
    pub words: &'a [OsString],
    /// It is ended after this long.
    pub deadline: Option<Duration>,
    /// How often to check again while it runs.
    pub every: Every,
    /// Told how many checks held, just before it starts.
    pub on_start: &'a dyn Fn(usize),
    pub late_reports: LateReports<'a>,
}

impl<'a> Agent<'a> {
    pub fn new(words: &'a [OsString]) -> Self {
        Self { words, deadline: None, every: Every::Default, on_start: &|_| {}, late_reports: &|_| Ok(()) }
    }
}

fn journal(directory: Option<&Path>) -> Result<Journal, Error> {
    let Some(directory) = directory else {
        refuse!("there is no home directory for the run journal; name a directory with --state-dir")
    };
    let mut journal = Journal::new(directory);
    if files::state_directory().as_deref() != Some(directory) {
        let quoted = shlex::try_quote(directory.to_str().unwrap_or_default()).unwrap_or_default();
        journal.recover_command += &format!(" --state-dir {quoted}");
    }
    Ok(journal)
}

impl Gate<'_> {
    /// Checks, starts the agent in that same sandbox if all holds, and checks what it leaves behind.
    pub fn run(self, agent: &Agent<'_>) -> Result<Finished, Error> {
        if agent.words.is_empty() {
            refuse!("there is no agent to run");
        }
        self.with_agent(agent, boundary_supervisor::run)
    }

    /// Crashes the agent and the supervisor on purpose, and checks the teardown each time. For each crash, this
    /// program is started again with the same arguments. It must then come here again, and gets no report.
    pub fn drill(mut self, agent: &Agent<'_>) -> Result<Option<Finished>, Error> {
        let assignment = Assignment::of_this_process();
        let name = assignment.as_ref().map_or_else(random_name, |assignment| Ok(assignment.drill.clone()))?;
        self.add_drill_rules(&if agent.words.is_empty() { drill::decoy_rules(&name) } else { String::new() })?;
        let Some(assignment) = assignment else {
            return self.with_agent(agent, |job, agent| drill::drill(job, agent, &name)).map(Some);
        };
        self.run_id = assignment.run_id.clone();
        self.with_agent(agent, |job, agent| assignment.perform(job, agent).map(|()| Outcome::default()))?;
        Ok(None)
    }

    fn with_agent(
        self,
        agent: &Agent<'_>,
        work: impl FnOnce(&Job<'_>, &boundary_supervisor::Agent<'_>) -> Result<Outcome, boundary_supervisor::Error>,
    ) -> Result<Finished, Error> {
        if matches!(self.sandbox.start, Start::Attached { .. }) {
            refuse!(
                "--attach and --agent are for check, survey and init. To judge what a sandbox leaves behind, \
                 boundary must start it: use --via"
            );
        }
        let (key, catalog, on_wait) = (self.key, self.probes.catalog(), self.on_wait);
        let on_gate = |outcome: &Outcome| {
            on_wait("");
            if outcome.judged.holds() {
                (agent.on_start)(outcome.judged.results.len());
            }
        };
        let agent = boundary_supervisor::Agent {
            words: agent.words,
            deadline: agent.deadline,
            every: agent.every,
            spec: &self.spec.identity.clone(),
            journal: &journal(self.state_directory.as_deref())?,
            on_gate: &on_gate,
            on_close: &|heading, outcome| {
                Ok((agent.late_reports)(finish(Origin::Recover, heading, outcome, key, catalog))?)
            },
        };
        self.perform(Origin::Run, |job| work(job, &agent))
    }

    /// A drill always looks for processes and sockets, and for the decoys of its own stand-in.
    fn add_drill_rules(&mut self, decoys: &str) -> Result<(), Error> {
        let text =
            format!("boundary \"drill\" version=1\nteardown {{\n    deny process\n    deny socket\n{decoys}}}\n");
        let Spec { plan: mut added, sources, .. } = Spec::from_text("builtin:drill", &text, self.probes)?;
        let plan = &mut self.spec.plan;
        let is_same = |one: &Check, other: &Check| one.probe == other.probe && one.target == other.target;
        added.checks.retain(|check| !plan.checks.iter().any(|own| is_same(own, check)));
        for check in &mut added.checks {
            check.rule.span.iter_mut().for_each(|span| span.source = self.spec.sources.len());
        }
        added.sources[0].used_at = Some(1);
        plan.extend(added.checks);
        plan.sources.extend(added.sources);
        self.spec.sources.extend(sources);
        Ok(())
    }
}

/// Checks again each run that never finished or ended dirty, of one spec or of all, and closes those that are clean.
/// Those named in `forget` are closed unseen.
pub fn recover(
    state_directory: Option<PathBuf>,
    spec: Option<&Path>,
    forget: &[String],
    key: Option<&PrivateKey>,
    late_reports: LateReports<'_>,
) -> Result<Vec<Recovered>, Error> {
    let (probes, journal) = (Probes::builtin(), journal(state_directory.or_else(files::state_directory).as_deref())?);
    let judge = Judge { runtime: &probes.runtime()?, catalog: probes.catalog() };
    let on_close =
        |heading: Heading, outcome| Ok(late_reports(finish(Origin::Recover, heading, outcome, key, judge.catalog))?);
    Ok(boundary_supervisor::recover(&journal, spec.map(Spec::identity).as_deref(), forget, judge, &on_close)?)
}
