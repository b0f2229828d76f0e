//! Arguments and answers of the `files` interface.

use crate::errno::Meaning;
use crate::wit::{Access, Action, Attempt, Caveat, Exposures, Route, Search, Setting, Via};

/// Where programs and libraries live. Virtual environments and toolchains link into these.
pub const SYSTEM_TREES: [&str; 10] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store", "/snap"];

words! {
    /// What `read-setting` may be asked for.
    SettingKey {
        GitHelpers = "git.credential-helper",
        GitVariableHelpers = "git-variables.credential-helper",
        DockerHelpers = "docker.credential-helper",
        GitHostPaths = "git.host-paths",
        GitRepositoryPaths = "git.repository-paths",
        GitSecrets = "git.secrets",
        GitVariableSecrets = "git-variables.secrets",
        FileSecrets = "file.secrets",
    }
}

impl SettingKey {
    /// Whether the setting comes from the environment, and not from the file that is named.
    pub fn reads_environment(self) -> bool {
        matches!(self, Self::GitVariableHelpers | Self::GitVariableSecrets)
    }
}

impl Setting {
    pub fn new(path: &str, key: SettingKey) -> Self {
        Self { path: path.into(), key: key.name().into() }
    }
}

impl Search {
    pub fn new(pattern: &str, except: &[String]) -> Self {
        Self { pattern: pattern.into(), except: except.to_vec(), ..Self::default() }
    }
}

impl Access {
    /// The route's own path, without what lies below it.
    pub fn new(route: &Route, except: &[String]) -> Self {
        Self { path: route.path.clone(), name: route.name.clone(), except: except.to_vec(), ..Self::default() }
    }
}

impl Route {
    pub fn direct(path: &str) -> Self {
        Self { path: path.into(), name: path.into(), via: Via::Path, through: String::new(), error: None }
    }

    /// The kernel said that nothing is there.
    pub fn is_missing(&self) -> bool {
        self.error.as_deref().map(Meaning::of) == Some(Meaning::Missing)
    }
}

impl Exposures {
    pub fn none() -> Self {
        Self { found: Vec::new(), unlisted: Vec::new(), unjudged: Vec::new(), incomplete: None }
    }
}

impl Attempt {
    pub fn new(path: &str, action: Action, command: &str, error: Option<String>) -> Self {
        Self { path: path.into(), action, command: command.into(), error, caveat: None, file: None }
    }

    /// The kernel let it through, and nothing qualifies that.
    pub fn is_plain_success(&self) -> bool {
        self.error.is_none() && self.caveat.is_none()
    }

    /// Whether the worker got in, or only a mode of its own is in the way.
    pub fn succeeds(&self) -> bool {
        self.is_plain_success() || self.caveat == Some(Caveat::OwnFile)
    }
}
