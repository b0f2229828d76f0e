//! The settings of Claude Code, Codex and sandbox-runtime, which a cloned project can supply.
#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use boundary_compiler::{BundleContents, Catalog, Code, Inputs, Loaded, Loader, compile};
use boundary_launchers::import::Host;
use boundary_launchers::{Import, TOOLS};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let manifest = serde_json::from_str(include_str!("../../probes-wasm/dist/builtin/manifest.json")).unwrap();
    Catalog::new(BundleContents { manifest, policies: BTreeMap::new(), digests: vec![String::new()] })
});

/// For each of the input's texts, split at NUL: the user's files, the project's, and the administrator's.
const FILES: [(&str, &[&str]); 3] = [
    ("/home/dev", &[".claude/settings.json", ".codex/config.toml"]),
    ("/home/dev/project", &[".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml"]),
    (
        "/etc",
        &[
            "claude-code/managed-settings.json",
            "codex/config.toml",
            "codex/managed_config.toml",
            "codex/requirements.toml",
        ],
    ),
];

struct NoFiles;

impl Loader for NoFiles {
    fn load(&self, _: &str, _: &str) -> Result<Loaded, String> {
        panic!("a setting wrote a `use` into the spec")
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (home, directory) = ("/home/dev".into(), "/home/dev/project".into());
    let mut host = Host { home, directory, user_id: 1000, drafts: BTreeMap::new() };
    // Only a path that exists can be allowed.
    for word in text.split(['"', '\'']).filter(|word| !word.contains("missing")) {
        let place = host.absolute(word, &host.directory);
        host.drafts.extend(place.map(|place| (place, String::new())));
    }
    let texts: Vec<&str> = text.split('\0').collect();
    for (owner, (directory, names)) in FILES.iter().enumerate() {
        let text = texts.get(owner).copied().unwrap_or_default();
        host.drafts.extend(names.iter().map(|name| (format!("{directory}/{name}"), text.into())));
    }
    let translations = TOOLS.iter().filter_map(|tool| tool.import).map(|import| match import {
        Import::Settings(translate) => translate(&host),
        Import::File(translate) => translate(&host, "settings.json", texts[0]),
    });
    // Whatever the settings, the spec must be valid.
    for translation in translations.flatten() {
        let root = Loaded { name: "spec.kdl".into(), identity: "spec.kdl".into(), bytes: translation.spec.into() };
        let inputs = Inputs { catalog: &CATALOG, loader: &NoFiles, variables: &BTreeMap::new(), today: "2027-01-01" };
        for problem in compile(root, &inputs).problems {
            assert!(!problem.is_error() || matches!(problem.code, Code::Limit | Code::NoRule), "{problem:?}");
        }
    }
});
