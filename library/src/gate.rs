//! One spec and one sandbox, from the first check to the report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use boundary_compiler::Phase;
use boundary_host::Session;
use boundary_protocol::hex;
use boundary_signing::PrivateKey;
use boundary_supervisor::{Heading, Job, Judge, Launcher, Outcome};

use crate::assemble::{Finished, Origin, finish};
use crate::error::Error;
use crate::probes::Probes;
use crate::sandbox::{Sandbox, Start};
use crate::specs::Spec;
use crate::{coding_agent, files};

/// The key's file, and any parent process that still has the key in a variable.
const KEY_RULES: &str = r#"boundary "key"
filesystem { deny read "$boundary.key"; }
identity { deny env "BOUNDARY_KEY"; }"#;

/// No spec holds for an agent that can step outside its sandbox.
const AGENT_RULES: &str = "builtin:agent-tools";

/// Its public fields have defaults, and may be changed before it is used.
pub struct Gate<'a> {
    pub spec: Spec,
    pub(crate) probes: &'a Probes,
    pub sandbox: Sandbox,
    pub run_id: String,
    pub labels: BTreeMap<String, String>,
    /// How long to try again while the boundary does not hold.
    pub settle: Duration,
    /// The key that will sign the report, which then says whether the worker could read it.
    pub key: Option<&'a PrivateKey>,
    /// Where `key` is kept, which the worker must not be able to read. Empty only if it is in no file.
    pub key_files: Vec<PathBuf>,
    /// The worker must not be able to write these, beside the spec and the bundles.
    pub other_inputs: Vec<PathBuf>,
    /// Where the run journal is kept.
    pub state_directory: Option<PathBuf>,
    /// Told what is being waited for.
    pub on_wait: &'a dyn Fn(&str),
}

pub(crate) fn random_name() -> Result<String, Error> {
    Ok(hex(&boundary_host::random_bytes::<8>().map_err(Error::because("there is no randomness for a run ID"))?))
}

impl<'a> Gate<'a> {
    /// `probes` are those that the spec was compiled against.
    pub fn new(spec: Spec, probes: &'a Probes, sandbox: Sandbox) -> Result<Self, Error> {
        Ok(Self {
            spec,
            probes,
            sandbox,
            run_id: random_name()?,
            labels: BTreeMap::new(),
            settle: Duration::ZERO,
            key: None,
            key_files: Vec::new(),
            other_inputs: Vec::new(),
            state_directory: files::state_directory(),
            on_wait: &|_| {},
        })
    }

    /// Tries each claim that needs no agent to have run.
    pub fn check(mut self) -> Result<Finished, Error> {
        if self.spec.plan.checks.iter().all(|check| check.phase == Phase::Teardown) {
            refuse!("this spec has only teardown rules, which `check` cannot judge; use `run` or `drill`");
        }
        if matches!(self.sandbox.start, Start::Attached { agent: Some(_), .. }) {
            self.spec = self.spec.using(AGENT_RULES, self.probes)?;
        }
        self.perform(Origin::Check, boundary_supervisor::check)
    }

    /// The files that say what to check.
    pub fn inputs(&self) -> Vec<&Path> {
        let specs = self.spec.plan.sources.iter().map(|source| Path::new(&source.name));
        let existing = specs.chain(self.probes.files()).filter(|file| file.exists());
        existing.chain(self.other_inputs.iter().map(PathBuf::as_path)).collect()
    }

    pub(crate) fn perform(
        self,
        origin: Origin,
        work: impl FnOnce(&Job<'_>) -> Result<Outcome, boundary_supervisor::Error>,
    ) -> Result<Finished, Error> {
        let (runtime, catalog) = (self.probes.runtime()?, self.probes.catalog());
        let launcher = self.sandbox.launcher()?;
        let session = self.session(launcher.as_ref())?;
        let key_checks = match (&launcher, self.key) {
            (Some(_), Some(_)) => Spec::from_text("key.kdl", KEY_RULES, self.probes)?.plan.checks,
            _ => Vec::new(),
        };
        let heading = Heading {
            run_id: self.run_id,
            warnings: self.spec.warning_lines(),
            plan: self.spec.plan,
            labels: self.labels,
            started_at: humantime::format_rfc3339_millis(session.started).to_string(),
            release: env!("CARGO_PKG_VERSION").into(),
            probes: self.probes.builtin_digest().into(),
            bundles: self.probes.uses(),
            is_supervised: launcher.is_some(),
            launcher: launcher.as_ref().map(|launcher| launcher.line.sandbox_name()),
            key: self.key.map(|key| key.public().id().to_owned()),
            is_attached: launcher.as_ref().is_some_and(Launcher::is_attached),
        };
        let driving = launcher.as_ref().and_then(Launcher::driving).cloned();
        let outcome = work(&Job {
            judge: Judge { runtime: &runtime, catalog },
            heading: &heading,
            session,
            launcher,
            environment: self.sandbox.environment,
            settle: self.settle,
            is_gated: true,
            key_checks,
            on_wait: self.on_wait,
        })?;
        let mut finished =
            Finished { sources: self.spec.sources, ..finish(origin, heading, outcome, self.key, catalog) };
        finished.report.coding_agent = driving.as_deref().map(coding_agent::describe);
        Ok(finished)
    }

    fn session(&self, launcher: Option<&Launcher>) -> Result<Session, Error> {
        let session = Session::new(self.sandbox.timeout, launcher.is_some());
        let mut session = session.map_err(Error::because("there is no randomness for a nonce"))?;
        if let Some(launcher) = launcher {
            self.inputs().iter().for_each(|file| session.own("spec", file));
            self.key_files.iter().for_each(|file| session.own("key", file));
            self.state_directory.iter().for_each(|directory| session.own("journal", directory));
            std::env::current_exe().iter().for_each(|file| session.own("binary", file));
            launcher.line.files().iter().for_each(|file| session.own("launcher", file));
            launcher.driving().into_iter().for_each(|driving| coding_agent::prepare(&mut session, driving));
            launcher.definition.files.iter().for_each(|file| session.own("definition", file));
        }
        Ok(session)
    }
}
