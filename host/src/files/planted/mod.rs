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
mod workspace;
mod writes;

use boundary_protocol::host_config::HOME_FILES;
use boundary_protocol::path;

use super::expand::matches;
use crate::kernel::Kernel;
pub use place::Inventory;
use repositories::{Area, Search};
use scan::Scan;
pub(crate) use scripts::run_by;
pub use workspace::{hosts_name_for, shared_at};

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
    let parent = path::parent(&found).unwrap_or("/");
    match path::file_name(&found) {
        ".git" => Search::new(scan, parent).add_repository(scan, &found, parent),
        "modules" if path::file_name(parent) == ".git" => {
            Search::new(scan, path::parent(parent).unwrap_or("/")).walk(scan, &found, Area::Git);
        }
        _ => scan.add_named(found),
    }
}

/// What the host runs or loads from a place, other than a project, that the worker may write.
/// `top` is the host's path, and `name` is the worker's. Either may tell what the place is for.
pub fn writable_inventory(
    kernel: &Kernel,
    top: &str,
    name: &str,
    except: &[String],
    before: Option<&Inventory>,
) -> Inventory {
    let mut scan = Scan::new(kernel, except, before);
    let places = watched_places();
    for known_as in [top, name] {
        for base in path::ancestors(known_as) {
            for place in places.iter().map(|place| path::join(base, place)) {
                if let Some(rest) = path::below(&place, known_as) {
                    scan.add_named(path::join(top, rest));
                } else if path::below(known_as, &place).is_some() {
                    scan.add_named(top.into());
                }
            }
        }
    }
    let is_state = [top, name]
        .into_iter()
        .flat_map(path::components)
        .any(|name| names::holds_state(name) || (names::is_store(name) && name != ".git"));
    let is_directory = kernel.status(top).is_ok_and(|status| status.kind.is_dir());
    let search = Search::new(&scan, top);
    if is_directory && (!is_state || kernel.link_status(&path::join(top, ".git")).is_ok()) {
        search.walk(&mut scan, top, Area::Project);
    }
    search.add_shared_includes(&mut scan);
    scan.finish()
}

/// A project's `.codex` counts as a whole, but a home's holds sessions too.
fn watched_places() -> Vec<String> {
    let of_a_project = names::in_a_project().filter(|place| !names::holds_state(place));
    let fixed = of_a_project.chain(HOME_FILES).chain([".git/hooks", ".git/config"]);
    fixed.map(String::from).chain(names::in_a_home()).collect()
}
