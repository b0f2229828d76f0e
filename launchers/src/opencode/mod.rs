//! OpenCode. It has no sandbox, only permissions for its tools.

mod settings;
mod tools;

use crate::agent::Script;
use crate::tool::Topic::*;
use crate::tool::{Fix, Tool};

pub(crate) static TOOL: Tool =
    Tool { name: "opencode", programs: &["opencode"], fixes: FIXES, script: Some(&SCRIPT), ..Tool::PLAIN };

static SCRIPT: Script = Script {
    title: "OpenCode",
    package: "opencode-ai",
    api: &tools::API,
    shell_tool: "bash",
    shell_inputs: tools::shell_inputs,
    known_tools: tools::KNOWN,
    profile: settings::profile,
    launch: settings::launch,
    attempts: tools::attempts,
    read: tools::read,
    close: settings::close,
    server_entry: &[r#""command": ["boundary","#],
    unclosable: &[],
};

const FIXES: &[Fix] = &[
    Fix::new(
        &[ToolRead, ToolWrite],
        "In opencode.json, set `permission.external_directory` to `\"deny\"`, and deny what lies in the project under \
         `permission.read` or `permission.edit`.",
    ),
    Fix::new(&[ToolFetch], "Set `permission.webfetch` to `\"ask\"` in opencode.json."),
];
