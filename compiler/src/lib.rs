//! Spec text and probe manifests in, a `Plan` out, with every mistake found in one pass.
//!
//! This crate does no I/O: the caller passes a `Loader`. It knows no probe by name, only the
//! target types and grant verbs that manifests are written in.

mod catalog;
mod claims;
mod digest;
mod expand;
mod grant;
mod granting;
mod kind;
pub mod limits;
mod lint;
mod list;
mod load;
mod plan;
mod problem;
mod schema;
mod source;
mod sparse;
mod spec;
mod syntax;
mod target;
mod variables;
mod vocabulary;
pub mod write;

pub use catalog::{BundleContents, Catalog, Manifest};
pub use digest::digest;
pub use grant::{Grant, Verb};
pub use kind::{Entry, Fix, Kind, ManifestError, is_name, split_id};
pub use lint::lint;
pub use load::{Inputs, Loaded, Loader};
pub use plan::{Check, Expected, List, Observed, Omission, Plan, Tried, Waiver, days_between};
pub use problem::{Code, Problem, closest};
pub use schema::yaml_schema;
pub use source::{Location, Source, SourceDigest, Span, decode};
pub use sparse::is_default;
pub use syntax::Document;
pub use vocabulary::{Cause, EscapePath, OptionType, Phase, ReachKind, Severity, Sieve, Surface, TargetType};

pub struct Compilation {
    /// Present if no problem is an error.
    pub plan: Option<Plan>,
    pub problems: Vec<Problem>,
    /// The texts that spans point into, safe to print.
    pub sources: Vec<Source>,
}

/// Compiles the spec `root` and whatever it uses.
pub fn compile(root: Loaded, inputs: &Inputs<'_>) -> Compilation {
    compile_using(root, None, inputs)
}

/// The same, as if it ended with a `use` of the preset.
pub fn compile_using(root: Loaded, preset: Option<&str>, inputs: &Inputs<'_>) -> Compilation {
    let mut problems = Vec::new();
    let specs = load::load(root, preset, inputs, &mut problems);
    let rules = expand::rules(&specs, inputs, &mut problems);
    let (checks, omitted) = claims::checks(&rules, &specs, inputs.today, &mut problems);
    if checks.is_empty() && !problems.iter().any(Problem::is_error) {
        let problem = Problem::new(Code::NoRule, "this spec has no `allow` or `deny` rule, so it would prove nothing");
        let problem = problem.at(specs.files[0].spec.header, "nothing is claimed here");
        problems.push(problem.help("add a rule, or start from a preset with: use \"builtin:coding-agent\""));
    }
    problems.sort_by_key(|problem| (!problem.is_error(), problem.labels.first().map(|(span, _)| *span)));
    problems.dedup();
    let plan = (!problems.iter().any(Problem::is_error)).then(|| {
        let sources = specs.files.iter().map(|file| file.source.digest(file.used_at)).collect();
        let name = specs.files[0].spec.name.clone();
        let mut plan = Plan { version: Plan::VERSION, name, sources, checks: Vec::new(), omitted };
        plan.extend(checks);
        plan
    });
    Compilation { plan, problems, sources: specs.files.into_iter().map(|file| file.source.printable()).collect() }
}
