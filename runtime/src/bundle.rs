//! A bundle: a manifest, components and policies in one signed file.
//!
//! The file is JSON: a media type, and a DSSE envelope whose payload is a gzipped tar. Its digest
//! is that of the payload, so a pin survives further signatures. It is only ever opened in memory.

use std::collections::BTreeMap;
use std::io::Read;

use boundary_compiler::{BundleContents, Manifest, digest};
use boundary_protocol::WIT_VERSION;
use boundary_signing::{Envelope, PrivateKey, PublicKey};
use serde::{Deserialize, Serialize};

pub const FILE_BYTES: usize = 32 << 20;
pub const EXPANDED_BYTES: u64 = 64 << 20;
pub const ENTRIES: usize = 1024;
pub const MEDIA_TYPE: &str = "application/vnd.boundary.bundle.v1+json";

const PAYLOAD_TYPE: &str = "application/vnd.boundary.bundle.v1.tar+gzip";
const MANIFEST: &str = "manifest.json";
const POLICIES: &str = "policies/";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Signature(#[from] boundary_signing::Error),
    #[error("it is truncated")]
    Truncated,
    #[error("it is not a bundle, or was changed")]
    NotABundle,
    #[error("its format is `{0}`, which needs a newer boundary")]
    Format(String),
    #[error("it is larger than the limit of {} MiB", FILE_BYTES >> 20)]
    Oversized,
    #[error("it expands past the limit of {} MiB or {ENTRIES} entries", EXPANDED_BYTES >> 20)]
    OverExpanding,
    #[error("it holds a duplicate entry, {0}")]
    Duplicate(String),
    #[error("{0}")]
    Contents(String),
}

/// A bundle's file, of which nothing but the envelope has been read.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sealed {
    media_type: String,
    dsse_envelope: Envelope,
    #[serde(skip)]
    file_digest: String,
}

#[derive(Clone)]
pub struct Bundle {
    pub contents: BundleContents,
    pub components: BTreeMap<String, Vec<u8>>,
    /// The trusted keys whose signatures hold.
    pub signers: Vec<String>,
}

pub(crate) fn check_wit_version(version: &str) -> Result<(), Error> {
    let mut numbers = version.split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) if major == WIT_VERSION.0 && (major, minor) <= WIT_VERSION => Ok(()),
        _ => Err(Error::Contents(format!(
            "it needs WIT version {version}, and this release has {}.{}; upgrade boundary",
            WIT_VERSION.0, WIT_VERSION.1
        ))),
    }
}

impl Sealed {
    /// The same contents always give the same bytes.
    pub fn pack(
        manifest: &Manifest,
        components: &BTreeMap<String, Vec<u8>>,
        policies: &BTreeMap<String, String>,
    ) -> std::io::Result<Self> {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best()));
        let mut add = |name: &str, bytes: &[u8]| {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, name, bytes)
        };
        add(MANIFEST, &serde_json::to_vec(manifest)?)?;
        components.iter().try_for_each(|(name, bytes)| add(name, bytes))?;
        policies.iter().try_for_each(|(name, text)| add(&format!("{POLICIES}{name}"), text.as_bytes()))?;
        let dsse_envelope = Envelope::new(PAYLOAD_TYPE, &archive.into_inner()?.finish()?);
        Ok(Self { media_type: MEDIA_TYPE.into(), dsse_envelope, file_digest: String::new() })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Label {
            media_type: String,
        }
        if bytes.len() > FILE_BYTES {
            return Err(Error::Oversized);
        }
        let unreadable = |error: serde_json::Error| if error.is_eof() { Error::Truncated } else { Error::NotABundle };
        match serde_json::from_slice::<Label>(bytes).map_err(unreadable)?.media_type {
            other if other != MEDIA_TYPE && other.starts_with("application/vnd.boundary.bundle.") => {
                Err(Error::Format(other))
            }
            other if other != MEDIA_TYPE => Err(Error::NotABundle),
            _ => Ok(Self { file_digest: digest(bytes), ..serde_json::from_slice(bytes).map_err(unreadable)? }),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string(self).expect("plain data serialises") + "\n").into_bytes()
    }

    pub fn key_ids(&self) -> Vec<&str> {
        self.dsse_envelope.key_ids()
    }

    pub fn is_signed(&self) -> bool {
        self.dsse_envelope.is_signed()
    }

    pub fn sign(&mut self, key: &PrivateKey) -> Result<(), Error> {
        Ok(self.dsse_envelope.sign(key)?)
    }

    /// Verifies first, and only then decompresses or parses anything.
    pub fn open(&self, trusted: &[PublicKey]) -> Result<Bundle, Error> {
        let (payload, signers) = self.dsse_envelope.verify(trusted)?;
        Ok(Bundle { signers, ..self.unpack(&payload)? })
    }

    /// For review and packing only: nothing vouches for what this returns.
    pub fn open_unverified(&self) -> Result<Bundle, Error> {
        self.unpack(&self.dsse_envelope.unverified()?)
    }

    fn unpack(&self, payload: &[u8]) -> Result<Bundle, Error> {
        if self.dsse_envelope.payload_type != PAYLOAD_TYPE {
            return Err(Error::NotABundle);
        }
        let mut entries = entries(payload)?;
        let missing = |name: &str| Error::Contents(format!("it holds no {name}"));
        let manifest = entries.remove(MANIFEST).ok_or_else(|| missing(MANIFEST))?;
        // The version comes first, since a newer manifest may hold fields that this release lacks.
        let fields: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
        fields["wit"].as_str().map_or(Ok(()), check_wit_version)?;
        let manifest: Manifest = serde_json::from_slice(&manifest)
            .map_err(|error| Error::Contents(format!("its manifest is not valid: {error}")))?;
        manifest.validate().map_err(|error| Error::Contents(error.to_string()))?;
        let mut components = BTreeMap::new();
        for name in manifest.kinds_with_component().map(|kind| &kind.component) {
            if !components.contains_key(name) {
                components.insert(name.clone(), entries.remove(name).ok_or_else(|| missing(name))?);
            }
        }
        let policy = |(name, bytes): (String, Vec<u8>)| match (name.strip_prefix(POLICIES), String::from_utf8(bytes)) {
            (Some(file), Ok(text)) => Ok((file.to_owned(), text)),
            _ => Err(Error::Contents(format!(
                "it holds {name}, which is neither a component of its manifest nor a policy"
            ))),
        };
        let policies = entries.into_iter().map(policy).collect::<Result<_, _>>()?;
        let contents = BundleContents { manifest, policies, digests: vec![digest(payload), self.file_digest.clone()] };
        if let Some(name) =
            contents.policy_names().find(|name| contents.policy_names().filter(|other| other == name).count() > 1)
        {
            return Err(Error::Duplicate(format!("the policy `{name}`")));
        }
        Ok(Bundle { contents, components, signers: Vec::new() })
    }
}

fn entries(payload: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, Error> {
    let damaged = |error: std::io::Error| Error::Contents(format!("its archive is damaged: {error}"));
    let mut expanded = Vec::new();
    flate2::read::GzDecoder::new(payload).take(EXPANDED_BYTES + 1).read_to_end(&mut expanded).map_err(damaged)?;
    if expanded.len() as u64 > EXPANDED_BYTES {
        return Err(Error::OverExpanding);
    }
    let mut entries = BTreeMap::new();
    for entry in tar::Archive::new(&expanded[..]).entries().map_err(damaged)? {
        let (mut entry, mut bytes) = (entry.map_err(damaged)?, Vec::new());
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        // A sparse entry could expand far past the size of the archive.
        if entry.header().entry_type() != tar::EntryType::Regular
            || name.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(Error::Contents(format!("its entry {name} is not a plain file")));
        }
        entry.read_to_end(&mut bytes).map_err(damaged)?;
        if entries.insert(name.clone(), bytes).is_some() {
            return Err(Error::Duplicate(name));
        } else if entries.len() > ENTRIES {
            return Err(Error::OverExpanding);
        }
    }
    Ok(entries)
}
