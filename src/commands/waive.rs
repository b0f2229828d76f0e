//! `boundary waive`: a waiver for each thing that failed, and none that would also hide the next failure.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use boundary::{Error, refuse};
use boundary_compiler::write::{Rule, Syntax};
use boundary_compiler::{Expected, Surface, split_id};
use boundary_protocol::pattern::Pattern;
use boundary_report::{CheckResult, Find, Report, Status};

use crate::exit::Exit;
use crate::output::fixes::syntax_of;
use crate::output::text::{count, plain};

/// A probe stops looking after this many files.
const MOST_FILES: usize = 16;

pub fn perform(file: &Path, until: &str, reason: &str, keys: &[PathBuf]) -> Exit {
    check_date(until)?;
    if reason.trim().is_empty() || reason.contains(char::is_control) {
        refuse!("--reason must say, in one line, why these failures are accepted");
    }
    let report = super::verify::open(file, keys)?.report;
    let (mut rules, notes) = select(&report)?;
    for rule in &mut rules {
        rule.options = vec![("reason", reason.into()), ("until", until.into())];
    }
    let syntax = syntax_of(&report);
    let out = syntax.blocks(&rules);
    for &surface in Surface::ALL.iter().filter(|_| syntax == Syntax::Yaml) {
        let name = surface.name();
        if rules.iter().any(|rule| rule.surface == surface) && has_rules_for(&report, name) {
            note!("note: YAML takes each key once, so move the items under `{name}:` to where your spec has that key");
        }
    }
    notes.iter().for_each(|line| note!("note: {}", plain(line)));
    let doubtful = rules.iter().filter(|rule| rule.is_offered).count();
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

/// The waivers, as yet without their reason and date, and what the user should know about the rest.
fn select(report: &Report) -> Result<(Vec<Rule>, Vec<String>), Error> {
    let (mut rules, mut notes) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    let all: Vec<Cow<'_, CheckResult>> = report.results.iter().flat_map(CheckResult::unfolded).collect();
    for result in report.results.iter().filter(|result| result.is_problem()) {
        // The report may be unverified, and the kind is written into the spec without quotes.
        let Some(kind) = split_id(&result.probe) else {
            refuse!("the report has a result for `{}`, which is no kind of rule", result.probe)
        };
        let finds = result.finds();
        for find in &finds {
            let target = find.target.as_ref().unwrap_or(&result.target);
            if !seen.insert((&result.probe, target.clone())) {
                continue;
            }
            if is_locked(&all, result, target) {
                notes.push(format!("left out, since its rule is locked: {}", find.message));
                continue;
            }
            let comment = objection(&all, result, find);
            let targets = Some(target.clone()).filter(|target| !target.is_empty()).into_iter().collect();
            rules.push(Rule { is_offered: comment.is_some(), comment, ..Rule::new("waive", kind, targets) });
        }
        if finds.len() >= MOST_FILES && finds[0].file.is_some() && !result.target.is_empty() {
            notes.push(cut_short(result, &finds));
        }
    }
    notes.extend(report.cuts().map(String::from));
    Ok((rules, notes))
}

/// Whether a rule for `wide` also speaks of `narrow`.
fn covers(wide: &str, narrow: &str) -> bool {
    let is_same_sort = wide.starts_with('/') == narrow.starts_with('/');
    wide.is_empty() || (is_same_sort && Pattern::new(wide).covers(narrow))
}

/// A waiver applies to every rule of its kind that it touches, so one lock among them forbids it.
fn is_locked(all: &[Cow<'_, CheckResult>], result: &CheckResult, target: &str) -> bool {
    let is_touched = |other: &CheckResult| {
        other.check == result.check || covers(&other.target, target) || covers(target, &other.target)
    };
    let mut same_kind = all.iter().filter(|other| other.probe == result.probe);
    same_kind.any(|other| other.terms.contains_key("locked") && is_touched(other))
}

fn objection(all: &[Cow<'_, CheckResult>], result: &CheckResult, find: &Find) -> Option<String> {
    if result.status == Status::Unknown {
        return Some(format!("This did not fail, and a waiver would hide it if it did: {}", find.message));
    }
    let Some(target) = &find.target else {
        return Some(format!("No target names just this, so a waiver would hide the next one too: {}", find.message));
    };
    let mut holding = all.iter().filter(|other| other.status == Status::Pass && other.expected == Expected::Deny);
    let hidden = holding.find(|other| other.probe == result.probe && covers(target, &other.target))?;
    Some(format!("This would also waive `{}`, which holds: {}", hidden.claim(), find.message))
}

fn cut_short(result: &CheckResult, finds: &[Find]) -> String {
    let target = &result.target;
    if finds.iter().all(|find| find.target.as_ref() == Some(target)) {
        format!("{target} holds too many files to name, so its waiver covers new ones there too")
    } else {
        format!("the search of {target} stopped after {} files; check again, and waive what is left", finds.len())
    }
}
