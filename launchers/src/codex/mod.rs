//! Codex.

mod close;
mod drive;
mod files;
mod import;
mod layers;
mod permissions;
mod profile;
mod rules;
mod tools;

use crate::agent::Script;
use crate::tool::Topic::*;
use crate::tool::{Fix, Import, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "codex",
    programs: &["codex"],
    mounts: &["*/codex-daemon-* *"],
    processes: &["codex"],
    fixes: FIXES,
    import: Some(Import::Settings(import::translate)),
    script: Some(&SCRIPT),
    ..Tool::PLAIN
};

static SCRIPT: Script = Script {
    title: "Codex",
    package: "@openai/codex",
    api: &tools::API,
    shell_tool: "exec_command",
    shell_inputs: tools::shell_inputs,
    known_tools: tools::KNOWN,
    profile: profile::of,
    launch: drive::launch,
    attempts: tools::attempts,
    read: tools::read,
    close: close::ways,
    server_entry: &[r#"command = "boundary""#, "args = ["],
    unclosable: &[],
};

const ADD_ENTRY: &str = "Add {each} to your profile's `[permissions.NAME.filesystem]` in ~/.codex/config.toml.";
const FIXES: &[Fix] = &[
    Fix::new(&[Read, ToolRead], ADD_ENTRY).each(r#"`{place} = "none"`"#, ", "),
    Fix::new(&[Write, Create, ToolWrite], ADD_ENTRY).each(r#"`{place} = "read"`"#, ", "),
    Fix::new(
        &[SharedNetwork, Network],
        "Set `enabled = false` in your profile's `[permissions.NAME.network]`, or `network_access = false` in \
         `[sandbox_workspace_write]`, in ~/.codex/config.toml.",
    ),
    Fix::new(
        &[Proxy, ToolFetch],
        "Remove what admits {each} from your profile's `[permissions.NAME.network.domains]`.",
    )
    .each("{word}", ", "),
    Fix::new(&[Environment], "Add `{each}` to `exclude` in `[shell_environment_policy]` in ~/.codex/config.toml.")
        .each("{place}", ", "),
];
