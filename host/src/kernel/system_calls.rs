//! The system calls that a `Kernel` makes. `Linux` is the real thing, and tests have a fake.

use std::ffi::OsString;
use std::ops::ControlFlow;

use rustix::fs::{Access, FileType, OFlags};
use rustix::io::Errno;
use rustix::net::Protocol;
use serde::{Deserialize, Serialize};

/// Names one file, under all its names, for as long as it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// Seconds and nanoseconds since 1970.
pub type Time = (i64, i64);

/// What `stat` says.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub id: FileId,
    pub kind: FileType,
    /// The permission bits, with the sticky and set-ID bits.
    pub mode: u32,
    pub owner: u32,
    pub links: u64,
    pub size: u64,
    /// For a device file: its major and minor numbers.
    pub driver: (u32, u32),
    pub modified: Time,
    pub changed: Time,
}

/// What only `statx` says. Older kernels and some seccomp filters tell none of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Details {
    pub mount_id: Option<u64>,
    pub born: Option<Time>,
    /// It is a mount point, immutable or append-only, so it cannot be renamed.
    pub is_pinned: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Filesystem {
    pub magic: i64,
    pub is_read_only: bool,
}

pub struct DirectoryEntry<'a> {
    pub name: &'a str,
    /// Of the entry itself, and not of what is mounted on it or linked from it.
    pub kind: FileType,
    pub inode: u64,
}

/// Whether a link at the end of a path is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    Yes,
    No,
}

/// What would count as undoing a mount.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undoing<'a> {
    /// Removing it.
    Mask,
    /// Removing it, if that brings something to light at this path.
    MaskOver(&'a str),
    /// Removing it, or making it writable.
    ReadOnly,
}

pub type Visitor<'a> = &'a mut dyn FnMut(DirectoryEntry<'_>) -> ControlFlow<()>;
/// Takes a datagram, and says whether it was the last.
pub type Receiver<'a> = &'a mut dyn FnMut(&[u8]) -> Result<bool, Errno>;

pub trait SystemCalls: Send + Sync {
    fn status(&self, path: &str, follow: Follow) -> Result<Status, Errno>;
    fn details(&self, path: &str, follow: Follow) -> Result<Details, Errno>;
    /// The ID of the mount at `point` that is never used twice. Linux has it from 6.8 on.
    fn mount_serial(&self, point: &str) -> Result<Option<u64>, Errno>;
    fn filesystem(&self, path: &str) -> Result<Filesystem, Errno>;
    fn access(&self, path: &str, wanted: Access) -> Result<(), Errno>;
    /// Opens and closes. It never blocks, never creates a name and never takes a terminal.
    fn open(&self, path: &str, flags: OFlags) -> Result<(), Errno>;
    /// Fails with `EFBIG` if the file holds `most` bytes or more.
    fn read(&self, path: &str, most: u64) -> Result<Vec<u8>, Errno>;
    /// At most `most` bytes, from `start` on.
    fn read_part(&self, path: &str, start: u64, most: u64) -> Result<Vec<u8>, Errno>;
    fn read_link(&self, path: &str) -> Result<Vec<u8>, Errno>;
    /// Leaves out `.` and `..`.
    fn list(&self, directory: &str, visit: Visitor<'_>) -> Result<(), Errno>;
    /// Connects to a path or to `@name`, and sends nothing. Gives the server's PID, if it can be seen from here.
    fn connect_unix(&self, address: &str) -> Result<Option<u32>, Errno>;
    /// Sends one request, and gives `receive` each datagram of the reply. No `protocol` means rtnetlink.
    fn netlink(&self, protocol: Option<Protocol>, request: &[u8], receive: Receiver<'_>) -> Result<(), Errno>;
    /// Whether this process holds CAP_SYS_ADMIN.
    fn may_mount(&self) -> bool;
    /// Whether the mount at `point` can be undone in a private copy of the mount namespace.
    fn try_undoing(&self, point: &str, undoing: Undoing<'_>) -> Result<bool, Errno>;
    fn working_directory(&self) -> Result<Vec<u8>, Errno>;
    fn variable(&self, name: &str) -> Option<OsString>;
    fn variables(&self) -> Vec<(OsString, OsString)>;
    /// The effective one.
    fn user_id(&self) -> u32;
    fn inherited_descriptors(&self) -> Vec<u32>;
}
