//! The routes and fixes of each result, for the formats that list results and not causes.

use std::collections::HashMap;

use boundary_report::{CheckResult, Report};
use itertools::Itertools;

use super::causes::{self, Cause};
use super::explanation;

/// A drill runs one check in many cells.
type Key<'a> = (usize, Option<&'a str>);

pub struct Advice<'a>(HashMap<Key<'a>, Vec<String>>);

fn key(result: &CheckResult) -> Key<'_> {
    (result.check, result.cell.as_deref())
}

impl<'a> Advice<'a> {
    pub fn new(report: &'a Report, verbose: bool) -> Self {
        let mut lines: HashMap<Key<'a>, Vec<String>> = HashMap::new();
        for Cause { opening, exposures } in causes::of(report) {
            for (key, exposures) in exposures.into_iter().into_group_map_by(|exposure| key(exposure.result)) {
                let share = Cause { opening: opening.clone(), exposures };
                lines.entry(key).or_default().extend(explanation::advice(&share, report, verbose));
            }
        }
        Self(lines)
    }

    /// The text is not yet escaped.
    pub fn of(&self, result: &'a CheckResult) -> &[String] {
        self.0.get(&key(result)).map_or(&[], Vec::as_slice)
    }
}
