//! Where a file lives, in terms that both sides can compare whatever their mounts call it.

use std::fmt;

use boundary_protocol::{Origin, path};

use crate::kernel::{FileId, Status};

/// A fixed point from which a path can be counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The top of a filesystem, by the `major:minor` that mount tables give it.
    Device(String),
    /// The host's `/`, for when nothing but a path is known.
    HostRoot,
    /// One file, whatever its names.
    File(FileId),
    /// One directory, even on a mount that is detached or in another namespace.
    Directory(FileId),
    /// A file known by its times and size, on a filesystem that renumbers files.
    Stamp(String),
}

pub fn identity(id: FileId) -> String {
    format!("{}#{}", id.device, id.inode)
}

fn parse_identity(text: &str) -> Option<FileId> {
    let (device, inode) = text.split_once('#')?;
    Some(FileId { device: device.parse().ok()?, inode: inode.parse().ok()? })
}

/// The `device` of one origin that stands for its `path` and each directory above that, in this order.
pub fn directories(ids: impl Iterator<Item = Option<FileId>>) -> String {
    let ids: Vec<String> = ids.map(|id| id.map(identity).unwrap_or_default()).collect();
    format!("directories:{}", ids.join(","))
}

fn times_and_size(Status { modified, changed, size, .. }: &Status) -> String {
    format!("{}.{}:{}.{}:{size}", modified.0, modified.1, changed.0, changed.1)
}

impl Anchor {
    pub fn stamp(status: &Status) -> Self {
        Self::Stamp(times_and_size(status))
    }

    /// Stands for the directory that holds this entry, where that has no stamp of the host's.
    pub fn holder_of(name: &str, entry: &Status) -> Self {
        Self::Stamp(format!("{}:{name}", times_and_size(entry)))
    }

    /// Reads the `device` of an origin.
    fn parse(text: &str) -> Self {
        if text == "host" {
            Self::HostRoot
        } else if let Some(stamp) = text.strip_prefix("stamp:") {
            Self::Stamp(stamp.into())
        } else {
            parse_identity(text).map_or_else(|| Self::Device(text.into()), Self::File)
        }
    }
}

/// As the `device` of an origin.
impl fmt::Display for Anchor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(device) => formatter.write_str(device),
            Self::HostRoot => formatter.write_str("host"),
            Self::File(id) | Self::Directory(id) => formatter.write_str(&identity(*id)),
            Self::Stamp(stamp) => write!(formatter, "stamp:{stamp}"),
        }
    }
}

pub struct Place {
    pub anchor: Anchor,
    /// From the anchor, which is `/`.
    pub path: String,
}

impl Place {
    pub fn new(anchor: Anchor, path: &str) -> Self {
        Self { anchor, path: path.into() }
    }

    pub fn all_of(origin: &Origin) -> Vec<Self> {
        let Some(ids) = origin.device.strip_prefix("directories:") else {
            return vec![Self::new(Anchor::parse(&origin.device), &origin.path)];
        };
        let place = |(id, above): (&str, &str)| {
            Some(Self::new(Anchor::Directory(parse_identity(id)?), &path::rebase(&origin.path, above, "/")))
        };
        ids.split(',').zip(path::ancestors(&origin.path)).filter_map(place).collect()
    }

    pub fn at(anchor: Anchor) -> Self {
        Self::new(anchor, "/")
    }

    pub fn on_device(device: &str, path: &str) -> Self {
        Self::new(Anchor::Device(device.into()), path)
    }

    pub fn on_host(path: &str) -> Self {
        Self::new(Anchor::HostRoot, path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_anchor_survives_its_spelling() {
        let id = FileId { device: 2049, inode: 7 };
        let stamp = Anchor::Stamp("1.2:3.4:5:a#b".into());
        for anchor in [Anchor::Device("8:1".into()), Anchor::HostRoot, Anchor::File(id), stamp] {
            assert_eq!(Anchor::parse(&anchor.to_string()), anchor);
        }
    }
}
