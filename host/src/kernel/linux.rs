//! The real system calls. Nothing here judges an error.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{Read, Seek, SeekFrom};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use boundary_protocol::path;
use rustix::fs::{Access, AtFlags, CWD, FileType, Mode, OFlags, RawDir, StatxAttributes, StatxFlags, major, minor};
use rustix::io::Errno;
use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use rustix::thread::CapabilitySet;

use super::system_calls::{
    Details, DirectoryEntry, FileId, Filesystem, Follow, Receiver, Status, SystemCalls, Undoing, Visitor,
};
use super::{descriptors, errno};

pub struct Linux;

fn raw(path: &str) -> Cow<'_, [u8]> {
    path::to_bytes(path)
}

fn open(path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
    rustix::fs::open(&*raw(path), flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())
}

/// Nothing if this kernel, or a filter in front of it, has no `statx`.
fn statx(path: &str, follow: Follow, wanted: StatxFlags) -> Result<Option<rustix::fs::Statx>, Errno> {
    let flags = if follow == Follow::Yes { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
    match rustix::fs::statx(CWD, &*raw(path), flags, wanted) {
        Err(Errno::NOSYS | Errno::PERM | Errno::INVAL) => Ok(None),
        found => found.map(Some),
    }
}

pub(super) fn unix_address(address: &str) -> Result<SocketAddrUnix, Errno> {
    match address.strip_prefix('@') {
        Some(name) => SocketAddrUnix::new_abstract_name(&raw(name)),
        None => SocketAddrUnix::new(&*raw(address)),
    }
}

/// rustix takes a PID of zero to be impossible, but that is how a server in another namespace shows.
fn peer_pid(socket: &OwnedFd) -> Option<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let socket = socket.as_raw_fd();
    // SAFETY: `peer` is as long as `length` says, and both outlive the call.
    unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &raw mut length) };
    u32::try_from(peer.pid).ok().filter(|&pid| pid != 0)
}

impl SystemCalls for Linux {
    // The widths of these fields differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    fn status(&self, path: &str, follow: Follow) -> Result<Status, Errno> {
        let stat = if follow == Follow::Yes { rustix::fs::stat(&*raw(path)) } else { rustix::fs::lstat(&*raw(path)) }?;
        Ok(Status {
            id: FileId { device: stat.st_dev, inode: stat.st_ino },
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode & 0o7777,
            owner: stat.st_uid,
            links: stat.st_nlink as u64,
            size: stat.st_size as u64,
            driver: (major(stat.st_rdev), minor(stat.st_rdev)),
            modified: (stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: (stat.st_ctime, stat.st_ctime_nsec as i64),
        })
    }

    fn details(&self, path: &str, follow: Follow) -> Result<Details, Errno> {
        let Some(found) = statx(path, follow, StatxFlags::MNT_ID | StatxFlags::BTIME)? else {
            return Ok(Details::default());
        };
        let has = |field: StatxFlags| found.stx_mask & field.bits() != 0;
        let pins = StatxAttributes::MOUNT_ROOT | StatxAttributes::IMMUTABLE | StatxAttributes::APPEND;
        Ok(Details {
            mount_id: has(StatxFlags::MNT_ID).then_some(found.stx_mnt_id),
            born: has(StatxFlags::BTIME).then_some((found.stx_btime.tv_sec, found.stx_btime.tv_nsec.into())),
            is_pinned: found.stx_attributes.intersects(pins),
        })
    }

    fn mount_serial(&self, point: &str) -> Result<Option<u64>, Errno> {
        let wanted = StatxFlags::from_bits_retain(libc::STATX_MNT_ID_UNIQUE);
        let found = statx(point, Follow::No, wanted)?.filter(|found| found.stx_mask & wanted.bits() != 0);
        Ok(found.map(|found| found.stx_mnt_id))
    }

    #[allow(clippy::unnecessary_cast)]
    fn filesystem(&self, path: &str) -> Result<Filesystem, Errno> {
        let found = rustix::fs::statfs(&*raw(path))?;
        Ok(Filesystem { magic: found.f_type as i64, is_read_only: found.f_flags as u64 & libc::ST_RDONLY != 0 })
    }

    fn access(&self, path: &str, wanted: Access) -> Result<(), Errno> {
        match rustix::fs::accessat(CWD, &*raw(path), wanted, AtFlags::EACCESS) {
            // Older seccomp profiles answer EPERM to the newer of the two system calls.
            Err(Errno::NOSYS | Errno::PERM) => rustix::fs::access(&*raw(path), wanted),
            answer => answer,
        }
    }

    fn open(&self, path: &str, flags: OFlags) -> Result<(), Errno> {
        open(path, flags).map(drop)
    }

    fn read(&self, path: &str, most: u64) -> Result<Vec<u8>, Errno> {
        let file = std::fs::File::from(open(path, OFlags::RDONLY)?);
        let mut bytes = Vec::with_capacity(4096);
        let count = file.take(most).read_to_end(&mut bytes).map_err(|error| errno::of(&error))?;
        if (count as u64) < most { Ok(bytes) } else { Err(Errno::FBIG) }
    }

    fn read_part(&self, path: &str, start: u64, most: u64) -> Result<Vec<u8>, Errno> {
        let mut file = std::fs::File::from(open(path, OFlags::RDONLY)?);
        file.seek(SeekFrom::Start(start)).map_err(|error| errno::of(&error))?;
        let mut bytes = Vec::with_capacity(most.min(64 << 10) as usize);
        file.take(most).read_to_end(&mut bytes).map_err(|error| errno::of(&error))?;
        Ok(bytes)
    }

    fn read_link(&self, path: &str) -> Result<Vec<u8>, Errno> {
        Ok(rustix::fs::readlink(&*raw(path), Vec::new())?.into_bytes())
    }

    fn list(&self, directory: &str, visit: Visitor<'_>) -> Result<(), Errno> {
        let directory = open(directory, OFlags::RDONLY | OFlags::DIRECTORY)?;
        let mut buffer = [MaybeUninit::uninit(); 32 << 10];
        let mut entries = RawDir::new(&directory, &mut buffer);
        while let Some(entry) = entries.next().transpose()? {
            let name = entry.file_name().to_bytes();
            if matches!(name, b"." | b"..") {
                continue;
            }
            let name = path::from_bytes(name);
            if visit(DirectoryEntry { name: &name, kind: entry.file_type(), inode: entry.ino() }).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn connect_unix(&self, address: &str) -> Result<Option<u32>, Errno> {
        let is_abstract = address.starts_with('@');
        let pinned;
        let address = match unix_address(address) {
            // An address holds 108 bytes. A longer path is reached through a descriptor.
            Err(_) if !is_abstract => {
                pinned = open(address, OFlags::PATH)?;
                unix_address(&format!("/proc/self/fd/{}", pinned.as_raw_fd()))?
            }
            address => address?,
        };
        let mut last = Errno::CONNREFUSED;
        for kind in [SocketType::STREAM, SocketType::SEQPACKET, SocketType::DGRAM] {
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = rustix::net::socket_with(AddressFamily::UNIX, kind, flags, None)?;
            last = match rustix::net::connect(&socket, &address) {
                // EAGAIN: something listens, and its queue is full.
                Ok(()) | Err(Errno::AGAIN) => return Ok(peer_pid(&socket)),
                // Each type has abstract names of its own, so the wrong one finds nothing.
                Err(errno @ Errno::CONNREFUSED) if is_abstract => errno,
                Err(errno @ Errno::PROTOTYPE) => errno,
                Err(errno) => return Err(errno),
            };
        }
        Err(last)
    }

    fn netlink(&self, protocol: Option<Protocol>, request: &[u8], receive: Receiver<'_>) -> Result<(), Errno> {
        let socket = rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
        rustix::net::send(&socket, request, SendFlags::empty())?;
        let mut datagram = Vec::with_capacity(64 << 10);
        loop {
            datagram.clear();
            rustix::net::recv(&socket, rustix::buffer::spare_capacity(&mut datagram), RecvFlags::empty())?;
            if receive(&datagram)? {
                return Ok(());
            }
        }
    }

    fn may_mount(&self) -> bool {
        rustix::thread::capabilities(None).is_ok_and(|sets| sets.permitted.contains(CapabilitySet::SYS_ADMIN))
    }

    fn try_undoing(&self, point: &str, undoing: Undoing<'_>) -> Result<bool, Errno> {
        super::undoing::try_undoing(point, undoing)
    }

    fn working_directory(&self) -> Result<Vec<u8>, Errno> {
        Ok(rustix::process::getcwd(Vec::new())?.into_bytes())
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        std::env::vars_os().collect()
    }

    fn user_id(&self) -> u32 {
        rustix::process::geteuid().as_raw()
    }

    fn inherited_descriptors(&self) -> Vec<u32> {
        descriptors::inherited_descriptors().to_vec()
    }
}
