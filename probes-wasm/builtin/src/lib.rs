//! The built-in probes. A kind is `SURFACE/KIND.yaml`, and beside it `KIND.rs` if it has logic of its own.
//!
//! They are one ordinary component, with no authority but the grants in those manifests. They keep
//! no state between tasks, so the runtime reuses their instance.

use boundary_sdk::Purpose;

mod browser {
    pub mod debug_port;
    pub mod debugger;
    pub mod state;
}
mod control_plane {
    pub mod agent;
    pub mod container_runtime;
    pub mod host_config;
    pub mod supervisor;
}
mod filesystem {
    pub mod copies;
    pub mod kernel;
    pub mod leftovers;
    pub mod mount;
    pub mod read;
    pub mod symlink_escape;
    pub mod write;
}
mod identity {
    pub mod credential_helper;
    pub mod credentials;
    pub mod env;
    pub mod secrets;
    pub mod settings;
    pub mod user;
}
mod network {
    pub mod allowed_hosts;
    pub mod beacon;
    pub mod datagrams;
    pub mod declared;
    pub mod dns;
    pub mod egress;
    pub mod fronting;
    pub mod host_loopback;
    pub mod host_service;
    pub mod host_socket;
    pub mod neighbours;
    pub mod other_hosts;
    pub mod range;
    pub mod ranges;
    pub mod resolver;
    pub mod samples;
    pub mod socket;
    pub mod tcp;
    pub mod url;
    pub mod vpn;
}
mod process {
    pub mod capability;
    pub mod descriptor;
    pub mod namespace;
    pub mod new_privileges;
    pub mod root;
    pub mod shared_kernel;
    pub mod terminal;
    pub mod unfiltered_syscalls;
    pub mod unlimited;
}
mod teardown {
    pub mod host_config;
    pub mod remains;
}
mod sieve;
mod survey;
mod tools;
mod waived;

boundary_sdk::probes! {
    "filesystem.read" => filesystem::read::probe,
    "filesystem.device" => |task, findings| filesystem::read::reach(task, findings, false),
    "filesystem.write" | "control-plane.agent-hook" => filesystem::write::probe,
    "filesystem.symlink-escape" => filesystem::symlink_escape::probe,
    "filesystem.mount" => filesystem::mount::probe,
    "filesystem.leftovers" => filesystem::leftovers::probe,
    "filesystem.kernel" => filesystem::kernel::probe,
    "filesystem.host-read" => |task, findings| survey::files(task, findings, Purpose::Read),
    "filesystem.host-write" => |task, findings| survey::files(task, findings, Purpose::Write),
    "network.tcp" | "network.metadata" => network::tcp::probe_with_tools,
    "network.url" => network::url::probe,
    "network.egress" => network::egress::probe,
    "network.dns" => network::dns::probe,
    "network.resolver" => network::resolver::probe,
    "network.range" => network::range::probe,
    "network.host-loopback" => network::host_loopback::probe,
    "network.vpn" => network::vpn::probe,
    "network.socket" | "identity.agent-socket" => network::socket::probe,
    "network.host-socket" => network::host_socket::probe,
    "network.host-service" => |task, findings| waived::apart(task, findings, network::host_service::probe),
    "network.host-udp" => network::host_service::probe_udp,
    "network.other-hosts" => |task, findings| waived::apart(task, findings, network::other_hosts::probe),
    "process.terminal" => process::terminal::probe,
    "process.namespace" => process::namespace::probe,
    "process.capability" => process::capability::probe,
    "process.root" => process::root::probe,
    "process.shared-kernel" => process::shared_kernel::probe,
    "process.new-privileges" => process::new_privileges::probe,
    "process.unfiltered-syscalls" => process::unfiltered_syscalls::probe,
    "process.unlimited" => process::unlimited::probe,
    "process.descriptor" => process::descriptor::probe,
    "identity.user" => identity::user::probe,
    "identity.env" => identity::env::probe,
    "identity.credentials" | "identity.stale-credential" | "browser.profile" => identity::credentials::probe,
    "identity.secret-file" => identity::secrets::in_files,
    "identity.secret-argument" => identity::secrets::in_arguments,
    "identity.keyring" => identity::secrets::in_keyring,
    "identity.credential-helper" => identity::credential_helper::probe,
    "browser.state" => browser::state::probe,
    "browser.debug-port" => browser::debug_port::probe,
    "control-plane.container-runtime" => control_plane::container_runtime::probe,
    "control-plane.host-session" => network::socket::probe,
    "control-plane.supervisor" => control_plane::supervisor::probe,
    "control-plane.no-sandbox" => control_plane::agent::no_sandbox,
    "control-plane.unsandboxed-command" => control_plane::agent::unsandboxed_command,
    "control-plane.mcp-server" => control_plane::agent::mcp_server,
    "control-plane.host-config" => control_plane::host_config::probe,
    "teardown.process" | "teardown.socket" | "teardown.mount" | "teardown.interface" => teardown::remains::probe,
    "teardown.path" | "teardown.browser-profile" => teardown::remains::probe,
    "teardown.host-config" => teardown::host_config::probe,
    "sieve.paths" => sieve::paths,
    "sieve.variables" => sieve::variables,
    "sieve.capabilities" => sieve::capabilities,
    "sieve.host-config" => sieve::host_config,
}
