//! `boundary waive`.

mod selection;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use boundary::{Error, refuse};
use boundary_compiler::Surface;
use boundary_compiler::write::Syntax;
use boundary_report::Report;

use self::selection::Selection;
use crate::exit::Exit;
use crate::output::fixes::syntax_of;
use crate::output::text::{count, plain};

pub fn perform(file: &Path, until: &str, reason: &str, keys: &[PathBuf]) -> Exit {
    check_date(until)?;
    if reason.trim().is_empty() || reason.contains(char::is_control) {
        refuse!("--reason must say, in one line, why these failures are accepted");
    }
    let report = super::verify::open(file, keys)?.report;
    let mut selection = Selection::of(&report)?;
    for rule in &mut selection.rules {
        rule.options = vec![("reason", reason.into()), ("until", until.into())];
    }
    let syntax = syntax_of(&report);
    let out = syntax.blocks(&selection.rules);
    for &surface in Surface::ALL.iter().filter(|_| syntax == Syntax::Yaml) {
        let name = surface.name();
        if selection.rules.iter().any(|rule| rule.surface == surface) && has_rules_for(&report, name) {
            note!("note: YAML takes each key once, so move the items under `{name}:` to where your spec has that key");
        }
    }
    selection.notes.iter().for_each(|line| note!("note: {}", plain(line)));
    let doubtful = selection.rules.iter().filter(|rule| rule.is_offered).count();
    if doubtful > 0 {
        note!("note: {} commented out, for the reasons given there", count(doubtful, "waiver"));
    } else if out.is_empty() {
        note!("there is nothing to waive");
    }
    super::done(&out)
}

fn check_date(until: &str) -> Result<(), Error> {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    if until.len() != 10 || humantime::parse_rfc3339(&format!("{until}T00:00:00Z")).is_err() {
        refuse!("--until cannot be `{until}`; write a real date as YYYY-MM-DD")
    } else if until < &now[..10] {
        refuse!("--until {until} has passed, so the waivers would waive nothing")
    } else {
        Ok(())
    }
}

/// Whether the report shows that the spec itself has a rule or a waiver on this surface.
fn has_rules_for(report: &Report, surface: &str) -> bool {
    let results = report.results.iter().filter(|result| result.surface() == surface);
    let mut rules = results.flat_map(|result| result.waiver.iter().map(|waiver| &waiver.rule).chain([&result.rule]));
    rules.any(|rule| report.sources.first().is_some_and(|spec| spec.name == rule.file))
}
