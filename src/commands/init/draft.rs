//! Sorts what a sandbox can reach into what a new spec declares, and what it leaves failing.

use std::time::{Duration, SystemTime};

use boundary_compiler::write::{Rule, Syntax};
use boundary_compiler::{Expected, ReachKind, split_id};
use boundary_protocol::path;
use boundary_report::{CheckResult, Reach, Report, Status};

use super::ordinary::{declaring_kind, is_foreign_socket, is_ordinary, target};
use crate::output::causes::{self, Exposure, Opening};
use crate::output::text::distinct;
use crate::output::{fixes, summary};

const OPENING: &str =
    "Written from a survey of the sandbox. Review each `allow`: the agent may reach these, and nothing else.";
/// The target by which a preset asks whether the worker could write the new spec.
const THE_SPEC: &str = "$boundary.spec";

pub struct Draft {
    pub rules: Vec<Rule>,
    /// The lines of a comment for each thing that still fails.
    pub problems: Vec<Vec<String>>,
    pub is_spec_writable: bool,
}

impl Draft {
    pub fn of(report: &Report) -> Self {
        if let Some(bare) = causes::of(report).iter().find(|cause| cause.opening == Opening::NoSandbox) {
            let fixes = fixes::closing(bare, report).into_iter().map(|fix| format!("  fix: {fix}"));
            let problem = std::iter::once(format!("FAILS: {}", bare.headline())).chain(fixes).collect();
            return Self { rules: Vec::new(), problems: vec![problem], is_spec_writable: false };
        }
        let homes = boundary_host::whole_homes();
        let (offered, ordinary): (Vec<&Reach>, Vec<&Reach>) =
            ordinary(report).into_iter().partition(|reach| is_foreign_socket(reach, &homes));
        let offers = offered.iter().filter_map(|reach| offer(reach, report));
        let needed = ordinary.iter().filter(|reach| !is_implied(reach, &ordinary));
        let problems = report.results.iter().filter(|result| result.is_problem());
        let (of_spec, mut others): (Vec<&CheckResult>, Vec<&CheckResult>) =
            problems.partition(|result| result.target == THE_SPEC);
        let waivers: Vec<Rule> = others.iter().filter_map(|result| agents_waiver(result, report)).collect();
        others.retain(|result| agents_waiver(result, report).is_none());
        let groups = summary::group(&others);
        let comments = groups.iter().map(|group| comment(group, report, &ordinary));
        Self {
            rules: needed.filter_map(|reach| rule(reach, report)).chain(offers).chain(waivers).collect(),
            problems: comments.filter(|lines| !lines.is_empty()).collect(),
            is_spec_writable: of_spec.iter().any(|result| result.is_breach()),
        }
    }

    /// `denials` come before its own rules.
    pub fn text(&self, syntax: Syntax, header: &str, denials: Vec<Rule>) -> String {
        let mut text = syntax.comment(OPENING) + header;
        text += &syntax.blocks(&[denials, self.rules.clone()].concat());
        for lines in &self.problems {
            text.push('\n');
            text.extend(lines.iter().map(|line| syntax.comment(line)));
        }
        text
    }
}

/// For a worker that starts elsewhere: its path for the current directory. Or, if it cannot write
/// where it starts, another path that it can write.
pub fn better_workspace(report: &Report) -> Option<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut written = ordinary(report);
    written.retain(|reach| reach.kind == ReachKind::Write);
    let current = written.iter().find(|reach| here.to_str() == Some(reach.what.as_str()));
    let has_none = report.results.iter().any(|result| result.expected == Expected::Allow && result.is_problem());
    current.or(written.first().filter(|_| has_none)).map(|reach| target(reach))
}

/// For what no setting of the agent's can close. A later release of the agent may, so it ends in a year.
pub fn agents_waiver(result: &CheckResult, report: &Report) -> Option<Rule> {
    let reason = boundary_launchers::unclosable(&report.coding_agent.as_ref()?.name, &result.probe, &result.target)?;
    let end = SystemTime::now() + Duration::from_secs(365 * 24 * 60 * 60);
    let until = humantime::format_rfc3339_seconds(end).to_string()[..10].to_owned();
    let rule = Rule::new("waive", split_id(&result.probe)?, vec![result.target.clone()]);
    Some(Rule { options: vec![("reason", reason.into()), ("until", until)], ..rule })
}

/// Less the new spec itself, which the user is told of apart.
fn undeclared(report: &Report) -> Vec<&Reach> {
    let of_spec: Vec<&CheckResult> = report.results.iter().filter(|result| result.target == THE_SPEC).collect();
    let is_spec =
        |reach: &Reach| of_spec.iter().any(|own| own.probe == reach.probe && own.resolved.contains(&reach.what));
    let all = || report.reach.iter().flatten();
    // A tool's sample says nothing new if a command reaches the directory around it.
    let is_repeat = |reach: &Reach| {
        let holds = |other: &Reach| other.kind == reach.kind || other.kind == ReachKind::Write;
        let mut of_commands = all().filter(|other| !other.by_tool && holds(other));
        reach.by_tool && of_commands.any(|other| path::below(&reach.what, &other.what).is_some())
    };
    all().filter(|reach| !reach.declared && !is_spec(reach) && !is_repeat(reach)).collect()
}

fn ordinary(report: &Report) -> Vec<&Reach> {
    let all = undeclared(report);
    let homes = boundary_host::whole_homes();
    all.iter().copied().filter(|reach| is_ordinary(reach, &all, &homes, report)).collect()
}

/// `allow write` declares reading too.
fn is_implied(reach: &Reach, ordinary: &[&Reach]) -> bool {
    let mut written = ordinary.iter().filter(|other| other.kind == ReachKind::Write);
    reach.kind == ReachKind::Read && written.any(|other| path::below(&reach.what, &other.what).is_some())
}

fn rule(reach: &Reach, report: &Report) -> Option<Rule> {
    let rule = Rule::new("allow", declaring_kind(reach, report)?, vec![target(reach)]);
    Some(Rule { comment: Some(format!("the worker can {}", reach.ability)), ..rule })
}

fn offer(reach: &Reach, report: &Report) -> Option<Rule> {
    let comment = format!("the worker can {}; enable this only if the agent may use all it offers", reach.ability);
    Some(Rule { comment: Some(comment), is_offered: true, ..rule(reach, report)? })
}

/// What still fails of one rule, and its fix. Empty if the new rules declare all of it.
fn comment(group: &[&CheckResult], report: &Report, ordinary: &[&Reach]) -> Vec<String> {
    let first = group[0];
    let mut found = undeclared(report);
    found.retain(|reach| reach.probe == first.probe);
    let mut lines: Vec<String> = if first.status != Status::Fail {
        vec![format!("UNKNOWN: {}", summary::headline(group))]
    } else if found.iter().any(|reach| declaring_kind(reach, report).is_some()) {
        let left = found.iter().filter(|reach| !ordinary.contains(reach));
        distinct(left.map(|reach| format!("FAILS: the worker can {}", reach.ability)))
    } else {
        distinct(group.iter().map(|result| format!("FAILS: {}", summary::headline(&[*result]))))
    };
    if !lines.is_empty() {
        let closing = closing(group, report, ordinary);
        let why = first.route.as_ref().filter(|_| closing.is_empty());
        lines.extend(closing.iter().map(|fix| format!("  fix: {fix}")));
        lines.extend(why.map(|route| format!("  why: {route}")));
    }
    lines
}

/// The fixes that `check` would print for one rule, less those for what the new rules declare.
fn closing(group: &[&CheckResult], report: &Report, ordinary: &[&Reach]) -> Vec<String> {
    let mut lines = Vec::new();
    for mut cause in causes::of(report) {
        cause.exposures.retain(|exposure| group.iter().any(|result| result.check == exposure.result.check));
        cause.exposures.retain(|exposure| !is_declared(exposure, ordinary));
        if !cause.exposures.is_empty() {
            lines.extend(fixes::closing(&cause, report));
        }
    }
    distinct(lines.into_iter())
}

fn is_declared(exposure: &Exposure<'_>, ordinary: &[&Reach]) -> bool {
    let same_kind = ordinary.iter().filter(|reach| reach.probe == exposure.result.probe);
    let targets: Vec<String> = same_kind.map(|reach| target(reach)).collect();
    exposure.finds.iter().all(|find| find.target.as_ref().is_some_and(|target| targets.contains(target)))
}
