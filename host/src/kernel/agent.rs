//! Tells what a running agent made for itself from what the sandbox was given.

use std::collections::HashSet;
use std::path::Path;

use boundary_protocol::{Mount, Setting};
use rustix::fs::FileType;
use rustix::time::{ClockId, clock_gettime};

use super::handle::{Kernel, Role};
use super::proc::{Proc, current_tick, is_user_space_kernel};
use super::system_calls::{Follow, Status, Time};

/// A process with more ancestors than this counts as foreign.
const MOST_ANCESTORS: usize = 256;

/// How things stood just before the agent started.
#[derive(Debug, Default)]
pub struct AgentStart {
    /// By the clock that stamps files.
    time: Time,
    tick: u64,
    /// The writable mounts that nothing outside the sandbox shares. One that is added later is never among them.
    private_mounts: Vec<Mount>,
    /// Where the agent works, if what is written there is taken for its doing.
    workspace: Option<Workspace>,
    /// The sockets that listened already, if they could be listed.
    listeners: Option<HashSet<String>>,
    /// Whether the host's programs listen in another network namespace.
    has_own_network: bool,
    /// The settings that the gate found, and so the spec allows. They stay if the agent rewrites their file.
    pub(crate) configured: Vec<Setting>,
    /// For the supervisor: the worker's PID. From now on, any process may take the worker's name.
    pub(crate) worker: Option<u32>,
}

#[derive(Debug)]
struct Workspace {
    directory: String,
    mount: Mount,
    /// The mount points in it. A mask falls off when the host replaces the file under it, which then looks new.
    covered: Vec<String>,
}

impl Workspace {
    fn holds(&self, path: &str, mount: &Mount) -> bool {
        let is_in = |directory: &String| Path::new(path).starts_with(directory);
        *mount == self.mount && is_in(&self.directory) && !self.covered.iter().any(is_in)
    }
}

/// Each listening socket, as a descriptor's link names it.
fn listeners(proc: Proc<'_>) -> HashSet<String> {
    let tcp = proc.tcp_listeners().into_iter().map(|socket| socket.inode);
    let unix = proc.unix_listeners().into_iter().map(|(_, inode)| inode);
    tcp.chain(unix).map(|inode| format!("socket:[{inode}]")).collect()
}

/// A process that is not dumpable shows neither its program nor its descriptors.
fn is_hidden(proc: Proc<'_>, pid: u32) -> bool {
    proc.link(&format!("{pid}/exe")).is_err_and(|miss| !miss.is_absent())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kinship {
    Agents,
    Foreign,
    /// The process has ended.
    Gone,
}

impl AgentStart {
    pub(crate) fn now(private_mounts: Vec<Mount>, configured: Vec<Setting>, worker: Option<u32>) -> Self {
        let now = clock_gettime(ClockId::RealtimeCoarse);
        // gVisor gives every process a start time of zero.
        let tick = if is_user_space_kernel() { 0 } else { current_tick() };
        Self { time: (now.tv_sec, now.tv_nsec), tick, private_mounts, configured, worker, ..Self::default() }
    }

    pub(crate) fn note_listeners(&mut self, has_own_network: bool) {
        let (found, doubt) = Kernel::run(Role::Worker, |kernel| listeners(kernel.proc()));
        self.listeners = doubt.is_none().then_some(found);
        self.has_own_network = has_own_network;
    }

    pub(crate) fn note_workspace(&mut self, directory: String) {
        let (table, _) = Kernel::run(Role::Worker, Kernel::mounts);
        let Some(mount) = table.holding(&directory).map(|entry| entry.mount.clone()) else { return };
        // The agent cannot have written where it may not write.
        if !mount.read_only {
            let points = table.visible().map(|entry| entry.mount.point.clone());
            let covered =
                points.filter(|point| *point != directory && Path::new(point).starts_with(&directory)).collect();
            self.workspace = Some(Workspace { directory, mount, covered });
        }
    }

    /// `starter` is the process that started the agent. All that the agent forks stays below it, held by a subreaper.
    pub(crate) fn kinship(&self, proc: Proc<'_>, starter: u32, pid: u32) -> Kinship {
        let mut current = pid;
        for _ in 0..MOST_ANCESTORS {
            match proc.status(current) {
                Ok(status) if status.is_dead && current == pid => return Kinship::Gone,
                Ok(status) if status.parent == starter => {
                    // An older child is a helper that the launcher started before it became the worker.
                    return if status.start_tick >= self.tick { Kinship::Agents } else { Kinship::Foreign };
                }
                Ok(status) if status.parent != 0 => current = status.parent,
                // A process that is being reaped also shows no parent, so it is looked at again.
                Ok(_) if proc.status(current).is_ok() => break,
                Ok(_) => {}
                Err(miss) if !miss.is_absent() => break,
                Err(_) if current == pid => return Kinship::Gone,
                // An ancestor has just ended, so the process has a new one.
                Err(_) => current = pid,
            }
        }
        Kinship::Foreign
    }

    /// Where the descriptors of the agent's processes lead.
    pub(crate) fn held_open(&self, proc: Proc<'_>, starter: u32) -> HashSet<String> {
        let pids = proc.pids().into_iter().filter(|&pid| self.kinship(proc, starter, pid) == Kinship::Agents);
        let descriptors = pids.flat_map(|pid| proc.descriptors(pid).unwrap_or_default());
        let mut held: HashSet<String> = descriptors.map(|(_, destination)| destination).collect();
        if self.has_own_network {
            held.extend(self.held_unseen(proc, starter));
        }
        held
    }

    /// The new listeners that, of the processes in sight, only a hidden one of the agent's can hold.
    /// The caller must know that they were not opened by a process out of sight.
    pub(crate) fn held_unseen(&self, proc: Proc<'_>, starter: u32) -> HashSet<String> {
        let Some(earlier) = &self.listeners else { return HashSet::new() };
        let (agents, others): (Vec<u32>, Vec<u32>) =
            proc.pids().into_iter().partition(|&pid| self.kinship(proc, starter, pid) == Kinship::Agents);
        let is_new = |pid: u32| proc.status(pid).is_ok_and(|status| !status.is_dead && status.start_tick >= self.tick);
        if !agents.iter().any(|&pid| is_hidden(proc, pid))
            || others.iter().any(|&pid| pid != starter && is_new(pid) && is_hidden(proc, pid))
        {
            return HashSet::new();
        }
        let mut unseen = listeners(proc);
        unseen.retain(|socket| !earlier.contains(socket));
        for (_, destination) in others.into_iter().flat_map(|pid| proc.descriptors(pid).unwrap_or_default()) {
            unseen.remove(&destination);
        }
        unseen
    }

    /// Whether the entry is known to have been created since.
    pub(crate) fn is_followed_by(&self, kernel: &Kernel, path: &str) -> bool {
        kernel.details(path, Follow::No).born.is_some_and(|born| born >= self.time)
    }

    /// Whether the agent wrote the file or bound the socket at `real_path`, which lies on `mount`.
    pub(crate) fn wrote(&self, kernel: &Kernel, real_path: &str, status: &Status, mount: &Mount) -> bool {
        // Only a file: a socket there may as well be a service of the host's, and its server tells which.
        let is_in_workspace = status.kind == FileType::RegularFile
            && self.workspace.as_ref().is_some_and(|workspace| workspace.holds(real_path, mount));
        let could_be_agents = matches!(status.kind, FileType::RegularFile | FileType::Socket)
            && status.owner == kernel.user_id()
            && (self.private_mounts.contains(mount) || is_in_workspace);
        if !could_be_agents {
            return false;
        }
        // Unpacking an archive gives a new file an old time of modification.
        let born = kernel.details(real_path, Follow::No).born.unwrap_or(status.changed);
        born.max(status.modified.min(status.changed)) >= self.time
    }
}

impl Proc<'_> {
    /// Every process but this one and those of an agent that it has started, each by the number under which it
    /// shows what it holds.
    pub(crate) fn foreign_processes(self, agent: Option<&AgentStart>) -> Vec<u32> {
        let own = self.own_pid();
        let others = self.pids().into_iter().filter(|&pid| Some(pid) != own);
        let mut pids: Vec<u32> = others.map(|pid| self.living_thread(pid)).collect();
        if let Some((agent, own)) = agent.zip(own) {
            pids.retain(|&pid| agent.kinship(self, own, pid) == Kinship::Foreign);
        }
        pids
    }
}
