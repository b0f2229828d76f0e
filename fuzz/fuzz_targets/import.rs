//! The settings of Claude Code, Codex and sandbox-runtime, which a cloned project can supply.
#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use boundary_compiler::{BundleContents, Catalog, Code, Inputs, Loaded, Loader, compile};
use boundary_launchers::import::{Entry, Host, System};
use boundary_launchers::{Error, Import, TOOLS};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let manifest = serde_json::from_str(include_str!("../../probes-wasm/dist/builtin/manifest.json")).unwrap();
    Catalog::new(BundleContents { manifest, policies: BTreeMap::new(), digests: vec![String::new()] })
});

/// The input's texts, split at NUL: the user's file, the project's, and the administrator's.
struct Files<'a>(Vec<&'a str>);

impl System for Files<'_> {
    fn read(&self, file: &str) -> Result<Option<String>, Error> {
        let owner = ["/home/dev/.c", "/home/dev/project/.c", "/etc/"].iter().position(|start| file.starts_with(start));
        Ok(owner.and_then(|owner| self.0.get(owner)).map(|text| (*text).to_owned()))
    }

    fn list(&self, _: &str) -> Result<Vec<Entry>, Error> {
        Ok(Vec::new())
    }

    fn exists(&self, file: &str) -> bool {
        !file.contains("missing")
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

impl Loader for Files<'_> {
    fn load(&self, _: &str, _: &str) -> Result<Loaded, String> {
        panic!("a setting wrote a `use` into the spec")
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = Files(text.split('\0').collect());
    let host = Host { system: &files, home: "/home/dev".into(), directory: "/home/dev/project".into(), user_id: 1000 };
    let translations = TOOLS.iter().filter_map(|tool| tool.import).map(|import| match import {
        Import::Settings(translate) => translate(&host),
        Import::File(translate) => translate(&host, "settings.json", files.0[0]),
    });
    // Whatever the settings, the spec must be valid.
    for translation in translations.flatten() {
        let root = Loaded { name: "spec.kdl".into(), identity: "spec.kdl".into(), bytes: translation.spec.into() };
        let inputs = Inputs { catalog: &CATALOG, loader: &files, variables: &BTreeMap::new(), today: "2027-01-01" };
        for problem in compile(root, &inputs).problems {
            assert!(!problem.is_error() || matches!(problem.code, Code::Limit | Code::NoRule), "{problem:?}");
        }
    }
});
