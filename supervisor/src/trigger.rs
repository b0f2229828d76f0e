//! Which fault a cell of a drill injects, and when. A checkpoint prints a mark on its standard error, the one
//! channel that reaches the supervisor from the agent and from a launcher's script alike.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{process, signals};

/// The last is after the agent is killed, and before the supervisor has recorded that.
pub const POINTS: [&str; 5] =
    ["child-detached", "browser-launched", "credential-mounted", "network-leased", "agent-killed"];
pub(crate) const FAULTS: [Fault; 3] = [Fault::Crash, Fault::Timeout, Fault::SupervisorKilled];
pub(crate) const CELL_VARIABLE: &str = "BOUNDARY_DRILL_CELL";
const VARIABLE: &str = "BOUNDARY_DRILL";
const MARK: &str = "boundary: drill checkpoint reached";
/// In the variable: the checkpoint is the agent's, and waits there for the fault.
const HOLD: &str = "hold";
/// A launcher marks its point before there is an agent. The fault comes once the agent has run this long.
const AFTER_LAUNCHER: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fault {
    Crash,
    Timeout,
    SupervisorKilled,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::SupervisorKilled => "supervisor-killed",
        }
    }
}

/// One cell's instructions. Its supervisor may have to be killed, so each cell is a process of its
/// own: the same command line, with this in its environment.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Names this drill's decoys.
    pub drill: String,
    pub run_id: String,
    /// The checkpoint at which to inject the fault. With none, as soon as the agent runs.
    pub(crate) checkpoint: Option<String>,
    pub(crate) fault: Fault,
    pub(crate) is_late: bool,
    /// This is no cell: the stand-in only removes its decoys from a sandbox that outlives its runs.
    pub(crate) is_tidying: bool,
    pub(crate) state: PathBuf,
}

impl Assignment {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&std::env::var(CELL_VARIABLE).ok()?).ok()
    }

    /// Created when the fault is injected.
    pub(crate) fn injection_record(&self) -> PathBuf {
        self.state.join("injected")
    }

    /// Has the error with which the cell's run ended.
    pub(crate) fn failure_record(&self) -> PathBuf {
        self.state.join("failure")
    }
}

/// `boundary checkpoint NAME`. Outside a drill, or at any other point, it does nothing.
pub fn checkpoint(name: &str) {
    let armed = std::env::var(VARIABLE).unwrap_or_default();
    if armed.split(',').any(|point| point == name) {
        eprintln!("{MARK}");
        // If the agent is killed, this must not linger and be taken for something that it left.
        let parent = rustix::process::getppid();
        let patience = Duration::from_secs(if armed.split(',').any(|word| word == HOLD) { 20 } else { 0 });
        process::wait_until(patience, || rustix::process::getppid() != parent);
    }
}

pub(crate) struct Trigger {
    assignment: Assignment,
    /// The end of the output so far, in case a mark comes in two pieces.
    tail: Vec<u8>,
    due: Option<Instant>,
    has_injected: bool,
}

impl Trigger {
    pub fn new(assignment: Assignment) -> Self {
        Self { assignment, tail: Vec::new(), due: None, has_injected: false }
    }

    pub fn variable(&self, for_agent: bool) -> (String, String) {
        let words = self.assignment.checkpoint.iter().map(String::as_str).chain(for_agent.then_some(HOLD));
        (VARIABLE.into(), words.collect::<Vec<_>>().join(","))
    }

    fn finds_mark(&mut self, bytes: &[u8]) -> bool {
        self.tail.extend(bytes);
        let is_marked = memchr::memmem::find(&self.tail, MARK.as_bytes()).is_some();
        self.tail.drain(..self.tail.len().saturating_sub(MARK.len() - 1));
        is_marked
    }

    pub fn scan_agent_output(&mut self, bytes: &[u8]) {
        if self.finds_mark(bytes) {
            self.due = Some(Instant::now());
        }
    }

    /// The fault to inject now, given what else the launcher has printed.
    pub fn due(&mut self, noise: &[u8]) -> Option<Fault> {
        if self.finds_mark(noise) || self.assignment.checkpoint.is_none() {
            self.due.get_or_insert(Instant::now() + AFTER_LAUNCHER);
        }
        self.due.filter(|&due| !self.has_injected && Instant::now() >= due)?;
        self.record_injection();
        if self.assignment.fault == Fault::SupervisorKilled && !self.assignment.is_late {
            signals::end_by(libc::SIGKILL);
        }
        Some(self.assignment.fault)
    }

    /// The agent has ended, and nothing is on record yet.
    pub fn after_agent(&mut self) {
        // An agent that ended by itself can no longer crash or time out, but its supervisor can still die.
        if self.due.is_some() && self.assignment.fault == Fault::SupervisorKilled {
            self.record_injection();
            signals::end_by(libc::SIGKILL);
        }
    }

    fn record_injection(&mut self) {
        self.has_injected = true;
        drop(std::fs::write(self.assignment.injection_record(), ""));
    }
}
