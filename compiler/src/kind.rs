//! What a manifest declares about one kind of rule.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::grant::{PLACEHOLDERS, Template, Verb};
use crate::problem::suggestion;
use crate::sparse::is_default;
use crate::syntax::from_yaml;
use crate::vocabulary::{Cause, OptionType, Phase, ReachKind, Severity, Sieve, Surface, TargetType};

/// The options that every rule has, whatever its kind.
pub(crate) const COMMON_OPTIONS: [&str; 6] = ["reason", "severity", "locked", "proof", "until", "without-via"];

const MOST_NESTED_LISTS: usize = 2;

/// What is wrong with a manifest.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(pub(crate) String);

/// Gives the text of the file that a `{list: FILE}` names.
pub type ReadList<'a> = &'a dyn Fn(&str) -> std::io::Result<String>;

crate::sparse! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "kebab-case")]
    pub struct Kind {
        pub surface: Surface,
        pub name: String,
        /// The built-in kind, such as `filesystem.read`, whose probe runs this one. It then has no component.
        pub probe: Option<String> = default,
        /// The file, beside the manifest, that holds this kind's probe.
        #[serde(default = "default_component")]
        pub component: String,
        #[serde(default = "no_target")]
        pub target: TargetType,
        /// For endpoints: the port of a target that names none.
        pub default_port: Option<u16> = default,
        /// For names: the only ones allowed. Case is ignored, and so is `prefix`.
        pub choices: Vec<String> = default,
        pub prefix: Option<String> = default,
        /// The targets of a rule that names none.
        pub defaults: Vec<Entry> = default,
        /// Targets that every rule gets, beside those that it names.
        pub always: Vec<Entry> = default,
        /// Paths that are checked below each written target, in its stead.
        pub within: Vec<Entry> = default,
        pub options: BTreeMap<String, KindOption> = default,
        #[serde(default)]
        pub grants: Vec<String>,
        /// Other kinds whose narrower rules carve exceptions out of this one.
        pub carved_by: Vec<String> = default,
        /// Kinds whose allowed targets the probe is told.
        pub related: Vec<String> = default,
        pub needs_via: bool = default,
        /// The probe compares the age of files with the start of the run.
        pub dated: bool = default,
        /// A spec needs a `deny` of this kind to close the surface's escape path.
        pub closes: bool = default,
        pub reach: Option<ReachKind> = default,
        /// A `deny` holds for each entry of the default list that is nowhere, so those need no check of their own.
        pub sieve: Option<Sieve> = default,
        pub cause: Option<Cause> = default,
        /// For the targets that have another.
        pub causes: BTreeMap<String, Cause> = default,
        /// The kind of `allow` that declares one of its finds.
        pub declared_by: Option<String> = default,
        /// Sound sandboxes have such finds, so `init` may declare them.
        pub ordinary: bool = default,
        pub fixes: Vec<Fix> = default,
        pub severity: Severity,
        /// Completes "the worker can ...", or for teardown "the run left ...", with `{}` for the target.
        pub ability: String,
        pub explanation: String,
        pub fix: String,
        /// A rule in KDL, without its surface.
        pub example: String,
    }

    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct KindOption {
        #[serde(rename = "type")]
        pub of: OptionType,
        #[serde(default)]
        pub required: bool,
        /// A `deny` without it takes it from the rules of the same kind that it covers.
        pub shared: bool = default,
        pub help: String,
    }
}

fn no_target() -> TargetType {
    TargetType::None
}

fn default_component() -> String {
    "probes.wasm".into()
}

/// How to close a kind's findings under some launchers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    #[serde(rename = "in")]
    pub launchers: Vec<String>,
    /// If there are none, any target.
    #[serde(rename = "for", default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// `{each}` in it stands for `each`, once for every find, joined by `between` or a space.
    /// `{at WORD...}` at its start stands for the lines of a container's definition that set those things.
    pub say: String,
    /// `{word}` in it stands for the find.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub each: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub between: Option<String>,
}

/// One line of a default list. Its options reach the probe, and `ability` rewords its findings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub target: String,
    pub options: BTreeMap<String, String>,
}

impl Serialize for Entry {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.options.is_empty() {
            return serializer.serialize_str(&self.target);
        }
        let options = self.options.iter().map(|(name, value)| (name.as_str(), value));
        serializer.collect_map(std::iter::once(("target", &self.target)).chain(options))
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Entry;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("a target, or a mapping with `target` or `list`")
            }

            fn visit_str<E>(self, target: &str) -> Result<Entry, E> {
                Ok(Entry { target: target.into(), options: BTreeMap::new() })
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
                let mut options = BTreeMap::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
                match options.remove("target") {
                    None if !options.contains_key("list") => Err(serde::de::Error::missing_field("target")),
                    target => Ok(Entry { target: target.unwrap_or_default(), options }),
                }
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

/// Puts the entries of each `{list: FILE}` in its place, with any further options that it has.
fn spliced(entries: Vec<Entry>, read: ReadList<'_>, depth: usize) -> Result<Vec<Entry>, ManifestError> {
    let mut all = Vec::new();
    for mut entry in entries {
        let Some(file) = entry.options.remove("list") else {
            all.push(entry);
            continue;
        };
        if depth == MOST_NESTED_LISTS {
            return Err(ManifestError(format!(
                "{file}: lists name lists past the limit of {MOST_NESTED_LISTS} levels"
            )));
        }
        let text = read(&file).map_err(|error| ManifestError(format!("{file}: {error}")))?;
        for mut listed in spliced(parse(&file, &text)?, read, depth + 1)? {
            listed.options.extend(entry.options.clone());
            all.push(listed);
        }
    }
    Ok(all)
}

impl Kind {
    /// Reads a file that holds one kind.
    pub fn assemble(file: &str, yaml: &str, read: ReadList<'_>) -> Result<Self, ManifestError> {
        let mut kind: Self = parse(file, yaml)?;
        kind.complete(&parse(file, yaml)?, read)?;
        Ok(kind)
    }

    /// Reads its lists. `keys` are those of the YAML, since a parsed kind cannot tell an absent key from its default.
    pub(crate) fn complete(&mut self, keys: &Keys, read: ReadList<'_>) -> Result<(), ManifestError> {
        if self.probe.is_some() {
            if let Some((key, _)) = self.inherited_keys().into_iter().find(|(key, _)| keys.contains_key(*key)) {
                return Err(self.error(beside_probe(key)));
            }
        } else if let Some(key) = ["target", "grants"].into_iter().find(|key| !keys.contains_key(*key)) {
            return Err(self.error(format!("missing field `{key}`; give it, or name a built-in kind with `probe`")));
        }
        for list in [&mut self.defaults, &mut self.always, &mut self.within] {
            *list = spliced(std::mem::take(list), read, 0)?;
        }
        Ok(())
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> ManifestError {
        ManifestError(format!("kind `{}`: {cause}", self.id()))
    }

    /// `surface.name`.
    pub fn id(&self) -> String {
        format!("{}.{}", self.surface.name(), self.name)
    }

    pub fn is(&self, id: &str) -> bool {
        id.split_once('.') == Some((self.surface.name(), &self.name))
    }

    /// Whether it looks for everything of its sort, less what the related `allow` rules declare.
    pub fn is_open_ended(&self) -> bool {
        self.target == TargetType::None && !self.related.is_empty()
    }

    /// The verb and subject of each grant, with its placeholder still in it.
    pub fn authority(&self) -> Vec<(Verb, &str)> {
        let templates = self.grants.iter().filter_map(|grant| Template::parse(grant).ok());
        let for_list = self.sieve.filter(|_| !self.defaults.is_empty()).map(Sieve::grant);
        templates.map(|template| (template.verb, template.subject)).chain(for_list).collect()
    }

    /// Takes from the built-in kind that `probe` names whatever its probe relies on.
    pub(crate) fn inherit(&mut self, builtin: &[Self]) -> Result<(), ManifestError> {
        let Some(probe) = &self.probe else { return Ok(()) };
        let Some(base) = builtin.iter().find(|kind| kind.is(probe)) else {
            let ids: Vec<String> = builtin.iter().map(Kind::id).collect();
            return Err(self.error(format!("`{probe}` is not a built-in kind; {}", suggestion(probe, &ids))));
        };
        let phase = base.surface.phase();
        if phase != self.surface.phase() {
            return Err(self.error(format!("`probe: {probe}` runs in the {phase} phase, and this kind does not")));
        }
        // An `allow` takes an entry out of a list only if it is of the list's own kind.
        let declared_by = base.declared_by.as_ref().map(|id| if base.is(id) { self.id() } else { id.clone() });
        self.declared_by = self.declared_by.take().or(declared_by);
        self.target = base.target;
        self.grants.clone_from(&base.grants);
        self.options.clone_from(&base.options);
        self.choices.clone_from(&base.choices);
        self.prefix.clone_from(&base.prefix);
        self.related.clone_from(&base.related);
        self.default_port = self.default_port.or(base.default_port);
        self.needs_via |= base.needs_via;
        self.dated |= base.dated;
        self.reach = self.reach.or(base.reach);
        self.sieve = base.sieve;
        self.cause = self.cause.or(base.cause);
        self.ordinary |= base.ordinary;
        if self.carved_by.is_empty() {
            self.carved_by.clone_from(&base.carved_by);
        }
        // Such a probe expects paths below the written target, never the target itself.
        if self.within.is_empty() {
            self.within.clone_from(&base.within);
        }
        Ok(())
    }

    /// The keys that a kind with `probe` leaves to the built-in kind, and whether each differs from its default.
    fn inherited_keys(&self) -> [(&'static str, bool); 7] {
        [
            ("component", self.component != default_component()),
            ("target", self.target != no_target()),
            ("grants", !self.grants.is_empty()),
            ("options", !self.options.is_empty()),
            ("choices", !self.choices.is_empty()),
            ("prefix", self.prefix.is_some()),
            ("related", !self.related.is_empty()),
        ]
    }

    pub(crate) fn validate(&self) -> Result<(), ManifestError> {
        if !is_name(&self.name) {
            return Err(self.error("its name may hold only lower-case letters, digits and hyphens"));
        }
        if let Some((key, _)) = self.inherited_keys().into_iter().find(|&(_, is_set)| is_set && self.probe.is_some()) {
            return Err(self.error(beside_probe(key)));
        }
        if let Some(name) = self.options.keys().find(|name| COMMON_OPTIONS.contains(&name.as_str())) {
            return Err(self.error(format!("every rule already has the option `{name}`")));
        }
        if self.sieve.is_some_and(|sieve| (sieve == Sieve::HostConfig) != (self.surface.phase() == Phase::Teardown)) {
            return Err(self.error("the `sieve` `host-config` is for the teardown, and the others for the gate"));
        }
        if let Some(id) = self.declared_by.as_ref().filter(|id| split_id(id).is_none()) {
            return Err(self.error(format!("`declared-by` takes a kind, such as filesystem.read, and not `{id}`")));
        }
        for grant in &self.grants {
            let template = Template::parse(grant).map_err(|cause| self.error(format!("grant `{grant}`: {cause}")))?;
            if let Some((_, name, _)) = template.placeholder()
                && !PLACEHOLDERS.contains(&name)
                && !self.options.contains_key(name)
            {
                return Err(self.error(format!("grant `{grant}`: `{name}` is neither a placeholder nor an option")));
            }
        }
        Ok(())
    }
}

fn beside_probe(key: &str) -> String {
    format!("`{key}` cannot be given beside `probe`, which takes it from the built-in kind; remove one of the two")
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

/// The surface and the name in `surface.name`, if they could be a kind's.
pub fn split_id(id: &str) -> Option<(Surface, &str)> {
    let (surface, name) = id.split_once('.')?;
    Some((Surface::named(surface)?, name)).filter(|_| is_name(name))
}

/// The keys that a kind is written with.
pub(crate) type Keys = BTreeMap<String, IgnoredAny>;

pub(crate) fn parse<T: serde::de::DeserializeOwned>(file: &str, yaml: &str) -> Result<T, ManifestError> {
    from_yaml(yaml).map_err(|error| ManifestError(format!("{file}: {error}")))
}
