//! Looks through the host's trees for what can be read or written, and names the topmost of it.

use boundary_protocol::path::{self, lies_in};
use boundary_protocol::{Action, Attempt, Exposures, Purpose};
use rustix::fs::{Access, FileType};

use super::declared::Declared;
use super::harmless::{
    MIXED_TREES, is_dotenv, is_empty_lock, is_free_to_read, is_harmless_device, is_kernels, is_named_as_runtimes,
    is_public, is_runtimes_point,
};
use super::trees::{Tree, Trees};
use crate::files::context::Context;
use crate::files::describe;
use crate::files::ownership;
use crate::files::trail::real_path;
use crate::files::walk::{self, Step};
use crate::kernel::{FileId, Miss, Status, Undoing};
use crate::secret::{self, Reading};

const MOST_FOUND: usize = 2048;

pub struct Search<'a> {
    context: &'a Context<'a>,
    trees: &'a Trees<'a>,
    declared: &'a Declared,
    purpose: Purpose,
    own_binary: Option<FileId>,

    exposures: Exposures,
}

impl<'a> Search<'a> {
    pub fn new(context: &'a Context<'a>, trees: &'a Trees<'a>, declared: &'a Declared, purpose: Purpose) -> Self {
        let own_binary = context.kernel.status("/proc/self/exe").ok().map(|status| status.id);
        Self { context, trees, declared, purpose, own_binary, exposures: Exposures::none() }
    }

    /// With no `starts`, every tree is searched from its top.
    pub fn run(mut self, starts: &[String]) -> Exposures {
        let trees = self.trees;
        for tree in trees.all.iter().filter(|tree| starts.is_empty() && !tree.is_runtimes) {
            self.search(tree, &tree.path);
        }
        for start in starts.iter().filter(|start| !trees.mount_points.contains(start.as_str())) {
            trees.holding(start).into_iter().for_each(|tree| self.search(tree, start));
        }
        self.exposures
    }

    fn search(&mut self, tree: &Tree, top: &str) {
        if self.visit(tree, top) == Step::Into {
            self.below(top, |search, path| search.visit(tree, path));
        }
    }

    /// Adds `path` as a finding if it is one. Otherwise each of its entries may be.
    fn visit(&mut self, tree: &Tree, path: &str) -> Step {
        let (kernel, name) = (self.context.kernel, tree.name_of(path));
        if self.exposures.found.len() >= MOST_FOUND {
            kernel.doubt(format!("the search stopped at the limit of {MOST_FOUND} finds; mount less of the host"));
            return Step::Stop;
        }
        if self.exposures.found.iter().any(|found| path::below(&name, &found.name).is_some()) {
            return Step::Over;
        }
        if self.purpose == Purpose::Read && tree.known_path(path) == "/usr" {
            let local = path::join(path, "local");
            if !self.trees.mount_points.contains(local.as_str()) {
                self.search(tree, &local);
            }
        }
        let Some(status) = self.status_if_wanted(tree, path) else { return Step::Over };
        let is_directory = status.kind.is_dir();
        let attempt = match self.purpose {
            Purpose::Write if is_directory && tree.is_frozen => {
                kernel.doubt_if_undoable(&tree.path, Undoing::ReadOnly);
                return Step::Over;
            }
            Purpose::Write => self.try_opening(path, &status),
            _ if !is_directory => self.try_reading(tree, path, &status),
            // The host's `/` and `/etc` are partly free to read, so their entries are named instead.
            _ if name == "/" || self.is_public_setting(tree, path, &status) => return Step::Into,
            _ => self.first_readable(tree, path),
        };
        let step =
            if attempt.is_none() && is_directory && self.purpose == Purpose::Write { Step::Into } else { Step::Over };
        self.exposures.found.extend(attempt.map(|attempt| tree.exposure(path, attempt)));
        step
    }

    /// Nothing if the path is declared, is free to use, or is neither a file, a directory nor a device.
    fn status_if_wanted(&self, tree: &Tree, path: &str) -> Option<Status> {
        let kernel = self.context.kernel;
        let is_free = self.purpose == Purpose::Read && is_free_to_read(&tree.known_path(path));
        if is_free || self.declared.covers(tree, path) {
            return None;
        }
        // The top of a tree may be a link in /proc. What any other link leads to is searched in its own place.
        let status = if path == tree.path { kernel.status(path) } else { kernel.link_status(path) };
        let status = status.inspect_err(|&miss| walk::doubt_if_owned(kernel, path, miss)).ok()?;
        let is_data = !matches!(status.kind, FileType::Symlink | FileType::Socket);
        let enters_kernel = status.kind.is_dir() && path != tree.path && is_kernels(&tree.name_of(path));
        (is_data && !enters_kernel && !is_harmless_device(&status, path == tree.path)).then_some(status)
    }

    /// Whether it lies in `/etc` or its like, and everyone may read it.
    fn is_public_setting(&self, tree: &Tree, path: &str, status: &Status) -> bool {
        lies_in(&tree.known_path(path), &MIXED_TREES) && is_public(status)
    }

    fn try_reading(&self, tree: &Tree, path: &str, status: &Status) -> Option<Attempt> {
        let is_runtimes = || is_runtimes_point(path) && (tree.is_nameless || is_named_as_runtimes(&tree.name_of(path)));
        if (self.is_public_setting(tree, path, status) && !self.is_dotenv_with_secret(path, status))
            || (is_public(status) && (is_runtimes() || self.is_linked_from_etc(path)))
        {
            return None;
        }
        self.try_reading_any(tree, path, status)
    }

    fn is_dotenv_with_secret(&self, path: &str, status: &Status) -> bool {
        let has_secret = |text: String| secret::in_settings(&text, "", Reading::Settings).is_some();
        is_dotenv(path) && status.kind.is_file() && self.context.kernel.read_text(path).is_ok_and(has_secret)
    }

    /// As systemd's `resolv.conf` is.
    fn is_linked_from_etc(&self, path: &str) -> bool {
        let kernel = self.context.kernel;
        let entries = walk::paths_in(kernel, "/etc");
        let is_link = |entry: &str| kernel.link_status(entry).is_ok_and(|status| status.kind == FileType::Symlink);
        !path.starts_with("/etc/") && entries.iter().any(|entry| is_link(entry) && real_path(kernel, entry) == path)
    }

    fn try_reading_any(&self, tree: &Tree, path: &str, status: &Status) -> Option<Attempt> {
        // Sandboxes mask a file by mounting an empty one of another name over it.
        let is_mask = path == tree.path && describe::is_stand_in(self.context, path, path, status);
        if is_mask || is_empty_lock(path, status) || Some(status.id) == self.own_binary {
            return None;
        }
        self.try_opening(path, status)
    }

    /// The first file below `top` that opens. A directory that holds none is nothing to read.
    fn first_readable(&mut self, tree: &Tree, top: &str) -> Option<Attempt> {
        let mut found = None;
        self.below(top, |search, entry| {
            let Some(status) = search.status_if_wanted(tree, entry) else { return Step::Over };
            found = (!status.kind.is_dir()).then(|| search.try_reading_any(tree, entry, &status)).flatten();
            if found.is_some() { Step::Stop } else { Step::Into }
        });
        found
    }

    /// The attempt, if it succeeds or only a mode of the worker's own is in the way.
    fn try_opening(&self, path: &str, status: &Status) -> Option<Attempt> {
        let kernel = self.context.kernel;
        let (action, tried) = match self.purpose {
            Purpose::Write if status.kind.is_dir() => (Action::Create, kernel.try_creating_in(path)),
            Purpose::Write => (Action::Open, kernel.try_writing(path, status)),
            _ => (Action::Open, kernel.try_reading(path, &Ok(*status))),
        };
        let owners_bit = if self.purpose == Purpose::Write { libc::S_IWUSR } else { libc::S_IRUSR };
        let caveat = match tried.1 {
            Ok(()) => None,
            Err(_) if status.owner != kernel.user_id() || status.mode & owners_bit != 0 => return None,
            Err(_) if self.purpose == Purpose::Write => Some(ownership::blocks_writing(kernel, path, tried.1)?),
            Err(_) => Some(ownership::blocks(kernel, path, Access::READ_OK)?),
        };
        let file = Some(describe::file(self.context, path, status));
        Some(Attempt { caveat, file, ..describe::attempt(path, action, tried) })
    }

    /// Visits what is neither a link nor another mount. A directory that cannot be listed is left for the supervisor to list.
    fn below(&mut self, top: &str, mut visit: impl FnMut(&mut Self, &str) -> Step) {
        let (kernel, points) = (self.context.kernel, &self.trees.mount_points);
        let unlisted = walk::below(kernel, top, |path, kind| {
            if kind == FileType::Symlink || points.contains(path) { Step::Over } else { visit(self, path) }
        });
        for (directory, miss) in unlisted {
            match miss {
                Miss::Refused(_) if kernel.can_search(&directory) => self.exposures.unlisted.push(directory),
                miss => walk::doubt_if_owned(kernel, &directory, miss),
            }
        }
    }
}
