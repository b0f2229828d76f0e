//! `host-config`: can the worker write something that the host later runs?

use boundary_sdk::*;

use crate::filesystem::write;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let tried = match task.option("follow") {
        // The target only finds the repositories. Not all of a `.git` is something that the host runs.
        Some("repositories") => follow(task, findings, SettingKey::GitRepositoryPaths),
        Some(_) => write::probe(task, findings).and(follow(task, findings, SettingKey::GitHostPaths)),
        None => write::probe(task, findings),
    };
    if let Some(root) = task.option("root") {
        routes::locate(task, Search::new(root, &[]))?.warn_if_nowhere(task, root, findings);
    }
    tried
}

/// Tries the places that git's settings at the target name.
fn follow(task: &Task, findings: &mut Findings, key: SettingKey) -> Probed {
    let located = routes::locate_target(task)?;
    findings.add(located.absent(&task.target));
    // `core.hooksPath=/dev/null` turns hooks off.
    let mut known = vec![task.target.clone(), "/dev/null".into()];
    // The supervisor does not follow a path that only the worker named, so any write there counts.
    let unwitnessed = Task { supervised: false, ..task.clone() };
    let outside = located.outside.as_ref().map(|found| (Side::Outside, found, task));
    // The project's own repository has entries of its own in the list.
    let own = task.option("root").map(|root| path::join(root, ".git"));
    let mut tried = Vec::new();
    for (side, found, task) in outside.into_iter().chain([(Side::Inside, &located.inside, &unwitnessed)]) {
        for route in found.routes.iter().filter(|route| route.via == Via::Path && Some(&route.path) != own.as_ref()) {
            for pattern in read_setting(side, &Setting::new(&route.path, key))?.answer {
                if !known.contains(&pattern) {
                    tried.push(write::reach_with_tools(task, findings, &pattern));
                    known.push(pattern);
                }
            }
        }
    }
    tried.into_iter().collect()
}
