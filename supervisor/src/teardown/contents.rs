//! The content of what a path search matches. Putting a file back gives it a new change time, so
//! only its content can show a re-check that it is as it was.

use std::collections::BTreeMap;

use boundary_compiler::digest;
use boundary_host::{Kernel, Status, content};
use boundary_protocol::{RemainsSearch, RemainsSort};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use super::marks;

/// The most that one search reads, since every run waits for it before it starts.
const MOST_BYTES: u64 = 64 << 20;
/// What opening a file counts for, however small it is.
const BYTES_FOR_A_FILE: u64 = 4 << 10;

/// A digest for each match that could be read in full.
#[derive(Clone, Default, Serialize, Deserialize)]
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
            let trees = marks::Trees::new(kernel, search);
            for name in trees.names().into_iter().filter(|name| is_wanted(name)) {
                if let Some(found) = of_tree(kernel, &trees, &name, &mut bytes_left) {
                    digests.insert(name, found);
                }
            }
        }
        Self(digests)
    }
}

/// Nothing if it holds more than `bytes_left`, or a file that cannot be read.
fn of_tree(kernel: &Kernel, trees: &marks::Trees<'_>, top: &str, bytes_left: &mut u64) -> Option<String> {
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
        let held = of_entry(kernel, entry, status)?;
        listing += &format!("{entry}\0{:o}\0{held}\0", status.kind.as_raw_mode() | status.mode);
    }
    Some(digest(listing.as_bytes()))
}

fn of_entry(kernel: &Kernel, entry: &str, status: &Status) -> Option<String> {
    match status.kind {
        FileType::RegularFile => content::content_digest(kernel, entry),
        FileType::Symlink => kernel.read_link(entry).ok(),
        FileType::Directory => Some(String::new()),
        // A socket or a pipe has no content, and one that was made again is another.
        _ => Some(format!("{} {:?}", status.id.inode, status.changed)),
    }
}
