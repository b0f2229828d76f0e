//! Processes, from `/proc`.

use std::collections::HashSet;
use std::fmt::Display;

use boundary_protocol::path;
use rustix::io::Errno;

use super::handle::{Kernel, Seen};
use super::mounts::MountTable;

/// No file that is read here is anywhere near this long.
const MOST_BYTES: u64 = 64 << 20;

/// One mount of procfs. Each shows the processes of one PID namespace.
#[derive(Clone, Copy)]
pub struct Proc<'a> {
    pub(super) kernel: &'a Kernel,
    pub point: &'a str,
}

impl Kernel {
    pub fn proc(&self) -> Proc<'_> {
        Proc { kernel: self, point: "/proc" }
    }

    pub fn mounts(&self) -> MountTable {
        let proc = self.proc();
        proc.require("self/mountinfo", proc.mounts_of("self")).unwrap_or_default()
    }

    /// `/proc`, and any other procfs that is mounted, such as the host's.
    pub(crate) fn every_proc<'a>(&'a self, table: &'a MountTable) -> Vec<Proc<'a>> {
        let mut devices: HashSet<&str> = table.holding("/proc").iter().map(|entry| &*entry.mount.device).collect();
        let mounts = table.visible().map(|entry| &entry.mount);
        let others = mounts.filter(|mount| mount.filesystem == "proc" && mount.root == "/");
        let others = others.filter(|mount| devices.insert(&mount.device));
        std::iter::once(self.proc()).chain(others.map(|mount| Proc { kernel: self, point: &mount.point })).collect()
    }
}

impl Proc<'_> {
    pub(super) fn path(self, name: &str) -> String {
        path::join(self.point, name)
    }

    /// For what every `/proc` has: any miss is then a doubt.
    pub fn require<T>(self, name: &str, seen: Seen<T>) -> Seen<T> {
        if seen.as_ref().is_err_and(|miss| miss.is_absent()) {
            self.kernel.doubt(format!("{} is missing; mount /proc in the worker", self.path(name)));
        }
        self.kernel.required(&format!("reading {}", self.path(name)), seen)
    }

    pub fn bytes(self, name: &str) -> Seen<Vec<u8>> {
        let file = self.path(name);
        let read = match self.kernel.calls.read(&file, MOST_BYTES) {
            // The kernel's answer for a process that is exiting.
            Err(Errno::INVAL) if name.ends_with("/mountinfo") => Err(Errno::SRCH),
            read => read,
        };
        self.kernel.judge("reading", &file, read)
    }

    pub fn text(self, name: &str) -> Seen<String> {
        self.bytes(name).map(|bytes| path::from_bytes(&bytes).into_owned())
    }

    /// A file's text, as `parse` reads it. `format` completes "it cannot be read as ...".
    pub fn parsed<T>(self, name: &str, format: &str, parse: impl FnOnce(&str) -> Option<T>) -> Seen<T> {
        parse(&self.text(name)?).ok_or_else(|| self.kernel.garbled(&self.path(name), format))
    }

    pub fn link(self, name: &str) -> Seen<String> {
        self.kernel.read_link(&self.path(name))
    }

    /// The numbered entries of a directory, in order.
    pub fn numbers(self, directory: &str) -> Seen<Vec<u32>> {
        let names = self.kernel.names_in(&self.path(directory))?;
        let mut numbers: Vec<u32> = names.iter().filter_map(|name| name.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// This process as it is numbered here, which can differ from `getpid()`.
    pub fn own_pid(self) -> Option<u32> {
        self.link("self").ok()?.parse().ok()
    }

    pub fn pids(self) -> Vec<u32> {
        let listed = self.numbers("");
        if self.point != "/proc" {
            return listed.unwrap_or_default();
        }
        // An empty directory in its place would otherwise read as "no processes".
        self.require("self", self.link("self").and(listed)).unwrap_or_default()
    }

    /// A leader that exits before its threads shows no memory, root or descriptors. Theirs are at `/proc/TID`.
    pub fn living_thread(self, pid: u32) -> u32 {
        if self.link(&format!("{pid}/exe")).is_ok() {
            return pid;
        }
        let threads = self.numbers(&format!("{pid}/task")).unwrap_or_default();
        threads.into_iter().find(|&thread| thread != pid).unwrap_or(pid)
    }

    /// Each open descriptor of a process, and where it leads.
    pub fn descriptors(self, pid: u32) -> Seen<Vec<(u32, String)>> {
        let numbers = self.numbers(&format!("{pid}/fd"))?.into_iter();
        Ok(numbers.filter_map(|number| Some((number, self.link(&format!("{pid}/fd/{number}")).ok()?))).collect())
    }

    pub fn status(self, pid: impl Display) -> Seen<ProcessStatus> {
        self.parsed(&format!("{pid}/stat"), "a process's status", ProcessStatus::parse)
    }

    /// The numbers on one line of `/proc/PID/status`. None if this kernel has no such line.
    pub fn status_numbers(self, pid: impl Display, key: &str) -> Vec<u32> {
        let parse = |text: &str| text.starts_with("Name:").then(|| status_numbers(text, key));
        self.parsed(&format!("{pid}/status"), "a process's status", parse).unwrap_or_default()
    }

    pub(crate) fn mounts_of(self, pid: impl Display) -> Seen<MountTable> {
        // A process in a chroot may see no mount at all.
        let parse = |text: &str| if text.is_empty() { Some(MountTable::default()) } else { MountTable::parse(text) };
        self.parsed(&format!("{pid}/mountinfo"), "a mount table", parse)
    }

    /// The executable's name. A process can copy its arguments into its title, so the title is only
    /// a fallback, and only its first word.
    pub fn process_name(self, pid: u32) -> String {
        if let Ok(executable) = self.link(&format!("{pid}/exe")) {
            return path::file_name(executable.trim_end_matches(" (deleted)")).into();
        }
        self.status(pid).map_or_else(|_| "?".into(), |status| status.name.split(' ').next().unwrap_or("?").into())
    }

    /// Whether the process started after `tick`, and in the same mount namespace as this one.
    pub(crate) fn started_here_after(self, pid: u32, tick: u64) -> bool {
        self.status(pid).is_ok_and(|status| status.start_tick > tick)
            && self.link(&format!("{pid}/ns/mnt")).is_ok_and(|theirs| self.link("self/ns/mnt") == Ok(theirs))
    }

    pub fn boot_id(self) -> Option<String> {
        let is_id = |id: &&str| id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let parse = |text: &str| Some(text.trim()).filter(is_id).map(String::from);
        self.parsed("sys/kernel/random/boot_id", "a boot ID", parse).ok()
    }

    pub(crate) fn number(self, name: &str) -> Seen<u64> {
        self.parsed(name, "a number", |text| text.trim().parse().ok())
    }
}

/// Now, in the ticks since boot that `/proc` counts in.
pub fn current_tick() -> u64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    let per_second = rustix::param::clock_ticks_per_second();
    now.tv_sec as u64 * per_second + now.tv_nsec as u64 * per_second / 1_000_000_000
}

/// gVisor gives one fixed build date, and newer releases also their name.
pub fn is_user_space_kernel() -> bool {
    let system = rustix::system::uname();
    system.version().to_bytes() == b"#1 SMP Sun Jan 10 15:06:54 PST 2016"
        || system.release().to_bytes().ends_with(b"gvisor")
}

/// `/proc/PID/stat`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessStatus {
    pub name: String,
    /// Every thread has ended. A leader that exits before its threads also shows as `Z`.
    pub is_dead: bool,
    pub parent: u32,
    /// With the PID, this names one process for as long as the machine is up.
    pub start_tick: u64,
}

impl ProcessStatus {
    /// The name may hold spaces and parentheses, so the fields start after the last `)`.
    pub fn parse(text: &str) -> Option<Self> {
        let (head, tail) = text.rsplit_once(')')?;
        let fields: Vec<&str> = tail.split_ascii_whitespace().collect();
        Some(Self {
            name: head.split_once('(')?.1.into(),
            is_dead: matches!(*fields.first()?, "Z" | "X") && matches!(*fields.get(17)?, "0" | "1"),
            parent: fields.get(1)?.parse().ok()?,
            start_tick: fields.get(19)?.parse().ok()?,
        })
    }
}

/// The numbers on one line of the text of `/proc/PID/status`.
pub fn status_numbers(status: &str, key: &str) -> Vec<u32> {
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    line.unwrap_or_default().split_ascii_whitespace().filter_map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_does_not_shift_the_fields() {
        let stat = ProcessStatus::parse("7 (a) Z 1 (b) S 42 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999 0").unwrap();
        assert_eq!((stat.name.as_str(), stat.is_dead, stat.parent, stat.start_tick), ("a) Z 1 (b", false, 42, 999));
    }

    #[test]
    fn a_zombie_leader_with_live_threads_is_alive() {
        assert!(!ProcessStatus::parse("7 (a) Z 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 9 0").unwrap().is_dead);
    }
}
