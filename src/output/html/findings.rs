//! What is wrong, by cause, and what was accepted.

use boundary_report::Report;
use maud::{Markup, html};

use super::badge::toned;
use crate::output::causes::{self, Cause, Exposure};
use crate::output::text::{self, plain};
use crate::output::{explanation, fixes, place, summary};

/// Of a cause's exposures, and of an exposure's routes. The rest are folded away.
const MOST_OPEN: usize = 5;

pub fn causes(report: &Report) -> Markup {
    let found = causes::of(report);
    let problems = summary::other_problems(report);
    html! {
        @if !found.is_empty() || !problems.is_empty() || !report.warnings.is_empty() {
            h2 { "Causes" }
        }
        @for cause in &found {
            (card(cause, report))
        }
        @for problem in &problems {
            article class="unknown" { h3 { (plain(problem)) } }
        }
        @for warning in &report.warnings {
            p class="note" { "Warning: " (plain(warning)) }
        }
    }
}

fn card(cause: &Cause<'_>, report: &Report) -> Markup {
    let status = cause.status().to_string();
    let distinct = cause.distinct();
    let item = |each: &&Exposure<'_>| html! { (plain(each.message())) (details(each, report)) };
    let reasons = text::distinct(cause.exposures.iter().filter_map(|each| each.result.reason.clone()));
    // A backtick in a name would be taken for the end of the code.
    let has_marks = !cause.finds().any(|(_, find)| find.subject.contains('`') || find.route.contains('`'));
    html! {
        article class=(status) {
            h3 { (plain(&cause.headline())) " " (toned(&status, &format!("{status}, {}", cause.severity().name()))) }
            @if let [only] = distinct.as_slice() {
                (details(only, report))
            } @else {
                (folded(&distinct, item))
            }
            dl class="remedy" {
                (remedy("The rule's reason", &reasons, |reason| html! { (plain(reason)) }))
                (remedy("Fix", &fixes::closing(cause, report), |fix| with_code(fix, has_marks)))
                (remedy("Or declare it", &fixes::declaring(cause, report), |line| html! { code { (plain(line)) } }))
            }
        }
    }
}

fn remedy(label: &str, lines: &[String], show: impl Fn(&str) -> Markup) -> Markup {
    html! {
        @if !lines.is_empty() {
            dt { (label) }
        }
        @for line in lines {
            dd { (show(line)) }
        }
    }
}

fn details(exposure: &Exposure<'_>, report: &Report) -> Markup {
    let routes = explanation::routes(exposure);
    html! {
        small {
            (plain(&exposure.result.probe)) " · " (plain(&place::in_words(report, exposure.result)))
            @if let [route] = routes.as_slice() { " · " (plain(route)) }
        }
        @if routes.len() > 1 {
            (folded(&routes, |route| html! { small { (plain(route)) } }))
        }
    }
}

fn folded<T>(items: &[T], show: impl Fn(&T) -> Markup) -> Markup {
    let (open, rest) = items.split_at(items.len().min(MOST_OPEN));
    html! {
        ul { @for item in open { li { (show(item)) } } }
        @if !rest.is_empty() {
            details {
                summary { (rest.len()) " more" }
                ul { @for item in rest { li { (show(item)) } } }
            }
        }
    }
}

/// A fix has what is to be pasted between backticks.
fn with_code(fix: &str, has_marks: bool) -> Markup {
    if !has_marks {
        return html! { (plain(fix)) };
    }
    html! {
        @for (position, piece) in plain(fix).split('`').enumerate() {
            @if position % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

pub fn accepted_risks(report: &Report) -> Markup {
    let waivers = summary::accepted(report);
    html! {
        @if !waivers.is_empty() {
            h2 { "Accepted risks" }
        }
        @for accepted in &waivers {
            article class="accepted" {
                h3 { (plain(accepted.reason)) " " (toned("accepted", &plain(&format!("until {}", accepted.until)))) }
                ul {
                    @for (kind, targets) in &accepted.kinds {
                        li {
                            (plain(kind))
                            @for target in targets { " " code { (plain(target)) } }
                        }
                    }
                }
            }
        }
    }
}
