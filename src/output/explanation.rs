//! One cause as a diagnostic: what it exposes, how to close it, and how to declare it instead.

use std::collections::HashMap;

use boundary_compiler::Span;
use boundary_report::{CheckResult, Decision, Find, Report, Status};
use itertools::Itertools;

use super::causes::{Cause, Exposure, Opening};
use super::diagnostic::{self, Style};
use super::text::{self, plain};
use super::{View, fixes, summary};

const MOST_EXPOSURES: usize = 10;
const MOST_ROUTES: usize = 5;
const MOST_RULES: usize = 3;
/// A result that is not a failure of a `deny` has the routes of this many attempts.
const ROUTES_IN_RESULT: usize = 3;

pub fn of(cause: &Cause<'_>, view: &View<'_>, style: Style, verbose: bool) -> String {
    let rules = if cause.opening == Opening::NoSandbox { Vec::new() } else { written_rules(cause) };
    let shown = if verbose { rules.len() } else { rules.len().min(MOST_RULES) };
    let mut labels: Vec<(Span, String)> = Vec::new();
    let mut help = Vec::new();
    for result in &rules[..shown] {
        let label = format!("expected {}, observed {}", result.expected.keyword().to_uppercase(), result.decision);
        match result.rule.span {
            Some(span) => labels.push((span, label)),
            None => help.push(format!("{}:{}: {label}", result.rule.file, result.rule.line)),
        }
    }
    help.extend(advice(cause, view.report, verbose));
    let help = help.iter().map(|line| plain(line)).join("\n");
    let headed = diagnostic::headed(&cause.headline(), cause.status() == Status::Fail);
    diagnostic::draw(headed.with_help(help), &labels, view.sources, style)
}

/// What follows the headline, not yet escaped. An exposure starts with `- `, and its routes with two spaces.
pub fn advice(cause: &Cause<'_>, report: &Report, verbose: bool) -> Vec<String> {
    let mut help = match cause.distinct()[..] {
        [_, ref rest @ ..] if cause.opening == Opening::NoSandbox && !verbose => {
            let findings = text::count(rest.len(), "finding");
            vec![format!("so it can do whatever you can; --verbose lists the {findings} that follow")]
        }
        [only] => lone(only, verbose),
        _ if cause.opening == Opening::Other => alike(cause, verbose),
        _ => list(cause, verbose),
    };
    // A list names the kind of each of its entries.
    let first = cause.exposures[0].result;
    if !first.rule.is_users() && (cause.distinct().len() == 1 || cause.opening == Opening::Other) {
        help.push(format!("rule: {} {}, from {}", first.expected.keyword(), first.probe, first.rule.file));
    }
    let reasons = cause.exposures.iter().filter_map(|exposure| exposure.result.reason.as_ref());
    let reasons = text::distinct(reasons.map(|reason| format!("the rule's reason: {reason}")));
    help.extend(text::first_lines(reasons, MOST_RULES, verbose));
    help.extend(fixes::closing(cause, report).iter().map(|fix| format!("fix: {fix}")));
    help.extend(fixes::wrapped_servers(cause, report));
    help.extend(fixes::declaring(cause, report).iter().map(|line| format!("or declare it: {line}")));
    help
}

/// One result for each place in the user's own specs.
fn written_rules<'a>(cause: &Cause<'a>) -> Vec<&'a CheckResult> {
    let results = cause.exposures.iter().map(|exposure| exposure.result);
    let mut written: Vec<&CheckResult> = results.filter(|result| result.rule.is_users()).collect();
    written.sort_by_key(|&result| (&result.rule.file, result.rule.line, result.rule.column));
    written.dedup_by(|one, other| one.rule == other.rule);
    written
}

pub fn routes(exposure: &Exposure<'_>) -> Vec<String> {
    let routed = exposure.finds.iter().filter(|find| !find.route.is_empty());
    text::distinct(routed.map(|find| summary::route(exposure.result, find)))
}

fn lone(exposure: &Exposure<'_>, verbose: bool) -> Vec<String> {
    let result = exposure.result;
    let mut lines = text::first_lines(routes(exposure), MOST_ROUTES, verbose);
    if result.decision != Decision::Allow && result.resolved.len() > ROUTES_IN_RESULT {
        let most = if verbose { usize::MAX } else { MOST_ROUTES };
        lines.push(format!("this concerns {}", text::some(&result.resolved, most)));
    }
    lines
}

/// The exposures of one kind differ only in their subjects, which most routes name.
fn alike(cause: &Cause<'_>, verbose: bool) -> Vec<String> {
    let describe = |(result, find): (&CheckResult, &Find)| match find.route.contains(&find.subject) {
        true => summary::route(result, find),
        false => format!("{}: {}", find.subject, summary::route(result, find)),
    };
    text::first_lines(text::distinct(cause.finds().map(describe)), MOST_ROUTES, verbose)
}

fn list(cause: &Cause<'_>, verbose: bool) -> Vec<String> {
    let all = cause.distinct();
    let shown = if verbose { all.clone() } else { sample(&all) };
    let mut lines = Vec::new();
    for exposure in &shown {
        // Unsetting a variable does not take it from the process that still has it.
        let is_route_news =
            matches!(cause.opening, Opening::Environment | Opening::Tools) && exposure.finds[0].through.is_some();
        if verbose || is_route_news {
            lines.push(format!("- {} [{}]", exposure.message(), exposure.result.probe));
            lines.extend(text::first_lines(routes(exposure), 1, verbose).iter().map(|route| format!("  {route}")));
        } else {
            lines.push(format!("- {}{} [{}]", exposure.message(), subjects(exposure), exposure.result.probe));
        }
    }
    if shown.len() < all.len() {
        lines.push(text::cut(all.len() - shown.len()));
    }
    lines
}

/// What a directory, a range or a pattern turned out to hold.
fn subjects(exposure: &Exposure<'_>) -> String {
    let subjects = text::distinct(exposure.finds.iter().map(|find| find.subject.clone()));
    let is_pattern = exposure.message().contains('*');
    if subjects.len() > 1 || is_pattern { format!(": {}", text::some(subjects, 3)) } else { String::new() }
}

/// The kinds take turns, so that twenty credentials do not crowd out one socket.
fn sample<'c, 'a>(exposures: &[&'c Exposure<'a>]) -> Vec<&'c Exposure<'a>> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let mut turns = Vec::new();
    for (position, exposure) in exposures.iter().enumerate() {
        let turn = seen.entry(&exposure.result.probe).or_default();
        turns.push((*turn, position));
        *turn += 1;
    }
    let positions = turns.into_iter().k_smallest(MOST_EXPOSURES).map(|(_, position)| position);
    positions.sorted().map(|position| exposures[position]).collect()
}
