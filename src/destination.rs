//! Where output goes.
//!
//! Reports are often written into the workspace, after the agent has had its way with it. So a
//! path is resolved beforehand, and no link that appears on it since is followed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use boundary::{Error, files, refuse};
use boundary_protocol::path;
use boundary_report::signed::{self, Opened};
use boundary_supervisor::durable;
use rustix::fs::{Access, AtFlags, Mode, OFlags};
use rustix::io::Errno;

const RUN_ID: &str = "{run_id}";
const KEY_BYTES: u64 = 4096;

pub struct Destination {
    name: PathBuf,
    place: Place,
}

enum Place {
    /// A device or a pipe, which must not be replaced, with its device and inode.
    Stream((u64, u64)),
    /// A path with no link in it.
    File(PathBuf),
}

fn is_stream(file: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|stream| file.starts_with(stream))
        || file.metadata().is_ok_and(|found| !found.is_file())
}

/// The same for every name of a file, whether or not it exists yet.
fn real(file: &Path) -> io::Result<PathBuf> {
    file.canonicalize().or_else(|error| {
        let absolute = std::path::absolute(file)?;
        let (directory, name) = absolute.parent().zip(absolute.file_name()).ok_or(error)?;
        Ok(directory.canonicalize()?.join(name))
    })
}

/// A key's armour may come after a byte order mark, empty lines or notes.
fn holds_key(file: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(KEY_BYTES).read_to_end(&mut start));
    boundary_compiler::decode(&start).0.lines().any(|line| line.trim_start().starts_with("-----BEGIN"))
}

/// Refuses outputs that would overwrite an input, a key or one another.
pub fn check_distinct<'a>(outputs: impl IntoIterator<Item = &'a Path>, inputs: &[&Path]) -> Result<(), Error> {
    let mut written = Vec::new();
    for file in outputs.into_iter().filter(|file| !is_stream(file)) {
        let Ok(place) = real(file) else { continue };
        let cause = if holds_key(file) {
            "holds a key, and will not be overwritten"
        } else if inputs.iter().any(|input| real(input).is_ok_and(|input| input == place)) {
            "is one of this command's inputs, and will not be overwritten"
        } else if written.contains(&place) {
            "is named for two outputs"
        } else {
            written.push(place);
            continue;
        };
        refuse!("{} {cause}", file.display());
    }
    Ok(())
}

pub fn is_for_each_run(file: &Path) -> bool {
    file.to_string_lossy().contains(RUN_ID)
}

/// The path with `{run_id}` filled in. A directory that is named after the run is made, since nobody else can.
pub fn for_run(file: &Path, run_id: &str) -> Result<PathBuf, Error> {
    if !is_for_each_run(file) {
        return Ok(file.into());
    }
    if run_id.contains('/') || matches!(run_id, "" | "." | "..") {
        refuse!("the run ID `{run_id}` cannot be part of a file's name, as {} asks", file.display());
    }
    let directories: Vec<&Path> = file.ancestors().skip(1).take_while(|above| is_for_each_run(above)).collect();
    for directory in directories.iter().rev().map(|directory| fill_in(directory, run_id)) {
        if !directory.is_dir() {
            Destination::open(&directory)?.make_directory()?;
        }
    }
    Ok(fill_in(file, run_id))
}

fn fill_in(file: &Path, run_id: &str) -> PathBuf {
    let text = path::from_bytes(file.as_os_str().as_bytes()).replace(RUN_ID, &path::from_bytes(run_id.as_bytes()));
    OsStr::from_bytes(&path::to_bytes(&text)).into()
}

/// A link in the working directory that leads out of it may have been left by an earlier agent.
fn way_out(file: &Path) -> Option<PathBuf> {
    let (here, named, real) = (std::env::current_dir().ok()?, std::path::absolute(file).ok()?, real(file).ok()?);
    let looks_inside = named.starts_with(&here) && !named.components().any(|part| part == Component::ParentDir);
    (looks_inside && !real.starts_with(here)).then_some(real)
}

fn identity(file: &Path) -> io::Result<(u64, u64)> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

/// The directory of a path with no link in it, and the name in there.
fn entry(real: &Path) -> io::Result<(OwnedFd, &Path)> {
    let (directory, name) = real.parent().zip(real.file_name()).ok_or(Errno::ISDIR)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut opened = rustix::fs::open("/", flags, Mode::empty())?;
    for part in directory.iter().skip(1) {
        opened = rustix::fs::openat(&opened, part, flags, Mode::empty())?;
    }
    Ok((opened, Path::new(name)))
}

fn remove(real: &Path) -> io::Result<()> {
    let (directory, name) = entry(real)?;
    match rustix::fs::unlinkat(&directory, name, AtFlags::empty()) {
        Err(Errno::NOENT) => return Ok(()),
        removed => removed?,
    }
    durable::sync_directory(directory.as_fd(), Path::new("."));
    Ok(())
}

impl Destination {
    /// Fails early, so that an agent does not run for a report that cannot be kept.
    pub fn open(file: &Path) -> Result<Self, Error> {
        let place = || -> io::Result<Place> {
            if file.is_dir() || file.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return Err(Errno::ISDIR.into());
            } else if let Some(real) = way_out(file) {
                let real = real.display();
                return Err(io::Error::other(format!("a link leads it to {real}; name that path if you mean it")));
            } else if is_stream(file) {
                return identity(file).map(Place::Stream);
            }
            let real = real(file)?;
            rustix::fs::access(real.parent().unwrap_or(&real), Access::WRITE_OK)?;
            Ok(Place::File(real))
        };
        let place = place().map_err(Error::file("write", file))?;
        Ok(Self { name: file.into(), place })
    }

    /// For the file of an `--output`.
    pub fn of_output(file: &Path) -> Result<Self, Error> {
        if file.to_str() == Some("-") {
            refuse!("--output takes a file; for standard output, use --format");
        }
        Self::open(file)
    }

    /// Atomically, if it is a file.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.write_by(|out| out.write_all(bytes))
    }

    /// The same, for contents that are made as they are written.
    pub fn write_by(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let write = || match &self.place {
            Place::Stream(known) if identity(&self.name)? != *known => Err(io::Error::other("it has been replaced")),
            Place::Stream(_) => {
                // In one write, which another writer's cannot come in the middle of.
                let mut bytes = Vec::new();
                contents(&mut bytes)?;
                File::options().append(true).open(&self.name)?.write_all(&bytes)
            }
            Place::File(real) => {
                let (directory, name) = entry(real)?;
                durable::replace_by(directory.as_fd(), name, |staged| contents(staged), 0o666)
            }
        };
        write().map_err(Error::file("write", &self.name))
    }

    /// Removes what is there, if it is a file.
    pub fn vacate(&self) -> Result<(), Error> {
        match &self.place {
            Place::Stream(_) => Ok(()),
            // A link that leads nowhere would be replaced the next time, not followed.
            Place::File(_) if self.name.is_symlink() => self.write(b""),
            Place::File(real) => remove(real).map_err(Error::file("write", &self.name)),
        }
    }

    fn make_directory(&self) -> Result<(), Error> {
        let make = || -> io::Result<()> {
            let Place::File(real) = &self.place else { return Err(Errno::NOTDIR.into()) };
            let (directory, name) = entry(real)?;
            Ok(rustix::fs::mkdirat(&directory, name, Mode::from_raw_mode(0o777))?)
        };
        make().map_err(Error::file("write", &self.name))
    }
}

/// For a run that fails before its inputs are known, so that only what is a signed report may be removed.
pub fn vacate_earlier_report(file: Option<&Path>) {
    let Some(file) = file.filter(|file| *file != Path::new("-") && !is_stream(file)) else { return };
    let is_report = files::read(file, signed::FILE_BYTES).is_ok_and(|bytes| Opened::unverified(&bytes).is_ok());
    if is_report && let Err(cause) = Destination::open(file).and_then(|earlier| earlier.vacate()) {
        note!("warning: an earlier run's report is still there: {cause}");
    }
}
