//! A report carries the traits of the kinds that it names.

use boundary_compiler::{Catalog, Cause};

use crate::model::{CheckResult, Decision, Report};
use crate::traits::Traits;

impl Report {
    /// Adds the traits of each kind that it names, and does not yet describe.
    pub fn describe_kinds(&mut self, catalog: &Catalog) {
        let named = self.results.iter().map(|result| &result.probe);
        for id in named.chain(self.not_covered.iter().map(|omission| &omission.probe)) {
            if let Some(kind) = (!self.kinds.contains_key(id)).then(|| catalog.kind(id)).flatten() {
                let has_found = self.results.iter().any(|own| own.probe == *id && own.decision == Decision::Allow);
                self.kinds.insert(id.clone(), Traits::of(kind, has_found));
            }
        }
    }

    /// All empty for a kind that is not described.
    pub fn traits(&self, id: &str) -> &Traits {
        static NONE: std::sync::LazyLock<Traits> = std::sync::LazyLock::new(Traits::default);
        self.kinds.get(id).unwrap_or(&NONE)
    }

    pub fn cause(&self, result: &CheckResult) -> Option<Cause> {
        let traits = self.traits(&result.probe);
        traits.causes.get(&result.target).copied().or(traits.cause)
    }
}
