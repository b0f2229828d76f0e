//! `boundary run`: the gate, then the agent in that same sandbox, then teardown.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use boundary_host::wire::{Channel, Kind};
use boundary_report::Cleanup;

use crate::agent::{self, Ended};
use crate::error::Error;
use crate::job::{Job, Outcome};
use crate::journal::{Entry, EntryLock, Journal};
use crate::keeper::{Keeper, Order};
use crate::launch::Launcher;
use crate::recheck::{self, Every, Rechecks};
use crate::recover::{OnClose, recover};
use crate::signals::Signals;
use crate::teardown::Watch;
use crate::trigger::Trigger;
use crate::{gate, process};

/// How long a launcher may take to remove its container after the worker has left.
const LAUNCHER_EXIT: Duration = Duration::from_secs(10);

pub struct Agent<'a> {
    pub words: &'a [OsString],
    pub deadline: Option<Duration>,
    /// How often to repeat the gate while the agent runs.
    pub every: Every,
    /// The spec's canonical path, which is what makes two runs "of one spec".
    pub spec: &'a Path,
    pub journal: &'a Journal,
    /// Told of the gate's results, before the agent starts.
    pub on_gate: &'a dyn Fn(&Outcome),
    /// Told of each earlier run that is closed on the way.
    pub on_close: OnClose<'a>,
}

/// If the gate refuses, the outcome has no agent.
pub fn run(job: &Job<'_>, agent: &Agent<'_>) -> Result<Outcome, Error> {
    let earlier = recover(agent.journal, Some(agent.spec), &[], job.judge, agent.on_close)?;
    let obstacles: Vec<String> =
        earlier.iter().filter(|run| !run.closed).map(|run| format!("\n  {}", run.obstacle)).collect();
    if !obstacles.is_empty() {
        return Err(Error::Refused(format!(
            "an earlier run of this spec is not known to be clean, so the agent was not started:{}",
            obstacles.concat()
        )));
    }
    perform(job, agent, None)
}

/// One run, whatever became of earlier ones.
pub(crate) fn perform(job: &Job<'_>, agent: &Agent<'_>, trigger: Option<&mut Trigger>) -> Result<Outcome, Error> {
    let lock =
        agent.journal.open(agent.spec, &job.session.nonce[16..]).map_err(|error| agent.journal.unusable(&error))?;
    let watch = Watch::begin(job, agent.journal.root());
    let run = Run { job, agent, lock, entry: Entry::new(&job.heading.run_id, agent.spec, watch) };
    match &job.launcher {
        Some(launcher) => run.supervised(launcher, trigger),
        None => run.inside(),
    }
}

struct Run<'a> {
    job: &'a Job<'a>,
    agent: &'a Agent<'a>,
    lock: EntryLock,
    entry: Entry,
}

impl Run<'_> {
    fn save(&self) -> Result<(), Error> {
        self.lock.write(&self.entry).map_err(|error| self.agent.journal.unusable(&error))
    }

    /// Adds the agent to the outcome, and keeps all that a report needs in case its end is never seen.
    fn record_gate(&mut self, gate: &mut Outcome) -> Result<(), Error> {
        self.entry.gate = Some(serde_json::value::to_raw_value(&gate.judged.results).expect("plain data serialises"));
        gate.agent = Some(boundary_report::Agent { name: self.agent_name(), exit_code: None, past_deadline: false });
        self.lock.write_draft(self.job.heading, gate).map_err(|error| self.agent.journal.unusable(&error))
    }

    fn start_keeper(
        &mut self,
        words: &[OsString],
        prepare: impl FnOnce(&mut std::process::Command),
    ) -> Result<Keeper, Error> {
        gate::before_launch(self.job);
        let keeper = Keeper::start(words, |command| {
            self.job.environment.apply(command);
            prepare(command.env("BOUNDARY_RUN_ID", &self.entry.run_id));
        });
        let keeper = keeper
            .map_err(|error| Error::Setup(format!("cannot start the process that keeps track of the run: {error}")))?;
        self.entry.watch.keeper = keeper.process;
        self.save().map(|()| keeper)
    }

    fn inside(mut self) -> Result<Outcome, Error> {
        let mut outcome = gate::inside(self.job);
        (self.agent.on_gate)(&outcome);
        if !outcome.judged.holds() {
            return Ok(outcome);
        }
        self.record_gate(&mut outcome)?;
        let signals = Signals::set_up()?;
        let rechecks = self.agent.every.asked().map(|every| Rechecks::inside(self.job, every, &outcome));
        let mut keeper = self.start_keeper(self.agent.words, |_| {})?;
        let ended = recheck::during(rechecks, self.job, &mut outcome, |guard| {
            let posts_sentry = guard.is_some();
            agent::watch(&mut keeper, &signals, self.agent.deadline, guard, |keeper| {
                let error = keeper.go(&self.lock.note(), Duration::ZERO, posts_sentry).err()?;
                eprintln!("boundary: cannot start the agent `{}`: {error}", self.agent_name());
                Some(process::spawn_exit_code(&error))
            })
        })?;
        self.finish(keeper, outcome, Some(ended))
    }

    fn supervised(mut self, launcher: &Launcher, mut trigger: Option<&mut Trigger>) -> Result<Outcome, Error> {
        let (job, (mut channel, ends)) = (self.job, Launcher::channel(&self.job.session)?);
        // In a group of its own, so that Ctrl-C reaches the agent and not the sandbox around it.
        let mut keeper = self.start_keeper(&launcher.words, |command| {
            ends.attach(command.process_group(0).envs(trigger.as_ref().map(|trigger| trigger.variable(false))));
        })?;
        let started = keeper.go(&self.lock.note(), Duration::from_secs(3), false);
        let greeted = started.map_err(|error| launcher.cannot_start(&error)).and_then(|()| {
            let exit_code = || {
                keeper.listen();
                keeper.exit_code
            };
            launcher.greet(&mut channel, exit_code, job.on_wait)
        });
        let ready = match greeted {
            Ok(ready) => ready,
            Err(error) => {
                channel.hang_up();
                return self.finish(keeper, Outcome::default(), None).and(Err(error));
            }
        };
        self.entry.watch.roots.extend(keeper.child);
        let session = gate::session_with(job, &ready);
        let guest = self.entry.watch.locate(&job.session, &ready);
        let (mut outcome, is_sound) = gate::supervised(job, launcher, &mut channel, ready);
        (self.agent.on_gate)(&outcome);
        let mut ended = None;
        if is_sound && outcome.judged.holds() {
            self.record_gate(&mut outcome)?;
            self.save()?;
            let signals = Signals::set_up()?;
            channel.seal().map_err(|error| Error::Setup(format!("there is no randomness for a key: {error}")))?;
            let variables = [("BOUNDARY_RUN_ID".into(), self.entry.run_id.clone())]
                .into_iter()
                .chain(trigger.as_ref().map(|trigger| trigger.variable(true)));
            log::debug!(target: "worker", "starting the agent");
            let rechecks = Rechecks::supervised(&session, launcher.patience, self.agent.every, &outcome)?;
            let end = recheck::during(rechecks, job, &mut outcome, |guard| {
                agent::relay(
                    &mut channel,
                    (&mut keeper, &signals),
                    (self.agent.words, variables.collect()),
                    self.agent.deadline,
                    trigger.as_deref_mut(),
                    guard,
                )
            })?;
            trigger.iter_mut().for_each(|trigger| trigger.after_agent());
            let was_given_up = outcome.interval.as_ref().is_some_and(|interval| interval.stopped_agent);
            if end.exit_code.is_none() && !was_given_up {
                outcome.judged.warnings.push(format!(
                    "the worker went away without saying how the agent ended{}",
                    launcher.last_words(&channel)
                ));
            }
            guest.into_iter().for_each(|worker| self.entry.watch.claim_orphans(worker));
            ended = Some(end);
        }
        let is_orderly = is_sound && ended.as_ref().is_none_or(|end| end.exit_code.is_some());
        dismiss(&mut channel, &mut keeper, is_orderly, ended.is_some());
        self.finish(keeper, outcome, ended)
    }

    fn agent_name(&self) -> String {
        boundary_launchers::program_name(&self.agent.words[0])
    }

    fn finish(mut self, mut keeper: Keeper, mut outcome: Outcome, ended: Option<Ended>) -> Result<Outcome, Error> {
        (self.job.on_wait)("");
        self.entry.watch.roots.extend(keeper.child);
        let (record, judged) = self.entry.watch.conclude(self.job.judge, &self.entry.run_id, Some(&mut keeper), &[]);
        let has_escaped = self.entry.watch.untraceable.is_some();
        self.entry.teardown = Some((record.clone(), judged.clone()));
        let mut recorded = self.lock.write(&self.entry);
        if outcome.interval.as_ref().is_some_and(|interval| interval.doubt.is_some()) {
            // `allow process` must not leave an agent running that has shaken off its checks.
            keeper.order(&Order::EndTree);
        }
        keeper.order(&Order::Release);
        if let Some(Ended { exit_code, past_deadline, lost }) = ended {
            log::debug!(target: "worker", "the agent has ended; its exit code is {exit_code:?}");
            outcome.agent = Some(boundary_report::Agent { name: self.agent_name(), exit_code, past_deadline });
            outcome.lost.extend(lost);
            outcome.judged.extend(judged);
            outcome.judged.warnings.extend(self.entry.watch.warnings());
            outcome.teardown = Some(record.clone());
        }
        if record.cleanup != Cleanup::Dirty && !has_escaped && !self.entry.watch.has_yet_to_see_all() {
            log::debug!(target: "teardown", "closing the run's journal entry");
            recorded = recorded.and(self.lock.close());
        } else if outcome.agent.is_some() {
            recorded = recorded.and(self.lock.write_draft(self.job.heading, &outcome));
        }
        // The findings must come out, whatever became of the journal.
        outcome.lost.extend(recorded.err().map(|error| self.agent.journal.loss(&error)));
        Ok(outcome)
    }
}

/// Lets the worker go, and gives the launcher time to clear up. A worker that is only hung up on
/// ends the agent's whole tree first.
fn dismiss(channel: &mut Channel, keeper: &mut Keeper, is_orderly: bool, shows_output: bool) {
    log::debug!(target: "worker", "{}", if is_orderly { "released" } else { "hung up on" });
    if is_orderly {
        channel.send(Kind::Release, &[]);
    }
    channel.hang_up();
    process::wait_on(keeper.news(), if is_orderly { LAUNCHER_EXIT } else { Duration::from_secs(2) }, || {
        keeper.listen();
        while channel.pump()
            && matches!(channel.decoder.next_frame(), Ok(None))
            && channel.decoder.noise.len() < 32 << 10
        {}
        let noise = std::mem::take(&mut channel.decoder.noise);
        drop(std::io::Write::write_all(&mut std::io::stderr(), if shows_output { &noise } else { &[] }));
        keeper.exit_code.is_some() || keeper.is_lost()
    });
    match keeper.exit_code {
        Some(code) => log::debug!(target: "launcher", "exited with code {code}"),
        None => log::debug!(target: "launcher", "has not been seen to exit"),
    }
}
