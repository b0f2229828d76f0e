//! What git keeps of a work tree, in its index and in its history.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use boundary_protocol::path;
use boundary_protocol::pattern::{self, Pattern};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::context::Context;
use super::objects::{Objects, read_whole, stores};
use super::pack::{Id, id_of, take_distance};
use super::repository;
use super::trail::real_path;
use crate::kernel::{Kernel, Miss, Status};

/// An entry of the index starts with ten numbers. The third and fourth are the file's time, and the last is its size.
const STATUS_BYTES: usize = 40;
const TREE_MODE: &[u8] = b"40000";
const SUBMODULE_MODE: &[u8] = b"160000";

/// A tracked file, as it was when it was added.
#[derive(Clone, Copy)]
pub struct Added {
    id: Id,
    size: u32,
    modified: (u32, u32),
}

impl Added {
    pub fn has_size_of(&self, status: &Status) -> bool {
        u64::from(self.size) == status.size
    }

    /// Git too takes a file to be unchanged if its size and time are.
    pub fn is_unchanged(&self, status: &Status) -> bool {
        self.has_size_of(status) && (i64::from(self.modified.0), i64::from(self.modified.1)) == status.modified
    }
}

pub struct Repository<'a> {
    kernel: &'a Kernel,
    pub top: String,
    /// The directory of objects, which it shares with its other work trees.
    store: String,
    id_bytes: usize,
    /// By their paths.
    added: BTreeMap<String, Added>,
    /// Opened when first needed.
    objects: Option<Objects<'a>>,
}

impl<'a> Repository<'a> {
    pub fn at(kernel: &'a Kernel, top: &str) -> Self {
        let directories = repository::directories_of(kernel, &path::join(top, ".git"));
        let common = &directories[directories.len() - 1];
        let settings = kernel.read_text(&path::join(common, "config")).unwrap_or_default().to_ascii_lowercase();
        let has_long_ids = settings.lines().any(|line| line.contains("objectformat") && line.contains("sha256"));
        let id_bytes = if has_long_ids { 32 } else { 20 };
        let index = read_whole(kernel, &path::join(&directories[0], "index"));
        let entries = index_entries(&index, id_bytes).unwrap_or_default();
        let added = entries.into_iter().map(|(name, added)| (path::join(top, &name), added)).collect();
        Self { kernel, top: top.into(), store: path::join(common, "objects"), id_bytes, added, objects: None }
    }

    /// Nothing unless git tracks the file.
    pub fn added(&self, file: &str) -> Option<Added> {
        self.added.get(file).copied()
    }

    /// Nothing if this side lacks the object, or if that only points into Git LFS.
    pub fn content(&mut self, added: &Added) -> Option<Rc<[u8]>> {
        self.objects().read_id(&added.id).filter(|content| !content.starts_with(b"version https://git-lfs"))
    }

    fn objects(&mut self) -> &mut Objects<'a> {
        self.objects.get_or_insert_with(|| Objects::at(self.kernel, &self.store, self.id_bytes))
    }

    fn tracks(&self, place: &str) -> bool {
        let within = format!("{place}/");
        let mut later = self.added.range(within.clone()..).take_while(|(name, _)| name.starts_with(&within));
        self.added(place).is_some_and(|added| added.size > 0) || later.any(|(_, added)| added.size > 0)
    }

    fn id_of_blob(&self, content: &[u8]) -> Id {
        let algorithm = if self.id_bytes == 32 { &SHA256 } else { &SHA1_FOR_LEGACY_USE_ONLY };
        id_of(digest(algorithm, &[format!("blob {}\0", content.len()).as_bytes(), content].concat()).as_ref())
    }

    /// Whether the file's present content was ever added, under any name.
    fn has_object_of(&mut self, file: &str) -> bool {
        let content = read_whole(self.kernel, file);
        let id = self.id_of_blob(&content);
        !content.is_empty() && self.objects().find(&id).is_some()
    }

    /// Whether any commit has a file that is not empty, that `counts`, and that is or lies in a match.
    fn ever_had(&mut self, pattern: &Pattern, counts: impl Fn(&str) -> bool) -> bool {
        let (id_bytes, empty, top) = (self.id_bytes, self.id_of_blob(&[]), self.top.clone());
        let objects = self.objects();
        // Each tree, with its path.
        let mut trees: Vec<(Id, String)> = Vec::new();
        for commit in objects.commits() {
            let root = objects.read(&commit).and_then(|commit| tree_of(&commit, id_bytes));
            trees.extend(root.map(|id| (id, top.clone())));
        }
        // Newest first, since an older tree is most often a delta of a newer one.
        trees.reverse();
        let mut seen = HashSet::new();
        while let Some((id, directory)) = trees.pop() {
            let is_new = seen.insert((id, directory.clone()));
            let Some(tree) = is_new.then(|| objects.read_id(&id)).flatten() else { continue };
            let (is_within, states) = (pattern.contains(&directory), pattern.follow(&directory));
            let mut rest = &tree[..];
            while let Some((mode, name, id)) = take_tree_entry(&mut rest, id_bytes) {
                let name = path::from_bytes(name);
                let next = pattern.step(states, &name);
                let is_match = is_within || pattern.is_match(next);
                if mode == TREE_MODE {
                    if is_match || pattern.goes_on(next) {
                        trees.push((id_of(id), path::join(&directory, &name)));
                    }
                } else if is_match
                    && mode != SUBMODULE_MODE
                    && id_of(id) != empty
                    && counts(&path::join(&directory, &name))
                {
                    return true;
                }
            }
        }
        false
    }
}

/// The top of the work tree that holds `file`.
pub fn top_above<'a>(kernel: &Kernel, file: &'a str) -> Option<&'a str> {
    path::ancestors(file).skip(1).find(|above| kernel.link_status(&path::join(above, ".git")).is_ok())
}

/// `find-copies`, for a path that a search returned or for a rule's own pattern.
pub fn find_copies(context: &Context<'_>, target: &str) -> Vec<String> {
    let kernel = context.kernel;
    let mut found = Vec::new();
    let is_pattern = pattern::is_glob(target) && kernel.link_status(target).is_err();
    if is_pattern {
        found.extend(context.roots.expand(kernel, target).iter().filter_map(|glob| store_with_deleted(kernel, glob)));
    }
    // A missing file's own name may look like a pattern.
    if !is_pattern || target.starts_with('/') {
        found.extend(store_with_copy(kernel, target));
    }
    found.iter().flat_map(|store| stores(kernel, store)).map(|store| pattern::escape(&store)).collect()
}

fn store_with_copy(kernel: &Kernel, file: &str) -> Option<String> {
    let real = real_path(kernel, file);
    let mut repository = Repository::at(kernel, top_above(kernel, &real)?);
    let has_copy = repository.tracks(&real)
        || repository.has_object_of(&real)
        || repository.ever_had(&Pattern::new(&pattern::escape(&real)), |_| true);
    has_copy.then_some(repository.store)
}

/// The matches that still exist are asked for one by one.
fn store_with_deleted(kernel: &Kernel, glob: &str) -> Option<String> {
    let real_base = real_path(kernel, &pattern::base_path(glob));
    let real_glob = path::rebase(glob, pattern::base(glob), &pattern::escape(&real_base));
    let mut repository = Repository::at(kernel, top_above(kernel, &path::join(&real_base, "*"))?);
    let is_deleted = |file: &str| kernel.link_status(file).is_err_and(Miss::is_absent);
    repository.ever_had(&Pattern::new(&real_glob), is_deleted).then_some(repository.store)
}

fn tree_of(commit: &[u8], id_bytes: usize) -> Option<Id> {
    let digits = commit.strip_prefix(b"tree ")?.get(..2 * id_bytes)?;
    let byte = |pair: &[u8]| u8::from_str_radix(std::str::from_utf8(pair).ok()?, 16).ok();
    Some(id_of(&digits.chunks(2).map(byte).collect::<Option<Vec<u8>>>()?))
}

/// A mode, a name and an ID.
fn take_tree_entry<'a>(tree: &mut &'a [u8], id_bytes: usize) -> Option<(&'a [u8], &'a [u8], &'a [u8])> {
    let (space, end) = (memchr::memchr(b' ', tree)?, memchr::memchr(0, tree)?);
    let entry = tree.split_off(..end + 1 + id_bytes)?;
    Some((entry.get(..space)?, entry.get(space + 1..end)?, entry.get(end + 1..)?))
}

/// Each entry by its name, as gitformat-index(5) lays them out. Nothing if it is no index.
fn index_entries(index: &[u8], id_bytes: usize) -> Option<Vec<(String, Added)>> {
    let number = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let (version, count) = (number(index, 4).filter(|_| index.starts_with(b"DIRC"))?, number(index, 8)?);
    let (mut entries, mut name, mut rest) = (Vec::new(), Vec::new(), index.get(12..)?);
    for _ in 0..count {
        let entry = rest;
        let status = rest.split_off(..STATUS_BYTES)?;
        let id = id_of(rest.split_off(..id_bytes)?);
        let flag_bytes = if rest.first()? & 0x40 == 0 { 2 } else { 4 };
        rest = rest.get(flag_bytes..)?;
        // Version 4 says how much of the last name to drop.
        let dropped = if version == 4 { take_distance(&mut rest)? as usize } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        let length = memchr::memchr(0, rest)?;
        name.extend_from_slice(&rest[..length]);
        rest = &rest[length + 1..];
        if version != 4 {
            rest = entry.get((entry.len() - rest.len()).next_multiple_of(8)..)?;
        }
        let added = Added { id, size: number(status, 36)?, modified: (number(status, 8)?, number(status, 12)?) };
        entries.push((path::from_bytes(&name).into_owned(), added));
    }
    Some(entries)
}
