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
const COMMAND_KEYS: [&str; 9] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "command",
    "gcpAuthRefresh",
    "headersHelper",
    "notify",
    "otelHeadersHelper",
    "proxyAuthHelper",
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
    let mut scripts = Vec::new();
    for command in COMMAND_KEYS.iter().filter_map(|key| settings.get(*key)) {
        let mut shell = Shell { project: base, directory: base.into(), homes };
        shell.change_to(settings["cwd"].as_str().unwrap_or("."));
        let commands = simple_commands(command, settings.get("args"));
        scripts.extend(commands.iter().filter_map(|words| shell.script_in(kernel, words)));
    }
    scripts.retain(|script| !path::lies_in(script, &SYSTEM_TREES));
    for item in settings.as_array().into_iter().flatten() {
        scripts.extend(scripts_in(kernel, item, base, homes));
    }
    for (key, member) in settings.as_object().into_iter().flatten() {
        // Claude Code keeps each project's servers under that project's path.
        scripts.extend(scripts_in(kernel, member, if key.starts_with('/') { key } else { base }, homes));
    }
    scripts
}

fn parse(file: &str, text: &str) -> Option<Value> {
    if file.ends_with(".toml") {
        return toml::from_str(text).ok();
    }
    jsonc_parser::parse_to_serde_value(text, &ParseOptions::default()).ok()
}

/// The words of each simple command in one setting.
fn simple_commands(command: &Value, arguments: Option<&Value>) -> Vec<Vec<String>> {
    let words = |list: &Value| -> Vec<String> {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    };
    match (command.as_str(), arguments) {
        (Some(program), Some(arguments)) => vec![[vec![program.to_owned()], words(arguments)].concat()],
        (Some(line), None) => line.split([';', '&', '|', '\n']).filter_map(shlex::split).collect(),
        (None, _) => vec![words(command)],
    }
}

/// Where the commands of one setting are, as they run one after another.
#[derive(Clone)]
struct Shell<'a> {
    project: &'a str,
    directory: String,
    homes: &'a [String],
}

impl Shell<'_> {
    fn script_in(&mut self, kernel: &Kernel, words: &[String]) -> Option<String> {
        let is_runner = |word: &str| {
            let name = path::file_name(word).trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
            is_among(RUNNERS, name)
        };
        if let [first, directory] = words
            && first == "cd"
        {
            self.change_to(directory);
            return None;
        }
        // A flag moves only its own command.
        let (mut own, mut words) = (self.clone(), words.iter());
        while let Some(word) = words.next() {
            if word == "--directory" {
                own.change_to(words.next()?);
            } else if let Some(directory) = word.strip_prefix("--directory=") {
                own.change_to(directory);
            } else if !is_runner(word) && !word.starts_with('-') && !word.contains('=') {
                // Any other is a program that is sought on `PATH`.
                let script = own.absolute(word).filter(|_| word.contains(['/', '.', '$', '~']))?;
                match kernel.status(&script) {
                    // As after `uv --project`.
                    Ok(status) if status.kind.is_dir() => {}
                    Err(miss) if !miss.is_absent() => return None,
                    _ => return Some(script),
                }
            }
        }
        None
    }

    fn change_to(&mut self, word: &str) {
        if let Some(directory) = self.absolute(word) {
            self.directory = directory;
        }
    }

    /// Nothing for a path that only a shell could work out.
    fn absolute(&self, word: &str) -> Option<String> {
        let after = |variables: &[&str]| variables.iter().find_map(|variable| path::below(word, variable));
        let (directory, rest) = match (after(&PROJECT_VARIABLES), after(&HOME_VARIABLES)) {
            (Some(rest), _) => (self.project, rest),
            (_, Some(rest)) => (self.homes.first()?.as_str(), rest),
            _ if word.starts_with('/') => ("/", word),
            _ => (self.directory.as_str(), word),
        };
        (!rest.contains(['$', '`', '\0'])).then(|| path::tidy(&path::join(directory, rest)))
    }
}
