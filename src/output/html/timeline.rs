//! What happened during the run, in order, and a drill's matrix.

use std::time::Duration;

use boundary_report::{Agent, Cell, CheckResult, Interval, Report, Round, Teardown, Verdict};
use maud::{Markup, html};

use super::badge::badge;
use crate::output::summary;
use crate::output::text::{count, plain};

pub fn render(report: &Report) -> Markup {
    html! {
        h2 { "Timeline" }
        ol class="timeline" {
            (event("none", &report.started_at, html! { "Checking began." }))
            @if let Some(settle) = &report.settle {
                (event("none", "", html! {
                    "The boundary was given " (span(settle.waited_ms)) " to settle, over "
                    (count(settle.attempts as usize, "attempt")) "."
                }))
            }
            @if let Some(agent) = &report.agent {
                (agents_run(report, agent))
            }
            @if let Some(teardown) = &report.teardown {
                (event(&teardown.cleanup.to_string(), "", html! { "Teardown: " (record(teardown)) }))
            }
            (event(&report.verdict.to_string(), &report.finished_at, html! {
                "The report was made: " (badge(report.verdict))
                @for ground in report.coverage.values().filter_map(|coverage| coverage.ground.as_ref()) {
                    small { "Evidence: " (plain(ground)) "." }
                }
            }))
        }
        @if let Some(cells) = &report.drill {
            (drill(cells))
        }
    }
}

/// A report has no time for some events, only their order.
fn event(tone: &str, at: &str, what: Markup) -> Markup {
    html! { li class=(tone) { time { (plain(at)) } div { (what) } } }
}

fn span(milliseconds: u64) -> String {
    humantime::format_duration(Duration::from_millis(milliseconds)).to_string()
}

fn agents_run(report: &Report, agent: &Agent) -> Markup {
    let kept = report.interval.as_ref().map_or(&[][..], |interval| interval.kept.as_slice());
    let later = kept.get(1..).unwrap_or_default();
    // Unless the checks were cut short, the last round follows the agent's end.
    let is_whole = report.interval.as_ref().is_some_and(|interval| !interval.stopped_agent && interval.doubt.is_none());
    let (during, after) = later.split_at(later.len().saturating_sub(usize::from(is_whole)));
    let is_stopped = report.interval.as_ref().is_some_and(|interval| interval.stopped_agent);
    html! {
        (event("pass", kept.first().map_or("", |gate| gate.at.as_str()), html! {
            "The gate held, and " code { (plain(&agent.name)) } " was started."
            @if let Some(interval) = &report.interval { small { (pace(interval)) } }
        }))
        @for round in during {
            (later_round(report, round))
        }
        (event(if is_stopped { "fail" } else { "none" }, "", html! {
            @if is_stopped { "The agent was stopped" }
            @else if agent.past_deadline { "The agent was ended at its deadline" }
            @else { "The agent ended" }
            @if let Some(code) = agent.exit_code { ", with exit code " (code) "." }
            @else { ", and its exit code is not known." }
        }))
        @for round in after {
            (later_round(report, round))
        }
    }
}

fn pace(interval: &Interval) -> String {
    let (every, gap) = (span(interval.every_ms), span(interval.longest_gap_ms));
    let (rounds, changes) = (count(interval.rounds as usize, "round"), interval.changes);
    format!("The checks ran every {every}: {rounds}, of which {changes} changed a decision. The longest gap was {gap}.")
}

fn later_round(report: &Report, round: &Round) -> Markup {
    let results = round.all_results(report).filter(|result| result.surface() != "teardown");
    let problems: Vec<&CheckResult> = results.filter(|result| result.is_problem()).collect();
    let what = html! {
        "Round " (round.number) ": " (badge(round.verdict))
        @if round.verdict != Verdict::Pass {
            @for group in summary::group(&problems) {
                small { (plain(&summary::headline(&group))) }
            }
        }
    };
    event(round.verdict.name(), &round.at, what)
}

fn record(teardown: &Teardown) -> Markup {
    let mut details = teardown.remains();
    details.extend(teardown.doubt.as_deref());
    html! {
        (badge(teardown.cleanup))
        @for detail in details {
            small { (plain(detail)) }
        }
    }
}

/// A row for each point, and a column for each fault.
fn drill(cells: &[Cell]) -> Markup {
    let rows: Vec<&[Cell]> = cells.chunk_by(|one, other| one.point == other.point).collect();
    html! {
        h2 { "Drill" }
        div class="scrolls" {
            table {
                @if let Some(first) = rows.first() {
                    tr {
                        th { "Point" }
                        @for cell in *first {
                            th { (plain(&cell.fault)) }
                        }
                    }
                }
                @for row in &rows {
                    tr {
                        th { (plain(&row[0].point)) }
                        @for cell in *row {
                            td { (record(&cell.teardown)) }
                        }
                    }
                }
            }
        }
    }
}
