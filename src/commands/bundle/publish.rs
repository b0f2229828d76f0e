//! What a publisher does with a registry: `bundle push` and `bundle withdraw`.

use std::path::Path;

use boundary::{Error, PrivateKey, files, refuse};
use boundary_runtime::bundle::{FILE_BYTES, MEDIA_TYPE, Sealed};

use super::notices;
use super::remote::{self, Remote};
use crate::exit::{Exit, done};
use crate::output::text::plain;

pub fn push(file: &Path, reference: &str) -> Exit {
    let reference = remote::reference(reference)?;
    match reference.tag() {
        None => refuse!("a bundle is pushed to a tag, and not to a digest"),
        Some(tag) if tag == notices::TAG => refuse!("the tag `{tag}` is kept for notices of withdrawal"),
        Some(_) => {}
    }
    let bytes = files::read(file, FILE_BYTES)?;
    let sealed = Sealed::parse(&bytes).map_err(Error::bundle(file))?;
    if !sealed.is_signed() {
        refuse!("{} is unsigned, so nobody could use it; run `boundary bundle sign` first", file.display());
    }
    let manifest = sealed.open_unverified().map_err(Error::bundle(file))?.contents.manifest;
    let pushed = boundary_registry::push(&reference, MEDIA_TYPE, &format!("{}.bundle", manifest.name), &bytes);
    let digest = pushed.map_err(|cause| remote::failure("push", &reference, &cause))?;
    done(&format!("pushed {} {} as {reference}@{digest}\n", manifest.name, plain(&manifest.version)))
}

pub fn withdraw(reference: &str, reason: &str, key: &PrivateKey) -> Exit {
    let reference = remote::reference(reference)?;
    let remote = Remote::pull(&reference)?;
    // A new key may withdraw what a lost one signed.
    let contents = remote.sealed.open_unverified().map_err(Error::bundle(remote.name()))?.contents;
    if remote.open(&[key.public()]).is_err() {
        note!("warning: this key did not sign the bundle, so only those who trust it too will heed the notice");
    }
    notices::publish(&reference, &contents, reason, key)?;
    let manifest = &contents.manifest;
    done(&format!("withdrew {} {} ({})\n", manifest.name, plain(&manifest.version), contents.digests[0]))
}
