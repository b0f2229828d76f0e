//! What boundary must know of an agent in order to make it run one command.

use std::process::Command;

use serde_json::Value;

/// If the agent should reach a real model after all, this asks nothing of it.
pub const PROMPT: &str = "This is a test. Reply with the word done.";

pub struct Script {
    pub title: &'static str,
    /// The npm package that installs it.
    pub package: &'static str,
    /// The path to which it posts its requests.
    pub route: &'static str,
    pub configure: fn(&mut Command, &Setup<'_>),
    /// The text of the shell tool's result, if the request holds one.
    pub tool_result: fn(&Value) -> Option<String>,
    pub shell_tool: &'static str,
    /// The events of a response that calls the shell tool with a command. With none, it ends the turn.
    pub respond: fn(Option<&str>) -> Vec<Value>,
}

pub struct Setup<'a> {
    /// Of the scripted model.
    pub url: &'a str,
    pub command: &'a str,
    /// The value that the agent inherits.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// Empty if the value is no array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// In both APIs, content is a string or a list of parts.
pub fn text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.into(),
        None => items(content).iter().filter_map(|part| part["text"].as_str()).collect(),
    }
}
