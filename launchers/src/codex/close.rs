//! The changes to Codex's settings that close each gap.

use boundary_protocol::path;
use serde_json::Value;

use super::layers::{self, Layers, own_directory, temporary_directory};
use super::{permissions, rules};
use crate::agent::{Change, Command, Gap, Need, Situation, Spot, Ways, admits, members};
use crate::error::Error;
use crate::import::Host;

/// For a user who has no profile yet.
const NEW_PROFILE: &str = "agent";
const PROJECT: &str = ":workspace_roots";

pub fn ways(gap: &Gap, situation: &Situation<'_>) -> Result<Ways, Error> {
    let (host, layers) = (situation.host, Layers::once_trusted(situation)?);
    let users = path::join(&own_directory(host), "config.toml");
    let mut editable = Vec::new();
    for file in std::iter::once(&users).chain(&layers.project_files) {
        editable.extend(layers::parse(file, host)?.map(|settings| (file.clone(), settings)));
    }
    let name = permissions::selected(&layers).unwrap_or(permissions::WORKSPACE);
    let files = Files { host, users, layers: &layers, editable, name, profile: &layers.merged["permissions"][name] };
    Ok(match gap {
        Gap::Variable(name) => {
            let keys = ["shell_environment_policy", "exclude"];
            vec![vec![Change::add(files.with(&keys), &keys, name.as_str())]]
        }
        Gap::Server(name) => vec![vec![files.switch_off_server(name)]],
        Gap::Command(name) => vec![
            files.ask_before(&rules::COMMANDS, |line| Command::new(line, false).name == *name)?,
            files.unset(&["approvals_reviewer"]),
        ],
        Gap::Need(Need::Shell) => vec![vec![files.set(&["features", "shell_snapshot"], false)]],
        _ if name.starts_with(':') => vec![files.start_profile()],
        Gap::NoSandbox => Vec::new(),
        Gap::Need(Need::TemporaryFiles) => {
            let directory = temporary_directory(host);
            let writable = files.give(&directory, "write");
            vec![vec![writable, files.set(&["shell_environment_policy", "set", "TMPDIR"], directory)]]
        }
        Gap::Read(spot) => {
            let minimal = if spot.is_stray { files.only_minimal() } else { Vec::new() };
            vec![files.unlist(spot), minimal, vec![files.give(&spot.path, "none")]]
        }
        Gap::Write(spot) if spot.by_tool && layers.has_reviewer() => vec![files.unset(&["approvals_reviewer"])],
        Gap::Write(spot) => vec![files.unlist(spot), vec![files.give(&spot.path, "read")]],
        Gap::Host { host, .. } if layers.has_proxy() => vec![files.unlist_host(host)?],
        Gap::Host { .. } | Gap::Socket => vec![vec![files.set_own(&["network", "enabled"], false)]],
        Gap::Need(Need::Read(place)) => vec![vec![files.give(place, "read")]],
        Gap::Need(Need::Write(place)) => vec![vec![files.give(place, "write")]],
        Gap::Need(Need::Repository(directory)) => vec![files.give_repository(directory)],
        Gap::Need(Need::Host(host)) => vec![vec![
            files.set_own(&["network", "enabled"], true),
            files.set_own(&["network", "domains", host.rsplit_once(':').map_or(host, |(name, _)| name)], "allow"),
            files.set(&["features", "network_proxy"], true),
        ]],
    })
}

struct Files<'a> {
    host: &'a Host,
    users: String,
    layers: &'a Layers,
    /// The user's and the project's, the weakest first.
    editable: Vec<(String, Value)>,
    /// Of the profile in force.
    name: &'a str,
    profile: &'a Value,
}

impl Files<'_> {
    /// The file whose value counts.
    fn with(&self, keys: &[&str]) -> &str {
        let has = |settings: &Value| !keys.iter().fold(settings, |value, key| &value[key]).is_null();
        self.editable.iter().rfind(|(_, settings)| has(settings)).map_or(&self.users, |(file, _)| file)
    }

    fn set(&self, keys: &[&str], value: impl Into<Value>) -> Change {
        Change::set(self.with(keys), keys, value)
    }

    fn unset(&self, keys: &[&str]) -> Vec<Change> {
        self.editable.iter().map(|(file, _)| Change::unset(file, keys)).collect()
    }

    fn set_own(&self, keys: &[&str], value: impl Into<Value>) -> Change {
        self.set(&[&["permissions", self.name], keys].concat(), value)
    }

    fn unset_own(&self, keys: &[&str]) -> Vec<Change> {
        self.unset(&[&["permissions", self.name], keys].concat())
    }

    fn switch_off_server(&self, name: &str) -> Change {
        match name.split_once('/').filter(|(plugin, _)| plugin.contains('@')) {
            Some((plugin, server)) => self.set(&["plugins", plugin, "mcp_servers", server, "enabled"], false),
            None => Change::set(self.with(&["mcp_servers", name]), &["mcp_servers", name, "enabled"], false),
        }
    }

    /// Rewrites each rule that allows something unwanted.
    fn ask_before(&self, sort: &rules::Sort, is_unwanted: impl Fn(&str) -> bool) -> Result<Vec<Change>, Error> {
        let mut changes = Vec::new();
        let files = std::iter::once(&self.users).chain(&self.layers.project_files);
        for directory in files.filter_map(|file| path::parent(file)) {
            for rule in rules::allowing(self.host, directory, sort)? {
                if is_unwanted(&rule.line) {
                    changes.push(Change::rewrite(&rule.file, &rule.text, rule.asking));
                }
            }
        }
        Ok(changes)
    }

    /// Less the files that decide what git runs. In a linked worktree's directory, `commondir` says where those are.
    fn give_repository(&self, directory: &str) -> Vec<Change> {
        let is_worktrees = self.host.exists(&path::join(directory, "commondir"));
        let guarded = if is_worktrees { ["commondir", "gitdir"] } else { ["config", "hooks"] };
        let mut changes = vec![self.give(directory, "write")];
        changes.extend(guarded.map(|name| self.give(&path::join(directory, name), "read")));
        changes
    }

    /// One that equals `workspace-write`. A profile counts only without the older keys, and only if it is selected.
    fn start_profile(&self) -> Vec<Change> {
        let own = |keys: &[&str], value: Value| {
            Change::set(&self.users, &[&["permissions", NEW_PROFILE], keys].concat(), value)
        };
        // A project's file must not select a profile that only this user has, nor leave the user's with none selected.
        let projects = self.editable.iter().filter(|(file, _)| *file != self.users);
        let mut changes: Vec<Change> =
            projects.map(|(file, _)| Change::unset(file, &["default_permissions"])).collect();
        changes.push(Change::set(&self.users, &["default_permissions"], NEW_PROFILE));
        changes.extend(self.unset(&["sandbox_mode"]));
        changes.extend(self.unset(&["sandbox_workspace_write"]));
        changes.push(own(&["filesystem", ":root"], "read".into()));
        changes.push(own(&["filesystem", ":slash_tmp"], "write".into()));
        changes.push(own(&["filesystem", PROJECT, "."], "write".into()));
        if self.layers.merged["sandbox_workspace_write"]["network_access"] == true {
            changes.push(own(&["network", "enabled"], true.into()));
        }
        changes
    }

    /// What lies in the project is named for every project.
    fn give(&self, place: &str, access: &str) -> Change {
        match path::below(place, &self.host.directory) {
            Some("") => self.set_own(&["filesystem", PROJECT, "."], access),
            Some(rest) => self.set_own(&["filesystem", PROJECT, rest], access),
            None => self.set_own(&["filesystem", &self.host.spelt(place)], access),
        }
    }

    fn only_minimal(&self) -> Vec<Change> {
        let mut changes = self.unset_own(&["filesystem", ":root"]);
        changes.extend(self.unset_own(&["filesystem", "/"]));
        if self.profile["extends"].as_str().is_some_and(|parent| parent.starts_with(':')) {
            changes.extend(self.unset_own(&["extends"]));
            changes.push(self.give(&self.host.directory, "write"));
        }
        changes.push(self.set_own(&["filesystem", ":minimal"], "read"));
        changes
    }

    /// Takes out what opens a stray place.
    fn unlist(&self, spot: &Spot) -> Vec<Change> {
        let opens = |key: &str| {
            let place = match key {
                ":slash_tmp" => Some("/tmp".into()),
                ":tmpdir" => self.host.directory_in("TMPDIR"),
                _ => self.host.absolute(key, "/").ok().filter(|place| key.starts_with(['/', '~']) && place != "/"),
            };
            place.is_some_and(|place| place != self.host.directory && path::below(&spot.path, &place).is_some())
        };
        let open = members(&self.profile["filesystem"]).filter(|(_, access)| *access == "read" || *access == "write");
        let unwanted = open.filter(|(key, _)| spot.is_stray && opens(key.as_str()));
        unwanted.flat_map(|(key, _)| self.unset_own(&["filesystem", key])).collect()
    }

    fn unlist_host(&self, host: &str) -> Result<Vec<Change>, Error> {
        let mut changes = self.ask_before(&rules::HOSTS, |entry| admits(entry, host))?;
        for keys in [&["permissions", self.name, "network", "domains"][..], &["features", "network_proxy", "domains"]] {
            let entries = members(keys.iter().fold(&self.layers.merged, |value, key| &value[key]));
            let unwanted = entries.filter(|(entry, verb)| *verb == "allow" && admits(entry, host));
            changes.extend(unwanted.flat_map(|(entry, _)| self.unset(&[keys, &[entry]].concat())));
        }
        Ok(changes)
    }
}
