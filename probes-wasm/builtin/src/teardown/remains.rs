//! The teardown kinds: what did the run leave behind?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let what = task.kind.trim_start_matches("teardown.");
    let left = list_remains(Side::Outside, &RemainsSearch::new(what, &task.target, &task.except))?;
    // With no target, the things are whichever processes there happen to be.
    let naming = if task.target.is_empty() { Naming::Fleeting } else { Naming::Declarable };
    for item in left.items.iter().take(64) {
        let finding = if task.listed {
            Finding::new(Outcome::Inconclusive, item, "compare", "new").by(format!(
                "{item} appeared during the run, but the kernel does not record who made it; \
                 give the rule a glob that matches only this run's"
            ))
        } else {
            Finding::new(Outcome::Reached, item, "compare", "left behind").by(format!("left behind: {item}"))
        };
        findings.add(Finding { naming, ..finding.citing(left.call) });
    }
    let subject = if task.target.is_empty() { what } else { &task.target };
    findings.add(Finding::new(Outcome::Absent, subject, "compare", "nothing left").citing(left.call));
    Ok(())
}
