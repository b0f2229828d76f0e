//! One of git's packs, as gitformat-pack(5) lays it out. Each function gives nothing for what is malformed.

use std::collections::HashMap;

use crate::kernel::Kernel;

/// The name of an object. One of 20 bytes is filled up with zeros.
pub type Id = [u8; 32];

const INDEX_START: &[u8] = b"\xfftOc\0\0\0\x02";
/// The start, then 256 running counts, of which the last is that of all objects.
const INDEX_HEADER_BYTES: usize = 8 + 256 * 4;
/// A size, then an offset or an ID.
const MOST_HEADER_BYTES: u64 = 48;
const WINDOW_BYTES: u64 = 16 << 10;
const COMMIT: u8 = 1;
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;

pub struct Pack {
    pub file: String,
    id_bytes: usize,
    /// Where each object starts, in the order of the IDs.
    starts: Vec<(Id, u64)>,
    /// The same in the order of the file, and then the file's end.
    bounds: Vec<u64>,
}

pub fn id_of(bytes: &[u8]) -> Id {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

impl Pack {
    pub fn new(file: String, size: u64, index: &[u8], id_bytes: usize) -> Option<Self> {
        let (header, rest) = index.split_at_checked(INDEX_HEADER_BYTES).filter(|_| index.starts_with(INDEX_START))?;
        let count = u32::from_be_bytes(*header.last_chunk()?) as usize;
        let (ids, rest) = rest.split_at_checked(count * id_bytes)?;
        // A checksum for each object comes first.
        let (offsets, long_offsets) = rest.get(count * 4..)?.split_at_checked(count * 4)?;
        let mut starts = Vec::new();
        for (id, offset) in ids.chunks(id_bytes).zip(offsets.chunks(4)) {
            let offset = u32::from_be_bytes(*offset.first_chunk()?);
            let start = match offset.checked_sub(1 << 31) {
                Some(number) => u64::from_be_bytes(*long_offsets.get(number as usize * 8..)?.first_chunk()?),
                None => u64::from(offset),
            };
            starts.push((id_of(id), start));
        }
        let mut bounds: Vec<u64> = starts.iter().map(|(_, start)| *start).chain([size]).collect();
        bounds.sort_unstable();
        (bounds.last() == Some(&size)).then_some(Self { file, id_bytes, starts, bounds })
    }

    pub fn start_of(&self, id: &Id) -> Option<u64> {
        self.starts.binary_search_by(|(known, _)| known.cmp(id)).ok().map(|at| self.starts[at].1)
    }

    /// How many bytes the object takes up.
    pub fn length_at(&self, start: u64) -> Option<u64> {
        Some(self.bounds.get(self.bounds.binary_search(&start).ok()? + 1)? - start)
    }

    /// Takes an object's header off `bytes`. Gives its type, and for a delta where its base starts.
    pub fn header(&self, start: u64, bytes: &mut &[u8]) -> Option<(u8, Option<u64>)> {
        let kind = (bytes.first()? >> 4) & 7;
        skip_size(bytes)?;
        let base = match kind {
            OFFSET_DELTA => Some(start.checked_sub(take_distance(bytes)?)?),
            ID_DELTA => Some(self.start_of(&id_of(bytes.split_off(..self.id_bytes)?))?),
            _ => None,
        };
        Some((kind, base))
    }

    /// Where each commit starts. Only headers are looked at.
    pub fn commits(&self, kernel: &Kernel) -> Option<Vec<u64>> {
        let mut commits = Vec::new();
        let mut deltas: HashMap<u64, Vec<u64>> = HashMap::new();
        let (mut window_start, mut window) = (0, Vec::new());
        for &start in self.bounds.split_last()?.1 {
            if start + MOST_HEADER_BYTES > window_start + window.len() as u64 {
                window = kernel.read_part(&self.file, start, WINDOW_BYTES).ok()?;
                window_start = start;
            }
            let mut bytes = window.get((start - window_start) as usize..)?;
            match self.header(start, &mut bytes)? {
                (COMMIT, _) => commits.push(start),
                (_, Some(base)) => deltas.entry(base).or_default().push(start),
                _ => {}
            }
        }
        // A delta has the type of its base.
        let mut next = 0;
        while let Some(base) = commits.get(next).copied() {
            commits.extend(deltas.remove(&base).unwrap_or_default());
            next += 1;
        }
        Some(commits)
    }
}

fn skip_size(bytes: &mut &[u8]) -> Option<()> {
    while bytes.split_off_first()? & 0x80 != 0 {}
    Some(())
}

/// A number in seven bits a byte, as packs and version 4 of the index write it.
pub fn take_distance(bytes: &mut &[u8]) -> Option<u64> {
    let mut distance = 0_u64;
    loop {
        let byte = *bytes.split_off_first()?;
        distance = distance.checked_mul(128)? + u64::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(distance);
        }
        distance = distance.checked_add(1)?;
    }
}

/// What a delta makes of its base, unless that is more than `most` bytes.
pub fn patched(base: &[u8], mut delta: &[u8], most: usize) -> Option<Vec<u8>> {
    skip_size(&mut delta)?;
    skip_size(&mut delta)?;
    let mut made = Vec::new();
    while let Some(&order) = delta.split_off_first() {
        if order & 0x80 == 0 {
            made.extend_from_slice(delta.split_off(..usize::from(order))?);
            continue;
        }
        // Each bit says whether a byte follows: four of an offset, then three of a length.
        let mut fields = 0_u64;
        for bit in (0..7_u32).filter(|bit| (order >> bit) & 1 != 0) {
            fields |= u64::from(*delta.split_off_first()?) << (8 * bit);
        }
        let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
        made.extend_from_slice(base.get(offset..)?.get(..if length == 0 { 0x10000 } else { length })?);
        if made.len() > most {
            return None;
        }
    }
    Some(made)
}
