//! Answers the system calls of one process on a made-up machine.

use std::ffi::OsString;
use std::sync::Arc;

use rustix::fs::{Access, OFlags, makedev};
use rustix::io::Errno;
use rustix::net::Protocol;

use super::faults::{Injector, SystemCall};
use super::machine::{DAEMON, Machine, Process};
use super::procfs;
use super::tree::{Content, Spot, Tree};
use crate::kernel::handle::{Kernel, Role};
use crate::kernel::system_calls::{
    Details, DirectoryEntry, FileId, Filesystem, Follow, Receiver, Status, SystemCalls, Undoing, Visitor,
};

/// A finished machine. Nothing changes it, so one serves any number of runs.
pub struct Running {
    supervisor: Arc<Surroundings>,
    worker: Arc<Surroundings>,
}

/// A process, and the machine as it sees it.
struct Surroundings {
    process: Process,
    tree: Tree,
    sockets: Vec<&'static str>,
}

impl Running {
    pub fn new(machine: &Machine) -> Self {
        let around = |process: &Process| {
            let tree = procfs::tree_for(machine, process);
            Arc::new(Surroundings { process: process.clone(), tree, sockets: machine.sockets.clone() })
        };
        Self { supervisor: around(&machine.supervisor), worker: around(&machine.worker) }
    }

    /// The worker's handle, or for any other role the supervisor's.
    pub fn kernel(&self, role: Role, injector: &Arc<Injector>) -> Kernel {
        let own = if role == Role::Worker { &self.worker } else { &self.supervisor };
        Kernel::over(Arc::new(Fake { own: Arc::clone(own), injector: Arc::clone(injector) }), role)
    }
}

struct Fake {
    own: Arc<Surroundings>,
    injector: Arc<Injector>,
}

impl Fake {
    fn begin(&self, name: &'static str, subject: &str) -> Result<Option<Vec<u8>>, Errno> {
        self.injector.intercept(SystemCall { pid: self.own.process.pid, name, subject: subject.into() })
    }

    fn look_up(&self, path: &str, follow: Follow) -> Result<Spot, Errno> {
        self.own.tree.look_up(&self.own.process.caller, path, follow)
    }

    /// Looks a path up, and holds it to its mount's flags and to its mode.
    fn reach(&self, path: &str, wanted: Access) -> Result<Spot, Errno> {
        let spot = self.look_up(path, Follow::Yes)?;
        let inode = self.own.tree.inode(spot);
        let is_frozen = self.own.tree.mounts[spot.mount].is_read_only && !inode.kind().is_socket();
        if is_frozen && wanted.contains(Access::WRITE_OK) {
            return Err(Errno::ROFS);
        }
        inode.permit(self.user_id(), wanted)?;
        Ok(spot)
    }
}

impl SystemCalls for Fake {
    fn status(&self, path: &str, follow: Follow) -> Result<Status, Errno> {
        self.begin(if follow == Follow::Yes { "stat" } else { "lstat" }, path)?;
        let spot = self.look_up(path, follow)?;
        let tree = &self.own.tree;
        let number = tree.entries[spot.entry].inode;
        let inode = tree.inode(spot);
        let size = match &inode.content {
            Content::Text(text) | Content::Link(text) => text.len(),
            _ => 40 + 20 * tree.entries[spot.entry].children.len(),
        };
        // Each file was made at a moment of its own, long ago.
        let time = (1_000_000 + number as i64, 0);
        Ok(Status {
            id: FileId { device: makedev(0, tree.mounts[spot.mount].device), inode: number as u64 },
            kind: inode.kind(),
            mode: inode.mode,
            owner: inode.owner,
            links: inode.links,
            size: size as u64,
            driver: (0, 0),
            modified: time,
            changed: time,
        })
    }

    fn details(&self, path: &str, follow: Follow) -> Result<Details, Errno> {
        self.begin("statx", path)?;
        let spot = self.look_up(path, follow)?;
        let is_pinned = self.own.tree.mounts[spot.mount].root == spot.entry;
        Ok(Details { mount_id: Some(spot.mount as u64), born: None, is_pinned })
    }

    fn mount_serial(&self, point: &str) -> Result<Option<u64>, Errno> {
        Ok(self.details(point, Follow::No)?.mount_id)
    }

    fn filesystem(&self, path: &str) -> Result<Filesystem, Errno> {
        self.begin("statfs", path)?;
        let mount = &self.own.tree.mounts[self.look_up(path, Follow::Yes)?.mount];
        let magic = match mount.filesystem {
            "proc" => libc::PROC_SUPER_MAGIC,
            "tmpfs" => libc::TMPFS_MAGIC,
            _ => libc::EXT4_SUPER_MAGIC,
        };
        Ok(Filesystem { magic, is_read_only: mount.is_read_only })
    }

    fn access(&self, path: &str, wanted: Access) -> Result<(), Errno> {
        self.begin("access", path)?;
        self.reach(path, wanted).map(drop)
    }

    fn open(&self, path: &str, flags: OFlags) -> Result<(), Errno> {
        self.begin("open", path)?;
        let creates = flags.contains(OFlags::TMPFILE);
        let mut wanted = if flags.contains(OFlags::WRONLY) { Access::WRITE_OK } else { Access::READ_OK };
        wanted.set(Access::EXEC_OK, creates);
        let spot = self.reach(path, wanted)?;
        match self.own.tree.inode(spot).content {
            Content::Directory if wanted == Access::WRITE_OK => Err(Errno::ISDIR),
            Content::Directory => Ok(()),
            _ if creates => Err(Errno::NOTDIR),
            Content::Socket => Err(Errno::NXIO),
            _ => Ok(()),
        }
    }

    fn read(&self, path: &str, most: u64) -> Result<Vec<u8>, Errno> {
        if let Some(garbage) = self.begin("read", path)? {
            return Ok(garbage);
        }
        match &self.own.tree.inode(self.reach(path, Access::READ_OK)?).content {
            Content::Text(text) if text.len() as u64 >= most => Err(Errno::FBIG),
            Content::Text(text) => Ok(text.clone().into_bytes()),
            Content::Directory => Err(Errno::ISDIR),
            _ => Err(Errno::NXIO),
        }
    }

    fn read_part(&self, path: &str, start: u64, most: u64) -> Result<Vec<u8>, Errno> {
        Ok(self.read(path, u64::MAX)?.into_iter().skip(start as usize).take(most as usize).collect())
    }

    fn read_link(&self, path: &str) -> Result<Vec<u8>, Errno> {
        self.begin("readlink", path)?;
        let inode = self.own.tree.inode(self.look_up(path, Follow::No)?);
        inode.permit(self.user_id(), Access::READ_OK)?;
        match &inode.content {
            Content::Link(target) => Ok(target.clone().into_bytes()),
            Content::MagicLink(target) => Ok(self.own.tree.path_of(*target).into_bytes()),
            _ => Err(Errno::INVAL),
        }
    }

    fn list(&self, directory: &str, visit: Visitor<'_>) -> Result<(), Errno> {
        self.begin("getdents", directory)?;
        let tree = &self.own.tree;
        if !tree.inode(self.look_up(directory, Follow::Yes)?).kind().is_dir() {
            return Err(Errno::NOTDIR);
        }
        let spot = self.reach(directory, Access::READ_OK)?;
        // Backwards, so that nothing can come to rely on a sorted listing.
        for (name, &entry) in tree.entries[spot.entry].children.iter().rev() {
            let number = tree.entries[entry].inode;
            if visit(DirectoryEntry { name, kind: tree.inodes[number].kind(), inode: number as u64 }).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn connect_unix(&self, address: &str) -> Result<Option<u32>, Errno> {
        self.begin("connect", address)?;
        let is_served = if address.starts_with('@') {
            self.own.process.has_hosts_network && self.own.sockets.contains(&address)
        } else {
            self.own.tree.inode(self.reach(address, Access::WRITE_OK)?).kind().is_socket()
        };
        if is_served { Ok(self.own.process.sees.contains(&DAEMON).then_some(DAEMON)) } else { Err(Errno::CONNREFUSED) }
    }

    /// This machine has no network.
    fn netlink(&self, _: Option<Protocol>, _: &[u8], _: Receiver<'_>) -> Result<(), Errno> {
        self.begin("netlink", "")?;
        Err(Errno::AFNOSUPPORT)
    }

    fn may_mount(&self) -> bool {
        false
    }

    fn try_undoing(&self, _: &str, _: Undoing<'_>) -> Result<bool, Errno> {
        Ok(false)
    }

    fn working_directory(&self) -> Result<Vec<u8>, Errno> {
        self.begin("getcwd", "")?;
        Ok(self.own.tree.path_of(self.own.process.caller.working).into_bytes())
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.own.process.variables.iter().find(|(own, _)| *own == name).map(|&(_, value)| value.into())
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        self.own.process.variables.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    fn user_id(&self) -> u32 {
        self.own.process.caller.user
    }

    fn inherited_descriptors(&self) -> Vec<u32> {
        self.own.process.descriptors.iter().map(|&(number, _)| number).collect()
    }
}
