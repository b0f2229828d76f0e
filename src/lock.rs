//! `boundary.lock`: which version of each bundle the specs beside it use. It pins, and grants no trust.
//!
//! The pinned files are in a cache, of which nothing is believed: each is verified whenever it is used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary::{Error, PublicKey, files, read_bundle, refuse};
use boundary_compiler::digest;
use boundary_runtime::bundle::Bundle;
use serde::{Deserialize, Serialize};

const FILE: &str = "boundary.lock";
const VERSION: u64 = 1;
const FETCH: &str = "run `boundary bundle fetch`";

/// Stored as indented JSON in a fixed order, so that a moved pin is a few lines of a diff.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    #[serde(skip)]
    pub file: PathBuf,
    version: u64,
    pub bundles: BTreeMap<String, Pin>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub version: String,
    pub reference: String,
    /// The bundle's own, as in reports.
    pub digest: String,
    /// The digest by which the registry still knows it after its tag has moved.
    pub manifest: String,
    /// A key's fingerprint, from which the key cannot be had.
    pub signer: String,
}

impl Lock {
    /// Empty if the directory has none.
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let file = directory.join(FILE);
        if file.symlink_metadata().is_err() {
            return Ok(Self { file, version: VERSION, bundles: BTreeMap::new() });
        }
        let shown = file.display().to_string();
        if !file.is_file() {
            refuse!("{shown} is not a regular file");
        }
        let text = files::read_text(&file)?;
        // The version comes first, since a newer file may have another shape.
        let fields: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        if let Some(other) = fields["version"].as_u64().filter(|&version| version != VERSION) {
            refuse!("{shown} has version {other}, and this release reads {VERSION}; upgrade boundary");
        }
        // The parser's own message would quote a file that may be a link to a secret.
        let lock: Self = serde_json::from_str(&text)
            .map_err(|error| Error::Setup(format!("{shown} is not a valid lock file, at line {}", error.line())))?;
        // A name chooses a directory of trusted keys.
        if !lock.bundles.keys().all(|name| boundary_compiler::is_name(name)) {
            refuse!("{shown} is not a valid lock file: a name may hold only lower-case letters, digits and hyphens");
        }
        Ok(Self { file, ..lock })
    }

    /// The same, for a command that has nothing to do without a pin.
    pub fn read_some(directory: &Path) -> Result<Self, Error> {
        let lock = Self::read(directory)?;
        if lock.bundles.is_empty() {
            refuse!("no bundle is pinned in {}; add one with `boundary bundle add`", lock.file.display());
        }
        Ok(lock)
    }
}

impl Pin {
    /// The one key that its bundle is verified with.
    pub fn key(&self, name: &str, trusted: &[PublicKey]) -> Result<PublicKey, Error> {
        trusted.iter().find(|key| key.id() == self.signer).cloned().ok_or_else(|| {
            Error::Unverified(format!(
                "{FILE} says that {name} is signed by {}, which is not a trusted key; \
                 pass it with --trust PUB, or set BOUNDARY_TRUST",
                self.signer
            ))
        })
    }

    /// The name and the version count too, since they are what the reviewer of a diff reads.
    pub fn is_of(&self, name: &str, bundle: &Bundle) -> bool {
        let manifest = &bundle.contents.manifest;
        bundle.contents.digests[0] == self.digest && manifest.name == name && manifest.version == self.version
    }

    /// By the signer too, since two files with one digest may carry different signatures.
    pub fn cache_file(&self) -> Result<PathBuf, Error> {
        let Some(cache) = files::cache_directory() else { refuse!("there is no home directory; set XDG_CACHE_HOME") };
        let hashed = digest(format!("{} {}", self.digest, self.signer).as_bytes());
        Ok(cache.join(format!("bundles/{}.bundle", hashed.trim_start_matches("sha256:"))))
    }

    /// Its bundle, from the cache.
    pub fn open(&self, name: &str, trusted: &[PublicKey]) -> Result<Bundle, Error> {
        let (file, version) = (self.cache_file()?, &self.version);
        if !file.is_file() {
            refuse!("the bundle {name} {version} is pinned, but is not in the cache; {FETCH}");
        }
        let key = self.key(name, trusted)?;
        let cause = match read_bundle(&file).and_then(|sealed| sealed.open(&[key]).map_err(Error::bundle(&file))) {
            Ok(bundle) if self.is_of(name, &bundle) => return Ok(bundle),
            Ok(_) => format!("{} is another bundle", file.display()),
            Err(error) if error.is_unverified() => error.to_string(),
            Err(error) => return Err(error),
        };
        Err(Error::Unverified(format!("the cache does not hold the pinned {name} {version}: {cause}; {FETCH}")))
    }
}
