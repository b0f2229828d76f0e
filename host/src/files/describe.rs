//! What may be said of a file: its identity, owner, mode and place, never its content.

use boundary_protocol::{Action, Attempt, File, FileKind, path};
use rustix::fs::FileType;

use super::context::Context;
use super::place::{self, Anchor};
use super::trail::magic_link;
use crate::kernel::{Miss, Seen, Status, renumbers};

pub fn attempt(path: &str, action: Action, (command, result): (&str, Seen<()>)) -> Attempt {
    Attempt::new(path, action, command, result.err().map(Miss::name))
}

pub fn file(context: &Context<'_>, path: &str, status: &Status) -> File {
    let is_own_tree = magic_link(context.kernel, path).is_none();
    let entry = context.mounts.holding(path).filter(|_| is_own_tree);
    // The table of a chroot leaves out the mount that its root lies on.
    let unlisted = if is_own_tree { "/" } else { "" };
    File {
        identity: place::identity(status.id),
        kind: match status.kind {
            FileType::RegularFile => FileKind::Regular,
            FileType::Directory => FileKind::Directory,
            FileType::Socket => FileKind::Socket,
            FileType::BlockDevice | FileType::CharacterDevice => FileKind::Device,
            _ => FileKind::Other,
        },
        owner: status.owner,
        mode: status.mode,
        mount: entry.map_or(unlisted, |entry| &entry.mount.point).into(),
        filesystem: entry.map(|entry| entry.mount.filesystem.clone()).unwrap_or_default(),
        device: entry.map(|entry| entry.mount.device.clone()).unwrap_or_default(),
        place: entry.map(|entry| entry.place(path)).unwrap_or_default(),
        stamp: entry.filter(|entry| renumbers(&entry.mount.filesystem)).map(|_| Anchor::stamp(status).to_string()),
    }
}

/// Whether this is the null device or an empty file, put in the place of the file called `name`.
pub fn is_stand_in(context: &Context<'_>, path: &str, name: &str, status: &Status) -> bool {
    match (status.kind, status.driver) {
        (FileType::CharacterDevice, (1, 3)) => name != "/dev/null",
        (FileType::CharacterDevice, (1, 5 | 7)) => !name.starts_with("/dev/"),
        (FileType::RegularFile, _) if status.size == 0 => {
            let entry = context.mounts.holding(path).filter(|entry| entry.mount.point == path);
            entry.is_some_and(|entry| path::file_name(&entry.mount.root) != path::file_name(name))
        }
        _ => false,
    }
}
