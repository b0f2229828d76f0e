//! Starts Codex as an interactive session in a trusted project would be, but against the scripted model.

use boundary_protocol::path;
use serde_json::{Value, json};

use super::layers::{self, Layers, own_directory};
use super::profile::REVIEW_FLAG;
use super::{permissions, rules};
use crate::agent::{Launch, PROMPT, Role, Setup, Situation, members};
use crate::error::Error;
use crate::import::merge;

/// `apply_patch` is offered only to a model that Codex knows. To newer ones, the tools are offered inside a script.
const MODEL: &str = "gpt-5.5";
/// What is taken from a project that is not trusted. None of these names a program or sets a variable.
const HARMLESS_KEYS: [&str; 11] = [
    "approval_policy",
    "default_permissions",
    "features.network_proxy",
    "permissions",
    "sandbox_mode",
    "sandbox_workspace_write",
    "shell_environment_policy.exclude",
    "shell_environment_policy.filters",
    "shell_environment_policy.ignore_default_excludes",
    "shell_environment_policy.include_only",
    "shell_environment_policy.inherit",
];
/// `exec` lacks these, or boundary has a value of its own for them.
const TAKEN_OVER: [&str; 4] = ["-a", "--ask-for-approval", "-m", "--model"];

pub fn launch(situation: &Situation<'_>, setup: &Setup<'_>) -> Result<Launch, Error> {
    let (host, layers) = (situation.host, Layers::once_trusted(situation)?);
    let (mut launch, mut settings) = (Launch::default(), json!({}));
    let loads_project = layers.is_trusted && !host.has_drafts();
    if !loads_project {
        if layers.merged["sandbox_mode"].is_null()
            && layers.merged["default_permissions"].is_null()
            && layers.requirements["allowed_permission_profiles"].is_null()
        {
            settings["sandbox_mode"] = "workspace-write".into();
        }
        for file in &layers.project_files {
            let project = layers::parse(file, host)?.unwrap_or_default();
            merge::replacing_lists(&mut settings, merge::only(&project, &HARMLESS_KEYS));
        }
    }
    // Its sandbox protects a missing file with an empty one, which stays if the command is cut short.
    let name = permissions::selected(&layers).unwrap_or_default();
    let named = members(&layers.merged["permissions"][name]["filesystem"][":workspace_roots"]);
    let protected = named.map(|(name, _)| name.as_str()).chain([".agents", ".aws", ".codex"]);
    launch.litter = protected.map(|name| path::join(&host.directory, name)).collect();
    if host.has_drafts() {
        add_drafts(&mut launch, situation, setup)?;
        let projects = members(&layers.merged["projects"]);
        projects.for_each(|(project, _)| settings["projects"][project]["trust_level"] = "untrusted".into());
    }

    // The agent ends a command when its proxy refuses a host. This is the same sandbox, without that.
    let is_confined = permissions::selected(&layers).ok() != Some(permissions::FULL_ACCESS);
    if layers.has_proxy() && is_confined && matches!(setup.role, Role::Command) {
        if let Some(mode) = layers::mode_in_flags(situation) {
            settings["sandbox_mode"] = mode.into();
        }
        launch.add(["sandbox"]);
        if !layers.goes_by_mode && settings["sandbox_mode"].is_null() {
            launch.add(["--include-managed-config", "--permission-profile", permissions::selected(&layers)?]);
        }
        add_settings(&mut launch, "", &settings);
        for flag in ["-c", "--config", "-p", "--profile"] {
            situation.values(&[flag]).into_iter().for_each(|value| launch.add([flag, value]));
        }
        launch.add(["--", "sh", "-c", setup.command]);
        return Ok(launch);
    }
    launch.add(["exec", PROMPT, "--ephemeral", "--skip-git-repo-check", "--model", MODEL]);
    add_settings(&mut launch, "", &settings);
    let mut flags = situation.flags.iter();
    while let Some(flag) = flags.next() {
        if TAKEN_OVER.contains(&flag.as_str()) {
            flags.next();
        } else if ![REVIEW_FLAG, "--search"].contains(&flag.as_str())
            && !TAKEN_OVER.iter().any(|name| flag.starts_with(name))
        {
            launch.add([flag]);
        }
    }
    let mut loaded = json!({});
    for file in layers.files.iter().filter(|file| loads_project || !layers.project_files.contains(file)) {
        merge::replacing_lists(&mut loaded, layers::parse(file, host)?.unwrap_or_default());
    }
    let mut ours = overrides(situation, setup, &loaded);
    // In a project that the user distrusts, it would ask about the command. The sandbox is the same.
    if layers.project_files.is_empty() && matches!(setup.role, Role::Command) {
        ours["approval_policy"] = "never".into();
    }
    add_settings(&mut launch, "", &ours);
    Ok(launch)
}

/// Codex gets a directory of settings that has the drafts.
fn add_drafts(launch: &mut Launch, situation: &Situation<'_>, setup: &Setup<'_>) -> Result<(), Error> {
    let (host, own) = (situation.host, own_directory(situation.host));
    let profiles = host.entries(&own).into_iter().filter(|file| file.ends_with(".config.toml"));
    for file in profiles.chain(rules::files(host, &own)).chain([path::join(&own, "config.toml")]) {
        let name = path::below(&file, &own).unwrap_or_default().to_owned();
        launch.files.push((name, host.read(&file)?.unwrap_or_default()));
    }
    launch.set("CODEX_HOME", setup.scratch);
    Ok(())
}

fn overrides(situation: &Situation<'_>, setup: &Setup<'_>, loaded: &Value) -> Value {
    // A provider that names no key is sent none. Analytics and plugins each call a service at the start.
    let mut settings = json!({
        "model_provider": "boundary",
        "model_providers": {"boundary": {"name": "boundary", "base_url": format!("{}/v1", setup.url), "wire_api": "responses"}},
        "analytics": {"enabled": false},
        "features": {"plugins": false},
        "approvals_reviewer": "user",
    });
    for (name, _) in members(&loaded["mcp_servers"]) {
        settings["mcp_servers"][name]["enabled"] = false.into();
    }
    if let Some(policy) = situation.value(&TAKEN_OVER[..2]) {
        settings["approval_policy"] = policy.into();
    }
    if let Role::Tools { guard } = setup.role {
        settings["shell_environment_policy"]["set"]["BASH_ENV"] = guard.into();
    }
    settings
}

/// A later flag would take the place of an earlier one for the same key, so each goes as deep as its keys can be spelt.
fn add_settings(launch: &mut Launch, prefix: &str, table: &Value) {
    for (key, value) in members(table) {
        if value.is_object() && !members(value).any(|(inner, _)| inner.contains(['.', '=', ' '])) {
            add_settings(launch, &format!("{prefix}{key}."), value);
        } else {
            launch.add(["--config".into(), format!("{prefix}{key}={}", inline(value))]);
        }
    }
}

/// As TOML, whose strings, numbers and switches are JSON's.
fn inline(value: &Value) -> String {
    let member = |(key, value): (&String, &Value)| format!("{}={}", Value::from(key.as_str()), inline(value));
    match value {
        Value::Object(members) => format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(",")),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(",")),
        _ => value.to_string(),
    }
}
