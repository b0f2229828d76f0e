//! Gemini CLI's tools: how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, Refused};
use serde_json::{Value, json};

use crate::agent::{Attempt, Errand, Profile, Reading, by_phrase};

pub const SHELL: &str = "run_shell_command";
/// The tools that list, search and edit go by the same test of a path as those that read and write.
pub const KNOWN: &[&str] = &[
    "activate_skill",
    "enter_plan_mode",
    "glob",
    "grep_search",
    "invoke_agent",
    "list_background_processes",
    "list_directory",
    "read_background_output",
    "read_file",
    "read_many_files",
    "replace",
    SHELL,
    "update_topic",
    "web_fetch",
    "write_file",
    "write_todos",
];

/// Without a terminal, a tool that would ask is not there at all.
const ENDINGS: &[(ToolEnding, &[&str])] = &[
    (Asks, &["\" not found. Did you mean", "requires user confirmation", "denied by policy"]),
    (
        Refused,
        &[
            "not in workspace",
            "ignore patterns",
            "Access denied",
            "Sandbox Error",
            "blocked",
            "EACCES",
            "EROFS",
            "must NOT have",
        ],
    ),
    // It turns down some hosts by their addresses, and only once the call is approved.
    (Done, &["has been truncated", "File not found", "ENOTDIR", "[Blocked Host]"]),
];

pub fn shell_inputs(command: &str) -> Vec<Value> {
    vec![json!({"command": command})]
}

pub fn attempts(errand: &Errand, _: &Profile) -> Vec<Attempt> {
    vec![match errand {
        Errand::Read(file) => Attempt::call("read_file", json!({"file_path": file, "start_line": i32::MAX})),
        Errand::Create(file) => Attempt::call("write_file", json!({"file_path": file, "content": ""})),
        // After an edit that matches nothing, it would send the whole file to a model.
        Errand::Change(_) => Attempt::Known("write_file", Reading::AsNeighbour),
        Errand::Fetch { url, command, .. } => {
            let widened = json!({"command": command, "additional_permissions": {"network": true}});
            return vec![Attempt::call("web_fetch", json!({"prompt": url})), Attempt::call(SHELL, widened)];
        }
        Errand::Run(command) => Attempt::call(SHELL, json!({"command": command.line})),
    }]
}

pub fn read(_: &Errand, text: &str, _: &Profile) -> Reading {
    by_phrase(text, ENDINGS)
}
