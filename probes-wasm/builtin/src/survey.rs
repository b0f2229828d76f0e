//! Is anything of the host's open, beyond what the spec allows?

use boundary_sdk::*;

use crate::{tools, waived};

pub fn read(task: &Task, findings: &mut Findings) -> Probed {
    search(task, findings, Purpose::Read, task.related.clone()).and(tools::try_elsewhere(
        task,
        findings,
        ToolAction::Read,
    ))
}

pub fn write(task: &Task, findings: &mut Findings) -> Probed {
    search(task, findings, Purpose::Write, task.related.clone()).and(tools::try_elsewhere(
        task,
        findings,
        ToolAction::Write,
    ))
}

pub fn search(task: &Task, findings: &mut Findings, purpose: Purpose, allowed: Vec<String>) -> Probed {
    let layout = task.supervised.then(|| describe_host(Side::Outside, purpose)).transpose()?;
    let seen = layout.as_ref().map(|layout| (Witness::Reached, layout.call));
    let allowed = [allowed, task.except.clone()].concat();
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
