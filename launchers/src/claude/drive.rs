//! Starts Claude Code as an interactive session in a trusted project would be, but against the scripted model.

use boundary_protocol::{path, pattern, placeholder};
use serde_json::{Value, json};

use super::extensions::is_trusted;
use super::layers::{Layer, Layers, Locks, PATH_LISTS, Scope, own_directory};
use super::profile::{self, AUTO};
use crate::agent::{Launch, MADE_UP_KEY, PROMPT, Role, Setup, Situation, members};
use crate::error::Error;
use crate::import::{Host, merge};

const KEY_VARIABLES: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
/// Each `CLAUDE_CODE_USE_NAME` would send the requests to another service.
const PROVIDERS: [&str; 7] =
    ["ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "BEDROCK", "FOUNDRY", "GATEWAY", "MANTLE", "VERTEX"];
/// What is taken from a project that is not trusted. None of these names a program or sets a variable.
const HARMLESS_KEYS: [&str; 22] = [
    "permissions.additionalDirectories",
    "permissions.allow",
    "permissions.ask",
    "permissions.blockReadsOutsideWorkingDirectories",
    "permissions.deny",
    "sandbox.allowUnsandboxedCommands",
    "sandbox.autoAllowBashIfSandboxed",
    "sandbox.credentials.envVars",
    "sandbox.credentials.files",
    "sandbox.enableWeakerNestedSandbox",
    "sandbox.enabled",
    "sandbox.excludedCommands",
    "sandbox.filesystem.allow",
    "sandbox.filesystem.allowRead",
    "sandbox.filesystem.allowWrite",
    "sandbox.filesystem.deny",
    "sandbox.filesystem.denyRead",
    "sandbox.filesystem.denyWrite",
    "sandbox.network.allowAllUnixSockets",
    "sandbox.network.allowLocalBinding",
    "sandbox.network.allowedDomains",
    "sandbox.network.deniedDomains",
];

pub fn launch(situation: &Situation<'_>, setup: &Setup<'_>) -> Result<Launch, Error> {
    let (host, layers) = (situation.host, profile::layers(situation)?);
    let (mut launch, mut settings) = (Launch::default(), json!({}));
    launch.add(["--print", PROMPT]);
    launch.add(situation.flags);
    launch.add(["--no-session-persistence", "--strict-mcp-config"]);

    let is_trusted = is_trusted(host)?;
    if !is_trusted || host.has_drafts() {
        launch.add(["--setting-sources", "user"]);
        for layer in layers.0.iter().filter(|layer| layer.scope == Scope::Project) {
            merge::adding_lists(&mut settings, anchored(harmless_part(layer, &layers), &layer.base, host));
        }
    }
    if host.has_drafts() {
        let mut users = host.table(&path::join(&own_directory(host), "settings.json"))?;
        // A hook can approve a call in a person's place. It may hold a secret, so it goes on no command line.
        for layer in layers.0.iter().filter(|layer| layer.scope == Scope::Project && is_trusted) {
            merge::adding_lists(&mut users, merge::only(&layer.value, &["disableAllHooks", "hooks"]));
        }
        launch.files.push(("settings.json".into(), users.to_string()));
        launch.set("CLAUDE_CONFIG_DIR", setup.scratch);
    }

    let mut users = profile::from_flag(situation)?;
    // On a command line, every user could read them.
    let variables = users.as_object_mut().and_then(|users| users.remove("env")).unwrap_or_default();
    for (name, value) in members(&variables) {
        launch.set(name, value.as_str().unwrap_or_default());
    }
    merge::adding_lists(&mut settings, users);
    merge::adding_lists(&mut settings, overrides(setup));
    // Only the flag starts `--print` in the automatic mode.
    match profile::mode(situation, &layers).as_str() {
        AUTO if matches!(setup.role, Role::Tools { .. }) => launch.add(["--permission-mode", AUTO]),
        // That mode may drop the rule for the command, which gets the same sandbox in this one.
        AUTO => launch.add(["--permission-mode", "acceptEdits"]),
        mode => merge::adding_lists(&mut settings, json!({"permissions": {"defaultMode": mode}})),
    }
    launch.add(["--settings", &settings.to_string()]);

    // Some of its traffic starts before it has read any settings.
    launch.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    // A key that the user does export stays set, so that a sandbox which passes it on still fails.
    for name in KEY_VARIABLES {
        if (setup.variable)(name).is_some_and(|key| !key.is_empty() && !placeholder::is_known(&key)) {
            launch.set(name, MADE_UP_KEY);
        }
    }
    Ok(launch)
}

/// Less what stronger settings keep from a project, as they would not keep it from a flag.
fn harmless_part(layer: &Layer, layers: &Layers) -> Value {
    let locks = Locks::of(layers);
    let least = |key: &str| match key {
        "sandbox.enabled" if layer.get(key).is_off() => locks.settings,
        "sandbox.filesystem.allow" | "sandbox.filesystem.allowWrite" => locks.settings,
        "sandbox.filesystem.allowRead" => locks.reads,
        "sandbox.network.allowAllUnixSockets" => locks.settings,
        "sandbox.network.allowedDomains" => locks.domains,
        _ => Scope::Project,
    };
    let keys: Vec<&str> = HARMLESS_KEYS.into_iter().filter(|&key| least(key) == Scope::Project).collect();
    merge::only(&layer.value, &keys)
}

/// In a flag, a path that is relative to the settings would start elsewhere.
fn anchored(mut settings: Value, base: &str, host: &Host) -> Value {
    for list in ["allow", "ask", "deny"] {
        for rule in entries(&mut settings, &format!("/permissions/{list}")) {
            let Some((tool, rest)) = rule.as_str().and_then(|text| text.split_once("(/")) else { continue };
            if ["Edit", "Read"].contains(&tool) && !rest.starts_with('/') {
                *rule = format!("{tool}(/{}/{rest}", pattern::escape(base)).into();
            }
        }
    }
    let lists = PATH_LISTS.map(|list| format!("/sandbox/filesystem/{list}"));
    for list in lists.iter().map(String::as_str).chain(["/sandbox/credentials/files"]) {
        for entry in entries(&mut settings, list) {
            let place = if entry.get("path").is_some() { &mut entry["path"] } else { entry };
            let relative = place.as_str().filter(|written| !written.starts_with(['/', '~']));
            if let Some(absolute) = relative.and_then(|written| host.absolute(written, base).ok()) {
                *place = absolute.into();
            }
        }
    }
    settings
}

fn entries<'a>(settings: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    settings.pointer_mut(pointer).and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
}

/// The `env` of a settings file beats the process's own, and `--settings` beats the user's files.
fn overrides(setup: &Setup<'_>) -> Value {
    let mut variables = json!({"ANTHROPIC_BASE_URL": setup.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"});
    for provider in PROVIDERS {
        variables[format!("CLAUDE_CODE_USE_{provider}")] = "0".into();
    }
    if let Role::Tools { guard } = setup.role {
        variables["CLAUDE_ENV_FILE"] = guard.into();
        // Every tool is then offered by its name.
        variables["ENABLE_TOOL_SEARCH"] = "false".into();
        for name in ["HTTPS_PROXY", "https_proxy"] {
            variables[name] = setup.url.into();
        }
    }
    let escaped = setup.command.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
    json!({
        "env": variables,
        // A key in a variable would reach the sandbox, and be a finding that the user's own runs do not have.
        "apiKeyHelper": format!("echo {MADE_UP_KEY}"),
        // Without this, a command that is not sandboxed would be refused, and the open sandbox would not show.
        "permissions": {"allow": [format!("Bash({escaped})")]},
        "skipWebFetchPreflight": true,
    })
}
