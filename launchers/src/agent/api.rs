//! A model's API, as far as a scripted model needs it.

use serde_json::Value;

pub struct Api {
    /// A part of the path to which the agent posts its requests.
    pub route: &'static str,
    /// The names of the tools that a request offers.
    pub offered: fn(&Value) -> Vec<&str>,
    /// The ID and the text of each tool's result in a request.
    pub results: fn(&Value) -> Vec<(&str, String)>,
    /// The events of a response that makes these calls, each with its ID. With none, it ends the turn.
    pub respond: fn(&[(String, ToolCall)]) -> Vec<Value>,
}

#[derive(Clone)]
pub struct ToolCall {
    pub tool: &'static str,
    pub input: Value,
}

/// Empty if the value is no array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Content is a string or a list of parts.
pub fn text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.into(),
        None => items(content).iter().filter_map(|part| part["text"].as_str()).collect(),
    }
}
