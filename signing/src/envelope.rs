//! The DSSE envelope.

use base64::alphabet;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::Signer;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::keys::{FINGERPRINT, PrivateKey, PublicKey};

/// A signature that names no key costs a pass over the payload for each trusted key, so only so many are tried.
const MOST_UNNAMED: usize = 16;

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
    pub(crate) payload: String,
    pub payload_type: String,
    pub(crate) signatures: Vec<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// A hint that nothing vouches for. Empty and absent mean the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keyid: Option<String>,
    pub sig: String,
}

impl Signature {
    fn is_by(&self, signer: &PublicKey, message: &[u8]) -> bool {
        let parsed = decode(&self.sig).and_then(|bytes| ed25519_dalek::Signature::from_slice(&bytes).ok());
        parsed.is_some_and(|parsed| signer.key.verify_strict(message, &parsed).is_ok())
    }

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
    pub(crate) fn head(&self, payload_length: usize) -> String {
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

    pub(crate) fn add_signature(&mut self, key: &PrivateKey, signature: &ed25519_dalek::Signature) {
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
            if !signature.is_by(key, &message) {
                return Err(Error::Changed);
            }
            signers.push(key.id.clone());
        }
        let unnamed = self.signatures.iter().filter(|signature| signature.fingerprint().is_none());
        for signature in unnamed.take(MOST_UNNAMED) {
            let maker = trusted.iter().find(|key| !signers.contains(&key.id) && signature.is_by(key, &message));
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
