//! OpenAI's Responses API.

use serde_json::{Value, json};

use crate::agent::{Api, ToolCall, items, text};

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
