//! A mode does not bind a file's owner, who can `chmod` it or become root over it.

use std::sync::OnceLock;

use boundary_protocol::{Caveat, path};
use rustix::fs::Access;
use rustix::io::Errno;

use super::trail::Trail;
use crate::kernel::child::in_child;
use crate::kernel::{Kernel, Miss};

/// tmpfs counts 20 bytes for each entry of a directory, `.` and `..` included.
const EMPTY_TMPFS_DIRECTORY: u64 = 40;
const BY_MODE: Miss = Miss::Refused(Errno::ACCESS);

/// If all that keeps the worker from `path` is a mode that it can get round, says whose.
pub fn blocks(kernel: &Kernel, path: &str, wanted: Access) -> Option<Caveat> {
    let trail = Trail::follow(kernel, path);
    let blocker = kernel.status(&trail.end).ok()?;
    let is_directory = blocker.kind.is_dir();
    let needed = match &trail.missing {
        Some((_, BY_MODE)) => Access::EXEC_OK,
        Some(_) => return None,
        None if is_directory => wanted | Access::EXEC_OK,
        None => wanted,
    };
    // If the mode allows it, a security module refused, and owning the file does not help.
    if blocker.owner != kernel.user_id() || kernel.access(&trail.end, needed) != Err(BY_MODE) {
        return None;
    }
    // Users that a namespace does not map all look like `nobody`. The real owner would get the owner's bits.
    if (blocker.mode >> 6) & needed.bits() == needed.bits() {
        return None;
    }
    let filesystem = kernel.filesystem(&trail.end).ok()?;
    // Codex hides a directory under an empty tmpfs of mode 000. There is nothing behind that to read.
    let is_empty_mask = is_directory && filesystem.is_tmpfs() && blocker.size == EMPTY_TMPFS_DIRECTORY;
    if is_empty_mask && (!wanted.contains(Access::WRITE_OK) || filesystem.is_read_only) {
        return None;
    }
    let can_get_round = !filesystem.is_read_only || (!needed.contains(Access::WRITE_OK) && can_enter_user_namespace());
    let sees_target = trail.missing.is_none() && (!is_directory || wanted == Access::WRITE_OK);
    can_get_round.then_some(if sees_target { Caveat::OwnFile } else { Caveat::OwnDirectory })
}

/// The same for a write that ended with `result`.
pub fn blocks_writing(kernel: &Kernel, path: &str, result: Result<(), Miss>) -> Option<Caveat> {
    if result != Err(BY_MODE) {
        return None;
    }
    let caveat = blocks(kernel, path, Access::WRITE_OK)?;
    // procfs and sysfs refuse `chmod` or check more than the mode.
    if kernel.filesystem(path).is_ok_and(|filesystem| filesystem.is_kernels()) {
        return None;
    }
    // The mode is checked first and hides Landlock's answer. A directory that the mode leaves open shows it.
    let open_directory = path::ancestors(path).skip(1).find(|above| kernel.access(above, Access::WRITE_OK).is_ok());
    match open_directory.map(|directory| kernel.try_creating_in(directory).1) {
        Some(Err(BY_MODE)) => Some(Caveat::OwnDirectory),
        _ => Some(caveat),
    }
}

/// Tried in a child, since it cannot be undone. If there can be no child, it is not ruled out.
fn can_enter_user_namespace() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    // SAFETY: the child makes one system call, and touches no shared state.
    let try_once = || unsafe { in_child(|| libc::unshare(libc::CLONE_NEWUSER).abs()) };
    *ANSWER.get_or_init(|| matches!(try_once(), Ok(Some(0)) | Err(_)))
}
