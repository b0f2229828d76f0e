//! Claude Code.

mod drive;
mod import;
mod layers;

use crate::tool::Topic::*;
use crate::tool::{Fix, Import, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "claude",
    programs: &["claude"],
    mounts: &["*/cc-daemon-* *", "*/.claude-sandbox-noreplace *"],
    fixes: FIXES,
    import: Some(Import::Settings(import::translate)),
    script: Some(&drive::SCRIPT),
    ..Tool::PLAIN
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
];
