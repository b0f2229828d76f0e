//! A private directory that lasts for one start of an agent.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use boundary_protocol::hex;

use super::interruption::Interruption;

pub(super) fn random_name() -> io::Result<String> {
    Ok(format!(".boundary-{}", hex(&boundary_host::random_bytes::<6>()?)))
}

/// It is made with its first file. Dropping it removes it, and a signal waits for that.
pub(super) struct Scratch {
    pub path: PathBuf,
    interruption: Option<Interruption>,
}

impl Scratch {
    pub fn within(parent: &Path) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(parent)?.join(random_name()?), interruption: None })
    }

    /// Returns the file's path.
    pub fn write(&mut self, name: &str, text: &str) -> io::Result<PathBuf> {
        let file = self.place_for(name)?;
        std::fs::write(&file, text).map(|()| file)
    }

    pub fn link(&mut self, name: &str, destination: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(destination, self.place_for(name)?)
    }

    /// A copy of this program, for a sandbox that hides the place where it is installed.
    pub fn copy_of_boundary(&mut self) -> io::Result<PathBuf> {
        let file = self.place_for("boundary")?;
        std::fs::copy("/proc/self/exe", &file).map(|_| file)
    }

    fn place_for(&mut self, name: &str) -> io::Result<PathBuf> {
        self.interruption.get_or_insert_with(Interruption::put_off);
        let file = self.path.join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(&self.path))?;
        Ok(file)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.path);
    }
}
