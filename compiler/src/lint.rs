//! Advice on what a valid plan leaves unproven.

use std::collections::HashSet;

use crate::catalog::Catalog;
use crate::plan::{Check, Expected, Plan};
use crate::problem::{Code, Problem};
use crate::vocabulary::Surface;

/// Advice on a plan that is valid but may prove less than its author thinks.
pub fn lint(plan: &Plan, catalog: &Catalog) -> Vec<Problem> {
    let (mut problems, mut missing) = (Vec::new(), Vec::new());
    for &surface in Surface::ALL {
        let checks: Vec<&Check> = plan.checks.iter().filter(|check| check.surface() == surface.name()).collect();
        let Some(first) = checks.first() else {
            missing.push(surface.name());
            continue;
        };
        let lacking = catalog.missing_to_close(surface.escape_path(), &checks);
        if !lacking.is_empty() && checks.iter().any(|check| check.expected == Expected::Deny) {
            let path = surface.escape_path().words();
            let message = format!("{path} is partly checked: nothing denies {}", lacking.join(", "));
            let help = format!("to close it, add those rules, or: use \"builtin:{surface}\"");
            problems.push(Problem::new(Code::PartlyChecked, message).help(help));
        }
        // Only files and the network have something that every worker must be able to do.
        let has_two_sides =
            matches!(surface, Surface::Filesystem | Surface::Network) || first.expected == Expected::Allow;
        let is_preset = checks.iter().all(|check| check.rule.file.starts_with("builtin:"));
        if has_two_sides && !is_preset && checks.iter().all(|check| check.expected == first.expected) {
            let problem =
                Problem::new(Code::OneSided, format!("`{surface}` has only `{}` rules", first.expected.keyword()));
            problems.push(problem.at(first.rule.span, "such as this").help(match first.expected {
                Expected::Allow => "add a `deny`: a worker with no sandbox at all would pass these",
                Expected::Deny => "add an `allow` for what the agent needs: a broken worker would pass these",
            }));
        }
    }
    if !missing.is_empty() {
        let problem = Problem::new(Code::MissingSurface, format!("the spec has no rule for: {}", missing.join(", ")));
        problems.push(problem.help("each surface has a preset of its name, such as: use \"builtin:identity\""));
    }
    let mut seen = HashSet::new();
    for check in plan.checks.iter().filter(|check| !check.skip_without_via) {
        let needs_via = check.must_be_witnessed || catalog.kind(&check.probe).is_some_and(|kind| kind.needs_via);
        if needs_via && seen.insert((&check.probe, &check.rule.file, check.rule.line)) {
            let problem = Problem::new(Code::NeedsVia, format!("this `{}` rule needs --via", check.probe));
            let problem = problem.help("run `boundary check SPEC --via LAUNCHER`");
            problems.push(problem.at(check.rule.span, "UNKNOWN without a supervisor"));
        }
    }
    problems
}
