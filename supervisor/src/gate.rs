//! The gate: every check that comes before the agent.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use boundary_compiler::{Check, Phase};
use boundary_host::wire::{Channel, Kind, Ready};
use boundary_host::{Live, Remote, Session};
use boundary_launchers::Mishap;
use boundary_protocol::text::count;
use boundary_protocol::{Host, Side, Vantage, Worker};
use boundary_report::Decision;

use crate::attach::{WithTools, attach};
use crate::error::Error;
use crate::job::{Job, Judge, Outcome};
use crate::launch::{Attachment, Launcher, child};
use crate::settle::settle;

/// `boundary check`.
pub fn check(job: &Job<'_>) -> Result<Outcome, Error> {
    if job.environment.is_restricted() && !job.launcher.as_ref().is_some_and(Launcher::starts_a_program) {
        return Err(Error::Setup("--pass-env and --clean-env need --via here, since nothing else is started".into()));
    }
    let Some(launcher) = &job.launcher else { return Ok(inside(job)) };
    before_launch(job);
    match &launcher.attachment {
        Some(attachment) => check_attached(job, launcher, attachment),
        None => check_launched(job, launcher),
    }
}

fn check_launched(job: &Job<'_>, launcher: &Launcher) -> Result<Outcome, Error> {
    let (mut channel, ends) = Launcher::channel(&job.session)?;
    let mut process = {
        let mut command = Command::new(&launcher.words[0]);
        job.environment.apply(&mut command);
        ends.attach(command.args(&launcher.words[1..]).env("BOUNDARY_RUN_ID", &job.heading.run_id));
        command.spawn().map_err(|error| launcher.cannot_start(&error))?
    };

    let greeted = launcher.greet(&mut channel, || child::exit_code(&mut process), job.on_wait);
    let ready = greeted.inspect_err(|_| child::end(&mut process))?;
    let (mut outcome, is_sound) = supervised(job, launcher, &mut channel, ready);
    release(&mut channel);
    // A launcher needs a moment to remove its container.
    let has_exited = child::await_exit(&mut process, &mut channel, Duration::from_secs(if is_sound { 5 } else { 0 }));
    child::end(&mut process);
    if !has_exited && let Some(remains) = launcher.line.hint(Mishap::Outlived) {
        outcome.judged.warnings.push(format!("the launcher `{}` had to be ended, so {remains}", launcher.name()));
    }
    Ok(outcome)
}

fn check_attached(job: &Job<'_>, launcher: &Launcher, attachment: &Attachment) -> Result<Outcome, Error> {
    let (mut channel, agent) = attach(job, launcher, attachment)?;
    let ready = launcher.await_ready(&mut channel)?;
    let (outcome, _) = supervised(job, launcher, &mut channel, ready);
    release(&mut channel);
    if let Some(agent) = agent {
        agent.finish(&mut channel);
    }
    Ok(outcome)
}

fn release(channel: &mut Channel) {
    log::debug!(target: "worker", "released");
    channel.send(Kind::Release, &[]);
    channel.hang_up();
}

pub(crate) fn before_launch(job: &Job<'_>) {
    boundary_host::restore_descriptor_limit();
    crate::signals::keep_exit_codes();
    let mut dated = job.judge.catalog.kinds().filter(|kind| kind.dated);
    if dated.any(|kind| job.heading.plan.checks.iter().any(|check| kind.is(&check.probe))) {
        job.session.await_file_clock();
    }
}

pub(crate) fn inside(job: &Job<'_>) -> Outcome {
    let checks = Checks::of(job);
    let (outcome, _) = settle(job.settle, job.on_wait, || (checks.run_here(&job.session, job.on_wait), None));
    // boundary is the worker, so whatever it can read the agent can.
    with_worker(job, boundary_host::describe_worker(None), Outcome { key_exposed: Some(true), ..outcome })
}

/// The supervisor's session, once it knows its worker.
pub(crate) fn session_with(job: &Job<'_>, ready: &Ready) -> Session {
    Session { match_by_stamp: ready.needs_stamps, fingerprints: ready.fingerprints.clone(), ..job.session.clone() }
}

/// Also returns whether the worker is still there.
pub(crate) fn supervised(job: &Job<'_>, launcher: &Launcher, channel: &mut Channel, ready: Ready) -> (Outcome, bool) {
    log::debug!(target: "worker", "ready, as UID {}", ready.worker.user.uid);
    let (session, checks) = (session_with(job, &ready), Checks::of(job));
    let run_round = || checks.run_over(channel, &session, launcher.patience, job.on_wait);
    let (mut outcome, failure) = settle(job.settle, job.on_wait, run_round);
    if let Some(failure) = &failure {
        log::debug!(target: "worker", "stopped answering during the gate");
        outcome.judged.warnings.push(format!("{failure}{}", launcher.last_words(channel)));
    }
    (with_worker(job, ready.worker, outcome), failure.is_none())
}

fn with_worker(job: &Job<'_>, worker: Worker, outcome: Outcome) -> Outcome {
    let definition = job.launcher.as_ref().map(|launcher| launcher.definition.lines.clone()).unwrap_or_default();
    Outcome { worker: Worker { definition, ..worker }, ..outcome }
}

/// The gate's checks, together with those of the signing key. Unlike a job, they can go to another thread.
pub(crate) struct Checks<'a> {
    judge: Judge<'a>,
    run_id: &'a str,
    supervised: bool,
    /// Present if an agent is driven.
    attachment: Option<&'a Attachment>,
    gate: Vec<(usize, &'a Check)>,
    key: Vec<(usize, &'a Check)>,
}

impl<'a> Checks<'a> {
    pub fn of(job: &'a Job<'_>) -> Self {
        Self {
            judge: job.judge,
            run_id: &job.heading.run_id,
            supervised: job.launcher.is_some(),
            attachment: job.launcher.as_ref().and_then(|it| it.attachment.as_ref()).filter(|it| it.agent.is_some()),
            gate: job.checks(Phase::Gate),
            key: job.key_checks.iter().enumerate().collect(),
        }
    }

    /// Runs them once, in this process.
    pub fn run_here(&self, session: &Session, on_wait: &dyn Fn(&str)) -> Outcome {
        self.run(Arc::new(Live::new(Side::Inside, session)), on_wait)
    }

    fn run(&self, host: Arc<dyn Host>, on_wait: &dyn Fn(&str)) -> Outcome {
        let all = [&self.gate[..], &self.key[..]].concat();
        let show = |left: usize| on_wait(&format!("waiting on {}", count(left, "check")));
        let vantage = Vantage::new(self.supervised, self.attachment.is_some());
        let mut observed = self.judge.runtime.observe(&all, vantage, &host, &show);
        let key = self.judge.decide(self.run_id, self.supervised, observed.split_off(observed.len() - self.key.len()));
        let key_exposed = Some(key.results.iter().any(|result| result.decision != Decision::Deny));
        let judged = self.judge.decide(self.run_id, self.supervised, observed);
        Outcome { judged, key_exposed, ..Outcome::default() }
    }

    /// The same in a worker. Also returns why the conversation broke down, if it did.
    pub fn run_over(
        &self,
        channel: &mut Channel,
        session: &Session,
        patience: Duration,
        on_wait: &dyn Fn(&str),
    ) -> (Outcome, Option<String>) {
        let remote = Arc::new(Remote::new(std::mem::take(channel), session, patience));
        let host: Arc<dyn Host> = match self.attachment {
            Some(attachment) => Arc::new(WithTools::new(remote.clone(), attachment.clone())),
            None => remote.clone(),
        };
        let outcome = self.run(host, on_wait);
        let (returned, failure) = Arc::into_inner(remote).expect("the runtime has let go of its host").finish();
        *channel = returned;
        (outcome, failure)
    }
}
