//! Reads git's objects, loose or packed. An object that is there and cannot be read is a doubt.

use std::collections::HashMap;
use std::io::Read;
use std::rc::Rc;

use boundary_protocol::{hex, path};
use flate2::bufread::ZlibDecoder;

use super::pack::{self, Id, Pack};
use super::repository::relative_to;
use super::walk::paths_in;
use crate::kernel::Kernel;

/// Enough for the index of a million files, or of ten million objects.
const MOST_BYTES: u64 = 512 << 20;
const MOST_RECENT_BYTES: usize = 32 << 20;
/// Git makes no longer chain.
const MOST_DELTAS: usize = 4096;
const MOST_STORES: usize = 64;
/// Enough of a loose object to hold its type.
const START_BYTES: u64 = 1024;

pub enum Place {
    Loose(String),
    /// Which pack, and where in it.
    Packed(usize, u64),
}

pub struct Objects<'a> {
    kernel: &'a Kernel,
    /// The repository's own, and those that it borrows from.
    directories: Vec<String>,
    id_bytes: usize,
    packs: Vec<Pack>,
    /// Most trees are deltas of one that was just read.
    recent: HashMap<(usize, u64), Rc<[u8]>>,
    recent_bytes: usize,
}

impl<'a> Objects<'a> {
    pub fn at(kernel: &'a Kernel, directory: &str, id_bytes: usize) -> Self {
        let directories = stores(kernel, directory);
        let mut packs = Vec::new();
        for directory in &directories {
            for index in paths_in(kernel, &path::join(directory, "pack")) {
                let Some(file) = index.strip_suffix(".idx").map(|stem| format!("{stem}.pack")) else { continue };
                let Ok(status) = kernel.status(&file) else { continue };
                let pack = Pack::new(file, status.size, &read_whole(kernel, &index), id_bytes);
                packs.extend(or_garbled(kernel, &index, pack));
            }
        }
        Self { kernel, directories, id_bytes, packs, recent: HashMap::new(), recent_bytes: 0 }
    }

    pub fn find(&self, id: &Id) -> Option<Place> {
        let mut packs = self.packs.iter().enumerate();
        packs.find_map(|(number, pack)| Some(Place::Packed(number, pack.start_of(id)?))).or_else(|| {
            let name = format!("{}/{}", hex(&id[..1]), hex(&id[1..self.id_bytes]));
            let mut files = self.directories.iter().map(|directory| path::join(directory, &name));
            files.find(|file| self.kernel.status(file).is_ok()).map(Place::Loose)
        })
    }

    /// Every commit, whether or not a branch still leads to it.
    pub fn commits(&self) -> Vec<Place> {
        let kernel = self.kernel;
        let mut commits = Vec::new();
        for (number, pack) in self.packs.iter().enumerate() {
            let starts = or_garbled(kernel, &pack.file, pack.commits(kernel)).unwrap_or_default();
            commits.extend(starts.into_iter().map(|start| Place::Packed(number, start)));
        }
        let fans = self.directories.iter().flat_map(|directory| paths_in(kernel, directory));
        let files = fans.filter(|fan| path::file_name(fan).len() == 2).flat_map(|fan| paths_in(kernel, &fan));
        for file in files.filter(|file| path::file_name(file).len() == 2 * self.id_bytes - 2) {
            let Ok(start) = kernel.read_part(&file, 0, START_BYTES) else { continue };
            if or_garbled(kernel, &file, inflated(&start, 6)).is_some_and(|kind| kind == b"commit") {
                commits.push(Place::Loose(file));
            }
        }
        commits
    }

    pub fn read_id(&mut self, id: &Id) -> Option<Rc<[u8]>> {
        let place = self.find(id)?;
        self.read(&place)
    }

    pub fn read(&mut self, place: &Place) -> Option<Rc<[u8]>> {
        match place {
            Place::Loose(file) => or_garbled(self.kernel, file, self.loose(file)),
            &Place::Packed(number, start) => {
                let content = self.packed(number, start);
                or_garbled(self.kernel, &self.packs[number].file, content)
            }
        }
    }

    fn loose(&self, file: &str) -> Option<Rc<[u8]>> {
        let object = inflated(&read_whole(self.kernel, file), MOST_BYTES)?;
        Some(Rc::from(&object[memchr::memchr(0, &object)? + 1..]))
    }

    fn packed(&mut self, number: usize, mut start: u64) -> Option<Rc<[u8]>> {
        let mut deltas = Vec::new();
        let mut content = loop {
            if let Some(known) = self.recent.get(&(number, start)) {
                break Rc::clone(known);
            }
            let pack = &self.packs[number];
            let length = pack.length_at(start).filter(|length| *length < MOST_BYTES && deltas.len() < MOST_DELTAS)?;
            let stored = self.kernel.read_part(&pack.file, start, length).ok()?;
            let mut rest = stored.as_slice();
            let (_, base) = pack.header(start, &mut rest)?;
            let data = inflated(rest, MOST_BYTES)?;
            let Some(base) = base else { break self.remember(number, start, data) };
            deltas.push((start, data));
            start = base;
        };
        for (start, delta) in deltas.into_iter().rev() {
            content = self.remember(number, start, pack::patched(&content, &delta, MOST_BYTES as usize)?);
        }
        Some(content)
    }

    fn remember(&mut self, number: usize, start: u64, content: Vec<u8>) -> Rc<[u8]> {
        if self.recent_bytes > MOST_RECENT_BYTES {
            self.recent.clear();
            self.recent_bytes = 0;
        }
        self.recent_bytes += content.len();
        let content: Rc<[u8]> = content.into();
        self.recent.insert((number, start), Rc::clone(&content));
        content
    }
}

/// The directory, those that it borrows objects from, and theirs in turn.
pub fn stores(kernel: &Kernel, directory: &str) -> Vec<String> {
    let (mut stores, mut next) = (vec![directory.to_owned()], 0);
    while let Some(store) = stores.get(next).cloned() {
        let alternates = kernel.read_text(&path::join(&store, "info/alternates")).unwrap_or_default();
        for line in alternates.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let lender = relative_to(kernel, &store, line);
            stores.extend((!stores.contains(&lender)).then_some(lender));
        }
        if stores.len() > MOST_STORES {
            kernel.doubt(format!("{directory} borrows objects from more than the limit of {MOST_STORES} directories"));
            return vec![directory.into()];
        }
        next += 1;
    }
    stores
}

/// Empty unless it is a regular file, since anything else could block.
pub fn read_whole(kernel: &Kernel, file: &str) -> Vec<u8> {
    let is_regular = kernel.status(file).is_ok_and(|status| status.kind.is_file() && status.size > 0);
    is_regular.then(|| kernel.read_bytes(file, MOST_BYTES).ok()).flatten().unwrap_or_default()
}

/// Its first `most` bytes.
fn inflated(stored: &[u8], most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(stored).take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn or_garbled<T>(kernel: &Kernel, file: &str, read: Option<T>) -> Option<T> {
    read.ok_or_else(|| kernel.garbled(file, "git's objects")).ok()
}
