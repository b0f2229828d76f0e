//! The versions of bundles that this user knows their publishers to have withdrawn.
//!
//! Each is a file in the state directory, so that neither an emptied cache nor a registry that drops its notice
//! brings a version back. The file's being there is what counts; its text is the reason.

use std::path::PathBuf;

use boundary_compiler::BundleContents;
use boundary_report::BundleUse;

use crate::error::Error;
use crate::files;

pub(crate) fn directory() -> Option<PathBuf> {
    Some(files::state_directory()?.join("withdrawn"))
}

/// By the name too, since a key may be trusted for one name alone.
fn file(name: &str, digest: &str) -> Option<PathBuf> {
    let hashed = boundary_compiler::digest(format!("{name} {digest}").as_bytes());
    Some(directory()?.join(hashed.trim_start_matches("sha256:")))
}

fn reason(name: &str, digest: &str) -> Option<String> {
    // Records that are there and cannot be searched may hold this one.
    let has_records = || directory().is_some_and(|directory| directory.is_dir());
    let file = file(name, digest).filter(|file| file.try_exists().unwrap_or_else(|_| has_records()))?;
    Some(files::read_text(&file).unwrap_or_else(|error| error.to_string()))
}

/// On the caller's word, who has verified the notice. Tells whether it is news.
pub fn record(name: &str, digest: &str, why: &str) -> Result<bool, Error> {
    let Some(file) = file(name, digest) else { refuse!("there is no home directory; set XDG_STATE_HOME") };
    if file.exists() {
        return Ok(false);
    }
    files::replace(&file, why.as_bytes()).map(|()| true)
}

/// Fails if this version is withdrawn.
pub fn check(contents: &BundleContents) -> Result<(), Error> {
    let (name, version) = (&contents.manifest.name, &contents.manifest.version);
    let Some(why) = reason(name, &contents.digests[0]) else { return Ok(()) };
    Err(Error::Unverified(format!(
        "the bundle {name} {version} is withdrawn: {why}\nMove to another version with `boundary bundle update`."
    )))
}

/// A sentence for each of a report's bundles that is withdrawn.
pub fn faults(bundles: &[BundleUse]) -> Vec<String> {
    let found = bundles.iter().filter_map(|used| Some((used, reason(&used.name, &used.digest)?)));
    found.map(|(used, why)| format!("its bundle {} {} is withdrawn: {why}", used.name, used.version)).collect()
}
