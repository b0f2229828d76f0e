//! Google's Gemini API.

use serde_json::{Value, json};

use crate::agent::{Api, ToolCall, items};

pub static API: Api = Api { route: ":streamGenerateContent", offered, results, respond };

fn offered(request: &Value) -> Vec<&str> {
    let functions = items(&request["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"]));
    functions.filter_map(|function| function["name"].as_str()).collect()
}

fn results(request: &Value) -> Vec<(&str, String)> {
    let parts = items(&request["contents"]).iter().flat_map(|content| items(&content["parts"]));
    let text = |response: &Value| response["error"].as_str().or(response["output"].as_str()).unwrap_or_default().into();
    let results = parts.map(|part| &part["functionResponse"]);
    results.filter_map(|result| Some((result["id"].as_str()?, text(&result["response"])))).collect()
}

fn respond(calls: &[(String, ToolCall)]) -> Vec<Value> {
    let parts =
        calls.iter().map(|(id, call)| json!({"functionCall": {"id": id, "name": call.tool, "args": call.input}}));
    let parts: Vec<Value> = parts.chain(calls.is_empty().then(|| json!({"text": "done"}))).collect();
    vec![json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})]
}
