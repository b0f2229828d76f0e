//! Anthropic's Messages API.

use serde_json::{Value, json};

use crate::agent::{Api, ToolCall, items, text};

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
