//! The machine whose settings are read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use boundary_protocol::path;
use serde_json::{Value, json};

use crate::error::Error;

/// Claude Code keeps its history among its settings, so those can be large.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Host {
    pub home: String,
    /// The working directory.
    pub directory: String,
    pub user_id: u32,
    /// Texts that are read in the place of the files with these paths.
    pub drafts: BTreeMap<String, String>,
}

pub(crate) struct Entry {
    pub path: String,
    /// False for a link to one.
    pub is_directory: bool,
}

pub fn text_of(file: &Path) -> String {
    path::from_bytes(file.as_os_str().as_encoded_bytes()).into_owned()
}

pub fn path_of(text: &str) -> PathBuf {
    OsString::from_vec(path::to_bytes(text).into_owned()).into()
}

impl Host {
    /// The text of a regular file, or `None` if there is no such file.
    pub fn read(&self, file: &str) -> Result<Option<String>, Error> {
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

    /// A directory's entries, in order.
    pub(crate) fn list(&self, directory: &str) -> Result<Vec<Entry>, Error> {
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

    pub(crate) fn exists(&self, file: &str) -> bool {
        self.drafts.contains_key(file) || path_of(file).exists()
    }

    /// An environment variable, unless it is empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|value| !value.is_empty())
    }

    /// The agent would not find those by itself.
    pub fn has_drafts(&self) -> bool {
        !self.drafts.is_empty()
    }

    /// A setting's path made absolute. `..` goes by the spelling alone, as it does in all three tools.
    pub fn absolute(&self, entry: &str, base: &str) -> Result<String, &'static str> {
        let joined = match entry.strip_prefix('~') {
            _ if entry.is_empty() => return Err("it is empty"),
            // The tools take this for a file's name, and it is likely to be a URL with a password.
            _ if entry.contains("://") => return Err("it is a URL, not a path"),
            Some(rest) if rest.is_empty() || rest.starts_with('/') => path::join(&self.home, rest),
            Some(_) => return Err("write another user's home as an absolute path"),
            None if entry.starts_with('/') => entry.into(),
            None => path::join(base, entry),
        };
        let mut names = Vec::new();
        for name in path::components(&joined) {
            if name == ".." {
                names.pop();
            } else {
                names.push(name);
            }
        }
        Ok(format!("/{}", names.join("/")))
    }

    /// The directory that an environment variable names.
    pub fn directory_in(&self, variable: &str) -> Option<String> {
        self.absolute(&self.variable(variable)?, &self.directory).ok()
    }

    /// The nearest directory, from the working one up, that holds one of these names.
    pub fn nearest_with(&self, names: &[&str]) -> Option<&str> {
        let holds_one = |directory: &&str| names.iter().any(|name| self.exists(&path::join(directory, name)));
        path::ancestors(&self.directory).find(holds_one)
    }

    /// A directory's entries. One that cannot be listed has none for the agent either.
    pub fn entries(&self, directory: &str) -> Vec<String> {
        self.list(directory).unwrap_or_default().into_iter().map(|entry| entry.path).collect()
    }

    /// A file of JSON that may have comments. Null if there is none, or it is empty.
    pub fn json(&self, file: &str) -> Result<Value, Error> {
        let text = self.read(file)?.unwrap_or_default();
        // The parser's own message may quote the text.
        let parsed: Option<Value> = jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|error| Error(format!("{file} is not JSON, from line {}", error.line_display())))?;
        Ok(parsed.unwrap_or_default())
    }

    /// The same, but an empty table if it holds none.
    pub fn table(&self, file: &str) -> Result<Value, Error> {
        Ok(Some(self.json(file)?).filter(Value::is_object).unwrap_or(json!({})))
    }

    /// As a settings file would have it: from `~`, if it lies in the home.
    pub fn spelt(&self, file: &str) -> String {
        path::below(file, &self.home).map_or_else(|| file.into(), |rest| path::join("~", rest))
    }

    /// The top of the repository's working tree, or else the working directory.
    pub fn repository(&self) -> &str {
        self.nearest_with(&[".git"]).unwrap_or(&self.directory)
    }

    /// Where `.git` leads, if it is a file, as in a linked worktree or a submodule.
    pub fn named_git_directory(&self) -> Option<String> {
        let root = self.repository();
        let pointer = self.read(&path::join(root, ".git")).ok()??;
        self.absolute(pointer.strip_prefix("gitdir:")?.trim(), root).ok()
    }

    /// The git directory of the repository whose linked worktree this claims to be.
    pub fn claimed_git_directory(&self) -> Option<String> {
        path::parent(&self.named_git_directory()?)?.strip_suffix("/worktrees").map(String::from)
    }

    /// The same, if the repository names the worktree in return. A project's own `.git` could name any directory.
    pub fn shared_git_directory(&self) -> Option<String> {
        let named = self.named_git_directory()?;
        let pointer = self.read(&path::join(&named, "gitdir")).ok()??;
        let real = |file: &str| path_of(file).canonicalize().ok();
        let is_mutual =
            real(&self.absolute(pointer.trim(), &named).ok()?)? == real(&path::join(self.repository(), ".git"))?;
        self.claimed_git_directory().filter(|_| is_mutual)
    }
}
