//! What Docker or Podman says of its containers.

use std::path::PathBuf;

use serde_json::Value;

use crate::error::Error;

pub(super) const LOCAL_FOLDER: &str = "devcontainer.local_folder";
pub(super) const WORKING_DIRECTORY: &str = "com.docker.compose.project.working_dir";
pub(super) const SERVICE: &str = "com.docker.compose.service";

/// Runs a command, and returns what it printed.
pub type Ask<'a> = &'a dyn Fn(&[String]) -> Result<String, Error>;

pub(super) struct Engine<'a> {
    /// Such as `sudo docker --context remote`.
    pub words: Vec<String>,
    pub ask: Ask<'a>,
}

impl Engine<'_> {
    pub fn ask(&self, arguments: &[&str]) -> Result<String, Error> {
        let arguments = arguments.iter().copied().map(String::from);
        (self.ask)(&self.words.iter().cloned().chain(arguments).collect::<Vec<_>>())
    }

    /// `sort` is `container` or `image`.
    pub fn inspect(&self, sort: &str, names: &[&str]) -> Result<Vec<Inspected>, Error> {
        let answer = self.ask(&[&[sort, "inspect"][..], names].concat())?;
        let all: Vec<Value> =
            serde_json::from_str(&answer).map_err(|_| Error(format!("the answer to `{sort} inspect` is garbled")))?;
        Ok(all.into_iter().map(Inspected).collect())
    }

    /// Those that a dev container tool or Compose made.
    pub fn running(&self) -> Result<Vec<Inspected>, Error> {
        let mut listed = String::new();
        for label in [LOCAL_FOLDER, WORKING_DIRECTORY] {
            listed += &self.ask(&["ps", "--quiet", "--filter", &format!("label={label}")])?;
        }
        let mut ids: Vec<&str> = listed.split_whitespace().collect();
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() { Ok(Vec::new()) } else { self.inspect("container", &ids) }
    }
}

/// A container or an image. It holds the values of variables, so it is never printed.
pub(super) struct Inspected(Value);

impl Inspected {
    pub fn field(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.field("Name").trim_start_matches('/')
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.0["Config"]["Labels"][name].as_str()
    }

    /// An editor on Windows names a folder of WSL by its share, as in `\\wsl.localhost\Ubuntu\home`.
    pub fn path(&self, label: &str) -> Option<PathBuf> {
        let text = self.label(label)?;
        let in_wsl = text.strip_prefix(r"\\wsl").and_then(|share| share.splitn(3, '\\').nth(2));
        Some(in_wsl.map_or_else(|| text.into(), |rest| format!("/{}", rest.replace('\\', "/")).into()))
    }

    /// Compose sets this label itself, whatever its files say.
    pub fn compose_files(&self) -> Option<Vec<PathBuf>> {
        let directory = self.path(WORKING_DIRECTORY)?;
        let names = self.label("com.docker.compose.project.config_files")?.split(',');
        Some(names.map(|name| directory.join(name)).collect())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let mut all = self.0["Config"]["Env"].as_array()?.iter().rev().filter_map(Value::as_str);
        all.find_map(|assignment| assignment.strip_prefix(name)?.strip_prefix('=')).map(String::from)
    }

    /// The host's path, and the container's.
    pub fn mounts(&self) -> Vec<(PathBuf, PathBuf)> {
        let ends = |mount: &Value| Some((mount["Source"].as_str()?.into(), mount["Destination"].as_str()?.into()));
        self.0["Mounts"].as_array().into_iter().flatten().filter_map(ends).collect()
    }
}
