//! Claude Code: its `sandbox` settings, and the permission rules that it also applies to commands.

use boundary_protocol::path;

use super::layers::{Layer, Layers, Locks, Scope, temporary_directory};
use crate::error::Error;
use crate::import::claims::{Claims, Translation};
use crate::import::domains::{self, Domain, Domains};
use crate::import::host::Host;
use crate::import::place::{self, Place};
use crate::import::setting::Setting;
use crate::srt::policy::{self, Policy};
use crate::srt::protected::Protection;

/// Kept read-only in the project, beside what sandbox-runtime protects.
const OWN_FILES: [&str; 4] =
    [".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".claude/skills"];

pub fn translate(host: &Host<'_>) -> Result<Translation, Error> {
    let layers = Layers::read(host)?;
    let locks = Locks::of(&layers);
    let mut import = Import { host, claims: Claims::default(), policy: Policy::default(), domains: Domains::default() };
    import.warn_if_off(&layers, &locks);
    import.add_own_writes();
    // The managed files come first, because a project cannot reopen what they hide.
    let mut managed_denials = Vec::new();
    for layer in layers.0.iter().rev() {
        import.add_denials(layer);
        if layer.scope == Scope::Managed {
            managed_denials.clone_from(&import.policy.deny_read);
        }
        import.add_grants(layer, &locks, &managed_denials);
        import.skip_the_rest(layer);
    }

    let Import { mut claims, mut policy, domains, .. } = import;
    claims.files = layers.0.iter().map(|layer| layer.file.clone()).collect();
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

struct Import<'a> {
    host: &'a Host<'a>,
    claims: Claims,
    policy: Policy,
    domains: Domains,
}

impl Import<'_> {
    fn warn_if_off(&mut self, layers: &Layers, locks: &Locks) {
        if layers.is_on("sandbox.enabled", locks.settings) {
            return;
        }
        let cause = match layers.last("sandbox.enabled", Scope::Project) {
            Some(enabled) if enabled.is_on() => return,
            Some(enabled) => format!("{enabled} is not true"),
            None => "no settings file has sandbox.enabled".to_owned(),
        };
        self.claims.warnings.push(format!("{cause}, so commands run with no sandbox and this spec will fail"));
    }

    fn add_own_writes(&mut self) {
        // sandbox-runtime alone leaves it writable.
        let logs = path::join(&self.host.home, ".claude/debug");
        if self.host.system.exists(&logs) {
            self.policy.deny_write.extend(Place::named(&logs, "always protected"));
        }
        let temporary = Place::named(&temporary_directory(self.host), "Claude Code's temporary directory");
        self.policy.made_at_start.extend(self.claims.keep("TMPDIR", temporary));
        let directory = Place::named(&self.host.directory, "the working directory");
        self.policy.allow_write.extend(self.claims.keep("the working directory", directory));
        if let Some(git) = self.host.shared_git_directory() {
            self.policy.allow_write.extend(Place::named(&git, "the repository of this worktree"));
            self.policy.protect(&["hooks", "config"].map(|name| path::join(&git, name)), &mut self.claims);
        }
    }

    fn add_denials(&mut self, layer: &Layer) {
        let reads = self.listed(layer, "sandbox.filesystem.denyRead");
        self.policy.deny_read.extend(reads);
        let writes = self.listed(layer, "sandbox.filesystem.denyWrite");
        self.policy.deny_write.extend(writes);
        for entry in self.claims.items(&layer.get("sandbox.filesystem.deny")) {
            let places = self.places_of_either_form(layer, &entry);
            if !entry.get("access").is("write") {
                self.policy.deny_read.extend(places.clone());
            }
            self.policy.deny_write.extend(places);
        }
        let reads = self.paths_of_rules(layer, "permissions.deny", "Read");
        self.policy.deny_read.extend(reads);
        let writes = self.paths_of_rules(layer, "permissions.deny", "Edit");
        self.policy.deny_write.extend(writes);
        self.policy.add_credentials(&layer.get("sandbox.credentials"), &layer.base, self.host, &mut self.claims);
        let denied = self.domains_of(layer, "sandbox.network.deniedDomains", "permissions.deny");
        self.domains.denied.extend(denied);
    }

    fn add_grants(&mut self, layer: &Layer, locks: &Locks, managed_denials: &[Place]) {
        let mut writes = self.listed(layer, "sandbox.filesystem.allowWrite");
        for entry in self.claims.items(&layer.get("sandbox.filesystem.allow")) {
            writes.extend(self.places_of_either_form(layer, &entry));
        }
        writes.extend(self.paths_of_rules(layer, "permissions.allow", "Edit"));
        let directories = layer.get("permissions.additionalDirectories");
        writes.extend(policy::listed(&directories, &self.host.directory, self.host, &mut self.claims));
        let reads = self.listed(layer, "sandbox.filesystem.allowRead");

        for (places, least, list) in
            [(writes, locks.settings, &mut self.policy.allow_write), (reads, locks.reads, &mut self.policy.allow_read)]
        {
            for place in places {
                let is_hidden = managed_denials.iter().any(|denied| denied.covers(&place));
                if layer.scope < least || (layer.scope == Scope::Project && is_hidden) {
                    self.claims.skip(&place.origin, "the managed settings override it");
                } else {
                    list.push(place);
                }
            }
        }
        let allowed = self.domains_of(layer, "sandbox.network.allowedDomains", "permissions.allow");
        if layer.scope >= locks.domains {
            self.domains.allowed.extend(allowed);
        } else if !allowed.is_empty() {
            self.claims.skip(format!("the allowed domains in {}", layer.file), "a stronger file locks that list");
        }
    }

    fn skip_the_rest(&mut self, layer: &Layer) {
        // The last two decide when Claude Code asks or starts, and not what a sandboxed command can reach.
        let top = ["enabled", "filesystem", "network", "credentials", "autoAllowBashIfSandboxed", "failIfUnavailable"];
        let files = [
            "denyRead",
            "allowRead",
            "allowWrite",
            "denyWrite",
            "allow",
            "deny",
            "disabled",
            "allowManagedReadPathsOnly",
        ];
        let network =
            ["allowedDomains", "deniedDomains", "allowAllUnixSockets", "allowManagedDomainsOnly", "strictAllowlist"];
        self.claims.skip_all_but(&layer.get("sandbox"), &top);
        self.claims.skip_all_but(&layer.get("sandbox.filesystem"), &files);
        self.claims.skip_all_but(&layer.get("sandbox.network"), &network);
        let block = layer.get("permissions.blockReadsOutsideWorkingDirectories");
        if block.is_on() {
            self.claims.skip(block, "no rule corresponds to it");
        }
    }

    fn listed(&mut self, layer: &Layer, keys: &str) -> Vec<Place> {
        policy::listed(&layer.get(keys), &layer.base, self.host, &mut self.claims)
    }

    /// An entry of `allow` or `deny` is a path, or an object with one.
    fn places_of_either_form(&mut self, layer: &Layer, entry: &Setting<'_>) -> Vec<Place> {
        let path = if entry.value.is_object() { entry.get("path") } else { entry.clone() };
        policy::places(&path, &layer.base, self.host, &mut self.claims)
    }

    fn paths_of_rules(&mut self, layer: &Layer, list: &str, tool: &str) -> Vec<Place> {
        let mut places = Vec::new();
        for (rule, written) in layer.rules(list, tool) {
            let absolute = layer.path_in_rule(written, self.host);
            let read = absolute.and_then(|path| place::of_entry(written, &path, &rule.to_string()));
            places.extend(self.claims.keep(&rule, read).unwrap_or_default());
        }
        places
    }

    fn domains_of(&mut self, layer: &Layer, list: &str, rule_list: &str) -> Vec<Domain> {
        let mut found = domains::listed(&layer.get(list), &mut self.claims);
        for (rule, argument) in layer.rules(rule_list, "WebFetch") {
            if let Some(domain) = argument.strip_prefix("domain:") {
                found.extend(self.claims.keep(&rule, Domain::parse(domain, &rule)));
            }
        }
        found
    }
}
