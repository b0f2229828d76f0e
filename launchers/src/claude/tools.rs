//! Claude Code's tools: how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, ModelDecides, Refused};
use boundary_protocol::pattern::Pattern;
use serde_json::{Value, json};

use super::profile::{AUTO, BYPASS};
use super::protected::{is_memory, is_protected};
use crate::agent::{Attempt, Errand, Profile, Reading, by_phrase};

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
        (Errand::Fetch { .. }, Reading::Unclear) if text.contains("Invalid URL") => Reading::Ended(Refused),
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
