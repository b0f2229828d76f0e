//! The scripts that an agent's settings have it run: hooks, status lines, helpers and MCP servers.

use boundary_protocol::{SYSTEM_TREES, path};
use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::kernel::Kernel;
use crate::secret::is_among;

/// Each lies in a project or a home, from which its relative paths start.
const SETTINGS: [&str; 12] = [
    "/.claude.json",
    "/.claude/settings.json",
    "/.claude/settings.local.json",
    "/.codex/config.toml",
    "/.codex/hooks.json",
    "/.cursor/hooks.json",
    "/.cursor/mcp.json",
    "/.gemini/settings.json",
    "/.mcp.json",
    "/.vscode/mcp.json",
    "/opencode.json",
    "/opencode.jsonc",
];
/// Each holds a shell command, or a list of words.
const COMMAND_KEYS: [&str; 7] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "command",
    "headersHelper",
    "notify",
    "otelHeadersHelper",
];
const PROJECT_VARIABLES: [&str; 5] = [
    "$CLAUDE_PROJECT_DIR",
    "${CLAUDE_PROJECT_DIR}",
    "$GEMINI_PROJECT_DIR",
    "${GEMINI_PROJECT_DIR}",
    "${workspaceFolder}",
];
const HOME_VARIABLES: [&str; 3] = ["~", "$HOME", "${HOME}"];
/// The words that may come before a script, without their versions. The arguments of any other program are data.
const RUNNERS: &str = "bash bun dash deno env exec node npx perl php python ruby run sh source ts-node tsx uv zsh";

/// Absolute paths, which need not exist. Nothing unless `file` holds an agent's settings.
pub fn named_in(kernel: &Kernel, homes: &[String], file: &str) -> Vec<String> {
    let Some(base) = SETTINGS.iter().find_map(|name| file.strip_suffix(name)) else { return Vec::new() };
    kernel.setting_doubts_aside("the user's agent cannot read such settings or scripts either", |kernel| {
        let text = kernel.read_text(file).unwrap_or_default();
        scripts_in(kernel, &parse(file, &text).unwrap_or_default(), base, homes)
    })
}

/// The same for one shell command, which starts in `base`.
pub fn run_by(kernel: &Kernel, line: &str, base: &str) -> Vec<String> {
    scripts_in(kernel, &serde_json::json!({"command": line}), base, &kernel.homes())
}

fn scripts_in(kernel: &Kernel, settings: &Value, base: &str, homes: &[String]) -> Vec<String> {
    let mut commands = Vec::new();
    add_commands(settings, &mut commands);
    let scripts = commands.iter().filter_map(|words| script_in(kernel, words, base, homes));
    scripts.filter(|script| !path::lies_in(script, &SYSTEM_TREES)).collect()
}

fn parse(file: &str, text: &str) -> Option<Value> {
    if file.ends_with(".toml") {
        return toml::from_str(text).ok();
    }
    jsonc_parser::parse_to_serde_value(text, &ParseOptions::default()).ok()
}

/// Adds the words of each simple command.
fn add_commands(value: &Value, commands: &mut Vec<Vec<String>>) {
    let words = |list: &Value| -> Vec<String> {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    };
    for command in COMMAND_KEYS.iter().filter_map(|key| value.get(*key)) {
        match (command.as_str(), value.get("args")) {
            (Some(program), Some(arguments)) => commands.push([vec![program.to_owned()], words(arguments)].concat()),
            (Some(line), None) => commands.extend(line.split([';', '&', '|', '\n']).filter_map(shlex::split)),
            (None, _) => commands.push(words(command)),
        }
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_commands(item, commands)),
        Value::Object(members) => members.values().for_each(|member| add_commands(member, commands)),
        _ => {}
    }
}

fn script_in(kernel: &Kernel, words: &[String], base: &str, homes: &[String]) -> Option<String> {
    let is_runner = |word: &str| {
        let name = path::file_name(word).trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        is_among(RUNNERS, name)
    };
    for word in words.iter().filter(|word| !is_runner(word) && !word.starts_with('-') && !word.contains('=')) {
        let script = absolute(word, base, homes)?;
        match kernel.status(&script) {
            // As after `uv --directory`.
            Ok(status) if status.kind.is_dir() => {}
            Err(miss) if !miss.is_absent() => return None,
            _ => return Some(script),
        }
    }
    None
}

/// Nothing for a program that is sought on `PATH`, or for a path that only a shell could work out.
fn absolute(word: &str, base: &str, homes: &[String]) -> Option<String> {
    let after = |variables: &[&str]| variables.iter().find_map(|variable| path::below(word, variable));
    let (directory, rest) = match (after(&PROJECT_VARIABLES), after(&HOME_VARIABLES)) {
        (Some(rest), _) => (base, rest),
        (_, Some(rest)) => (homes.first()?.as_str(), rest),
        _ if word.starts_with('/') => ("/", word),
        _ if word.contains(['/', '.']) => (base, word),
        _ => return None,
    };
    (!rest.contains(['$', '`', '\0'])).then(|| path::tidy(&path::join(directory, rest)))
}
