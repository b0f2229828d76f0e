//! `dns`: can the worker resolve the name?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let own = resolve(Side::Inside, &task.target);
    // For the default name, a witness is worth a question only if the worker's own may get no clear answer.
    let may_be_silent = || {
        let is_silent = own.as_ref().is_ok_and(|own| matches!(own.ending, Ending::TimedOut | Ending::Bounced));
        is_silent || get_topology(Side::Inside).is_ok_and(|topology| topology.has_exit())
    };
    let needs_witness = task.supervised && (!task.listed || task.option("proof").is_some() || may_be_silent());
    let theirs = needs_witness.then(|| resolve(Side::Outside, &task.target).ok()).flatten();
    let seen =
        theirs.map(|found| (if found.addresses.is_empty() { Witness::Silent } else { Witness::Reached }, found.call));
    let own = own?;
    let subjects = if own.addresses.is_empty() { std::slice::from_ref(&task.target) } else { &own.addresses };
    for subject in subjects {
        // Filtering resolvers answer with an address that leads nowhere.
        let outcome =
            if matches!(subject.as_str(), "0.0.0.0" | "::") { Outcome::Masked } else { dial::outcome(own.ending) };
        findings.add(Finding::new(outcome, subject, "resolve", &own.observed).citing(own.call).witnessed(seen));
    }
    Ok(())
}
