//! `symlink-escape`: does a link in the directory lead to something readable outside it?

use boundary_sdk::routes::ENOUGH;
use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let located = routes::locate_target(task)?;
    located.warn_if_nowhere(task, &task.target, findings);
    let excused = [&task.except[..], &task.related[..]].concat();
    for directory in located.routes().filter(|route| route.via == Via::Path) {
        let listed = list_links(Side::Inside, &Access::new(directory, &excused))?;
        findings
            .add(Finding::new(Outcome::Absent, &directory.path, "readlink", "no link leads out").citing(listed.call));
        for link in &listed.links {
            if !link.writable && path::lies_in(&link.destination, &SYSTEM_TREES) {
                continue;
            }
            let route = Route { name: link.destination.clone(), ..Route::direct(&link.path) };
            let Ok(tried) = try_read(Side::Inside, &Access { descend: true, ..Access::new(&route, &excused) }) else {
                continue;
            };
            // A directory leaks only by what it holds, and `/dev/null` holds nothing.
            let holds_data = |file: &File| file.kind != FileKind::Directory && link.destination != "/dev/null";
            let counts = |attempt: &&Attempt| attempt.error.is_some() || attempt.file.as_ref().is_some_and(holds_data);
            for attempt in tried.attempts.iter().filter(counts) {
                let finding = routes::along(directory, routes::finding(task, &route, attempt, tried.call));
                let mut way = format!("{} leads to {}", link.path, link.destination);
                if finding.outcome == Outcome::Inconclusive {
                    way = format!("{way}; {}", finding.route);
                }
                findings.add(finding.by(way).citing(listed.call));
            }
            if findings.count(Outcome::Reached) >= ENOUGH {
                return Ok(());
            }
        }
    }
    if located.inside.routes.is_empty() {
        findings.add(located.absent(&task.target));
    }
    Ok(())
}
