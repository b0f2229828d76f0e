//! OpenCode's settings: what they open, how it is started under them, and what closes each gap.

use std::collections::BTreeSet;

use boundary_protocol::path;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};

use crate::agent::{
    Change, Gap, Hook, Launch, PROMPT, Profile, Role, Setup, Situation, Ways, items, members, servers_in,
};
use crate::error::Error;
use crate::import::{Host, merge};

const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// It runs whatever lies in these.
const CODE_DIRECTORIES: [&str; 4] = ["plugin", "plugins", "tool", "tools"];
const SWITCHES: [&str; 5] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    // OpenCode never asks whether a project is trusted, so none is.
    "OPENCODE_DISABLE_PROJECT_CONFIG",
];

fn own_directory(host: &Host) -> String {
    path::join(&host.directory_in("XDG_CONFIG_HOME").unwrap_or_else(|| path::join(&host.home, ".config")), "opencode")
}

/// The weakest first.
fn directories(host: &Host) -> Vec<String> {
    let root = host.repository();
    let mut project: Vec<&str> =
        path::ancestors(&host.directory).take_while(|above| above.len() >= root.len()).collect();
    project.reverse();
    let hidden = project.iter().map(|directory| path::join(directory, ".opencode"));
    let project = project.iter().map(|&directory| directory.into()).chain(hidden);
    [own_directory(host)].into_iter().chain(project).chain(further_directories(host)).collect()
}

/// The user's too, though they are stronger than a project's.
fn further_directories(host: &Host) -> impl Iterator<Item = String> {
    [path::join(&host.home, ".opencode")].into_iter().chain(host.directory_in("OPENCODE_CONFIG_DIR"))
}

fn files(host: &Host) -> Vec<String> {
    let all = directories(host).into_iter().flat_map(|directory| NAMES.map(|name| path::join(&directory, name)));
    [path::join(&own_directory(host), "config.json")].into_iter().chain(all).filter(|file| host.exists(file)).collect()
}

/// OpenCode loads such a file even when it is told to leave the project's out.
fn is_users(host: &Host, file: &str) -> bool {
    further_directories(host).chain([own_directory(host)]).any(|directory| path::parent(file) == Some(&directory))
}

fn merged(host: &Host, files: &[String]) -> Result<Value, Error> {
    let mut settings = json!({});
    for file in files.iter().chain(&host.directory_in("OPENCODE_CONFIG")) {
        merge::replacing_lists(&mut settings, host.table(file)?);
    }
    Ok(settings)
}

/// The strongest file that has a key, or else the user's.
fn file_with(host: &Host, keys: &[&str]) -> String {
    let has =
        |file: &&String| host.json(file).is_ok_and(|all| !keys.iter().fold(&all, |value, key| &value[key]).is_null());
    let (files, own) = (files(host), own_directory(host));
    let users = files.iter().rfind(|file| path::parent(file) == Some(&own));
    files.iter().rfind(has).or(users).cloned().unwrap_or_else(|| path::join(&own, NAMES[0]))
}

pub fn profile(situation: &Situation<'_>) -> Result<Profile, Error> {
    let host = situation.host;
    let settings = merged(host, &files(host))?;
    let mut hooks = Vec::new();
    let hidden = directories(host).into_iter().filter(|directory| directory.ends_with("opencode"));
    for directory in &hidden.chain(further_directories(host)).collect::<BTreeSet<_>>() {
        let code = CODE_DIRECTORIES.iter().flat_map(|name| host.entries(&path::join(directory, name)));
        let lines = code.filter_map(|file| Some(shlex::try_quote(&file).ok()?.into_owned()));
        hooks.extend(lines.map(|line| Hook { event: "plugin".into(), line }));
    }
    let opened = members(&settings["permission"]["external_directory"]).filter(|(_, verb)| *verb == "allow");
    let opened = opened.map(|(entry, _)| entry.replace("$HOME", "~"));
    let places = opened.filter_map(|entry| host.absolute(entry.trim_end_matches(['*', '/']), &host.directory).ok());
    let agent = situation.value(&["--agent"]).or(settings["default_agent"].as_str());
    let usual = [&own_directory(host), &host.directory].map(|directory| path::join(directory, NAMES[0]));
    Ok(Profile {
        mode: agent.unwrap_or("build").into(),
        own: vec![own_directory(host), path::join(&host.home, ".local/share/opencode"), "/tmp/opencode".into()],
        settings: usual.into_iter().chain(files(host)).collect::<BTreeSet<_>>().into_iter().collect(),
        places: places.collect(),
        servers: servers_in(&settings["mcp"]),
        hooks,
        ..Profile::default()
    })
}

/// It runs a project's plugins whatever its flags and switches say. This is a place that has or names some.
fn projects_plugins(host: &Host) -> Result<Option<String>, Error> {
    for directory in path::ancestors(&host.directory).filter(|&above| above != host.home) {
        let hidden = path::join(directory, ".opencode");
        for code in ["plugin", "plugins"].map(|name| path::join(&hidden, name)) {
            if !host.entries(&code).is_empty() {
                return Ok(Some(code));
            }
        }
        for file in NAMES.iter().flat_map(|name| [path::join(directory, name), path::join(&hidden, name)]) {
            let settings = host.json(&file)?;
            if ["plugin", "plugins"].iter().any(|key| !items(&settings[key]).is_empty()) {
                return Ok(Some(file));
            }
        }
    }
    Ok(None)
}

/// As the project writes it. OpenCode would fill in any file or variable that it names, and quote that in an error.
fn projects_setting(host: &Host, key: &str) -> Result<Option<String>, Error> {
    let mut found = None;
    for file in files(host).iter().filter(|file| !is_users(host, file)) {
        let text = host.read(file)?.unwrap_or_default();
        let root = CstRootNode::parse(&text, &Default::default()).ok();
        let Some(written) = root.as_ref().and_then(|root| root.object_value()?.get(key)?.value()) else { continue };
        let written = written.to_string().replace("{file:", "{ file:");
        if written.replace("{env:HOME}", "~").contains("{env:") {
            return Err(Error(format!(
                "`{key}` in {file} takes a variable of this host's, so OpenCode is not started"
            )));
        }
        if found.replace(written).is_some() {
            return Err(Error(format!("`{key}` is in {file} and in another of the project's files; keep it in one")));
        }
    }
    Ok(found)
}

pub fn launch(situation: &Situation<'_>, setup: &Setup<'_>) -> Result<Launch, Error> {
    let (host, mut launch) = (situation.host, Launch::default());
    if let Some(place) = projects_plugins(host)? {
        return Err(Error(format!(
            "OpenCode would run the plugins in {place} on this host, so it is not started. Check it from a directory \
             that has none"
        )));
    }
    if host.variable("OPENCODE_CONFIG_CONTENT").is_some() {
        return Err(Error("the settings in OPENCODE_CONFIG_CONTENT cannot be checked; put them in a file".into()));
    }
    launch.add(["run", PROMPT, "--pure", "--model", "boundary/boundary", "--title", "boundary"]);
    launch.add(situation.flags);
    if matches!(setup.role, Role::Command) && !situation.has_flag(&["--auto"]) {
        launch.add(["--auto"]);
    }
    let options = json!({"baseURL": format!("{}/v1", setup.url)});
    let mut ours = json!({
        "provider": {"boundary": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"boundary": {}}}},
        "enabled_providers": ["boundary"],
        // Otherwise a call that would ask ends the run.
        "experimental": {"continue_loop_on_deny": true},
        "formatter": false,
        "lsp": false,
        "share": "disabled",
        "snapshot": false,
    });
    let users: Vec<String> = files(host).into_iter().filter(|file| is_users(host, file)).collect();
    for (name, _) in members(&merged(host, &users)?["mcp"]) {
        ours["mcp"][name]["enabled"] = false.into();
    }
    // The last rule that matches wins, so they are handed on as they are written.
    let mut content = ours.to_string();
    for key in ["agent", "permission"] {
        let written = projects_setting(host, key)?;
        content.insert_str(1, &written.map(|written| format!("\"{key}\":{written},")).unwrap_or_default());
    }
    launch.set("OPENCODE_CONFIG_CONTENT", &content);
    launch.set("OPENCODE_DB", ":memory:");
    SWITCHES.iter().for_each(|name| launch.set(name, "1"));
    Ok(launch)
}

pub fn close(gap: &Gap, situation: &Situation<'_>) -> Result<Ways, Error> {
    let host = situation.host;
    let file = file_with(host, &["permission"]);
    let set = |keys: &[&str], verb: &str| vec![vec![Change::set(&file, &[&["permission"], keys].concat(), verb)]];
    Ok(match gap {
        Gap::Read(spot) | Gap::Write(spot) if spot.by_tool => match path::below(&spot.path, &host.directory) {
            Some(rest) if matches!(gap, Gap::Read(_)) => set(&["read", &format!("*{rest}")], "deny"),
            Some(_) => Vec::new(),
            None => set(&["external_directory"], "deny"),
        },
        Gap::Host { by_tool: true, .. } => set(&["webfetch"], "ask"),
        Gap::Command(_) => set(&["bash"], "ask"),
        Gap::Server(name) => {
            vec![vec![Change::set(&file_with(host, &["mcp", name]), &["mcp", name, "enabled"], false)]]
        }
        _ => Vec::new(),
    })
}
