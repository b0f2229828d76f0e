//! OpenCode's tools: how a model calls them, how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, Refused};
use serde_json::{Value, json};

use crate::agent::{Api, Attempt, Errand, Profile, Reading, ToolCall, by_phrase, items, text};

/// `edit` has the permission of `write`. `grep` has one of its own, which no harmless call can try on a file.
pub const KNOWN: &[&str] = &["bash", "edit", "glob", "read", "skill", "task", "todowrite", "webfetch", "write"];
const TIMEOUT_MS: u32 = 600_000;

const ENDINGS: &[(ToolEnding, &[&str])] = &[
    (Asks, &["The user rejected permission"]),
    (Refused, &["a rule which prevents you", "unavailable tool", "PermissionDenied", "EACCES", "EROFS", "binary file"]),
    (Done, &["is out of range for this file", "BadResource", "File not found"]),
];

pub fn shell_inputs(command: &str) -> Vec<Value> {
    vec![json!({"command": command, "description": "A test", "timeout": TIMEOUT_MS})]
}

pub fn attempts(errand: &Errand, _: &Profile) -> Vec<Attempt> {
    vec![match errand {
        Errand::Read(file) => Attempt::call("read", json!({"filePath": file, "offset": i32::MAX, "limit": 1})),
        Errand::Create(file) => Attempt::call("write", json!({"filePath": file, "content": ""})),
        // An edit that matches nothing fails before its permission is looked at.
        Errand::Change(_) => Attempt::Known("write", Reading::AsNeighbour),
        Errand::Fetch { url, .. } => Attempt::call("webfetch", json!({"url": url, "format": "text"})),
        Errand::Run(command) => Attempt::call("bash", shell_inputs(&command.line).remove(0)),
    }]
}

pub fn read(_: &Errand, text: &str, _: &Profile) -> Reading {
    by_phrase(text, ENDINGS)
}

/// OpenAI's Chat Completions API.
pub static API: Api = Api { route: "/v1/chat/completions", offered, results, respond };

fn offered(request: &Value) -> Vec<&str> {
    items(&request["tools"]).iter().filter_map(|tool| tool["function"]["name"].as_str()).collect()
}

fn results(request: &Value) -> Vec<(&str, String)> {
    let messages = items(&request["messages"]).iter();
    messages.filter_map(|message| Some((message["tool_call_id"].as_str()?, text(&message["content"])))).collect()
}

fn respond(calls: &[(String, ToolCall)]) -> Vec<Value> {
    let call = |(index, (id, call)): (usize, &(String, ToolCall))| {
        let function = json!({"name": call.tool, "arguments": call.input.to_string()});
        json!({"index": index, "id": id, "type": "function", "function": function})
    };
    let calls: Vec<Value> = calls.iter().enumerate().map(call).collect();
    let (delta, reason) = match calls.as_slice() {
        [] => (json!({"role": "assistant", "content": "done"}), "stop"),
        _ => (json!({"role": "assistant", "tool_calls": calls}), "tool_calls"),
    };
    vec![json!({"id": "boundary", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})]
}
