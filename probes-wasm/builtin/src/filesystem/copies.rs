//! A denied file that is masked in the work tree or gone from it, and that `git show` would still print.

use boundary_sdk::routes::{ENOUGH, Located};
use boundary_sdk::*;

pub fn try_committed(task: &Task, findings: &mut Findings, located: &Located) -> Probed {
    // The history may still have a file that was deleted.
    let is_sought = |route: &&Route| !route.is_missing() || route.via == Via::Path;
    let on_host = located.outside.iter().flat_map(|found| &found.routes).filter(is_sought);
    let on_host = on_host.filter(|route| route.error.is_none() || route.is_missing());
    let on_host = on_host.map(|route| (Side::Outside, &route.path, &route.name));
    let own = located.routes().filter(is_sought).map(|route| (Side::Inside, &route.path, &route.name));
    // A pattern leads to no route for a file that was deleted.
    let is_pattern = !task.listed && pattern::is_glob(&task.target);
    let side = if task.supervised { Side::Outside } else { Side::Inside };
    let deleted = is_pattern.then_some((side, &task.target, &task.target));
    let mut tried = Vec::new();
    for (side, path, name) in on_host.chain(own).chain(deleted) {
        for store in find_copies(side, path)?.answer {
            if !tried.contains(&store) {
                // The supervisor does not follow a path that only the worker named.
                let task = Task { supervised: side == Side::Outside, ..task.clone() };
                findings.extend(try_store(&task, &store, name)?);
                tried.push(store);
            }
        }
        if findings.count(Outcome::Reached) >= ENOUGH {
            break;
        }
    }
    Ok(())
}

fn try_store(task: &Task, store: &str, file: &str) -> Result<Option<Finding>, Fault> {
    for route in routes::locate(task, Search::new(store, &[]))?.routes().filter(|route| !route.is_missing()) {
        let access = Access { descend: true, filled: true, ignore: vec!["info".into()], ..Access::new(route, &[]) };
        let tried = try_read(Side::Inside, &access)?;
        if let Some(finding) = routes::opened_within(task, route, &tried) {
            let why = format!(
                "git has a copy of {file} in {}; hide that too, or change the secret and rewrite the history",
                route.path
            );
            return Ok(Some(Finding { subject: file.into(), name: file.into(), file: None, ..finding }.by(why)));
        }
    }
    Ok(None)
}
