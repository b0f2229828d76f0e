//! Fixes in the keys of `devcontainer.json` and of a Compose file.

use crate::tool::Topic::*;
use crate::tool::{Fix, Mishap, Tool};

pub(crate) static DEVCONTAINER: Tool =
    Tool { name: "devcontainer", programs: &["devcontainer"], fixes: DEVCONTAINER_FIXES, ..Tool::PLAIN };

pub(crate) static COMPOSE: Tool = Tool {
    name: "compose",
    programs: &["docker-compose", "podman-compose"],
    fixes: COMPOSE_FIXES,
    hint: |mishap, _| (mishap == Mishap::MakesTerminal).then(|| "add -T".into()),
    ..Tool::PLAIN
};

const IMAGE: Fix = Fix::new(&[Root], "Take these out of the image: {each}.").each("{word}", ", ");
const VARIABLES: Fix = Fix::new(
    &[Environment],
    "{at variable} Remove {each}. If it is not there, it comes from the image or from a feature.",
)
.each("`{word}`", ", ");

const DEVCONTAINER_FIXES: &[Fix] = &[
    IMAGE,
    Fix::new(&[Mount], "{at mount} Remove the mount at {mount}, or the feature that adds it."),
    VARIABLES,
    Fix::new(&[Read, Connect], "{at} Add `{each}` to `runArgs`.").each("\"--volume=/dev/null:{word}:ro\"", ", "),
    Fix::new(&[ReadDirectory], "{at} Add `{each}` to `runArgs`.").each("\"--tmpfs={directory}\"", ", "),
    Fix::new(&[Write], "{at} Add `{each}` to `runArgs`, with the host's path first where it differs.")
        .each("\"--volume={word}:{word}:ro\"", ", "),
    Fix::new(&[SharedNetwork, Network], "{at network} Put `\"--network=none\"` in `runArgs`, in place of any other."),
    Fix::new(
        &[NeededNetwork],
        "{at network} Put `\"--network=none\"` in `runArgs`, and mount a socket that leads to a filtering proxy, as \
         in the book's hardened dev container.",
    ),
    Fix::new(&[SharedProcesses], "{at pid} Remove `--pid` from `runArgs`."),
];

const COMPOSE_FIXES: &[Fix] = &[
    IMAGE,
    Fix::new(&[Mount], "{at mount} Remove the mount at {mount}, and mount only what the agent needs."),
    VARIABLES,
    Fix::new(&[Read, Connect], "{at} Add `{each}` to `volumes`.").each("/dev/null:{word}:ro", "`, `"),
    Fix::new(&[ReadDirectory], "{at} Add `{each}` to `tmpfs`.").each("{directory}", "`, `"),
    Fix::new(&[Write], "{at} Add `{each}` to `volumes`, with the host's path first where it differs.")
        .each("{word}:{word}:ro", "`, `"),
    Fix::new(&[SharedNetwork, Network], "{at network} Set `network_mode: none`, and remove any `networks` or `ports`."),
    Fix::new(
        &[NeededNetwork],
        "{at network} Set `network_mode: none` in place of any `networks`, and mount a socket that leads to a \
         filtering proxy, as in the book's hardened dev container.",
    ),
    Fix::new(&[SharedProcesses], "{at pid} Remove `pid`."),
];
