//! Processes, named so that a reused PID is never mistaken for one of them.

use std::collections::HashMap;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use boundary_host::{Kernel, Role, poll};
use rustix::event::PollFlags;
use rustix::process::{Pid, PidfdFlags, Signal, WaitOptions, WaitStatus};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub start_tick: u64,
}

// A failure is returned to the caller, and is no evidence about any run.
#[allow(clippy::disallowed_methods)]
pub fn own_executable() -> std::io::Result<PathBuf> {
    // An upgrade may have replaced the file. A worker that was sent has none.
    let current = |path: PathBuf| match path.to_str().and_then(|text| text.strip_suffix(" (deleted)")) {
        Some(name) => PathBuf::from(if std::path::Path::new(name).exists() { name } else { "/proc/self/exe" }),
        None => path.clone(),
    };
    std::env::current_exe().map(current).or_else(|error| {
        let called = PathBuf::from(rustix::param::linux_execfn().to_string_lossy().into_owned());
        called.canonicalize().map_err(|_| error)
    })
}

/// Whether the numbers in `/proc` are the ones that `kill` takes.
fn is_proc_ours(kernel: &Kernel) -> bool {
    kernel.proc().own_pid() == Some(std::process::id())
}

/// The handle for a look through `/proc`, where `hidepid` closes every other user's processes.
pub fn scanning(kernel: &Kernel) -> Kernel {
    kernel.setting_refusals_aside("the keeper knows whether the run has processes that /proc does not show")
}

/// As a shell gives it: 128 plus the signal, for a process that one killed.
pub fn exit_code(status: WaitStatus) -> Option<u8> {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).map(|code| code as u8)
}

/// As a shell has it: 127 for a program that is not there, and 126 for one that cannot run.
pub fn spawn_exit_code(error: &std::io::Error) -> u8 {
    if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }
}

/// Collects every child that has ended. Returns the exit code of `wanted` if it is among them,
/// and whether any child is left.
pub fn reap(wanted: u32) -> (Option<u8>, bool) {
    let mut code = None;
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid.as_raw_pid() as u32 == wanted => code = exit_code(status),
            Ok(Some(_)) | Err(rustix::io::Errno::INTR) => {}
            Ok(None) => return (code, true),
            Err(_) => return (code, false),
        }
    }
}

pub fn send(pid: u32, signal: i32) {
    if let Some((pid, signal)) = Pid::from_raw(pid as i32).zip(Signal::from_named_raw(signal)) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Zero if its leader is outside this PID namespace, which rustix takes to be impossible.
pub fn group(pid: u32) -> i32 {
    // SAFETY: it takes and returns plain numbers.
    unsafe { libc::getpgid(pid as i32) }
}

/// gVisor returns zero for success, which rustix takes to be impossible. This is async-signal-safe.
pub fn start_session() -> std::io::Result<()> {
    // SAFETY: it takes no argument.
    if unsafe { libc::setsid() } < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}

impl Process {
    pub fn of(kernel: &Kernel, pid: u32) -> Option<Self> {
        let kernel = scanning(kernel);
        let status = kernel.proc().status(pid).ok()?;
        is_proc_ours(&kernel).then_some(Self { pid, start_tick: status.start_tick })
    }

    /// The same, where `reason` says why a doubt does no harm.
    pub fn identify(pid: u32, reason: &'static str) -> Option<Self> {
        Kernel::run_setting_doubts_aside(reason, |kernel| Self::of(kernel, pid))
    }

    fn is_alive(self, kernel: &Kernel) -> bool {
        let status = scanning(kernel).proc().status(self.pid);
        status.is_ok_and(|status| status.start_tick == self.start_tick && !status.is_dead)
    }

    /// Whether a signal has stopped it. A debugger's stop shows as `t`.
    pub fn is_stopped(self) -> bool {
        Kernel::run_setting_doubts_aside("the caller looks again in a moment", |kernel| {
            let status = kernel.proc().text(&format!("{}/stat", self.pid)).unwrap_or_default();
            status.rsplit_once(')').is_some_and(|(_, fields)| fields.starts_with(" T")) && self.is_alive(kernel)
        })
    }

    /// False if it lives, or if the look went wrong.
    pub fn is_known_to_have_ended(self) -> bool {
        let (is_alive, doubt) = Kernel::run(Role::Teardown, |kernel| self.is_alive(kernel));
        !is_alive && doubt.is_none()
    }

    /// The descriptor pins the process before its start time is checked, so the two cannot differ.
    pub fn kill(self) {
        let Some(pid) = Pid::from_raw(self.pid as i32) else { return };
        let pinned = rustix::process::pidfd_open(pid, PidfdFlags::empty());
        let reason = "a process that is spared by mistake shows in the next scan";
        if !Kernel::run_setting_doubts_aside(reason, |kernel| self.is_alive(kernel)) {
            return;
        }
        // Older kernels, and some seccomp filters, have no such descriptors.
        let needs_plain_kill = match pinned {
            Ok(pinned) => rustix::process::pidfd_send_signal(pinned, Signal::KILL) == Err(rustix::io::Errno::NOSYS),
            Err(_) => true,
        };
        if needs_plain_kill {
            send(self.pid, libc::SIGKILL);
        }
    }
}

/// The living processes among `roots` and their descendants, in order.
pub fn family(kernel: &Kernel, roots: &[Process]) -> Vec<Process> {
    if !roots.iter().any(|root| Process::of(kernel, root.pid) == Some(*root)) {
        return Vec::new();
    }
    let kernel = scanning(kernel);
    let proc = kernel.proc();
    // Each process comes with whether it is dead. A dead one may still be listed as a parent.
    let mut children: HashMap<u32, Vec<(Process, bool)>> = HashMap::new();
    let mut pending = Vec::new();
    for pid in proc.pids() {
        let Ok(status) = proc.status(pid) else { continue };
        let process = Process { pid, start_tick: status.start_tick };
        if roots.contains(&process) {
            pending.push((process, status.is_dead));
        } else {
            children.entry(status.parent).or_default().push((process, status.is_dead));
        }
    }
    let mut family = Vec::new();
    while let Some((process, is_dead)) = pending.pop() {
        let claimed = children.remove(&process.pid).unwrap_or_default();
        // One that is older than its parent had another parent with that PID.
        pending.extend(claimed.into_iter().filter(|(child, _)| child.start_tick >= process.start_tick));
        if !is_dead {
            family.push(process);
        }
    }
    family.sort_unstable();
    family
}

pub fn own_descendants(kernel: &Kernel) -> Vec<Process> {
    let own = Process::of(kernel, std::process::id());
    family(kernel, own.as_slice()).into_iter().filter(|&process| Some(process) != own).collect()
}

/// Polls until `is_done`, often at first. Returns whether it came true in time.
pub fn wait_until(patience: Duration, is_done: impl FnMut() -> bool) -> bool {
    wait_on(None, patience, is_done)
}

/// The same, and also asks as soon as `news` can be read.
pub fn wait_on(news: Option<OwnedFd>, patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    let watched = news.as_ref().map(|news| (news.as_fd(), PollFlags::IN));
    while !is_done() {
        if start.elapsed() >= patience {
            return false;
        }
        poll(watched.as_slice(), (start.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(40)));
    }
    true
}

/// A descriptor that can be read once the process has ended. Older kernels have none.
pub fn news_of_end(pid: u32) -> Option<OwnedFd> {
    rustix::process::pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok()
}

/// For a subreaper: kills all that descends from it, again and again in case they fork meanwhile.
pub fn end_own_tree() -> bool {
    Kernel::run_setting_doubts_aside("`wait` says whether a child is left, whatever /proc shows", |kernel| {
        wait_until(Duration::from_secs(3), || {
            own_descendants(kernel).into_iter().for_each(Process::kill);
            // One that keeps forking and exiting outruns a scan of `/proc`, but each of its orphans comes here.
            let start = Instant::now();
            while reap(0).1 && start.elapsed() < Duration::from_millis(20) && kill_own_children(kernel) {
                std::thread::yield_now();
            }
            !reap(0).1
        })
    })
}

/// A child keeps its PID until it is reaped, so these cannot be bystanders. Returns whether there were any.
fn kill_own_children(kernel: &Kernel) -> bool {
    if !is_proc_ours(kernel) {
        return false;
    }
    let listed = kernel.proc().text(&format!("self/task/{}/children", std::process::id())).unwrap_or_default();
    let children: Vec<u32> = listed.split_ascii_whitespace().filter_map(|pid| pid.parse().ok()).collect();
    children.iter().for_each(|&child| send(child, libc::SIGKILL));
    !children.is_empty()
}
