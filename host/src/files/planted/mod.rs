//! What the host runs or loads from a project, by content, so that a teardown can tell what a run planted.
//!
//! A mark is a digest. It is fit for the private journal, and must never reach an answer or a report.

mod checkouts;
mod editor_keys;
mod git_keys;
mod ignored;
mod names;
mod place;
mod python;
mod repositories;
mod scan;
mod scripts;
mod subprojects;
mod workspace;
mod writable;
mod writes;

use boundary_protocol::path;

use super::expand::matches;
use crate::kernel::Kernel;
pub use place::Inventory;
use scan::Scan;
pub(crate) use scripts::run_by;
pub use workspace::{hosts_name_for, shared_at};
pub use writable::writable_inventory;

/// The entry of the `host-config` list that stands for every repository in a project.
const ANY_REPOSITORY: &str = "/**/.git";

/// Looks at what one entry of the `host-config` list stands for. `pattern` is absolute.
///
/// With `before`, the places that it found are looked at again, even if nothing leads to them any more.
pub fn inventory(kernel: &Kernel, pattern: &str, except: &[String], before: Option<&Inventory>) -> Inventory {
    let mut scan = Scan::new(kernel, except, before);
    if let Some(projects) = pattern.strip_suffix(ANY_REPOSITORY) {
        for project in matches(kernel, projects, except) {
            repositories::add_all(&mut scan, &project);
        }
        // No glob matches the root itself.
        if projects.is_empty() {
            repositories::add_all(&mut scan, "/");
        }
        return scan.finish();
    }
    for found in matches(kernel, pattern, except) {
        add_match(&mut scan, found);
    }
    for directory in matches(kernel, path::parent(pattern).unwrap_or("/"), except) {
        scan.mark_if_in_proc(&directory);
    }
    scan.finish()
}

fn add_match(scan: &mut Scan<'_>, found: String) {
    let is_in_repository = path::parent(&found).is_some_and(|parent| path::file_name(parent) == ".git");
    match path::file_name(&found) {
        ".git" => repositories::add_one(scan, &found),
        "modules" if is_in_repository => repositories::add_submodules(scan, &found),
        _ => scan.add_named(found),
    }
}
