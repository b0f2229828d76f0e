//! Codex: the permission profile that its settings select, or the one that `sandbox_mode` stands for.

use serde_json::{Value, json};

use super::files::{Entries, Mode};
use super::layers::{Layers, REQUIREMENTS_FILE};
use super::permissions::{FULL_ACCESS, MODES, READ_ONLY, WORKSPACE, resolve, selected};
use crate::error::Error;
use crate::import::{Claims, Domain, Domains, Host, Setting, Translation, is_variable};

/// The variables that Codex withholds when `ignore_default_excludes` is false.
const DEFAULT_EXCLUDES: [&str; 3] = ["*KEY*", "*SECRET*", "*TOKEN*"];

pub fn translate(host: &Host) -> Result<Translation, Error> {
    let layers = Layers::read(host)?;
    let settings = Setting::root(&layers.merged, "");
    let requirements = Setting::root(&layers.requirements, REQUIREMENTS_FILE);
    let mut claims = Claims::default();
    claims.files.clone_from(&layers.files);
    for file in &layers.ignored {
        claims.skip(file, "Codex ignores it, because the project is not trusted");
    }
    if !settings.get("profile").is_missing() {
        claims.skip("profile", "Codex no longer starts with this key");
    }

    let name = permitted(selected(&layers)?, &requirements, &mut claims);
    if name == FULL_ACCESS {
        let key = if layers.goes_by_mode { "sandbox_mode" } else { "default_permissions" };
        return Err(Error(format!("`{key}` gives Codex's commands full access, so there is no sandbox to describe")));
    }
    let mut profile = resolve(name, &layers, 0)?;
    let mut entries = Entries::default();
    let older = settings.get("sandbox_workspace_write");
    let is_by_mode = layers.goes_by_mode || settings.get("default_permissions").is_missing();
    if name == WORKSPACE && is_by_mode && requirements.get("allowed_permission_profiles").is_missing() {
        adjust(&mut profile, &older);
        entries.add_list(&older.get("writable_roots"), &layers.roots_base, Mode::Write, host, &mut claims);
    } else if older.asks_for_something() {
        claims.skip(&older, "it counts only with sandbox_mode = \"workspace-write\"");
    }

    let named = json!({"permissions": {name: profile}});
    let profile = Setting::root(&named, "").child("permissions").child(name);
    claims.skip_all_but(&profile, &["description", "extends", "filesystem", "network", "workspace_roots"]);
    entries.add_profile(&profile, host, &mut claims);
    entries.add_required(&requirements.get("permissions.filesystem.deny_read"), host, &mut claims);
    entries.claim(host, &mut claims);
    claim_network(&profile.get("network"), &settings.get("features.network_proxy"), &mut claims);
    claim_variables(&settings.get("shell_environment_policy"), &mut claims);
    let known = ["allowed_permission_profiles", "allowed_sandbox_modes", "default_permissions", "permissions"];
    claims.skip_all_but(&requirements, &known);
    claims.finish("codex", host)
}

/// Codex falls back to read-only from a mode that the administrator forbids.
fn permitted<'a>(name: &'a str, requirements: &Setting<'_>, claims: &mut Claims) -> &'a str {
    let allowed = requirements.get("allowed_sandbox_modes");
    let Some((mode, _)) = MODES.iter().find(|(_, profile)| *profile == name) else {
        if !allowed.is_missing() {
            claims.skip(&allowed, "it is applied only to the built-in modes, not to a profile of your own");
        }
        return name;
    };
    if allowed.is_missing() || allowed.items().iter().any(|item| item.is(mode)) {
        return name;
    }
    claims.skip(format!("the mode {mode}"), &format!("{allowed} overrides it"));
    READ_ONLY
}

/// Applies the switches of `[sandbox_workspace_write]` to the built-in profile.
fn adjust(profile: &mut Value, older: &Setting<'_>) {
    profile["network"] = json!({"enabled": older.get("network_access").is_on()});
    for (switch, entry) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
        if let Some(entries) = profile["filesystem"].as_object_mut().filter(|_| older.get(switch).is_on()) {
            entries.remove(entry);
        }
    }
}

fn claim_network(network: &Setting<'_>, proxy: &Setting<'_>, claims: &mut Claims) {
    claims.skip_all_but(network, &["enabled", "domains"]);
    if proxy.value.is_object() {
        claims.skip_all_but(proxy, &["enabled", "domains"]);
    }
    let lists = [network.get("domains"), proxy.get("domains")];
    let list = lists.iter().find(|list| list.asks_for_something());
    if !network.get("enabled").is_on() {
        if let Some(list) = list {
            claims.skip(list, "the network is not enabled");
        }
        return claims.close_network(&["egress", "metadata", "host-socket"], "the network is not enabled");
    }
    let has_proxy = proxy.is_on() || proxy.get("enabled").is_on();
    match list {
        _ if has_proxy => {}
        // They are claimed all the same, since their author relies on them.
        Some(list) => claims.warnings.push(format!("{list}: Codex ignores it without features.network_proxy")),
        None => return claims.skip(network.get("enabled"), "it admits every host, so there is no `deny egress`"),
    }
    let mut domains = Domains::default();
    for (pattern, entry) in lists.iter().flat_map(Setting::entries) {
        // `**.` stands for a domain and everything below it.
        let patterns = match pattern.strip_prefix("**.") {
            Some(domain) => vec![domain.to_owned(), format!("*.{domain}")],
            None => vec![pattern.to_owned()],
        };
        for pattern in patterns {
            let Some(domain) = claims.keep(&entry, Domain::parse(&pattern, &entry)) else { continue };
            match entry.text() {
                Ok("allow") => domains.allowed.push(domain),
                Ok("deny") => domains.denied.push(domain),
                _ => claims.skip(&entry, "it is neither \"allow\" nor \"deny\""),
            }
        }
    }
    domains.claim(claims);
}

fn claim_variables(policy: &Setting<'_>, claims: &mut Claims) {
    claims.skip_all_but(policy, &["exclude", "filters", "ignore_default_excludes", "set"]);
    let mut excluded: Vec<(Result<&str, &'static str>, Setting<'_>)> = Vec::new();
    let defaults = policy.get("ignore_default_excludes");
    if defaults.is_off() {
        excluded.extend(DEFAULT_EXCLUDES.map(|pattern| (Ok(pattern), defaults.clone())));
    }
    for item in claims.items(&policy.get("exclude")) {
        excluded.push((item.text(), item));
    }
    for (pattern, filter) in policy.get("filters").entries() {
        let pattern = if filter.is("exclude") { Ok(pattern) } else { Err("no rule corresponds to it") };
        excluded.push((pattern, filter));
    }
    // Codex adds these after it has removed the others.
    let set = policy.get("set").entries();
    for (pattern, setting) in excluded {
        let Some(pattern) = claims.keep(&setting, pattern.and_then(variable_pattern)) else { continue };
        let matcher = boundary_protocol::pattern::Name::new(&pattern.to_ascii_uppercase());
        let kept: Vec<_> = set.iter().filter(|(name, _)| matcher.matches(&name.to_ascii_uppercase())).collect();
        if kept.iter().any(|(name, _)| name.eq_ignore_ascii_case(pattern)) {
            claims.skip(&setting, "another setting overrides it");
            continue;
        }
        claims.variable("deny", pattern, &setting);
        for (name, entry) in kept.into_iter().filter(|(name, _)| is_variable(name)) {
            claims.variable("allow", name, entry);
        }
    }
}

fn variable_pattern(pattern: &str) -> Result<&str, &'static str> {
    if is_variable(&pattern.replace(['*', '?'], "_")) { Ok(pattern) } else { Err("it names no variable") }
}
