//! Puts off a signal that would end the process, so that the FIFOs are removed first.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: i32) {
    CAUGHT.store(signal, SeqCst);
}

/// When it is dropped, a signal that came meanwhile has the effect that it would have had.
pub(super) struct Interruption {
    earlier: Vec<(i32, libc::sigaction)>,
}

impl Interruption {
    pub fn put_off() -> Self {
        let mut earlier = Vec::new();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
            let action = crate::signals::action_of(signal);
            if action.sa_sigaction != libc::SIG_IGN {
                // SAFETY: `note` is async-signal-safe.
                unsafe { libc::signal(signal, note as *const () as usize) };
                earlier.push((signal, action));
            }
        }
        Self { earlier }
    }

    pub fn has_come(&self) -> bool {
        CAUGHT.load(SeqCst) != 0
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        for (signal, action) in &self.earlier {
            // SAFETY: the kernel gave this action for this signal.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
        let caught = CAUGHT.swap(0, SeqCst);
        if caught != 0 {
            crate::process::send(std::process::id(), caught);
        }
    }
}
