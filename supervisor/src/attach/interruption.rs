//! Puts off a signal that would end the process, so that what was made for an agent is removed first.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// How many put signals off, and the actions that the first of them replaced.
static HOLDERS: Mutex<(usize, Vec<(i32, libc::sigaction)>)> = Mutex::new((0, Vec::new()));

extern "C" fn note(signal: i32) {
    CAUGHT.store(signal, SeqCst);
}

/// When the last is dropped, a signal that came meanwhile has the effect that it would have had.
pub(super) struct Interruption(());

impl Interruption {
    pub fn put_off() -> Self {
        let (holders, earlier) = &mut *HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders += 1;
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].into_iter().filter(|_| *holders == 1) {
            let action = crate::signals::action_of(signal);
            if action.sa_sigaction != libc::SIG_IGN {
                // SAFETY: `note` is async-signal-safe.
                unsafe { libc::signal(signal, note as *const () as usize) };
                earlier.push((signal, action));
            }
        }
        Self(())
    }

    pub fn has_come() -> bool {
        CAUGHT.load(SeqCst) != 0
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        let (holders, earlier) = &mut *HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders > 0 {
            return;
        }
        for (signal, action) in earlier.drain(..) {
            // SAFETY: the kernel gave this action for this signal.
            unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        }
        let caught = CAUGHT.swap(0, SeqCst);
        if caught != 0 {
            crate::process::send(std::process::id(), caught);
        }
    }
}
