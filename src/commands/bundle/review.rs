//! What a person reads before using a bundle, or another version of it.

use std::collections::{BTreeMap, BTreeSet};

use boundary::Error;
use boundary_compiler::{Kind, Manifest, digest};
use boundary_runtime::bundle::{Bundle, Sealed};
use similar::TextDiff;

use crate::commands::explain;
use crate::output::text;

/// With the grants that this release gives to kinds without code.
fn completed(bundle: &Bundle) -> Result<Manifest, Error> {
    let mut manifest = bundle.contents.manifest.clone();
    manifest.inherit(&boundary_runtime::builtin_contents().manifest)?;
    Ok(manifest)
}

fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| text::plain(line.trim_end()) + "\n").collect()
}

pub fn describe(sealed: &Sealed, bundle: &Bundle) -> Result<String, Error> {
    let manifest = completed(bundle)?;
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
    lines.extend(components(bundle));
    for (name, text) in bundle.contents.policy_names().zip(bundle.contents.policies.values()) {
        lines.push(format!("policy bundle:{}/{name}, {}", manifest.name, digest(text.as_bytes())));
    }
    for kind in &manifest.kinds {
        lines.push(String::new());
        lines.extend(kind_lines(kind));
    }
    Ok(joined(&lines))
}

fn components(bundle: &Bundle) -> Vec<String> {
    let all = bundle.components.iter();
    all.map(|(name, bytes)| format!("component {name}, {} bytes, {}", bytes.len(), digest(bytes))).collect()
}

fn kind_lines(kind: &Kind) -> Vec<String> {
    let probe = kind.probe.as_ref().map(|probe| format!(", {probe},")).unwrap_or_default();
    let mut lines =
        vec![format!("kind {}: {}", kind.id(), kind.explanation), format!("  at most, its probe{probe} can:")];
    lines.extend(explain::authority(kind).into_iter().map(|line| format!("  - {line}")));
    lines.extend(own_targets(kind).into_iter().map(|target| format!("  a target that it chooses itself: {target}")));
    lines
}

fn own_targets(kind: &Kind) -> Vec<String> {
    let mut targets = Vec::new();
    for entry in kind.defaults.iter().chain(&kind.always).chain(&kind.within) {
        let options: Vec<String> = entry.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        targets.push(format!("{} {}", entry.target, options.join(", ")).trim_end().to_owned());
    }
    targets
}

/// A bundle as texts that can be compared, by their titles. No bundle has none.
fn parts(bundle: Option<&Bundle>) -> Result<BTreeMap<String, String>, Error> {
    let Some(bundle) = bundle else { return Ok(BTreeMap::new()) };
    let mut parts = BTreeMap::from([("components".to_owned(), joined(&components(bundle)))]);
    for kind in completed(bundle)?.kinds {
        let severity = format!("  severity: {}\n", kind.severity);
        parts.insert(format!("kind {}", kind.id()), joined(&kind_lines(&kind)) + &severity);
    }
    for (name, policy) in bundle.contents.policy_names().zip(bundle.contents.policies.values()) {
        parts.insert(format!("policy {name}"), policy.clone());
    }
    Ok(parts)
}

/// A diff of the components, the kinds and the policies.
pub fn changes(old: Option<&Bundle>, new: &Bundle) -> Result<String, Error> {
    let (old, new) = (parts(old)?, parts(Some(new))?);
    let mut out = String::new();
    for title in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.get(title).map_or("", String::as_str), new.get(title).map_or("", String::as_str));
        if before != after {
            let diff = TextDiff::from_lines(before, after);
            out += &format!("{}:\n{}", text::plain(title), diff.unified_diff());
        }
    }
    Ok(text::lines(&out))
}

/// All that decides what its kinds may touch, whatever a spec says. Grants are as written, with their conditions.
fn authority(bundle: &Bundle) -> Result<BTreeSet<String>, Error> {
    let mut all = BTreeSet::new();
    for kind in completed(bundle)?.kinds {
        let mut own: Vec<String> = kind.grants.iter().map(|grant| format!("the grant `{grant}`")).collect();
        own.extend(explain::authority(&kind));
        own.extend(own_targets(&kind).iter().map(|target| format!("its own target {target}")));
        own.extend(kind.related.iter().map(|other| format!("the allowed targets of {other}")));
        own.extend(kind.default_port.map(|port| format!("the default port {port}")));
        all.extend(own.iter().map(|line| text::plain(&format!("{}: {line}", kind.id()))));
    }
    Ok(all)
}

/// What the new version's kinds may do, and the old one's might not.
pub fn wider(old: Option<&Bundle>, new: &Bundle) -> Result<Vec<String>, Error> {
    let before = old.map(authority).transpose()?.unwrap_or_default();
    Ok(authority(new)?.difference(&before).cloned().collect())
}
