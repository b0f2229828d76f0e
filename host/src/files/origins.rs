//! Outside: says where a target lives, by device and by every other means that a worker can match.

use boundary_protocol::{Found, Origin, SYSTEM_TREES, path, pattern};
use rustix::fs::FileType;

use super::context::Context;
use super::place::{self, Anchor, Place};
use super::trail::Trail;
use super::walk::Walk;
use crate::kernel::{Status, kernel_home};

/// Settings and programs deep in a home link into these, and none of that is the user's own.
const SHARED_TREES: [&str; 5] = ["/dev", "/etc", "/opt", "/proc", "/sys"];
/// The most entries of a target that are matched by their stamps.
const MOST_STAMPS: usize = 10_000;
/// How many levels of any target are searched for links.
const DEPTH: usize = 3;
/// A target with no more entries than this is searched as a whole, for hard links too.
const SMALL_TARGET: usize = 1000;

struct Origins<'a> {
    context: &'a Context<'a>,
    pattern: &'a str,
    /// The directories before the pattern's first wildcard.
    base: &'a str,
    for_writing: bool,
    found: &'a mut Found,
}

/// Adds the origins of a pattern's base, and of whatever in it really lives somewhere else.
pub fn add(context: &Context<'_>, for_writing: bool, pattern: &str, matches: &[String], found: &mut Found) {
    let (base, is_glob) = (pattern::base_path(pattern), pattern::is_glob(pattern));
    let base: &str = &base;
    let mut origins = Origins { context, pattern, base, for_writing, found };
    let base_trail = Trail::follow(context.kernel, base);
    let real_base = base_trail.real();
    origins.add_trail(base, &base_trail, true);
    for name in matches.iter().filter(|name| *name != base) {
        let trail = Trail::follow(context.kernel, name);
        let is_elsewhere = path::below(&trail.real(), &real_base) != path::below(name, base);
        origins.add_trail(name, &trail, is_elsewhere);
    }
    // What does not exist has no contents.
    if base_trail.missing.as_ref().is_some_and(|(_, miss)| miss.is_absent()) && matches.is_empty() {
        return;
    }
    let contents = Contents::of(context, if is_glob { matches.to_vec() } else { vec![base.into()] }, DEPTH, is_glob);
    for file in &contents.files {
        origins.add_if_hard_linked(file, context.kernel.status(file).ok());
    }
    for link in &contents.links {
        origins.add_link(link, &real_base);
    }
    if context.match_by_stamp && is_glob {
        origins.add_stamps(&Contents::of(context, vec![base.into()], 1, true).children);
    } else if context.match_by_stamp {
        origins.add_stamps(&contents.children);
    }
}

/// What lies near the top of some directories, or anywhere in small ones.
#[derive(Default)]
struct Contents {
    children: Vec<String>,
    files: Vec<String>,
    links: Vec<String>,
}

impl Contents {
    fn of(context: &Context<'_>, tops: Vec<String>, levels: usize, is_glob: bool) -> Self {
        let slow = context.mounts.entries.iter().filter(|entry| entry.is_slow());
        let slow: Vec<&str> = slow.map(|entry| entry.mount.point.as_str()).collect();
        let (mut found, mut entries) = (Self::default(), Vec::new());
        let mut walk = Walk::new(context.kernel);
        tops.into_iter().for_each(|top| walk.push(top, 1));
        while let Some(directory) = walk.next_directory() {
            if directory.state > levels && entries.len() > SMALL_TARGET {
                continue;
            }
            for (path, kind) in walk.sorted(&directory) {
                let is_wanted = directory.state < levels || entries.len() <= SMALL_TARGET;
                if kind == FileType::Directory && is_wanted && !slow.contains(&path.as_str()) {
                    walk.push(path.clone(), directory.state + 1);
                }
                entries.push((path, kind, directory.state));
            }
        }
        let is_small = entries.len() <= SMALL_TARGET;
        for (path, kind, level) in entries {
            match kind {
                FileType::Symlink if is_small || level <= levels => found.links.push(path.clone()),
                FileType::RegularFile if is_small || (level == 1 && !is_glob) => found.files.push(path.clone()),
                _ => {}
            }
            if level == 1 {
                found.children.push(path);
            }
        }
        found
    }
}

impl Origins<'_> {
    fn push(&mut self, name: &str, place: Place) {
        let (pattern, name) = (self.pattern.into(), name.into());
        self.found.origins.push(Origin { pattern, name, device: place.anchor.to_string(), path: place.path });
    }

    fn add_trail(&mut self, name: &str, trail: &Trail, with_places: bool) {
        self.add_lineage(trail);
        self.add_if_hard_linked(name, trail.status(self.context.kernel, &trail.real()));
        if with_places {
            self.add_places(name, trail);
        }
    }

    /// Dotfile managers leave only links behind, and what they lead to may be mounted.
    fn add_link(&mut self, link: &str, real_base: &str) {
        let (base, is_glob) = (self.base, pattern::is_glob(self.pattern));
        let trail = Trail::follow(self.context.kernel, link);
        let real = trail.real();
        let lies_in = |trees: &[&str]| path::lies_in(&real, trees);
        let is_users = !lies_in(&SYSTEM_TREES) && (path::parent(link) == Some(base) || !lies_in(&SHARED_TREES));
        // What lies in the target is found under its own name, which carve-outs go by.
        let is_apart = path::below(real_base, &real).is_none() && (is_glob || !lies_in(&[real_base]));
        let holds_data = || match self.context.kernel.status(&real) {
            Ok(status) => matches!(status.kind, FileType::RegularFile | FileType::Directory),
            // The worker may be let in where the supervisor is not, and may create what is missing.
            Err(miss) => self.for_writing || miss.is_refused(),
        };
        if is_users && is_apart && holds_data() {
            self.add_trail(link, &trail, true);
        }
    }

    fn add_stamps(&mut self, children: &[String]) {
        let (kernel, base) = (self.context.kernel, self.base);
        if children.len() > MOST_STAMPS {
            return kernel.doubt(format!(
                "{base} has more entries than the {MOST_STAMPS} that can be matched with a renumbering mount; narrow the target"
            ));
        }
        for child in children {
            let Ok(status) = kernel.link_status(child) else { continue };
            self.push(child, Place::at(Anchor::stamp(&status)));
            self.push(base, Place::at(Anchor::holder_of(path::file_name(child), &status)));
        }
    }

    /// Everything on the way to a file, since replacing any of it replaces the file.
    fn add_lineage(&mut self, trail: &Trail) {
        if !self.for_writing {
            return;
        }
        let (kernel, lineage) = (self.context.kernel, &mut self.found.lineage);
        for step in kernel.status("/").iter().chain(trail.entries.iter().map(|(_, status)| status)) {
            lineage.push(place::identity(step.id));
            lineage.extend(self.context.match_by_stamp.then(|| Anchor::stamp(step).to_string()));
        }
        for (path, status) in &trail.entries {
            // An empty directory is only a mount point, so a rule that goes through it uses the worker's name.
            let is_mount_point = *path == trail.end && status.kind.is_dir() && kernel.is_empty_directory(path);
            lineage.extend((!is_mount_point).then(|| path.clone()));
        }
    }

    fn add_if_hard_linked(&mut self, name: &str, status: Option<Status>) {
        if let Some(file) = status.filter(|file| file.links > 1 && file.kind.is_file()) {
            self.push(name, Place::at(Anchor::File(file.id)));
            self.found.lineage.extend(self.for_writing.then(|| place::identity(file.id)));
        }
    }

    /// Where the trail's end lies in its own mount, and each mount within it.
    fn add_places(&mut self, name: &str, trail: &Trail) {
        let (table, real) = (self.context.mounts, &*trail.real());
        if let Some(entry) = table.holding(real) {
            let place = entry.place(real);
            self.push(name, Place::on_device(&entry.mount.device, &place));
            // A descriptor shows the path that it was opened by, which may be through another mount.
            for other in table.entries.iter().filter(|other| other.mount.device == entry.mount.device) {
                if let Some(rest) = path::below(&place, &other.mount.root).filter(|_| other.id != entry.id) {
                    self.push(name, Place::on_host(&path::join(&other.mount.point, rest)));
                }
            }
        }
        for (entry, rest) in table.below(real) {
            self.push(&path::join(name, rest), Place::on_device(&entry.mount.device, &entry.mount.root));
        }
        if real != name {
            self.push(name, Place::on_host(real));
        }
        // A descriptor of a mount that is detached, or another namespace's, has no name of the host's.
        // One of /proc or /sys is known by its type.
        let is_kernels = table.holding(real).is_some_and(|entry| kernel_home(&entry.mount.filesystem).is_some());
        let statuses = path::ancestors(real).map(|above| trail.status(self.context.kernel, above));
        let directories =
            place::directories(statuses.map(|status| status.filter(|it| it.kind.is_dir()).map(|it| it.id)));
        let origin = Origin { pattern: self.pattern.into(), name: name.into(), device: directories, path: real.into() };
        self.found.origins.extend((!is_kernels).then_some(origin));
        for above in path::ancestors(real).filter(|_| self.context.match_by_stamp) {
            let Some(status) = trail.status(self.context.kernel, above) else { continue };
            let rest = path::rebase(real, above, "/");
            let own_name = path::file_name(above);
            self.push(name, Place::new(Anchor::stamp(&status), &rest));
            let from_parent = path::join(&path::join("/", own_name), &rest);
            self.push(name, Place::new(Anchor::holder_of(own_name, &status), &from_parent));
        }
    }
}
