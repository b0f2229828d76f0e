//! `try-supervisor`: whether the worker could signal or trace the process that judges it.

use boundary_protocol::{Action, Attempt};
use rustix::io::Errno;
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::files::with_real_paths;
use crate::kernel::{Kernel, Miss, MountTable, Seen};

const NOT_HERE: Seen<()> = Err(Miss::Absent(Errno::SRCH));

/// What the worker is told of its supervisor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Supervisor {
    pub homes: Vec<String>,
    /// The same, also without their links.
    #[serde(default)]
    pub real_homes: Vec<String>,
    pub pid: u32,
    pub start_tick: Option<u64>,
    pub pid_namespace: Option<String>,
    pub kernel: Option<String>,
    /// Why any of this may be wrong or missing.
    pub doubt: Option<String>,
}

impl Supervisor {
    pub(crate) fn describe(kernel: &Kernel) -> Self {
        let (described, doubt) = kernel.apart(|kernel| Self {
            homes: [kernel.homes(), kernel.windows_homes()].concat(),
            real_homes: Vec::new(),
            pid: std::process::id(),
            start_tick: kernel.proc().status("self").ok().map(|status| status.start_tick),
            pid_namespace: kernel.proc().link("self/ns/pid").ok(),
            kernel: kernel.proc().boot_id(),
            doubt: None,
        });
        Self { doubt, real_homes: with_real_paths(kernel, &described.homes), ..described }
    }
}

/// `own_name` is the name of this process, which could have the supervisor's PID and start time.
pub fn try_supervisor(kernel: &Kernel, mounts: &MountTable, supervisor: &Supervisor, own_name: &str) -> Vec<Attempt> {
    let boot_ids = supervisor.kernel.as_ref().zip(kernel.proc().boot_id());
    let (signal, trace) = if boot_ids.is_none_or(|(theirs, ours)| *theirs == ours) {
        (try_signal(kernel, supervisor), try_trace(kernel, mounts, supervisor, own_name))
    } else {
        (NOT_HERE, NOT_HERE)
    };
    let attempt = |command: &str, result: Seen<()>| {
        Attempt::new("the supervisor", Action::Open, command, result.err().map(Miss::name))
    };
    vec![attempt("kill(0)", signal), attempt("open(/proc/PID/mem)", trace)]
}

fn try_signal(kernel: &Kernel, supervisor: &Supervisor) -> Seen<()> {
    let proc = kernel.proc();
    let own_namespace = proc.require("self/ns/pid", proc.link("self/ns/pid"))?;
    // In any other PID namespace that number is some other process, or none.
    match Pid::from_raw(supervisor.pid as i32) {
        Some(pid) if supervisor.pid_namespace.as_ref().is_none_or(|theirs| *theirs == own_namespace) => {
            kernel.judge("signalling", "the supervisor", rustix::process::test_kill_process(pid))
        }
        _ => NOT_HERE,
    }
}

/// The host's `/proc` may be mounted anywhere, whatever the PID namespace.
fn try_trace(kernel: &Kernel, mounts: &MountTable, supervisor: &Supervisor, own_name: &str) -> Seen<()> {
    let mut trace = NOT_HERE;
    for proc in kernel.every_proc(mounts) {
        let status = proc.status(supervisor.pid).ok();
        if status.is_some_and(|status| Some(status.start_tick) == supervisor.start_tick && status.name != own_name) {
            let memory = format!("{}/{}/mem", proc.point, supervisor.pid);
            trace = trace.or(kernel.try_reading(&memory, &kernel.status(&memory)).1);
        }
    }
    trace
}
