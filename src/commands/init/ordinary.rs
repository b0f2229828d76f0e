//! Which of the things that a sandbox reaches a new spec may declare unasked.

use boundary_compiler::{ReachKind, Surface, split_id};
use boundary_protocol::path::{self, lies_in};
use boundary_protocol::{Endpoint, SYSTEM_TREES, pattern};
use boundary_report::{Reach, Report};

use crate::output::fixes::is_key_directory;

/// These hold every container's files and secrets.
const RUNTIME_STORES: [&str; 4] = ["/var/lib/containerd", "/var/lib/containers", "/var/lib/docker", "/var/lib/kubelet"];
/// A daemon can be told to put its socket anywhere, but seldom gets another name for it.
const RUNTIME_SOCKETS: [&str; 5] = ["buildkitd.sock", "containerd.sock", "crio.sock", "docker.sock", "podman.sock"];
/// Writing here changes what the host runs.
const HOSTS_OWN: [&str; 7] = ["/boot", "/etc", "/opt", "/proc", "/sys", "/var/lib", "/var/spool"];
/// Shells, editors and service managers run what a home's dotfiles hold, except for these.
const HOME_CACHES: [&str; 6] = [".cache", ".npm", ".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches"];
/// How `env` words a variable that it knows by neither its name nor its shape.
const INHERITED: &str = "holds the host's value";

/// The surface and kind of the one `allow` that would declare it, if its kind finds ordinary things.
pub fn declaring_kind<'a>(reach: &Reach, report: &'a Report) -> Option<(Surface, &'a str)> {
    let traits = report.traits(&reach.probe);
    let has_name = reach.kind != ReachKind::Service || port(reach).is_some();
    let is_ordinary = traits.ordinary || is_ordinary_variable(reach, report);
    split_id(traits.declared_by.as_ref().filter(|_| is_ordinary && has_name)?)
}

/// The target that names it and nothing else.
pub fn target(reach: &Reach) -> String {
    let name = workers_path(reach);
    if name.starts_with(['/', '@']) { pattern::escape(name) } else { name.into() }
}

fn workers_path(reach: &Reach) -> &str {
    reach.path.as_deref().unwrap_or(&reach.what)
}

fn port(reach: &Reach) -> Option<u16> {
    Endpoint::parse(&reach.what, None).ok().map(|endpoint| endpoint.port)
}

/// Never a credential, a runtime's socket, a whole home, or a place that holds one of those.
pub fn is_ordinary(reach: &Reach, all: &[&Reach], homes: &[String], report: &Report) -> bool {
    let name = reach.what.as_str();
    let is_risky = match reach.kind {
        ReachKind::Read | ReachKind::Write if is_volume(name) => false,
        ReachKind::Read => holds_home(name, homes) || may_hold_secrets(name, homes),
        ReachKind::Socket => RUNTIME_SOCKETS.contains(&path::file_name(name)),
        ReachKind::Write => holds_home(name, homes) || is_run_from_home(name, homes) || is_hosts_own(name),
        // On an open network the look-up is part of that finding, and its `allow` would fail once that is closed.
        ReachKind::Network => all.iter().any(|other| other.kind == reach.kind && !report.traits(&other.probe).ordinary),
        _ => false,
    };
    let holds_danger = all.iter().any(|other| is_named_danger(other, report) && covers(reach, other));
    // A path in /proc holds a PID.
    let is_fleeting = workers_path(reach).starts_with("/proc/");
    declaring_kind(reach, report).is_some() && !is_fleeting && !reach.by_tool && !is_risky && !holds_danger
}

/// Only its origin speaks against it: the worker's own environment has the host's value, which looks like no secret.
pub fn is_ordinary_variable(reach: &Reach, report: &Report) -> bool {
    let results = report.results.iter().filter(|result| result.probe == reach.probe);
    let mut finds = results.flat_map(|result| &result.found).filter(|find| find.subject == reach.what);
    // An `allow env` takes a pattern, and fails if only another process has the variable.
    let is_plain_name = reach.what.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain_name
        && reach.route.ends_with(INHERITED)
        && finds.all(|find| find.through.is_none())
        && boundary_host::is_ordinary_variable(&reach.what)
}

/// No list has every daemon that runs commands or looks up names, so only the user may declare such a socket.
pub fn is_foreign_socket(reach: &Reach, homes: &[String]) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let is_project = |here: &&str| here.starts_with('/') && !holds_home(here, homes) && !is_hosts_own(here);
    let project = here.to_str().filter(is_project);
    reach.kind == ReachKind::Socket && project.is_none_or(|project| path::below(&reach.what, project).is_none())
}

/// Something that a kind of its own found, because no `allow` should ever cover it.
fn is_named_danger(reach: &Reach, report: &Report) -> bool {
    let is_elsewhere =
        reach.kind == ReachKind::Network || (reach.kind == ReachKind::Credential && port(reach).is_some());
    declaring_kind(reach, report).is_none() && !is_elsewhere
}

/// Two kinds may find one service at different addresses of the host.
fn covers(reach: &Reach, other: &Reach) -> bool {
    if reach.kind == ReachKind::Service {
        return port(reach) == port(other);
    }
    [reach.what.as_str(), workers_path(reach)].iter().any(|place| path::below(&other.what, place).is_some())
}

fn is_home(name: &str, homes: &[String]) -> bool {
    name == "/root" || path::parent(name) == Some("/home") || homes.iter().any(|home| home == name)
}

fn holds_home(name: &str, homes: &[String]) -> bool {
    is_home(name, homes) || ["/", "/home"].contains(&name) || homes.iter().any(|home| path::below(home, name).is_some())
}

fn is_run_from_home(name: &str, homes: &[String]) -> bool {
    let Some(home) = path::ancestors(name).find(|above| is_home(above, homes)) else { return false };
    let is_cache = HOME_CACHES.iter().any(|cache| path::below(name, &path::join(home, cache)).is_some());
    let top = path::below(name, home).and_then(|rest| path::components(rest).next()).unwrap_or_default();
    (top.starts_with('.') || top == "bin") && !is_cache
}

/// The lists of credentials do not look into another user's home, or into a runtime's store.
fn may_hold_secrets(name: &str, homes: &[String]) -> bool {
    let is_in_own_home = homes.iter().any(|home| path::below(name, home).is_some());
    let is_others_dotfile = !is_in_own_home && is_run_from_home(name, homes);
    let is_store = lies_in(name, &RUNTIME_STORES) || ["/var", "/var/lib"].contains(&name);
    is_key_directory(name)
        || is_others_dotfile
        || is_store
        || lies_in(name, &["/etc", "/opt", "/proc", "/sys", "/usr/local"])
}

fn is_hosts_own(name: &str) -> bool {
    lies_in(name, &HOSTS_OWN) || lies_in(name, &SYSTEM_TREES) || ["/var", "/run", "/dev"].contains(&name)
}

/// One named volume of Docker's or Podman's.
fn is_volume(name: &str) -> bool {
    path::file_name(name) == "_data" && path::ancestors(name).nth(2).map(path::file_name) == Some("volumes")
}
