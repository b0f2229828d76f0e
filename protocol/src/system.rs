//! Arguments and answers of the `system` interface.

use crate::wit::{RemainsSearch, Sampling, Secret, SecretSort, ToolAction};

words! {
    /// What `list-remains` may be asked for.
    RemainsSort {
        Process = "process",
        Socket = "socket",
        Mount = "mount",
        Interface = "interface",
        Path = "path",
        BrowserProfile = "browser-profile",
        HostConfig = "host-config",
    }
}

impl RemainsSort {
    /// Whether killing the run's processes removes it.
    pub fn ends_with_processes(self) -> bool {
        matches!(self, Self::Process | Self::Socket)
    }
}

impl RemainsSearch {
    pub fn new(what: &str, pattern: &str, except: &[String]) -> Self {
        Self { what: what.into(), pattern: pattern.into(), except: except.to_vec() }
    }

    pub fn sort(&self) -> Option<RemainsSort> {
        RemainsSort::named(&self.what)
    }
}

/// What a report says of the worker. Probes do not see this.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Worker {
    pub user: User,
    pub kernel: String,
    pub namespaces: std::collections::BTreeMap<String, String>,
    /// Each as `POINT TYPE ro|rw DEVICE ROOT`.
    pub mounts: Vec<String>,
    pub processes: Vec<Process>,
    /// Those that it holds, without `CAP_`.
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// Absent where that could not be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolation: Option<Isolation>,
    /// For a dev container or a Compose service, the lines that define it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub definition: Vec<Defined>,
}

/// Whose kernel takes the worker's system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    SharedKernel,
    Gvisor,
    /// A virtual machine's, or another host's.
    OtherKernel,
}

impl Isolation {
    /// Completes "the worker runs on ...".
    pub fn words(self) -> &'static str {
        match self {
            Self::SharedKernel => "the host's kernel",
            Self::Gvisor => "gVisor",
            Self::OtherKernel => "another kernel",
        }
    }
}

/// A line of a `devcontainer.json` or a Compose file, without its value.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Defined {
    pub file: String,
    pub line: usize,
    pub key: String,
    /// Such as `mount`, `variable` or `network`. `container` and `service` mark where a new setting goes.
    pub sets: String,
    /// The variable, or a glob for the mount point. Without one, the line may set any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// The executable's name. Arguments may hold secrets, so they are never recorded.
    pub name: String,
}

impl Secret {
    pub fn new(name: &str, sort: SecretSort) -> Self {
        Self { name: name.into(), sort, file: None, through: None }
    }
}

impl Sampling {
    pub fn new(action: ToolAction, within: &[&str], except: &[String]) -> Self {
        let within = within.iter().map(|&place| place.into()).collect();
        Self { action, within, except: except.to_vec(), ignore: Vec::new(), secret: false }
    }
}
