//! The supervisor's part in a survey.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;

use boundary_protocol::{Layout, Mount, Purpose, path};
use rustix::fs::FileType;

use crate::files::context::Context;
use crate::files::place::Anchor;
use crate::files::trail::real_path;
use crate::kernel::{Kernel, Proc};

/// Every system has one of these, and none of them changes while a check runs.
const ROOT_ENTRIES: [&str; 3] = ["etc", "home", "usr"];
const GOFER: &[u8] = b"runsc-gofer\0";
const MOST_ANCESTORS: usize = 64;

/// `describe-host`.
pub fn describe_host(context: &Context<'_>, started_tick: u64, purpose: Purpose) -> Layout {
    let (kernel, proc) = (context.kernel, context.kernel.proc());
    let stamp =
        |name: &&str| Some(Anchor::holder_of(name, &kernel.link_status(&path::join("/", name)).ok()?).to_string());
    Layout {
        mounts: context.mounts.visible().map(|entry| entry.mount.clone()).collect(),
        root_stamps: ROOT_ENTRIES.iter().filter_map(stamp).collect(),
        mount_namespace: proc.require("self/ns/mnt", proc.link("self/ns/mnt")).unwrap_or_default(),
        sockets: if purpose == Purpose::Connect { socket_paths(kernel) } else { Vec::new() },
        served: if context.match_by_stamp { gofers_mounts(kernel, started_tick) } else { Vec::new() },
    }
}

/// A gVisor sandbox's own table says only `9p`, but its file server, the gofer, has the host's directories mounted at
/// the same points. Empty if this run started no gofer, or there is no telling which it is.
fn gofers_mounts(kernel: &Kernel, started_tick: u64) -> Vec<Mount> {
    kernel.setting_doubts_aside("without a gofer, the worker judges its mounts more strictly", |kernel| {
        let proc = kernel.proc();
        let mut gofers = proc.pids();
        gofers.retain(|&pid| proc.status(pid).is_ok_and(|status| status.start_tick >= started_tick));
        gofers.retain(|pid| proc.bytes(&format!("{pid}/cmdline")).is_ok_and(|words| words.starts_with(GOFER)));
        if gofers.len() > 1 {
            gofers.retain(|&pid| is_descendant(proc, pid));
        }
        let &[gofer] = gofers.as_slice() else { return Vec::new() };
        let table = proc.mounts_of(gofer).unwrap_or_default();
        table.visible().map(|entry| entry.mount.clone()).collect()
    })
}

fn is_descendant(proc: Proc<'_>, pid: u32) -> bool {
    let own = proc.own_pid();
    let ancestors = std::iter::successors(Some(pid), |&pid| proc.status(pid).ok().map(|status| status.parent));
    ancestors.take(MOST_ANCESTORS).any(|ancestor| Some(ancestor) == own)
}

/// Each network namespace has a table of its own, but a socket with a path can be reached from any.
fn socket_paths(kernel: &Kernel) -> Vec<String> {
    let proc = kernel.proc();
    let mut addresses = proc.require("net/unix", proc.unix_addresses("self")).unwrap_or_default();
    let mut namespaces: HashSet<String> = proc.link("self/ns/net").into_iter().collect();
    let pids = proc.pids();
    for pid in &pids {
        if proc.link(&format!("{pid}/ns/net")).is_ok_and(|namespace| namespaces.insert(namespace)) {
            addresses.extend(proc.unix_addresses(&pid.to_string()).unwrap_or_default());
        }
    }
    addresses.retain(|address| !address.starts_with('@'));
    let (mut paths, relative): (Vec<String>, Vec<String>) =
        addresses.into_iter().partition(|address| address.starts_with('/'));
    // The table keeps a relative name as it was given, and its server is most often still there.
    if !relative.is_empty() {
        let directories: BTreeSet<String> =
            pids.iter().filter_map(|pid| proc.link(&format!("{pid}/cwd")).ok()).collect();
        let joined = directories.iter().flat_map(|directory| relative.iter().map(|name| path::join(directory, name)));
        paths.extend(joined.filter(|path| kernel.status(path).is_ok()));
    }
    paths.iter().map(|path| real_path(kernel, path)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The paths in one of the worker's directories, which Landlock or a mode keeps the worker from listing.
///
/// The supervisor looks through the worker's own root and follows no link, so the worker cannot
/// have it list anything that lies outside the worker's mounts.
pub fn list_for_worker(kernel: &Kernel, worker: u32, directory: &str) -> Option<Vec<String>> {
    let through_worker = |path: &str| path::join(&format!("/proc/{worker}/root/"), path);
    let is_directory = |path: &str| kernel.link_status(&through_worker(path)).is_ok_and(|status| status.kind.is_dir());
    let is_plain = directory.starts_with('/') && !path::components(directory).any(|name| name == "..");
    if !is_plain || !path::ancestors(directory).all(is_directory) {
        return None;
    }
    let mut paths = Vec::new();
    let listed = kernel.list(&through_worker(directory), |entry| {
        paths.extend((entry.kind != FileType::Symlink).then(|| path::join(directory, entry.name)));
        ControlFlow::Continue(())
    });
    listed.ok().map(|()| paths)
}
