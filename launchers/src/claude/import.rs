//! Claude Code: its `sandbox` settings, and the permission rules that it also applies to commands.

use boundary_protocol::path;

use super::layers::{Layer, Layers, Locks, PATH_LISTS, Scope, temporary_directory};
use crate::error::Error;
use crate::import::{Claims, Domain, Domains, Host, Place, Setting, Translation};
use crate::srt::policy::{self, Policy};
use crate::srt::protected::Protection;

/// Kept read-only in the project, beside what sandbox-runtime protects.
const OWN_FILES: [&str; 4] =
    [".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".claude/skills"];

pub fn translate(host: &Host) -> Result<Translation, Error> {
    let layers = Layers::read(host)?;
    let locks = Locks::of(&layers);
    let mut claims = Claims::default();
    claims.files.extend(layers.0.iter().map(|layer| layer.file.clone()));
    warn_if_off(&layers, &locks, &mut claims);
    let mut policy = own_writes(host, &mut claims);
    let mut domains = Domains::default();
    // The managed files come first, because a project cannot reopen what they hide.
    let mut managed_denials = Vec::new();
    for layer in layers.0.iter().rev() {
        let mut reader = Reader { layer, host, claims: &mut claims };
        reader.add_denials(&mut policy, &mut domains);
        if layer.scope == Scope::Managed {
            managed_denials.clone_from(&policy.deny_read);
        }
        reader.add_grants(&mut policy, &mut domains, &locks, &managed_denials);
        skip_the_rest(layer, &mut claims);
    }

    match layers.last("sandbox.filesystem.disabled", locks.files).filter(Setting::is_on) {
        Some(disabled) => claims.skip(disabled, "it turns off every rule on files"),
        None => {
            policy.protect(&OWN_FILES.map(|name| path::join(&host.directory, name)), &mut claims);
            policy.claim_allow_only(&Protection::USUAL, host, &mut claims);
        }
    }
    domains.claim(&mut claims);
    policy::claim_sockets(layers.is_on("sandbox.network.allowAllUnixSockets", locks.settings), &mut claims);
    claims.finish("claude", host)
}

fn warn_if_off(layers: &Layers, locks: &Locks, claims: &mut Claims) {
    let cause = match layers.last("sandbox.enabled", Scope::Project) {
        Some(enabled) if enabled.is_on() || layers.is_on("sandbox.enabled", locks.settings) => return,
        Some(enabled) => format!("{enabled} is not true"),
        None => "no settings file has sandbox.enabled".to_owned(),
    };
    claims.warnings.push(format!("{cause}, so commands run with no sandbox and this spec will fail"));
}

fn own_writes(host: &Host, claims: &mut Claims) -> Policy {
    let mut policy = Policy::default();
    // sandbox-runtime alone leaves it writable.
    let logs = path::join(&host.home, ".claude/debug");
    if host.exists(&logs) {
        policy.deny_write.extend(Place::named(&logs, "always protected"));
    }
    let temporary = Place::named(&temporary_directory(host), "Claude Code's temporary directory");
    policy.made_at_start.extend(claims.keep("TMPDIR", temporary));
    let directory = Place::named(&host.directory, "the working directory");
    policy.allow_write.extend(claims.keep("the working directory", directory));
    if let Some(git) = host.shared_git_directory() {
        policy.allow_write.extend(Place::named(&git, "the repository of this worktree"));
        policy.protect(&["hooks", "config"].map(|name| path::join(&git, name)), claims);
    }
    policy
}

fn skip_the_rest(layer: &Layer, claims: &mut Claims) {
    // The last two decide when Claude Code asks or starts, and not what a sandboxed command can reach.
    let top = ["enabled", "filesystem", "network", "credentials", "autoAllowBashIfSandboxed", "failIfUnavailable"];
    let files = [PATH_LISTS.as_slice(), &["disabled", "allowManagedReadPathsOnly"]].concat();
    let network =
        ["allowedDomains", "deniedDomains", "allowAllUnixSockets", "allowManagedDomainsOnly", "strictAllowlist"];
    claims.skip_all_but(&layer.get("sandbox"), &top);
    claims.skip_all_but(&layer.get("sandbox.filesystem"), &files);
    claims.skip_all_but(&layer.get("sandbox.network"), &network);
    let block = layer.get("permissions.blockReadsOutsideWorkingDirectories");
    if block.is_on() {
        claims.skip(block, "no rule corresponds to it");
    }
}

/// Reads the lists of one file.
struct Reader<'a> {
    layer: &'a Layer,
    host: &'a Host,
    claims: &'a mut Claims,
}

impl Reader<'_> {
    fn add_denials(&mut self, policy: &mut Policy, domains: &mut Domains) {
        policy.deny_read.extend(self.listed("sandbox.filesystem.denyRead"));
        policy.deny_write.extend(self.listed("sandbox.filesystem.denyWrite"));
        for entry in self.claims.items(&self.layer.get("sandbox.filesystem.deny")) {
            let places = self.places_of_either_form(&entry);
            if !entry.get("access").is("write") {
                policy.deny_read.extend(places.clone());
            }
            policy.deny_write.extend(places);
        }
        policy.deny_read.extend(self.paths_of_rules("permissions.deny", "Read"));
        policy.deny_write.extend(self.paths_of_rules("permissions.deny", "Edit"));
        policy.add_credentials(&self.layer.get("sandbox.credentials"), &self.layer.base, self.host, self.claims);
        domains.denied.extend(self.domains_of("sandbox.network.deniedDomains", "permissions.deny"));
    }

    fn add_grants(&mut self, policy: &mut Policy, domains: &mut Domains, locks: &Locks, managed_denials: &[Place]) {
        let layer = self.layer;
        let mut writes = self.listed("sandbox.filesystem.allowWrite");
        for entry in self.claims.items(&layer.get("sandbox.filesystem.allow")) {
            writes.extend(self.places_of_either_form(&entry));
        }
        writes.extend(self.paths_of_rules("permissions.allow", "Edit"));
        let directories = layer.get("permissions.additionalDirectories");
        writes.extend(policy::listed(&directories, &self.host.directory, self.host, self.claims));
        let reads = self.listed("sandbox.filesystem.allowRead");

        let grants = [(writes, locks.settings, &mut policy.allow_write), (reads, locks.reads, &mut policy.allow_read)];
        for (places, least, list) in grants {
            for place in places {
                let is_hidden = managed_denials.iter().any(|denied| denied.covers(&place));
                if layer.scope < least || (layer.scope == Scope::Project && is_hidden) {
                    self.claims.skip(&place.origin, "the managed settings override it");
                } else {
                    list.push(place);
                }
            }
        }
        let allowed = self.domains_of("sandbox.network.allowedDomains", "permissions.allow");
        if layer.scope >= locks.domains {
            domains.allowed.extend(allowed);
        } else if !allowed.is_empty() {
            self.claims.skip(format!("the allowed domains in {}", layer.file), "a stronger file locks that list");
        }
    }

    fn listed(&mut self, keys: &str) -> Vec<Place> {
        policy::listed(&self.layer.get(keys), &self.layer.base, self.host, self.claims)
    }

    /// An entry of `allow` or `deny` is a path, or an object with one.
    fn places_of_either_form(&mut self, entry: &Setting<'_>) -> Vec<Place> {
        let path = if entry.value.is_object() { entry.get("path") } else { entry.clone() };
        policy::places(&path, &self.layer.base, self.host, self.claims)
    }

    fn paths_of_rules(&mut self, list: &str, tool: &str) -> Vec<Place> {
        let mut places = Vec::new();
        for (rule, written) in self.layer.rules(list, tool) {
            let absolute = self.layer.path_in_rule(written, self.host);
            let read = absolute.and_then(|path| Place::of_entry(written, &path, &rule.to_string()));
            places.extend(self.claims.keep(&rule, read).unwrap_or_default());
        }
        places
    }

    fn domains_of(&mut self, list: &str, rule_list: &str) -> Vec<Domain> {
        let mut found = Domain::listed(&self.layer.get(list), self.claims);
        for (rule, argument) in self.layer.rules(rule_list, "WebFetch") {
            if let Some(domain) = argument.strip_prefix("domain:") {
                found.extend(self.claims.keep(&rule, Domain::parse(domain, &rule)));
            }
        }
        found
    }
}
