//! What a search matches on the host now, each match with marks that change when it does, and with its content.

use std::collections::{BTreeMap, BTreeSet};

use boundary_compiler::digest;
use boundary_host::glob::{self, Step};
use boundary_host::{Kernel, Status, content, real_path};
use boundary_protocol::{RemainsSearch, RemainsSort, path, pattern};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// The most entries below one match that are compared.
const MOST_ENTRIES: usize = 1_000_000;
/// The most that one search reads, since every run waits for it before it starts.
const MOST_BYTES: u64 = 64 << 20;
/// What opening a file counts for, however small it is.
const BYTES_FOR_A_FILE: u64 = 4 << 10;

/// The marks of each match, by its name.
pub(super) type Marks = BTreeMap<String, BTreeSet<String>>;

/// The searches' paths must be absolute.
pub(super) fn take(kernel: &Kernel, searches: &[RemainsSearch]) -> Marks {
    let mut marks = Marks::new();
    for search in searches {
        marks.extend(match search.sort() {
            Some(RemainsSort::Mount) => of_mounts(kernel, search),
            Some(RemainsSort::Interface) => of_interfaces(kernel, search),
            // A bundle may have a word of its own for some kind of path.
            Some(RemainsSort::Path | RemainsSort::BrowserProfile) | None => of_paths(kernel, search),
            // These are traced by descent, and never compared.
            Some(RemainsSort::Process | RemainsSort::Socket) => Marks::new(),
            // This has inventories instead.
            Some(RemainsSort::HostConfig) => Marks::new(),
        });
    }
    marks
}

fn of_mounts(kernel: &Kernel, search: &RemainsSearch) -> Marks {
    let is_watched = glob::containing(kernel, &search.pattern, &search.except);
    let mut marks = Marks::new();
    for entry in kernel.mounts().entries {
        if is_watched(&entry.mount.point) {
            // IDs change with the mount namespace, so a second mount at one point is known by its count.
            let counts = marks.entry(entry.mount.point).or_default();
            let count = counts.len() + 1;
            counts.insert(count.to_string());
        }
    }
    marks
}

fn of_interfaces(kernel: &Kernel, search: &RemainsSearch) -> Marks {
    let matches = |glob: &String, name: &String| pattern::Name::new(glob).matches(name);
    let mut names = kernel.proc().interface_names().unwrap_or_default();
    names.retain(|name| matches(&search.pattern, name) && !search.except.iter().any(|except| matches(except, name)));
    names.into_iter().map(|name| (name, BTreeSet::from([String::new()]))).collect()
}

fn of_paths(kernel: &Kernel, search: &RemainsSearch) -> Marks {
    let trees = Trees::new(kernel, search);
    trees.names().into_iter().map(|name| (name.clone(), BTreeSet::from([of_tree(&trees, &name)]))).collect()
}

/// The matches of a search for paths, each with what lies below it.
struct Trees<'a> {
    kernel: &'a Kernel,
    search: &'a RemainsSearch,
    is_watched: Box<dyn Fn(&str) -> bool>,
}

impl<'a> Trees<'a> {
    fn new(kernel: &'a Kernel, search: &'a RemainsSearch) -> Self {
        Self { kernel, search, is_watched: Box::new(glob::containing(kernel, "/", &search.except)) }
    }

    fn names(&self) -> Vec<String> {
        glob::matches(self.kernel, &self.search.pattern, &self.search.except)
    }

    /// Visits `top` and each entry below it, for as long as `visit` returns true. Returns whether that was all.
    fn walk(&self, top: &str, mut visit: impl FnMut(&str, &Status) -> bool) -> bool {
        // A link is followed only if the rule names it outright.
        let destination = (top == self.search.pattern).then(|| link_destination(self.kernel, top)).flatten();
        let mut is_whole = true;
        let mut step = |entry: &str| {
            let Ok(status) = self.kernel.link_status(entry) else { return Step::Over };
            is_whole = is_whole && visit(entry, &status);
            match is_whole {
                true if status.kind.is_dir() => Step::Into,
                true => Step::Over,
                false => Step::Stop,
            }
        };
        for start in std::iter::once(top).chain(destination.as_deref()) {
            if step(start) == Step::Into {
                glob::below(
                    self.kernel,
                    start,
                    |entry, _| if (self.is_watched)(entry) { step(entry) } else { Step::Over },
                );
            }
        }
        is_whole
    }
}

/// Nothing unless `link` is a link that leads somewhere.
fn link_destination(kernel: &Kernel, link: &str) -> Option<String> {
    if kernel.link_status(link).ok()?.kind != FileType::Symlink {
        return None;
    }
    if kernel.status(link).ok()?.kind == FileType::Directory {
        // The slash makes the kernel follow the link, while the entries keep the names that exceptions know.
        return Some(format!("{link}/"));
    }
    Some(real_path(kernel, link))
}

/// Covers the names, inodes and change times below `top`, never any content.
fn of_tree(trees: &Trees<'_>, top: &str) -> String {
    let mut sum = 0_u64;
    let mut count = 0;
    let is_whole = trees.walk(top, |entry, status| {
        // A sum does not depend on the order of a listing.
        sum = sum.wrapping_add(of_entry(entry, status));
        count += 1;
        count <= MOST_ENTRIES
    });
    if !is_whole {
        trees.kernel.doubt(format!("{top} holds more than the limit of {MOST_ENTRIES} entries"));
        return "too many".into();
    }
    format!("{sum:x}")
}

/// A directory's own times do not count, so a file that came and went leaves no mark.
fn of_entry(name: &str, status: &Status) -> u64 {
    let mut bytes = path::to_bytes(name).into_owned();
    if status.kind != FileType::Directory {
        let (seconds, nanoseconds) = status.changed;
        for number in [status.id.inode, status.size, seconds as u64, nanoseconds as u64] {
            bytes.extend(number.to_ne_bytes());
        }
    }
    fnv_1a(&bytes)
}

/// Marks are kept in the journal, so this and the bytes that it is given must be the same in every release.
fn fnv_1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A digest for each match that could be read in full. Putting a file back gives it a new change time, so
/// only its content can show a re-check that it is as it was.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contents(BTreeMap<String, String>);

impl Contents {
    /// Removes the names whose content is as it was.
    pub fn remove_restored(&self, kernel: &Kernel, searches: &[RemainsSearch], names: &mut Vec<String>) {
        let now = Self::take(kernel, searches, &|name| self.0.contains_key(name));
        names.retain(|name| now.0.get(name).is_none_or(|found| Some(found) != self.0.get(name)));
    }

    /// The searches' paths must be absolute.
    pub fn take(kernel: &Kernel, searches: &[RemainsSearch], is_wanted: &dyn Fn(&str) -> bool) -> Self {
        let mut digests = BTreeMap::new();
        let mut bytes_left = MOST_BYTES;
        for search in searches {
            if !matches!(search.sort(), Some(RemainsSort::Path | RemainsSort::BrowserProfile) | None) {
                continue;
            }
            let trees = Trees::new(kernel, search);
            for name in trees.names().into_iter().filter(|name| is_wanted(name)) {
                if let Some(found) = tree_digest(&trees, &name, &mut bytes_left) {
                    digests.insert(name, found);
                }
            }
        }
        Self(digests)
    }
}

/// Nothing if it holds more than `bytes_left`, or a file that cannot be read.
fn tree_digest(trees: &Trees<'_>, top: &str, bytes_left: &mut u64) -> Option<String> {
    let mut entries = BTreeMap::new();
    let mut bytes = 0_u64;
    let is_whole = trees.walk(top, |entry, status| {
        bytes = bytes.saturating_add(status.size.max(BYTES_FOR_A_FILE));
        entries.insert(entry.to_owned(), *status);
        bytes <= *bytes_left
    });
    if !is_whole {
        return None;
    }
    *bytes_left -= bytes;
    let mut listing = String::new();
    for (entry, status) in &entries {
        let held = entry_content(trees.kernel, entry, status)?;
        listing += &format!("{entry}\0{:o}\0{held}\0", status.kind.as_raw_mode() | status.mode);
    }
    Some(digest(listing.as_bytes()))
}

fn entry_content(kernel: &Kernel, entry: &str, status: &Status) -> Option<String> {
    match status.kind {
        FileType::RegularFile => content::content_digest(kernel, entry),
        FileType::Symlink => kernel.read_link(entry).ok(),
        FileType::Directory => Some(String::new()),
        // A socket or a pipe has no content, and one that was made again is another.
        _ => Some(format!("{} {:?}", status.id.inode, status.changed)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_is_the_one_in_stored_journals() {
        assert_eq!(super::fnv_1a(b"foobar"), 0x8594_4171_f739_67e8);
    }
}
