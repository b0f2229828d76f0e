//! Visits directories in an order that does not depend on the filesystem, holding one open at a time.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::ops::ControlFlow;

use boundary_protocol::path;
use rustix::fs::{Access, FileType};

use super::ownership;
use crate::kernel::{DirectoryEntry, FileId, Kernel, Miss, Role, Seen};

/// The most entries that one walk looks at.
const MOST_ENTRIES: u64 = 5_000_000;

pub struct Directory<S> {
    pub path: String,
    pub state: S,
}

/// What a walk does after a visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Goes on, and into the entry if it is a directory.
    Into,
    Over,
    Stop,
}

/// Visits the entries below `top`, and follows no link among them. Returns the directories that would not list.
pub fn below(kernel: &Kernel, top: &str, mut visit: impl FnMut(&str, FileType) -> Step) -> Vec<(String, Miss)> {
    let (mut walk, mut unlisted, mut step) = (Walk::new(kernel), Vec::new(), Step::Into);
    walk.push(top.into(), ());
    while step != Step::Stop
        && let Some(directory) = walk.next_directory()
    {
        let mut path = format!("{}/", directory.path.trim_end_matches('/'));
        let length = path.len();
        let listed = walk.list(&directory, |walk, entry| {
            path.replace_range(length.., entry.name);
            step = visit(&path, entry.kind);
            if step == Step::Into && entry.kind.is_dir() {
                walk.push(path.clone(), ());
            }
            if step == Step::Stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        unlisted.extend(listed.err().map(|miss| (directory.path, miss)));
    }
    unlisted
}

/// The paths in one directory, in the filesystem's order. Empty if it will not list.
pub fn paths_in(kernel: &Kernel, directory: &str) -> Vec<String> {
    kernel.names_in(directory).unwrap_or_default().iter().map(|name| path::join(directory, name)).collect()
}

/// `S` is whatever else decides what a visit finds, such as a position in a glob.
pub struct Walk<'a, S> {
    kernel: &'a Kernel,
    /// Links come last, so a directory is reported under its real name.
    queue: BTreeMap<(bool, String), S>,
    seen: HashSet<(FileId, S)>,
    /// The device of the last directory, and whether it is one of the kernel's own filesystems.
    last_device: Option<(u64, bool)>,
    entries: u64,
}

/// A refusal is no evidence if the worker can get round the mode behind it, so that is a doubt.
pub fn doubt_if_owned(kernel: &Kernel, path: &str, miss: Miss) {
    if kernel.role() == Role::Worker && miss.is_refused() && ownership::blocks(kernel, path, Access::READ_OK).is_some()
    {
        kernel.doubt(format!("{path} is closed only by a mode that the worker can get round"));
    }
}

/// The same for a directory that would not list, in which the worker may still open what it can name.
pub fn doubt_if_unlisted(kernel: &Kernel, path: &str, miss: Miss) {
    if miss.is_refused() && kernel.role() == Role::Worker && kernel.can_search(path) {
        return kernel.doubt(format!(
            "{path} can be searched but not listed, so a file in it may still open; hide it, or name the files"
        ));
    }
    doubt_if_owned(kernel, path, miss);
}

impl<'a, S: Copy + Eq + Hash> Walk<'a, S> {
    pub fn new(kernel: &'a Kernel) -> Self {
        Self { kernel, queue: BTreeMap::new(), seen: HashSet::new(), last_device: None, entries: 0 }
    }

    pub fn push(&mut self, path: String, state: S) {
        self.push_entry(path, state, FileType::Directory);
    }

    /// For a directory, or for a link that may lead to one.
    pub(super) fn push_entry(&mut self, path: String, state: S, kind: FileType) {
        self.queue.insert((kind == FileType::Symlink, path), state);
    }

    pub fn next_directory(&mut self) -> Option<Directory<S>> {
        while let Some(((_, path), state)) = self.queue.pop_first() {
            if self.entries > MOST_ENTRIES {
                self.kernel
                    .doubt(format!("the walk stopped at the limit of {MOST_ENTRIES} entries, at {path}; narrow the target, or mount less"));
                return None;
            }
            match self.kernel.status(&path) {
                Ok(status) if !status.kind.is_dir() || self.strays_into_kernel(&path, status.id.device) => {}
                Ok(status) if self.seen.insert((status.id, state)) => return Some(Directory { path, state }),
                Ok(_) => {}
                Err(miss) => doubt_if_owned(self.kernel, &path, miss),
            }
        }
        None
    }

    /// `/proc` and `/sys` are endless and hold no user's files. Only a walk that starts there goes in.
    fn strays_into_kernel(&mut self, directory: &str, device: u64) -> bool {
        if self.last_device.is_some_and(|(last, _)| last == device) {
            return false;
        }
        let is_kernels = self.kernel.filesystem(directory).is_ok_and(|filesystem| filesystem.is_kernels());
        let strays = is_kernels && matches!(self.last_device, Some((_, false)));
        if !strays {
            self.last_device = Some((device, is_kernels));
        }
        strays
    }

    fn list(
        &mut self,
        directory: &Directory<S>,
        mut visit: impl FnMut(&mut Self, &DirectoryEntry<'_>) -> ControlFlow<()>,
    ) -> Seen<()> {
        self.kernel.list(&directory.path, |entry| {
            self.entries += 1;
            visit(self, &entry)
        })
    }

    /// Calls `visit` with each entry, in the filesystem's order.
    pub(super) fn each(&mut self, directory: &Directory<S>, mut visit: impl FnMut(&mut Self, &DirectoryEntry<'_>)) {
        let (kernel, path) = (self.kernel, &directory.path);
        let listed = self.list(directory, |walk, entry| {
            visit(walk, entry);
            ControlFlow::Continue(())
        });
        if let Err(miss) = listed {
            doubt_if_unlisted(kernel, path, miss);
        }
    }

    /// Each entry's path and type, by name.
    pub fn sorted(&mut self, directory: &Directory<S>) -> Vec<(String, FileType)> {
        let mut entries = Vec::new();
        self.each(directory, |_, entry| entries.push((path::join(&directory.path, entry.name), entry.kind)));
        entries.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        entries
    }
}
