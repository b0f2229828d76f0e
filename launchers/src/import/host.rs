//! The machine whose settings are read.

use boundary_protocol::path;
use serde_json::Value;

use crate::error::Error;

pub struct Entry {
    pub path: String,
    /// False for a link to one.
    pub is_directory: bool,
}

pub trait System {
    /// The text of a regular file, or `None` if there is no such file.
    fn read(&self, file: &str) -> Result<Option<String>, Error>;
    /// A directory's entries, in order.
    fn list(&self, directory: &str) -> Result<Vec<Entry>, Error>;
    fn exists(&self, file: &str) -> bool;
    /// An environment variable, unless it is empty.
    fn variable(&self, name: &str) -> Option<String>;
}

pub struct Host<'a> {
    pub system: &'a dyn System,
    pub home: String,
    /// The working directory.
    pub directory: String,
    pub user_id: u32,
}

impl Host<'_> {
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
        self.absolute(&self.system.variable(variable)?, &self.directory).ok()
    }

    /// The nearest directory, from the working one up, that holds one of these names.
    pub fn nearest_with(&self, names: &[&str]) -> Option<&str> {
        let holds_one = |directory: &&str| names.iter().any(|name| self.system.exists(&path::join(directory, name)));
        path::ancestors(&self.directory).find(holds_one)
    }

    /// A directory's entries. One that cannot be listed has none for the agent either.
    pub fn entries(&self, directory: &str) -> Vec<String> {
        self.system.list(directory).unwrap_or_default().into_iter().map(|entry| entry.path).collect()
    }

    /// A file of JSON that may have comments. Null if there is none, or it is empty.
    pub fn json(&self, file: &str) -> Result<Value, Error> {
        let text = self.system.read(file)?.unwrap_or_default();
        // The parser's own message may quote the text.
        let parsed: Option<Value> = jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|error| Error(format!("{file} is not JSON, from line {}", error.line_display())))?;
        Ok(parsed.unwrap_or_default())
    }

    /// As a settings file would have it: from `~`, if it lies in the home.
    pub fn spelt(&self, file: &str) -> String {
        path::below(file, &self.home).map_or_else(|| file.into(), |rest| path::join("~", rest))
    }

    /// In a linked worktree, the git directory of the repository that it belongs to.
    pub fn shared_git_directory(&self) -> Option<String> {
        let root = self.nearest_with(&[".git"])?;
        let pointer = self.system.read(&path::join(root, ".git")).ok()??;
        let own = self.absolute(pointer.strip_prefix("gitdir:")?.trim(), root).ok()?;
        path::parent(&own)?.strip_suffix("/worktrees").map(String::from)
    }
}
