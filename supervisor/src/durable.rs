//! Files that are either whole or not there, whenever the process dies.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::BorrowedFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, openat};
use serde::Serialize;

/// A file that is being written, and has no name of its own yet.
pub type Staged = BufWriter<File>;

fn stage(
    (base, file): (BorrowedFd<'_>, &Path),
    contents: impl FnOnce(&mut Staged) -> io::Result<()>,
    mode: u32,
    place: impl FnOnce(&Path) -> rustix::io::Result<()>,
) -> io::Result<()> {
    let directory = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let staged =
        directory.join(format!(".boundary-{}.tmp", boundary_protocol::hex(&boundary_host::random_bytes::<6>()?)));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let opened = File::from(openat(base, &staged, flags, Mode::from_raw_mode(mode))?);
    let mut opened = BufWriter::with_capacity(64 << 10, opened);
    let written = contents(&mut opened).and_then(|()| opened.into_inner()?.sync_all());
    let placed = written.and_then(|()| Ok(place(&staged)?));
    let _ = rustix::fs::unlinkat(base, &staged, AtFlags::empty());
    placed?;
    sync_directory(base, directory);
    Ok(())
}

/// Makes a change of the names in it last. Not every filesystem can do that.
pub fn sync_directory(base: BorrowedFd<'_>, directory: &Path) {
    let _ = openat(base, directory, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).and_then(rustix::fs::fsync);
}

pub(crate) fn replace_with_json(file: &Path, value: &impl Serialize) -> io::Result<()> {
    replace_by(CWD, file, |staged| Ok(serde_json::to_writer(staged, value)?), 0o600)
}

/// `file` is relative to the directory `base`. If it is a link, the link is replaced.
pub fn replace_at(base: BorrowedFd<'_>, file: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    replace_by(base, file, |staged| staged.write_all(bytes), mode)
}

/// The same, for contents that are made as they are written.
pub fn replace_by(
    base: BorrowedFd<'_>,
    file: &Path,
    contents: impl FnOnce(&mut Staged) -> io::Result<()>,
    mode: u32,
) -> io::Result<()> {
    stage((base, file), contents, mode, |staged| rustix::fs::renameat(base, staged, base, file))
}

/// Fails if anything is there already.
pub fn create(file: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let place = |staged: &Path| {
        rustix::fs::renameat_with(CWD, staged, CWD, file, RenameFlags::NOREPLACE)
            .or_else(|_| rustix::fs::link(staged, file))
    };
    stage((CWD, file), |staged| staged.write_all(bytes), mode, place)
}
