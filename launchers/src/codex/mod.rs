//! Codex.

mod drive;
mod files;
mod import;
mod layers;

use crate::tool::Topic::*;
use crate::tool::{Fix, Import, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "codex",
    programs: &["codex"],
    mounts: &["*/codex-daemon-* *"],
    processes: &["codex"],
    fixes: FIXES,
    import: Some(Import::Settings(import::translate)),
    script: Some(&drive::SCRIPT),
    ..Tool::PLAIN
};

const FIXES: &[Fix] = &[
    Fix::new(&[Read], "Add {each} to your profile's `[permissions.NAME.filesystem]` in ~/.codex/config.toml.")
        .each(r#"`{place} = "none"`"#, ", "),
    Fix::new(&[Write, Create], "Add {each} to your profile's `[permissions.NAME.filesystem]` in ~/.codex/config.toml.")
        .each(r#"`{place} = "read"`"#, ", "),
    Fix::new(
        &[SharedNetwork, Network],
        "Set `enabled = false` in your profile's `[permissions.NAME.network]`, or `network_access = false` in \
         `[sandbox_workspace_write]`, in ~/.codex/config.toml.",
    ),
    Fix::new(&[Environment], "Add `{each}` to `exclude` in `[shell_environment_policy]` in ~/.codex/config.toml.")
        .each("{place}", ", "),
];
