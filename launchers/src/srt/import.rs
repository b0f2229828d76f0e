//! The settings file of Anthropic's sandbox-runtime.

use serde_json::Value;

use super::policy::{self, Policy};
use super::protected::Protection;
use crate::error::Error;
use crate::import::{Claims, Domain, Domains, Host, Setting, Translation};

/// The most that srt accepts.
const DEEPEST_SEARCH: u64 = 10;

pub fn translate(host: &Host, file: &str, text: &str) -> Result<Translation, Error> {
    let value: Value = serde_json::from_str(text).map_err(|error| Error(format!("{file} is not JSON: {error}")))?;
    if !["filesystem", "network"].iter().any(|section| value[section].is_object()) {
        return Err(Error(format!("{file} has no `filesystem` or `network` section, so it is not srt's settings")));
    }
    let settings = Setting::root(&value, "");
    let mut claims = Claims::default();
    claims.skip_all_but(&settings, &["filesystem", "network", "credentials", "default", "mandatoryDenySearchDepth"]);
    claim_files(&settings, host, &mut claims);
    claim_network(&settings.get("network"), &mut claims);
    claims.finish("srt", host)
}

fn claim_files(settings: &Setting<'_>, host: &Host, claims: &mut Claims) {
    let section = settings.get("filesystem");
    let known = ["denyRead", "allowRead", "allowWrite", "denyWrite", "default", "disabled", "allowGitConfig"];
    claims.skip_all_but(&section, &known);
    let mut listed = |key: &str| policy::listed(&section.get(key), &host.directory, host, claims);
    let mut policy = Policy {
        deny_read: listed("denyRead"),
        allow_read: listed("allowRead"),
        allow_write: listed("allowWrite"),
        deny_write: listed("denyWrite"),
        made_at_start: Vec::new(),
    };
    policy.add_credentials(&settings.get("credentials"), &host.directory, host, claims);

    let (disabled, own_default) = (section.get("disabled"), section.get("default"));
    let default = if own_default.is_missing() { settings.get("default") } else { own_default };
    if disabled.is_on() {
        claims.skip(&disabled, "it turns off every rule on files");
    } else if section.is_missing() || (default.is("allow") && !disabled.is_off()) {
        policy.claim_lists(host, claims);
    } else {
        let depth = settings.get("mandatoryDenySearchDepth").value.as_u64().unwrap_or(Protection::USUAL.depth);
        let protection =
            Protection { depth: depth.min(DEEPEST_SEARCH), spares_git_config: section.get("allowGitConfig").is_on() };
        policy.claim_allow_only(&protection, host, claims);
    }
}

fn claim_network(section: &Setting<'_>, claims: &mut Claims) {
    claims.skip_all_but(section, &["allowedDomains", "deniedDomains", "allowAllUnixSockets", "default"]);
    if section.is_missing() {
        return;
    }
    let allowed = Domain::listed(&section.get("allowedDomains"), claims);
    let denied = Domain::listed(&section.get("deniedDomains"), claims);
    Domains { allowed, denied }.claim(claims);
    policy::claim_sockets(section.get("allowAllUnixSockets").is_on(), claims);
}
