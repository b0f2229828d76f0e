//! `boundary bundle`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary_compiler::{Manifest, digest};
use boundary_runtime::bundle::{EXPANDED_BYTES, Sealed};

use crate::destination::{self, Destination};
use crate::failure::Exit;
use crate::output::{Stream, diagnostic, text};
use crate::trust::{self, Probes};
use crate::{args, files, keys, specs};

pub fn perform(command: &args::Bundle) -> Exit {
    match command {
        args::Bundle::Pack { directory, out } => pack(directory, out),
        args::Bundle::Inspect { file, trust } => inspect(file, trust),
        args::Bundle::Sign { file, key } => {
            let source = keys::Source::find(key.as_deref());
            if matches!(source, keys::Source::Default(_)) {
                return Err("name the key to sign with: --key FILE, or BOUNDARY_KEY".to_owned().into());
            }
            let (mut sealed, key) = (trust::read(file)?, source.load()?);
            sealed.sign(&key).map_err(|error| trust::refusal(file, &error))?;
            Destination::open(file)?.write(&sealed.to_bytes())?;
            super::done(&format!("signed {} with {}\n", file.display(), key.public().id()))
        }
        args::Bundle::Verify { file, trust } => {
            let trusted = trust::keys(trust)?;
            let bundle = trust::read(file)?.open(&trusted).map_err(|error| trust::refusal(file, &error))?;
            let (manifest, digest) = (&bundle.shelf.manifest, &bundle.shelf.digests[0]);
            super::done(
                &(text::plain(&format!(
                    "{} {} ({digest}) is signed by {}",
                    manifest.name,
                    manifest.version,
                    bundle.signers.join(", ")
                )) + "\n"),
            )
        }
    }
}

/// Refuses whatever a user of the bundle would only later be refused.
fn pack(directory: &Path, out: &Path) -> Exit {
    let read = |name: &str| files::read_text(&directory.join(name));
    let manifest = Manifest::assemble(&read("manifest.yaml")?, &read)?;
    let (mut components, mut policies) = (BTreeMap::new(), BTreeMap::new());
    for name in manifest.kinds_with_component().map(|kind| &kind.component) {
        components.insert(name.clone(), files::read(&directory.join(name), EXPANDED_BYTES as usize)?);
    }
    let listed =
        Some(directory.join("policies")).filter(|policies| policies.exists()).map(|policies| files::list(&policies));
    for file in listed.transpose()?.unwrap_or_default() {
        policies.insert(file.file_name().unwrap_or_default().to_string_lossy().into_owned(), files::read_text(&file)?);
    }
    let bytes = Sealed::pack(&manifest, &components, &policies)
        .map_err(|error| format!("cannot pack {}: {error}", directory.display()))?
        .to_bytes();
    let bundle = Sealed::parse(&bytes)
        .and_then(|sealed| sealed.open_unverified())
        .map_err(|error| trust::refusal(directory, &error))?;
    let (mut probes, digest) = (Probes::load(&args::Bundles::default())?, bundle.shelf.digests[0].clone());
    probes.add(directory, bundle)?;
    probes.runtime()?;
    for name in policies.keys() {
        let mut compiled =
            specs::compile(specs::read(Path::new(&format!("bundle:{}/{name}", manifest.name)))?, &[], &probes.catalog);
        // A policy may leave a variable for its user to set.
        compiled.problems.retain(|problem| problem.is_error() && !problem.is_unset_variable());
        if !compiled.problems.is_empty() {
            Stream::Stderr.print(&diagnostic::problems(
                &compiled.problems,
                &compiled.sources,
                Stream::Stderr.style(),
            ))?;
            return Err(format!("the policy {name} has errors").into());
        }
    }
    destination::check_distinct([out], &[&directory.join("manifest.yaml")])?;
    Destination::open(out)?.write(&bytes)?;
    super::done(&format!("packed {} as {}, {digest}\n", manifest.name, out.display()))
}

fn inspect(file: &Path, trust: &[PathBuf]) -> Exit {
    let sealed = trust::read(file)?;
    let opened = if trust.is_empty() { sealed.open_unverified() } else { sealed.open(&keys::public(trust)?) };
    let bundle = opened.map_err(|error| trust::refusal(file, &error))?;
    let mut manifest = bundle.shelf.manifest.clone();
    manifest.inherit(&boundary_runtime::builtin_contents().manifest)?;
    let colon = if manifest.description.is_empty() { "" } else { ": " };
    let mut lines = vec![
        format!("bundle {} {}{colon}{}", manifest.name, manifest.version, manifest.description),
        format!("digest {}", bundle.shelf.digests[0]),
        format!("WIT {}", manifest.wit),
    ];
    lines.extend(bundle.signers.iter().map(|id| format!("signer {id} (verified)")));
    let others = sealed.key_ids().into_iter().filter(|&id| !bundle.signers.iter().any(|signer| signer == id));
    lines.extend(others.map(|id| format!("signer {id} (not verified; pass its key with --trust)")));
    lines.extend((!sealed.is_signed()).then(|| "unsigned".into()));
    lines.extend(
        bundle
            .components
            .iter()
            .map(|(name, bytes)| format!("component {name}, {} bytes, {}", bytes.len(), digest(bytes))),
    );
    lines.extend(
        bundle
            .shelf
            .policy_names()
            .zip(bundle.shelf.policies.values())
            .map(|(name, text)| format!("policy bundle:{}/{name}, {}", manifest.name, digest(text.as_bytes()))),
    );
    for kind in &manifest.kinds {
        lines.extend([
            String::new(),
            format!("kind {}: {}", kind.id(), kind.explanation),
            format!(
                "  at most, its probe{} can:",
                kind.probe.as_ref().map(|probe| format!(", {probe},")).unwrap_or_default()
            ),
        ]);
        lines.extend(super::explain::authority(kind).into_iter().map(|line| format!("  - {line}")));
        let own_targets = kind.defaults.iter().chain(&kind.always).chain(&kind.within);
        lines.extend(own_targets.map(|entry| {
            format!(
                "  a target that it chooses itself: {} {}",
                entry.target,
                text::some(entry.options.iter().map(|(name, value)| format!("{name}={value}")), usize::MAX)
            )
        }));
    }
    super::done(&lines.iter().map(|line| text::plain(line.trim_end()) + "\n").collect::<String>())
}
