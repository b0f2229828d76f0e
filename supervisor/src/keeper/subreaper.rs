//! The keeper's own process.

use std::ffi::OsString;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Command;
use std::time::Duration;

use boundary_host::{Kernel, Role, poll};
use rustix::event::PollFlags;
use rustix::io::{FdFlags, fcntl_setfd};

use super::messages::{Connection, Event, Note, Order};
use super::sentry::{self, Sentry};
use crate::process;
use crate::signals::{self, Signals};
use crate::survivor::Survivor;

/// `boundary keeper`. `arguments` are its descriptor, then the command.
pub fn keep(arguments: &[OsString]) -> Result<(), String> {
    let number = arguments.first().and_then(|number| number.to_str()?.parse::<u32>().ok());
    let number = number.filter(|number| boundary_host::inherited_descriptors().contains(number) && arguments.len() > 1);
    // SAFETY: the descriptor was just found to be open and inherited, and nothing else here uses it.
    let socket = unsafe { OwnedFd::from_raw_fd(number.ok_or("`keeper` is for boundary's own use")? as i32) };
    let failed = |error: std::io::Error| format!("the keeper could not start: {error}");
    fcntl_setfd(&socket, FdFlags::CLOEXEC).map_err(|errno| failed(errno.into()))?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).map_err(|errno| failed(errno.into()))?;
    let (mut connection, signals) = (Connection::new(socket), Signals::catch().map_err(failed)?);
    signals::unblock_forwarded();
    let Some(Order::Go { note, grace, posts_sentry }) = connection.receive() else { return Ok(()) };
    let mut sentry = if posts_sentry { Sentry::post() } else { None };
    let mut child = match Command::new(&arguments[1]).args(&arguments[2..]).spawn() {
        Ok(child) => Some(child.id()),
        Err(error) => {
            connection.send(&Event::Failed(error.raw_os_error().unwrap_or(libc::EINVAL)));
            return Ok(());
        }
    };
    connection.send(&Event::Started(child.unwrap_or_default()));
    // A reader of these streams must see their end when the run's own processes have closed them.
    let _ = rustix::stdio::dup2_stdin(signals.descriptor());
    let _ = rustix::stdio::dup2_stdout(signals.descriptor());
    let _ = rustix::stdio::dup2_stderr(signals.descriptor());

    let mut is_empty = false;
    loop {
        signals.take();
        if let Some(sentry) = sentry.take_if(|sentry| child.is_some_and(|agent| sentry.finds_unguarded(agent))) {
            connection.send(&Event::Unguarded);
            process::end_own_tree();
            child = None;
            connection.send(&Event::Exited(128 + libc::SIGKILL as u8));
            process::send(sentry.supervisor.pid, libc::SIGCONT);
        }
        let (code, has_children) = process::reap(child.unwrap_or_default());
        if let Some(code) = code {
            child = None;
            connection.send(&Event::Exited(code));
        }
        if !has_children && !std::mem::replace(&mut is_empty, true) {
            connection.send(&Event::Empty);
        }
        let patience = if sentry.is_some() { sentry::PERIOD } else { Duration::from_secs(60) };
        if poll(&[(connection.descriptor(), PollFlags::IN), (signals.descriptor(), PollFlags::IN)], patience)[0] {
            match connection.receive() {
                Some(Order::Release) => return Ok(()),
                Some(Order::EndTree) => drop(process::end_own_tree()),
                Some(Order::Signal { signal, to_group }) => {
                    child.into_iter().for_each(|child| forward(child, signal, to_group))
                }
                _ => break,
            }
        }
    }
    process::wait_until(grace, || !process::reap(0).1);
    let (living, doubt) = Kernel::run(Role::Teardown, process::own_descendants);
    let killed = living.into_iter().map(Survivor::of).collect();
    let found = Note { killed, is_empty: process::end_own_tree(), doubt };
    crate::durable::replace_with_json(note.as_ref(), &found).map_err(|error| error.to_string())
}

/// The agent shares the terminal's process group with bystanders, so only its own members count.
fn forward(child: u32, signal: i32, to_group: bool) {
    let group = process::group;
    let others = if to_group {
        Kernel::run_setting_doubts_aside("teardown finds a process that missed the signal", process::own_descendants)
    } else {
        Vec::new()
    };
    let members: Vec<u32> =
        others.iter().map(|other| other.pid).filter(|&pid| pid != child && group(pid) == group(child)).collect();
    std::iter::once(child).chain(members).for_each(|pid| process::send(pid, signal));
}
