//! The vocabulary that probes, the runtime and hosts share: calls, answers and findings.
//!
//! The types are generated from `probes-wasm/wit/probe.wit`. Their JSON is both the wire protocol and the
//! transcript format. This crate does no I/O, and also builds for WASM.

// `for_each_call!` passes the table of host functions to a macro. The enums here, the runtime's linker and the SDK
// are all made from it.
include!(concat!(env!("OUT_DIR"), "/calls.rs"));

#[macro_use]
mod define;

mod call;
mod doubt;
mod endpoint;
pub mod errno;
mod files;
pub mod git;
pub mod host_config;
mod look_alike;
mod network;
pub mod path;
pub mod pattern;
pub mod placeholder;

mod system;
mod task;
pub mod text;
pub mod userinfo;

pub mod wit;

pub use call::{Answer, Call, Exchange, Host, Replay, Request, Ticket};
pub use endpoint::{CONTROL_IPV4, CONTROL_IPV6, CONTROL_NAME, CONTROL_PORT, Endpoint, Url};
pub use files::*;
pub use look_alike::AllowedHosts;
pub use network::*;
pub use system::*;
pub use task::{Assessment, Finding, Observation, Vantage};
pub use wit::*;

/// The version of the WIT package that this release implements.
pub const WIT_VERSION: (u32, u32) = (1, 2);

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

/// Whether a path may start with `$name`. The values of these variables are locations, never
/// secrets, so they may appear in reports. `boundary.*` names the supervisor's own files.
pub fn is_path_variable(name: &str) -> bool {
    name.starts_with("boundary.") || include_str!("path-variables.txt").lines().any(|line| line == name)
}

/// The variables that may stand for the host of an endpoint.
pub const ENDPOINT_VARIABLES: [&str; 4] = ["BUILDKIT_HOST", "CONTAINER_HOST", "DOCKER_HOST", "KUBERNETES_SERVICE_HOST"];

/// The names under which container tools and VMs offer their host to a guest.
pub const HOST_ALIASES: [&str; 4] =
    ["host.docker.internal", "gateway.docker.internal", "host.containers.internal", "host.lima.internal"];
