//! One run of a drill, in a process of its own.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use boundary_host::poll;
use boundary_report::{Cleanup, Teardown};
use rustix::event::PollFlags;

use super::stand_in::SANDBOX_LASTS;
use crate::error::Error;
use crate::job::{Job, Judged};
use crate::journal::{Entry, Journal};
use crate::process;
use crate::recover::recover;
use crate::signals::Signals;
use crate::trigger::{Assignment, CELL_VARIABLE};

/// Our own lines in a run's log that say why it never got to its point. The agent's lines may hold secrets.
const CAUSES: [&str; 2] = ["stand-in:", "cannot start the agent `"];
const NEVER_REACHED: &str = "the point was never reached; mark it with `boundary checkpoint`";

pub(super) struct Drilled {
    pub teardown: Teardown,
    pub judged: Judged,
    /// Whether the fault was injected.
    pub reached: bool,
    /// The stand-in found the decoys of an earlier cell.
    pub sandbox_lasts: bool,
}

/// A signal ends a drill only once it has cleared up.
pub(super) struct Interruption {
    signals: Signals,
    /// The first signal that asked the drill to end.
    pub signal: Option<i32>,
}

impl Interruption {
    pub fn catch() -> Result<Self, Error> {
        Ok(Self { signals: Signals::set_up()?, signal: None })
    }

    /// Whether a signal has asked the drill to end since the last look.
    pub fn has_just_come(&mut self) -> bool {
        let fresh = self.signals.take_forwarded().first().map(|caught| caught.signal);
        self.signal = self.signal.or(fresh);
        fresh.is_some()
    }

    /// Waits for a cell's supervisor, and kills it at a signal. Its keeper then ends the run, as for that fault.
    fn wait_for(&mut self, mut supervisor: Child) -> io::Result<()> {
        loop {
            if self.has_just_come() {
                supervisor.kill()?;
            }
            if supervisor.try_wait()?.is_some() {
                return Ok(());
            }
            // SIGCHLD ends this wait too.
            poll(&[(self.signals.descriptor(), PollFlags::IN)], Duration::from_secs(1));
        }
    }
}

pub(super) fn perform(
    job: &Job<'_>,
    spec: &Path,
    assignment: &Assignment,
    interruption: &mut Interruption,
) -> Result<Drilled, Error> {
    let journal = Journal::new(&assignment.state);
    std::fs::create_dir_all(&assignment.state).map_err(|error| journal.unusable(&error))?;
    let log = assignment.state.join("log");
    start(assignment, &log)
        .and_then(|supervisor| interruption.wait_for(supervisor))
        .map_err(|error| Error::Setup(format!("cannot start a run of the drill: {error}")))?;

    // A run that finished has its own record. For one that did not, this is the restarted supervisor.
    let recorded = match last_entry(&journal.directory(spec)).and_then(|entry| entry.teardown) {
        Some(recorded) => Some(recorded),
        None => recover(&journal, Some(spec), &[], job.judge, &|_, _| Ok(()))?
            .pop()
            .and_then(|run| Some((run.teardown?, run.judged))),
    };
    let (mut teardown, judged) = recorded.unwrap_or_else(|| (Teardown::unknown(&assignment.run_id), Judged::default()));
    let said = String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned();
    let reached = assignment.injection_record().exists();
    if !reached {
        let failure = std::fs::read_to_string(assignment.failure_record()).unwrap_or_default();
        let cause = said.lines().find_map(cause_in).or(failure.lines().next());
        teardown.doubt = Some(cause.unwrap_or(NEVER_REACHED).into());
        teardown.cleanup = teardown.cleanup.max(Cleanup::Unknown);
    }
    Ok(Drilled { teardown, judged, reached, sandbox_lasts: said.contains(SANDBOX_LASTS) })
}

fn start(assignment: &Assignment, log: &Path) -> io::Result<Child> {
    let mut command = Command::new(process::own_executable()?);
    command.args(std::env::args_os().skip(1)).env(CELL_VARIABLE, serde_json::to_string(assignment)?);
    boundary_host::restore_descriptor_limit();
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(std::fs::File::create(log)?).spawn()
}

fn cause_in(line: &str) -> Option<&str> {
    line.get(CAUSES.iter().find_map(|mark| line.find(mark))?..)
}

fn last_entry(directory: &Path) -> Option<Entry> {
    let files = directory.read_dir().ok()?.flatten().map(|file| file.path());
    files
        .filter(|file| file.extension().is_some_and(|ending| ending == "json" || ending == "done"))
        .find_map(|file| Entry::read(&file).ok())
}
