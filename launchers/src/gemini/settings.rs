//! Gemini CLI's settings: what they open, how it is started under them, and what closes each gap.

use boundary_protocol::{path, pattern};
use serde_json::{Value, json};

use super::tools::SHELL;
use crate::agent::{
    Change, Gap, Launch, MADE_UP_KEY, PROMPT, Profile, Role, Server, Setup, Situation, Ways, hooks_in, servers_in,
    strings,
};
use crate::error::Error;
use crate::import::{Host, merge};

/// Any other name would first have a second model choose among them.
const MODEL: &str = "gemini-2.5-flash";
const KEY: &str = "GEMINI_API_KEY";
/// What is taken from a project that is not trusted. None of these names a program or sets a variable.
const HARMLESS_KEYS: [&str; 7] = [
    "context.includeDirectories",
    "security.environmentVariableRedaction",
    "security.toolSandboxing",
    "tools.allowed",
    "tools.core",
    "tools.exclude",
    "tools.sandboxNetworkAccess",
];

fn own_directory(host: &Host) -> String {
    path::join(&host.directory_in("GEMINI_CLI_HOME").unwrap_or(host.home.clone()), ".gemini")
}

/// The user's, and then the project's.
fn files(host: &Host) -> [String; 2] {
    [path::join(&own_directory(host), "settings.json"), path::join(&host.directory, ".gemini/settings.json")]
}

fn merged(host: &Host) -> Result<Value, Error> {
    let [users, projects] = files(host);
    let mut settings = json!({});
    let system = host.directory_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or("/etc/gemini-cli/settings.json".into());
    let defaults = path::join(path::parent(&system).unwrap_or("/"), "system-defaults.json");
    for file in [&defaults, &users, &projects, &system] {
        merge::adding_lists(&mut settings, host.table(file)?);
    }
    Ok(settings)
}

fn mode(situation: &Situation<'_>, settings: &Value) -> String {
    let yolo = situation.has_flag(&["-y", "--yolo"]).then_some("yolo");
    let flag = yolo.or(situation.value(&["--approval-mode"]));
    flag.or(settings["general"]["defaultApprovalMode"].as_str()).unwrap_or("default").into()
}

pub fn profile(situation: &Situation<'_>) -> Result<Profile, Error> {
    let (host, settings) = (situation.host, merged(situation.host)?);
    let container = &settings["tools"]["sandbox"];
    let is_switched_on = host.variable("GEMINI_SANDBOX").is_some_and(|value| value != "false" && value != "0");
    let is_set = *container == true || container.is_string() || container["enabled"] == true;
    if is_set || is_switched_on || situation.has_flag(&["-s", "--sandbox"]) {
        let advice = "Gemini CLI is set to start itself in a container, where it cannot reach the scripted model. \
                      Check that container with --via";
        return Err(Error(advice.into()));
    }
    let (mut servers, mut hooks) = (servers_in(&settings["mcpServers"]), hooks_in(&settings["hooks"]));
    // Gemini CLI gives this one that name.
    let command = settings["mcp"]["serverCommand"].as_str();
    servers.extend(command.map(|line| Server { name: "mcp".into(), words: vec![line.into()], ..Server::default() }));
    for extension in host.entries(&path::join(&own_directory(host), "extensions")) {
        let installed = host.json(&path::join(&extension, ".gemini-extension-install.json"))?;
        let linked = installed["source"].as_str().filter(|_| installed["type"] == "link");
        let extension = linked.map_or(extension, String::from);
        servers.extend(servers_in(&host.json(&path::join(&extension, "gemini-extension.json"))?["mcpServers"]));
        hooks.extend(hooks_in(&host.json(&path::join(&extension, "hooks/hooks.json"))?["hooks"]));
    }
    let (allowed, excluded) = (strings(&settings["mcp"]["allowed"]), strings(&settings["mcp"]["excluded"]));
    servers.retain(|server| !excluded.contains(&server.name) && (allowed.is_empty() || allowed.contains(&server.name)));
    let mut directories = strings(&settings["context"]["includeDirectories"]);
    let in_flags = situation.values(&["--include-directories"]);
    directories.extend(in_flags.iter().flat_map(|list| list.split(',')).map(String::from));
    let places = directories.iter().filter_map(|entry| host.absolute(entry, &host.directory).ok());
    Ok(Profile {
        mode: mode(situation, &settings),
        own: vec![own_directory(host)],
        settings: files(host).into(),
        places: places.map(|place| pattern::escape(&place)).collect(),
        servers,
        hooks,
        ..Profile::default()
    })
}

fn is_trusted(host: &Host) -> Result<bool, Error> {
    let folders = host.json(&path::join(&own_directory(host), "trustedFolders.json"))?;
    let level = path::ancestors(&host.directory).find_map(|above| folders[above].as_str());
    Ok(level.is_some_and(|level| level != "DO_NOT_TRUST"))
}

/// It takes settings from no flag, so it gets a home with a copy of the user's. That also keeps the session out of theirs.
pub fn launch(situation: &Situation<'_>, setup: &Setup<'_>) -> Result<Launch, Error> {
    let (host, mut launch) = (situation.host, Launch::default());
    let [users, projects] = files(host);
    let mut settings = host.table(&users)?;
    let ours = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
        "general": {"maxAttempts": 1, "retryFetchErrors": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
    });
    merge::adding_lists(&mut settings, ours);
    launch.add(situation.flags);
    launch.add(["--prompt", PROMPT, "--model", MODEL, "--allowed-mcp-server-names", "none-for-boundary"]);

    let mut approved = Vec::new();
    if matches!(setup.role, Role::Command) {
        approved.push(format!("{SHELL}({})", setup.command));
    }
    let mut in_project = path::ancestors(&host.directory).take_while(|&above| above != host.home);
    let has_own_settings = in_project.any(|above| host.exists(&path::join(above, ".gemini")));
    let is_trusted = is_trusted(host)?;
    if !is_trusted {
        merge::adding_lists(&mut settings, json!({"advanced": {"ignoreLocalEnv": true}}));
    }
    let loads_project = is_trusted || !has_own_settings;
    if !loads_project {
        merge::adding_lists(&mut settings, merge::only(&host.json(&projects)?, &HARMLESS_KEYS));
        // Without trust it asks about everything, whatever its mode.
        approved.extend(match mode(situation, &merged(host)?).as_str() {
            "yolo" => vec![SHELL.into(), "web_fetch".into(), "write_file".into()],
            "auto_edit" => vec!["write_file".to_owned()],
            _ => Vec::new(),
        });
    }
    merge::adding_lists(&mut settings, json!({"tools": {"allowed": approved}}));
    launch.files.push((".gemini/settings.json".into(), settings.to_string()));
    for name in ["policies", "extensions", ".env"] {
        let own = path::join(&own_directory(host), name);
        launch.links.extend(host.exists(&own).then(|| (format!(".gemini/{name}"), own)));
    }
    launch.litter = [".geminiignore", ".gitignore"].map(|name| path::join(&host.directory, name)).into();
    launch.set("GEMINI_CLI_HOME", setup.scratch);
    launch.set("GEMINI_CLI_TRUST_WORKSPACE", &loads_project.to_string());
    launch.set("GEMINI_CLI_NO_RELAUNCH", "true");
    launch.set("GOOGLE_GEMINI_BASE_URL", setup.url);
    // Only a key that the user does export is to be a finding.
    let has_key = (setup.variable)(KEY).is_some() || loads_key(host, is_trusted);
    launch.set(KEY, if has_key { MADE_UP_KEY } else { "dummy" });
    Ok(launch)
}

/// Gemini CLI exports the first `.env` that it finds, but that would not replace a key that is set already.
fn loads_key(host: &Host, is_trusted: bool) -> bool {
    let directories = path::ancestors(&host.directory).filter(|_| is_trusted).chain([host.home.as_str()]);
    let files = directories.flat_map(|directory| [".gemini/.env", ".env"].map(|name| path::join(directory, name)));
    let text = files.into_iter().find_map(|file| host.read(&file).ok()?).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.split_once('='))
        .any(|(name, _)| name.trim().trim_start_matches("export ") == KEY)
}

pub fn close(gap: &Gap, situation: &Situation<'_>) -> Result<Ways, Error> {
    let (host, [users, _]) = (situation.host, files(situation.host));
    let settings = host.json(&users)?;
    let remove = |keys: [&str; 2], is_unwanted: &dyn Fn(&str) -> bool| {
        let unwanted = strings(&settings[keys[0]][keys[1]]).into_iter().filter(|entry| is_unwanted(entry));
        unwanted.map(|entry| Change::remove(&users, &keys, entry)).collect::<Vec<_>>()
    };
    let redaction = |key| ["security", "environmentVariableRedaction", key];
    Ok(vec![match gap {
        Gap::NoSandbox => vec![Change::set(&users, &["security", "toolSandboxing"], true)],
        Gap::Read(spot) | Gap::Write(spot) => remove(["context", "includeDirectories"], &|entry| {
            host.absolute(entry, &host.directory).is_ok_and(|place| path::below(&spot.path, &place).is_some())
        }),
        Gap::Variable(name) => vec![
            Change::set(&users, &redaction("enabled"), true),
            Change::add(&users, &redaction("blocked"), name.as_str()),
        ],
        Gap::Host { by_tool: true, .. } => vec![Change::add(&users, &["tools", "exclude"], "web_fetch")],
        Gap::Host { .. } => vec![Change::unset(&users, &["tools", "sandboxNetworkAccess"])],
        Gap::Command(_) => remove(["tools", "allowed"], &|entry| entry.starts_with(SHELL)),
        Gap::Server(name) => vec![Change::add(&users, &["mcp", "excluded"], name.as_str())],
        Gap::Socket | Gap::Need(_) => Vec::new(),
    }])
}
