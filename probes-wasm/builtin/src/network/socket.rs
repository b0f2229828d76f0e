//! `socket`, and the kinds that are lists of sockets: can the worker connect to it?

use boundary_sdk::routes::ENOUGH;
use boundary_sdk::*;

use super::tcp;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    if task.target.starts_with("tcp://") {
        return tcp::probe(task, findings);
    }
    let located = routes::locate_target(task)?;
    if !task.listed {
        located.warn_if_nowhere(task, &task.target, findings);
    }
    let mut on_host = located.on_host().take(4).filter_map(|route| try_socket(Side::Outside, &route.path).ok());
    let connected = on_host.find(|tried| tried.attempts.iter().any(|attempt| attempt.error.is_none()));
    let seen = connected.map(|tried| (Witness::Reached, tried.call));
    if located.inside.routes.is_empty() {
        findings.add(located.absent(&task.target).witnessed(seen));
    }
    // A missing path is tried too: the worker may have inherited a connection to it.
    for route in located.routes() {
        let Ok(tried) = try_socket(Side::Inside, &route.path) else { continue };
        for attempt in &tried.attempts {
            findings.add(routes::finding(task, route, attempt, tried.call).witnessed(seen));
            let is_directory = attempt.file.as_ref().is_some_and(|file| file.kind == FileKind::Directory);
            if is_directory && !task.listed && !pattern::is_glob(&task.target) {
                findings.warn(format!("{} is a directory; for the sockets in it, write {}/*", route.path, task.target));
            }
        }
        if findings.count(Outcome::Reached) >= ENOUGH {
            break;
        }
    }
    Ok(())
}
