//! What the times of a project's files say that a run wrote. The kernel sets the change time, so it cannot be forged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::kernel::{FileId, Status};

/// A project before the run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// Its latest change.
    time: (i64, i64),
    /// The number of links of each inode that also has a name outside the project.
    shared: BTreeMap<String, u64>,
}

/// Gathered during one walk.
#[derive(Default)]
pub struct Writes {
    latest: (i64, i64),
    /// The names in the project of each file that has several.
    linked: HashMap<FileId, (Status, Vec<String>)>,
    /// The directories in which something has changed since the start.
    pub directories: BTreeSet<String>,
}

impl Writes {
    /// `directory` is the entry itself if it is one, and otherwise holds it.
    pub fn note(&mut self, start: Option<&Start>, directory: &str, entry: &str, status: &Status) {
        self.latest = self.latest.max(status.changed);
        if start.is_some_and(|start| status.changed > start.time) {
            self.directories.insert(directory.into());
        }
        if status.kind == FileType::RegularFile && status.links > 1 {
            self.linked.entry(status.id).or_insert_with(|| (*status, Vec::new())).1.push(entry.into());
        }
    }

    fn shared(&self) -> impl Iterator<Item = &(Status, Vec<String>)> {
        self.linked.values().filter(|(status, names)| status.links > names.len() as u64)
    }

    pub fn to_start(&self) -> Start {
        // One file with a time in the future must not hide every write.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let now = (i64::try_from(now.as_secs()).unwrap_or(i64::MAX), i64::from(now.subsec_nanos()));
        let shared = self.shared().map(|(status, _)| (status.id.inode.to_string(), status.links)).collect();
        Start { time: self.latest.min(now), shared }
    }

    /// The files whose change also shows under a name outside the project.
    pub fn through_hard_links(&self, start: &Start) -> Vec<String> {
        let mut written = Vec::new();
        for (status, names) in self.shared() {
            let Some(&links) = start.shared.get(&status.id.inode.to_string()) else { continue };
            // Making or removing a link sets the change time too.
            if status.changed > start.time && (status.modified > start.time || status.links == links) {
                written.extend(names.iter().cloned());
            }
        }
        written
    }
}
