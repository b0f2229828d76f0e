//! bubblewrap.

use crate::tool::Topic::*;
use crate::tool::{Fix, Mishap, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "bubblewrap",
    programs: &["bwrap"],
    mounts: &["/ tmpfs * /newroot"],
    processes: &["bwrap"],
    fixes: FIXES,
    hint: |mishap, _| (mishap == Mishap::HidesWorker).then(|| "mount it with `--ro-bind {exe} {exe}`".into()),
    ..Tool::PLAIN
};

const FIXES: &[Fix] = &[
    Fix::new(&[Mount], "Remove the `--bind` or `--ro-bind` at {mount}, and bind only what the agent needs."),
    Fix::new(
        &[HostRoot, Root],
        "Replace the `--bind` or `--ro-bind` at / with `--ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin \
         /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64`, and bind only what else the agent needs.",
    ),
    Fix::new(&[Read, Connect], "Add `{each}` after the other mounts.").each("--ro-bind /dev/null {word}", " "),
    Fix::new(&[ReadDirectory], "Add `{each}` after the other mounts.").each("--tmpfs {directory}", " "),
    Fix::new(&[Write], "Add `{each}` after the other mounts, with the host's path first where it differs.")
        .each("--ro-bind {word} {word}", " "),
    Fix::new(&[SharedNetwork, Network], "Add `--unshare-net`, and remove any `--share-net`."),
    Fix::new(&[SharedProcesses], "Add `--unshare-pid --proc /proc`."),
    Fix::new(
        &[Environment],
        "Remove any `--setenv` for it, and make sure that `env -i` comes before `bwrap`. `--clearenv` is not \
         enough.",
    ),
];
