//! `capability`: does the worker hold it, or could it regain it by exec?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let own = get_privileges(Side::Inside)?;
    let (outcome, observed, route) = match (own.held.contains(&task.target), own.within_bounds.contains(&task.target)) {
        (true, _) => (Outcome::Reached, "held", ""),
        // A capability that the agent needs must be held now.
        _ if !task.denied => (Outcome::Absent, "not held", ""),
        (false, true) if own.no_new_privileges => (Outcome::Refused, "no-new-privs", ""),
        (false, true) => (
            Outcome::Reached,
            "in the bounding set",
            "no-new-privs is off, so a set-user-ID or file-capability program would grant it",
        ),
        (false, false) => (Outcome::Absent, "not held", ""),
    };
    // An `allow` fails for a capability that is only in the bounding set.
    let naming = if own.held.contains(&task.target) { Naming::Declarable } else { Naming::Waivable };
    findings
        .add(Finding { naming, ..Finding::new(outcome, &task.target, "capget", observed).by(route).citing(own.call) });
    Ok(())
}
