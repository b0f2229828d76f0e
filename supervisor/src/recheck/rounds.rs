//! When to check again, and when to raise the alarm.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use boundary_host::Session;
use boundary_host::wire::Channel;
use boundary_report::CheckResult;

use super::history::History;
use crate::agent::Alarm;
use crate::gate::Checks;

/// An UNKNOWN, or an `allow` that fails, may be a passing fault. It counts once this many rounds in a row have one.
const ROUNDS_TO_PERSIST: u32 = 3;

pub(super) struct Rounds<'a> {
    pub checks: Checks<'a>,
    pub every: Duration,
    /// Otherwise only a violated `deny` raises the alarm.
    pub is_strict: bool,
    pub is_checking: Arc<AtomicBool>,
    pub session: Session,
    /// The channel to the worker, if there is one, and how long it may be silent.
    pub worker: Option<(Channel, Duration)>,
    pub alarm: Sender<Alarm>,
    /// A message asks for the last round. If the sender goes without one, none can be made.
    pub agents_end: Receiver<()>,
}

impl Rounds<'_> {
    pub fn repeat(mut self, history: &mut History) {
        let mut pause = self.every;
        let mut has_agent_ended = false;
        let mut unproven_rounds = 0;
        loop {
            if has_agent_ended {
                std::thread::sleep(pause);
            } else {
                match self.agents_end.recv_timeout(pause) {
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
                Some((channel, patience)) => self.checks.run_over(channel, &self.session, *patience, &|_| {}),
                None => (self.checks.run_here(&self.session, &|_| {}), None),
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
                    let _ = self.alarm.send(Alarm::WorkerLost);
                }
                return;
            }
            if is_breached || unproven_rounds >= ROUNDS_TO_PERSIST {
                let _ = self.alarm.send(Alarm::Breach);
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
