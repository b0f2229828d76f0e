//! What Claude Code runs outside its sandbox: MCP servers and hooks, its plugins' among them.

use boundary_protocol::path;
use boundary_protocol::pattern::Name;
use serde_json::Value;

use super::layers::{Layers, MANAGED_DIRECTORY, Scope, own_directory};
use crate::agent::{Hook, Server, Situation, hooks_in, items, members, servers_in, strings};
use crate::error::Error;
use crate::import::Host;

/// Beside hooks, these hold commands that run outside the sandbox.
const HELPERS: [&str; 9] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "fileSuggestion.command",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "proxyAuthHelper",
    "statusLine.command",
    "subagentStatusLine.command",
];

/// It has the user's MCP servers, and which projects are trusted.
pub fn state_file(host: &Host) -> String {
    path::join(&host.directory_in("CLAUDE_CONFIG_DIR").unwrap_or(host.home.clone()), ".claude.json")
}

/// The names under which that file may have the project.
pub fn project_keys(host: &Host) -> [&str; 2] {
    [&host.directory, host.repository()]
}

pub fn is_trusted(host: &Host) -> Result<bool, Error> {
    let state = host.json(&state_file(host))?;
    Ok(project_keys(host).iter().any(|&key| state["projects"][key]["hasTrustDialogAccepted"] == true))
}

/// Whether the project has a hook that can approve a call in a person's place.
pub fn has_projects_approver(layers: &Layers) -> bool {
    let projects = layers.0.iter().filter(|layer| layer.scope == Scope::Project);
    let mut hooks = projects.flat_map(|layer| hooks_in(&layer.value["hooks"]));
    !layers.is_on("disableAllHooks", Scope::Project)
        && hooks.any(|hook| ["PermissionRequest", "PreToolUse"].contains(&hook.event.as_str()))
}

pub fn inline_or_file(given: &str, host: &Host) -> Result<Value, Error> {
    match serde_json::from_str(given) {
        Ok(value) => Ok(value),
        Err(_) => match host.absolute(given, &host.directory) {
            Ok(file) if host.exists(&file) => host.json(&file),
            _ => Err(Error("a flag for Claude Code has settings that are neither JSON nor a file".into())),
        },
    }
}

struct Plugin {
    name: String,
    directory: String,
    manifest: Value,
}

impl Plugin {
    fn at(host: &Host, directory: &str, name: Option<&str>) -> Result<Self, Error> {
        let manifest = host.json(&path::join(directory, ".claude-plugin/plugin.json"))?;
        let name = name.or(manifest["name"].as_str()).unwrap_or(path::file_name(directory)).to_owned();
        Ok(Self { name, directory: directory.into(), manifest })
    }

    /// The tables in its usual file, and those that its manifest holds or names.
    fn tables(&self, host: &Host, usual: &str, key: &str) -> Result<Vec<Value>, Error> {
        let named = &self.manifest[key];
        let mut tables = vec![named.clone()];
        for file in strings(named).iter().map(String::as_str).chain([usual]).filter(|file| file.ends_with(".json")) {
            tables.push(host.json(&path::join(&self.directory, file))?);
        }
        Ok(tables.into_iter().map(|table| table.get(key).cloned().unwrap_or(table)).collect())
    }
}

fn plugins(situation: &Situation<'_>, layers: &Layers) -> Result<Vec<Plugin>, Error> {
    let host = situation.host;
    let installed = host.json(&path::join(&own_directory(host), "plugins/installed_plugins.json"))?;
    let mut plugins = Vec::new();
    for (id, copies) in members(&installed["plugins"]) {
        let is_on = layers.0.iter().rev().find_map(|layer| layer.value["enabledPlugins"][id].as_bool());
        let directories = items(copies).iter().filter_map(|copy| copy["installPath"].as_str());
        for directory in directories.filter(|_| is_on == Some(true)) {
            plugins.push(Plugin::at(host, directory, id.split('@').next())?);
        }
    }
    for given in situation.values(&["--plugin-dir"]) {
        let directory = host.absolute(given, &host.directory).map_err(|why| Error(format!("--plugin-dir: {why}")))?;
        plugins.push(Plugin::at(host, &directory, None)?);
    }
    Ok(plugins)
}

/// How a permission rule names all of a server's tools.
pub fn rule_for_server(name: &str) -> String {
    format!("mcp__{}", name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_"))
}

pub fn servers(situation: &Situation<'_>, layers: &Layers) -> Result<Vec<Server>, Error> {
    let host = situation.host;
    let state = host.json(&state_file(host))?;
    let projects = project_keys(host).map(|key| &state["projects"][key]);
    let in_projects = |key: &str| projects.iter().flat_map(|project| strings(&project[key])).collect::<Vec<_>>();
    let mut servers = Vec::new();
    if !situation.has_flag(&["--strict-mcp-config"]) {
        let rejected = [layers.listed("disabledMcpjsonServers"), in_projects("disabledMcpjsonServers")].concat();
        for directory in path::ancestors(&host.directory) {
            let shared = servers_in(&host.json(&path::join(directory, ".mcp.json"))?["mcpServers"]);
            servers.extend(shared.into_iter().filter(|server| !rejected.contains(&server.name)));
        }
        servers.extend(projects.iter().chain([&&state]).flat_map(|settings| servers_in(&settings["mcpServers"])));
        for plugin in plugins(situation, layers)? {
            let own = plugin.tables(host, ".mcp.json", "mcpServers")?;
            let named = |server: Server| Server { name: format!("plugin:{}:{}", plugin.name, server.name), ..server };
            servers.extend(own.iter().flat_map(servers_in).map(named));
        }
    }
    servers.extend(servers_in(&host.json(&path::join(MANAGED_DIRECTORY, "managed-mcp.json"))?["mcpServers"]));
    for given in situation.values(&["--mcp-config"]) {
        servers.extend(servers_in(&inline_or_file(given, host)?["mcpServers"]));
    }
    let (disabled, denied) = (in_projects("disabledMcpServers"), layers.listed("permissions.deny"));
    servers.retain(|server| !disabled.contains(&server.name));
    for server in &mut servers {
        let whole = rule_for_server(&server.name);
        let mut names = denied.iter().flat_map(|rule| [rule.as_str(), rule.trim_end_matches("__*")]);
        server.offers_no_tool = names.any(|name| Name::new(name).matches(&whole));
    }
    Ok(servers)
}

pub fn hooks(situation: &Situation<'_>, layers: &Layers) -> Result<Vec<Hook>, Error> {
    let (host, mut hooks) = (situation.host, Vec::new());
    for (layer, key) in layers.0.iter().flat_map(|layer| HELPERS.map(|key| (layer, key))) {
        let event = key.trim_end_matches(".command");
        hooks.extend(strings(layer.get(key).value).into_iter().map(|line| Hook { event: event.into(), line }));
    }
    if layers.is_on("disableAllHooks", Scope::Project) {
        // Only the administrator can turn off the administrator's.
        let are_off = layers.is_on("disableAllHooks", Scope::Managed);
        let managed = layers.0.iter().filter(|layer| layer.scope == Scope::Managed && !are_off);
        hooks.extend(managed.flat_map(|layer| hooks_in(&layer.value["hooks"])));
        return Ok(hooks);
    }
    hooks.extend(layers.0.iter().flat_map(|layer| hooks_in(&layer.value["hooks"])));
    for plugin in plugins(situation, layers)? {
        let placed = |hook: Hook| Hook { line: hook.line.replace("${CLAUDE_PLUGIN_ROOT}", &plugin.directory), ..hook };
        hooks.extend(plugin.tables(host, "hooks/hooks.json", "hooks")?.iter().flat_map(hooks_in).map(placed));
    }
    Ok(hooks)
}
