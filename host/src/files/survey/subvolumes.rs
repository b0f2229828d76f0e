//! On btrfs the host's `/` is a subvolume, whose name starts the root of each mount of it.

use boundary_protocol::{Mount, path};

/// What installers call it.
const ROOTS: [&str; 5] = ["@", "@root", "@rootfs", "root", "root00"];

/// The rest of a mount's root, below the subvolume that a system is installed in.
fn within_system(mount: &Mount) -> Option<Vec<&str>> {
    let names: Vec<&str> = path::components(&mount.root).collect();
    match &names[..] {
        // openSUSE starts from a snapshot.
        ["@", ".snapshots", _, "snapshot", rest @ ..] => Some(rest.to_vec()),
        [first, rest @ ..] if ROOTS.contains(first) => Some(rest.to_vec()),
        _ => None,
    }
}

/// Whether it shows a whole filesystem, or a whole subvolume that a system may be installed in.
pub fn is_whole(mount: &Mount) -> bool {
    mount.root == "/" || within_system(mount).is_some_and(|rest| rest.is_empty())
}

/// An image is an overlay, or only a part of a filesystem.
pub fn may_be_hosts_root(mount: &Mount) -> bool {
    is_whole(mount) && mount.filesystem != "overlay"
}

/// The host's likely path for a mount of part of a filesystem.
pub fn likely_path(mount: &Mount) -> String {
    // On any other filesystem, `/root` is a home.
    let is_subvolume = mount.filesystem == "btrfs" || mount.root.starts_with("/@");
    match (within_system(mount), path::below(&mount.root, "/@home")) {
        (Some(rest), _) if is_subvolume && !rest.is_empty() => format!("/{}", rest.join("/")),
        (_, Some(rest)) => path::join("/home", rest),
        _ => mount.root.clone(),
    }
}
