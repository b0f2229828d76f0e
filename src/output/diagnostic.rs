//! Problems and findings, drawn on the spec's own lines.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use boundary_compiler::{Problem, Source, Span};
use boundary_report::Verdict;
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity};

use super::text;

/// More than this many would bury the first.
pub const MOST_SHOWN: usize = 100;
/// A longer line is named, not drawn.
const LONGEST_LINE: usize = 1000;

#[derive(Clone, Copy)]
pub struct Style {
    pub colour: bool,
    /// Only a terminal has one. Elsewhere lines stay whole, for `grep`.
    pub width: Option<usize>,
}

impl Style {
    pub const PLAIN: Self = Self { colour: false, width: None };

    pub fn of(stream: impl IsTerminal + AsFd) -> Self {
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_capable = stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let size = rustix::termios::tcgetwinsize(&stream).ok().filter(|size| size.ws_col > 0);
        Self {
            colour: !is_set("NO_COLOR") && (is_capable || is_set("CLICOLOR_FORCE")),
            width: size.map(|size| usize::from(size.ws_col).clamp(20, 120)),
        }
    }

    /// Breaks lines between words, if there is a width to keep to.
    pub fn wrap(self, text: &str) -> String {
        let options = |width: usize| textwrap::Options::new(width).break_words(false);
        self.width.map_or_else(|| text.into(), |width| textwrap::fill(text, options(width)))
    }

    /// `code` is an SGR parameter.
    pub fn paint(self, code: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }

    /// In bold, and in the verdict's colour.
    pub fn announce(self, verdict: Verdict, text: &str) -> String {
        self.paint(&format!("1;{}", colour(verdict)), text)
    }
}

pub fn colour(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "32",
        Verdict::Fail => "31",
        Verdict::Unknown => "33",
    }
}

pub fn headed(message: &str, is_error: bool) -> MietteDiagnostic {
    let severity = if is_error { Severity::Error } else { Severity::Warning };
    MietteDiagnostic::new(text::plain(message)).with_severity(severity)
}

fn is_drawable(span: Span, text: &str) -> bool {
    let start = text.floor_char_boundary(span.offset.saturating_sub(3 * LONGEST_LINE));
    let around = &text[start..text.floor_char_boundary(span.offset + 3 * LONGEST_LINE)];
    span.length <= LONGEST_LINE
        && text.get(span.offset..span.offset + span.length).is_some()
        && !text.is_empty()
        && around.lines().all(|line| line.len() <= LONGEST_LINE)
}

/// The diagnostic's help keeps its line breaks. Labels that cannot be drawn are added to it.
pub fn draw(mut diagnostic: MietteDiagnostic, labels: &[(Span, String)], sources: &[Source], style: Style) -> String {
    let mut help = Vec::new();
    for (span, label) in labels {
        let source = &sources[span.source];
        if span.source == labels[0].0.source && is_drawable(*span, &source.text) {
            diagnostic = diagnostic.and_label(LabeledSpan::new(Some(text::plain(label)), span.offset, span.length));
        } else {
            help.push(format!("{}:{}: {label}", source.name, source.locate(*span).line));
        }
    }
    help.extend(diagnostic.help.take());
    diagnostic.help = (!help.is_empty()).then(|| text::lines(&help.join("\n")));
    let mut report = Report::new(diagnostic);
    if let Some(source) = labels.first().map(|(span, _)| &sources[span.source]) {
        report = report.with_source_code(NamedSource::new(text::plain(&source.name), source.text.clone()));
    }
    let theme = if style.colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler =
        GraphicalReportHandler::new_themed(theme).with_context_lines(1).with_links(false).with_break_words(false);
    let handler = handler.with_wrap_lines(style.width.is_some()).with_width(style.width.unwrap_or(120));
    let mut text = String::new();
    let _ = handler.render_report(&mut text, &*report);
    text + "\n"
}

pub fn problems(problems: &[Problem], sources: &[Source], style: Style) -> String {
    let render = |problem: &Problem| {
        let mut diagnostic = headed(&problem.message, problem.is_error()).with_code(problem.code.name());
        diagnostic.help.clone_from(&problem.help);
        draw(diagnostic, &problem.labels, sources, style)
    };
    let mut text: String = problems.iter().take(MOST_SHOWN).map(render).collect();
    if problems.len() > MOST_SHOWN {
        line_to!(text, "... and {} more; `boundary lint --format json` lists them all", problems.len() - MOST_SHOWN);
    }
    text
}
