//! Causes as diagnostics, a table by surface, and one verdict line.

use boundary_report::{Cell, Report, Verdict};

use super::diagnostic::{MOST_SHOWN, Style};
use super::text::{self, count, plain};
use super::{View, causes, explanation, summary};

/// Of warnings, waivers and omissions, each.
const MOST_NOTES: usize = 10;
/// Of the names in one line.
const MOST_NAMES: usize = 6;

pub fn render(view: &View<'_>, style: Style, verbose: bool) -> String {
    let report = view.report;
    let causes = causes::of(report);
    let shown = if verbose { causes.len() } else { causes.len().min(MOST_SHOWN) };
    let mut out: String = causes[..shown].iter().map(|cause| explanation::of(cause, view, style, verbose)).collect();
    if shown < causes.len() {
        line_to!(out, "{}\n", text::cut(causes.len() - shown));
    }
    let others = summary::other_problems(report);
    // A warning may quote a file's name, whose second line must not pass for a verdict.
    let indented = |warning: &str| text::lines(warning).replace('\n', "\n  ");
    let warning = |warning: &String| format!("{} {}", style.paint("33", "warning:"), indented(warning));
    others.iter().for_each(|problem| line_to!(out, "{}", warning(problem)));
    for line in text::first_lines(report.warnings.iter().map(warning).collect(), MOST_NOTES, verbose) {
        line_to!(out, "{line}");
    }
    if !report.warnings.is_empty() || !others.is_empty() {
        out.push('\n');
    }
    report.drill.iter().for_each(|cells| matrix(&mut out, cells, style));
    table(&mut out, report, style);
    out += &style.wrap(&footnotes(report, verbose));
    line_to!(out, "{}", style.announce(report.verdict, &style.wrap(&summary::verdict(report))));
    out
}

fn table(mut out: &mut String, report: &Report, style: Style) {
    let is_narrow = style.width.is_some_and(|width| width < 44);
    if !is_narrow {
        line_to!(out, "{}", style.paint("2", "surface         pass   fail unknown waived"));
    }
    for (surface, results) in summary::surfaces(report) {
        let [pass, fail, unknown, waived] = summary::tally(&results);
        match is_narrow {
            true => line_to!(out, "{surface} {pass}/{}", results.len()),
            false => line_to!(out, "{surface:<13} {pass:>6} {fail:>6} {unknown:>7} {waived:>6}"),
        }
    }
    out.push('\n');
}

/// For each date and reason, a heading and then a line for each kind.
fn waivers(report: &Report, most_names: usize) -> Vec<String> {
    let mut entries = Vec::new();
    for accepted in summary::accepted(report) {
        let mut entry = plain(&format!("waived until {}: {}", accepted.until, accepted.reason));
        entry.extend(accepted.lines(most_names).map(|line| format!("\n  - {}", plain(&line))));
        entries.push(entry);
    }
    entries
}

fn footnotes(report: &Report, verbose: bool) -> String {
    let mut out = String::new();
    let most_names = if verbose { usize::MAX } else { MOST_NAMES };
    let omissions = summary::omissions(report, most_names);
    let omissions = omissions.iter().map(|omission| format!("not checked: {}", plain(omission))).collect();
    for notes in [waivers(report, most_names), omissions] {
        text::first_lines(notes, MOST_NOTES, verbose).iter().for_each(|note| line_to!(out, "{note}"));
    }
    summary::partly_checked(report).iter().for_each(|line| line_to!(out, "{}", plain(line)));
    let uncovered = summary::uncovered(report);
    if !uncovered.is_empty() {
        line_to!(out, "escape paths not covered: {}", uncovered.join(", "));
    }
    if let Some(agent) = &report.coding_agent {
        line_to!(out, "agent: {}", plain(&summary::coding_agent(agent)));
    } else if report.attached {
        line_to!(out, "attached: these results hold for the place where the worker's command was run");
    }
    // A refused run has findings to read, and no evidence to lose.
    if report.agent.is_some() || report.drill.is_some() {
        for ground in report.coverage.values().filter_map(|coverage| coverage.ground.as_ref()) {
            line_to!(out, "evidence: {}", plain(ground));
        }
    }
    if let Some(settle) = &report.settle {
        let (seconds, attempts) = (settle.waited_ms as f64 / 1000.0, count(settle.attempts as usize, "attempt"));
        line_to!(out, "waited {seconds:.1}s for the boundary to settle, over {attempts}");
    }
    if let Some(agent) = &report.agent {
        let code = agent.exit_code.map_or_else(|| "unknown".into(), |code| code.to_string());
        let deadline = if agent.past_deadline { ", ended at its deadline" } else { "" };
        line_to!(out, "agent: {}, exit code {code}{deadline}", plain(&agent.name));
    }
    if let Some(teardown) = &report.teardown {
        let remains = teardown.remains();
        let detail = if remains.is_empty() { teardown.doubt.clone() } else { Some(text::some(remains, most_names)) };
        let detail = detail.map(|detail| format!(" ({})", plain(&detail))).unwrap_or_default();
        line_to!(out, "teardown: {}{detail}", teardown.cleanup);
    }
    out
}

fn matrix(mut out: &mut String, cells: &[Cell], style: Style) {
    let rows: Vec<&[Cell]> = cells.chunk_by(|one, other| one.point == other.point).collect();
    let heading: String =
        rows.iter().take(1).flat_map(|row| row.iter()).map(|cell| format!(" {:<9}", plain(&cell.fault))).collect();
    line_to!(out, "{}", style.paint("2", &format!("{:<19}{heading}", "point")));
    for row in rows {
        let word = |cell: &Cell| {
            if cell.verdict == Verdict::Unknown { "UNKNOWN".into() } else { cell.teardown.cleanup.to_string() }
        };
        let words: String =
            row.iter().map(|cell| style.announce(cell.verdict, &format!(" {:<9}", word(cell)))).collect();
        line_to!(out, "{:<19}{}", plain(&row[0].point), words.trim_end());
    }
    out.push('\n');
}
