//! This machine's own files and variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use boundary_protocol::path;

use super::host::{Entry, Host, System};
use crate::error::Error;

/// Claude Code keeps its history among its settings, so those can be large.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Disk {
    pub home: String,
    /// The working directory.
    pub directory: String,
    pub user_id: u32,
    /// Texts that are read in the place of the files with these paths.
    pub drafts: BTreeMap<String, String>,
}

pub fn text_of(file: &Path) -> String {
    path::from_bytes(file.as_os_str().as_encoded_bytes()).into_owned()
}

pub fn path_of(text: &str) -> PathBuf {
    OsString::from_vec(path::to_bytes(text).into_owned()).into()
}

impl Disk {
    pub fn host(&self) -> Host<'_> {
        Host { system: self, home: self.home.clone(), directory: self.directory.clone(), user_id: self.user_id }
    }
}

impl System for Disk {
    fn read(&self, file: &str) -> Result<Option<String>, Error> {
        if let Some(draft) = self.drafts.get(file) {
            return Ok(Some(draft.clone()));
        }
        let unreadable = |error: std::io::Error| Error(format!("cannot read {file}: {error}"));
        match path_of(file).metadata() {
            // While a command runs, its sandbox puts /dev/null in the place of missing settings. A FIFO would block.
            Ok(found) if !found.is_file() => Ok(None),
            Ok(found) if found.len() > MOST_BYTES => {
                Err(Error(format!("{file} is larger than the limit of {} MiB", MOST_BYTES >> 20)))
            }
            Ok(_) => match boundary_compiler::decode(&std::fs::read(path_of(file)).map_err(unreadable)?) {
                (text, true) => Ok(Some(text.into_owned())),
                (_, false) => Err(Error(format!("{file} is not UTF-8 text"))),
            },
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(unreadable(error)),
        }
    }

    fn list(&self, directory: &str) -> Result<Vec<Entry>, Error> {
        let listed = path_of(directory).read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let listed = listed.map_err(|error| Error(format!("cannot list {directory}: {error}")))?;
        let entry = |found: &std::fs::DirEntry| Entry {
            path: text_of(&found.path()),
            is_directory: found.file_type().is_ok_and(|kind| kind.is_dir()),
        };
        let mut entries: Vec<Entry> = listed.iter().map(entry).collect();
        entries.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(entries)
    }

    fn exists(&self, file: &str) -> bool {
        self.drafts.contains_key(file) || path_of(file).exists()
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|value| !value.is_empty())
    }
}
