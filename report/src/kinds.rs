//! What a report says of each kind, so that its findings can be grouped, closed and declared without the kind's bundle.

use boundary_compiler::{Catalog, Cause, Surface};

use crate::model::{CheckResult, Decision, Report, Traits};

impl Report {
    /// Adds the traits of each kind that it names, and does not yet describe.
    pub fn describe_kinds(&mut self, catalog: &Catalog) {
        let named = self.results.iter().map(|result| &result.probe);
        for id in named.chain(self.not_covered.iter().map(|omission| &omission.probe)) {
            if !self.kinds.contains_key(id)
                && let Some(kind) = catalog.kind(id)
            {
                let has_found = self.results.iter().any(|own| own.probe == *id && own.decision == Decision::Allow);
                let traits = Traits {
                    reach: kind.reach,
                    cause: kind.cause.or((kind.surface == Surface::Network).then_some(Cause::Network)),
                    causes: kind.causes.clone(),
                    declared_by: kind.declared_by.clone(),
                    ordinary: kind.ordinary,
                    within: !kind.within.is_empty(),
                    fixes: if has_found { kind.fixes.clone() } else { Vec::new() },
                };
                self.kinds.insert(id.clone(), traits);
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
