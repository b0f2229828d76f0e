//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use crate::agent::{Api, ToolCall, items, text};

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
