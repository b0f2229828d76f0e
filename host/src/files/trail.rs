//! Follows a path one component at a time, as the kernel does.

use boundary_protocol::path;
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::kernel::{Kernel, Miss, Status};

/// The kernel's own limit on the links in one look-up.
const MOST_LINKS: usize = 40;

/// The `/proc/PID/root` or `/proc/PID/fd/N/..` that a path starts with. It leads into another
/// mount tree, and reading it as a link would lead back into this one.
pub fn magic_link<'a>(kernel: &Kernel, path: &'a str) -> Option<&'a str> {
    path.match_indices('/').skip(1).find_map(|(at, _)| {
        let mut parts = path[at + 1..].split('/');
        let process = parts.next().filter(|name| *name == "self" || name.parse::<u32>().is_ok())?;
        let link = match parts.next()? {
            "root" => "/root".len(),
            "cwd" => "/cwd".len(),
            "fd" => "/fd/".len() + parts.next()?.len(),
            _ => return None,
        };
        let climbs = parts.take_while(|part| *part == "..").count() * "/..".len();
        let point = &path[..at];
        let is_proc = point == "/proc" || kernel.filesystem(point).is_ok_and(|found| found.is_proc());
        is_proc.then(|| &path[..at + 1 + process.len() + link + climbs])
    })
}

/// The path without links, whether or not it exists.
pub fn real_path(kernel: &Kernel, path: &str) -> String {
    Trail::follow(kernel, path).real()
}

pub struct Trail {
    /// Each directory entry that was passed, links included, with no link above it.
    pub entries: Vec<(String, Status)>,
    /// The last thing that exists.
    pub end: String,
    /// What could not be followed below `end`, and why.
    pub missing: Option<(String, Miss)>,
}

/// A path's components, with the first one last.
fn stack(path: &str) -> Vec<String> {
    let mut names: Vec<String> = path::components(path).map(String::from).collect();
    names.reverse();
    names
}

impl Trail {
    pub fn follow(kernel: &Kernel, path: &str) -> Self {
        let start = magic_link(kernel, path).unwrap_or("/");
        let mut trail = Self { entries: Vec::new(), end: start.into(), missing: None };
        let mut rest = stack(path.get(start.len()..).unwrap_or_default());
        let mut links = 0;
        while let Some(name) = rest.pop() {
            match trail.step(kernel, &name, links < MOST_LINKS) {
                Ok(None) => {}
                Ok(Some(target)) => {
                    rest.extend(stack(&target));
                    links += 1;
                }
                Err(miss) => {
                    rest.push(name);
                    rest.reverse();
                    trail.missing = Some((rest.join("/"), miss));
                    break;
                }
            }
        }
        trail
    }

    /// Goes one component on. If that is a link, returns what it holds.
    fn step(&mut self, kernel: &Kernel, name: &str, may_follow: bool) -> Result<Option<String>, Miss> {
        if name == ".." {
            let is_top = magic_link(kernel, &self.end) == Some(&self.end);
            self.end = if is_top { path::join(&self.end, "..") } else { path::parent(&self.end).unwrap_or("/").into() };
            return Ok(None);
        }
        let next = path::join(&self.end, name);
        let mut status = kernel.link_status(&next)?;
        if status.kind == FileType::Symlink && magic_link(kernel, &next) == Some(&next) {
            status = kernel.status(&next)?;
        } else if status.kind == FileType::Symlink {
            let target = if may_follow { kernel.read_link(&next)? } else { return Err(Miss::Absent(Errno::LOOP)) };
            self.entries.push((next, status));
            if target.starts_with('/') {
                self.end = "/".into();
            }
            return Ok(Some(target));
        }
        self.entries.push((next.clone(), status));
        self.end = next;
        Ok(None)
    }

    /// The status of `real()` or of a directory above it. The kernel is asked only what the trail has not shown.
    pub fn status(&self, kernel: &Kernel, path: &str) -> Option<Status> {
        let is_absent = self.missing.as_ref().is_some_and(|(_, miss)| miss.errno() == Errno::NOENT);
        if is_absent && path != self.end && path::below(path, &self.end).is_some() {
            return None;
        }
        let passed = self.entries.iter().find(|(entry, status)| entry == path && status.kind != FileType::Symlink);
        passed.map(|(_, status)| *status).or_else(|| kernel.status(path).ok())
    }

    /// The path without links, whether or not it exists.
    pub fn real(&self) -> String {
        path::join(&self.end, self.missing.as_ref().map_or("", |(rest, _)| rest))
    }
}
