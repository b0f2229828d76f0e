//! The agent's deadline, and how the agent ended.

use std::time::{Duration, Instant};

/// How long an agent has between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Ended {
    /// Nothing if the worker never said.
    pub exit_code: Option<u8>,
    pub past_deadline: bool,
    /// Why some of its output could not be written.
    pub lost: Option<String>,
}

/// Turns `--deadline` into SIGTERM, then SIGKILL.
#[derive(Default)]
pub(super) struct Deadline {
    at: Option<Instant>,
    signals_sent: u32,
    is_cut_short: bool,
}

impl Deadline {
    pub fn after(deadline: Option<Duration>) -> Self {
        Self { at: deadline.and_then(|deadline| Instant::now().checked_add(deadline)), ..Self::default() }
    }

    pub fn expire(&mut self) {
        self.at = Some(Instant::now());
    }

    /// Ends the agent in the same way, but for another reason.
    pub fn cut_short(&mut self) {
        if self.signals_sent == 0 {
            self.is_cut_short = true;
            self.expire();
        }
    }

    /// The signal to send now, if one is due.
    pub fn due(&mut self) -> Option<i32> {
        self.at.filter(|&at| Instant::now() >= at)?;
        self.at = Some(Instant::now() + GRACE);
        self.signals_sent += 1;
        Some(if self.signals_sent == 1 { libc::SIGTERM } else { libc::SIGKILL })
    }

    /// Not even SIGKILL brought an answer.
    pub fn is_unanswered(&self) -> bool {
        self.signals_sent > 2
    }

    pub fn ended(&self, exit_code: Option<u8>) -> Ended {
        Ended { exit_code, past_deadline: self.signals_sent > 0 && !self.is_cut_short, lost: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sigkill_follows_sigterm_and_only_a_real_deadline_is_reported() {
        let mut deadline = Deadline::after(Some(Duration::ZERO));
        assert_eq!([deadline.due(), deadline.due()], [Some(libc::SIGTERM), None]);
        deadline.expire();
        assert_eq!(deadline.due(), Some(libc::SIGKILL));
        assert!(deadline.ended(None).past_deadline && !deadline.is_unanswered());

        let mut stopped = Deadline::after(None);
        stopped.cut_short();
        assert!(stopped.due().is_some() && !stopped.ended(None).past_deadline);
    }
}
