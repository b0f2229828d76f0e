//! Looking at files: their status, their listings, their links, and the text of small ones.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use boundary_protocol::path;
use libc::{CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, DEVPTS_SUPER_MAGIC, PROC_SUPER_MAGIC, SYSFS_MAGIC, TMPFS_MAGIC};
use rustix::fs::{Access, FileType};
use rustix::io::Errno;

use super::handle::{Kernel, Miss, Seen};
use super::system_calls::{Details, DirectoryEntry, Filesystem, Follow, Status};

/// No configuration file is anywhere near this long.
const MOST_TEXT_BYTES: u64 = 16 << 20;

fn text(bytes: &[u8]) -> String {
    path::from_bytes(bytes).into_owned()
}

impl Filesystem {
    /// `/proc`, `/sys` and the cgroup tree, which hold no user's files.
    pub fn is_kernels(self) -> bool {
        matches!(self.magic, PROC_SUPER_MAGIC | SYSFS_MAGIC | CGROUP_SUPER_MAGIC | CGROUP2_SUPER_MAGIC)
    }

    pub fn takes_no_files(self) -> bool {
        matches!(self.magic, PROC_SUPER_MAGIC | SYSFS_MAGIC | DEVPTS_SUPER_MAGIC)
    }

    pub fn is_proc(self) -> bool {
        self.magic == PROC_SUPER_MAGIC
    }

    pub fn is_tmpfs(self) -> bool {
        self.magic == TMPFS_MAGIC
    }
}

impl Kernel {
    pub fn status(&self, path: &str) -> Seen<Status> {
        self.judge("looking at", path, self.calls.status(path, Follow::Yes))
    }

    /// The status of each path on a mount whose server may have stopped. A look-up that blocks cannot
    /// be cancelled, so each is made on a thread that can be abandoned.
    pub(crate) fn statuses_within(&self, patience: Duration, paths: &[&str]) -> Vec<Seen<Status>> {
        let start = |path: &&str| {
            let (sender, receiver) = mpsc::channel();
            let (calls, path) = (Arc::clone(&self.calls), path.to_string());
            // If no thread starts, the sender is dropped, and that reads as no answer.
            drop(std::thread::Builder::new().spawn(move || sender.send(calls.status(&path, Follow::Yes))));
            receiver
        };
        let receivers: Vec<_> = paths.iter().map(start).collect();
        let deadline = Instant::now() + patience;
        let mut statuses = Vec::new();
        for (path, receiver) in paths.iter().zip(receivers) {
            statuses.push(match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(status) => self.judge("looking at the mount at", path, status),
                Err(_) => {
                    self.doubt(format!(
                        "the mount at {path} did not answer, and may show any file; unmount it, or raise --timeout"
                    ));
                    Err(Miss::Doubted(Errno::TIMEDOUT))
                }
            });
        }
        statuses
    }

    /// Of a link itself, and not of what it leads to.
    pub fn link_status(&self, path: &str) -> Seen<Status> {
        self.judge("looking at", path, self.calls.status(path, Follow::No))
    }

    pub(crate) fn details(&self, path: &str, follow: Follow) -> Details {
        self.judge("looking at", path, self.calls.details(path, follow)).unwrap_or_default()
    }

    pub(crate) fn filesystem(&self, path: &str) -> Seen<Filesystem> {
        let found = match self.calls.filesystem(path) {
            // gVisor answers for /proc, but not for all that lies in it.
            Err(Errno::NOSYS) if path::below(path, "/proc/sys").is_some() => self.calls.filesystem("/proc"),
            found => found,
        };
        self.judge("looking at the filesystem of", path, found)
    }

    pub(crate) fn is_read_only(&self, path: &str) -> bool {
        self.filesystem(path).is_ok_and(|filesystem| filesystem.is_read_only)
    }

    /// What modes and mounts allow. It knows nothing of Landlock.
    pub(crate) fn access(&self, path: &str, wanted: Access) -> Seen<()> {
        self.judge("testing access to", path, self.calls.access(path, wanted))
    }

    /// Whether a name can be looked up in the directory.
    pub(crate) fn can_search(&self, directory: &str) -> bool {
        self.status(&path::join(directory, "./")).is_ok()
    }

    pub fn read_link(&self, path: &str) -> Seen<String> {
        self.judge("following", path, self.calls.read_link(path)).map(|target| text(&target))
    }

    /// Calls `visit` with each entry, in the filesystem's order, until it has had enough.
    pub(crate) fn list(
        &self,
        directory: &str,
        mut visit: impl FnMut(DirectoryEntry<'_>) -> ControlFlow<()>,
    ) -> Seen<()> {
        let mut visit_with_kind = |mut entry: DirectoryEntry<'_>| {
            self.note_progress();
            // Some filesystems do not keep types in their directories.
            if entry.kind == FileType::Unknown {
                let status = self.link_status(&path::join(directory, entry.name));
                entry.kind = status.map_or(FileType::Symlink, |status| status.kind);
            }
            visit(entry)
        };
        self.judge("listing", directory, self.calls.list(directory, &mut visit_with_kind))
    }

    pub fn names_in(&self, directory: &str) -> Seen<Vec<String>> {
        let mut names = Vec::new();
        self.list(directory, |entry| {
            names.push(entry.name.to_owned());
            ControlFlow::Continue(())
        })?;
        Ok(names)
    }

    pub(crate) fn is_empty_directory(&self, directory: &str) -> bool {
        let mut is_empty = true;
        let listed = self.list(directory, |_| {
            is_empty = false;
            ControlFlow::Break(())
        });
        listed.is_ok() && is_empty
    }

    /// A small regular file's text. Anything else could block or never end, and reads as empty.
    pub(crate) fn read_text(&self, path: &str) -> Seen<String> {
        if self.status(path)?.kind != FileType::RegularFile {
            return Ok(String::new());
        }
        self.read_bytes(path, MOST_TEXT_BYTES).map(|bytes| text(&bytes))
    }

    /// Fails if the file holds `most` bytes or more.
    pub(crate) fn read_bytes(&self, path: &str, most: u64) -> Seen<Vec<u8>> {
        self.judge("reading", path, self.calls.read(path, most))
    }

    /// At most `most` bytes, from `start` on.
    pub(crate) fn read_part(&self, path: &str, start: u64, most: u64) -> Seen<Vec<u8>> {
        self.judge("reading", path, self.calls.read_part(path, start, most))
    }

    pub(crate) fn working_directory(&self) -> Seen<String> {
        self.must("getcwd", self.calls.working_directory()).map(|directory| text(&directory))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.calls.variable(name).map(|value| text(value.as_encoded_bytes()))
    }

    pub(crate) fn variables(&self) -> Vec<(OsString, OsString)> {
        self.calls.variables()
    }

    pub(crate) fn user_id(&self) -> u32 {
        self.calls.user_id()
    }

    pub(crate) fn inherited_descriptors(&self) -> Vec<u32> {
        self.calls.inherited_descriptors()
    }
}
