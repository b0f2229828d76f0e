//! A signal ends a drill only once it has cleared up.

use std::io;
use std::process::Child;
use std::time::Duration;

use boundary_host::poll;
use rustix::event::PollFlags;

use crate::error::Error;
use crate::process;
use crate::signals::Signals;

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
    pub fn wait_for(&mut self, mut supervisor: Child) -> io::Result<()> {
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

/// Ends as the signal would have ended it, so that a shell's loop around the drill stops too.
pub(super) fn end_by(signal: i32) -> ! {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    process::send(std::process::id(), signal);
    // The kernel drops that signal for a namespace's first process.
    std::process::exit(128 + signal)
}
