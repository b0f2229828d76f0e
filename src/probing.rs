//! What `check`, `run` and `drill` share: from arguments to a `Job`, and from its outcome to a report.

use std::path::Path;
use std::time::Duration;

use boundary_compiler::{Check, Loaded, Plan, Source};
use boundary_host::Session;
use boundary_protocol::hex;
use boundary_report::merge::Digest;
use boundary_report::{Report, pieces};
use boundary_runtime::Runtime;
use boundary_signing::PrivateKey;
use boundary_supervisor::{Environment, Heading, Job, Judge, Launcher, Outcome};

use crate::failure::Failure;
use crate::late_reports::LateReports;
use crate::outlets::Outlets;
use crate::output::{Stream, progress::Progress};
use crate::reporting::{self, Finished, Origin};
use crate::specs::{self, Spec};
use crate::trust::Probes;
use crate::{args, files, keys, launching};

pub struct Probing<'a> {
    arguments: &'a args::Probing,
    origin: Origin,
    run_id: String,
    pub probes: Probes,
    /// The texts that the plan was compiled from.
    pub sources: Vec<Source>,
    /// The compiler's.
    warnings: Vec<String>,
    environment: Environment,
    runtime: Runtime,
    key_source: keys::Source,
    key: Option<PrivateKey>,
    outlets: Outlets,
}

pub fn random_name() -> Result<String, String> {
    boundary_host::random_bytes::<8>()
        .map(|bytes| hex(&bytes))
        .map_err(|error| format!("there is no randomness for a run ID: {error}"))
}

fn session(timeout: Duration, supervised: bool) -> Result<Session, String> {
    Session::new(timeout, supervised).map_err(|error| format!("there is no randomness for a nonce: {error}"))
}

impl<'a> Probing<'a> {
    /// Finds every mistake that can be found before anything is launched. The plan is for `perform`.
    pub fn prepare(arguments: &'a args::Probing, origin: Origin) -> Result<(Self, Plan), Failure> {
        let probes = Probes::load(&arguments.compiling.bundles)?;
        Self::prepare_spec(arguments, probes, specs::read(&arguments.spec)?, origin)
    }

    /// Checks a spec that is no file once, and gives the report. `survey` and `init` start from that.
    pub fn look(launching: args::Launching, rules: &str) -> Result<Report, Failure> {
        let arguments = args::Probing { launching, ..args::Probing::default() };
        let root = specs::from_text("the survey", format!("boundary \"survey\" version=1\n{rules}\n"));
        let (probing, plan) =
            Probing::prepare_spec(&arguments, Probes::load(&arguments.compiling.bundles)?, root, Origin::Check)?;
        Ok(probing.perform(plan, |job| boundary_supervisor::check(job).map_err(Failure::from))?.report)
    }

    fn prepare_spec(
        arguments: &'a args::Probing,
        probes: Probes,
        root: Loaded,
        origin: Origin,
    ) -> Result<(Self, Plan), Failure> {
        let Spec { plan, sources, warnings } = specs::require(root, &arguments.compiling.var, &probes.catalog)?;
        let run_id = arguments.run_id.clone().map_or_else(random_name, Ok)?;
        let report = arguments.report.as_deref().filter(|_| origin != Origin::DrillCell);
        let outputs = if origin == Origin::DrillCell { &args::Outputs::default() } else { &arguments.outputs };
        if arguments.log_safe && arguments.report.as_deref() != Some(Path::new("-")) {
            return Err("--log-safe is for a report that is printed, so it needs `--report -`".to_owned().into());
        }
        let outlets = Outlets::open(report, arguments.log_safe, outputs, &run_id, &inputs(arguments, &plan))?;
        if matches!(origin, Origin::Run | Origin::Drill) {
            outlets.vacate()?;
        }
        let environment = environment(&arguments.launching)?;
        let key_source = keys::Source::find(arguments.key.as_deref());
        let key = report.map(|_| key_source.load()).transpose()?;
        let runtime = probes.runtime()?;
        Ok((
            Self {
                arguments,
                origin,
                run_id,
                runtime,
                probes,
                sources,
                warnings,
                environment,
                key_source,
                key,
                outlets,
            },
            plan,
        ))
    }

    /// Nothing without `--report`.
    pub fn late_reports(&self) -> Option<LateReports<'_>> {
        Some(LateReports::new(self.arguments.report.as_deref()?, self.key.as_ref()?, &self.probes.catalog))
    }

    /// An agent would get the rest of it, and could read a file again from its start.
    pub fn has_key_on_stdin(&self) -> bool {
        self.key_source.is_on_stdin()
    }

    fn session(&self, plan: &Plan) -> Result<Session, String> {
        let mut session = session(self.arguments.launching.timeout, self.arguments.launching.is_supervised())?;
        if self.arguments.launching.is_supervised() {
            let inputs = inputs(self.arguments, plan);
            inputs.into_iter().filter(|file| file.exists()).for_each(|file| session.own("spec", file));
            self.key_source.files().iter().for_each(|file| session.own("key", file));
            files::state_directory(&self.arguments.state)
                .iter()
                .for_each(|directory| session.own("journal", directory));
            std::env::current_exe().iter().for_each(|file| session.own("binary", file));
            launching::files(&self.arguments.launching).iter().for_each(|file| session.own("launcher", file));
        }
        Ok(session)
    }

    /// The key's file, and any parent process that still has `BOUNDARY_KEY`.
    fn key_checks(&self) -> Result<Vec<Check>, Failure> {
        if self.key.is_none() || !self.arguments.launching.is_supervised() {
            return Ok(Vec::new());
        }
        let text =
            "boundary \"key\"\nfilesystem { deny read \"$boundary.key\"; }\nidentity { deny env \"BOUNDARY_KEY\"; }";
        Ok(specs::require(specs::from_text("key.kdl", text.into()), &[], &self.probes.catalog)?.plan.checks)
    }

    /// Does one job, and returns its report and evidence.
    pub fn perform<E: From<Failure>>(
        &self,
        plan: Plan,
        work: impl FnOnce(&Job<'_>) -> Result<Outcome, E>,
    ) -> Result<Finished, E> {
        let session = self.session(&plan).map_err(Failure::from)?;
        let launcher = launching::launcher(&self.arguments.launching)?;
        let heading = self.heading(plan, &session, launcher.as_ref());
        let progress = Progress::new();
        let job = Job {
            judge: Judge { runtime: &self.runtime, catalog: &self.probes.catalog },
            plan: &heading.plan,
            run_id: &self.run_id,
            heading: &heading,
            session,
            launcher,
            environment: self.environment.clone(),
            settle: self.arguments.settle.unwrap_or_default(),
            is_gated: true,
            key_checks: self.key_checks()?,
            on_wait: &|what| progress.show(what),
        };
        let outcome = work(&job)?;
        Ok(reporting::finish(self.origin, heading, outcome, self.key.as_ref(), &self.probes.catalog))
    }

    fn heading(&self, plan: Plan, session: &Session, launcher: Option<&Launcher>) -> Heading {
        Heading {
            run_id: self.run_id.clone(),
            plan,
            labels: self.arguments.label.iter().cloned().collect(),
            started_at: humantime::format_rfc3339_millis(session.started).to_string(),
            release: env!("CARGO_PKG_VERSION").into(),
            probes: self.probes.builtin_digest().into(),
            bundles: self.probes.uses(),
            is_supervised: launcher.is_some(),
            launcher: launcher.map(Launcher::sandbox_name),
            warnings: self.warnings.clone(),
            key: self.key.as_ref().map(|key| key.public().id().to_owned()),
            is_attached: launcher.is_some_and(Launcher::is_attached),
        }
    }

    /// With `--log-safe`, the lines of a signed summary of the report.
    pub fn summary(&self, report: Report) -> Option<String> {
        let key = self.key.as_ref().filter(|_| self.arguments.log_safe)?;
        Some(pieces::split(&Digest::of(report).sign(key)))
    }

    /// For a process that is about to end, which freeing each check's strings would only delay.
    pub fn leave(self, finished: Finished) {
        std::mem::forget((self, finished));
    }

    /// Writes the signed report and each `--output`, and prints `--format` to `stream`.
    pub fn publish(&self, finished: &Finished, stream: Stream) -> Result<(), Failure> {
        Ok(self.outlets.publish(finished, self.key.as_ref(), &self.sources, stream)?)
    }
}

fn environment(launching: &args::Launching) -> Result<Environment, Failure> {
    if launching.pass_env.is_empty() && !launching.clean_env {
        return Ok(Environment::default());
    }
    Ok(Environment::only(&launching.pass_env)?)
}

/// The files that say what to check: specs, bundles and trusted keys.
fn inputs<'a>(arguments: &'a args::Probing, plan: &'a Plan) -> Vec<&'a Path> {
    let bundles = &arguments.compiling.bundles;
    let specs = plan.sources.iter().map(|source| Path::new(&source.name));
    specs.chain(bundles.bundle.iter().chain(&bundles.trust).map(|file| file.as_path())).collect()
}
