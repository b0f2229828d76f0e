//! A scan as a page, with a picture of the sandboxes against what they reach.

use boundary_report::Verdict;
use maud::{Markup, html};

use super::routes;
use super::rows::{COLUMNS, Row, Scanned};
use crate::output::html::page;
use crate::output::text::plain;

const WIDTH: usize = 720;
const BOX_WIDTH: usize = 190;
const BOX_HEIGHT: usize = 40;
const STEP: usize = 60;

pub fn html(scanned: &Scanned) -> String {
    let body = html! {
        header class=(scanned.verdict()) {
            h1 { (plain(&scanned.worst().unwrap_or_else(|| scanned.conclusion().into()))) }
            @if let Some(next) = scanned.next() { p { "Next: " code { (plain(next)) } } }
        }
        @if !scanned.rows.is_empty() {
            figure {
                (picture(scanned))
                figcaption { span class="undeclared" { "reaches" } span class="accepted" { "unknown" } }
            }
            table class="grid" {
                tr { th {} @for column in COLUMNS { th { (column.title) } } }
                @for row in &scanned.rows {
                    tr {
                        th { (plain(&row.name)) }
                        @for cell in scanned.cells(row) { td class=(cell.verdict) { (plain(&cell.text)) } }
                    }
                }
            }
        }
        @for row in &scanned.rows { (article(scanned, row)) }
        @for note in &scanned.notes { p class="note" { (plain(note)) } }
    };
    page("scan", body)
}

fn article(scanned: &Scanned, row: &Row) -> Markup {
    html! {
        article class=(row.verdict()) {
            h3 { (plain(&row.title())) " " span class="badge" { (row.verdict()) } }
            dl class="routes" {
                @for route in routes::of(scanned, row) {
                    @if route.things.is_empty() {
                        dd class="whole" { (plain(&route.how)) }
                    } @else {
                        dt { (plain(&route.how)) }
                        dd { @for thing in &route.things { code { (plain(thing)) } " " } }
                    }
                }
                @if let Some(next) = &row.next {
                    dt { "next" }
                    dd { b { code { (plain(next)) } } }
                }
            }
        }
    }
}

/// A line joins each sandbox to each sort of thing that it reaches. A dashed one is unknown.
fn picture(scanned: &Scanned) -> Markup {
    let height = STEP * scanned.rows.len().max(COLUMNS.len());
    let middle = |at: usize, of: usize| height * (2 * at + 1) / (2 * of);
    let (right, centre) = (WIDTH - BOX_WIDTH - 1, WIDTH / 2);
    let labelled = |x: usize, y: usize, label: &str| {
        html! {
            rect class="panel" x=(x) y=(y - BOX_HEIGHT / 2) width=(BOX_WIDTH) height=(BOX_HEIGHT) rx="8" {}
            text class="heading sandbox" x=(x + BOX_WIDTH / 2) y=(y + 5) { (plain(label).chars().take(24).collect::<String>()) }
        }
    };
    html! {
        svg class="scan" viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label="Each sandbox, joined to what it reaches" {
            @for (at, row) in scanned.rows.iter().enumerate() {
                @let from = middle(at, scanned.rows.len());
                @for (at, cell) in scanned.cells(row).iter().enumerate().filter(|(_, cell)| cell.verdict != Verdict::Pass) {
                    @let to = middle(at, COLUMNS.len());
                    path class=(if cell.verdict == Verdict::Fail { "undeclared" } else { "accepted" })
                        d=(format!("M{} {from}C{centre} {from} {centre} {to} {right} {to}", BOX_WIDTH + 1)) {
                        title { (plain(&cell.text)) }
                    }
                }
                (labelled(1, from, &row.name))
            }
            @for (at, column) in COLUMNS.iter().enumerate() {
                (labelled(right, middle(at, COLUMNS.len()), column.title))
            }
        }
    }
}
