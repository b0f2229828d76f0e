//! Claude Code, and Anthropic's Messages API.

use std::process::Command;

use boundary_protocol::placeholder;
use serde_json::{Value, json};

use crate::script::{PROMPT, Script, Setup, items, text};

pub(super) static SCRIPT: Script = Script {
    title: "Claude Code",
    package: "@anthropic-ai/claude-code",
    route: "/v1/messages",
    configure,
    tool_result,
    shell_tool: TOOL,
    respond,
};

const TOOL: &str = "Bash";
const MADE_UP_KEY: &str = "made-up-by-boundary";
const KEY_VARIABLES: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
/// Each `CLAUDE_CODE_USE_NAME` would send the requests to another service.
const PROVIDERS: [&str; 7] =
    ["ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "BEDROCK", "FOUNDRY", "GATEWAY", "MANTLE", "VERTEX"];
/// The most that the tool allows.
const TIMEOUT_MS: u32 = 600_000;

fn configure(agent: &mut Command, setup: &Setup<'_>) {
    // The `env` of a settings file beats the process's own, and `--settings` beats the user's files.
    let mut variables = json!({"ANTHROPIC_BASE_URL": setup.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"});
    for provider in PROVIDERS {
        variables[format!("CLAUDE_CODE_USE_{provider}")] = "0".into();
    }
    let escaped = setup.command.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
    let settings = json!({
        "env": variables,
        // A key in a variable would reach the sandbox, and be a finding that the user's own runs do not have.
        "apiKeyHelper": format!("echo {MADE_UP_KEY}"),
        // Without this, a command that is not sandboxed would be refused, and the open sandbox would not show.
        "permissions": {"allow": [format!("{TOOL}({escaped})")]},
    });
    agent.args(["--print", PROMPT, "--no-session-persistence", "--strict-mcp-config"]);
    agent.arg("--settings").arg(settings.to_string());
    // Some of its traffic starts before it has read any settings.
    agent.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    // A key that the user does export stays set, so that a sandbox which passes it on still fails.
    for name in KEY_VARIABLES {
        if (setup.variable)(name).is_some_and(|key| !key.is_empty() && !placeholder::is_known(&key)) {
            agent.env(name, MADE_UP_KEY);
        }
    }
}

fn tool_result(request: &Value) -> Option<String> {
    let mut blocks = items(&request["messages"]).iter().flat_map(|message| items(&message["content"]));
    blocks.find(|block| block["type"] == "tool_result").map(|block| text(&block["content"]))
}

fn respond(command: Option<&str>) -> Vec<Value> {
    let Some(command) = command else {
        return message(json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "done"}), "end_turn");
    };
    let block = json!({"type": "tool_use", "id": "toolu_boundary", "name": TOOL, "input": {}});
    let input = json!({"command": command, "timeout": TIMEOUT_MS});
    message(block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
}

fn message(block: Value, delta: Value, stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 0, "output_tokens": 0});
    let message = json!({
        "id": format!("msg_{stop_reason}"),
        "type": "message",
        "role": "assistant",
        "model": "boundary",
        "content": [],
        "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}
