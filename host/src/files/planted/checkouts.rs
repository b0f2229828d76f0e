//! A clone or a work tree in a project repeats the project's own files, and that plants nothing.

use boundary_protocol::path;
use rustix::fs::FileType;

use super::names;
use crate::files::digest::content_digest;
use crate::files::trail::real_path;
use crate::kernel::Kernel;

/// Whether `file`, in a clone or work tree at `checkout`, only repeats a file of the project that is watched itself.
pub fn is_copy(kernel: &Kernel, top: &str, checkout: &str, file: &str) -> bool {
    let Some(rest) = path::below(file, checkout) else { return false };
    let padded = format!("/{rest}/");
    let is_watched = names::in_a_project().any(|place| padded.contains(&format!("/{place}/")));
    if !is_watched || path::components(rest).any(|name| names::is_store(name) || name == ".gitmodules") {
        return false;
    }
    let original = path::join(&real_path(kernel, top), rest);
    let shape = |file: &str| {
        let status = kernel.link_status(file).ok().filter(|status| status.kind == FileType::RegularFile)?;
        Some((status.size, status.mode & 0o100))
    };
    shape(file).is_some_and(|own| shape(&original) == Some(own))
        && real_path(kernel, &original) == original
        && content_digest(kernel, file).is_some_and(|own| content_digest(kernel, &original) == Some(own))
}
