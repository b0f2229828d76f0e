//! An artifact of one file, laid out as `oras` does it.

use boundary_compiler::digest;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::{Method, StatusCode};

use crate::error::Error;
use crate::reference::{Reference, is_digest};
use crate::session::{Session, location_in};
use crate::transport::{DOCUMENT_BYTES, MANIFEST_TYPE, header_of, read};

const BYTES_TYPE: &str = "application/octet-stream";

pub struct Pulled {
    pub bytes: Vec<u8>,
    /// The digest by which the registry knows the artifact, wherever its tag goes.
    pub manifest: String,
}

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: usize,
}

/// The artifact's only file, or else its file of this media type. It may have `most` bytes.
pub fn pull(reference: &Reference, media_type: &str, most: usize) -> Result<Pulled, Error> {
    let mut session = Session::open(reference, "pull")?;
    let (Manifest { layers }, manifest) = pull_manifest(&mut session, reference)?;
    let layer = layers.iter().find(|layer| layers.len() == 1 || layer.media_type == media_type);
    let layer = layer.filter(|layer| is_digest(&layer.digest));
    let layer = layer.ok_or(Error::Protocol("the artifact holds no file of boundary's"))?;
    if layer.size > most {
        return Err(Error::Oversized(most));
    }
    let bytes = read(session.request(&Method::GET, &format!("blobs/{}", layer.digest), None)?, most)?;
    if bytes.len() < layer.size {
        return Err(Error::Cut);
    }
    if digest(&bytes) != layer.digest {
        return Err(Error::Altered);
    }
    Ok(Pulled { bytes, manifest })
}

fn pull_manifest(session: &mut Session<'_>, reference: &Reference) -> Result<(Manifest, String), Error> {
    let response = match session.request(&Method::GET, &format!("manifests/{}", reference.target), None) {
        Err(Error::Status(status)) if status == StatusCode::NOT_FOUND => return Err(Error::NotFound),
        other => other?,
    };
    let promised = [Some(reference.target.as_str()), header_of(&response, "docker-content-digest")];
    let promised = promised.into_iter().flatten().find(|text| is_digest(text)).map(str::to_owned);
    let bytes = read(response, DOCUMENT_BYTES)?;
    let found = digest(&bytes);
    if promised.is_some_and(|promised| promised != found) {
        return Err(Error::Altered);
    }
    let manifest = serde_json::from_slice(&bytes).map_err(|_| Error::Protocol("it is no artifact's manifest"))?;
    Ok((manifest, found))
}

/// `oras pull` saves the file as `title`. Returns the manifest's digest, which is the same for the same file.
pub fn push(reference: &Reference, media_type: &str, title: &str, bytes: &[u8]) -> Result<String, Error> {
    let mut session = Session::open(reference, "pull,push")?;
    let config = push_blob(&mut session, "application/vnd.oci.empty.v1+json", b"{}")?;
    let mut layer = push_blob(&mut session, media_type, bytes)?;
    layer["annotations"] = json!({"org.opencontainers.image.title": title});
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "artifactType": media_type,
        "config": config,
        "layers": [layer],
    });
    let manifest = manifest.to_string();
    let location = format!("manifests/{}", reference.target);
    session.request(&Method::PUT, &location, Some((MANIFEST_TYPE, manifest.as_bytes())))?;
    Ok(digest(manifest.as_bytes()))
}

/// Returns its descriptor.
fn push_blob(session: &mut Session<'_>, media_type: &str, bytes: &[u8]) -> Result<Value, Error> {
    let started = session.request(&Method::POST, "blobs/uploads/", Some((BYTES_TYPE, b"".as_slice())))?;
    let (location, name) = (location_in(&started)?, digest(bytes));
    let separator = if location.contains('?') { '&' } else { '?' };
    session.request(&Method::PUT, &format!("{location}{separator}digest={name}"), Some((BYTES_TYPE, bytes)))?;
    Ok(json!({"mediaType": media_type, "digest": name, "size": bytes.len()}))
}
