//! The changes to Claude Code's settings that close each gap.

use boundary_protocol::path;
use boundary_protocol::pattern::Pattern;
use serde_json::{Value, json};

use super::extensions::rule_for_server;
use super::layers::{Layer, Layers, Scope, own_directory};
use super::profile::{self, AUTO, BYPASS};
use crate::agent::{ANY_COMMAND, Change, Gap, Need, Situation, Spot, Ways, admits};
use crate::error::Error;
use crate::import::Host;

const PLACES: [&str; 3] =
    ["sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite", "permissions.additionalDirectories"];
/// The sandbox's way to its proxy.
const PROXY_SOCKETS: [&str; 2] = ["/tmp/claude-http-*", "/tmp/claude-socks-*"];

pub fn ways(gap: &Gap, situation: &Situation<'_>) -> Result<Ways, Error> {
    let host = situation.host;
    let files = Files { host, layers: Layers::read(host)?, users: path::join(&own_directory(host), "settings.json") };
    let asks_nobody = [AUTO, BYPASS].contains(&profile::mode(situation, &files.layers).as_str());
    // No rule can say "outside the project", so a person has to be asked. Sandboxed commands still run unasked.
    let mut ask_person = Vec::new();
    if asks_nobody {
        ask_person.push(files.set("permissions.defaultMode", "acceptEdits"));
        ask_person.push(files.set("sandbox.autoAllowBashIfSandboxed", true));
    }
    Ok(match gap {
        Gap::NoSandbox => vec![vec![files.set("sandbox.enabled", true), files.set("sandbox.failIfUnavailable", true)]],
        Gap::Read(spot) if spot.is_stray => {
            let hide = if spot.by_tool { files.deny("Read", &spot.path) } else { files.hide(&spot.path) };
            vec![files.unlist(spot, "Read"), files.block_reads(spot), hide]
        }
        Gap::Read(spot) => vec![files.unlist(spot, "Read"), files.deny("Read", &spot.path), files.hide(&spot.path)],
        Gap::Write(spot) if spot.is_stray && spot.by_tool => {
            vec![files.unlist(spot, "Edit"), ask_person, files.deny("Edit", &spot.path)]
        }
        Gap::Write(spot) => vec![files.unlist(spot, "Edit"), files.deny("Edit", &spot.path)],
        Gap::Variable(name) => {
            vec![vec![files.add("sandbox.credentials.envVars", json!({"name": name, "mode": "deny"}))]]
        }
        Gap::Host { host, by_tool } => {
            let strict = vec![files.set("sandbox.network.strictAllowlist", true)];
            let no_fetch = by_tool.then(|| files.add("permissions.deny", "WebFetch"));
            vec![files.unlist_host(host), ask_person, strict, no_fetch.into_iter().collect()]
        }
        Gap::Socket => vec![files.unset("sandbox.network.allowAllUnixSockets")],
        Gap::Command(name) => {
            let is_exempt = |rule: &str, _: &Layer| {
                name != ANY_COMMAND && profile::matching(rule).split(' ').next() == name.split(' ').next()
            };
            let no_retry = vec![files.set("sandbox.allowUnsandboxedCommands", false)];
            vec![files.remove("sandbox.excludedCommands", is_exempt), no_retry]
        }
        Gap::Server(name) => vec![vec![files.add("permissions.deny", rule_for_server(name))]],
        Gap::Need(Need::Read(place)) => vec![vec![files.add("sandbox.filesystem.allowRead", host.spelt(place))]],
        Gap::Need(Need::Write(place) | Need::Repository(place)) => {
            vec![vec![files.add("sandbox.filesystem.allowWrite", host.spelt(place))]]
        }
        Gap::Need(Need::Host(host)) => vec![vec![files.add("sandbox.network.allowedDomains", host.as_str())]],
        Gap::Need(Need::TemporaryFiles | Need::Shell) => Vec::new(),
    })
}

struct Files<'a> {
    host: &'a Host,
    layers: Layers,
    users: String,
}

fn split(keys: &str) -> Vec<&str> {
    keys.split('.').collect()
}

impl Files<'_> {
    fn editable(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.layers.0.iter().filter(|layer| layer.scope != Scope::Managed)
    }

    /// In the file whose value counts.
    fn set(&self, keys: &str, value: impl Into<Value>) -> Change {
        let strongest = self.editable().rfind(|layer| !layer.get(keys).is_missing());
        Change::set(strongest.map_or(&self.users, |layer| &layer.file), &split(keys), value)
    }

    fn unset(&self, keys: &str) -> Vec<Change> {
        self.editable().map(|layer| Change::unset(&layer.file, &split(keys))).collect()
    }

    fn add(&self, keys: &str, item: impl Into<Value>) -> Change {
        Change::add(&self.users, &split(keys), item)
    }

    fn remove(&self, keys: &str, is_unwanted: impl Fn(&str, &Layer) -> bool) -> Vec<Change> {
        let mut changes = Vec::new();
        for layer in self.editable() {
            let items = layer.get(keys).items();
            let unwanted = items.iter().filter_map(|item| item.text().ok()).filter(|item| is_unwanted(item, layer));
            changes.extend(unwanted.map(|item| Change::remove(&layer.file, &split(keys), item)));
        }
        changes
    }

    /// Takes out what opens a stray place. For one that a rule singles out, only an entry for that very place.
    fn unlist(&self, spot: &Spot, tool: &str) -> Vec<Change> {
        let opens = |absolute: Result<String, &str>| {
            let Ok(absolute) = absolute else { return false };
            let entry = absolute.trim_end_matches("/**");
            let is_project = entry == self.host.directory;
            entry == spot.path || (spot.is_stray && !is_project && Pattern::new(entry).contains(&spot.path))
        };
        let is_opening_rule =
            |rule: &str, layer: &Layer| match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
                Some((name, written)) => {
                    ["Edit", "Write", tool].contains(&name) && opens(layer.path_in_rule(written, self.host))
                }
                None => spot.is_stray && spot.by_tool && (rule == tool || (tool == "Edit" && rule == "Write")),
            };
        let mut changes = self.remove("permissions.allow", is_opening_rule);
        for keys in &PLACES[usize::from(tool != "Read")..] {
            let base = |layer: &Layer| {
                if keys.starts_with("sandbox") { layer.base.clone() } else { self.host.directory.clone() }
            };
            changes.extend(self.remove(keys, |entry, layer| opens(self.host.absolute(entry, &base(layer)))));
        }
        changes.extend(self.unset("sandbox.filesystem.disabled"));
        changes
    }

    fn unlist_host(&self, host: &str) -> Vec<Change> {
        let is_opening_rule = |rule: &str, _: &Layer| {
            let domain = rule.strip_prefix("WebFetch(domain:");
            rule == "WebFetch" || domain.is_some_and(|rest| admits(rest.trim_end_matches(')'), host))
        };
        let mut changes = self.remove("sandbox.network.allowedDomains", |entry, _| admits(entry, host));
        changes.extend(self.remove("permissions.allow", is_opening_rule));
        changes
    }

    /// That setting hides the homes from commands too. What is in /tmp changes daily, so it goes as a whole.
    fn block_reads(&self, spot: &Spot) -> Vec<Change> {
        let mut changes = vec![self.set("permissions.blockReadsOutsideWorkingDirectories", true)];
        if !spot.by_tool {
            changes.push(self.add("sandbox.filesystem.denyRead", "/tmp"));
            changes.extend(PROXY_SOCKETS.map(|socket| self.add("sandbox.filesystem.allowRead", socket)));
        }
        changes
    }

    fn hide(&self, place: &str) -> Vec<Change> {
        vec![self.add("sandbox.filesystem.denyRead", self.host.spelt(place))]
    }

    /// Such a rule binds commands too. A secret's name in one project is likely to be one in the next.
    fn deny(&self, tool: &str, place: &str) -> Vec<Change> {
        if path::below(&self.host.directory, place).is_some() {
            return Vec::new();
        }
        let written = match (path::below(place, &self.host.directory), self.host.spelt(place)) {
            (Some(rest), _) if tool == "Read" => format!("./{rest}"),
            (_, spelt) if spelt.starts_with('/') => format!("/{spelt}"),
            (_, spelt) => spelt,
        };
        let escaped: String =
            written.chars().flat_map(|it| "*?[]()\\".contains(it).then_some('\\').into_iter().chain([it])).collect();
        vec![self.add("permissions.deny", format!("{tool}({escaped})"))]
    }
}
