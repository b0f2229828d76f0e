//! Bundles in a registry.

use std::path::PathBuf;

use boundary::{Error, PublicKey};
use boundary_registry::{self as registry, Reference};
use boundary_runtime::bundle::{Bundle, FILE_BYTES, MEDIA_TYPE, Sealed};

/// A download that nothing vouches for yet.
pub struct Remote {
    /// What messages call it.
    pub name: PathBuf,
    pub manifest: String,
    pub bytes: Vec<u8>,
    pub sealed: Sealed,
}

pub fn reference(text: &str) -> Result<Reference, Error> {
    text.parse().map_err(|error: registry::Error| Error::Setup(error.to_string()))
}

/// `action` completes "cannot ...".
pub fn failure(action: &str, reference: &Reference, cause: &registry::Error) -> Error {
    let message = format!("cannot {action} {reference}: {cause}");
    if matches!(cause, registry::Error::Altered) { Error::Unverified(message) } else { Error::Setup(message) }
}

impl Remote {
    pub fn pull(reference: &Reference) -> Result<Self, Error> {
        let pulled = registry::pull(reference, MEDIA_TYPE, FILE_BYTES);
        let pulled = pulled.map_err(|cause| failure("pull", reference, &cause))?;
        let name = PathBuf::from(reference.to_string());
        let sealed = Sealed::parse(&pulled.bytes).map_err(Error::bundle(&name))?;
        Ok(Self { name, manifest: pulled.manifest, bytes: pulled.bytes, sealed })
    }

    pub fn open(&self, trusted: &[PublicKey]) -> Result<Bundle, Error> {
        self.sealed.open(trusted).map_err(Error::bundle(&self.name))
    }
}
