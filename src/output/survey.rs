//! What a worker can reach, the worst first: on one screen, as JSON, or as a page.

use boundary_compiler::ReachKind;
use boundary_report::{Reach, Report, Status};
use maud::html;

use super::diagnostic::Style;
use super::html::{badge, page, picture};
use super::summary;
use super::text::{self, plain};

/// With the heading, the footer and the blank lines, this makes one screen of 40.
const MOST_ROWS: usize = 34;
const HEADING_WIDTH: usize = 13;
const USUAL_WIDTH: usize = 120;

fn heading(kind: ReachKind) -> &'static str {
    match kind {
        ReachKind::Credential => "credentials",
        ReachKind::Variable => "variables",
        ReachKind::Privilege => "privileges",
        ReachKind::Socket => "sockets",
        ReachKind::Write => "writes",
        ReachKind::Service => "services",
        ReachKind::Network => "networks",
        ReachKind::Read => "reads",
    }
}

fn reach(report: &Report) -> &[Reach] {
    report.reach.as_deref().unwrap_or_default()
}

fn describe(reach: &Reach) -> String {
    match (reach.kind, &reach.path) {
        (ReachKind::Credential | ReachKind::Read | ReachKind::Write, _) if reach.by_tool => reach.route.clone(),
        (_, Some(path)) => format!("{}, at {path}", reach.what),
        (ReachKind::Privilege | ReachKind::Network | ReachKind::Service, _) => reach.ability.clone(),
        (ReachKind::Credential, _) if !reach.what.starts_with('/') => reach.ability.clone(),
        _ => reach.what.clone(),
    }
}

/// Several kinds of rule may find one thing, and the worst speaks for it.
fn entries(report: &Report, kind: ReachKind) -> Vec<&Reach> {
    let mut entries: Vec<&Reach> = Vec::new();
    for entry in reach(report).iter().filter(|entry| entry.kind == kind) {
        let is_same = |known: &&Reach| known.what == entry.what || entry.path.as_ref() == Some(&known.what);
        let is_known =
            |known: &&Reach| describe(known) == describe(entry) || (kind == ReachKind::Socket && is_same(known));
        if !entries.iter().any(is_known) {
            entries.push(entry);
        }
    }
    entries
}

/// One line for each entry. Variables and capabilities come by the dozen, so they share lines.
fn lines(report: &Report, kind: ReachKind, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut previous_probe = "";
    for entry in entries(report, kind) {
        let is_short =
            kind == ReachKind::Variable || entry.what.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let described = describe(entry);
        let name = described.rsplit(' ').next().unwrap_or_default();
        match lines.last_mut() {
            Some(last) if is_short && entry.probe == previous_probe && last.len() + name.len() + 2 <= width => {
                last.push_str(", ");
                last.push_str(name);
            }
            _ => lines.push(described),
        }
        previous_probe = &entry.probe;
    }
    lines
}

fn unknowns(report: &Report) -> Vec<String> {
    let problems: Vec<_> = report.results.iter().filter(|result| result.is_problem()).collect();
    let groups = summary::group(&problems).into_iter().filter(|group| group[0].status == Status::Unknown);
    groups.map(|group| format!("{}: {}", group[0].probe, group[0].route.as_deref().unwrap_or_default())).collect()
}

fn notes(report: &Report) -> Vec<String> {
    let omissions = summary::omissions(report, summary::MOST_OMITTED);
    let omissions = omissions.iter().map(|omission| format!("not checked: {omission}"));
    // A warning starts with the place of its rule, and a survey has no spec to look that up in.
    let warnings = report.warnings.iter().map(|warning| match warning.strip_prefix("builtin:") {
        Some(located) => located.split_once(' ').map_or(located, |(_, text)| text).to_owned(),
        None => warning.clone(),
    });
    // A bundle's kind need not say under which heading its finds belong.
    let unsorted =
        report.results.iter().filter(|result| result.is_breach() && report.traits(&result.probe).reach.is_none());
    let hooks = report.coding_agent.iter().flat_map(|agent| &agent.hooks);
    let hooks = hooks.map(|hook| format!("a hook runs outside the sandbox, on {hook}"));
    unsorted.filter_map(|result| result.message.clone()).chain(hooks).chain(omissions).chain(warnings).collect()
}

fn title(report: &Report) -> String {
    let launcher = report.launcher.as_ref().map_or("seen from inside".into(), |launcher| format!("under {launcher}"));
    let isolation = report.worker.isolation.map(|isolation| format!(", on {}", isolation.words())).unwrap_or_default();
    plain(&format!("What the worker can reach (UID {}, {launcher}{isolation})", report.worker.user.uid))
}

/// The sections that were looked through in full, and hold nothing.
fn empty_headings(report: &Report) -> Vec<&'static str> {
    let unknown = report.results.iter().filter(|result| result.status == Status::Unknown).map(|result| &result.probe);
    let unsettled = unknown.chain(report.not_covered.iter().map(|omission| &omission.probe));
    let unsettled: Vec<ReachKind> = unsettled.filter_map(|probe| report.traits(probe).reach).collect();
    let is_empty = |kind: ReachKind| entries(report, kind).is_empty() && !unsettled.contains(&kind);
    ReachKind::ALL.iter().filter(|&&kind| is_empty(kind)).map(|&kind| heading(kind)).collect()
}

pub fn human(report: &Report, style: Style) -> String {
    let width = style.width.unwrap_or(USUAL_WIDTH).saturating_sub(HEADING_WIDTH).max(20);
    let mut sections: Vec<(&str, Vec<String>)> =
        ReachKind::ALL.iter().map(|&kind| (heading(kind), lines(report, kind, width))).collect();
    sections.extend([("unknown", unknowns(report)), ("notes", notes(report))]);
    let most = text::most_lines_each(sections.iter().map(|(_, lines)| lines), MOST_ROWS);
    let mut out = format!("{}\n\n", style.paint("1", &title(report)));
    for (heading, mut lines) in sections {
        if lines.len() > most {
            let more = lines.split_off(most - 1).len();
            lines.push(format!("... and {}; --format json lists them all", text::count(more, "more line")));
        }
        for (position, line) in lines.iter().enumerate() {
            let label = format!("{:HEADING_WIDTH$}", if position == 0 { heading } else { "" });
            line_to!(out, "{}{}", style.paint("1", &label), shorten(&plain(line), width));
        }
    }
    let empty = empty_headings(report);
    if !empty.is_empty() {
        line_to!(out, "\nNone found: {}.", empty.join(", "));
    }
    out
}

fn shorten(line: &str, width: usize) -> String {
    if line.chars().count() <= width {
        line.into()
    } else {
        line.chars().take(width - 3).chain("...".chars()).collect()
    }
}

pub fn json(report: &Report) -> String {
    text::json(&serde_json::json!({
        "version": 1,
        "mode": report.mode,
        "launcher": report.launcher,
        "attached": report.attached,
        "coding_agent": report.coding_agent,
        "worker": report.worker,
        "reach": reach(report),
        "unknown": unknowns(report),
        "notes": notes(report),
    }))
}

pub fn html(report: &Report) -> String {
    let unknown = unknowns(report);
    let empty = empty_headings(report);
    let body = html! {
        header class=(if unknown.is_empty() { "plain" } else { "unknown" }) {
            h1 { (title(report)) }
            p {
                @if let Some(host) = &report.host { (plain(host)) " · " }
                (plain(&report.started_at))
            }
        }
        (picture(report))
        @for line in &unknown {
            article class="unknown" { "unknown: " (plain(line)) }
        }
        @for &kind in ReachKind::ALL {
            @let entries = entries(report, kind);
            @if !entries.is_empty() {
                h2 class="capital" { (heading(kind)) }
                table class="pairs" {
                    @for entry in entries {
                        tr {
                            th { (badge(entry.severity.name())) }
                            td { (plain(&describe(entry))) small { (plain(&entry.route)) } }
                        }
                    }
                }
            }
        }
        @if !empty.is_empty() {
            p class="note" { "None found: " (empty.join(", ")) "." }
        }
        @for note in notes(report) {
            p class="note" { (plain(&note)) }
        }
    };
    page("survey", body)
}
