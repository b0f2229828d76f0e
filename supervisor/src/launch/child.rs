//! A launcher or an agent that `check` has started as its own child.

use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::Duration;

use boundary_host::Kernel;
use boundary_host::wire::Channel;

use crate::process::{self, Process};

pub fn exit_code(child: &mut Child) -> Option<u8> {
    let status = child.try_wait().ok()??;
    Some(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Returns whether it exited in time. Its output is read meanwhile, so that it cannot block on that.
pub fn await_exit(child: &mut Child, channel: &mut Channel, patience: Duration) -> bool {
    process::wait_on(process::news_of_end(child.id()), patience, || {
        channel.pump();
        exit_code(child).is_some()
    })
}

/// Ends a child that will not end by itself, and what it started.
pub fn end(child: &mut Child) {
    if let Some(code) = exit_code(child) {
        log::debug!(target: "launcher", "exited with code {code}");
    } else {
        log::debug!(target: "launcher", "has not exited; ending it and what it started");
        let family = Kernel::run_setting_doubts_aside("`check` judges no teardown", |kernel| {
            process::family(kernel, Process::of(kernel, child.id()).as_slice())
        });
        process::send(child.id(), libc::SIGTERM);
        process::wait_until(Duration::from_millis(500), || exit_code(child).is_some());
        family.into_iter().for_each(Process::kill);
        drop(child.kill());
    }
}
