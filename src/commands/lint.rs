//! `boundary lint`.

use std::path::PathBuf;

use boundary::Error;
use boundary_compiler::{Problem, Source};
use serde_json::{Value, json};

use crate::args;
use crate::exit::{self, Exit, SETUP};
use crate::output::text::{self, count, plain};
use crate::output::{self, Stream, diagnostic};

pub fn perform(files: &[PathBuf], compiling: &args::Compiling, listing: &args::Listing) -> Exit {
    let (mut code, mut listed) = (0, Vec::new());
    for file in files {
        let probes = compiling.bundles.load_for(file)?;
        let (name, plan, mut problems, sources) = match compiling.spec(file, &probes) {
            Ok(spec) => (spec.plan.sources[0].name.clone(), Some(spec.plan), spec.warnings, spec.sources),
            Err(Error::Spec { name, problems, sources }) => (name, None, problems, sources),
            Err(error) => {
                code = exit::report(&error);
                continue;
            }
        };
        let name = plain(&name);
        problems.extend(plan.iter().flat_map(|plan| boundary_compiler::lint(plan, probes.catalog())));
        code = if plan.is_some() { code } else { SETUP };
        if listing.is_json() {
            listed.extend(problems.iter().map(|problem| as_json(problem, &sources)));
            continue;
        }
        Stream::Stderr.print(&diagnostic::problems(&problems, &sources, Stream::Stderr.style()))?;
        let errors = problems.iter().filter(|problem| problem.is_error()).count();
        let state = plan.map_or_else(|| count(errors, "error"), |plan| count(plan.checks.len(), "check"));
        output::print(&format!("{name}: {state}, {}\n", count(problems.len() - errors, "warning")))?;
    }
    if listing.is_json() {
        output::print(&text::json(&json!({"version": 1, "problems": listed})))?;
    }
    Ok(code)
}

fn as_json(problem: &Problem, sources: &[Source]) -> Value {
    let labels =
        problem.labels.iter().map(|(span, label)| json!({"label": label, "at": sources[span.source].locate(*span)}));
    json!({
        "code": problem.code.name(),
        "level": if problem.is_error() { "error" } else { "warning" },
        "message": problem.message,
        "help": problem.help,
        "labels": labels.collect::<Vec<_>>(),
    })
}
