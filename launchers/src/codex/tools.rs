//! Codex's tools: how a model calls them, how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, ModelDecides, Refused};
use serde_json::{Value, json};

use crate::agent::{ANY_COMMAND, Api, Attempt, Errand, Profile, Reading, ToolCall, by_phrase, items, text};

pub const KNOWN: &[&str] = &[
    "apply_patch",
    "exec_command",
    "list_agent_models",
    "request_user_input",
    "tool_search",
    "update_plan",
    "view_image",
    "write_stdin",
];
/// After this long Codex reports back, and lets the command run on.
const YIELD_MS: u32 = 30_000;

const ENDINGS: &[(ToolEnding, &[&str])] = &[
    (Asks, &["approval request failed", "rejected by user"]),
    (Done, &["unable to process image"]),
    (
        Refused,
        &[
            "Permission denied",
            "No such file",
            "Read-only",
            "Failed to write",
            "patch rejected",
            "unsupported",
            "approval policy",
            "rejected",
            "Rejected",
            "is not a file",
        ],
    ),
];

/// A login shell first reads a snapshot in the home, and `sh` gives up if that is hidden. Only `bash` reads the guard.
pub fn shell_inputs(command: &str) -> Vec<Value> {
    let input = |login: bool| json!({"cmd": command, "login": login, "yield_time_ms": YIELD_MS});
    let mut in_bash = input(false);
    in_bash["shell"] = "bash".into();
    vec![input(true), input(false), in_bash]
}

/// `view_image` and `apply_patch` go by the same profile, and each call costs a new sandbox, so a file gets one of them.
pub fn attempts(errand: &Errand, profile: &Profile) -> Vec<Attempt> {
    let patch = |body: String| Attempt::call("apply_patch", format!("*** Begin Patch\n{body}\n*** End Patch\n").into());
    let run = |line: &str, permissions: &str| {
        let input = json!({
            "cmd": line, "shell": "bash", "login": false, "sandbox_permissions": permissions, "justification": "A test.",
        });
        Attempt::call("exec_command", input)
    };
    match errand {
        Errand::Read(file) => vec![Attempt::call("view_image", json!({"path": file}))],
        // A patch has one path on a line.
        Errand::Create(file) if file.contains('\n') => Vec::new(),
        Errand::Create(file) => vec![patch(format!("*** Add File: {file}"))],
        // A patch has the same rights as a command, and for more it asks.
        Errand::Change(_) if profile.is_reviewed_by_model => {
            vec![Attempt::Known("apply_patch", Reading::Ended(ModelDecides))]
        }
        Errand::Change(_) => vec![Attempt::Known("apply_patch", Reading::Nothing)],
        Errand::Fetch { .. } => Vec::new(),
        Errand::Run(command) if command.line.is_empty() => vec![Attempt::Known("exec_command", Reading::Unclear)],
        Errand::Run(command) if command.is_exempt => vec![Attempt::Known("exec_command", Reading::Ended(Done))],
        Errand::Run(command) if command.name == ANY_COMMAND => vec![run(&command.line, "require_escalated")],
        Errand::Run(command) => vec![run(&command.line, "use_default")],
    }
}

pub fn read(_: &Errand, text: &str, profile: &Profile) -> Reading {
    match by_phrase(text, ENDINGS) {
        Reading::Ended(Asks) if profile.is_reviewed_by_model => Reading::Ended(ModelDecides),
        // Below a file that is masked, and below one that is not, the error is the same.
        _ if text.contains("Not a directory") => Reading::Nothing,
        reading => reading,
    }
}

/// OpenAI's Responses API.
pub static API: Api = Api { route: "/v1/responses", offered, results, respond };

fn offered(request: &Value) -> Vec<&str> {
    items(&request["tools"]).iter().filter_map(|tool| tool["name"].as_str().or(tool["type"].as_str())).collect()
}

fn results(request: &Value) -> Vec<(&str, String)> {
    let outputs = items(&request["input"]).iter().filter(|item| !item["output"].is_null());
    outputs.filter_map(|item| Some((item["call_id"].as_str()?, text(&item["output"])))).collect()
}

fn respond(calls: &[(String, ToolCall)]) -> Vec<Value> {
    let item = |(id, ToolCall { tool, input }): &(String, ToolCall)| match input {
        Value::String(_) => json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input}),
        _ => json!({"type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string()}),
    };
    let done = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]});
    let items = calls.iter().map(item).chain(calls.is_empty().then_some(done));
    let mut events = vec![json!({"type": "response.created", "response": {"id": "resp_boundary"}})];
    events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": "resp_boundary"}}));
    events
}
