//! Merged reports, for a terminal.

use boundary_report::merge::{Census, Merged};

use super::{summary, text};

pub fn render(merged: &Merged) -> String {
    let mut out = String::new();
    merged.rejected.iter().take(20).for_each(|rejection| {
        line_to!(out, "rejected {}", text::plain(&format!("{}: {}", rejection.source, rejection.cause)))
    });
    merged.without_reports.iter().take(20).for_each(|source| line_to!(out, "no report in {}", text::plain(source)));
    for report in merged.incomplete.iter().take(20) {
        let which = if report.lost_only_its_start { "the last " } else { "" };
        let source = text::plain(&report.source);
        line_to!(out, "incomplete {source}: only {which}{} of a report's {} lines", report.lines, report.of);
    }
    if merged.summarised > 0 {
        line_to!(out, "known only from a signed summary: {}", text::count(merged.summarised, "report"));
    }
    for group in merged.findings.iter().take(100) {
        line_to!(out, "{}: {} ({})", group.status, text::plain(&group.message), text::plain(&group.claim));
        let workers = text::plain(&text::some(&group.workers, 5));
        line_to!(out, "    in {} of {}: {workers}", group.runs, text::count(merged.runs, "run"));
    }
    if !merged.outliers.is_empty() {
        line_to!(out, "outliers: {}", text::plain(&text::some(&merged.outliers, 20)));
    }
    if let Some(census) = &merged.census {
        out += &describe_census(census, merged.expected);
    } else if let Some(expected) = merged.expected.filter(|&expected| merged.runs < expected) {
        line_to!(out, "expected {expected} distinct runs, and found {}", merged.runs);
    }
    let verdicts = merged.verdicts.iter().map(|(verdict, &number)| (number, verdict.name()));
    let counts = verdicts.chain([(merged.rejected.len(), "rejected"), (merged.duplicates, "duplicate")]);
    let counts: String =
        counts.filter(|(number, _)| *number > 0).map(|(number, word)| format!(", {number} {word}")).collect();
    let waived = summary::waived(merged.waived);
    line_to!(out, "{}: {}{counts}{waived}", merged.verdict.to_string().to_uppercase(), text::count(merged.runs, "run"));
    out
}

fn describe_census(census: &Census, expected: Option<usize>) -> String {
    let mut out = String::new();
    let label = text::plain(&census.label);
    if census.unlabelled > 0 {
        line_to!(out, "without the label {label}: {}", text::count(census.unlabelled, "report"));
    }
    if !census.silent.is_empty() {
        line_to!(out, "silent: {}", text::plain(&text::some(&census.silent, 20)));
    }
    let of_expected = expected.map(|expected| format!(" of {expected}")).unwrap_or_default();
    line_to!(out, "by {label}: {}{of_expected} reported", census.reported.len());
    out
}
