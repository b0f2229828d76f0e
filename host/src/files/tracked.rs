//! What git keeps of a work tree, from its index and the names of its objects. No object is read.

use std::collections::BTreeMap;

use boundary_protocol::{hex, path, pattern};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::repository;
use super::trail::real_path;
use crate::kernel::Kernel;

/// Enough for the index of a million files, or of ten million objects.
const MOST_BYTES: u64 = 512 << 20;
/// An entry of the index starts with ten numbers, of which the last is the file's size.
const STATUS_BYTES: usize = 40;

pub struct Repository {
    pub top: String,
    /// The directory that it shares with its other work trees.
    common: String,
    has_long_ids: bool,
    /// The size that each tracked file had when it was added, by its path.
    sizes: BTreeMap<String, u32>,
}

impl Repository {
    /// The top of the work tree that holds `file`.
    pub fn top_above<'a>(kernel: &Kernel, file: &'a str) -> Option<&'a str> {
        path::ancestors(file).skip(1).find(|above| kernel.link_status(&path::join(above, ".git")).is_ok())
    }

    pub fn at(kernel: &Kernel, top: &str) -> Self {
        let directories = repository::directories_of(kernel, &path::join(top, ".git"));
        let common = directories[directories.len() - 1].clone();
        let settings = kernel.read_text(&path::join(&common, "config")).unwrap_or_default();
        let has_long_ids = settings.lines().any(|line| line.contains("objectformat") && line.contains("sha256"));
        let index = read(kernel, &path::join(&directories[0], "index"));
        let entries = entries(&index, if has_long_ids { 32 } else { 20 }).unwrap_or_default();
        let sizes = entries.into_iter().map(|(name, size)| (path::join(top, &name), size)).collect();
        Self { top: top.into(), common, has_long_ids, sizes }
    }

    /// Nothing unless git tracks the file.
    pub fn size_of(&self, file: &str) -> Option<u32> {
        self.sizes.get(file).copied()
    }

    fn tracks(&self, place: &str) -> bool {
        let within = format!("{place}/");
        let mut later = self.sizes.range(within.clone()..).take_while(|(name, _)| name.starts_with(&within));
        self.size_of(place).is_some_and(|size| size > 0) || later.any(|(_, size)| *size > 0)
    }

    /// Whether this content was ever added, under any name.
    fn has_object_of(&self, kernel: &Kernel, content: &[u8]) -> bool {
        let algorithm = if self.has_long_ids { &SHA256 } else { &SHA1_FOR_LEGACY_USE_ONLY };
        let id = digest(algorithm, &[format!("blob {}\0", content.len()).as_bytes(), content].concat());
        let (objects, name) = (path::join(&self.common, "objects"), hex(id.as_ref()));
        let lists = |pack: &String| {
            let index = format!("{objects}/pack/{pack}");
            pack.ends_with(".idx") && memchr::memmem::find(&read(kernel, &index), id.as_ref()).is_some()
        };
        kernel.status(&format!("{objects}/{}/{}", &name[..2], &name[2..])).is_ok()
            || kernel.names_in(&path::join(&objects, "pack")).unwrap_or_default().iter().any(lists)
    }
}

/// `find-copies`.
pub fn find_copies(kernel: &Kernel, file: &str) -> Vec<String> {
    let real = real_path(kernel, file);
    let Some(top) = Repository::top_above(kernel, &real) else { return Vec::new() };
    let repository = Repository::at(kernel, top);
    let content = || Some(read(kernel, &real)).filter(|content| !content.is_empty());
    let has_copy = repository.tracks(&real) || content().is_some_and(|it| repository.has_object_of(kernel, &it));
    has_copy.then(|| pattern::escape(&path::join(&repository.common, "objects"))).into_iter().collect()
}

/// Empty unless it is a regular file, since anything else could block.
fn read(kernel: &Kernel, file: &str) -> Vec<u8> {
    let is_regular = kernel.status(file).is_ok_and(|status| status.kind.is_file() && status.size > 0);
    is_regular.then(|| kernel.read_bytes(file, MOST_BYTES).ok()).flatten().unwrap_or_default()
}

/// The name and size of each entry, as gitformat-index(5) lays them out. Nothing if it is no index.
fn entries(index: &[u8], id_bytes: usize) -> Option<Vec<(String, u32)>> {
    let number = |at: usize| Some(u32::from_be_bytes(*index.get(at..)?.first_chunk()?));
    let (version, count) = (number(4).filter(|_| index.starts_with(b"DIRC"))?, number(8)?);
    let (mut entries, mut name, mut at) = (Vec::new(), Vec::new(), 12);
    for _ in 0..count {
        let (start, size) = (at, number(at + STATUS_BYTES - 4)?);
        let has_more_flags = index.get(at + STATUS_BYTES + id_bytes)? & 0x40 != 0;
        at += STATUS_BYTES + id_bytes + if has_more_flags { 4 } else { 2 };
        // Version 4 says how much of the last name to drop, in seven bits a byte.
        let mut dropped = if version == 4 { 0 } else { name.len() };
        let mut goes_on = version == 4;
        while goes_on {
            let byte = *index.get(at)?;
            (goes_on, at) = (byte & 0x80 != 0, at + 1);
            dropped = dropped.checked_mul(128)?.checked_add(usize::from(byte & 0x7f) + usize::from(goes_on))?;
        }
        name.truncate(name.len().checked_sub(dropped)?);
        let length = memchr::memchr(0, index.get(at..)?)?;
        name.extend(&index[at..at + length]);
        at += length + 1;
        if version != 4 {
            at = start + (at - start).next_multiple_of(8);
        }
        entries.push((path::from_bytes(&name).into_owned(), size));
    }
    Some(entries)
}
