//! Waits on a launcher that has brought up no worker yet.

use std::time::{Duration, Instant};

use boundary_host::wire::Channel;

use super::launcher::Launcher;
use crate::error::Error;

pub(super) struct Wait<'a> {
    pub launcher: &'a Launcher,
    pub channel: &'a mut Channel,
    pub ask_exit_code: &'a mut dyn FnMut() -> Option<u8>,
    pub on_wait: &'a dyn Fn(&str),
    /// When the launcher last made progress. It gets its whole time from then.
    pub since: Instant,
    pub exit_code: Option<u8>,
    /// What the user is told that this waits for.
    pub activity: &'static str,
}

impl Wait<'_> {
    /// Moves the channel's bytes once.
    pub fn turn(&mut self) -> Result<(), Error> {
        if self.since.elapsed() >= self.launcher.patience {
            return Err(self.give_up(self.launcher.hung()));
        }
        // Asked before the channel is read, so that what the launcher printed before its exit is not missed.
        self.exit_code = self.exit_code.or_else(&mut self.ask_exit_code);
        if self.channel.turn(Duration::from_millis(50)) {
            return Ok(());
        }
        // A launcher may hand the worker to a daemon and return, so its exit alone is not the end.
        if let Some(code) = self.exit_code.filter(|&code| code != 0 || self.channel.has_ended()) {
            let said = String::from_utf8_lossy(&self.channel.decoder.noise);
            return Err(self.give_up(self.launcher.diagnose(code, &said)));
        }
        (self.on_wait)(self.activity);
        Ok(())
    }

    /// Says why there will be no worker, with the launcher's last words.
    pub fn give_up(&self, cause: String) -> Error {
        Error::Refused(cause + &self.launcher.last_words(self.channel))
    }
}
