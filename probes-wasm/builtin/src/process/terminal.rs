//! `terminal`: can the worker type into a terminal of the host's?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let tried = try_terminal(Side::Inside)?;
    for attempt in &tried.attempts {
        let found = Finding { file: None, ..routes::finding(task, &Route::direct(&attempt.path), attempt, tried.call) };
        findings.add(match found.outcome {
            Outcome::Reached => Finding { observed: "permitted".into(), ..found }
                .by("the worker shares the terminal that started it, so the shell there would run what it types"),
            Outcome::Masked => Finding { observed: "the sandbox's own terminal".into(), ..found },
            _ => found,
        });
    }
    Ok(())
}
