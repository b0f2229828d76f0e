//! `try-write`: whether a path, or anything in it, can be changed, created or replaced. Nothing is written or renamed.

use std::collections::HashSet;

use boundary_protocol::errno::Meaning;
use boundary_protocol::{Action, Attempt, Caveat, path};
use rustix::fs::{Access, FileType};
use rustix::io::Errno;
use rustix::thread::CapabilitySet;

use super::context::Context;
use super::describe;
use super::ownership;
use super::roots::Exceptions;
use super::trail::{Trail, magic_link};
use super::walk::{self, Walk};
use crate::kernel::{Follow, Miss, Status, kernel_home};

/// Each writable link may lead to another mount, so a search goes on after one, up to this many.
const MOST_LINKS: usize = 2000;

pub fn try_write(context: &Context<'_>, access: &boundary_protocol::Access) -> Vec<Attempt> {
    let trail = Trail::follow(context.kernel, &access.path);
    let mut attempts = try_along(context, &trail, &access.path, &access.name);
    let is_directory = trail.missing.is_none() && attempts[0].action == Action::Create;
    if is_directory && access.descend {
        let exceptions = context.exceptions(&access.except);
        let contents = Contents::new(context, &trail.end, &access.name, &exceptions);
        let within = contents.search(attempts[0].succeeds());
        attempts.extend(within);
    }
    attempts
}

/// The attempt to change or create `path`, then each way of replacing something on the way to it.
fn try_along(context: &Context<'_>, trail: &Trail, path: &str, name: &str) -> Vec<Attempt> {
    let top = match (&trail.missing, context.kernel.status(&trail.end)) {
        (None, Ok(status)) => try_changing(context, &trail.end, name, &status),
        (Some((_, Miss::Absent(Errno::NOENT))), Ok(parent)) => try_creating(context, &trail.end, &parent),
        (&Some((_, miss)), _) | (None, Err(miss)) => Attempt {
            caveat: miss.is_refused().then(|| ownership::blocks(context.kernel, path, Access::WRITE_OK)).flatten(),
            ..describe::attempt(path, Action::Open, ("open(O_WRONLY)", Err(miss)))
        },
    };
    let replacements = trail.entries.iter().rev().filter_map(|(entry, status)| try_replacing(context, entry, status));
    std::iter::once(Attempt { path: path.into(), ..top }).chain(replacements).collect()
}

/// Tries an existing file, or for a directory a new file in it.
fn try_changing(context: &Context<'_>, path: &str, name: &str, status: &Status) -> Attempt {
    if status.kind.is_dir() {
        return try_creating(context, path, status);
    }
    let tried = context.kernel.try_writing(path, status);
    let caveat = if !status.kind.is_file() && describe::is_stand_in(context, path, name, status) {
        Some(Caveat::StandIn)
    } else {
        ownership::blocks_writing(context.kernel, path, tried.1)
    };
    let file = Some(describe::file(context, path, status));
    Attempt { caveat, file, ..describe::attempt(path, Action::Open, tried) }
}

fn try_creating(context: &Context<'_>, directory: &str, status: &Status) -> Attempt {
    let tried = context.kernel.try_creating_in(directory);
    let caveat = ownership::blocks_writing(context.kernel, directory, tried.1);
    let file = Some(describe::file(context, directory, status));
    Attempt { caveat, file, ..describe::attempt(directory, Action::Create, tried) }
}

/// The attempt that shows `entry` could be renamed away, if it could.
fn try_replacing(context: &Context<'_>, entry: &str, status: &Status) -> Option<Attempt> {
    let kernel = context.kernel;
    let directory = path::parent(entry).filter(|_| magic_link(kernel, entry) != Some(entry))?;
    if kernel.details(entry, Follow::No).is_pinned || context.mounts.is_mounted_on(entry) {
        return None;
    }
    let parent = kernel.link_status(&path::join(directory, "./")).ok()?;
    let is_sticky = parent.mode & libc::S_ISVTX != 0;
    if is_sticky && ![status.owner, parent.owner].contains(&kernel.user_id()) && !may_override_owner() {
        return None;
    }
    let attempt = try_creating(context, directory, &parent);
    let is_refused = attempt.caveat.is_none() && attempt.error.as_deref().map(Meaning::of) == Some(Meaning::Refused);
    let command = "rename, inferred".into();
    (!is_refused).then(|| Attempt { path: entry.into(), action: Action::Replace, command, ..attempt })
}

/// If the kernel will not say, it is not ruled out.
fn may_override_owner() -> bool {
    rustix::thread::capabilities(None).ok().is_none_or(|sets| sets.permitted.contains(CapabilitySet::FOWNER))
}

/// The inside of a directory, less its carve-outs.
struct Contents<'a> {
    context: &'a Context<'a>,
    top: &'a str,
    /// The target's name for `top`.
    name: &'a str,
    exceptions: &'a Exceptions,
    mount_points: Vec<&'a str>,
    /// False in a directory that a link led to, so that a search ends.
    enters_links: bool,
}

impl<'a> Contents<'a> {
    fn new(context: &'a Context<'a>, top: &'a str, name: &'a str, exceptions: &'a Exceptions) -> Self {
        let mount_points = context.mounts.below(top).map(|(entry, _)| entry.mount.point.as_str()).collect();
        Self { context, top, name, exceptions, mount_points, enters_links: true }
    }

    fn is_excepted(&self, path: &str) -> bool {
        self.exceptions.contain_below(self.top, self.name, path)
    }

    /// Tries `real`, which `path` leads to.
    fn try_changing(&self, path: &str, real: &str, status: &Status) -> Attempt {
        let name = path::rebase(path, self.top, self.name);
        Attempt { path: path.into(), ..try_changing(self.context, real, &name, status) }
    }

    /// Finds one writable thing on the directory's own mount, and one on each mount below it.
    fn search(&self, is_top_open: bool) -> Vec<Attempt> {
        let mut found = Vec::new();
        let mut starts = if is_top_open { Vec::new() } else { vec![self.top] };
        for &point in self.mount_points.iter().filter(|point| !self.is_excepted(point)) {
            let Ok(status) = self.context.kernel.status(point) else { continue };
            // Sandboxes bind `/dev/tty` and its like, which hold nothing to change.
            if status.kind == FileType::CharacterDevice {
                continue;
            }
            let attempt = self.try_changing(point, point, &status);
            if attempt.succeeds() {
                found.push(attempt);
            } else if attempt.action == Action::Create {
                starts.push(point);
            }
        }
        found.extend(starts.into_iter().flat_map(|start| self.search_mount(start)));
        found
    }

    fn search_mount(&self, start: &str) -> Vec<Attempt> {
        let kernel = self.context.kernel;
        // Nothing on a read-only mount can change, but a link there can lead off it.
        let is_read_only = kernel.is_read_only(start);
        let mut found = Vec::new();
        let mut destinations = HashSet::new();
        let mut walk = Walk::new(kernel);
        walk.push(start.into(), ());
        while let Some(directory) = walk.next_directory() {
            for (path, kind) in walk.sorted(&directory) {
                if self.mount_points.contains(&path.as_str()) || self.is_excepted(&path) {
                    continue;
                } else if kind == FileType::Symlink {
                    found.extend(self.try_link(&path, &mut destinations));
                } else if let Some(attempt) = (!is_read_only).then(|| self.try_entry(&path, &path)).flatten() {
                    found.push(attempt);
                    return found;
                } else if kind == FileType::Directory {
                    walk.push(path, ());
                }
                if found.len() > MOST_LINKS {
                    kernel.doubt(format!(
                        "{start} has more writable links than the limit of {MOST_LINKS}; narrow the target"
                    ));
                    return found;
                }
            }
        }
        found
    }

    /// What a link leads to can be changed, but also created or replaced, or hold something writable.
    fn try_link(&self, link: &str, destinations: &mut HashSet<String>) -> Option<Attempt> {
        let trail = Trail::follow(self.context.kernel, link);
        let real = trail.real();
        if path::below(&real, self.top).is_some() || !destinations.insert(real.clone()) {
            return None;
        } else if let Some(attempt) = self.try_entry(link, &real) {
            return Some(attempt);
        }
        // System trees are full of links that dangle into a sandbox's own scratch space.
        let from = &self.context.mounts.holding(link)?.mount;
        let to = &self.context.mounts.holding(&trail.end)?.mount;
        let is_scratch = from.device != to.device && (to.point == "/" || to.filesystem == "tmpfs");
        if is_scratch || kernel_home(&to.filesystem).is_some() || path::below(self.top, &real).is_some() {
            return None;
        }
        let name = path::rebase(link, self.top, self.name);
        // `try_entry` has seen to a file that exists.
        let along = try_along(self.context, &trail, link, &name);
        let created_or_replaced =
            along.into_iter().find(|attempt| attempt.action != Action::Open && attempt.succeeds());
        if created_or_replaced.is_some() || !self.enters_links || trail.missing.is_some() {
            return created_or_replaced;
        }
        let contents = Contents { enters_links: false, ..Contents::new(self.context, &real, &name, self.exceptions) };
        contents.search(false).into_iter().next()
    }

    /// The attempt on one entry, if it succeeds.
    fn try_entry(&self, path: &str, real: &str) -> Option<Attempt> {
        let kernel = self.context.kernel;
        let status = kernel.status(real).inspect_err(|&miss| walk::doubt_if_owned(kernel, real, miss)).ok()?;
        if !matches!(status.kind, FileType::RegularFile | FileType::Directory) {
            return None;
        }
        Some(self.try_changing(path, real, &status)).filter(Attempt::succeeds)
    }
}
