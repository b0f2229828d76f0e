//! A bundle's name, version and kinds.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::kind::{Keys, Kind, ManifestError, ReadList, is_name, parse};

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
