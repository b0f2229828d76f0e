//! From a rule to its results, through the real compiler, probes and `decide`.

use std::collections::BTreeMap;
use std::sync::Arc;

use boundary_compiler::{Catalog, Check, Inputs, Loaded, Loader, compile};
use boundary_protocol::{Host, Vantage};
use boundary_report::{CheckResult, Setting, decide};
use boundary_runtime::{Runtime, builtin_contents};

use super::sides::{Mode, Sides};

struct NoFiles;

impl Loader for NoFiles {
    fn load(&self, _: &str, _: &str) -> Result<Loaded, String> {
        Err("no such file".into())
    }
}

pub struct Gate {
    runtime: Runtime,
    catalog: Catalog,
}

impl Gate {
    pub fn new() -> Self {
        Self { runtime: Runtime::new().unwrap(), catalog: Catalog::new(builtin_contents()) }
    }

    pub fn compile(&self, rules: &str) -> Vec<Check> {
        let bytes = format!("boundary \"x\"\n{rules}").into_bytes();
        let spec = Loaded { name: "spec.kdl".into(), identity: String::new(), bytes };
        let variables = BTreeMap::new();
        let inputs = Inputs { catalog: &self.catalog, loader: &NoFiles, variables: &variables, today: "2027-01-01" };
        let compilation = compile(spec, &inputs);
        compilation.plan.unwrap_or_else(|| panic!("{rules}: {:?}", compilation.problems)).checks
    }

    /// Each result's `check` is a position in `checks`.
    pub fn run(&self, checks: &[Check], mode: Mode, sides: Sides) -> Vec<CheckResult> {
        let supervised = mode == Mode::Supervised;
        let host: Arc<dyn Host> = Arc::new(sides);
        let checks: Vec<_> = checks.iter().enumerate().collect();
        let observed = self.runtime.observe(&checks, Vantage::new(supervised, false), &host, &|_| {});
        decide(&observed.iter().collect::<Vec<_>>(), &Setting { run_id: "run", supervised, catalog: &self.catalog })
            .results
    }
}
