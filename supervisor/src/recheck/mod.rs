//! `run --every`: repeats the gate's checks on a thread of their own while the agent runs, and once more after it.

mod history;
mod rounds;

use std::sync::mpsc;
use std::time::Duration;

use boundary_host::{Handover, Kernel, Session, wire};

use crate::agent::{Ended, Guard, Link};
use crate::error::Error;
use crate::gate::{self, Checks};
use crate::job::{Job, Outcome};
use crate::process::Process;
use crate::signals;
use history::History;
use rounds::{Answering, Rounds};

/// Probes run on this stack.
const STACK_BYTES: usize = 4 << 20;

pub(crate) struct Rechecks {
    every: Duration,
    session: Session,
    answering: Answering,
    link: Option<Link>,
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::Setup(format!("--every cannot start its checks, so the agent was not started: {error}"))
}

fn handover(session: &Session, gate: &Outcome) -> Handover {
    let exchanges = gate.judged.transcripts.values().flatten();
    Handover::new(session, exchanges.map(|exchange| &**exchange))
}

impl Rechecks {
    /// Whatever this process starts from now on counts as the agent's.
    pub fn inside(job: &Job<'_>, every: Duration, gate: &Outcome) -> Self {
        Self { every, session: handover(&job.session, gate).inside(), answering: Answering::Here, link: None }
    }

    /// `session` is the one that the gate used.
    pub fn supervised(session: &Session, patience: Duration, every: Duration, gate: &Outcome) -> Result<Self, Error> {
        let handover = handover(session, gate);
        let session = handover.outside();
        let reason = "a stopped worker also shows by its silence";
        let worker =
            Kernel::run_setting_doubts_aside(reason, |kernel| Process::of(kernel, session.find_worker(kernel)?));
        let (channel, far) = wire::pair().map_err(cannot_start)?;
        let answering = Answering::Worker { channel: Some(Box::new(far)), patience };
        Ok(Self { every, session, answering, link: Some(Link { channel, handover, worker }) })
    }
}

/// Runs the agent. With `rechecks`, the gate's `outcome` becomes that of the whole interval.
pub(crate) fn during(
    rechecks: Option<Rechecks>,
    job: &Job<'_>,
    outcome: &mut Outcome,
    run_agent: impl FnOnce(Option<&mut Guard>) -> Ended,
) -> Result<Ended, Error> {
    let Some(Rechecks { every, session, answering, link }) = rechecks else { return Ok(run_agent(None)) };
    let (alarm, alarms) = mpsc::channel();
    let (last_round, agents_end) = mpsc::channel();
    let mut history = History::new(every, outcome.judged.clone());
    let rounds = Rounds { checks: Checks::of(job), every, session, answering, alarm, agents_end };
    let (ended, has_stopped_agent, lapse) = std::thread::scope(|scope| {
        // It is dropped before the scope waits for the thread.
        let mut guard = Guard::new(link, alarms, last_round);
        let repeat = || rounds.repeat(&mut history);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        signals::while_blocked(signals::all_caught(), || thread.spawn_scoped(scope, repeat)).map_err(cannot_start)?;
        let ended = run_agent(Some(&mut guard));
        Ok::<_, Error>((ended, guard.has_stopped_agent, guard.lapse))
    })?;
    if let Some(lapse) = lapse {
        history.doubt = Some(lapse.into());
    }
    let mount_warning = gate::mount_warning(job, outcome);
    history.conclude(outcome, has_stopped_agent, mount_warning.as_ref());
    Ok(ended)
}
