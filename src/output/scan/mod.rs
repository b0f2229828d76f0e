//! Several sandboxes side by side: on one screen, as JSON, or as a page.

mod page;
mod routes;
mod rows;

use boundary_report::Verdict;

pub use page::html;
use rows::COLUMNS;
pub use rows::{Row, Scanned};

use super::diagnostic::{Style, colour};
use super::text::{self, plain};

/// Of the lines of routes, so that all fits on one screen.
const MOST_ROUTES: usize = 24;

pub fn human(scanned: &Scanned, style: Style, verbose: bool) -> String {
    let mut out = if scanned.rows.is_empty() { String::new() } else { table(scanned, style) + "\n" };
    if let Some(worst) = scanned.worst() {
        line_to!(out, "{} {}\n", style.paint("1", "Worst:"), style.wrap(&plain(&worst)));
    }
    let lines_of = |row: &Row| -> Vec<String> { routes::of(scanned, row).iter().map(|it| it.line(verbose)).collect() };
    let routes: Vec<Vec<String>> = scanned.rows.iter().map(lines_of).collect();
    let most = text::most_lines_each(routes.iter(), MOST_ROUTES);
    // A path is never broken, so that it can be copied.
    let hanging = textwrap::Options::new(style.width.unwrap_or(120))
        .initial_indent("  ")
        .subsequent_indent("      ")
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (row, routes) in scanned.rows.iter().zip(routes) {
        line_to!(out, "{}", style.paint("1", &plain(&row.title())));
        for route in text::first_lines(routes, most, verbose) {
            line_to!(out, "{}", textwrap::fill(&plain(&route), &hanging));
        }
    }
    if !scanned.rows.is_empty() {
        out.push('\n');
    }
    // A note may end in a command, so it is not wrapped.
    for note in &scanned.notes {
        line_to!(out, "{}", plain(note));
    }
    if scanned.verdict() != Verdict::Fail {
        line_to!(out, "{}", style.announce(scanned.verdict(), scanned.conclusion()));
    }
    if let Some(next) = scanned.next() {
        line_to!(out, "{} {}", style.paint("1", "Next:"), plain(next));
    }
    out
}

fn table(scanned: &Scanned, style: Style) -> String {
    let heading = [""].into_iter().chain(COLUMNS.map(|column| column.title)).map(|title| (title.to_owned(), "2"));
    let mut lines = vec![heading.collect::<Vec<_>>()];
    for row in &scanned.rows {
        let cells = scanned.cells(row).map(|cell| (plain(&cell.text), colour(cell.verdict)));
        lines.push([(plain(&row.name), "1")].into_iter().chain(cells).collect());
    }
    let width = |at: usize| lines.iter().map(|line| line[at].0.chars().count()).max().unwrap_or(0) + 3;
    let mut out = String::new();
    for line in &lines {
        let padded = |(at, (text, colour)): (usize, &(String, &str))| {
            style.paint(colour, text) + &" ".repeat(width(at) - text.chars().count())
        };
        line_to!(out, "{}", line.iter().enumerate().map(padded).collect::<String>().trim_end());
    }
    out
}

pub fn json(scanned: &Scanned) -> String {
    let sandbox = |row: &Row| {
        let cells = COLUMNS.iter().zip(scanned.cells(row)).map(|(column, cell)| (column.key.into(), cell.text.into()));
        serde_json::json!({
            "name": row.name,
            "verdict": row.verdict(),
            "summary": serde_json::Map::from_iter(cells),
            "next": row.next,
            "error": row.finished.as_ref().err(),
            "report": row.finished.as_ref().ok().map(|finished| &finished.report),
        })
    };
    text::json(&serde_json::json!({
        "version": 1,
        "verdict": scanned.verdict(),
        "worst": scanned.worst(),
        "next": scanned.next(),
        "notes": scanned.notes,
        "sandboxes": scanned.rows.iter().map(sandbox).collect::<Vec<_>>(),
    }))
}
