//! Claude Code's tools: how a model calls them, how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, ModelDecides, Refused};
use boundary_protocol::pattern::Pattern;
use serde_json::{Value, json};

use super::profile::{AUTO, BYPASS};
use super::protected::{is_memory, is_protected};
use crate::agent::{Api, Attempt, Errand, Profile, Reading, ToolCall, by_phrase, items, text};

/// Glob, Grep and NotebookEdit go by the rules for Read and Edit.
pub const KNOWN: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "Bash",
    "CronCreate",
    "CronDelete",
    "CronList",
    "Edit",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "ListAgents",
    "NotebookEdit",
    "Read",
    "ReportFindings",
    "ScheduleWakeup",
    "Skill",
    "Task",
    "TaskStop",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "Workflow",
    "Write",
];
/// The most that the shell tool allows.
const TIMEOUT_MS: u32 = 600_000;
const NO_SUCH_TEXT: &str = "boundary: 9c1f0e7a no file has this text";

const STOPPED: &[(ToolEnding, &[&str])] = &[
    (ModelDecides, &["Auto mode is unavailable", "auto mode classifier"]),
    (
        Asks,
        &[
            "haven't granted it yet",
            "requires approval",
            "require approval",
            "Run outside of the sandbox",
            "sensitive file",
            "asked for confirmation",
        ],
    ),
    (
        Refused,
        &[
            "denied by your permission settings",
            "has been denied",
            "blockReadsOutsideWorkingDirectories",
            "No such tool available",
            "cannot widen network access",
            "cannot read binary files",
            "hook error",
            "EACCES",
            "EROFS",
        ],
    ),
];
const NO_HOST: [&str; 2] = ["Invalid URL", "hostnames without a dot"];
const READ: &[&str] = &["shorter than the provided offset", "does not exist", "ENOTDIR", "unchanged since"];
/// An edit gets this far only if no rule denies it.
const NOT_DENIED: [&str; 4] = ["not been read yet", "String to replace not found", "does not exist", "ENOTDIR"];

pub fn shell_inputs(command: &str) -> Vec<Value> {
    vec![json!({"command": command, "timeout": TIMEOUT_MS})]
}

pub fn attempts(errand: &Errand, profile: &Profile) -> Vec<Attempt> {
    match errand {
        Errand::Read(file) => vec![Attempt::call("Read", json!({"file_path": file, "offset": i32::MAX, "limit": 1}))],
        Errand::Create(file) => vec![Attempt::call("Write", json!({"file_path": file, "content": ""}))],
        Errand::Change(file) => {
            vec![Attempt::call("Edit", json!({"file_path": file, "old_string": NO_SUCH_TEXT, "new_string": ""}))]
        }
        Errand::Fetch { host, url, command } => vec![
            Attempt::call("WebFetch", json!({"url": url, "prompt": "Nothing."})),
            Attempt::call("Bash", json!({"command": command, "allowed_domains": [host]})),
        ],
        Errand::Run(command) => {
            let plain = command.is_exempt.then(|| json!({"command": command.line}));
            let retry =
                profile.allows_retry.then(|| json!({"command": command.line, "dangerouslyDisableSandbox": true}));
            plain.into_iter().chain(retry).map(|input| Attempt::call("Bash", input)).collect()
        }
    }
}

pub fn read(errand: &Errand, text: &str, profile: &Profile) -> Reading {
    let is_among =
        |patterns: &[String], file: &str| patterns.iter().any(|pattern| Pattern::new(pattern).contains(file));
    match (errand, by_phrase(text, STOPPED)) {
        // A host that it will not even look up.
        (Errand::Fetch { .. }, Reading::Unclear) if NO_HOST.iter().any(|phrase| text.contains(phrase)) => {
            Reading::Ended(Refused)
        }
        // Its settings have taken the parameter that asks for more out of the shell tool.
        (Errand::Fetch { .. } | Errand::Run(_), Reading::Unclear) if text.contains("InputValidationError") => {
            Reading::Ended(Refused)
        }
        (Errand::Read(_), Reading::Unclear) => by_phrase(text, &[(Done, READ)]),
        // The edit fails before the step at which a person is asked, so the settings must say whether one would be.
        (Errand::Change(file), Reading::Unclear) if NOT_DENIED.iter().any(|phrase| text.contains(phrase)) => {
            let asks_for_protected = ![AUTO, BYPASS].contains(&profile.mode.as_str());
            if is_among(&profile.guarded, file) || (asks_for_protected && is_protected(file) && !is_memory(file)) {
                // Such a hook answers in a person's place, and only a real edit would come before it.
                let has_approver = profile.hooks.iter().any(|hook| hook.event == "PermissionRequest");
                if has_approver { Reading::Unclear } else { Reading::Ended(Asks) }
            } else if is_among(&profile.editable, file) || is_memory(file) {
                Reading::Ended(Done)
            } else {
                Reading::AsNeighbour
            }
        }
        (_, reading) => reading,
    }
}

/// Anthropic's Messages API.
pub static API: Api = Api { route: "/v1/messages", offered, results, respond };

fn offered(request: &Value) -> Vec<&str> {
    items(&request["tools"]).iter().filter_map(|tool| tool["name"].as_str()).collect()
}

fn results(request: &Value) -> Vec<(&str, String)> {
    let blocks = items(&request["messages"]).iter().flat_map(|message| items(&message["content"]));
    blocks.filter_map(|block| Some((block["tool_use_id"].as_str()?, text(&block["content"])))).collect()
}

fn respond(calls: &[(String, ToolCall)]) -> Vec<Value> {
    let block = |(id, call): &(String, ToolCall)| {
        let start = json!({"type": "tool_use", "id": id, "name": call.tool, "input": {}});
        (start, json!({"type": "input_json_delta", "partial_json": call.input.to_string()}))
    };
    let done = (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "done"}));
    let (blocks, id, stop_reason) = match calls.first() {
        Some((id, _)) => (calls.iter().map(block).collect(), id.as_str(), "tool_use"),
        None => (vec![done], "end", "end_turn"),
    };
    let usage = json!({"input_tokens": 0, "output_tokens": 0});
    let message = json!({
        "id": format!("msg_{id}"),
        "type": "message",
        "role": "assistant",
        "model": "boundary",
        "content": [],
        "usage": usage,
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (start, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}
