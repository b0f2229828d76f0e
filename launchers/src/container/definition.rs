//! Which files define a container, and which of their lines sets what. It holds names, and no value.

use std::path::{Path, PathBuf};

use boundary_protocol::{Defined, path};

use super::read::shown;

/// A report lists no more lines than this.
const MOST_LINES: usize = 1000;

#[derive(Clone, Default)]
pub struct Definition {
    /// Whoever can change or create one of these decides the next rebuild.
    pub files: Vec<PathBuf>,
    pub lines: Vec<Defined>,
}

impl Definition {
    pub(super) fn add_files(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        }
    }

    pub(super) fn add_line(&mut self, (file, line): (&Path, usize), key: &str, sets: &str, name: Option<&str>) {
        if self.lines.len() < MOST_LINES {
            let name = name.map(String::from);
            self.lines.push(Defined { file: shown(file), line, key: key.into(), sets: sets.into(), name });
        }
    }

    pub(super) fn add_mount(&mut self, place: (&Path, usize), key: &str, target: &str) {
        // The worker knows a mount by the place that this link leads to.
        let target = target.strip_prefix("/var").filter(|rest| rest.starts_with("/run/")).unwrap_or(target);
        self.add_line(place, key, "mount", Some(&path::tidy(target)));
    }
}

/// What a key of either format, or a flag of `docker run`, sets. A fix asks for its lines by these words.
pub(super) fn subject(key: &str) -> Option<&'static str> {
    Some(match key {
        "capAdd" | "cap_add" | "--cap-add" => "capabilities",
        "privileged" | "--privileged" => "privileged",
        "securityOpt" | "security_opt" | "--security-opt" => "security",
        "remoteUser" | "containerUser" | "user" | "--user" | "-u" => "user",
        "network_mode" | "networks" | "--network" | "--net" => "network",
        "pid" | "--pid" => "pid",
        "ipc" | "--ipc" | "uts" | "--uts" => "namespaces",
        "devices" | "--device" => "devices",
        "runtime" | "--runtime" => "runtime",
        "env_file" | "--env-file" => "variable",
        "volumes_from" | "--volumes-from" => "mount",
        _ => return None,
    })
}

/// In `SOURCE:TARGET:OPTIONS`, or `TARGET` alone.
pub(super) fn volumes_target(volume: &str) -> &str {
    volume.split(':').nth(1).unwrap_or(volume)
}

/// In `NAME=VALUE`, or `NAME` alone.
pub(super) fn variables_name(assignment: &str) -> &str {
    assignment.split_once('=').map_or(assignment, |(name, _)| name)
}
