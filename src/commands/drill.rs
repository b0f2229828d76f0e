//! `boundary drill`.

use std::ffi::OsString;
use std::time::Duration;

use boundary_compiler::Plan;
use boundary_supervisor::drill::{self, Assignment};
use boundary_supervisor::{Agent, Outcome};

use crate::failure::{self, Exit, Failure};
use crate::output::Stream;
use crate::probing::{self, Probing};
use crate::reporting::Origin;
use crate::{args, destination, files, specs};

pub fn perform(arguments: &args::Probing, deadline: Duration, words: &[OsString]) -> Exit {
    if ["-", "/dev/stdin", "/dev/fd"].iter().any(|stream| arguments.spec.starts_with(stream)) {
        return Err("each run of a drill reads the spec again, so it must be a file".to_owned().into());
    }
    let assignment = Assignment::of_this_process();
    let name = assignment.as_ref().map_or_else(probing::random_name, |assignment| Ok(assignment.drill.clone()))?;
    let origin = if assignment.is_none() { Origin::Drill } else { Origin::DrillCell };
    let (mut probing, mut plan) = Probing::prepare(arguments, origin)
        .inspect_err(|_| destination::vacate_earlier_report(arguments.report.as_deref()))?;
    add_rules(&mut probing, &mut plan, words.is_empty().then_some(&name))?;
    let journal = files::journal(&arguments.state)?;
    let agent = Agent {
        words,
        deadline: Some(deadline),
        every: None,
        spec: &specs::identity(&arguments.spec),
        journal: &journal,
        on_gate: &|_| {},
        on_close: &|_, _| Ok(()),
    };
    if let Some(assignment) = assignment {
        return probing
            .perform(plan, |job| assignment.perform(job, &agent).map(|()| Outcome::default()).map_err(Failure::from))
            .map(|_| 0);
    }
    let finished = probing.perform(plan, |job| drill::drill(job, &agent, &name).map_err(Failure::from))?;
    probing.publish(&finished, Stream::Stdout)?;
    Ok(failure::code(finished.report.verdict))
}

/// A drill always looks for processes and sockets, and for the decoys of its own stand-in.
fn add_rules(probing: &mut Probing<'_>, plan: &mut Plan, decoys: Option<&String>) -> Result<(), Failure> {
    let rules = decoys.map(|name| drill::decoy_rules(name)).unwrap_or_default();
    let text = format!("boundary \"drill\" version=1\nteardown {{\n    deny process\n    deny socket\n{rules}}}\n");
    let mut added = specs::require(specs::from_text("builtin:drill", text), &[], &probing.probes.catalog)?;
    added
        .plan
        .checks
        .retain(|check| !plan.checks.iter().any(|own| (&own.probe, &own.target) == (&check.probe, &check.target)));
    for check in &mut added.plan.checks {
        check.rule.span.iter_mut().for_each(|span| span.source = probing.sources.len());
    }
    added.plan.sources[0].used_at = Some(1);
    plan.checks.extend(added.plan.checks);
    plan.sources.extend(added.plan.sources);
    probing.sources.extend(added.sources);
    Ok(())
}
