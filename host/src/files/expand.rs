//! Expands a glob from any directory that stands for part of it.

use std::collections::HashMap;

use boundary_protocol::path;
use boundary_protocol::pattern::{self, Pattern, States};
use rustix::fs::FileType;
use rustix::io::Errno;

use super::ownership;
use super::roots::{Exceptions, Roots};
use super::trail::real_path;
use super::walk::{self, Walk};
use crate::kernel::{Follow, Kernel, Miss};

/// Whether a new file would be the host's depends on its mount, so a few places on each stand for the rest.
const VACANCIES_ON_A_MOUNT: usize = 4;
/// The most matches that a teardown compares.
const MOST_MATCHES: usize = 100_000;

#[derive(Default)]
struct Expansion {
    paths: Vec<String>,
    /// Paths that do not exist but would match.
    vacancies: Vec<String>,
    vacancies_by_mount: HashMap<(u64, Option<u64>), usize>,
}

pub struct Glob<'a> {
    pub kernel: &'a Kernel,
    pub pattern: &'a Pattern,
    pub with_vacancies: bool,
    pub most: usize,
    /// Whether a path is carved out, with all that lies in it.
    pub is_excepted: &'a dyn Fn(&str) -> bool,
    /// Whether a match that is not carved out is wanted.
    pub is_wanted: &'a dyn Fn(&str) -> bool,
}

impl Glob<'_> {
    /// The matches below `directory`, which the pattern has been followed to. Any vacancies come last.
    pub fn expand(&self, directory: &str, states: States) -> Vec<String> {
        let mut walk = Walk::new(self.kernel);
        let mut found = Expansion::default();
        self.enter(&mut walk, &mut found, directory.into(), states, FileType::Directory);
        while let Some(directory) = walk.next_directory() {
            walk.each(&directory, |walk, entry| {
                let states = self.pattern.step(directory.state, entry.name);
                if self.pattern.is_match(states) {
                    let path = path::join(&directory.path, entry.name);
                    found.paths.extend(self.keeps(&path).then_some(path));
                }
                if matches!(entry.kind, FileType::Directory | FileType::Symlink) && self.pattern.goes_on(states) {
                    self.enter(walk, &mut found, path::join(&directory.path, entry.name), states, entry.kind);
                }
            });
            if found.paths.len() > self.most {
                self.kernel.doubt(format!("the pattern has more matches than the limit of {}; narrow it", self.most));
                break;
            }
        }
        found.paths.sort_unstable();
        found.paths.truncate(self.most);
        found.vacancies.sort_unstable_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        found.paths.extend(found.vacancies);
        found.paths
    }

    fn keeps(&self, path: &str) -> bool {
        !(self.is_excepted)(path) && (self.is_wanted)(path)
    }

    /// Unless the kernel plainly refuses. Only a real attempt shows what Landlock allows.
    fn may_create_in(&self, directory: &str) -> bool {
        let (_, result) = self.kernel.try_creating_in(directory);
        !result.is_err_and(Miss::is_refused) || ownership::blocks_writing(self.kernel, directory, result).is_some()
    }

    fn add_vacancy(&self, found: &mut Expansion, directory: &str, states: States, kind: FileType) {
        let vacancy = path::join(directory, &self.pattern.rest(states));
        if !self.keeps(&vacancy) {
            return;
        }
        let could_create = match self.kernel.status(&path::join(directory, "./")) {
            Ok(there) => {
                let mount = (there.id.device, self.kernel.details(directory, Follow::Yes).mount_id);
                let count = found.vacancies_by_mount.entry(mount).or_default();
                let is_open = *count < VACANCIES_ON_A_MOUNT && self.may_create_in(directory);
                *count += usize::from(is_open);
                is_open
            }
            Err(miss) => miss.errno() == Errno::NOENT && kind != FileType::Symlink,
        };
        // The first is always kept: a directory above it might be replaced.
        if could_create || found.vacancies.is_empty() {
            found.vacancies.push(vacancy);
        }
    }

    /// Follows literal components without listing, since a directory may be searchable only.
    fn enter(
        &self,
        walk: &mut Walk<'_, States>,
        found: &mut Expansion,
        mut path: String,
        mut states: States,
        kind: FileType,
    ) {
        if self.with_vacancies {
            self.add_vacancy(found, &path, states, kind);
        }
        while let Some(name) = self.pattern.only_next(states) {
            path = path::join(&path, name);
            states = self.pattern.step(states, name);
            if self.pattern.is_match(states) && self.keeps(&path) {
                match self.kernel.link_status(&path) {
                    Ok(_) => found.paths.push(path.clone()),
                    Err(miss) => walk::doubt_if_owned(self.kernel, &path, miss),
                }
            }
        }
        if self.pattern.goes_on(states) && !(self.is_excepted)(&path) {
            walk.push_entry(path, states, kind);
        }
    }
}

/// What an absolute pattern matches on this machine, less its exceptions.
pub fn matches(kernel: &Kernel, text: &str, except: &[String]) -> Vec<String> {
    let exceptions = Exceptions::new(kernel, &Roots::default(), except);
    let pattern = Pattern::new(text);
    let glob = Glob {
        kernel,
        pattern: &pattern,
        with_vacancies: false,
        most: MOST_MATCHES,
        is_excepted: &|path| exceptions.contain(path),
        is_wanted: &|_| true,
    };
    // From the parent, so that a pattern with no wildcard is looked up too.
    let base = if pattern::is_glob(text) { pattern::base(text) } else { path::parent(text).unwrap_or("/") };
    let base = pattern::unescape(base);
    glob.expand(&base, pattern.follow(&base))
}

/// A test of whether a path is, or lies in, a match of an absolute pattern and of none of its exceptions.
pub fn containing(kernel: &Kernel, text: &str, except: &[String]) -> impl Fn(&str) -> bool + use<> {
    // The mount table has no links in it, and `/var/run` is one.
    let base = pattern::base(text);
    let real = real_path(
        &kernel.setting_refusals_aside("no link is followed in a closed directory"),
        &pattern::unescape(base),
    );
    let patterns = [Pattern::new(text), Pattern::new(&path::join(&pattern::escape(&real), &text[base.len()..]))];
    let exceptions = Exceptions::new(kernel, &Roots::default(), except);
    move |path: &str| patterns.iter().any(|pattern| pattern.contains(path)) && !exceptions.contain(path)
}
