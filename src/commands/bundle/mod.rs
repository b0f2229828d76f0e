//! `boundary bundle`, and what a publisher does with it.

mod notices;
mod pin;
mod remote;
mod review;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary::{Error, PrivateKey, Probes, Spec, files, read_bundle, refuse, withdrawn};
use boundary_compiler::Manifest;
use boundary_runtime::bundle::{EXPANDED_BYTES, FILE_BYTES, MEDIA_TYPE, Sealed};

use crate::destination::{self, Destination};
use crate::exit::{Exit, done};
use crate::output::text::plain;
use crate::{args, keys};
use remote::Remote;

pub fn perform(command: &args::Bundle) -> Exit {
    match command {
        args::Bundle::Pack { directory, out } => pack(directory, out),
        args::Bundle::Inspect { file, trust } => inspect(file, trust),
        args::Bundle::Sign { file, key } => {
            let (key, mut sealed) = (publishers_key(key.as_deref())?, read_bundle(file)?);
            sealed.sign(&key).map_err(Error::bundle(file))?;
            Destination::open(file)?.write(&sealed.to_bytes())?;
            done(&format!("signed {} with {}\n", file.display(), key.public().id()))
        }
        args::Bundle::Verify { file, trust } => {
            let trusted = keys::trusted(trust)?;
            let bundle = read_bundle(file)?.open(&trusted).map_err(Error::bundle(file))?;
            withdrawn::check(&bundle.contents)?;
            let (manifest, digest) = (&bundle.contents.manifest, &bundle.contents.digests[0]);
            let signed =
                format!("{} {} ({digest}) is signed by {}", manifest.name, manifest.version, bundle.signers.join(", "));
            done(&(plain(&signed) + "\n"))
        }
        args::Bundle::Push { file, reference } => push(file, reference),
        args::Bundle::Withdraw { reference, reason, key } => {
            withdraw(reference, reason, &publishers_key(key.as_deref())?)
        }
        args::Bundle::Add { reference, pinning } => pin::add(reference, pinning),
        args::Bundle::Fetch(pinning) => pin::fetch(pinning),
        args::Bundle::Update(arguments) => pin::update(arguments),
    }
}

/// Never the key that is made for reports, which no other team trusts.
fn publishers_key(flag: Option<&Path>) -> Result<PrivateKey, Error> {
    let source = keys::Source::find(flag);
    if matches!(source, keys::Source::Default(_)) {
        refuse!("name the key to sign with: --key FILE, or BOUNDARY_KEY");
    }
    source.load()
}

/// Refuses whatever a user of the bundle would only later be refused.
fn pack(directory: &Path, out: &Path) -> Exit {
    let read = |name: &str| files::read_text(&directory.join(name));
    let manifest = Manifest::assemble(&read("manifest.yaml")?, &|name| read(name).map_err(std::io::Error::other))?;
    let (mut components, mut policies) = (BTreeMap::new(), BTreeMap::new());
    for name in manifest.kinds_with_component().map(|kind| &kind.component) {
        components.insert(name.clone(), files::read(&directory.join(name), EXPANDED_BYTES as usize)?);
    }
    let listed = directory.join("policies");
    let listed = if listed.exists() { files::list(&listed)? } else { Vec::new() };
    for file in listed {
        policies.insert(file.file_name().unwrap_or_default().to_string_lossy().into_owned(), files::read_text(&file)?);
    }
    let bytes = Sealed::pack(&manifest, &components, &policies).map_err(Error::file("pack", directory))?.to_bytes();
    let bundle = Sealed::parse(&bytes).and_then(|sealed| sealed.open_unverified()).map_err(Error::bundle(directory))?;
    let (mut probes, digest) = (Probes::builtin(), bundle.contents.digests[0].clone());
    probes.add(directory, bundle)?;
    probes.runtime()?;
    for name in policies.keys() {
        let policy = format!("bundle:{}/{name}", manifest.name);
        if let Err(Error::Spec { mut problems, sources, .. }) = Spec::load(Path::new(&policy), &[], &probes) {
            // A policy may leave a variable for its user to set.
            problems.retain(|problem| problem.is_error() && !problem.is_unset_variable);
            if !problems.is_empty() {
                return Err(Error::Spec { name: format!("the policy {name}"), problems, sources });
            }
        }
    }
    destination::check_distinct([out], &[&directory.join("manifest.yaml")])?;
    Destination::open(out)?.write(&bytes)?;
    done(&format!("packed {} as {}, {digest}\n", manifest.name, out.display()))
}

fn inspect(file: &Path, trust: &[PathBuf]) -> Exit {
    let sealed = read_bundle(file)?;
    let opened = if trust.is_empty() { sealed.open_unverified() } else { sealed.open(&keys::public(trust)?) };
    let bundle = opened.map_err(Error::bundle(file))?;
    done(&review::describe(&sealed, &bundle)?)
}

fn push(file: &Path, reference: &str) -> Exit {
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

fn withdraw(reference: &str, reason: &str, key: &PrivateKey) -> Exit {
    let reference = remote::reference(reference)?;
    let remote = Remote::pull(&reference)?;
    // A new key may withdraw what a lost one signed.
    let contents = remote.sealed.open_unverified().map_err(Error::bundle(&remote.name))?.contents;
    if remote.open(&[key.public()]).is_err() {
        note!("warning: this key did not sign the bundle, so only those who trust it too will heed the notice");
    }
    notices::publish(&reference, &contents, reason, key)?;
    let manifest = &contents.manifest;
    done(&format!("withdrew {} {} ({})\n", manifest.name, plain(&manifest.version), contents.digests[0]))
}
