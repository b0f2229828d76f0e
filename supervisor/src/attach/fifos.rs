//! The two FIFOs through which a worker attaches.
//!
//! They lie in a directory that no other user can list, under a random name, so only who is given the
//! command can open them. The sandbox can write around them, so every step goes by a descriptor.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use boundary_protocol::hex;
use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, Uid};

use crate::streams::{FROM_WORKER, TO_WORKER};

/// Dropping it removes them. Ends that are open keep working.
pub(super) struct Fifos {
    parent: OwnedFd,
    directory: OwnedFd,
    directory_name: String,
    name: String,
    /// Of either FIFO, without its ending.
    pub path: PathBuf,
    is_shared: bool,
}

impl Fifos {
    /// If they are shared, whoever may write to `place` may open them. Otherwise only this user may.
    pub fn prepare(place: &Path, is_shared: bool) -> io::Result<Self> {
        let directory_name = format!(".boundary-{}", hex(&boundary_host::random_bytes::<4>()?));
        let name = hex(&boundary_host::random_bytes::<12>()?);
        let path = place.canonicalize()?.join(&directory_name).join(&name);
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let parent = rustix::fs::open(place, flags, Mode::empty())?;
        rustix::fs::mkdirat(&parent, &directory_name, Mode::from_raw_mode(0o711))?;
        let directory = rustix::fs::openat(&parent, &directory_name, flags | OFlags::NOFOLLOW, Mode::empty())?;
        Ok(Self { parent, directory, directory_name, name, path, is_shared })
    }

    /// Makes both, and returns the input and the output.
    pub fn open(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        // The input shows no end until a worker has opened it and left. The output has no reader yet, so it can be
        // opened only for both reading and writing.
        Ok((self.make(FROM_WORKER, OFlags::RDONLY)?, self.make(TO_WORKER, OFlags::RDWR)?))
    }

    fn file_name(&self, ending: &str) -> String {
        format!("{}.{ending}", self.name)
    }

    fn make(&self, ending: &str, access: OFlags) -> io::Result<OwnedFd> {
        let name = self.file_name(ending);
        rustix::fs::mknodat(&self.directory, &name, FileType::Fifo, Mode::from_raw_mode(0o600), 0)?;
        let flags = access | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let fifo = rustix::fs::openat(&self.directory, &name, flags, Mode::empty())?;
        if FileType::from_raw_mode(rustix::fs::fstat(&fifo)?.st_mode) != FileType::Fifo {
            return Err(io::Error::other("something has replaced one"));
        }
        if self.is_shared {
            self.share(&fifo)?;
        }
        Ok(fifo)
    }

    fn share(&self, fifo: &OwnedFd) -> io::Result<()> {
        let parent = rustix::fs::fstat(&self.parent)?;
        let writers = parent.st_mode & 0o022;
        rustix::fs::fchmod(fifo, Mode::from_raw_mode(0o600 | writers | (writers << 1)))?;
        // Only a member can give it to the group, and only root to the owner.
        let _ = rustix::fs::fchown(fifo, None, Some(Gid::from_raw(parent.st_gid)));
        let _ = rustix::fs::fchown(fifo, Some(Uid::from_raw(parent.st_uid)), None);
        Ok(())
    }
}

impl Drop for Fifos {
    fn drop(&mut self) {
        for ending in [TO_WORKER, FROM_WORKER] {
            let _ = rustix::fs::unlinkat(&self.directory, self.file_name(ending), AtFlags::empty());
        }
        let _ = rustix::fs::unlinkat(&self.parent, &self.directory_name, AtFlags::REMOVEDIR);
    }
}
