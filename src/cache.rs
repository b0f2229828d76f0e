//! The files of pinned bundles. Nothing in here is believed: each is verified whenever it is used.

use std::path::PathBuf;

use boundary::{Error, PublicKey, files, read_bundle, refuse};
use boundary_compiler::digest;
use boundary_runtime::bundle::Bundle;

use crate::lock::Pin;

const FETCH: &str = "run `boundary bundle fetch`";

/// By the signer too, since two files with one digest may carry different signatures.
pub fn file(pin: &Pin) -> Result<PathBuf, Error> {
    let Some(cache) = files::cache_directory() else { refuse!("there is no home directory; set XDG_CACHE_HOME") };
    let hashed = digest(format!("{} {}", pin.digest, pin.signer).as_bytes());
    Ok(cache.join(format!("bundles/{}.bundle", hashed.trim_start_matches("sha256:"))))
}

pub fn store(pin: &Pin, bytes: &[u8]) -> Result<(), Error> {
    files::replace(&file(pin)?, bytes)
}

pub fn open(name: &str, pin: &Pin, trusted: &[PublicKey]) -> Result<Bundle, Error> {
    let file = file(pin)?;
    if !file.is_file() {
        refuse!("the bundle {name} {} is pinned, but is not in the cache; {FETCH}", pin.version);
    }
    let key = pin.key(name, trusted)?;
    let cause = match read_bundle(&file).and_then(|sealed| sealed.open(&[key]).map_err(Error::bundle(&file))) {
        Ok(bundle) if pin.is_of(name, &bundle) => return Ok(bundle),
        Ok(_) => format!("{} is another bundle", file.display()),
        Err(error) if error.is_unverified() => error.to_string(),
        Err(error) => return Err(error),
    };
    Err(Error::Unverified(format!("the cache does not hold the pinned {name} {}: {cause}; {FETCH}", pin.version)))
}
