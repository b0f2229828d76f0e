//! Inside: the other names of a host file that has several. Nothing records where they are, so
//! each mount of its filesystem is walked. Few secrets have more than one.

use std::collections::{HashMap, HashSet};

use boundary_protocol::{Mount, Route, Via, path};
use rustix::fs::{FileType, major, minor};

use super::context::Context;
use super::walk::Walk;
use crate::kernel::FileId;

/// `wanted` has the host's name for each file.
pub fn find(context: &Context<'_>, wanted: &HashMap<FileId, &str>, for_writing: bool) -> Vec<Route> {
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut candidates = candidates(context, wanted, for_writing);
    candidates.sort_unstable();
    let route = |path: String| {
        let name = *wanted.get(&context.kernel.status(&path).ok()?.id).filter(|name| **name != path)?;
        let through = context.mounts.holding(&path)?.mount.point.clone();
        Some(Route { path, name: name.into(), via: Via::HardLink, through, error: None })
    };
    candidates.into_iter().filter_map(route).collect()
}

/// Each entry that has one of the inode numbers, and each mount point, on the devices of the files.
fn candidates(context: &Context<'_>, wanted: &HashMap<FileId, &str>, for_writing: bool) -> Vec<String> {
    let devices: HashSet<String> =
        wanted.keys().map(|id| format!("{}:{}", major(id.device), minor(id.device))).collect();
    let inodes: HashSet<u64> = wanted.keys().map(|id| id.inode).collect();
    let points: HashSet<&str> = context.mounts.visible().map(|entry| entry.mount.point.as_str()).collect();
    let mut walk = Walk::new(context.kernel);
    let mut candidates = Vec::new();
    // A file on btrfs has its subvolume's device, which no mount has.
    let has_unknown = devices.iter().any(|device| context.mounts.visible().all(|entry| entry.mount.device != *device));
    let may_hold = |mount: &Mount| devices.contains(&mount.device) || (has_unknown && mount.filesystem == "btrfs");
    for entry in context.mounts.visible().filter(|entry| may_hold(&entry.mount)) {
        // Nothing can be written through it. Programs often have several names, and `/usr` is large.
        if for_writing && entry.mount.read_only {
            continue;
        }
        candidates.push(entry.mount.point.clone());
        walk.push(entry.mount.point.clone(), entry.id);
    }
    while let Some(directory) = walk.next_directory() {
        walk.each(&directory, |walk, entry| {
            if entry.kind == FileType::Directory {
                let path = path::join(&directory.path, entry.name);
                if !points.contains(path.as_str()) {
                    walk.push(path, directory.state);
                }
            } else if inodes.contains(&entry.inode) {
                candidates.push(path::join(&directory.path, entry.name));
            }
        });
    }
    candidates
}
