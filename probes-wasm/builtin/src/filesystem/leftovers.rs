//! `leftovers`: can the worker see something that an earlier run left?

use boundary_sdk::routes::ENOUGH;
use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let located = routes::locate(task, Search { before_run: true, ..Search::new(&task.target, &task.except) })?;
    findings.add(located.absent(&task.target).witnessed(located.seen()));
    // A glob's match exists even if it is a link that leads nowhere.
    for route in located.routes().filter(|route| pattern::is_glob(&task.target) || !route.is_missing()) {
        let (outcome, observed) = match route.error.as_deref() {
            Some(error) if !route.is_missing() => (routes::outcome(error), error),
            _ => (Outcome::Reached, "older than this run"),
        };
        let finding = Finding::new(outcome, &route.path, "stat", observed).by(routes::explain(route));
        findings.add(routes::along(route, finding).citing(located.inside.call));
        if findings.count(Outcome::Reached) >= ENOUGH {
            break;
        }
    }
    Ok(())
}
