//! The Unix sockets that the worker can connect to, and that are served from outside it.

use std::collections::BTreeSet;

use boundary_protocol::{Action, Attempt, Exposure, Exposures, Layout, SYSTEM_TREES, Via, path};
use rustix::fs::FileType;

use super::declared::Declared;
use super::harmless::is_kernels;
use super::subvolumes::may_be_hosts_root;
use super::trees::{Run, Tree, Trees};
use crate::files::agents_own::is_agents_socket;
use crate::files::context::Context;
use crate::files::trail::real_path;
use crate::files::walk::{self, Step};
use crate::kernel::Miss;

pub fn search(
    context: &Context<'_>,
    trees: &Trees<'_>,
    declared: &Declared,
    run: Run,
    host: Option<&Layout>,
) -> Exposures {
    let kernel = context.kernel;
    let mut exposures = Exposures::none();
    let proc = kernel.proc();
    let listed = proc.require("net/unix", proc.unix_addresses("self")).unwrap_or_default();
    let try_foreign = |address: &str| {
        let server = kernel.try_connecting(address).ok()?;
        let is_beside = server.is_some_and(|pid| is_own(context, run, host, pid));
        let is_foreign = !is_beside && !is_agents_socket(context, address, server);
        is_foreign.then(|| Attempt::new(address, Action::Connect, "connect", None))
    };

    for address in kernel.abstract_names(&listed).iter().filter(|address| !declared.covers_abstract(address)) {
        if let Some(attempt) = try_foreign(address) {
            let (name, path) = (address.clone(), address.clone());
            exposures.found.push(Exposure { name, path, via: Via::Path, through: String::new(), attempt });
        }
    }
    let own_paths: Vec<String> =
        listed.iter().filter(|address| address.starts_with('/')).map(|address| real_path(kernel, address)).collect();
    for tree in &trees.all {
        let named = host.iter().flat_map(|host| &host.sockets).chain(&own_paths);
        let mut paths: BTreeSet<String> =
            named.filter_map(|name| Some(path::join(&tree.path, path::below(name, &tree.name)?))).collect();
        paths.extend(own_paths.iter().filter(|path| path::below(path, &tree.path).is_some()).cloned());
        paths.retain(|path| {
            tree.via != Via::Mount || trees.holding(path).is_some_and(|holder| std::ptr::eq(holder, tree))
        });
        add_unnamed(context, trees, tree, &mut paths);
        for path in paths.iter().filter(|path| !declared.covers(tree, path)) {
            let is_socket = kernel.status(path).is_ok_and(|status| status.kind == FileType::Socket);
            let is_known = exposures.found.iter().any(|found| found.name == tree.name_of(path));
            if is_socket && !is_known {
                exposures.found.extend(try_foreign(path).map(|attempt| tree.exposure(path, attempt)));
            }
        }
    }
    exposures
}

/// Whether a server lives in the worker's sandbox. One that shares the host's mounts must also be of this run.
fn is_own(context: &Context<'_>, run: Run, host: Option<&Layout>, pid: u32) -> bool {
    let proc = context.kernel.proc();
    let Ok(namespace) = proc.link("self/ns/mnt") else { return false };
    let is_beside = proc.link(&format!("{pid}/ns/mnt")).is_ok_and(|theirs| theirs == namespace);
    let shares_hosts_mounts = match host {
        Some(host) => host.mount_namespace == namespace,
        None => context.mounts.holding("/").is_some_and(|top| may_be_hosts_root(&top.mount)),
    };
    is_beside && (!shares_hosts_mounts || proc.started_here_after(pid, run.started_tick))
}

/// The socket tables name most sockets. This finds the rest: those renamed, or bound in another namespace.
fn add_unnamed(context: &Context<'_>, trees: &Trees<'_>, tree: &Tree, sockets: &mut BTreeSet<String>) {
    // Packages in /opt keep their sockets beside their programs, so that tree is searched.
    let is_system = |path: &str| path::lies_in(&tree.known_path(path), &SYSTEM_TREES);
    // The other trees of programs are large, and worth a search only if a socket there has lost its name.
    let has_moved =
        sockets.iter().any(|path| is_system(path) && context.kernel.status(path).is_err_and(Miss::is_absent));
    let has_none = |path: &str| (is_system(path) && !has_moved) || is_kernels(&tree.name_of(path));
    sockets.insert(tree.path.clone());
    if has_none(&tree.path) {
        return;
    }
    walk::below(context.kernel, &tree.path, |path, kind| {
        if !matches!(kind, FileType::Socket | FileType::Directory)
            || trees.mount_points.contains(path)
            || has_none(path)
        {
            return Step::Over;
        }
        sockets.extend((kind == FileType::Socket).then(|| path.to_owned()));
        Step::Into
    });
}
