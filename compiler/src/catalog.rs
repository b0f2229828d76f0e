//! The rule kinds and ready-made specs that a compilation can draw on.

use std::collections::{BTreeMap, HashSet};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::kind::{Keys, Kind, ManifestError, ReadList, is_name, parse};
use crate::plan::{Check, Expected};
use crate::vocabulary::EscapePath;

/// A bundle's name, version and kinds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    /// The version of this format.
    pub format: u32,
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    /// The version of the WIT that the components were built against, such as `1.0`.
    pub wit: String,
    #[serde(default)]
    pub kinds: Vec<Kind>,
    /// Stored manifests may have this key, which means nothing now.
    #[serde(default, rename = "superseded", skip_serializing)]
    _superseded: IgnoredAny,
}

#[derive(Deserialize)]
struct WrittenKeys {
    #[serde(default)]
    kinds: Vec<Keys>,
}

impl Manifest {
    pub const FORMAT: u32 = 1;

    /// Reads a `manifest.yaml`.
    pub fn assemble(yaml: &str, read: ReadList<'_>) -> Result<Self, ManifestError> {
        let mut manifest: Self = parse("manifest.yaml", yaml)?;
        let written: WrittenKeys = parse("manifest.yaml", yaml)?;
        manifest.kinds.iter_mut().zip(&written.kinds).try_for_each(|(kind, keys)| kind.complete(keys, read))?;
        manifest.validate()?;
        Ok(manifest)
    }

    /// The kinds whose probe is in one of this bundle's own components.
    pub fn kinds_with_component(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.iter().filter(|kind| kind.probe.is_none())
    }

    /// Completes each kind that has a `probe`. A bundle is packed and validated without this step,
    /// so that it gets the grants of the release that runs it.
    pub fn inherit(&mut self, builtin: &Self) -> Result<(), ManifestError> {
        self.kinds.iter_mut().try_for_each(|kind| kind.inherit(&builtin.kinds))
    }

    pub fn validate(&self) -> Result<(), ManifestError> {
        if self.format != Self::FORMAT {
            let (theirs, ours) = (self.format, Self::FORMAT);
            return Err(ManifestError(format!("its manifest has format {theirs}, and this release reads {ours}")));
        }
        if !is_name(&self.name) {
            return Err(ManifestError("a bundle's name may hold only lower-case letters, digits and hyphens".into()));
        }
        let mut seen = HashSet::new();
        for kind in &self.kinds {
            kind.validate()?;
            if !seen.insert(kind.id()) {
                return Err(ManifestError(format!("kind `{}` is declared twice", kind.id())));
            }
        }
        Ok(())
    }
}

/// One bundle, as far as the compiler cares.
#[derive(Clone, Debug)]
pub struct BundleContents {
    pub manifest: Manifest,
    /// Spec texts by file name.
    pub policies: BTreeMap<String, String>,
    /// What a pin may equal: the digest of the contents, then that of the signed file.
    pub digests: Vec<String>,
}

impl BundleContents {
    /// The names that `use` takes: file names without their ending.
    pub fn policy_names(&self) -> impl Iterator<Item = &str> {
        self.policies.keys().map(|file| file.rsplit_once('.').map_or(file.as_str(), |(stem, _)| stem))
    }

    /// What comes before a policy's name in a `use`.
    pub fn prefix(&self) -> String {
        match self.manifest.name.as_str() {
            "builtin" => "builtin:".into(),
            bundle => format!("bundle:{bundle}/"),
        }
    }

    /// The file name and text of a policy, named with or without its ending.
    pub fn policy(&self, name: &str) -> Option<(&str, &str)> {
        // Stored specs may name an edition. Each means the one preset of that name.
        let name = match name.rsplit_once('@') {
            Some((bare, "1")) => bare,
            Some((bare, "2")) if self.manifest.name == "builtin" => bare,
            _ => name,
        };
        let mut policies = self.policy_names().zip(&self.policies);
        policies.find(|(stem, (file, _))| *stem == name || *file == name).map(|(_, (file, text))| (&**file, &**text))
    }
}

#[derive(Clone, Debug)]
pub struct Catalog {
    bundles: Vec<BundleContents>,
}

impl Catalog {
    pub fn new(builtin: BundleContents) -> Self {
        Self { bundles: vec![builtin] }
    }

    /// Adds a bundle, unless it would shadow a name that is already taken or names an unknown `probe`.
    pub fn add(&mut self, mut bundle: BundleContents) -> Result<(), ManifestError> {
        let name = &bundle.manifest.name;
        if self.bundle(name).is_some() {
            return Err(ManifestError(format!("another bundle is already named `{name}`")));
        }
        for id in bundle.manifest.kinds.iter().map(Kind::id) {
            if let Some(owner) = self.bundles.iter().find(|other| other.manifest.kinds.iter().any(|kind| kind.is(&id)))
            {
                let owner = &owner.manifest.name;
                return Err(ManifestError(format!("its kind `{id}` would shadow the one in `{owner}`")));
            }
        }
        bundle.manifest.inherit(&self.builtin().manifest)?;
        self.bundles.push(bundle);
        Ok(())
    }

    pub fn builtin(&self) -> &BundleContents {
        &self.bundles[0]
    }

    pub fn bundles(&self) -> &[BundleContents] {
        &self.bundles
    }

    pub fn bundle(&self, name: &str) -> Option<&BundleContents> {
        self.bundles.iter().find(|bundle| bundle.manifest.name == name)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.bundles.iter().flat_map(|bundle| &bundle.manifest.kinds)
    }

    pub fn kind(&self, id: &str) -> Option<&Kind> {
        self.kinds().find(|kind| kind.is(id))
    }

    /// The built-in kinds that these checks lack to close an escape path.
    pub fn missing_to_close(&self, path: EscapePath, checks: &[&Check]) -> Vec<String> {
        let is_checked = |kind: &Kind| {
            // A rule that names its own targets does not stand for the default list.
            let needs_list = !kind.defaults.is_empty() && kind.choices.is_empty();
            let mut denials = checks.iter().filter(|check| check.expected == Expected::Deny && check.waiver.is_none());
            denials.any(|check| kind.is(&check.probe) && (check.listed || !needs_list))
        };
        let needed =
            self.builtin().manifest.kinds.iter().filter(|kind| kind.closes && kind.surface.escape_path() == path);
        needed.filter(|kind| !is_checked(kind)).map(|kind| kind.name.clone()).collect()
    }
}
