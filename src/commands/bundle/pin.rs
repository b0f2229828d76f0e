//! What a bundle's user does with a registry: `bundle add`, `bundle fetch` and `bundle update`.
//!
//! Each downloads and verifies everything before it writes to the cache, the trusted keys or the lock file.
//! Only a verified withdrawal is recorded at once, since it must outlast whatever fails next.

use std::path::PathBuf;

use boundary::{Error, Probes, PublicKey, files, read_bundle, refuse, withdrawn};
use boundary_registry::Reference;
use boundary_runtime::bundle::{self, Bundle};
use semver::Version;

use super::remote::{self, Remote};
use super::{notices, review};
use crate::args::{Pinning, Update};
use crate::destination::Destination;
use crate::exit::{Exit, done};
use crate::lock::{Lock, Pin};
use crate::output::text::{self, plain};
use crate::{keys, output};

/// A verified download, and the pin that it would get.
struct Candidate {
    remote: Remote,
    bundle: Bundle,
    pin: Pin,
    key: PublicKey,
}

impl Candidate {
    /// Of several signers, the pin names the one that comes first in `trusted`.
    fn pull(reference: &Reference, trusted: &[PublicKey]) -> Result<Self, Error> {
        let remote = Remote::pull(reference)?;
        let bundle = remote.open(trusted)?;
        let key = trusted.iter().find(|key| bundle.signers.iter().any(|signer| signer == key.id()));
        let key = key.expect("a trusted key has signed it").clone();
        let mut probes = Probes::builtin();
        probes.add(&remote.name, bundle.clone())?;
        probes.runtime()?;
        let pin = Pin {
            version: bundle.contents.manifest.version.clone(),
            reference: reference.to_string(),
            digest: bundle.contents.digests[0].clone(),
            manifest: remote.manifest.clone(),
            signer: key.id().into(),
        };
        Ok(Self { remote, bundle, pin, key })
    }

    fn name(&self) -> &str {
        &self.bundle.contents.manifest.name
    }
}

/// The lock file comes last, so that it never names what is not at hand.
fn commit(mut lock: Lock, candidates: &[Candidate], trust_flags: &[PathBuf]) -> Exit {
    let destination = Destination::open(&lock.file)?;
    let mut out = String::new();
    for candidate in candidates {
        let (name, pin) = (candidate.name(), &candidate.pin);
        files::replace(&pin.cache_file()?, &candidate.remote.bytes)?;
        if !trust_flags.is_empty() {
            let file = keys::trust_for(name, &candidate.key)?;
            line_to!(out, "trusted {} for {name} alone; to undo that, remove {}", pin.signer, file.display());
        }
        line_to!(out, "pinned {name} {} in {}", plain(&pin.version), lock.file.display());
        lock.bundles.insert(name.into(), pin.clone());
    }
    destination.write(text::json(&lock).as_bytes())?;
    done(&out)
}

pub fn add(reference: &str, pinning: &Pinning) -> Exit {
    let (reference, lock) = (remote::reference(reference)?, Lock::read(&pinning.dir)?);
    let trusted = keys::trusted(&pinning.trust)?;
    let candidate = Candidate::pull(&reference, &trusted)?;
    let (name, new) = (candidate.name(), &candidate.pin);
    notices::learn(&reference, name, &trusted)?;
    withdrawn::check(&candidate.bundle.contents)?;
    if let Some(old) = lock.bundles.get(name).filter(|old| old.digest != new.digest || old.signer != new.signer) {
        refuse!(
            "{name} is already pinned, to {} ({}) by {}; move the pin with `boundary bundle update {name} --to {reference}`",
            old.version,
            old.digest,
            old.signer
        );
    }
    output::print(&(review::describe(&candidate.remote.sealed, &candidate.bundle)? + "\n"))?;
    commit(lock, &[candidate], &pinning.trust)
}

pub fn fetch(pinning: &Pinning) -> Exit {
    let lock = Lock::read_some(&pinning.dir)?;
    // Every pin's withdrawals are looked for, whatever becomes of another pin.
    let downloads: Vec<_> = lock.bundles.iter().map(|(name, pin)| download(name, pin, &pinning.trust)).collect();
    let downloads = downloads.into_iter().collect::<Result<Vec<_>, Error>>()?;
    let mut out = String::new();
    for ((name, pin), bytes) in lock.bundles.iter().zip(&downloads) {
        files::replace(&pin.cache_file()?, bytes)?;
        line_to!(out, "fetched {name} {} ({})", plain(&pin.version), pin.digest);
    }
    done(&out)
}

fn download(name: &str, pin: &Pin, trust_flags: &[PathBuf]) -> Result<Vec<u8>, Error> {
    let trusted = keys::public(&keys::trust_paths(trust_flags, Some(name)))?;
    let key = pin.key(name, &trusted)?;
    let reference = remote::reference(&pin.reference)?;
    notices::learn(&reference, name, &trusted)?;
    let remote = Remote::pull(&reference)?;
    let bundle = remote.open(&[key]).map_err(|error| other_signer(name, pin, error))?;
    if !pin.is_of(name, &bundle) {
        let found = &bundle.contents;
        return Err(Error::Unverified(format!(
            "{reference} has moved: it is now {} {} ({}), and the pin is {name} {} ({}). \
             Review that with `boundary bundle update {name}`",
            found.manifest.name, found.manifest.version, found.digests[0], pin.version, pin.digest
        )));
    }
    withdrawn::check(&bundle.contents)?;
    Ok(remote.bytes)
}

/// "Not a trusted key" would mislead where the key is trusted, but is not the pin's.
fn other_signer(name: &str, pin: &Pin, error: Error) -> Error {
    match error {
        Error::Bundle { file, cause: bundle::Error::Signature(boundary_signing::Error::Untrusted(signer)) } => {
            Error::Unverified(format!(
                "{} is signed by {signer}, and the pin's signer is {}. \
                 If the publisher has a new key, run `boundary bundle update {name} --trust PUB`",
                file.display(),
                pin.signer
            ))
        }
        other => other,
    }
}

pub fn update(arguments: &Update) -> Exit {
    let lock = Lock::read_some(&arguments.pinning.dir)?;
    if let Some(name) = arguments.name.as_ref().filter(|name| !lock.bundles.contains_key(*name)) {
        let pinned: Vec<&str> = lock.bundles.keys().map(String::as_str).collect();
        refuse!("no bundle named `{name}` is pinned; {} has: {}", lock.file.display(), pinned.join(", "));
    }
    let chosen = lock.bundles.iter().filter(|(name, _)| arguments.name.as_ref().is_none_or(|only| only == *name));
    // As in `fetch`, one failure must not hide another pin's withdrawal.
    let candidates: Vec<_> = chosen.map(|(name, pin)| successor(name, pin, arguments)).collect();
    let candidates = candidates.into_iter().collect::<Result<Vec<_>, Error>>()?;
    commit(lock, &candidates, &arguments.pinning.trust)
}

/// What the pin would move to. Prints the changes, and refuses those that need a flag.
fn successor(name: &str, old: &Pin, arguments: &Update) -> Result<Candidate, Error> {
    let flags = &arguments.pinning.trust;
    let trusted = keys::public(&keys::trust_paths(flags, Some(name)))?;
    // Another key takes over only on the command line's word, and only of the bundle that is named there.
    let mut signers =
        if flags.is_empty() || arguments.name.is_none() { vec![old.key(name, &trusted)?] } else { trusted.clone() };
    signers.sort_by_key(|key| key.id() != old.signer);
    let reference = remote::reference(arguments.to.as_deref().unwrap_or(&old.reference))?;
    notices::learn(&reference, name, &trusted)?;
    let candidate = Candidate::pull(&reference, &signers).map_err(|error| other_signer(name, old, error))?;
    let new = &candidate.pin;
    if candidate.name() != name {
        refuse!("{reference} is the bundle {}, and not {name}", candidate.name());
    }
    if new.signer != old.signer {
        output::print(&format!("{name}: signer {} -> {}\n", plain(&old.signer), new.signer))?;
    }
    if old.is_of(name, &candidate.bundle) {
        output::print(&format!("{name} {} has not changed\n", plain(&old.version)))?;
        return Ok(candidate);
    }

    let before = pinned_bundle(name, old);
    if before.is_none() {
        note!("warning: the pinned {name} is in neither the cache nor the registry, so everything counts as new");
    }
    let changes = review::changes(before.as_ref(), &candidate.bundle)?;
    output::print(&format!("{name} {} -> {}\n{changes}", plain(&old.version), plain(&new.version)))?;
    let mut objections = Vec::new();
    if !arguments.allow_older && !is_newer(&new.version, &old.version) {
        let (new, old) = (&new.version, &old.version);
        objections.push(format!("{new} is not a newer semantic version than {old}; accept that with --allow-older"));
    }
    let wider = review::wider(before.as_ref(), &candidate.bundle)?;
    if !arguments.allow_wider && !wider.is_empty() {
        objections.push(format!("its grants are wider; accept these with --allow-wider:\n  {}", wider.join("\n  ")));
    }
    if !objections.is_empty() {
        refuse!("the pin of {name} stays as it is:\n{}", objections.join("\n"));
    }
    Ok(candidate)
}

/// Only to be compared with, so the pin's digest is proof enough: its signer may no longer be trusted.
fn pinned_bundle(name: &str, pin: &Pin) -> Option<Bundle> {
    let is_pinned = |bundle: &Bundle| pin.is_of(name, bundle);
    let cached = || read_bundle(&pin.cache_file().ok().filter(|file| file.is_file())?).ok()?.open_unverified().ok();
    let published = || {
        let reference = remote::reference(&pin.reference).ok()?.beside(&pin.manifest).ok()?;
        Remote::pull(&reference).ok()?.sealed.open_unverified().ok()
    };
    cached().filter(is_pinned).or_else(|| published().filter(is_pinned))
}

fn is_newer(new: &str, old: &str) -> bool {
    let (Ok(new), Ok(old)) = (Version::parse(new), Version::parse(old)) else { return false };
    new.cmp_precedence(&old).is_gt()
}
