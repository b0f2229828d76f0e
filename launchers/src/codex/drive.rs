//! Codex, and OpenAI's Responses API.

use std::process::Command;

use serde_json::{Value, json};

use crate::script::{PROMPT, Script, Setup, items, text};

pub(super) static SCRIPT: Script = Script {
    title: "Codex",
    package: "@openai/codex",
    route: "/v1/responses",
    configure,
    tool_result,
    shell_tool: TOOL,
    respond,
};

const TOOL: &str = "exec_command";
/// After this long Codex reports back, and lets the command run on.
const YIELD_MS: u32 = 30_000;

fn configure(agent: &mut Command, setup: &Setup<'_>) {
    // A provider that names no key is sent none.
    let provider =
        format!(r#"model_providers.boundary={{name="boundary",base_url="{}/v1",wire_api="responses"}}"#, setup.url);
    agent.args(["exec", "--ephemeral", "--skip-git-repo-check", "--model", "boundary"]);
    // Analytics and plugins each call a service at the start.
    for setting in [provider.as_str(), "model_provider=boundary", "analytics.enabled=false", "features.plugins=false"] {
        agent.args(["--config", setting]);
    }
    agent.arg(PROMPT);
}

fn tool_result(request: &Value) -> Option<String> {
    let result = items(&request["input"]).iter().find(|item| item["type"] == "function_call_output");
    result.map(|item| text(&item["output"]))
}

fn respond(command: Option<&str>) -> Vec<Value> {
    let item = match command {
        Some(command) => {
            let arguments = json!({"cmd": command, "yield_time_ms": YIELD_MS}).to_string();
            json!({"type": "function_call", "call_id": "call_boundary", "name": TOOL, "arguments": arguments})
        }
        None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}),
    };
    vec![
        json!({"type": "response.created", "response": {"id": "resp_boundary"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_boundary"}}),
    ]
}
