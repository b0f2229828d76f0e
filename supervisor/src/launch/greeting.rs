//! The worker's first two frames: its release, then its description of itself.

use std::time::{Duration, Instant};

use boundary_host::wire::{Channel, Kind, Ready, VERSION};

use super::launcher::Launcher;
use super::send::start_through_shell;
use super::wait::Wait;
use crate::error::Error;

impl Launcher {
    /// Waits for the worker. `exit_code` tells whether the launcher has ended.
    pub(crate) fn greet(
        &self,
        channel: &mut Channel,
        mut exit_code: impl FnMut() -> Option<u8>,
        on_wait: &dyn Fn(&str),
    ) -> Result<Ready, Error> {
        // No rule can tell which of its arguments are secrets, so none is shown.
        log::debug!(target: "launcher", "started {:?} with {} arguments", self.name(), self.words.len() - 1);
        let start = Instant::now();
        let mut wait = Wait {
            launcher: self,
            channel,
            ask_exit_code: &mut exit_code,
            on_wait,
            since: start,
            exit_code: None,
            activity: "waiting for the launcher",
        };
        if let Err(error) = self.await_version(&mut wait) {
            log::debug!(target: "launcher", "brought up no worker; its exit code is {:?}", wait.exit_code);
            return Err(error);
        }
        log::debug!(target: "worker", "greeted as boundary {VERSION} after {:.1?}", start.elapsed());
        self.await_ready(channel)
    }

    fn await_version(&self, wait: &mut Wait<'_>) -> Result<(), Error> {
        if self.starts_shell() {
            let hello = wait.channel.take_queued();
            start_through_shell(wait)?;
            wait.channel.queue(&hello);
        }
        log::debug!(target: "worker", "sent the hello; waiting up to {:?} for a greeting", self.patience);
        while !self.has_greeted(wait.channel).map_err(|error| wait.give_up(error.to_string()))? {
            wait.turn()?;
        }
        Ok(())
    }

    /// Whether a worker of this release has sent its first frame.
    pub(crate) fn has_greeted(&self, channel: &mut Channel) -> Result<bool, Error> {
        Err(Error::Refused(match channel.decoder.next_frame() {
            Ok(None) => return Ok(false),
            Ok(Some((Kind::Version, theirs))) if theirs == VERSION.as_bytes() => return Ok(true),
            Ok(Some((Kind::Version, theirs))) => {
                self.mismatch(&String::from_utf8_lossy(&theirs[..theirs.len().min(32)]))
            }
            Ok(Some(_)) => "the worker spoke out of turn".into(),
            Err(cause) => format!("the worker's greeting is garbled: {cause}"),
        }))
    }

    fn mismatch(&self, theirs: &str) -> String {
        let remedy = if self.is_attached() {
            "update the copy inside"
        } else {
            "mount this binary with {exe}, use --send-worker, or update the copy inside"
        };
        format!("version mismatch: the worker is boundary {theirs} and the supervisor is {VERSION}; {remedy}")
    }

    pub(crate) fn await_ready(&self, channel: &mut Channel) -> Result<Ready, Error> {
        let start = Instant::now();
        let cause = loop {
            let has_ended = channel.has_ended();
            match channel.decoder.next_frame() {
                Ok(Some((Kind::Ready, ready))) => match serde_json::from_slice(ready) {
                    Ok(ready) => return Ok(ready),
                    Err(_) => break "is garbled",
                },
                Ok(None) if has_ended => break "was cut short",
                Ok(None) if start.elapsed() < self.patience => drop(channel.turn(Duration::from_millis(50))),
                Ok(None) => break "was never finished",
                _ => break "is garbled",
            }
        };
        Err(Error::Refused(format!("the worker's greeting {cause}{}", self.last_words(channel))))
    }
}
