//! What a report says is to be closed, or opened again.

use boundary_compiler::{Cause, Expected, ReachKind};
use boundary_launchers::agent::{Gap, Need, Spot};
use boundary_protocol::{Endpoint, FileAccess, Through, Url};
use boundary_report::{CheckResult, Find, Report, Status};

use crate::commands::init::{draft, ordinary};
use crate::needs::Needs;
use crate::output::fixes::{self, is_stray};

/// In the order in which to close them, since closing a wide one closes many narrow ones.
pub fn of(report: &Report, needs: &Needs) -> [Vec<Gap>; 3] {
    let mut tiers: [Vec<Gap>; 3] = Default::default();
    let open = unwanted(report, needs).into_iter().filter_map(|(result, find)| gap(result, find, report));
    let refused = report.results.iter().filter(|it| it.expected == Expected::Allow && it.status == Status::Fail);
    let wanted = refused.filter_map(|result| need(result, report)).map(Gap::Need);
    // A directory that cannot be listed is in doubt until it is hidden.
    let doubted = report.results.iter().filter(|it| it.status == Status::Unknown && is_stray(it, report));
    let unlisted = doubted.filter(|result| result.command == "getdents").flat_map(|result| &result.resolved);
    let hidden = unlisted.map(|path| Gap::Read(Spot { path: path.clone(), by_tool: false, is_stray: false }));
    for gap in open.chain(wanted).chain(hidden) {
        let tier = match &gap {
            Gap::NoSandbox => 0,
            Gap::Read(spot) | Gap::Write(spot) if spot.is_stray => 1,
            Gap::Variable(_) | Gap::Socket => 1,
            _ => 2,
        };
        if !tiers[tier].contains(&gap) {
            tiers[tier].push(gap);
        }
    }
    tiers
}

/// Each thing that a `deny` found, less what `init` declares because the agent needs it or cannot do without it.
pub fn unwanted<'a>(report: &'a Report, needs: &Needs) -> Vec<(&'a CheckResult, &'a Find)> {
    let is_needed = |result: &CheckResult, find: &Find| match &find.file {
        Some(file) => is_stray(result, report) && needs.cover(&file.path, file.access != FileAccess::Read),
        None => {
            let mut same =
                report.reach.iter().flatten().filter(|it| it.probe == result.probe && it.what == find.subject);
            same.any(|reach| ordinary::is_ordinary_variable(reach, report))
        }
    };
    let breaches = report.results.iter().filter(|it| it.is_breach() && draft::agents_waiver(it, report).is_none());
    let finds = breaches.flat_map(|result| result.found.iter().map(move |find| (result, find)));
    finds.filter(|(result, find)| !is_needed(result, find)).collect()
}

fn gap(result: &CheckResult, find: &Find, report: &Report) -> Option<Gap> {
    let (subject, by_tool) = (find.subject.clone(), find.through == Some(Through::Tool));
    if let Some(file) = &find.file {
        let path = fixes::targets_path(result, find).unwrap_or(&file.path).to_owned();
        let spot = Spot { path, by_tool, is_stray: is_stray(result, report) };
        return Some(match file.access {
            FileAccess::Read => Gap::Read(spot),
            FileAccess::Write | FileAccess::Create => Gap::Write(spot),
            FileAccess::Connect => Gap::Socket,
        });
    }
    match report.cause(result)? {
        Cause::NoSandbox => Some(Gap::NoSandbox),
        Cause::Command => Some(Gap::Command(subject)),
        Cause::McpServer => Some(Gap::Server(subject)),
        Cause::Environment => Some(Gap::Variable(subject)),
        Cause::Network | Cause::SharedNetwork => {
            Some(Gap::Host { host: endpoint(&subject).unwrap_or(subject), by_tool })
        }
        Cause::SharedProcesses | Cause::Privileges => None,
    }
}

fn endpoint(target: &str) -> Option<String> {
    let url = Url::parse(target).map(|url| url.endpoint).ok();
    url.or_else(|| Endpoint::parse(target, None).ok()).map(|to| to.to_string())
}

/// For an `allow` that fails.
fn need(result: &CheckResult, report: &Report) -> Option<Need> {
    let place = || result.resolved.iter().find(|place| place.starts_with('/')).cloned();
    match report.traits(&result.probe).reach? {
        ReachKind::Read => place().map(Need::Read),
        ReachKind::Write => place().map(Need::Write),
        ReachKind::Network | ReachKind::Service => endpoint(&result.target).map(Need::Host),
        _ => None,
    }
}
