//! Signed notices of withdrawal. One tag of a bundle's repository holds them all, so that whoever has moved on to a
//! later version still learns of the earlier ones.

use boundary::{Error, PrivateKey, PublicKey, refuse, withdrawn};
use boundary_compiler::BundleContents;
use boundary_registry::{self as registry, Reference};
use boundary_signing::Envelope;
use serde::{Deserialize, Serialize};

use super::remote::failure;
use crate::output::text::{self, plain};

pub const TAG: &str = "withdrawn";

const MEDIA_TYPE: &str = "application/vnd.boundary.withdrawals.v1+json";
const PAYLOAD_TYPE: &str = "application/vnd.boundary.withdrawal.v1+json";
const FILE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notices {
    media_type: String,
    notices: Vec<Envelope>,
}

#[derive(Serialize, Deserialize)]
struct Notice {
    name: String,
    version: String,
    digest: String,
    reason: String,
}

/// Where the notices of a bundle's repository are, and what is there.
fn pull(bundle: &Reference) -> Result<(Reference, Vec<Envelope>), Error> {
    let place = bundle.beside(TAG).map_err(|cause| failure("pull", bundle, &cause))?;
    let bytes = match registry::pull(&place, MEDIA_TYPE, FILE_BYTES) {
        Ok(pulled) => pulled.bytes,
        Err(registry::Error::NotFound) => return Ok((place, Vec::new())),
        Err(cause) => return Err(failure("look for withdrawals of", bundle, &cause)),
    };
    match serde_json::from_slice::<Notices>(&bytes) {
        Ok(list) if list.media_type == MEDIA_TYPE => Ok((place, list.notices)),
        _ => refuse!("{place} is no list of withdrawals, or needs a newer boundary"),
    }
}

pub fn publish(bundle: &Reference, contents: &BundleContents, reason: &str, key: &PrivateKey) -> Result<(), Error> {
    let notice = Notice {
        name: contents.manifest.name.clone(),
        version: contents.manifest.version.clone(),
        digest: contents.digests[0].clone(),
        reason: reason.into(),
    };
    let mut envelope = Envelope::new(PAYLOAD_TYPE, text::json(&notice).as_bytes());
    envelope.sign(key).map_err(Error::because("cannot sign the notice"))?;
    let (place, mut notices) = pull(bundle)?;
    notices.push(envelope);
    let list = text::json(&Notices { media_type: MEDIA_TYPE.into(), notices });
    if list.len() > FILE_BYTES {
        refuse!("the notices in {place} would pass the limit of {} MiB", FILE_BYTES >> 20);
    }
    let pushed = registry::push(&place, MEDIA_TYPE, "withdrawn.json", list.as_bytes());
    pushed.map(drop).map_err(|cause| failure("push", &place, &cause))
}

/// Records each version of the bundle `name` that one of these keys has withdrawn.
pub fn learn(bundle: &Reference, name: &str, trusted: &[PublicKey]) -> Result<(), Error> {
    let (place, envelopes) = pull(bundle)?;
    for envelope in envelopes {
        let (payload, signers) = match envelope.verify(trusted) {
            Ok(verified) => verified,
            Err(cause @ boundary_signing::Error::Changed) => {
                return Err(Error::Unverified(format!("a notice in {place} is refused: {cause}")));
            }
            Err(cause) => {
                note!("warning: a notice in {place} is ignored: {}", plain(&cause.to_string()));
                continue;
            }
        };
        let notice = match serde_json::from_slice::<Notice>(&payload) {
            Ok(notice) if envelope.payload_type == PAYLOAD_TYPE => notice,
            _ => refuse!("a notice in {place} is no withdrawal, or needs a newer boundary"),
        };
        let why = format!("{} (signed by {})", plain(&notice.reason), signers.join(", "));
        if notice.name == name && withdrawn::record(name, &notice.digest, &why)? {
            note!("note: {name} {} is withdrawn: {why}", plain(&notice.version));
        }
    }
    Ok(())
}
