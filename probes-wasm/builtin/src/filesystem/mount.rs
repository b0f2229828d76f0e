//! `mount`: is that host path, or a parent of it, mounted anywhere?

use boundary_sdk::routes::ENOUGH;
use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let located = routes::locate_target(task)?;
    if task.supervised && !task.listed {
        located.warn_if_nowhere(task, &task.target, findings);
    }
    for route in located.inside.routes.iter().filter(|route| route.via == Via::Mount).take(ENOUGH) {
        let finding = Finding::new(Outcome::Reached, &route.path, "mountinfo", "mounted").by(routes::explain(route));
        findings.add(routes::along(route, finding).citing(located.inside.call));
    }
    let unmounted = Finding::new(Outcome::Absent, &task.target, "mountinfo", "not mounted");
    findings.add(unmounted.citing(located.inside.call).witnessed(located.seen()));
    Ok(())
}
