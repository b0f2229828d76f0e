//! Under `run --every` without `--via`, the agent can stop the very process that checks it. The keeper notices that.

use std::time::{Duration, Instant};

use crate::process::Process;

/// Ctrl-Z stops the supervisor and the agent too, but an agent may first put its terminal in order.
const GRACE: Duration = Duration::from_secs(1);
pub(super) const PERIOD: Duration = Duration::from_millis(250);
const UNIDENTIFIED: &str = "a stop that is missed shows as a gap in the report";

pub(super) struct Sentry {
    pub supervisor: Process,
    unguarded_since: Option<Instant>,
}

impl Sentry {
    /// Nothing if `/proc` does not show the supervisor.
    pub fn post() -> Option<Self> {
        let supervisor = Process::identify(std::os::unix::process::parent_id(), UNIDENTIFIED)?;
        stay_awake();
        Some(Self { supervisor, unguarded_since: None })
    }

    /// Whether the agent has been running on while the supervisor is stopped.
    pub fn finds_unguarded(&mut self, agent: u32) -> bool {
        if !self.supervisor.is_stopped() || Process::identify(agent, UNIDENTIFIED).is_none_or(Process::is_stopped) {
            self.unguarded_since = None;
            return false;
        }
        self.unguarded_since.get_or_insert_with(Instant::now).elapsed() >= GRACE
    }
}

/// Has the kernel send this process SIGCONT again and again, since the agent could stop it as well. No child inherits that.
fn stay_awake() {
    let period = libc::timespec { tv_sec: 0, tv_nsec: PERIOD.subsec_nanos().into() };
    let setting = libc::itimerspec { it_interval: period, it_value: period };
    // SAFETY: a zeroed `sigevent` is valid, each pointer is valid or null, and the timer is set only if it was made.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_SIGNAL;
        event.sigev_signo = libc::SIGCONT;
        let mut timer: libc::timer_t = std::ptr::null_mut();
        if libc::timer_create(libc::CLOCK_MONOTONIC, &raw mut event, &raw mut timer) == 0 {
            libc::timer_settime(timer, 0, &raw const setting, std::ptr::null_mut());
        }
    }
}
