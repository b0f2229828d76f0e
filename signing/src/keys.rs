//! Ed25519 keys in PEM.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::wrong_key;

/// How each of our key IDs starts.
pub(crate) const FINGERPRINT: &str = "SHA256:";

pub struct PrivateKey(pub(crate) SigningKey);

impl PrivateKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let text = tidy(text);
        SigningKey::from_pkcs8_pem(text).map(Self).map_err(|_| wrong_key::why_not_private(text))
    }

    /// Without the public half, which is the form that OpenSSL reads.
    pub fn to_pem(&self) -> String {
        let pair = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        pair.to_pkcs8_pem(LineEnding::LF).expect("32 bytes always encode").to_string()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey::new(self.0.verifying_key())
    }
}

fn tidy(pem: &str) -> &str {
    pem.trim_start_matches('\u{feff}').trim()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    pub(crate) key: VerifyingKey,
    pub(crate) id: String,
}

impl PublicKey {
    fn new(key: VerifyingKey) -> Self {
        let wire = [&b"\0\0\0\x0bssh-ed25519\0\0\0\x20"[..], key.as_bytes()].concat();
        Self { key, id: format!("{FINGERPRINT}{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(wire))) }
    }

    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let text = tidy(text);
        VerifyingKey::from_public_key_pem(text).map(Self::new).map_err(|_| wrong_key::why_not_public(text))
    }

    pub fn to_pem(&self) -> String {
        self.key.to_public_key_pem(LineEnding::LF).expect("32 bytes always encode")
    }

    /// OpenSSH's fingerprint, which is what cosign expects as a `keyid`.
    pub fn id(&self) -> &str {
        &self.id
    }
}
