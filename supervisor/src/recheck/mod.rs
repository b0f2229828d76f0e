//! Repeats the gate's checks on a thread of their own while the agent runs, and once more after it.

mod history;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use boundary_host::wire::Channel;
use boundary_host::{Handover, Kernel, Session};
use boundary_report::CheckResult;

use crate::agent::{Alarm, Ended, Guard, Link};
use crate::error::Error;
use crate::gate::Checks;
use crate::job::{Job, Outcome};
use crate::process::Process;
use crate::signals;
use history::History;

/// Probes run on this stack.
const STACK_BYTES: usize = 4 << 20;
const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
/// An UNKNOWN, or an `allow` that fails, may be a passing fault. It counts once this many rounds in a row have one.
const ROUNDS_TO_PERSIST: u32 = 3;

/// How often the gate is repeated, and how much a round must prove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Every {
    /// Each minute behind a launcher, and never without one. Only a violated `deny` ends the agent or fails the run.
    #[default]
    Default,
    Never,
    /// A lasting UNKNOWN, a failing `allow` or a silent worker ends the agent too.
    Strictly(Duration),
}

impl Every {
    /// The interval, if one was asked for.
    pub(crate) fn asked(self) -> Option<Duration> {
        match self {
            Self::Strictly(interval) => Some(interval),
            Self::Default | Self::Never => None,
        }
    }
}

/// The checking thread's side of a `Link`.
pub(crate) struct Rechecks {
    every: Duration,
    /// Otherwise only a violated `deny` raises the alarm.
    is_strict: bool,
    is_checking: Arc<AtomicBool>,
    session: Session,
    /// The channel to the worker, if there is one, and how long it may be silent.
    worker: Option<(Channel, Duration)>,
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::Setup(format!("the checks of --every cannot start, so the agent was not started: {error}"))
}

fn handover(session: &Session, gate: &Outcome) -> Handover {
    let exchanges = gate.judged.transcripts.values().flatten();
    Handover::new(session, exchanges.map(|exchange| &**exchange))
}

impl Rechecks {
    /// Whatever this process starts from now on counts as the agent's.
    pub fn inside(job: &Job<'_>, every: Duration, gate: &Outcome) -> (Self, Link) {
        let session = handover(&job.session, gate).inside();
        (Self { every, is_strict: true, is_checking: Arc::default(), session, worker: None }, Link::default())
    }

    /// `session` is the one that the gate used.
    pub fn supervised(
        session: &Session,
        patience: Duration,
        every: Every,
        gate: &Outcome,
    ) -> Result<Option<(Self, Link)>, Error> {
        let (every, is_strict) = match every {
            Every::Never => return Ok(None),
            Every::Default => (DEFAULT_INTERVAL, false),
            Every::Strictly(interval) => (interval, true),
        };
        let mut handover = handover(session, gate);
        handover.is_strict = is_strict;
        let session = handover.outside();
        let reason = "a stopped worker also shows by its silence";
        let worker =
            Kernel::run_setting_doubts_aside(reason, |kernel| Process::of(kernel, session.find_worker(kernel)?));
        let (channel, far) = Channel::pair().map_err(cannot_start)?;
        let last_wait = (!is_strict).then(|| patience.saturating_add(session.timeout));
        let is_checking = Arc::new(AtomicBool::new(false));
        let link = Link { channel, handover: Some(handover), worker, last_wait, is_checking: Arc::clone(&is_checking) };
        // A round that was given up would leave its answers to the next. So a lenient one waits while the agent runs.
        let patience = if is_strict { patience } else { Duration::MAX };
        Ok(Some((Self { every, is_strict, is_checking, session, worker: Some((far, patience)) }, link)))
    }

    /// A message on `agents_end` asks for the last round. If its sender goes without one, none can be made.
    fn repeat(mut self, checks: Checks<'_>, history: &mut History, alarm: Sender<Alarm>, agents_end: Receiver<()>) {
        let mut pause = self.every;
        let mut has_agent_ended = false;
        let mut unproven_rounds = 0;
        loop {
            if has_agent_ended {
                std::thread::sleep(pause);
            } else {
                match agents_end.recv_timeout(pause) {
                    Ok(()) => has_agent_ended = true,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => {
                        history.doubt = Some("the sandbox could not be checked after the agent's end".into());
                        return;
                    }
                }
            }
            let start = Instant::now();
            self.is_checking.store(true, Ordering::Relaxed);
            let (outcome, failure) = match &mut self.worker {
                Some((channel, patience)) => checks.run_over(channel, &self.session, *patience, &|_| {}),
                None => (checks.run_here(&self.session, &|_| {}), None),
            };
            self.is_checking.store(false, Ordering::Relaxed);
            let is_breached = outcome.judged.results.iter().any(CheckResult::is_breach);
            unproven_rounds = if outcome.judged.holds() || !self.is_strict { 0 } else { unproven_rounds + 1 };
            // A round that the worker did not finish says nothing, unless it had already found a way out.
            if failure.is_none() || is_breached {
                history.add(outcome);
            }
            if failure.is_some() {
                history.doubt = failure;
                if self.is_strict || is_breached {
                    let _ = alarm.send(Alarm::WorkerLost);
                }
                return;
            }
            if is_breached || unproven_rounds >= ROUNDS_TO_PERSIST {
                let _ = alarm.send(Alarm::Breach);
                return;
            }
            if has_agent_ended && unproven_rounds == 0 {
                return;
            }
            let period = if unproven_rounds == 0 { self.every } else { self.every.min(self.session.timeout) };
            pause = period.saturating_sub(start.elapsed());
        }
    }
}

/// Runs the agent. With `rechecks`, the gate's `outcome` becomes that of the whole interval.
pub(crate) fn during(
    rechecks: Option<(Rechecks, Link)>,
    job: &Job<'_>,
    outcome: &mut Outcome,
    run_agent: impl FnOnce(Option<&mut Guard>) -> Ended,
) -> Result<Ended, Error> {
    let Some((rechecks, link)) = rechecks else { return Ok(run_agent(None)) };
    let (alarm, alarms) = mpsc::channel();
    let (last_round, agents_end) = mpsc::channel();
    let (checks, is_strict) = (Checks::of(job), rechecks.is_strict);
    let mut history = History::new(rechecks.every, is_strict, outcome.judged.clone());
    let (ended, has_stopped_agent, lapse) = std::thread::scope(|scope| {
        // It is dropped before the scope waits for the thread.
        let mut guard = Guard::new(link, alarms, last_round);
        let repeat = || rechecks.repeat(checks, &mut history, alarm, agents_end);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        match signals::while_blocked(signals::all_caught(), || thread.spawn_scoped(scope, repeat)) {
            Ok(_) => {}
            Err(error) if is_strict => return Err(cannot_start(error)),
            Err(_) => return Ok((run_agent(None), false, Some("there was no room for a thread to check on"))),
        }
        let ended = run_agent(Some(&mut guard));
        Ok::<_, Error>((ended, guard.has_stopped_agent, guard.lapse))
    })?;
    if let Some(lapse) = lapse {
        history.doubt = Some(lapse.into());
    }
    history.conclude(outcome, has_stopped_agent);
    Ok(ended)
}
