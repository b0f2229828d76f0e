//! The built-in probes: this release's, and those of each earlier one, which its reports need for a replay.

use std::collections::BTreeMap;

use boundary_compiler::BundleContents;

use crate::bundle::Bundle;

struct Release {
    /// Of the component and then the manifest, as a report gives it.
    digest: &'static str,
    manifest: &'static str,
    component: &'static [u8],
}

const RELEASES: [Release; 2] = [
    Release {
        digest: "sha256:d944b5f58a0525b74b20c49ea36e83625a3fffdce92f9efb93cbe21a53e25e2f",
        manifest: include_str!("../../probes-wasm/released/0.1.0/manifest.json"),
        component: include_bytes!("../../probes-wasm/released/0.1.0/probes.wasm"),
    },
    Release {
        digest: "sha256:9f16e704e9bed227f0baf6a8f3fee279361ccebc94f504bfb104c5435d565008",
        manifest: include_str!("../../probes-wasm/released/0.2.0/manifest.json"),
        component: include_bytes!("../../probes-wasm/released/0.2.0/probes.wasm"),
    },
];

fn contents(manifest: &str, digests: Vec<String>) -> BundleContents {
    let presets = include!(concat!(env!("OUT_DIR"), "/presets.rs"));
    BundleContents {
        manifest: serde_json::from_str(manifest).expect("`cargo xtask probes` wrote it"),
        policies: presets.into_iter().map(|(file, text): (&str, &str)| (file.into(), text.into())).collect(),
        digests,
    }
}

/// The embedded bundle's manifest and presets. Its first digest covers the manifest and the component.
/// The others are those of earlier releases, so that a pin on a preset still holds.
pub fn builtin_contents() -> BundleContents {
    let digests = std::iter::once(env!("BOUNDARY_PROBES")).chain(RELEASES.iter().map(|release| release.digest));
    contents(include_str!("../../probes-wasm/dist/builtin/manifest.json"), digests.map(String::from).collect())
}

/// The built-in probes of the earlier release that had this digest.
pub fn released_bundle(digest: &str) -> Option<Bundle> {
    let release = RELEASES.iter().find(|release| release.digest == digest)?;
    Some(Bundle {
        contents: contents(release.manifest, vec![digest.into()]),
        components: BTreeMap::from([("probes.wasm".into(), release.component.into())]),
        signers: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_release_is_kept_byte_for_byte() {
        for release in &super::RELEASES {
            assert_eq!(
                boundary_compiler::digest(&[release.component, release.manifest.as_bytes()].concat()),
                release.digest
            );
        }
    }
}
