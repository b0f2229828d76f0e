//! What a drill keeps on the host while it lasts: its cells' journal, and its stand-in's decoys.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::stand_in;
use crate::journal::Journal;

const PREFIX: &str = "drill-";
/// Created once the directory is locked. Before that, a free lock does not mean that its drill is dead.
const CLAIMED: &str = "claimed";

/// Dropping it removes everything.
pub(super) struct Scratch {
    drill: String,
    directory: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Also removes what drills that were killed have left.
    pub fn create(journal: &Journal, drill: &str) -> io::Result<Self> {
        let directory = journal.root().join(format!("{PREFIX}{drill}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        let scratch = Self::lock(&directory, drill)?;
        std::fs::write(directory.join(CLAIMED), "")?;
        for other in journal.root().read_dir()?.flatten() {
            let name = other.file_name();
            let Some(other_drill) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else { continue };
            if other_drill != drill && other.path().join(CLAIMED).exists() {
                drop(Self::lock(&other.path(), other_drill));
            }
        }
        Ok(scratch)
    }

    /// Fails if a live drill holds it.
    fn lock(directory: &Path, drill: &str) -> io::Result<Self> {
        let lock = File::open(directory)?;
        lock.try_lock()?;
        Ok(Self { drill: drill.into(), directory: directory.into(), _lock: lock })
    }

    /// The state directory of the cell that runs now.
    pub fn cell_state(&self) -> PathBuf {
        self.directory.join("cell")
    }

    /// Makes room for the next cell.
    pub fn clear(&self) {
        drop(std::fs::remove_dir_all(self.cell_state()));
        stand_in::remove_decoys(&self.drill);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        stand_in::remove_decoys(&self.drill);
        drop(std::fs::remove_dir_all(&self.directory));
    }
}
