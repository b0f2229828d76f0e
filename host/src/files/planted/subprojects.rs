//! Watches in each directory of a project what the `host-config` list watches at its top.

use boundary_protocol::path;

use super::names::{self, ACTIVATE_SCRIPTS, RARER_PLACES};
use super::place::{Place, Reading};
use super::python;
use super::scan::Scan;

/// For the entry `name` of a directory of the project `top`.
pub fn note(scan: &mut Scan<'_>, top: &str, directory: &str, name: &str) {
    // A new environment is ordinary. Those from before the run are looked at again in any case.
    if name == "activate" && path::file_name(directory) == "bin" && scan.is_baseline() {
        for script in ACTIVATE_SCRIPTS {
            scan.add_named(path::join(directory, script));
        }
    }
    if name == "pyvenv.cfg" && scan.is_baseline() {
        for path in python::package_directories(scan.kernel, directory) {
            scan.add_named(path::join(&path, "sitecustomize.py"));
            scan.add(Place { path, reading: Reading::PathFiles });
        }
    }
    let starts_here =
        |place: &str| place.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    for place in names::in_a_project().filter(|place| starts_here(place)) {
        if directory != top || RARER_PLACES.contains(&place) {
            let place = path::join(directory, place);
            scan.mark_if_in_proc(path::parent(&place).unwrap_or("/"));
            scan.add_named(place);
        }
    }
}
