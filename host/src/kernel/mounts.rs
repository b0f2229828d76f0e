//! The mount table.

use std::collections::{HashMap, HashSet};

use boundary_protocol::{Mount, path};

use super::handle::{Kernel, Role};
use super::system_calls::Undoing;

#[derive(Clone, Debug)]
pub struct MountEntry {
    pub id: u64,
    pub mount: Mount,
    /// An overlay's upper and lower directories. Other options may hold secrets and are dropped.
    pub(crate) layers: Vec<String>,
    /// It is an overlay with a layer whose path on the host is not given.
    pub(crate) hides_layers: bool,
    parent: u64,
}

#[derive(Debug, Default)]
pub struct MountTable {
    pub entries: Vec<MountEntry>,
    /// The entries at each mount point.
    by_point: HashMap<String, Vec<usize>>,
}

/// Files whose device and inode are not the ones that the host has for them.
pub(crate) fn renumbers(filesystem: &str) -> bool {
    matches!(filesystem, "9p" | "virtiofs" | "vboxsf" | "fakeowner")
        || filesystem.starts_with("fuse") && filesystem != "fusectl"
}

/// Files whose server can stop answering.
pub(crate) fn can_hang(filesystem: &str) -> bool {
    renumbers(filesystem)
        || ["nfs", "cifs", "smb", "ceph", "afs", "lustre", "glusterfs"].iter().any(|name| filesystem.starts_with(name))
}

/// Where the kernel's own filesystems are usually mounted.
pub(crate) fn kernel_home(filesystem: &str) -> Option<&'static str> {
    match filesystem {
        "proc" => Some("/proc"),
        "sysfs" => Some("/sys"),
        "cgroup" | "cgroup2" => Some("/sys/fs/cgroup"),
        "debugfs" => Some("/sys/kernel/debug"),
        "tracefs" => Some("/sys/kernel/tracing"),
        "securityfs" => Some("/sys/kernel/security"),
        "efivarfs" => Some("/sys/firmware/efi/efivars"),
        "binfmt_misc" => Some("/proc/sys/fs/binfmt_misc"),
        _ => None,
    }
}

/// The kernel writes space, tab, newline and backslash as three octal digits.
fn unescape(field: &str) -> String {
    let mut pieces = field.split('\\');
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(3).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest))) {
            Some((byte, rest)) => text.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => text.extend(['\\'].into_iter().chain(piece.chars())),
        }
    }
    text
}

impl MountEntry {
    fn parse(line: &str) -> Option<Self> {
        let (head, tail) = line.split_once(" - ")?;
        let (mut head, mut tail) = (head.split(' '), tail.split(' '));
        let (id, parent, device) = (head.next()?.parse().ok()?, head.next()?.parse().ok()?, head.next()?.into());
        let (root, point, flags) =
            (unescape(head.next()?.trim_end_matches("//deleted")), unescape(head.next()?), head.next()?);
        let (filesystem, options) = (tail.next()?, tail.nth(1).unwrap_or_default());
        let read_only = [flags, options].iter().any(|flags| flags.split(',').next() == Some("ro"));
        let layers = options.split(',').filter(|_| filesystem == "overlay").filter_map(|option| option.split_once('='));
        let layers = layers
            .filter(|(key, _)| matches!(*key, "lowerdir" | "lowerdir+" | "upperdir"))
            .flat_map(|(_, list)| list.split(':'));
        // bubblewrap names a layer by a descriptor, or by its place while the sandbox is built.
        let is_hosts =
            |layer: &&str| layer.starts_with('/') && !layer.starts_with("/proc/") && !layer.starts_with("/oldroot/");
        let hides_layers = point != "/" && layers.clone().any(|layer| !layer.is_empty() && !is_hosts(&layer));
        let mount = Mount { point, root, device, filesystem: filesystem.into(), read_only };
        Some(Self { id, parent, mount, hides_layers, layers: layers.filter(is_hosts).map(unescape).collect() })
    }

    /// Whether looking at a path on it could wait on a server, or set off an automount.
    pub(crate) fn is_slow(&self) -> bool {
        self.mount.filesystem == "autofs" || can_hang(&self.mount.filesystem)
    }

    /// Where a path on this mount lies within its filesystem.
    pub(crate) fn place(&self, path: &str) -> String {
        path::rebase(path, &self.mount.point, &self.mount.root)
    }
}

impl MountTable {
    /// Nothing if any line is malformed: a table with a mount missing would hide a route.
    pub fn parse(text: &str) -> Option<Self> {
        let mut entries: Vec<MountEntry> = text.lines().map(MountEntry::parse).collect::<Option<_>>()?;
        let ids: HashSet<u64> = entries.iter().map(|entry| entry.id).collect();
        let mut by_point: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, entry) in entries.iter_mut().enumerate() {
            if entry.parent == entry.id || !ids.contains(&entry.parent) {
                entry.parent = u64::MAX;
            }
            by_point.entry(entry.mount.point.clone()).or_default().push(index);
        }
        (!entries.is_empty()).then_some(Self { entries, by_point })
    }

    /// Whether some of the host's files can be known here only by their times and sizes.
    pub(crate) fn needs_stamps(&self) -> bool {
        let is_chroot = !self.entries.is_empty() && self.holding("/").is_none();
        is_chroot || self.entries.iter().any(|entry| entry.hides_layers || renumbers(&entry.mount.filesystem))
    }

    /// The mount that a path without links lies on, following the mount tree as a look-up does.
    pub(crate) fn holding(&self, path: &str) -> Option<&MountEntry> {
        let ends = std::iter::once(1)
            .chain(path.match_indices('/').skip(1).map(|(at, _)| at))
            .chain((path.len() > 1).then_some(path.len()));
        let mut top: Option<&MountEntry> = None;
        for stack in ends.filter_map(|end| self.by_point.get(path.get(..end)?)) {
            for _ in stack {
                let parent = top.map_or(u64::MAX, |entry| entry.id);
                top =
                    stack.iter().rev().map(|&index| &self.entries[index]).find(|entry| entry.parent == parent).or(top);
            }
        }
        top
    }

    /// Whether anything is mounted on this directory entry. The kernel will not rename one even if
    /// that mount is covered, or was made through another view of the same filesystem.
    pub(crate) fn is_mounted_on(&self, path: &str) -> bool {
        let Some(holder) = self.holding(path) else { return false };
        let is_same_entry = |entry: &MountEntry| {
            let parent = self.entries.iter().find(|parent| parent.id == entry.parent);
            parent.is_some_and(|parent| {
                parent.mount.device == holder.mount.device && parent.place(&entry.mount.point) == holder.place(path)
            })
        };
        let has_same_name = |entry: &&MountEntry| path::file_name(&entry.mount.point) == path::file_name(path);
        holder.mount.point == path || self.entries.iter().filter(has_same_name).any(is_same_entry)
    }

    /// The mounts that no other covers.
    pub(crate) fn visible(&self) -> impl Iterator<Item = &MountEntry> {
        self.entries.iter().filter(|entry| self.is_visible(entry))
    }

    fn is_visible(&self, entry: &MountEntry) -> bool {
        self.holding(&entry.mount.point).is_some_and(|top| top.id == entry.id)
    }

    /// The paths at which other mounts cover this one.
    pub(crate) fn covered_in<'a>(&'a self, entry: &'a MountEntry) -> impl Iterator<Item = &'a str> {
        let is_covered = self.holding(&entry.mount.point).is_some_and(|top| top.id != entry.id);
        let children = self.entries.iter().filter(move |child| child.parent == entry.id);
        children.chain(is_covered.then_some(entry)).map(|entry| entry.mount.point.as_str())
    }

    /// Every mount at or above a path, covered or not.
    pub(crate) fn above<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a MountEntry> {
        path::ancestors(path).filter_map(|point| self.by_point.get(point)).flatten().map(|&index| &self.entries[index])
    }

    /// The visible mounts strictly below a directory.
    pub(crate) fn below<'a>(&'a self, directory: &'a str) -> impl Iterator<Item = (&'a MountEntry, &'a str)> {
        let below =
            self.entries.iter().filter_map(move |entry| Some((entry, path::below(&entry.mount.point, directory)?)));
        below.filter(|(entry, rest)| !rest.is_empty() && self.is_visible(entry))
    }
}

impl Kernel {
    /// For a mask or a read-only mount that stands in the worker's way.
    pub(crate) fn doubt_if_undoable(&self, point: &str, undoing: Undoing<'_>) {
        // One doubt is enough, and each trial takes a process.
        if self.first_doubt().is_some() || !self.may_undo_mounts() {
            return;
        }
        self.note_progress();
        let tried = self.calls.try_undoing(point, undoing);
        if self.must(&format!("trying whether CAP_SYS_ADMIN undoes the mount at {point}"), tried) == Ok(true) {
            self.doubt(format!(
                "the worker holds CAP_SYS_ADMIN, and can undo the mount at {point}; drop that capability"
            ));
        }
    }

    /// For a path at which any of the mounts above it may hide something.
    pub(crate) fn doubt_if_uncoverable(&self, table: &MountTable, path: &str) {
        for entry in table.above(path).filter(|entry| entry.mount.point != "/") {
            self.doubt_if_undoable(&entry.mount.point, Undoing::MaskOver(path));
        }
    }

    pub(crate) fn may_undo_mounts(&self) -> bool {
        self.role() == Role::Worker && self.calls.may_mount()
    }

    /// For the top mount at a point, the ID that is never used twice, where it can be had without waiting.
    pub fn mount_serial(&self, table: &MountTable, point: &str) -> Option<u64> {
        if table.above(point).any(MountEntry::is_slow) {
            return None;
        }
        self.judge("looking at", point, self.calls.mount_serial(point)).ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_over_a_parent_covers_an_earlier_mask() {
        let table = MountTable::parse(
            "10 1 0:1 / / rw - tmpfs x rw\n\
             11 10 0:2 / /home/a\\040b/.aws rw - tmpfs x rw\n\
             12 10 8:1 /users /home ro - ext4 /dev/sda1 rw\n",
        )
        .unwrap();
        let holder = table.holding("/home/a b/.aws/credentials").unwrap();
        assert_eq!((holder.id, holder.place("/home/a b/.aws").as_str()), (12, "/users/a b/.aws"));
        assert_eq!(table.visible().map(|entry| entry.id).collect::<Vec<_>>(), [10, 12]);
    }
}
