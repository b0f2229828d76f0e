//! Which of the worker's mounts, descriptors and processes show the host's files, and under what name.

use std::collections::HashSet;

use boundary_protocol::{Attempt, Exposure, Layout, Mount, Purpose, Survey, Via, path};

use super::harmless::{VOLUME_CONTENT, is_kernels, is_made_by_runtime, is_system, is_usual_in_containers, pod_of};
use super::subvolumes;
use crate::files::context::Context;
use crate::files::place::Anchor;
use crate::files::views::View;
use crate::kernel::{Follow, MountEntry, MountTable, kernel_home, renumbers};

/// bubblewrap builds a sandbox in this directory of a tmpfs of its own.
const BUBBLEWRAP_ROOT: &str = "/newroot";

/// What a survey needs to know of its run.
#[derive(Clone, Copy)]
pub struct Run {
    pub started_tick: u64,
    /// Device numbers and namespaces compare only within one kernel.
    pub shares_supervisors_kernel: bool,
}

/// Part of the host's files, as the worker sees it.
pub struct Tree {
    /// The worker's path.
    pub path: String,
    /// The host's path.
    pub name: String,
    /// The host's own mount table did not give the name.
    pub is_guess: bool,
    /// A whole filesystem of unknown origin, whose name is only the worker's path.
    pub is_nameless: bool,
    pub via: Via,
    pub through: String,
    /// Nothing in it can be changed. Devices can be written on a read-only mount too.
    pub is_frozen: bool,
    /// A runtime made it for this worker. Another container may still serve a socket in it.
    pub is_runtimes: bool,
}

impl Tree {
    pub fn name_of(&self, path: &str) -> String {
        path::rebase(path, &self.path, &self.name)
    }

    /// The path by which a system tree is known: the host's, or the worker's where that is only a guess.
    pub fn known_path(&self, path: &str) -> String {
        if self.is_guess { path.into() } else { self.name_of(path) }
    }

    pub fn exposure(&self, path: &str, attempt: Attempt) -> Exposure {
        Exposure { name: self.name_of(path), path: path.into(), via: self.via, through: self.through.clone(), attempt }
    }
}

pub struct Trees<'a> {
    /// The topmost of the host's paths come first.
    pub all: Vec<Tree>,
    pub mount_points: HashSet<&'a str>,
    /// For a worker that may undo mounts: each of the host's mounts, and the paths at which others cover it.
    pub covered: Vec<(Tree, Vec<&'a str>)>,
    pub unjudged: Vec<String>,
}

impl<'a> Trees<'a> {
    pub fn find(context: &Context<'a>, views: &[View], run: Run, request: &Survey) -> Self {
        let layout = request.host.as_ref();
        let is_comparable = layout.is_some() && run.shares_supervisors_kernel;
        let mut sorter = Sorter { context, layout, is_comparable, purpose: request.purpose, unjudged: Vec::new() };
        let visible: Vec<&MountEntry> = context.mounts.visible().collect();
        let mut all: Vec<Tree> = visible.iter().filter_map(|entry| sorter.tree(entry)).collect();
        if context.mounts.holding("/").is_none() && sorter.shows_hosts_root("/") {
            all.push(held_open("/", "/", Via::Mount, "/"));
        }
        all.extend(views.iter().filter_map(|view| through_process(context, view)));
        all.sort_by(|one, other| (&one.name, &one.path).cmp(&(&other.name, &other.path)));
        let mount_points = visible.iter().map(|entry| entry.mount.point.as_str()).collect();
        let unjudged = std::mem::take(&mut sorter.unjudged);
        let covered = if context.kernel.may_undo_mounts() { sorter.covered(context.mounts) } else { Vec::new() };
        Self { all, mount_points, covered, unjudged }
    }

    /// The tree that a path without links lies in, if it lies in one of the host's.
    pub fn holding(&self, path: &str) -> Option<&Tree> {
        let top = path::ancestors(path).find(|above| self.mount_points.contains(above)).unwrap_or("/");
        self.all.iter().find(|tree| tree.path == top)
    }
}

fn held_open(path: &str, name: &str, via: Via, through: &str) -> Tree {
    let (path, name, through) = (path.into(), name.into(), through.into());
    Tree { path, name, is_guess: false, is_nameless: false, via, through, is_frozen: false, is_runtimes: false }
}

/// What a descriptor or another process leads to, unless the worker's own mounts show the same.
fn through_process(context: &Context<'_>, view: &View) -> Option<Tree> {
    if view.via == Via::Mount || view.shows.anchor != Anchor::HostRoot {
        return None;
    }
    let held = context.kernel.status(&view.path).ok()?;
    let is_own = held.links == 0 || context.kernel.status(&view.shows.path).is_ok_and(|own| own.id == held.id);
    // Whoever starts the worker chooses its input.
    let is_input = view.path.ends_with("/fd/0");
    (held.kind.is_dir() || !(is_own || is_input))
        .then(|| held_open(&view.path, &view.shows.path, view.via, &view.through))
}

struct Sorter<'a> {
    context: &'a Context<'a>,
    layout: Option<&'a Layout>,
    /// Whether the host's mounts are known, and can be compared with the worker's.
    is_comparable: bool,
    purpose: Purpose,
    unjudged: Vec<String>,
}

impl Sorter<'_> {
    fn tree(&mut self, entry: &MountEntry) -> Option<Tree> {
        let mount = &entry.mount;
        let known = self.name_on_host(mount);
        let is_guess = known.is_none();
        let name = known.or_else(|| self.guess_name(entry))?;
        let is_image = name != "/" && (mount.point == "/" || self.is_part_of_image(mount));
        // `kernel` sees to /proc and /sys. Looking into an automount would set it off.
        let is_kernel = is_kernels(&name) && (is_kernels(&mount.point) || self.purpose != Purpose::Read);
        if is_image || is_kernel || matches!(&*mount.filesystem, "autofs" | "fuse.lxcfs" | "nsfs") {
            return None;
        }
        let is_nameless = is_guess && mount.root == "/" && name == mount.point && !self.shows_hosts_root("/");
        let is_taken_for_runtimes = is_nameless && is_usual_in_containers(&mount.point);
        if is_taken_for_runtimes && self.purpose == Purpose::Write && !mount.read_only {
            self.unjudged.push(format!("the mount at {name} was taken for the runtime's, but may be the host's"));
        }
        let is_borrowed = || self.is_borrowed_volume(mount, &name) || self.is_another_pods(&name);
        let is_runtimes = is_taken_for_runtimes || (is_made_by_runtime(&name) && !is_borrowed());
        let is_taken_for_system = is_guess && self.purpose == Purpose::Read && !is_runtimes && is_system(&mount.point);
        if is_taken_for_system && (is_nameless || !is_system(&name)) {
            let origin = if is_nameless { "any directory of the host's".into() } else { format!("the host's {name}") };
            self.unjudged
                .push(format!("the mount at {} was taken for a system tree, but may be {origin}", mount.point));
        }
        Some(Tree {
            path: mount.point.clone(),
            is_guess: is_guess && name != "/",
            is_nameless: is_nameless && name != "/",
            name,
            via: Via::Mount,
            through: mount.point.clone(),
            is_frozen: mount.read_only && !matches!(&*mount.filesystem, "devtmpfs" | "devpts"),
            is_runtimes,
        })
    }

    /// The host's own mounts mask nothing.
    fn covered<'m>(&mut self, mounts: &'m MountTable) -> Vec<(Tree, Vec<&'m str>)> {
        let mut covered = Vec::new();
        for entry in &mounts.entries {
            let Some(tree) = self.tree(entry).filter(|tree| !tree.is_runtimes) else { continue };
            let top_name = |place: &str| self.name_on_host(&mounts.holding(place)?.mount);
            let is_mask = |place: &&str| top_name(place) != Some(tree.name_of(place));
            let places = mounts.covered_in(entry).filter(is_mask).collect();
            covered.push((tree, places));
        }
        covered
    }

    /// A runtime makes a container's root before its nameless volumes. An older volume was made for another
    /// container, as with `--volumes-from`.
    fn is_borrowed_volume(&self, mount: &Mount, name: &str) -> bool {
        if !path::components(name).any(|component| component == VOLUME_CONTENT) {
            return false;
        }
        let born = |path: &str| self.context.kernel.details(path, Follow::No).born;
        born(&mount.point).zip(born("/")).is_some_and(|(volume, root)| volume < root)
    }

    /// The kubelet mounts `/etc/hosts` and the termination log from the directory of the worker's own pod.
    fn is_another_pods(&self, name: &str) -> bool {
        let Some(pod) = pod_of(name) else { return false };
        let mounts = self.context.mounts.visible().map(|entry| &entry.mount);
        let usual = mounts.filter(|own| is_usual_in_containers(&own.point));
        let mut names = usual.map(|own| self.name_on_host(own).unwrap_or_else(|| own.root.clone()));
        !names.any(|own| pod_of(&own) == Some(pod))
    }

    /// Where the host has the same files. If it has them twice, the worker's own path wins, then the widest mount.
    fn name_on_host(&self, mount: &Mount) -> Option<String> {
        let mount = if self.is_comparable { mount } else { self.as_served(mount)? };
        let same_device = self.layout?.mounts.iter().filter(|theirs| theirs.device == mount.device);
        let names = same_device.filter_map(|theirs| {
            let name = path::join(&theirs.point, path::below(&mount.root, &theirs.root)?);
            Some((name != mount.point, theirs.root.len(), name.len(), name))
        });
        names.min().map(|(.., name)| name)
    }

    /// The same mount as gVisor's file server has it. A server that lacks one of the worker's is another sandbox's.
    fn as_served(&self, mount: &Mount) -> Option<&Mount> {
        let served = &self.layout?.served;
        let at = |point: &str| served.iter().find(|theirs| theirs.point == point);
        let mut own = self.context.mounts.visible().map(|entry| &entry.mount).filter(|own| own.filesystem == "9p");
        let is_this_sandboxes = own.all(|own| at(&own.point).is_some());
        at(&mount.point).filter(|_| is_this_sandboxes && mount.filesystem == "9p" && mount.root == "/")
    }

    /// A runtime mounts parts of the image again, to make them read-only.
    fn is_part_of_image(&self, mount: &Mount) -> bool {
        self.context.mounts.holding("/").map(|entry| &entry.mount).is_some_and(|image| {
            let is_hosts = subvolumes::may_be_hosts_root(image) || self.name_on_host(image).as_deref() == Some("/");
            image.device == mount.device && !is_hosts && path::below(&mount.root, &image.root).is_some()
        })
    }

    /// For a filesystem that the host's table does not have. Nothing if it is the worker's own.
    fn guess_name(&mut self, entry: &MountEntry) -> Option<String> {
        let mount = &entry.mount;
        if let Some(home) = kernel_home(&mount.filesystem) {
            return (!self.is_comparable).then(|| path::join(home, &mount.root));
        } else if subvolumes::is_whole(mount) && self.shows_hosts_root(&mount.point) {
            let is_written_elsewhere = mount.filesystem == "overlay" && self.purpose == Purpose::Write;
            return (!is_written_elsewhere).then(|| "/".into());
        }
        match &*mount.filesystem {
            "devpts" | "mqueue" | "dev" => None,
            "devtmpfs" => Some(path::join("/dev", &mount.root)),
            "tmpfs" | "ramfs" | "hugetlbfs" => self.guess_for_memory(mount),
            "overlay" if mount.root == "/" => self.guess_for_overlay(entry),
            // A root that is not the host's is the image.
            _ if mount.root == "/" => (mount.point != "/").then(|| mount.point.clone()),
            _ => Some(self.guess_for_part(mount)),
        }
    }

    /// Part of a filesystem goes by the name of the whole, if the worker has that too.
    fn guess_for_part(&self, mount: &Mount) -> String {
        let mut own = self.context.mounts.visible().map(|entry| &entry.mount);
        let whole = own.find(|own| own.device == mount.device && own.root == "/");
        let whole = whole.filter(|whole| !self.shows_hosts_root(&whole.point));
        whole.map_or_else(|| subvolumes::likely_path(mount), |whole| path::rebase(&mount.root, "/", &whole.point))
    }

    /// A whole tmpfs is most often the sandbox's own. Part of one is too, if the whole is mounted here.
    fn guess_for_memory(&mut self, mount: &Mount) -> Option<String> {
        let is_whole = |own: &Mount| own.device == mount.device && [BUBBLEWRAP_ROOT, "/"].contains(&own.root.as_str());
        let whole = self.context.mounts.entries.iter().map(|entry| &entry.mount).find(|own| is_whole(own));
        if whole.is_none_or(|whole| whole.root == "/" && self.shows_hosts_root(&whole.point)) {
            return Some(subvolumes::likely_path(mount));
        }
        let is_usual = matches!(&*mount.point, "/" | "/dev") || mount.root != "/" || is_kernels(&mount.point);
        // The kubelet gives each Secret a tmpfs of its own, and keeps the files behind the link `..data`.
        let is_unexplained = |names: Vec<String>| !names.is_empty() && !names.iter().any(|name| name == "..data");
        let holds_files = || self.context.kernel.names_in(&mount.point).is_ok_and(is_unexplained);
        if !self.is_comparable && self.purpose == Purpose::Read && !is_usual && holds_files() {
            self.unjudged
                .push(format!("the tmpfs at {} was taken for the worker's own, but may be the host's", mount.point));
        }
        None
    }

    fn guess_for_overlay(&mut self, entry: &MountEntry) -> Option<String> {
        let point = &entry.mount.point;
        let layer = entry.layers.iter().find(|layer| !is_made_by_runtime(layer));
        if point == "/" {
            return (self.purpose != Purpose::Write && entry.layers.iter().any(|layer| layer == "/"))
                .then(|| "/".into());
        } else if entry.hides_layers && self.purpose == Purpose::Write {
            self.unjudged.push(format!("the overlay at {point} does not show whether writes land on the host"));
            return None;
        }
        layer.cloned().or_else(|| entry.hides_layers.then(|| point.clone()))
    }

    /// Whether the directory is the host's `/`, although no device number says so.
    fn shows_hosts_root(&self, point: &str) -> bool {
        let (kernel, mounts) = (self.context.kernel, self.context.mounts);
        let own_entry = |name: &str| {
            let entry = path::join(point, name);
            let is_mounted = mounts.above(&entry).next().is_some_and(|top| top.mount.point == entry);
            (!is_mounted).then(|| kernel.link_status(&entry).ok()).flatten()
        };
        let filesystem = mounts.holding(point).map_or("", |entry| &entry.mount.filesystem);
        match self.layout {
            Some(layout) => layout.root_stamps.iter().any(|stamp| {
                let name = stamp.splitn(5, ':').last().unwrap_or_default();
                own_entry(name).is_some_and(|status| Anchor::holder_of(name, &status).to_string() == *stamp)
            }),
            // An image has the same directories, but is served from an overlay or by a file server.
            None if filesystem == "overlay" || (point == "/" && renumbers(filesystem)) => false,
            None => ["etc", "usr"].iter().all(|name| kernel.link_status(&path::join(point, name)).is_ok()),
        }
    }
}
