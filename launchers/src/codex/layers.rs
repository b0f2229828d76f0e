//! Codex's settings files. Tables merge key by key, and any other value comes from the last file that has it.

use boundary_protocol::path;
use serde_json::Value;

use crate::agent::Situation;
use crate::error::Error;
use crate::import::{Host, merge};

const SYSTEM_FILE: &str = "/etc/codex/config.toml";
const MANAGED_FILE: &str = "/etc/codex/managed_config.toml";
pub const BYPASS_FLAGS: [&str; 2] = ["--dangerously-bypass-approvals-and-sandbox", "--yolo"];
pub const REQUIREMENTS_FILE: &str = "/etc/codex/requirements.toml";

#[derive(Default)]
pub struct Layers {
    pub merged: Value,
    pub requirements: Value,
    /// The files that count, the weakest first.
    pub files: Vec<String>,
    /// A project's files that do not, because it is not trusted.
    pub ignored: Vec<String>,
    /// Whether `sandbox_mode` decides. It does if it stands in a stronger file than any `default_permissions`.
    pub goes_by_mode: bool,
    /// The directory of the file that lists `writable_roots`, where its relative paths start.
    pub roots_base: String,
    /// Whether the user has said if the project is trusted, either way.
    pub knows_project: bool,
    pub is_trusted: bool,
    /// Those of the project that count, or would if they existed.
    pub project_files: Vec<String>,
}

/// Its sandbox has no private /tmp, so `fix` gives it this in place of the host's.
pub fn temporary_directory(host: &Host) -> String {
    path::join(&host.home, ".cache/codex-tmp")
}

/// Where the user's settings are.
pub fn own_directory(host: &Host) -> String {
    host.directory_in("CODEX_HOME").unwrap_or_else(|| path::join(&host.home, ".codex"))
}

impl Layers {
    pub fn read(host: &Host) -> Result<Self, Error> {
        Self::with(host, None)
    }

    /// As they are once the user trusts the project, unless the user has said not to. The flags add to them.
    pub fn once_trusted(situation: &Situation<'_>) -> Result<Self, Error> {
        Self::with(situation.host, Some(situation))
    }

    fn with(host: &Host, situation: Option<&Situation<'_>>) -> Result<Self, Error> {
        let own = own_directory(host);
        let user_file = path::join(&own, "config.toml");
        let mut layers = Self::default();
        layers.add(SYSTEM_FILE, host)?;
        layers.add(&user_file, host)?;
        for name in situation.iter().flat_map(|situation| situation.values(&["-p", "--profile"])) {
            layers.add(&path::join(&own, &format!("{name}.config.toml")), host)?;
        }

        // Decided before any of the project's files is read, so that none can vouch for itself.
        let root = layers.project_root(host);
        layers.is_trusted = layers.trust_in(&host.directory, root, host) == Some("trusted");
        layers.knows_project = situation.is_some() || layers.trust_in(&host.directory, root, host).is_some();
        let directories = path::ancestors(&host.directory).take_while(|directory| directory.len() >= root.len());
        let mut project_files: Vec<(String, bool)> = Vec::new();
        for directory in directories {
            let is_trusted =
                layers.trust_in(directory, root, host).map_or(situation.is_some(), |level| level == "trusted");
            project_files.insert(0, (path::join(directory, ".codex/config.toml"), is_trusted));
        }
        for (file, is_trusted) in project_files.into_iter().filter(|(file, _)| *file != user_file) {
            if is_trusted {
                layers.add(&file, host)?;
                layers.project_files.push(file);
            } else if host.exists(&file) {
                layers.ignored.push(file);
            }
        }
        for setting in situation.iter().flat_map(|situation| situation.values(&["-c", "--config"])) {
            // A value that is no TOML is a string.
            let quoted = setting.split_once('=').map(|(key, value)| format!("{key}={}", Value::from(value)));
            let parsed = toml::from_str(setting).or_else(|_| toml::from_str(&quoted.unwrap_or_default()));
            parsed.into_iter().for_each(|value| layers.lay(value));
        }
        if let Some(mode) = situation.and_then(mode_in_flags) {
            layers.lay(serde_json::json!({"sandbox_mode": mode}));
        }
        layers.add(MANAGED_FILE, host)?;
        if let Some(requirements) = parse(REQUIREMENTS_FILE, host)? {
            layers.requirements = requirements;
            layers.files.push(REQUIREMENTS_FILE.into());
        }
        Ok(layers)
    }

    fn add(&mut self, file: &str, host: &Host) -> Result<(), Error> {
        let Some(value) = parse(file, host)? else { return Ok(()) };
        if !value["sandbox_workspace_write"]["writable_roots"].is_null() {
            self.roots_base = path::parent(file).unwrap_or("/").into();
        }
        self.lay(value);
        self.files.push(file.into());
        Ok(())
    }

    fn lay(&mut self, value: Value) {
        if !value["default_permissions"].is_null() {
            self.goes_by_mode = false;
        } else if !value["sandbox_mode"].is_null() {
            self.goes_by_mode = true;
        }
        merge::replacing_lists(&mut self.merged, value);
    }

    pub fn has_proxy(&self) -> bool {
        let proxy = &self.merged["features"]["network_proxy"];
        *proxy == true || proxy["enabled"] == true
    }

    /// Whether a model approves in a person's place.
    pub fn has_reviewer(&self) -> bool {
        self.merged["approvals_reviewer"].as_str().is_some_and(|reviewer| reviewer != "user")
    }

    fn project_root<'a>(&self, host: &'a Host) -> &'a str {
        let markers: Vec<&str> = match self.merged["project_root_markers"].as_array() {
            Some(markers) => markers.iter().filter_map(Value::as_str).collect(),
            None => vec![".git"],
        };
        host.nearest_with(&markers).unwrap_or(&host.directory)
    }

    /// The `trust_level` of a directory, or else of the project or the repository that it lies in.
    fn trust_in(&self, directory: &str, root: &str, host: &Host) -> Option<&str> {
        let shared = host.claimed_git_directory();
        let repository = shared.as_deref().and_then(path::parent).or_else(|| host.nearest_with(&[".git"]));
        let mut keys = [directory, root].into_iter().chain(repository);
        keys.find_map(|key| self.merged["projects"][key]["trust_level"].as_str())
    }
}

/// The `sandbox_mode` that the user's flags ask for.
pub fn mode_in_flags<'a>(situation: &'a Situation<'_>) -> Option<&'a str> {
    if situation.has_flag(&BYPASS_FLAGS) { Some("danger-full-access") } else { situation.value(&["-s", "--sandbox"]) }
}

pub fn parse(file: &str, host: &Host) -> Result<Option<Value>, Error> {
    let Some(text) = host.read(file)? else { return Ok(None) };
    toml::from_str(&text).map(Some).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        // The whole error quotes the line, and any but a syntax error's message may quote the value.
        let syntax_error = toml::de::DeTable::parse(&text).err();
        let cause = syntax_error.as_ref().map_or("a value is out of range", toml::de::Error::message);
        Error(format!("{file} is not valid TOML at line {line} column {column}: {cause}"))
    })
}
