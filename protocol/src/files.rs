//! Arguments and answers of the `files` interface.

use crate::errno::Meaning;
use crate::wit::{Access, Exposures, Route, Search, Setting, Via};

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
        Self {
            pattern: pattern.into(),
            origins: Vec::new(),
            except: except.to_vec(),
            for_writing: false,
            before_run: false,
        }
    }
}

impl Access {
    /// The route's own path, without what lies below it.
    pub fn new(route: &Route, except: &[String]) -> Self {
        Self {
            path: route.path.clone(),
            name: route.name.clone(),
            except: except.to_vec(),
            ignore: Vec::new(),
            descend: false,
            filled: false,
            older_than: None,
        }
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
