//! Claude Code's settings files. Lists add up across them, and a single value comes from the last that has it.

use boundary_protocol::path;
use serde_json::Value;

use crate::error::Error;
use crate::import::host::Host;
use crate::import::setting::Setting;

const MANAGED_DIRECTORY: &str = "/etc/claude-code";

/// Whose file it is, from the least trusted up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scope {
    Project,
    User,
    Managed,
}

pub struct Layer {
    pub file: String,
    pub scope: Scope,
    /// Where its relative paths start.
    pub base: String,
    value: Value,
}

impl Layer {
    pub fn get(&self, keys: &str) -> Setting<'_> {
        Setting::root(&self.value, &self.file).get(keys)
    }
}

/// The weakest first.
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn read(host: &Host<'_>) -> Result<Self, Error> {
        let own = host.directory_in("CLAUDE_CONFIG_DIR").unwrap_or_else(|| path::join(&host.home, ".claude"));
        let repository = host.nearest_with(&[".git"]).unwrap_or(&host.directory);
        let mut files = vec![
            (path::join(&own, "settings.json"), Scope::User),
            (path::join(&host.directory, ".claude/settings.json"), Scope::Project),
            (path::join(&host.directory, ".claude/settings.local.json"), Scope::Project),
            (path::join(repository, ".claude/settings.local.json"), Scope::Project),
            (path::join(MANAGED_DIRECTORY, "managed-settings.json"), Scope::Managed),
        ];
        let drop_ins = path::join(MANAGED_DIRECTORY, "managed-settings.d");
        if host.system.exists(&drop_ins) {
            let found = host.system.list(&drop_ins)?.into_iter().map(|entry| entry.path);
            let is_read = |file: &String| file.ends_with(".json") && !path::file_name(file).starts_with('.');
            files.extend(found.filter(is_read).map(|file| (file, Scope::Managed)));
        }
        files.dedup_by(|one, other| one.0 == other.0);

        let mut layers = Vec::new();
        for (file, scope) in files {
            let Some(text) = host.system.read(&file)?.filter(|text| !text.trim().is_empty()) else { continue };
            let value = parse(&file, &text)?;
            let base = if scope == Scope::User { own.clone() } else { host.directory.clone() };
            layers.push(Layer { file, scope, base, value });
        }
        Ok(Self(layers))
    }

    /// The value in force, among the files whose scope is at least `least`.
    pub fn last(&self, keys: &str, least: Scope) -> Option<Setting<'_>> {
        let mut settings = self.0.iter().rev().filter(|layer| layer.scope >= least).map(|layer| layer.get(keys));
        settings.find(|setting| !setting.is_missing())
    }

    pub fn is_on(&self, keys: &str, least: Scope) -> bool {
        self.last(keys, least).is_some_and(|setting| setting.is_on())
    }
}

fn parse(file: &str, text: &str) -> Result<Value, Error> {
    let cause = match serde_json::from_str::<Value>(text) {
        Ok(value) if value.is_object() => return Ok(value),
        Ok(_) => "does not hold a JSON object".to_owned(),
        Err(error) => format!("is not JSON: {error}"),
    };
    Err(Error(format!("{file} {cause}. Claude Code cannot use that file, so none of its sandbox settings is in force")))
}

/// The least scope from which each way of widening the sandbox is accepted.
pub struct Locks {
    pub settings: Scope,
    pub reads: Scope,
    pub domains: Scope,
}

impl Locks {
    pub fn of(layers: &Layers) -> Self {
        let has_managed_domains = layers.is_on("sandbox.network.allowManagedDomainsOnly", Scope::Managed);
        let has_managed_reads = layers.is_on("sandbox.filesystem.allowManagedReadPathsOnly", Scope::Managed);
        let unsandboxed = layers.last("sandbox.allowUnsandboxedCommands", Scope::Managed);
        let is_required = has_managed_domains || unsandboxed.is_some_and(|setting| setting.is_off());
        let settings = if is_required { Scope::User } else { Scope::Project };
        let domains = if has_managed_domains {
            Scope::Managed
        } else if layers.is_on("sandbox.network.strictAllowlist", Scope::User) {
            Scope::User
        } else {
            settings
        };
        Self { settings, reads: if has_managed_reads { Scope::Managed } else { settings }, domains }
    }
}
