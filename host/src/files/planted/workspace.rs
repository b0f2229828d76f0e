//! The host's name for a directory of the worker's, such as a container's `/workspace`.

use boundary_protocol::path;

use crate::kernel::{Kernel, MountEntry, MountTable};

/// Where the host has what the process `worker` calls `directory`, which is an absolute path or starts with `$PWD`.
/// Nothing if both sides mean the same by that name, or if the directory is the worker's own.
pub fn hosts_name_for(kernel: &Kernel, worker: u32, directory: &str) -> Option<String> {
    let inside = absolute(directory, || kernel.proc().link(&format!("{worker}/cwd")).ok())?;
    let worker_mounts = kernel.proc().mounts_of(worker).ok()?;
    let holder = worker_mounts.holding(&inside)?;
    // The host has a container's root mounted too, but runs nothing from it.
    if inside == "/" || (holder.mount.point == "/" && holder.mount.filesystem == "overlay") {
        return None;
    }
    let found = on_host(&kernel.mounts(), holder, &inside)?;
    let status = kernel.status(&found).ok().filter(|status| status.kind.is_dir())?;
    let namesake = absolute(directory, || kernel.working_directory().ok())?;
    let is_same = kernel.status(&namesake).is_ok_and(|namesake| namesake.id == status.id);
    (!is_same).then_some(found)
}

/// What the process `worker` can write of the host's at or below `top`, each by the host's path and by the worker's.
/// Nothing if its mounts cannot be read.
pub fn shared_at(kernel: &Kernel, worker: u32, top: &str) -> Option<Vec<(String, String)>> {
    let (worker_mounts, mounts) = (kernel.proc().mounts_of(worker).ok()?, kernel.mounts());
    let points = worker_mounts.visible().map(|entry| entry.mount.point.as_str());
    let id_of = |name: &str| kernel.status(name).ok().map(|status| status.id);
    let mut shared = Vec::new();
    for inside in points.filter(|point| path::below(point, top).is_some()).chain([top]) {
        let Some(holder) = worker_mounts.holding(inside).filter(|holder| !holder.mount.read_only) else { continue };
        let Some(found) = on_host(&mounts, holder, inside) else { continue };
        if id_of(&found).is_some() && id_of(&found) == id_of(inside) {
            shared.push((inside.to_owned(), inside.to_owned()));
        } else if holder.mount.point != "/" || holder.mount.filesystem != "overlay" {
            shared.push((found, inside.to_owned()));
        }
    }
    Some(shared)
}

fn absolute(directory: &str, working_directory: impl FnOnce() -> Option<String>) -> Option<String> {
    match path::below(directory, "$PWD") {
        Some(rest) => Some(path::join(&working_directory()?, rest)),
        None => directory.starts_with('/').then(|| directory.into()),
    }
}

/// A path of the host's for the same place on the same device.
fn on_host(mounts: &MountTable, holder: &MountEntry, inside: &str) -> Option<String> {
    let place = holder.place(inside);
    for entry in mounts.visible().filter(|entry| entry.mount.device == holder.mount.device) {
        let Some(rest) = path::below(&place, &entry.mount.root) else { continue };
        let found = path::join(&entry.mount.point, rest);
        if mounts.holding(&found).is_some_and(|top| top.id == entry.id) {
            return Some(found);
        }
    }
    None
}
