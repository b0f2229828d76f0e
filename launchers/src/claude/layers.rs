//! Claude Code's settings files. Lists add up across them, and a single value comes from the last that has it.

use boundary_protocol::path;
use serde_json::Value;

use crate::agent::strings;
use crate::error::Error;
use crate::import::{Host, Setting};

pub const MANAGED_DIRECTORY: &str = "/etc/claude-code";
/// The keys of `sandbox.filesystem` that list paths.
pub const PATH_LISTS: [&str; 6] = ["allow", "allowRead", "allowWrite", "deny", "denyRead", "denyWrite"];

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
    pub value: Value,
}

impl Layer {
    pub fn get(&self, keys: &str) -> Setting<'_> {
        Setting::root(&self.value, &self.file).get(keys)
    }

    /// Each rule of the form `TOOL(ARGUMENT)` in a list, with its argument.
    pub fn rules(&self, list: &str, tool: &str) -> Vec<(Setting<'_>, &str)> {
        let rules = self.get(list).items().into_iter().filter_map(|rule| {
            let argument = rule.text().ok()?.strip_prefix(tool)?.strip_prefix('(')?.strip_suffix(')')?;
            Some((rule, argument))
        });
        rules.collect()
    }

    /// In a permission rule, `//` starts an absolute path, and `/` one that is relative to the settings.
    pub fn path_in_rule(&self, written: &str, host: &Host) -> Result<String, &'static str> {
        match written.strip_prefix('/') {
            Some(rest) if !rest.starts_with('/') => host.absolute(&format!("./{rest}"), &self.base),
            _ => host.absolute(written, &host.directory),
        }
    }
}

/// Where the user's settings are.
pub fn own_directory(host: &Host) -> String {
    host.directory_in("CLAUDE_CONFIG_DIR").unwrap_or_else(|| path::join(&host.home, ".claude"))
}

pub fn temporary_directory(host: &Host) -> String {
    let parent = host.directory_in("CLAUDE_CODE_TMPDIR").or_else(|| host.directory_in("TMPDIR"));
    path::join(parent.as_deref().unwrap_or("/tmp"), &format!("claude-{}", host.user_id))
}

/// The weakest first.
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn read(host: &Host) -> Result<Self, Error> {
        Self::each(host)?.into_iter().collect::<Result<_, _>>().map(Self)
    }

    /// Less the files that are malformed, which Claude Code ignores too.
    pub fn usable(host: &Host) -> Result<Self, Error> {
        Ok(Self(Self::each(host)?.into_iter().flatten().collect()))
    }

    fn each(host: &Host) -> Result<Vec<Result<Layer, Error>>, Error> {
        let own = own_directory(host);
        let mut files = vec![
            (path::join(&own, "settings.json"), Scope::User),
            (path::join(&host.directory, ".claude/settings.json"), Scope::Project),
            (path::join(&host.directory, ".claude/settings.local.json"), Scope::Project),
            (path::join(host.repository(), ".claude/settings.local.json"), Scope::Project),
            (path::join(MANAGED_DIRECTORY, "managed-settings.json"), Scope::Managed),
        ];
        let drop_ins = path::join(MANAGED_DIRECTORY, "managed-settings.d");
        if host.exists(&drop_ins) {
            let found = host.list(&drop_ins)?.into_iter().map(|entry| entry.path);
            let is_read = |file: &String| file.ends_with(".json") && !path::file_name(file).starts_with('.');
            files.extend(found.filter(is_read).map(|file| (file, Scope::Managed)));
        }
        files.dedup_by(|one, other| one.0 == other.0);

        let mut layers = Vec::new();
        for (file, scope) in files {
            let Some(text) = host.read(&file)?.filter(|text| !text.trim().is_empty()) else { continue };
            let base = if scope == Scope::User { own.clone() } else { host.directory.clone() };
            layers.push(parse(&file, &text).map(|value| Layer { file, scope, base, value }));
        }
        Ok(layers)
    }

    /// The value in force, among the files whose scope is at least `least`.
    pub fn last(&self, keys: &str, least: Scope) -> Option<Setting<'_>> {
        let mut settings = self.0.iter().rev().filter(|layer| layer.scope >= least).map(|layer| layer.get(keys));
        settings.find(|setting| !setting.is_missing())
    }

    /// The strings of a list, from all the files.
    pub fn listed(&self, keys: &str) -> Vec<String> {
        self.0.iter().flat_map(|layer| strings(layer.get(keys).value)).collect()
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
    /// For `sandbox.filesystem.disabled`.
    pub files: Scope,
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
        let reads = if has_managed_reads { Scope::Managed } else { settings };
        let is_pinned = layers.0.iter().any(|layer| layer.scope == Scope::Managed && pins_files(layer));
        Self { settings, reads, domains, files: if is_pinned { Scope::Managed } else { Scope::User } }
    }
}

fn pins_files(layer: &Layer) -> bool {
    !layer.get("sandbox.filesystem").is_missing()
        || layer.get("sandbox.credentials.preset").is("standard")
        || layer.get("sandbox.credentials.files").items().iter().any(|file| file.get("mode").is("deny"))
}
