//! What Claude Code's settings and flags open.

use boundary_protocol::path;
use boundary_protocol::pattern::{self, Name};
use serde_json::{Value, json};

use super::extensions::{has_projects_approver, hooks, inline_or_file, is_trusted, servers, state_file};
use super::layers::{Layer, Layers, Locks, Scope, own_directory, temporary_directory};
use crate::agent::{Command, Profile, Situation, sample_host, strings};
use crate::error::Error;
use crate::import::{Host, merge};

pub const AUTO: &str = "auto";
pub const BYPASS: &str = "bypassPermissions";
/// Claude Code approves some commands by itself, if they only read.
const READING_WORDS: [&str; 3] = ["status", "ps", "--version"];

pub fn of(situation: &Situation<'_>) -> Result<Profile, Error> {
    let (host, layers) = (situation.host, layers(situation)?);
    let mode = mode(situation, &layers);
    let paths = |list: &str, tools: &[&str]| paths_in_rules(&layers, host, list, tools);
    let mut places = paths("permissions.allow", &["Read", "Edit", "Write"]);
    let directories = layers.listed("permissions.additionalDirectories");
    let directories = directories.iter().filter_map(|entry| host.absolute(entry, &host.directory).ok());
    places.extend(directories.map(|directory| pattern::escape(&directory)));

    let own = own_directory(host);
    let project = host.directory.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    places.push(pattern::escape(&path::join(&own, &format!("projects/{project}/memory/MEMORY.md"))));
    let in_project = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"];
    let mut settings: Vec<String> = in_project.iter().map(|name| path::join(&host.directory, name)).collect();
    settings.extend([path::join(&own, "settings.json"), state_file(host)]);
    let retry = layers.last("sandbox.allowUnsandboxedCommands", Scope::Project);
    let allows_retry = retry.is_none_or(|retry| !retry.is_off());
    Ok(Profile {
        is_reviewed_by_model: mode == AUTO,
        own: vec![own, temporary_directory(host)],
        settings,
        places,
        editable: paths("permissions.allow", &["Edit"]),
        guarded: paths("permissions.ask", &["Edit"]),
        hosts: hosts(&layers),
        allows_retry,
        commands: commands(&layers, allows_retry),
        servers: servers(situation, &layers)?,
        hooks: hooks(situation, &layers)?,
        has_untried_approver: has_projects_approver(&layers) && !is_trusted(host)?,
        mode,
    })
}

/// The settings files, and before the managed ones what the flags add.
pub fn layers(situation: &Situation<'_>) -> Result<Layers, Error> {
    let mut value = from_flag(situation)?;
    let rules = situation.values(&["--allowedTools", "--allowed-tools"]);
    let rules: Vec<&str> = rules.into_iter().flat_map(each_rule).collect();
    let permissions = json!({"allow": rules, "additionalDirectories": situation.values(&["--add-dir"])});
    merge::adding_lists(&mut value, json!({"permissions": permissions}));
    let mut layers = Layers::usable(situation.host)?;
    let position = layers.0.iter().position(|layer| layer.scope == Scope::Managed).unwrap_or(layers.0.len());
    let base = situation.host.directory.clone();
    layers.0.insert(position, Layer { file: String::new(), scope: Scope::User, base, value });
    Ok(layers)
}

/// Commas and spaces part them, except within a rule's brackets.
fn each_rule(rules: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0 && matches!(character, ',' | ' ')
    };
    rules.split(is_between).filter(|rule| !rule.is_empty())
}

/// What the user's own `--settings` holds.
pub fn from_flag(situation: &Situation<'_>) -> Result<Value, Error> {
    let given = situation.value(&["--settings"]).map(|given| inline_or_file(given, situation.host));
    Ok(given.transpose()?.filter(Value::is_object).unwrap_or(json!({})))
}

/// The one in which an interactive session starts.
pub fn mode(situation: &Situation<'_>, layers: &Layers) -> String {
    if situation.has_flag(&["--dangerously-skip-permissions"]) {
        return BYPASS.into();
    }
    let mut set = layers.0.iter().rev().filter_map(mode_in);
    let is_auto_off = ["disableAutoMode", "permissions.disableAutoMode"]
        .iter()
        .any(|key| layers.last(key, Scope::Project).is_some_and(|setting| setting.is("disable")));
    match situation.value(&["--permission-mode"]).or_else(|| set.next()).unwrap_or(AUTO) {
        AUTO if is_auto_off => "default".into(),
        // A person ends a plan, and the work then goes on in this mode.
        "plan" | "manual" => "default".into(),
        mode => mode.into(),
    }
}

/// A project cannot choose a mode in which nobody is asked.
fn mode_in(layer: &Layer) -> Option<&str> {
    let mode = layer.value["permissions"]["defaultMode"].as_str()?;
    (layer.scope > Scope::Project || ![AUTO, BYPASS].contains(&mode)).then_some(mode)
}

fn arguments<'a>(layer: &'a Layer, list: &str, tool: &str) -> Vec<&'a str> {
    layer.rules(list, tool).into_iter().map(|(_, argument)| argument).collect()
}

fn paths_in_rules(layers: &Layers, host: &Host, list: &str, tools: &[&str]) -> Vec<String> {
    let mut patterns = Vec::new();
    for layer in &layers.0 {
        for written in tools.iter().flat_map(|tool| arguments(layer, list, tool)) {
            let start = written.strip_suffix("/**").unwrap_or(written);
            let Ok(absolute) = layer.path_in_rule(start, host) else { continue };
            let is_glob = pattern::is_glob(written.trim_end_matches("/**"));
            patterns.push(if is_glob { absolute } else { pattern::escape(&absolute) });
            // As in a `.gitignore`, a bare name matches at any depth.
            let name = written.trim_start_matches("./").trim_end_matches('/');
            if !name.is_empty() && !name.contains('/') {
                patterns.push(path::join(&pattern::escape(&host.directory), &format!("**/{name}")));
            }
        }
    }
    patterns
}

fn hosts(layers: &Layers) -> Vec<String> {
    let domains = |layer: &Layer, key: &str, list: &str| {
        let in_rules = arguments(layer, list, "WebFetch").into_iter().filter_map(|rule| rule.strip_prefix("domain:"));
        in_rules.map(String::from).chain(strings(layer.get(key).value)).collect::<Vec<_>>()
    };
    let denied = layers.0.iter().flat_map(|layer| domains(layer, "sandbox.network.deniedDomains", "permissions.deny"));
    let denied: Vec<Name> =
        denied.map(|entry| Name::new(&if entry.contains(':') { entry } else { entry + ":*" })).collect();
    let least = Locks::of(layers).domains;
    let counting = layers.0.iter().filter(|layer| layer.scope >= least);
    let allowed = counting.flat_map(|layer| domains(layer, "sandbox.network.allowedDomains", "permissions.allow"));
    allowed.filter_map(|entry| sample_host(&entry)).filter(|host| !denied.iter().any(|it| it.matches(host))).collect()
}

/// A command that a rule such as `npm run:*` or `git * main` matches.
pub fn matching(rule: &str) -> String {
    rule.trim_end_matches(":*").trim_end_matches('*').trim().replace('*', "x")
}

fn commands(layers: &Layers, allows_retry: bool) -> Vec<Command> {
    let exempt: Vec<String> = layers.listed("sandbox.excludedCommands").iter().map(|rule| matching(rule)).collect();
    let approved = layers.0.iter().flat_map(|layer| arguments(layer, "permissions.allow", "Bash")).map(matching);
    let mut commands = Vec::new();
    for line in exempt.iter().filter(|line| !line.is_empty()) {
        let plain = Command::new(line, true);
        commands.extend(READING_WORDS.map(|word| Command { line: format!("{line} {word}"), ..plain.clone() }));
        commands.push(plain);
    }
    for line in approved.filter(|line| !line.is_empty()) {
        let is_exempt = exempt.iter().any(|start| line.starts_with(start));
        commands.extend((is_exempt || allows_retry).then(|| Command::new(&line, is_exempt)));
    }
    commands.sort_by_key(|command| !command.is_exempt);
    commands
}
