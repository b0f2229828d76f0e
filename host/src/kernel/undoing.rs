//! Tries to undo a mount, in a copy of the mount namespace that ends with the trial.
//!
//! The copy belongs to the same user namespace, so the kernel keeps its locks on the mounts.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;

use boundary_protocol::path;
use rustix::fs::{FileType, Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::thread::{CapabilitySets, UnshareFlags};

use super::child::in_child;
use super::system_calls::Undoing;

pub(super) fn try_undoing(point: &str, undoing: Undoing<'_>) -> Result<bool, Errno> {
    let raw = |text: &str| CString::new(path::to_bytes(text).into_owned()).map_err(|_| Errno::INVAL);
    let point = raw(point)?;
    let hidden = match undoing {
        Undoing::MaskOver(hidden) => Some(raw(hidden)?),
        Undoing::Mask | Undoing::ReadOnly => None,
    };
    let trial = || {
        enter_copy()?;
        if undoing == Undoing::ReadOnly && succeeds(make_writable(&point))? {
            return Ok(());
        }
        while succeeds(unmount(&point))? {
            if hidden.as_deref().is_none_or(holds_something) {
                return Ok(());
            }
        }
        Err(Errno::PERM)
    };
    // SAFETY: the trial makes only system calls, on paths that are already C strings.
    match unsafe { in_child(|| trial().err().map_or(0, Errno::raw_os_error)) }? {
        Some(0) => Ok(true),
        None | Some(libc::EPERM | libc::ENOSYS) => Ok(false),
        // Also EACCES for the copy itself: Docker's AppArmor profile refuses that, and yet allows an unmount.
        Some(errno) => Err(Errno::from_raw_os_error(errno)),
    }
}

/// Until the copy is private, an unmount in it would spread to the real namespace.
fn enter_copy() -> Result<(), Errno> {
    let sets = rustix::thread::capabilities(None)?;
    if sets.effective != sets.permitted {
        rustix::thread::set_capabilities(None, CapabilitySets { effective: sets.permitted, ..sets })?;
    }
    // SAFETY: the table of descriptors is not among what is unshared.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
    rustix::mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
}

/// Without `BIND` this would change the filesystem itself. The other flags may be locked, so none is cleared.
fn make_writable(point: &CStr) -> Result<(), Errno> {
    let flags = MountFlags::BIND | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    rustix::mount::mount_remount(point, flags, c"")
}

fn unmount(point: &CStr) -> Result<(), Errno> {
    // The root's parent is out of reach and may still be shared, so that unmount could spread.
    if point == c"/" {
        return Err(Errno::INVAL);
    }
    rustix::mount::unmount(point, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)
}

/// A locked mount answers EINVAL to an unmount, and a covered one may have no path.
fn succeeds(result: Result<(), Errno>) -> Result<bool, Errno> {
    match result {
        Err(Errno::PERM | Errno::ACCESS | Errno::NOSYS | Errno::INVAL | Errno::NOENT | Errno::NOTDIR) => Ok(false),
        result => result.map(|()| true),
    }
}

/// Whether it is more than the empty file or directory that a mount needs to stand on.
fn holds_something(place: &CStr) -> bool {
    let status = match rustix::fs::stat(place) {
        Ok(status) => status,
        Err(errno) => return !matches!(errno, Errno::NOENT | Errno::NOTDIR),
    };
    match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile => status.st_size > 0,
        FileType::Directory => has_entries(place).unwrap_or(true),
        _ => true,
    }
}

fn has_entries(directory: &CStr) -> Result<bool, Errno> {
    let directory = rustix::fs::open(directory, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 1 << 10];
    let mut entries = RawDir::new(&directory, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
            return Ok(true);
        }
    }
    Ok(false)
}
