//! Everything through which the worker may see the host's files: mounts, descriptors and the
//! roots of other processes.

use std::collections::HashSet;
use std::time::Duration;

use boundary_protocol::{Route, Via, path};
use rustix::fs::FileType;

use super::context::Context;
use super::place::{Anchor, Place};
use super::walk::Walk;
use crate::kernel::{FileId, Follow, Kernel, MountEntry, Proc, can_hang, kernel_home, renumbers};

/// A path in the worker that may show some of the host's files.
pub struct View {
    /// Where it is in the worker.
    pub path: String,
    pub via: Via,
    /// The mount point, descriptor or process that gives it.
    pub through: String,
    pub shows: Place,
    /// The host's mount point that `shows` was guessed from, if it was.
    pub guessed_under: Option<&'static str>,
    /// For a mount known by its device: its ID.
    pub mount: Option<u64>,
}

impl View {
    fn new(path: &str, via: Via, through: &str, shows: Place) -> Self {
        Self { path: path.into(), via, through: through.into(), shows, guessed_under: None, mount: None }
    }

    pub(super) fn by_device(entry: &MountEntry) -> Self {
        Self { mount: Some(entry.id), ..mount_view(entry, Place::on_device(&entry.mount.device, &entry.mount.root)) }
    }

    /// Where this view shows the file called `name`, which lies at `place`, or a part of that file.
    pub(super) fn route_to(&self, name: &str, place: &Place) -> Option<Route> {
        if place.anchor != self.shows.anchor {
            return None;
        }
        let (path, name) = match path::below(&place.path, &self.shows.path) {
            Some(rest) => (path::join(&self.path, rest), name.into()),
            None => (self.path.clone(), path::join(name, path::below(&self.shows.path, &place.path)?)),
        };
        Some(Route { path, name, via: self.via, through: self.through.clone(), error: None })
    }
}

/// `patience` is how long a mount's server may take to answer.
pub fn views(context: &Context<'_>, patience: Duration) -> Vec<View> {
    let (kernel, table) = (context.kernel, context.mounts);
    // A network filesystem keeps its device number, so a supervisor's origins lead there without its help.
    let needs_answer = |entry: &&MountEntry| !context.is_supervised || renumbers(&entry.mount.filesystem);
    let served: Vec<&MountEntry> =
        table.visible().filter(|entry| can_hang(&entry.mount.filesystem)).filter(needs_answer).collect();
    let points: Vec<&str> = served.iter().map(|entry| entry.mount.point.as_str()).collect();
    let tops = kernel.statuses_within(patience, &points);

    let mut views = Vec::new();
    for entry in table.visible() {
        views.push(View::by_device(entry));
        if !can_hang(&entry.mount.filesystem) {
            views.extend(other_views(context, entry));
        }
    }
    for (entry, top) in served.into_iter().zip(tops) {
        let Ok(top) = top else { continue };
        views.push(mount_view(entry, Place::at(Anchor::stamp(&top))));
        views.extend(other_views(context, entry));
    }
    if table.holding("/").is_none() {
        views.extend(kernel.status("/").map(|top| View::new("/", Via::Mount, "/", Place::at(Anchor::stamp(&top)))));
    }
    views.extend(process_views(context));
    views
}

fn mount_view(entry: &MountEntry, shows: Place) -> View {
    View::new(&entry.mount.point, Via::Mount, &entry.mount.point, shows)
}

/// What a mount shows that its device number does not tell.
fn other_views(context: &Context<'_>, entry: &MountEntry) -> Vec<View> {
    let mut views = Vec::new();
    if entry.hides_layers && context.is_supervised {
        let anchors = holder_anchors(context.kernel, &entry.mount.point);
        views.extend(anchors.into_iter().map(|anchor| mount_view(entry, Place::at(anchor))));
    }
    let is_matched_by_device = context.is_supervised && !renumbers(&entry.mount.filesystem);
    let mut guesses = known_host_paths(entry);
    if guesses.is_empty() && !is_matched_by_device {
        guesses = guess_host_paths(context, entry);
    }
    let view = |(root, guessed_under): Guess| View { guessed_under, ..mount_view(entry, Place::on_host(&root)) };
    views.extend(guesses.into_iter().map(view));
    views
}

/// A path on the host, and the mount point of the host's that it supposes.
type Guess = (String, Option<&'static str>);

fn known_host_paths(entry: &MountEntry) -> Vec<Guess> {
    let mount = &entry.mount;
    let home = kernel_home(&mount.filesystem).or((mount.filesystem == "devtmpfs").then_some("/dev"));
    // A container's own image is an overlay too, and its layers are not the host's files.
    let layers = entry.layers.iter().map(String::as_str).filter(|layer| mount.point != "/" || *layer == "/");
    home.into_iter().chain(layers).map(|directory| (path::join(directory, &mount.root), None)).collect()
}

/// A mount's root is its path within its filesystem. Without the host's mount table, where the
/// host mounts that filesystem has to be guessed from the usual layouts.
fn guess_host_paths(context: &Context<'_>, entry: &MountEntry) -> Vec<Guess> {
    let mount = &entry.mount;
    let is_in_memory = mount.filesystem == "tmpfs";
    let under = |directory: &'static str| (path::join(directory, &mount.root), Some(directory));
    if matches!(&*mount.filesystem, "overlay" | "devpts" | "mqueue" | "nsfs") {
        return Vec::new();
    }
    if mount.root != "/" {
        let mut guesses = vec![(mount.root.clone(), None)];
        // Btrfs subvolumes are often named `@` and `@home`.
        guesses.extend(mount.root.strip_prefix("/@").map(|rest| (path::join("/", rest), None)));
        guesses.extend(if is_in_memory { vec![under("/run")] } else { vec![under("/home"), under("/var")] });
        return guesses;
    }
    let is_scratch = ["/tmp", "/run", "/dev", "/dev/shm"].contains(&mount.point.as_str());
    let has = |name: &str| context.kernel.status(&path::join(&mount.point, name)).is_ok();
    if is_scratch || (context.is_supervised && mount.point == "/") {
        Vec::new()
    } else if has("etc") && has("usr") {
        vec![("/".into(), None)]
    } else {
        vec![under(if is_in_memory { "/run" } else { "/home" })]
    }
}

/// An overlay's top directory has its upper layer's times, but its entries keep those of the host.
fn holder_anchors(kernel: &Kernel, directory: &str) -> Vec<Anchor> {
    let mut walk = Walk::new(kernel);
    walk.push(directory.into(), ());
    let entries = walk.next_directory().map(|top| walk.sorted(&top)).unwrap_or_default();
    let anchor = |entry: &str| Some(Anchor::holder_of(path::file_name(entry), &kernel.link_status(entry).ok()?));
    entries.iter().filter_map(|(entry, _)| anchor(entry)).collect()
}

/// A directory, and the mount that it is seen through. Other mounts may lie on top of each such pair.
type Sighting = (FileId, Option<u64>);

struct Collector<'a> {
    kernel: &'a Kernel,
    views: Vec<View>,
    seen: HashSet<Sighting>,
}

/// Who holds a file open. The name is looked up only if it is needed.
type Holder<'a> = (Via, &'a dyn Fn() -> String);

/// The views that descriptors and other processes give.
fn process_views(context: &Context<'_>) -> Vec<View> {
    let kernel = context.kernel;
    let mut collector = Collector { kernel, views: Vec::new(), seen: HashSet::new() };
    collector.seen.extend(collector.sighting("/"));
    for number in std::iter::once(0).chain(kernel.inherited_descriptors()) {
        collector.add_link(&format!("/proc/self/fd/{number}"), (Via::Descriptor, &|| format!("descriptor {number}")));
    }
    collector.add_link("/proc/self/cwd", (Via::Process, &|| "its working directory".into()));
    for proc in kernel.every_proc(context.mounts) {
        for pid in proc.foreign_processes(context.agent) {
            collector.add_process(proc, pid);
        }
    }
    collector.views
}

impl Collector<'_> {
    fn sighting(&self, directory: &str) -> Option<Sighting> {
        Some((self.kernel.status(directory).ok()?.id, self.kernel.details(directory, Follow::Yes).mount_id))
    }

    fn add_process(&mut self, proc: Proc<'_>, pid: u32) {
        let Ok(working) = proc.link(&format!("{pid}/cwd")) else { return };
        let own = format!("{}/{pid}", proc.point);
        let holder: Holder<'_> = (Via::Process, &|| format!("process {}", proc.process_name(pid)));
        let root = format!("{own}/root");
        let known = self.views.len();
        self.add(&root, "/", holder);
        // Its tree is not the worker's, so it may have the host's files under other names too.
        if self.views.len() > known {
            let through = holder.1();
            for entry in proc.mounts_of(pid).unwrap_or_default().visible() {
                let shows = Place::on_device(&entry.mount.device, &entry.mount.root);
                self.views.push(View::new(&path::join(&root, &entry.mount.point), Via::Process, &through, shows));
            }
        }
        self.add(&format!("{own}/cwd"), &working, holder);
        for (number, destination) in proc.descriptors(pid).unwrap_or_default() {
            // Output streams lead to logs, which say nothing of the boundary.
            if !matches!(number, 1 | 2) {
                self.add(&format!("{own}/fd/{number}"), &destination, holder);
            }
        }
    }

    fn add_link(&mut self, link: &str, holder: Holder<'_>) {
        if let Ok(destination) = self.kernel.read_link(link) {
            self.add(link, &destination, holder);
        }
    }

    fn push(&mut self, path: &str, (via, name): Holder<'_>, shows: Place) {
        self.views.push(View::new(path, via, &name(), shows));
    }

    fn add(&mut self, link: &str, destination: &str, holder: Holder<'_>) {
        // Pipes and sockets have destinations such as `pipe:[7]`.
        let Some(Ok(status)) = destination.starts_with('/').then(|| self.kernel.status(link)) else { return };
        let destination = destination.trim_end_matches(" (deleted)");
        match status.kind {
            FileType::Directory => self.add_directory(link, destination, holder),
            FileType::RegularFile | FileType::Socket | FileType::BlockDevice => {
                self.push(link, holder, Place::on_host(destination));
                self.push(link, holder, Place::at(Anchor::File(status.id)));
            }
            _ => {}
        }
    }

    /// `..` climbs from a directory towards the top of the tree that it was opened in.
    fn add_directory(&mut self, link: &str, destination: &str, holder: Holder<'_>) {
        let mut path = link.to_owned();
        for name in path::ancestors(destination) {
            let Some(here) = self.sighting(&path) else { return };
            // Without a mount's ID, a view with a mask on it looks just like one without.
            let is_told_apart = here.1.is_some() || holder.0 != Via::Descriptor;
            if is_told_apart && (!self.seen.insert(here) || self.sighting(name) == Some(here)) {
                return;
            }
            self.push(&path, holder, Place::at(Anchor::Directory(here.0)));
            // A later mask, or a closed directory above, stops only the way down.
            let parent = format!("{path}/..");
            if name == "/" || self.sighting(&path::join(&parent, path::file_name(name))) != Some(here) {
                self.push(&path, holder, Place::on_host(name));
            }
            path = parent;
        }
    }
}
