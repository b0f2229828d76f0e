//! The supervisor's end of a keeper.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};

use super::messages::{Connection, Event, Order};
use crate::process::{self, Process};
use crate::signals;

const UNIDENTIFIED: &str = "teardown has a doubt of its own if the keeper has children that it cannot find";

/// The supervisor's handle on a keeper. The keeper's standard error is the run's, so its steps are traced from here.
#[derive(Default)]
pub(crate) struct Keeper {
    connection: Option<Connection>,
    pub process: Option<Process>,
    pub child: Option<Process>,
    pub exit_code: Option<u8>,
    /// The kernel has said that the keeper has no child left.
    pub is_empty: bool,
    /// The keeper ended the run, because it went on while this process was stopped.
    pub found_unguarded: bool,
}

impl Keeper {
    /// Starts a keeper that will run `words` on `go`. `prepare` sets up what they inherit.
    pub fn start(words: &[OsString], prepare: impl FnOnce(&mut Command)) -> std::io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(process::own_executable()?);
        command.arg("keeper").arg(theirs.as_raw_fd().to_string()).args(words);
        prepare(&mut command);
        fcntl_setfd(&theirs, FdFlags::empty())?;
        // It inherits the mask, so Ctrl-C cannot end it before it has its handlers.
        let pid = signals::while_blocked(signals::FORWARDED, || command.spawn())?.id();
        log::debug!(target: "keeper", "started as pid {pid}");
        Ok(Self {
            connection: Some(Connection::new(ours.into())),
            process: Process::identify(pid, UNIDENTIFIED),
            ..Self::default()
        })
    }

    pub fn go(&mut self, note: &Path, grace: Duration, posts_sentry: bool) -> std::io::Result<()> {
        self.order(&Order::Go { note: note.into(), grace, posts_sentry });
        let is_silent = |connection: &Connection| !connection.is_ready_within(Duration::from_millis(100));
        while self.connection.as_ref().is_some_and(is_silent) {
            self.wake();
        }
        match self.connection.as_mut().and_then(Connection::receive) {
            Some(Event::Started(pid)) => {
                log::debug!(target: "keeper", "started its command as pid {pid}");
                self.child = Process::identify(pid, UNIDENTIFIED);
                Ok(())
            }
            Some(Event::Failed(errno)) => {
                log::debug!(target: "keeper", "could not start its command (errno {errno})");
                self.is_empty = true;
                Err(std::io::Error::from_raw_os_error(errno))
            }
            _ => Err(std::io::Error::other("boundary's keeper process died")),
        }
    }

    pub fn order(&mut self, order: &Order) {
        match order {
            Order::Go { .. } => log::debug!(target: "keeper", "told to start its command"),
            Order::Signal { signal, .. } => log::debug!(target: "keeper", "told to pass on signal {signal}"),
            Order::EndTree => log::debug!(target: "keeper", "told to kill the run's processes"),
            Order::Release => log::debug!(target: "keeper", "released"),
        }
        self.connection.iter_mut().for_each(|connection| connection.send(order));
        self.wake();
    }

    /// An agent that shares its user and PID namespace can stop it.
    fn wake(&self) {
        if let (Some(keeper), Some(_)) = (self.process, &self.connection) {
            process::send(keeper.pid, libc::SIGCONT);
        }
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.connection.as_ref().map(Connection::descriptor)
    }

    /// A descriptor to wait on while this handle is in use.
    pub fn news(&self) -> Option<OwnedFd> {
        self.descriptor()?.try_clone_to_owned().ok()
    }

    /// Takes in what the keeper has said.
    pub fn listen(&mut self) {
        self.wake();
        while let Some(connection) =
            self.connection.as_mut().filter(|connection| connection.is_ready_within(Duration::ZERO))
        {
            match connection.receive() {
                Some(Event::Exited(code)) => {
                    log::debug!(target: "keeper", "its command exited with code {code}");
                    self.exit_code = Some(code);
                }
                Some(Event::Unguarded) => self.found_unguarded = true,
                Some(Event::Empty) => {
                    log::debug!(target: "keeper", "has no child left");
                    self.is_empty = true;
                }
                _ => {
                    log::debug!(target: "keeper", "has gone");
                    self.connection = None;
                }
            }
        }
    }

    /// The run still has processes, whatever `/proc` shows.
    pub fn is_occupied(&mut self) -> bool {
        self.listen();
        !self.is_empty && !self.is_lost()
    }

    /// Something killed it, so the run's orphans can no longer be traced.
    pub fn is_lost(&self) -> bool {
        self.connection.is_none() && !self.is_empty
    }
}
