//! `boundary install`, for an init container: boundary's image has no `cp`.

use std::path::Path;

use boundary::Error;
use boundary_supervisor::durable;
use rustix::fs::CWD;

use crate::exit::Exit;

pub fn perform(directory: &Path) -> Exit {
    let binary = std::fs::read("/proc/self/exe").map_err(Error::because("cannot read this binary"))?;
    let file = directory.join("boundary");
    // An init container runs again when its pod restarts, and then finds its own copy.
    durable::replace_at(CWD, &file, &binary, 0o755).map_err(Error::file("write", &file))?;
    Ok(0)
}
