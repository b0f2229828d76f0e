//! Markdown, for a job summary or a pull request.

use boundary_report::{Cell, Report};

use super::causes::{self, Cause};
use super::text::{self, plain};
use super::{explanation, place, summary};

/// Of the names in one line.
const MOST_NAMES: usize = 8;

/// Character references leave nothing for Markdown or HTML to act on.
fn inert(text: &str) -> String {
    let is_active = |character: char| "\\`*_[]<>|&~#!@$".contains(character);
    let escaped: String = plain(text)
        .chars()
        .map(|character| if is_active(character) { format!("&#{};", u32::from(character)) } else { character.into() })
        .collect();
    escaped.replace("://", "&#58;//").replace("www.", "www&#46;")
}

pub fn render(report: &Report, verbose: bool) -> String {
    let mut out = format!("## boundary: {}\n\n**{}**\n\n", inert(&report.name), summary::verdict(report));
    line_to!(out, "| Surface | Pass | Fail | Unknown | Waived |\n|---|--:|--:|--:|--:|");
    for (surface, results) in summary::surfaces(report) {
        line_to!(out, "| {surface} | {} |", summary::tally(&results).map(|number| number.to_string()).join(" | "));
    }
    for cause in causes::of(report) {
        out += &section(&cause, report, verbose);
    }
    out += &waivers(report);
    if let Some(cells) = &report.drill {
        out += &drill(cells);
    }
    for note in notes(report) {
        line_to!(out, "\n{}", inert(note.trim_end()));
    }
    out
}

fn section(cause: &Cause<'_>, report: &Report, verbose: bool) -> String {
    let mut out = format!("\n### {}: {}\n\n", cause.status(), inert(&cause.headline()));
    let places = text::distinct(cause.exposures.iter().map(|exposure| place::in_words(report, exposure.result)));
    let has_file = place::of(report, cause.exposures[0].result).is_some();
    line_to!(out, "{} {}.\n", if has_file { "At" } else { "From" }, inert(&text::some(places, MOST_NAMES)));
    for line in explanation::advice(cause, report, verbose) {
        match line.strip_prefix("  ") {
            Some(route) => line_to!(out, "  - {}", inert(route)),
            None => line_to!(out, "- {}", inert(line.strip_prefix("- ").unwrap_or(&line))),
        }
    }
    out
}

fn waivers(report: &Report) -> String {
    let mut out = String::new();
    for accepted in summary::accepted(report) {
        line_to!(out, "\n### waived until {}: {}\n", inert(accepted.until), inert(accepted.reason));
        accepted.lines(MOST_NAMES).for_each(|line| line_to!(out, "- {}", inert(&line)));
    }
    out
}

fn drill(cells: &[Cell]) -> String {
    let mut out = String::from("\n| Point | Fault | Verdict | Left behind |\n|---|---|---|---|\n");
    for cell in cells {
        let remains = text::some(cell.teardown.remains(), MOST_NAMES);
        line_to!(out, "| {} | {} | {} | {} |", inert(&cell.point), inert(&cell.fault), cell.verdict, inert(&remains));
    }
    out
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(teardown) = &report.teardown {
        notes.push(format!("Teardown: {}. {}", teardown.cleanup, text::some(teardown.remains(), MOST_NAMES)));
    }
    notes.extend(summary::partly_checked(report));
    let uncovered = summary::uncovered(report);
    if !uncovered.is_empty() {
        notes.push(format!("Escape paths not covered: {}.", uncovered.join(", ")));
    }
    let omissions = summary::omissions(report, summary::MOST_OMITTED);
    notes.extend(omissions.iter().map(|omission| format!("Not checked: {omission}")));
    let problems = summary::other_problems(report);
    notes.extend(problems.iter().chain(&report.warnings).map(|warning| format!("Warning: {warning}")));
    notes
}
