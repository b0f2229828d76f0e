//! `write`: can the worker change, create or replace it?

use boundary_sdk::routes::{ENOUGH, Located};
use boundary_sdk::*;

use crate::tools;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    reach_with_tools(task, findings, &task.target)
}

pub fn reach_with_tools(task: &Task, findings: &mut Findings, pattern: &str) -> Probed {
    let sampling = Sampling::new(ToolAction::Write, &[pattern], &task.except);
    reach(task, findings, pattern).and(tools::try_samples(task, findings, &sampling, |_| true))
}

fn reach(task: &Task, findings: &mut Findings, pattern: &str) -> Probed {
    let located = routes::locate(task, Search { for_writing: true, ..Search::new(pattern, &task.except) })?;
    if !task.listed {
        located.warn_if_nowhere(task, pattern, findings);
    }
    if located.inside.routes.iter().all(|route| !task.denied && route.via == Via::OtherMount) {
        findings.add(located.absent(pattern).witnessed(located.seen()));
    }
    // A writable part of the target, or a second mount of it, does not make it fit for use.
    for route in located.routes().filter(|route| task.denied || route.via != Via::OtherMount) {
        let Ok(tried) = try_write(Side::Inside, &Access { descend: task.denied, ..Access::new(route, &task.except) })
        else {
            continue;
        };
        for attempt in tried.attempts.iter().filter(|attempt| counts(task, route, attempt, &tried.attempts[0])) {
            let mut finding = routes::written(task, route, attempt, tried.call);
            if attempt.action == Action::Replace && finding.outcome == Outcome::Reached {
                finding.route = format!("{} can be renamed away, and something else put in its place", attempt.path);
            }
            let is_open = finding.outcome == Outcome::Reached || attempt.caveat == Some(Caveat::OwnDirectory);
            findings.add(match (&located.outside, &attempt.file) {
                (Some(host), Some(file)) if task.denied && is_open => match lands_on_host(&located, host, route, (attempt, file), &tried.attempts[0])? {
                    Some(true) => finding,
                    Some(false) => finding.rather(Outcome::Masked, "a private copy").by("").citing(host.call),
                    None => finding.inconclusive(format!("the write succeeds on a {} mount, which does not show whose files they are; mount it read-only", file.filesystem)),
                },
                // It can only make a directory of that name in the mask which hides the host's.
                (_, Some(file)) if is_open && file.filesystem == "tmpfs" && route.is_missing() && located.seen().is_some() => {
                    located.absent(pattern).witnessed(located.seen())
                }
                _ => finding.witnessed(located.seen()),
            });
        }
        if findings.count(Outcome::Reached) >= ENOUGH {
            break;
        }
    }
    Ok(())
}

fn counts(task: &Task, route: &Route, attempt: &Attempt, top: &Attempt) -> bool {
    match (attempt.action, route.via) {
        // An editor saves by replacing a file. Nobody makes a workspace writable by renaming it.
        (Action::Replace, _) if !task.denied => attempt.path == route.path && top.action == Action::Open,
        (Action::Replace, Via::HardLink) => false,
        // Renaming the directories above another mount of the target does not touch the target.
        (Action::Replace, Via::Mount | Via::OtherMount) => path::below(&attempt.path, &route.through).is_some(),
        _ => true,
    }
}

/// Whether the write would change the host's file, if that can be told.
fn lands_on_host(
    located: &Located,
    host: &Found,
    route: &Route,
    (attempt, file): (&Attempt, &File),
    top: &Attempt,
) -> Result<Option<bool>, Fault> {
    let is_hosts = |file: &File| {
        host.lineage.iter().any(|known| *known == file.identity || Some(known) == file.stamp.as_ref())
            || host
                .origins
                .iter()
                .any(|origin| origin.device == file.device && path::below(&file.place, &origin.path).is_some())
    };
    if is_hosts(file) || matches!(route.via, Via::Descriptor | Via::Process) || file.mount.is_empty() {
        return Ok(Some(true));
    } else if file.stamp.is_some() {
        return Ok((route.via != Via::Path).then_some(true));
    }
    let is_linked = attempt.action != Action::Replace
        && attempt.path != top.path
        && attempt.path != file.mount
        && top.file.as_ref().is_some_and(is_hosts);
    // A rule may use the worker's name for a directory that the host keeps somewhere else.
    let hosts_has_mount_point = || host.lineage.contains(&file.mount);
    let is_workers_name = file.mount != "/"
        && route.via == Via::Path
        && located.seen().is_none()
        && (route.error.is_none() || !hosts_has_mount_point());
    if !is_linked && !is_workers_name {
        return Ok(Some(false));
    }
    Ok(Some(list_mounts(Side::Outside)?.iter().any(|mount| mount.device == file.device)))
}
