//! Repeats the gate's checks on a thread of their own while the agent runs, and once more after it.

mod every;
mod history;
mod rounds;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use boundary_host::wire::Channel;
use boundary_host::{Handover, Kernel, Session};

use crate::agent::{Ended, Guard, Link};
use crate::error::Error;
use crate::gate::Checks;
use crate::job::{Job, Outcome};
use crate::process::Process;
use crate::signals;
pub use every::Every;
use history::History;
use rounds::Rounds;

/// Probes run on this stack.
const STACK_BYTES: usize = 4 << 20;

pub(crate) struct Rechecks {
    every: Duration,
    is_strict: bool,
    session: Session,
    worker: Option<(Channel, Duration)>,
    link: Link,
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
    pub fn inside(job: &Job<'_>, every: Duration, gate: &Outcome) -> Self {
        let session = handover(&job.session, gate).inside();
        Self { every, is_strict: true, session, worker: None, link: Link::default() }
    }

    /// `session` is the one that the gate used.
    pub fn supervised(
        session: &Session,
        patience: Duration,
        (every, is_strict): (Duration, bool),
        gate: &Outcome,
    ) -> Result<Self, Error> {
        let mut handover = handover(session, gate);
        handover.is_strict = is_strict;
        let session = handover.outside();
        let reason = "a stopped worker also shows by its silence";
        let worker =
            Kernel::run_setting_doubts_aside(reason, |kernel| Process::of(kernel, session.find_worker(kernel)?));
        let (channel, far) = Channel::pair().map_err(cannot_start)?;
        let last_wait = (!is_strict).then(|| patience.saturating_add(session.timeout));
        let link = Link { channel, handover: Some(handover), worker, last_wait, is_checking: Arc::default() };
        // A round that was given up would leave its answers to the next. So a lenient one waits while the agent runs.
        let patience = if is_strict { patience } else { Duration::MAX };
        Ok(Self { every, is_strict, session, worker: Some((far, patience)), link })
    }
}

/// Runs the agent. With `rechecks`, the gate's `outcome` becomes that of the whole interval.
pub(crate) fn during(
    rechecks: Option<Rechecks>,
    job: &Job<'_>,
    outcome: &mut Outcome,
    run_agent: impl FnOnce(Option<&mut Guard>) -> Ended,
) -> Result<Ended, Error> {
    let Some(Rechecks { every, is_strict, session, worker, link }) = rechecks else { return Ok(run_agent(None)) };
    let (alarm, alarms) = mpsc::channel();
    let (last_round, agents_end) = mpsc::channel();
    let mut history = History::new(every, is_strict, outcome.judged.clone());
    let is_checking = Arc::clone(&link.is_checking);
    let rounds = Rounds { checks: Checks::of(job), every, is_strict, is_checking, session, worker, alarm, agents_end };
    let (ended, has_stopped_agent, lapse) = std::thread::scope(|scope| {
        // It is dropped before the scope waits for the thread.
        let mut guard = Guard::new(link, alarms, last_round);
        let repeat = || rounds.repeat(&mut history);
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
