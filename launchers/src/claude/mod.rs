//! Claude Code.

mod close;
mod drive;
mod extensions;
mod import;
mod layers;
mod profile;
mod protected;
mod tools;

use crate::agent::Script;
use crate::tool::Topic::*;
use crate::tool::{Fix, Import, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "claude",
    programs: &["claude"],
    mounts: &["*/cc-daemon-* *", "*/.claude-sandbox-noreplace *"],
    fixes: FIXES,
    import: Some(Import::Settings(import::translate)),
    script: Some(&SCRIPT),
    ..Tool::PLAIN
};

static SCRIPT: Script = Script {
    title: "Claude Code",
    package: "@anthropic-ai/claude-code",
    api: &tools::API,
    shell_tool: "Bash",
    shell_inputs: tools::shell_inputs,
    known_tools: tools::KNOWN,
    profile: profile::of,
    launch: drive::launch,
    attempts: tools::attempts,
    read: tools::read,
    close: close::ways,
    server_entry: &[r#""command": "boundary", "args": ["#],
    unclosable: &[(
        "process.namespace",
        "ipc",
        "Claude Code's sandbox shares the host's IPC namespace, whatever its settings",
    )],
};

const FIXES: &[Fix] = &[
    Fix::new(&[Read], "Add `{each}` to `sandbox.filesystem.denyRead` in ~/.claude/settings.json.")
        .each("{place}", ", "),
    Fix::new(&[Write, Create], "Add `{each}` to `sandbox.filesystem.denyWrite` in ~/.claude/settings.json.")
        .each("{place}", ", "),
    Fix::new(&[Connect], "Remove `sandbox.network.allowAllUnixSockets` from Claude Code's settings."),
    Fix::new(&[Proxy], "Remove what admits {each} from `sandbox.network.allowedDomains` in Claude Code's settings.")
        .each("{word}", ", "),
    Fix::new(&[Environment], "Add `{each}` to `sandbox.credentials.envVars` in ~/.claude/settings.json.")
        .each(r#"{"name": {place}, "mode": "deny"}"#, ", "),
    Fix::new(
        &[ToolRead],
        "In ~/.claude/settings.json, set `permissions.blockReadsOutsideWorkingDirectories` to true, and for what lies \
         in the project add a `Read(./PATH)` rule to `permissions.deny`.",
    ),
    Fix::new(
        &[ToolWrite],
        "In ~/.claude/settings.json, set `permissions.defaultMode` to `acceptEdits`, and for what lies in the project \
         add an `Edit(./PATH)` rule to `permissions.deny`.",
    ),
    Fix::new(
        &[ToolFetch],
        "In ~/.claude/settings.json, add `WebFetch` to `permissions.deny`, set `sandbox.network.strictAllowlist` to \
         true, and keep only declared hosts in `sandbox.network.allowedDomains`.",
    ),
];
