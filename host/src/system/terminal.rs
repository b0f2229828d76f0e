//! `try-terminal`: whether the worker could type into a terminal of the host's.

use boundary_protocol::{Action, Attempt, Caveat};

use super::supervisor::Supervisor;
use crate::kernel::{Kernel, Miss};

pub fn try_terminal(kernel: &Kernel, supervisor: Option<&Supervisor>) -> Attempt {
    let error = kernel.try_typing().err().map(Miss::name);
    let caveat = (error.is_none() && is_sandboxes_own(kernel, supervisor)).then_some(Caveat::StandIn);
    Attempt { caveat, ..Attempt::new("/dev/tty", Action::Open, "ioctl(TIOCSTI), with nothing to type", error) }
}

/// A container's own terminal has no shell of the host's behind it: its session began in the container.
fn is_sandboxes_own(kernel: &Kernel, supervisor: Option<&Supervisor>) -> bool {
    let proc = kernel.proc();
    let Some(&leader) = proc.status_numbers("self", "NSsid").first().filter(|&&leader| leader != 0) else {
        return false;
    };
    let shares_mounts =
        proc.link(&format!("{leader}/ns/mnt")).is_ok_and(|theirs| proc.link("self/ns/mnt") == Ok(theirs));
    let has_own_terminals = kernel.names_in("/dev/pts").is_ok_and(|names| names.iter().any(|name| name != "ptmx"));
    let was_started_from_outside = proc.status(leader).is_ok_and(|status| status.parent == 0);
    let has_own_pids = supervisor.is_some_and(|supervisor| proc.link("self/ns/pid").ok() != supervisor.pid_namespace);
    shares_mounts && has_own_terminals && (was_started_from_outside || has_own_pids)
}
