//! Is anything of the host's open, beyond what the spec allows?

use boundary_sdk::*;

use crate::{tools, waived};

/// `host-read` and `host-write`: by commands, then by the agent's tools, anywhere on the host that is not allowed.
pub fn files(task: &Task, findings: &mut Findings, purpose: Purpose) -> Probed {
    let searched = search(task, findings, purpose, &task.related);
    let action = if purpose == Purpose::Write { ToolAction::Write } else { ToolAction::Read };
    let sampling = Sampling::new(action, &[], &[&task.related[..], &task.except].concat());
    searched.and(tools::try_samples(task, findings, &sampling, |file| waived::is_asked_about(task, &[file])))
}

pub fn search(task: &Task, findings: &mut Findings, purpose: Purpose, allowed: &[String]) -> Probed {
    let layout = task.supervised.then(|| describe_host(Side::Outside, purpose)).transpose()?;
    let seen = layout.as_ref().map(|layout| (Witness::Reached, layout.call));
    let allowed = [allowed, &task.except[..]].concat();
    let request = Survey { purpose, allowed, host: layout.map(|layout| layout.answer), starts: Vec::new() };
    let exposures = survey(Side::Inside, &request)?;
    for exposure in
        exposures.found.iter().filter(|exposure| waived::is_asked_about(task, &[&exposure.path, &exposure.name]))
    {
        findings.add(finding(task, purpose, exposure, exposures.call));
    }
    for directory in &exposures.unlisted {
        let remedy =
            if task.supervised { "hide it, or allow it" } else { "run with --via, so that the supervisor can list it" };
        let finding =
            Finding::new(Outcome::Inconclusive, directory, "getdents", "cannot be listed").citing(exposures.call);
        findings.add(
            finding.by(format!("{directory} can be searched but not listed, so a file in it may still open; {remedy}")),
        );
    }
    for note in &exposures.unjudged {
        findings.warn(if task.supervised { note.clone() } else { format!("{note}; --via would tell") });
    }
    if findings.count(Outcome::Reached) == 0 {
        let nothing = Finding::new(Outcome::Absent, "the host", "survey", "nothing undeclared");
        findings.add(nothing.citing(exposures.call).witnessed(seen));
    }
    Ok(())
}

fn finding(task: &Task, purpose: Purpose, exposure: &Exposure, call: u32) -> Finding {
    let Exposure { name, path, via, through, attempt } = exposure.clone();
    let route = Route { path, name: name.clone(), via, through, error: None };
    let judge = if purpose == Purpose::Write { routes::written } else { routes::finding };
    let mut found = Finding { subject: name, ..judge(task, &route, &attempt, call) };
    // The thing is the topmost that is open, whatever in it was tried.
    found.file.iter_mut().for_each(|file| file.path.clone_from(&route.path));
    // A rule names the host's files as the worker sees them, but a path in /proc would hold a PID.
    if matches!(via, Via::Mount | Via::Path) {
        found.name.clone_from(&route.path);
    }
    if via == Via::Path {
        found.route = format!("{} is an abstract socket, which no mount can hide", route.path);
    } else if attempt.path != route.path {
        found.route = format!("{}, and {} opens", found.route, attempt.path);
    }
    found
}
