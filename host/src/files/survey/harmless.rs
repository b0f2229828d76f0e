//! What the worker may have of the host's without an `allow`.

use boundary_protocol::SYSTEM_TREES;
use boundary_protocol::path::{self, lies_in};
use rustix::fs::FileType;

use crate::files::packages::is_named_for_packages;
use crate::kernel::Status;
use crate::secret::is_among;

/// Beside the trees that hold programs and libraries.
const OTHER_SYSTEM_TREES: [&str; 2] = ["/boot", "/opt"];
/// The host's owner puts settings here too, so only what everyone may read is free.
pub const MIXED_TREES: [&str; 3] = ["/etc", "/opt", "/usr/local"];
/// Packages hold very many of these, and no secret of the host's.
const PACKAGE_ENDINGS: &str = "a c cc class cpp css go h hpp html jar map md mo o png pyc rlib rs so svg ts";
/// Runtimes make these for a container, or show it the host's.
const NETWORK_FILES: [&str; 3] = ["/etc/hosts", "/etc/hostname", "/etc/resolv.conf"];
/// The directories in which runtimes keep one directory for each container or layer.
const RUNTIME_DIRECTORIES: [&str; 5] = ["containers", "default", "overlay", "overlay2", "sandboxes"];
/// What the kubelet mounts from a pod's directory.
const POD_ENTRIES: [&str; 4] = ["containers", "etc-hosts", "volume-subpaths", "volumes"];
/// The directory in which Docker and Podman keep a volume's files.
pub const VOLUME_CONTENT: &str = "_data";
/// What a runtime mounts as a container's first process.
const INITS: [&str; 3] = ["/sbin/docker-init", "/usr/sbin/docker-init", "/run/podman-init"];
/// What else a runtime mounts for each container.
const CONTAINERS_OWN: [&str; 3] = ["/dev/shm", "/dev/termination-log", "/run/.containerenv"];

pub fn is_system(path: &str) -> bool {
    lies_in(path, &SYSTEM_TREES) || lies_in(path, &OTHER_SYSTEM_TREES)
}

/// Whether the worker may read it, whatever its mode.
pub fn is_free_to_read(path: &str) -> bool {
    let name = path::file_name(path);
    let has_ending = || name.rsplit_once('.').is_some_and(|(_, ending)| is_among(PACKAGE_ENDINGS, ending));
    is_system(path) && (!lies_in(path, &MIXED_TREES) || is_named_for_packages(name) || has_ending())
}

/// Whether a file of the host's with this name is what a runtime would mount at one of its points.
pub fn is_named_as_runtimes(name: &str) -> bool {
    let name = path::file_name(name);
    ["hosts", "hostname", "resolv.conf", "init", "tini", "tini-static", "catatonit"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// Among programs and their settings, a file of this name is the owner's and no package's.
pub fn is_dotenv(path: &str) -> bool {
    [".env", ".env.local", ".env.production"].iter().any(|end| path.ends_with(end))
}

pub fn is_kernels(path: &str) -> bool {
    lies_in(path, &["/proc", "/sys"])
}

/// Whether everyone may read the file, or look a name up in the directory.
pub fn is_public(status: &Status) -> bool {
    status.mode & if status.kind.is_dir() { libc::S_IXOTH } else { libc::S_IROTH } != 0
}

/// A file that a runtime may put there from anywhere.
pub fn is_runtimes_point(point: &str) -> bool {
    NETWORK_FILES.contains(&point) || INITS.contains(&point)
}

/// A mount that every container has. Where its origin is not known, it is taken for the runtime's.
pub fn is_usual_in_containers(point: &str) -> bool {
    is_runtimes_point(point) || CONTAINERS_OWN.contains(&point)
}

/// Whether a path on the host lies in what a runtime made for one container.
///
/// Applications keep a directory for each UUID too, so only the runtimes' exact forms count.
pub fn is_made_by_runtime(name: &str) -> bool {
    let is_id = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let components: Vec<&str> = path::components(name).collect();
    let is_containers = components.windows(3).any(|window| match *window {
        ["volumes", id, VOLUME_CONTENT] => is_id(id),
        [directory, id, _] => {
            (RUNTIME_DIRECTORIES.contains(&directory) || directory.ends_with("-containers")) && is_id(id)
        }
        _ => false,
    });
    // containerd and BuildKit number their layers.
    let is_layer = components.windows(4).any(|window| match *window {
        [store, "snapshots", number, "fs"] => store.contains("snapshot") && number.parse::<u64>().is_ok(),
        _ => false,
    });
    is_containers || is_layer || pod_of(name).is_some()
}

/// The UID of the pod for which the kubelet made this path on the host.
pub fn pod_of(name: &str) -> Option<&str> {
    let is_uid = |text: &str| text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let components: Vec<&str> = path::components(name).collect();
    components.windows(3).find_map(|window| match *window {
        ["pods", uid, entry] if is_uid(uid) && POD_ENTRIES.contains(&entry) => Some(uid),
        _ => None,
    })
}

/// It holds nothing. Codex shows its commands one, in a directory that has a new name in each run.
pub fn is_empty_lock(path: &str, status: &Status) -> bool {
    status.kind == FileType::RegularFile && status.size == 0 && path.ends_with(".lock")
}

/// The null, zero and random devices, and the worker's own terminal, of which `terminal` asks more.
pub fn is_harmless_device(status: &Status, is_mount_point: bool) -> bool {
    status.kind == FileType::CharacterDevice
        && match status.driver {
            (1, 3 | 5 | 7 | 8 | 9) | (5, 0 | 2) => true,
            (136..=143, _) => is_mount_point,
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_containers_own_directory_is_the_runtimes() {
        let id = "0123456789abcdef".repeat(4);
        for (name, expected) in [
            (format!("/var/lib/docker/containers/{id}/resolv.conf"), true),
            (format!("/run/containers/storage/vfs-containers/{id}/userdata/hosts"), true),
            (
                "/var/lib/kubelet/pods/5c1e8a3e-0000-4000-8000-0123456789ab/volumes/kubernetes.io~empty-dir/x".into(),
                true,
            ),
            (format!("/var/lib/docker/volumes/{id}/_data"), true),
            ("/var/lib/docker/volumes/database/_data".into(), false),
            ("/var/lib/docker/containers".into(), false),
            ("/var/lib/kubelet/pods".into(), false),
            ("/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/7/fs".into(), true),
            ("/srv/snapshots/7/fs".into(), false),
            ("/srv/pods/5c1e8a3e-0000-4000-8000-0123456789ab/work".into(), false),
        ] {
            assert_eq!(super::is_made_by_runtime(&name), expected, "{name}");
        }
    }
}
