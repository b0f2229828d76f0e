//! A whole default list at once: which of its entries are there on either side, refused or in doubt?
//!
//! The task's `related` has the entries. Each that a finding names as inconclusive gets a check of its own.

use boundary_sdk::*;

pub fn paths(task: &Task, findings: &mut Findings) -> Probed {
    on_both_sides(task, findings, "stat", sift_paths)
}

pub fn variables(task: &Task, findings: &mut Findings) -> Probed {
    on_both_sides(task, findings, "environ", sift_variables)
}

pub fn capabilities(task: &Task, findings: &mut Findings) -> Probed {
    let own = get_privileges(Side::Inside)?;
    let within_reach = own.held.iter().chain(&own.within_bounds);
    conclude(findings, within_reach.filter(|name| task.related.contains(name)), "capget", own.call);
    Ok(())
}

pub fn host_config(task: &Task, findings: &mut Findings) -> Probed {
    let (mut changed, mut call) = (Vec::new(), 0);
    for entry in &task.related {
        let left = list_remains(Side::Outside, &RemainsSearch::new(RemainsSort::HostConfig.name(), entry, &[]))?;
        changed.extend((!left.items.is_empty()).then_some(entry));
        call = left.call;
    }
    conclude(findings, changed.into_iter(), "compare", call);
    Ok(())
}

type Sift = fn(Side, &[String]) -> Result<Cited<Vec<String>>, Fault>;

fn on_both_sides(task: &Task, findings: &mut Findings, command: &str, sift: Sift) -> Probed {
    let inside = sift(Side::Inside, &task.related);
    let outside = if task.supervised { sift(Side::Outside, &task.related)?.answer } else { Vec::new() };
    let inside = inside?;
    conclude(findings, inside.iter().chain(&outside), command, inside.call);
    Ok(())
}

fn conclude<'a>(findings: &mut Findings, apart: impl Iterator<Item = &'a String>, command: &str, call: u32) {
    findings.extend(apart.map(|entry| Finding::new(Outcome::Inconclusive, entry, command, "may be there")));
    findings.add(Finding::new(Outcome::Absent, "", command, "none is there").citing(call));
}
