//! What ties a running agent to the checks of `run --every`, which are made on another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use boundary_host::Handover;
use boundary_host::wire::Channel;

use crate::process::{self, Process};

/// How often to look whether the worker has been stopped.
const WORKER_LOOK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alarm {
    /// The boundary does not hold, or is no longer proven.
    Breach,
    /// The worker will not pass on a signal either.
    WorkerLost,
}

/// The way from the checking thread to a worker. Without `--via` there is none, which is the default.
#[derive(Default)]
pub(crate) struct Link {
    pub channel: Channel,
    pub handover: Option<Handover>,
    /// If it runs on this kernel.
    pub worker: Option<Process>,
    /// Unless the checks are strict: how long the worker may be silent once the agent has ended.
    pub last_wait: Option<Duration>,
    /// Whether a round is under way.
    pub is_checking: Arc<AtomicBool>,
}

/// Dropping it ends the checks.
pub(crate) struct Guard {
    pub link: Link,
    alarms: Receiver<Alarm>,
    last_round: Sender<()>,
    looked_at_worker: Instant,
    pub has_stopped_agent: bool,
    /// Why the agent was not under guard to its end.
    pub lapse: Option<&'static str>,
}

impl Guard {
    pub fn new(link: Link, alarms: Receiver<Alarm>, last_round: Sender<()>) -> Self {
        Self { link, alarms, last_round, looked_at_worker: Instant::now(), has_stopped_agent: false, lapse: None }
    }

    pub(super) fn is_strict(&self) -> bool {
        self.link.last_wait.is_none()
    }

    /// Whether the worker's answers must get past the agent's output.
    pub(super) fn awaits_answers(&self) -> bool {
        self.is_strict() || self.link.is_checking.load(Ordering::Relaxed)
    }

    pub(super) fn alarm(&mut self) -> Option<Alarm> {
        if let Some(worker) = self.link.worker.filter(|_| self.looked_at_worker.elapsed() >= WORKER_LOOK) {
            self.looked_at_worker = Instant::now();
            if worker.is_stopped() {
                // If the checks are strict, it then finds that it has been hung up on, and ends the agent.
                process::send(worker.pid, libc::SIGCONT);
                self.lapse = Some("the worker was stopped by a signal");
                if self.is_strict() {
                    return Some(Alarm::WorkerLost);
                }
            }
        }
        self.alarms.try_recv().ok()
    }

    /// The agent has ended.
    pub(super) fn ask_for_last_round(&self) {
        let _ = self.last_round.send(());
    }
}
