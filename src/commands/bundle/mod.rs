//! `boundary bundle`.

mod notices;
mod pin;
mod publish;
mod remote;
mod review;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary::{Error, PrivateKey, Probes, Spec, files, read_bundle, refuse, withdrawn};
use boundary_compiler::Manifest;
use boundary_runtime::bundle::{EXPANDED_BYTES, Sealed};

use crate::destination::{self, Destination};
use crate::exit::{Exit, done};
use crate::output::text;
use crate::{args, keys};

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
            done(&(text::plain(&signed) + "\n"))
        }
        args::Bundle::Push { file, reference } => publish::push(file, reference),
        args::Bundle::Withdraw { reference, reason, key } => {
            publish::withdraw(reference, reason, &publishers_key(key.as_deref())?)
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
    let listed =
        Some(directory.join("policies")).filter(|policies| policies.exists()).map(|policies| files::list(&policies));
    for file in listed.transpose()?.unwrap_or_default() {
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
