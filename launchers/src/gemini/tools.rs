//! Gemini CLI's tools: how a model calls them, how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, Refused};
use serde_json::{Value, json};

use crate::agent::{Api, Attempt, Errand, Profile, Reading, ToolCall, by_phrase, items};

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

/// Google's Gemini API.
pub static API: Api = Api { route: ":streamGenerateContent", offered, results, respond };

fn offered(request: &Value) -> Vec<&str> {
    let functions = items(&request["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"]));
    functions.filter_map(|function| function["name"].as_str()).collect()
}

fn results(request: &Value) -> Vec<(&str, String)> {
    let parts = items(&request["contents"]).iter().flat_map(|content| items(&content["parts"]));
    let text = |response: &Value| response["error"].as_str().or(response["output"].as_str()).unwrap_or_default().into();
    let results = parts.map(|part| &part["functionResponse"]);
    results.filter_map(|result| Some((result["id"].as_str()?, text(&result["response"])))).collect()
}

fn respond(calls: &[(String, ToolCall)]) -> Vec<Value> {
    let parts =
        calls.iter().map(|(id, call)| json!({"functionCall": {"id": id, "name": call.tool, "args": call.input}}));
    let parts: Vec<Value> = parts.chain(calls.is_empty().then(|| json!({"text": "done"}))).collect();
    vec![json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})]
}
