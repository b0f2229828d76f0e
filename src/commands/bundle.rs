//! `boundary bundle`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary::{Error, Probes, Spec, files, read_bundle, refuse};
use boundary_compiler::{Manifest, digest};
use boundary_runtime::bundle::{EXPANDED_BYTES, Sealed};

use crate::destination::{self, Destination};
use crate::exit::Exit;
use crate::output::text;
use crate::{args, keys};

pub fn perform(command: &args::Bundle) -> Exit {
    match command {
        args::Bundle::Pack { directory, out } => pack(directory, out),
        args::Bundle::Inspect { file, trust } => inspect(file, trust),
        args::Bundle::Sign { file, key } => {
            let source = keys::Source::find(key.as_deref());
            if matches!(source, keys::Source::Default(_)) {
                refuse!("name the key to sign with: --key FILE, or BOUNDARY_KEY");
            }
            let (mut sealed, key) = (read_bundle(file)?, source.load()?);
            sealed.sign(&key).map_err(Error::bundle(file))?;
            Destination::open(file)?.write(&sealed.to_bytes())?;
            super::done(&format!("signed {} with {}\n", file.display(), key.public().id()))
        }
        args::Bundle::Verify { file, trust } => {
            let trusted = keys::trusted(trust)?;
            let bundle = read_bundle(file)?.open(&trusted).map_err(Error::bundle(file))?;
            let (manifest, digest) = (&bundle.contents.manifest, &bundle.contents.digests[0]);
            let signed =
                format!("{} {} ({digest}) is signed by {}", manifest.name, manifest.version, bundle.signers.join(", "));
            super::done(&(text::plain(&signed) + "\n"))
        }
    }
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
    super::done(&format!("packed {} as {}, {digest}\n", manifest.name, out.display()))
}

fn inspect(file: &Path, trust: &[PathBuf]) -> Exit {
    let sealed = read_bundle(file)?;
    let opened = if trust.is_empty() { sealed.open_unverified() } else { sealed.open(&keys::public(trust)?) };
    let bundle = opened.map_err(Error::bundle(file))?;
    let mut manifest = bundle.contents.manifest.clone();
    manifest.inherit(&boundary_runtime::builtin_contents().manifest)?;
    let colon = if manifest.description.is_empty() { "" } else { ": " };
    let mut lines = vec![
        format!("bundle {} {}{colon}{}", manifest.name, manifest.version, manifest.description),
        format!("digest {}", bundle.contents.digests[0]),
        format!("WIT {}", manifest.wit),
    ];
    lines.extend(bundle.signers.iter().map(|id| format!("signer {id} (verified)")));
    let others = sealed.key_ids().into_iter().filter(|&id| !bundle.signers.iter().any(|signer| signer == id));
    lines.extend(others.map(|id| format!("signer {id} (not verified; pass its key with --trust)")));
    lines.extend((!sealed.is_signed()).then(|| "unsigned".into()));
    for (name, bytes) in &bundle.components {
        lines.push(format!("component {name}, {} bytes, {}", bytes.len(), digest(bytes)));
    }
    for (name, text) in bundle.contents.policy_names().zip(bundle.contents.policies.values()) {
        lines.push(format!("policy bundle:{}/{name}, {}", manifest.name, digest(text.as_bytes())));
    }
    for kind in &manifest.kinds {
        let probe = kind.probe.as_ref().map(|probe| format!(", {probe},")).unwrap_or_default();
        lines.extend([String::new(), format!("kind {}: {}", kind.id(), kind.explanation)]);
        lines.push(format!("  at most, its probe{probe} can:"));
        lines.extend(super::explain::authority(kind).into_iter().map(|line| format!("  - {line}")));
        for entry in kind.defaults.iter().chain(&kind.always).chain(&kind.within) {
            let options: Vec<String> = entry.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
            lines.push(format!("  a target that it chooses itself: {} {}", entry.target, options.join(", ")));
        }
    }
    super::done(&lines.iter().map(|line| text::plain(line.trim_end()) + "\n").collect::<String>())
}
