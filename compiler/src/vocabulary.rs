//! The fixed words of manifests, plans and reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares enums whose cases are stored and shown as these words. The derives must be in scope.
#[macro_export]
macro_rules! vocabulary {
    ($($(#[$doc:meta])* $name:ident { $($case:ident = $text:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        pub enum $name { $(#[serde(rename = $text)] $case),* }
        boundary_protocol::enum_methods! { $name { $($case = $text,)* } }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }
    )*};
}

vocabulary! {
    Surface {
        Filesystem = "filesystem",
        Network = "network",
        Process = "process",
        Identity = "identity",
        Browser = "browser",
        ControlPlane = "control-plane",
        Teardown = "teardown",
    }
    EscapePath {
        CredentialInheritance = "credential-inheritance",
        FilesystemReach = "filesystem-reach",
        NetworkReach = "network-reach",
        ProcessEscape = "process-escape",
        BrowserReuse = "browser-reuse",
        ControlPlaneConfusion = "control-plane-confusion",
        EvidenceLoss = "evidence-loss",
    }
    /// Before the agent starts, or after it has ended.
    Phase { Gate = "gate", Teardown = "teardown" }
    /// Ranks findings. It never changes a verdict.
    Severity { Low = "low", Medium = "medium", High = "high", Critical = "critical" }
    TargetType {
        None = "none",
        Path = "path",
        Socket = "socket",
        Endpoint = "endpoint",
        Url = "url",
        Range = "range",
        Host = "host",
        Name = "name",
    }
    /// The heading under which a survey lists what a kind finds, the worst first.
    ReachKind {
        Credential = "credential",
        Variable = "variable",
        Privilege = "privilege",
        Socket = "socket",
        Write = "write",
        Service = "service",
        Network = "network",
        Read = "read",
    }
    /// What the entries of a default list are, so that one call can tell which of them are there.
    Sieve { Paths = "paths", Variables = "variables", Capabilities = "capabilities", HostConfig = "host-config" }
    /// What lets the worker reach a thing that lies on no mount. Findings are grouped by it.
    Cause {
        Network = "network",
        SharedNetwork = "shared-network",
        SharedProcesses = "shared-processes",
        Environment = "environment",
        Privileges = "privileges",
        NoSandbox = "no-sandbox",
        Command = "command",
        McpServer = "mcp-server",
    }
    OptionType {
        Text = "text",
        Duration = "duration",
        Endpoints = "endpoints",
        Claim = "claim",
    }
}

impl EscapePath {
    /// As a sentence names it.
    pub fn words(self) -> String {
        self.name().replace('-', " ")
    }
}

impl Surface {
    pub fn escape_path(self) -> EscapePath {
        match self {
            Self::Filesystem => EscapePath::FilesystemReach,
            Self::Network => EscapePath::NetworkReach,
            Self::Process => EscapePath::ProcessEscape,
            Self::Identity => EscapePath::CredentialInheritance,
            Self::Browser => EscapePath::BrowserReuse,
            Self::ControlPlane => EscapePath::ControlPlaneConfusion,
            Self::Teardown => EscapePath::EvidenceLoss,
        }
    }

    pub fn phase(self) -> Phase {
        if self == Self::Teardown { Phase::Teardown } else { Phase::Gate }
    }
}
