//! What a report says of each kind, so that its findings can be grouped, closed and declared without the kind's bundle.

use std::collections::BTreeMap;

use boundary_compiler::{Cause, Fix, Kind, ReachKind, Surface, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

boundary_compiler::sparse! {
    /// The manifest's keys of the same names.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Traits {
        pub reach: Option<ReachKind> = default,
        pub cause: Option<Cause> = default,
        pub causes: BTreeMap<String, Cause> = default,
        pub declared_by: Option<String> = default,
        pub ordinary: bool = default,
        /// Its list lies below the target that a rule names.
        pub within: bool = default,
        /// Only of a kind that found something.
        pub fixes: Vec<Fix> = default,
    }
}

impl Traits {
    pub(crate) fn of(kind: &Kind, has_found: bool) -> Self {
        Self {
            reach: kind.reach,
            cause: kind.cause.or((kind.surface == Surface::Network).then_some(Cause::Network)),
            causes: kind.causes.clone(),
            declared_by: kind.declared_by.clone(),
            ordinary: kind.ordinary,
            within: !kind.within.is_empty(),
            fixes: if has_found { kind.fixes.clone() } else { Vec::new() },
        }
    }
}
