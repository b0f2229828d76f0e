//! The worker in its sandbox, with a line through the wall to each thing that it reaches, as inline SVG.
//!
//! SVG does not reflow, so it is drawn twice, and the style sheet shows the one that fits.

use boundary_report::Report;
use maud::{Markup, html};

use super::areas::{self, Area, Standing, Thing};
use crate::output::text::plain;

const HEADING: usize = 30;
const ROW: usize = 22;
const GAP: usize = 12;
/// Of one character in a row, in tenths. The style sheet sets a monospaced font of 12 pixels.
const CHARACTER: usize = 73;
const TAGS_WIDTH: usize = 126;

const WIDE: usize = 1104;
const WIDE_PANEL: usize = 384;
const NARROW: usize = 368;
/// Room for the lines that run down beside the panels.
const NARROW_MARGIN: usize = 40;

const WALL_WIDTH: usize = 184;
const WALL_HEIGHT: usize = 116;
/// From the wall to the worker's box.
const INSET: usize = 28;

struct Panel<'a> {
    area: &'a Area,
    x: usize,
    y: usize,
    width: usize,
}

pub fn picture(report: &Report) -> Markup {
    let Some(reach) = &report.reach else {
        return html! {
            p class="note" {
                "This spec tests only the places that it names, so there is no picture of all that the worker reaches. "
                "Add " code { "deny host-read" } " or a preset, or run " code { "boundary survey" } "."
            }
        };
    };
    let areas = areas::of(report, reach);
    let things: Vec<&Thing> = areas.iter().flat_map(|area| &area.things).collect();
    html! {
        figure {
            (wide(report, &areas))
            (narrow(report, &areas))
            figcaption {
                @for standing in Standing::ALL {
                    @if things.iter().any(|thing| thing.standing == standing) {
                        span class=(standing.tone()) { (standing.words()) }
                    }
                }
            }
        }
    }
}

fn panel_height(area: &Area) -> usize {
    HEADING + (area.things.len() + area.remarks.len()) * ROW + 8
}

fn stack_height(areas: &[Area]) -> usize {
    areas.iter().map(|area| panel_height(area) + GAP).sum::<usize>() - GAP
}

fn stack(areas: &[Area], x: usize, mut y: usize, width: usize) -> Vec<Panel<'_>> {
    let mut panels = Vec::new();
    for area in areas {
        panels.push(Panel { area, x, y, width });
        y += panel_height(area) + GAP;
    }
    panels
}

/// From the top of a panel to the middle of a row.
fn row_middle(row: usize) -> usize {
    HEADING + row * ROW + ROW / 2
}

/// Where each line ends, and its standing. The worst come last, so that they are drawn on top.
fn line_ends(panels: &[Panel<'_>]) -> Vec<(usize, Standing)> {
    let mut ends = Vec::new();
    for panel in panels {
        let rows = panel.area.things.iter().enumerate();
        ends.extend(rows.map(|(row, thing)| (panel.y + row_middle(row), thing.standing)));
    }
    ends.sort_by_key(|&(_, standing)| std::cmp::Reverse(standing));
    ends
}

/// The worker in the middle, with half of the areas on each side.
fn wide(report: &Report, areas: &[Area]) -> Markup {
    let (left, right) = areas.split_at(areas.len() / 2);
    let height = stack_height(left).max(stack_height(right));
    let left = stack(left, 0, (height - stack_height(left)) / 2, WIDE_PANEL);
    let right = stack(right, WIDE - WIDE_PANEL, (height - stack_height(right)) / 2, WIDE_PANEL);
    let wall_x = (WIDE - WALL_WIDTH) / 2;
    html! {
        svg class="wide" viewBox=(format!("0 0 {WIDE} {height}")) role="group" aria-label="What the worker reaches" {
            (wall(report, wall_x, (height - WALL_HEIGHT) / 2))
            (fan(&left, wall_x + INSET, height / 2, WIDE_PANEL))
            (fan(&right, wall_x + WALL_WIDTH - INSET, height / 2, WIDE - WIDE_PANEL))
            @for each in left.iter().chain(&right) {
                (panel(each))
            }
        }
    }
}

fn fan(panels: &[Panel<'_>], from_x: usize, from_y: usize, to_x: usize) -> Markup {
    let bend = from_x.midpoint(to_x);
    html! {
        @for (to_y, standing) in line_ends(panels) {
            path class=(standing.tone()) d=(format!("M{from_x} {from_y}C{bend} {from_y} {bend} {to_y} {to_x} {to_y}")) {}
        }
    }
}

/// The worker on top, with the areas below it.
fn narrow(report: &Report, areas: &[Area]) -> Markup {
    let top = WALL_HEIGHT + 2 * GAP;
    let panels = stack(areas, NARROW_MARGIN, top, NARROW - NARROW_MARGIN);
    let height = top + stack_height(areas);
    let wall_x = NARROW_MARGIN + (NARROW - NARROW_MARGIN - WALL_WIDTH) / 2;
    html! {
        svg class="narrow" viewBox=(format!("0 0 {NARROW} {height}")) role="group" aria-label="What the worker reaches" {
            (wall(report, wall_x, 1))
            @for (to_y, standing) in line_ends(&panels) {
                path class=(standing.tone()) d=(elbow(wall_x + INSET, to_y, standing)) {}
            }
            @for each in &panels {
                (panel(each))
            }
        }
    }
}

/// Out to the left, down, and in again. Each standing has a lane of its own.
fn elbow(from_x: usize, to_y: usize, standing: Standing) -> String {
    let lane = 7 * standing as usize;
    let from_y = WALL_HEIGHT / 2 - 7 + lane;
    format!("M{from_x} {from_y}H{}q-10 0-10 10V{}q0 10 10 10H{NARROW_MARGIN}", 16 + lane, to_y - 10)
}

fn wall(report: &Report, x: usize, y: usize) -> Markup {
    let middle = x + WALL_WIDTH / 2;
    let launcher = report.launcher.as_deref().unwrap_or("sandbox");
    html! {
        g class="sandbox" {
            rect class="wall" x=(x) y=(y) width=(WALL_WIDTH) height=(WALL_HEIGHT) rx="14" {}
            text class="row none" x=(middle) y=(y + 19) { (shorten(launcher, WALL_WIDTH - 20)) }
            rect class="worker" x=(x + INSET) y=(y + INSET) width=(WALL_WIDTH - 2 * INSET)
                height=(WALL_HEIGHT - 2 * INSET) rx="8" {}
            text class="heading" x=(middle) y=(y + WALL_HEIGHT / 2 - 3) { "worker" }
            text class="row none" x=(middle) y=(y + WALL_HEIGHT / 2 + 15) { "UID " (report.worker.user.uid) }
        }
    }
}

/// An inner `svg` clips what is too long for it, as a name in a wide script may be.
fn panel(panel: &Panel<'_>) -> Markup {
    let area = panel.area;
    let height = panel_height(area);
    html! {
        svg x=(panel.x) y=(panel.y) width=(panel.width) height=(height) data-area=(area.title) {
            rect class="panel" x="0.5" y="0.5" width=(panel.width - 1) height=(height - 1) rx="8" {}
            text class="heading" x="12" y="21" { (area.title) }
            @for (row, thing) in area.things.iter().enumerate() {
                (thing_row(thing, row_middle(row), panel.width))
            }
            @for (row, (tone, remark)) in area.remarks.iter().enumerate() {
                text class={ "row " (tone) } x="12" y=(row_middle(area.things.len() + row) + 4) { (remark) }
            }
        }
    }
}

fn thing_row(thing: &Thing, y: usize, width: usize) -> Markup {
    let tags = shorten(&thing.tags, TAGS_WIDTH);
    let room = width - 46 - tags.chars().count() * CHARACTER / 10;
    html! {
        g class=(thing.standing.tone()) {
            title { (plain(&thing.detail)) " (" (thing.standing.words()) ")" }
            circle cx="16" cy=(y) r="3.5" {}
            text class="row name" x="28" y=(y + 4) { (shorten(&thing.name, room)) }
            text class="row tags none" x=(width - 10) y=(y + 4) { (tags) }
        }
    }
}

/// Both ends of a path say more than its middle.
fn shorten(text: &str, width: usize) -> String {
    let characters: Vec<char> = plain(text).chars().collect();
    let most = width * 10 / CHARACTER;
    if characters.len() <= most {
        return characters.into_iter().collect();
    }
    let start = &characters[..most / 3];
    let end = &characters[characters.len() - (most - start.len() - 1)..];
    start.iter().chain(&['…']).chain(end).collect()
}
