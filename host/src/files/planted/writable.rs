//! What the host runs or loads from a place, other than a project, that the worker may write.

use boundary_protocol::host_config::HOME_FILES;
use boundary_protocol::path;

use super::scan::Scan;
use super::{Inventory, names, repositories};
use crate::kernel::Kernel;

/// `top` is the host's path, and `name` is the worker's. Either may tell what the place is for.
pub fn writable_inventory(
    kernel: &Kernel,
    top: &str,
    name: &str,
    except: &[String],
    before: Option<&Inventory>,
) -> Inventory {
    let mut scan = Scan::new(kernel, except, before);
    let places = places();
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
    if is_directory && (!is_state || kernel.link_status(&path::join(top, ".git")).is_ok()) {
        repositories::add_unlisted(&mut scan, top);
    }
    repositories::add_shared_includes(&mut scan, top);
    scan.finish()
}

/// A project's `.codex` counts as a whole, but a home's holds sessions too.
fn places() -> Vec<String> {
    let of_a_project = names::in_a_project().filter(|place| !names::holds_state(place));
    let fixed = of_a_project.chain(HOME_FILES).chain([".git/hooks", ".git/config"]);
    fixed.map(String::from).chain(names::in_a_home()).collect()
}
