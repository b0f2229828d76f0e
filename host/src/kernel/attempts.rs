//! Attempts to use a file. Each is a real `open` or `connect` wherever that is harmless, since
//! `access` and `stat` know nothing of Landlock or of the device cgroup.

use boundary_protocol::path;
use rustix::fs::{Access, FileType, OFlags};
use rustix::io::Errno;
use rustix::net::SocketAddrUnix;

use super::abstract_sockets::ADDRESS_BYTES;
use super::descriptors::borrow_inherited;
use super::handle::{Kernel, Miss, Seen};
use super::linux::unix_address;
use super::system_calls::Status;

/// An operation as a report names it, and how it ended.
pub type Tried<T = ()> = (&'static str, Seen<T>);

/// Opening a FIFO wakes its other end, and opening a watchdog, a tape or a serial line sets it
/// going. Disks, memory, KVM and vsock only hand out a descriptor.
fn opens_harmlessly(path: &str, status: &Status) -> bool {
    match (status.kind, status.driver) {
        (FileType::RegularFile | FileType::Directory | FileType::Socket, _) => true,
        // Floppy and optical drives move.
        (FileType::BlockDevice, (driver, _)) => !matches!(driver, 2 | 11),
        (FileType::CharacterDevice, (1, 1..=9) | (10, 232 | 241)) => true,
        (FileType::CharacterDevice, (10, _)) => path::file_name(path) == "vsock",
        _ => false,
    }
}

/// Whether `path` names an inherited descriptor that is already open in this way, so that the
/// file's mode no longer matters.
fn is_held_open(path: &str, wanted: OFlags) -> bool {
    let descriptor = path.strip_prefix("/proc/self/fd/").and_then(|number| borrow_inherited(number.parse().ok()?));
    let flags = descriptor.and_then(|descriptor| rustix::fs::fcntl_getfl(descriptor).ok());
    flags.is_some_and(|flags| {
        !flags.contains(OFlags::PATH) && [wanted, OFlags::RDWR].contains(&(flags & OFlags::ACCMODE))
    })
}

impl Kernel {
    fn open(&self, path: &str, flags: OFlags) -> Seen<()> {
        self.judge_attempt("opening", path, self.calls.open(path, flags))
    }

    /// `status` is what looking the path up gave.
    pub(crate) fn try_reading(&self, path: &str, status: &Seen<Status>) -> Tried {
        match status {
            Ok(_) if is_held_open(path, OFlags::RDONLY) => ("fcntl(F_GETFL)", Ok(())),
            Ok(status) if !opens_harmlessly(path, status) => ("access(R_OK)", self.access(path, Access::READ_OK)),
            Ok(_) | Err(Miss::Refused(_)) => ("open(O_RDONLY)", self.open(path, OFlags::RDONLY)),
            // Without its type, opening could wake a FIFO's writer or rewind a tape.
            Err(miss) => ("open(O_RDONLY)", Err(*miss)),
        }
    }

    /// For anything but a directory.
    pub(crate) fn try_writing(&self, path: &str, status: &Status) -> Tried {
        if is_held_open(path, OFlags::WRONLY) {
            return ("fcntl(F_GETFL)", Ok(()));
        } else if status.kind != FileType::RegularFile {
            // Closing a disk that was open for writing makes udev rescan it.
            return ("access(W_OK)", self.access(path, Access::WRITE_OK));
        }
        match self.calls.open(path, OFlags::WRONLY) {
            // An append-only file.
            Err(Errno::PERM) => ("open(O_WRONLY|O_APPEND)", self.open(path, OFlags::WRONLY | OFlags::APPEND)),
            Err(Errno::TXTBSY) if self.is_read_only(path) => ("open(O_WRONLY)", Err(Miss::Refused(Errno::ROFS))),
            // Only a running program is in the way, and it will end.
            Err(Errno::TXTBSY) => ("open(O_WRONLY), ETXTBSY", Ok(())),
            result => ("open(O_WRONLY)", self.judge_attempt("opening", path, result)),
        }
    }

    /// A nameless file leaves no entry and does not touch the directory's times.
    pub(crate) fn try_creating_in(&self, directory: &str) -> Tried {
        match self.calls.open(directory, OFlags::TMPFILE | OFlags::WRONLY | OFlags::EXCL) {
            // A cgroup takes new directories, so it is left to `access`.
            Err(Errno::OPNOTSUPP) if self.filesystem(directory).is_ok_and(|found| found.takes_no_files()) => {
                ("open(O_TMPFILE)", Err(Miss::Refused(Errno::PERM)))
            }
            Err(Errno::OPNOTSUPP | Errno::ISDIR | Errno::INVAL) => {
                ("access(W_OK|X_OK)", self.access(directory, Access::WRITE_OK | Access::EXEC_OK))
            }
            result => ("open(O_TMPFILE)", self.judge("creating a file in", directory, result)),
        }
    }

    /// Connects to a path or to `@name`. Gives the server's PID, if it can be seen from here.
    pub(crate) fn try_connecting(&self, address: &str) -> Seen<Option<u32>> {
        let connect = |address: &str| self.judge_attempt("connecting to", address, self.calls.connect_unix(address));
        match connect(address) {
            // Node and other programs pad an abstract name with NULs, to the whole of the address.
            Err(miss) if address.starts_with('@') => {
                let padding = "\0".repeat(ADDRESS_BYTES.saturating_sub(path::to_bytes(address).len()));
                connect(&format!("{address}{padding}")).map_err(|_| miss)
            }
            connected => connected,
        }
    }

    pub(crate) fn has_inherited_connection_to(&self, address: &str) -> bool {
        let peer = |number: u32| {
            let peer = rustix::net::getpeername(borrow_inherited(number)?).ok()??;
            SocketAddrUnix::try_from(peer).ok()
        };
        let mut peers = self.inherited_descriptors().into_iter().filter_map(peer);
        peers.any(|peer| unix_address(address).is_ok_and(|wanted| wanted == peer))
    }
}
