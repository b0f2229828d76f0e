//! OpenCode's tools: how to try each harmlessly, and what its results mean.

use boundary_protocol::ToolEnding::{self, Asks, Done, Refused};
use serde_json::{Value, json};

use crate::agent::{Attempt, Errand, Profile, Reading, by_phrase};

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
