//! Reading and creating the user's files. `-` is standard input.

use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use boundary_supervisor::durable;

use crate::error::Error;

pub fn open(file: &Path) -> Result<Box<dyn Read>, Error> {
    if file == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(file).map_err(Error::file("read", file))?))
}

/// Stops one byte past `most`, so that the caller can tell and an endless file cannot hang it.
pub(crate) fn read_up_to(file: &Path, most: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    open(file)?.take(most as u64 + 1).read_to_end(&mut bytes).map_err(Error::file("read", file))?;
    Ok(bytes)
}

pub fn read(file: &Path, most: usize) -> Result<Vec<u8>, Error> {
    match read_up_to(file, most)? {
        bytes if bytes.len() > most => refuse!("{} is larger than the limit of {} MiB", file.display(), most >> 20),
        bytes => Ok(bytes),
    }
}

pub fn read_text(file: &Path) -> Result<String, Error> {
    match boundary_compiler::decode(&read(file, 1 << 20)?) {
        (text, true) => Ok(text.into_owned()),
        (_, false) => refuse!("{} is not UTF-8 text", file.display()),
    }
}

/// A directory's entries in order, without hidden ones such as a Kubernetes volume's `..data`.
pub fn list(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = directory.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = listed.map_err(Error::file("list", directory))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_unstable_by_key(std::fs::DirEntry::file_name);
    Ok(entries.iter().map(std::fs::DirEntry::path).collect())
}

pub fn create(file: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    match durable::create(file, bytes, mode) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            refuse!("{} already exists, and is never overwritten", file.display())
        }
        created => created.map_err(Error::file("write", file)),
    }
}

/// Writes one of boundary's own files whole or not at all, and makes its directory.
pub fn replace(file: &Path, bytes: &[u8]) -> Result<(), Error> {
    std::fs::create_dir_all(file.parent().unwrap_or(file)).map_err(Error::file("write", file))?;
    durable::replace_at(rustix::fs::CWD, file, bytes, 0o644).map_err(Error::file("write", file))
}

/// With any directories above it that are missing. Only this user may enter them.
pub fn make_private_directory(directory: &Path) -> Result<(), Error> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(directory).map_err(Error::file("make", directory))
}

fn user_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|directory| directory.is_absolute());
    let home = || Some(Path::new(&boundary_host::homes().into_iter().next()?).join(in_home));
    Some(named.or_else(home)?.join("boundary"))
}

pub fn config_directory() -> Option<PathBuf> {
    user_directory("XDG_CONFIG_HOME", ".config")
}

pub fn cache_directory() -> Option<PathBuf> {
    user_directory("XDG_CACHE_HOME", ".cache")
}

/// Where the run journal is kept, unless the caller names a place.
pub fn state_directory() -> Option<PathBuf> {
    user_directory("XDG_STATE_HOME", ".local/state")
}
