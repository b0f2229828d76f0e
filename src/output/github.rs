//! GitHub Actions workflow commands, which become annotations on the spec.

use boundary_report::Report;

use super::causes::{self, Cause};
use super::text::plain;
use super::{explanation, place, summary};

fn data(text: &str) -> String {
    plain(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn render(report: &Report, verbose: bool) -> String {
    let mut out = String::new();
    for cause in causes::of(report) {
        line_to!(out, "{}", annotation(&cause, report, verbose));
    }
    summary::other_problems(report).iter().for_each(|problem| line_to!(out, "::error::{}", data(problem)));
    report.warnings.iter().for_each(|warning| line_to!(out, "::warning::{}", data(warning)));
    // Scripts take the one line that is no command for the verdict, so what qualifies it goes there too.
    let mut verdict = vec![summary::verdict(report)];
    verdict.extend(summary::partly_checked(report));
    line_to!(out, "{}", plain(&verdict.join("; ")));
    out
}

/// One for each cause, since GitHub shows only a step's first ten errors.
fn annotation(cause: &Cause<'_>, report: &Report, verbose: bool) -> String {
    let worst = cause.exposures[0].result;
    let position = match place::of(report, worst) {
        Some(place) => format!("file={},line={},col={},", property(&place.file), place.line, place.column),
        None => String::new(),
    };
    let title = property(&format!("{} is {}", worst.probe, worst.decision));
    let mut lines = vec![data(&cause.headline())];
    lines.extend(explanation::advice(cause, report, verbose).iter().map(|line| data(line)));
    format!("::error {position}title={title}::{}", lines.join("%0A"))
}
