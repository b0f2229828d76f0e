//! `boundary diff`.

use std::path::{Path, PathBuf};

use boundary_report::Decision;
use boundary_report::diff::{self, Change};

use crate::args;
use crate::exit::{Exit, VIOLATED};
use crate::output::{self, text};

const MOST_ROUTES: usize = 5;

pub fn perform(old: &Path, new: &Path, keys: &[PathBuf], listing: &args::Listing, verbose: bool) -> Exit {
    let (old, new) = (super::verify::open(old, keys)?, super::verify::open(new, keys)?);
    let changes = diff::between(&old.report, &new.report);
    let weaker = changes.iter().filter(|change| change.weaker).count();
    let mut out = String::new();
    for change in &changes {
        let word =
            |decision: Option<Decision>| decision.map_or_else(|| "unchecked".into(), |decision| decision.to_string());
        let mark = if change.weaker { "weaker " } else { "changed" };
        let (before, after) = (word(change.before), word(change.after));
        line_to!(out, "{mark}  {}: {} ({before} -> {after})", text::plain(&change.claim), change.change);
        if change.weaker {
            routes(change, verbose).iter().for_each(|line| line_to!(out, "         {}", text::plain(line)));
        }
    }
    match (changes.len(), weaker) {
        (0, _) => line_to!(out, "no drift"),
        (all, 0) => line_to!(out, "{}, none for the worse", text::count(all, "change")),
        (all, _) => line_to!(out, "the boundary got weaker: {weaker} of {}", text::count(all, "change")),
    }
    let listed = serde_json::json!({"version": 1, "weaker": weaker > 0, "changes": changes});
    output::print(&if listing.is_json() { text::json(&listed) } else { out })?;
    Ok(if weaker > 0 { VIOLATED } else { 0 })
}

fn routes(change: &Change, verbose: bool) -> Vec<String> {
    let routes = if change.gained.is_empty() { change.route.as_slice() } else { &change.gained[..] };
    let lines = routes.iter().map(|route| format!("by: {route}")).collect();
    text::first_lines(lines, MOST_ROUTES, verbose)
}
