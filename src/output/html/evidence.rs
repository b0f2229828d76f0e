//! Every check, everything in reach, and what the report was made from.

use boundary_report::{CheckResult, Reach, Report, Status};
use maud::{Markup, html};

use super::areas::Standings;
use super::badge::{badge, toned};
use crate::output::summary;
use crate::output::text::{count, plain};

/// A longer table starts folded, and so does one in which all holds.
const MOST_OPEN: usize = 30;

pub fn render(report: &Report) -> Markup {
    html! {
        h2 { "Evidence" }
        (filter())
        @for (surface, results) in summary::surfaces(report) {
            (surface_table(surface, results))
        }
        @if let Some(reach) = report.reach.as_ref().filter(|reach| !reach.is_empty()) {
            (reach_table(report, reach))
        }
        @for omission in summary::omissions(report, usize::MAX) {
            p class="note" { "Not checked: " (plain(&omission)) }
        }
        (provenance(report))
    }
}

/// All that the picture shows or counts.
fn reach_table(report: &Report, reach: &[Reach]) -> Markup {
    let standings = Standings::new(report);
    html! {
        details {
            summary { "all that the worker reaches " small { (reach.len()) " in all" } }
            table class="pairs" {
                @for entry in reach {
                    @let standing = standings.of(entry);
                    tr {
                        th { (toned(standing.tone(), standing.words())) }
                        td { (plain(&entry.ability)) small { (plain(&entry.route)) } }
                    }
                }
            }
        }
    }
}

/// The form that `report.js` listens to.
fn filter() -> Markup {
    html! {
        form {
            input id="text" type="search" placeholder="Filter by target, kind or result" aria-label="Filter";
            @for status in summary::STATUSES {
                label {
                    input type="checkbox" value=(status.to_string()) checked;
                    " " (status.to_string())
                }
            }
        }
    }
}

/// The network's table is its matrix: each target, against every address and proxy that was tried.
fn surface_table(surface: &str, mut results: Vec<&CheckResult>) -> Markup {
    results.sort_by_key(|result| std::cmp::Reverse(result.status));
    let is_open = results.len() <= MOST_OPEN && results[0].status != Status::Pass;
    let problems = results.iter().filter(|result| result.is_problem()).count();
    let title = if surface == "network" { "network matrix" } else { surface };
    html! {
        details class="surface" open[is_open] {
            summary {
                (title) " " small { (count(results.len(), "check")) }
                @if problems > 0 {
                    " " (toned(&results[0].status.to_string(), &format!("{problems} not holding")))
                }
            }
            table class="checks" {
                tr { th { "Status" } th { "Claim" } th { "Decision" } th { "Tried" } th { "Digest" } }
                @for result in &results {
                    (check_row(result))
                }
            }
        }
    }
}

fn check_row(result: &CheckResult) -> Markup {
    let short_digest: String = result.evidence.chars().skip("sha256:".len()).take(10).collect();
    html! {
        tr data-status=(result.status.to_string()) {
            td { (badge(result.status)) }
            td {
                (plain(&result.claim()))
                @if let Some(waiver) = &result.waiver {
                    small { "waived until " (plain(&waiver.until)) ": " (plain(&waiver.reason)) }
                }
            }
            td {
                (result.decision.to_string())
                @if let Some(basis) = result.basis {
                    small { (basis.to_string()) }
                }
            }
            td {
                // A check that made one attempt does not list it.
                @if result.tried.is_empty() {
                    small { (plain(&format!("{} {}: {}", result.command, result.resolved.join(", "), result.observed))) }
                }
                @for attempt in &result.tried {
                    small { (plain(attempt)) }
                }
            }
            td { code title=(plain(&result.evidence)) { (plain(&short_digest)) } }
        }
    }
}

fn provenance(report: &Report) -> Markup {
    let mut facts = vec![
        ("Run", report.run_id.clone()),
        ("Spec", report.digests.spec.clone()),
        ("Plan", report.digests.plan.clone()),
        ("Probes", format!("boundary {}, {}", report.release, report.digests.probes)),
    ];
    for bundle in &report.bundles {
        let signers = bundle.signers.join(", ");
        facts.push(("Bundle", format!("{} {}, {}, signed by {signers}", bundle.name, bundle.version, bundle.digest)));
    }
    html! {
        h2 { "Provenance" }
        table class="pairs" {
            @for (name, value) in facts {
                tr { th { (name) } td { code { (plain(&value)) } } }
            }
        }
        p class="note" { "This page itself is not signed. Check the report with " code { "boundary verify" } "." }
    }
}
