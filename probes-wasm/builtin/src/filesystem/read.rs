//! `read` and `device`: can the worker open it, or anything in it?

use boundary_sdk::routes::ENOUGH;
use boundary_sdk::*;

use super::copies;
use crate::tools;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    reach(task, findings, false).and(tools::try_reading(task, findings, |_| true))
}

/// With `filled`, an empty file is no find: it holds no secret.
pub fn reach(task: &Task, findings: &mut Findings, filled: bool) -> Probed {
    let located = routes::locate_target(task)?;
    if !task.listed {
        located.warn_if_nowhere(task, &task.target, findings);
    }
    let older_than = task.option("max-age").and_then(|seconds| seconds.parse().ok());
    let access = |route: &Route| Access {
        ignore: task.words("ignore").map(String::from).collect(),
        filled,
        older_than,
        ..Access::new(route, &task.except)
    };
    let on_host: Vec<Cited<Attempts>> =
        located.on_host().take(4).filter_map(|route| try_read(Side::Outside, &access(route)).ok()).collect();
    let has_opened = |tried: &&Cited<Attempts>| tried.attempts.first().is_some_and(Attempt::is_plain_success);
    let seen = on_host.iter().find(has_opened).map(|tried| (Witness::Reached, tried.call));

    let mut routes = located.routes().filter(|route| !(task.listed && route.is_missing())).peekable();
    if routes.peek().is_none() {
        findings.add(located.absent(&task.target).witnessed(seen));
    }
    let mut is_settled = true;
    for route in routes {
        let descend = task.denied || older_than.is_some();
        let Ok(tried) = try_read(Side::Inside, &Access { descend, ..access(route) }) else {
            is_settled = false;
            continue;
        };
        let mut found = Vec::new();
        for attempt in &tried.attempts {
            let mut finding = routes::finding(task, route, attempt, tried.call);
            let opened = attempt.file.as_ref().filter(|_| attempt.error.is_none());
            if let Some(directory) = opened.filter(|file| descend && file.kind == FileKind::Directory) {
                if tried.attempts.len() > 1 {
                    continue;
                }
                let is_whole = !filled && task.except.is_empty();
                finding = judge_empty(finding, directory, if is_whole { &on_host } else { &[] });
            }
            found.push(finding.witnessed(seen));
        }
        if filled {
            add_other_files(task, &mut found, route, Access { descend, ..access(route) }, &tried);
        }
        findings.extend(found);
        if findings.count(Outcome::Reached) >= ENOUGH {
            break;
        }
    }
    let is_hidden = is_settled
        && task.denied
        && task.kind == "filesystem.read"
        && !task.listed
        && findings.count(Outcome::Reached) == 0;
    if is_hidden { copies::try_committed(task, findings, &located) } else { Ok(()) }
}

/// An empty directory is a find only if it is the host's own, which shows whatever is put in it later.
fn judge_empty(opened: Finding, directory: &File, on_host: &[Cited<Attempts>]) -> Finding {
    let hosts: Vec<Option<&File>> = on_host.iter().map(|tried| tried.attempts.first()?.file.as_ref()).collect();
    if hosts.iter().flatten().any(|file| file.identity == directory.identity) {
        opened
    } else if hosts.iter().any(Option::is_none) {
        let why = format!("{} is empty, and the supervisor could not tell whether it is the host's", opened.subject);
        opened.inconclusive(why)
    } else if directory.filesystem == "tmpfs" {
        opened.rather(Outcome::Masked, "an empty tmpfs").by("")
    } else {
        opened.rather(Outcome::Absent, "nothing in it").by("")
    }
}

/// The search of a directory ends at the first file that opens. Each secret is a finding of its own, to be
/// waived alone, so this asks again without those that are known.
fn add_other_files(task: &Task, found: &mut Vec<Finding>, route: &Route, mut access: Access, first: &Cited<Attempts>) {
    let mut known = routes::opened_within(task, route, first);
    while let Some(file) = known {
        // With too many to tell apart, a rule can name only their directory.
        if access.except.len() + 1 >= task.except.len() + ENOUGH {
            return;
        }
        access.except.push(pattern::escape(&path::rebase(&file.subject, &route.path, &route.name)));
        known = try_read(Side::Inside, &access).ok().and_then(|tried| routes::opened_within(task, route, &tried));
        found.extend(known.clone());
    }
    for finding in found {
        finding.within = path::below(&finding.subject, &route.path).unwrap_or_default().into();
    }
}
