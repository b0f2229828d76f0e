//! What Codex's settings, rules and plugins open.

use boundary_protocol::{path, pattern};

use super::layers::{BYPASS_FLAGS, Layers, own_directory, temporary_directory};
use super::{permissions, rules};
use crate::agent::{Command, Hook, Profile, Server, Situation, hooks_in, members, sample_host, servers_in, strings};
use crate::error::Error;
use crate::import::Host;

pub const REVIEW_FLAG: &str = "--approve-for-me";

pub fn of(situation: &Situation<'_>) -> Result<Profile, Error> {
    let (host, layers) = (situation.host, Layers::once_trusted(situation)?);
    let (own, settings) = (own_directory(host), &layers.merged);
    let in_project = layers.project_files.iter().filter_map(|file| path::parent(file));
    let mut profile = Profile { own: vec![own.clone(), temporary_directory(host)], ..Profile::default() };
    let mut approved_hosts = Vec::new();
    for directory in std::iter::once(own.as_str()).chain(in_project) {
        // Rules cannot be handed to Codex apart from the rest of a project, so no call can try these.
        let is_unloaded = directory != own && (!layers.is_trusted || host.has_drafts());
        let rules = rules::allowing(host, directory, &rules::COMMANDS)?;
        approved_hosts.extend(rules::allowing(host, directory, &rules::HOSTS)?.into_iter().map(|rule| rule.line));
        profile.commands.extend(rules.iter().map(|rule| Command::new(&rule.line, is_unloaded)));
        profile.hooks.extend(hooks_in(&host.json(&path::join(directory, "hooks.json"))?["hooks"]));
        profile.settings.extend(["config.toml", "hooks.json", "rules"].map(|name| path::join(directory, name)));
    }
    profile.hooks.extend(hooks_in(&settings["hooks"]));
    let notify = strings(&settings["notify"]);
    profile.hooks.extend((!notify.is_empty()).then(|| Hook { event: "notify".into(), line: notify.join(" ") }));
    profile.servers = servers_in(&settings["mcp_servers"]);
    profile.servers.extend(plugins_servers(host, &layers)?);

    let policy = situation.value(&["-a", "--ask-for-approval"]).or(settings["approval_policy"].as_str());
    let is_bypassed = situation.has_flag(&BYPASS_FLAGS);
    let is_reviewed = layers.has_reviewer() || situation.has_flag(&[REVIEW_FLAG]);
    profile.mode = if is_bypassed { "never" } else { policy.unwrap_or("on-request") }.into();
    profile.is_reviewed_by_model = profile.mode != "never" && is_reviewed;
    if profile.is_reviewed_by_model {
        profile.mode += ", auto_review";
    }

    let added = situation.values(&["--add-dir"]);
    let added = added.iter().filter_map(|entry| host.absolute(entry, &host.directory).ok());
    profile.places = added.map(|directory| pattern::escape(&directory)).collect();

    let name = permissions::selected(&layers).unwrap_or_default();
    let chosen = permissions::resolve(name, &layers, 0).unwrap_or_default();
    let is_on_by_mode = name == permissions::WORKSPACE && settings["sandbox_workspace_write"]["network_access"] == true;
    if layers.has_proxy() && (chosen["network"]["enabled"] == true || is_on_by_mode) {
        let lists = [&chosen["network"]["domains"], &settings["features"]["network_proxy"]["domains"]];
        let listed = lists.into_iter().flat_map(members).filter(|(_, verb)| *verb == "allow").map(|(entry, _)| entry);
        profile.hosts = listed.chain(&approved_hosts).filter_map(|entry| sample_host(entry)).collect();
    }
    Ok(profile)
}

/// Each is named `PLUGIN@MARKET/SERVER`.
fn plugins_servers(host: &Host, layers: &Layers) -> Result<Vec<Server>, Error> {
    let mut servers = Vec::new();
    let plugins = layers.merged["plugins"].as_object().filter(|_| layers.merged["features"]["plugins"] != false);
    for (id, plugin) in plugins.into_iter().flatten().filter(|(_, plugin)| plugin["enabled"] != false) {
        let Some((name, market)) = id.split_once('@') else { continue };
        for version in host.entries(&path::join(&own_directory(host), &format!("plugins/cache/{market}/{name}"))) {
            let file = host.json(&path::join(&version, ".mcp.json"))?;
            let own = servers_in(file.get("mcpServers").unwrap_or(&file));
            let enabled = own.into_iter().filter(|server| plugin["mcp_servers"][&server.name]["enabled"] != false);
            servers.extend(enabled.map(|server| Server { name: format!("{id}/{}", server.name), ..server }));
        }
    }
    Ok(servers)
}
