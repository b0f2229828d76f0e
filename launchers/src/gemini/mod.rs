//! Gemini CLI.

mod settings;
mod tools;

use crate::agent::Script;
use crate::tool::Topic::*;
use crate::tool::{Fix, Tool};

pub(crate) static TOOL: Tool =
    Tool { name: "gemini", programs: &["gemini"], fixes: FIXES, script: Some(&SCRIPT), ..Tool::PLAIN };

static SCRIPT: Script = Script {
    title: "Gemini CLI",
    package: "@google/gemini-cli",
    api: &tools::API,
    shell_tool: tools::SHELL,
    shell_inputs: tools::shell_inputs,
    known_tools: tools::KNOWN,
    profile: settings::profile,
    launch: settings::launch,
    attempts: tools::attempts,
    read: tools::read,
    close: settings::close,
    server_entry: &[r#""command": "boundary", "args": ["#],
    unclosable: &[],
};

const FIXES: &[Fix] = &[
    Fix::new(
        &[Environment],
        "In ~/.gemini/settings.json, turn on `security.environmentVariableRedaction`, with `{each}` in its `blocked`.",
    )
    .each("{place}", ", "),
    Fix::new(&[ToolRead, ToolWrite], "Move it out of the project, and out of `context.includeDirectories`."),
    Fix::new(&[ToolFetch], "Add `web_fetch` to `tools.exclude` in ~/.gemini/settings.json, and do not use `--yolo`."),
];
