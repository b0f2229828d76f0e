//! Ed25519 keys in PEM, and the DSSE envelope that reports and bundles are both signed in.
//!
//! This crate does no I/O, and takes its randomness from the caller.

mod streamed;
mod wrong_key;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use base64::{Engine, alphabet};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::streamed::{Payload, Sink};
pub use self::wrong_key::holds_private_key;

/// How each of our key IDs starts.
const FINGERPRINT: &str = "SHA256:";
/// A signature that names no key costs a pass over the payload for each trusted key, so only so many are tried.
const MOST_UNNAMED: usize = 16;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not an Ed25519 private key in PEM (PKCS#8); make one with `boundary key generate FILE`")]
    PrivateKey,
    #[error("it is not an Ed25519 public key in PEM (SPKI); `boundary key generate FILE` writes one as FILE.pub")]
    PublicKey,
    #[error("it is not an Ed25519 private key but a public key; use its private half, which is FILE beside FILE.pub")]
    PublicForPrivate,
    #[error(
        "it is not an Ed25519 public key but a private key; use its public half, which is FILE.pub or the output of `openssl pkey -in FILE -pubout`"
    )]
    PrivateForPublic,
    #[error(
        "it is in OpenSSH's format, and boundary reads only PKCS#8 and SPKI; make a pair with `boundary key generate FILE`"
    )]
    OpenSsh,
    #[error(
        "it is encrypted, and boundary asks for no passphrase; decrypt it with `openssl pkey -in FILE`, into a file or into BOUNDARY_KEY"
    )]
    Encrypted,
    #[error("it is a key for {0}, and boundary uses only Ed25519; make a pair with `boundary key generate FILE`")]
    OtherAlgorithm(&'static str),
    #[error("it is unsigned")]
    Unsigned,
    #[error("it is signed by {0}, which is not a trusted key")]
    Untrusted(String),
    #[error("its signature does not match: it was changed after it was signed")]
    Changed,
    #[error("its signature names no key and matches no trusted one: another key made it, or it was changed")]
    Unmatched,
}

pub struct PrivateKey(SigningKey);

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
    key: VerifyingKey,
    id: String,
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

    fn made(&self, signature: &Signature, message: &[u8]) -> bool {
        let parsed = decode(&signature.sig).and_then(|bytes| ed25519_dalek::Signature::from_slice(&bytes).ok());
        parsed.is_some_and(|parsed| self.key.verify_strict(message, &parsed).is_ok())
    }
}

/// DSSE lets a signer use either alphabet.
fn decode(text: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let standard = GeneralPurpose::new(&alphabet::STANDARD, config).decode(text);
    standard.or_else(|_| GeneralPurpose::new(&alphabet::URL_SAFE, config).decode(text)).ok()
}

/// DSSE requires a reader to ignore the fields that it does not know.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload: String,
    pub payload_type: String,
    signatures: Vec<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Signature {
    /// A hint that nothing vouches for. Empty and absent mean the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keyid: Option<String>,
    sig: String,
}

impl Signature {
    fn key_id(&self) -> Option<&str> {
        self.keyid.as_deref().filter(|id| !id.is_empty())
    }

    /// Another tool's name for a key does not tell which of ours it is.
    fn fingerprint(&self) -> Option<&str> {
        self.key_id().filter(|id| id.starts_with(FINGERPRINT))
    }
}

impl Envelope {
    pub fn new(payload_type: &str, payload: &[u8]) -> Self {
        Self { payload: BASE64_STANDARD.encode(payload), payload_type: payload_type.into(), signatures: Vec::new() }
    }

    /// `new` and `sign` in one, without their copies of what may be a very large payload.
    pub fn signed(payload_type: &str, payload: Vec<u8>, key: &PrivateKey) -> Self {
        let mut envelope = Self::new(payload_type, &[]);
        let (message, start) = envelope.message(payload);
        envelope.add_signature(key, &key.0.sign(&message));
        envelope.payload = BASE64_STANDARD.encode(&message[start..]);
        envelope
    }

    /// The payload, which nothing vouches for.
    pub fn unverified(&self) -> Result<Vec<u8>, Error> {
        decode(&self.payload).ok_or(Error::Changed)
    }

    /// The keys that claim to have signed. A signature need not name its key.
    pub fn key_ids(&self) -> Vec<&str> {
        self.signatures.iter().filter_map(Signature::key_id).collect()
    }

    pub fn is_signed(&self) -> bool {
        !self.signatures.is_empty()
    }

    /// What is signed before the payload. DSSE signs the type too, so a report's signature can never pass for a bundle's.
    fn head(&self, payload_length: usize) -> String {
        format!("DSSEv1 {} {} {payload_length} ", self.payload_type.len(), self.payload_type)
    }

    /// What is signed, and where in it the payload starts.
    fn message(&self, mut payload: Vec<u8>) -> (Vec<u8>, usize) {
        let head = self.head(payload.len());
        payload.splice(..0, head.bytes());
        (payload, head.len())
    }

    /// Adds this key's signature, in place of any that it made before.
    pub fn sign(&mut self, key: &PrivateKey) -> Result<(), Error> {
        let (message, _) = self.message(self.unverified()?);
        self.add_signature(key, &key.0.sign(&message));
        Ok(())
    }

    fn add_signature(&mut self, key: &PrivateKey, signature: &ed25519_dalek::Signature) {
        let keyid = key.public().id;
        self.signatures.retain(|signature| signature.key_id() != Some(keyid.as_str()));
        self.signatures.push(Signature { keyid: Some(keyid), sig: BASE64_STANDARD.encode(signature.to_bytes()) });
    }

    /// The payload and its trusted signers. Every signature that names a trusted key must hold.
    pub fn verify(&self, trusted: &[PublicKey]) -> Result<(Vec<u8>, Vec<String>), Error> {
        let (mut message, start) = self.message(self.unverified()?);
        let mut signers: Vec<String> = Vec::new();
        for signature in &self.signatures {
            let named = trusted.iter().find(|key| signature.fingerprint() == Some(key.id()));
            let Some(key) = named.filter(|key| !signers.contains(&key.id)) else { continue };
            if !key.made(signature, &message) {
                return Err(Error::Changed);
            }
            signers.push(key.id.clone());
        }
        let unnamed = self.signatures.iter().filter(|signature| signature.fingerprint().is_none());
        for signature in unnamed.take(MOST_UNNAMED) {
            let maker = trusted.iter().find(|key| !signers.contains(&key.id) && key.made(signature, &message));
            signers.extend(maker.map(|key| key.id.clone()));
        }
        if !signers.is_empty() {
            message.drain(..start);
            return Ok((message, signers));
        }
        let first = self.signatures.first().ok_or(Error::Unsigned)?;
        Err(first.fingerprint().map_or(Error::Unmatched, |id| Error::Untrusted(id.chars().take(64).collect())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_fail_has_its_own_error() {
        let (key, other) = (PrivateKey::from_seed(&[1; 32]), PrivateKey::from_seed(&[2; 32]));
        let trusted = [PublicKey::from_pem(&key.public().to_pem().replace('\n', "\r\n")).unwrap()];
        let mut envelope = Envelope::new("text", b"payload");
        assert_eq!(envelope.verify(&trusted), Err(Error::Unsigned));
        envelope.sign(&other).unwrap();
        assert_eq!(envelope.verify(&trusted), Err(Error::Untrusted(other.public().id)));
        envelope.sign(&PrivateKey::from_pem(&key.to_pem()).unwrap()).unwrap();
        assert_eq!(envelope.verify(&trusted), Ok((b"payload".to_vec(), vec![key.public().id])));
        envelope.payload_type = "other".into();
        assert_eq!(envelope.verify(&trusted), Err(Error::Changed));
    }
}
