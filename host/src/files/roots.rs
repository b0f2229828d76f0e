//! What the `~` or `$NAME` at the start of a pattern stands for.

use std::collections::BTreeMap;

use boundary_protocol::pattern::{self, Pattern};
use boundary_protocol::userinfo::Parts;
use boundary_protocol::{is_path_variable, path};

use super::repository;
use super::trail::real_path;
use crate::kernel::{Kernel, Role};

#[derive(Clone, Default)]
pub struct Roots {
    /// What `~` stands for.
    pub(crate) homes: Vec<String>,
    /// The supervisor's alone, if there is one, also without their links. A container's `HOME` is often its workspace.
    pub(crate) hosts_homes: Vec<String>,
    /// What `$boundary.key` and the like stand for.
    pub(crate) own_files: BTreeMap<String, Vec<String>>,
}

/// Each home by its name and by its real path, which is the one that a mount table has.
pub fn with_real_paths(kernel: &Kernel, homes: &[String]) -> Vec<String> {
    let real = |home: &String| {
        kernel.setting_doubts_aside("the home is still known by its name", |kernel| real_path(kernel, home))
    };
    homes.iter().flat_map(|home| [home.clone(), real(home)]).collect()
}

/// The paths and abstract socket names in a variable such as `KUBECONFIG`, `TMUX` or `DOCKER_HOST`.
fn locations(value: &str) -> Vec<String> {
    let location = |piece: &str| match piece.strip_prefix("abstract=") {
        Some(name) => Some(format!("@{name}")),
        None => Some(piece.trim_start_matches("path="))
            .filter(|piece| piece.starts_with('/') && !piece.starts_with("//"))
            .map(path::tidy),
    };
    match (value.strip_prefix("unix://"), Parts::of(value).scheme) {
        (Some(rest), _) => location(rest).into_iter().collect(),
        (None, Some(_)) => Vec::new(),
        (None, None) => value.split([':', ';', ',']).filter_map(location).collect(),
    }
}

/// As in `KUBECONFIG=./kubeconfig`. A piece that names nothing is more likely a host or a number than a path.
fn relative_locations(kernel: &Kernel, name: &str, value: &str) -> Vec<String> {
    let pieces = if name == "KUBECONFIG" { value.split(':').collect() } else { vec![value] };
    let relative =
        pieces.into_iter().filter(|piece| !piece.is_empty() && !piece.starts_with('/') && !piece.contains(':'));
    let absolute =
        relative.filter_map(|piece| Some(repository::relative_to(kernel, &kernel.working_directory().ok()?, piece)));
    absolute.filter(|place| kernel.link_status(place).is_ok()).collect()
}

impl Roots {
    /// The absolute patterns that `pattern` stands for on this side.
    pub fn expand(&self, kernel: &Kernel, pattern: &str) -> Vec<String> {
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let roots = match first.strip_prefix('$') {
            Some(name) => self.variable(kernel, name),
            None if first == "~" => self.homes(kernel),
            None => return vec![pattern.into()],
        };
        roots.iter().map(|root| path::join(&pattern::escape(root), rest)).collect()
    }

    fn homes(&self, kernel: &Kernel) -> Vec<String> {
        // A supervisor with no home has nothing there to witness.
        if self.homes.is_empty() && kernel.role() != Role::Witness {
            kernel.doubt("~ has no meaning: there is no $HOME and no passwd entry");
        }
        self.homes.clone()
    }

    fn variable(&self, kernel: &Kernel, name: &str) -> Vec<String> {
        match name {
            "PWD" => kernel.working_directory().into_iter().collect(),
            "GIT_DIR" => repository::current_directories(kernel),
            _ if name.starts_with("boundary.") => self.own_files.get(name).cloned().unwrap_or_default(),
            _ if is_path_variable(name) => {
                let value = kernel.variable(name).unwrap_or_default();
                let reason = "a value that names no file may be the secret itself, which a doubt would quote";
                let relative = kernel.setting_doubts_aside(reason, |kernel| relative_locations(kernel, name, &value));
                [locations(&value), relative].concat()
            }
            _ => {
                kernel.doubt(format!("${name} is not a path variable"));
                Vec::new()
            }
        }
    }

    /// The same for carve-outs.
    pub fn expand_exceptions(&self, kernel: &Kernel, patterns: &[String]) -> Vec<String> {
        kernel.setting_doubts_aside("an exception that is lost only makes a rule stricter", |kernel| {
            patterns.iter().flat_map(|pattern| self.expand(kernel, pattern)).collect()
        })
    }
}

/// The carve-outs of one check.
pub struct Exceptions(Vec<Pattern>);

impl Exceptions {
    pub fn new(kernel: &Kernel, roots: &Roots, patterns: &[String]) -> Self {
        if patterns.is_empty() {
            return Self(Vec::new());
        }
        Self(roots.expand_exceptions(kernel, patterns).iter().map(|pattern| Pattern::new(pattern)).collect())
    }

    pub fn contain(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.contains(name))
    }

    /// For a path in a walk that started at `top`, whose own name is `name`.
    pub fn contain_below(&self, top: &str, name: &str, path: &str) -> bool {
        !self.0.is_empty() && self.contain(&path::rebase(path, top, name))
    }
}

#[cfg(test)]
mod tests {
    use super::locations;

    #[test]
    fn variables_give_their_locations_and_nothing_else() {
        assert_eq!(locations("/a/config:/b/config"), ["/a/config", "/b/config"]);
        assert_eq!(locations("/tmp/tmux-0/default,12,0"), ["/tmp/tmux-0/default"]);
        assert_eq!(locations("unix:///run/docker.sock"), ["/run/docker.sock"]);
        assert_eq!(locations("unix:abstract=/tmp/dbus-x,guid=1"), ["@/tmp/dbus-x"]);
        assert!(locations("ssh://me:/secret@host/run/podman.sock").is_empty());
    }
}
