//! Chooses a waiver for each thing that failed, and none that would also hide the next failure.

use std::borrow::Cow;
use std::collections::HashSet;

use boundary::{Error, refuse};
use boundary_compiler::write::Rule;
use boundary_compiler::{Expected, split_id};
use boundary_protocol::pattern::Pattern;
use boundary_report::{CheckResult, Find, Report, Status};

/// A probe stops looking after this many files.
const MOST_FILES: usize = 16;

#[derive(Default)]
pub struct Selection {
    /// As yet without their reason and date.
    pub rules: Vec<Rule>,
    /// What the user should know about the rest.
    pub notes: Vec<String>,
}

impl Selection {
    pub fn of(report: &Report) -> Result<Self, Error> {
        let mut selection = Self::default();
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
                    selection.notes.push(format!("left out, since its rule is locked: {}", find.message));
                    continue;
                }
                let comment = objection(&all, result, find);
                let targets = Some(target.clone()).filter(|target| !target.is_empty()).into_iter().collect();
                selection.rules.push(Rule {
                    is_offered: comment.is_some(),
                    comment,
                    ..Rule::new("waive", kind, targets)
                });
            }
            if finds.len() >= MOST_FILES && finds[0].file.is_some() && !result.target.is_empty() {
                selection.notes.push(cut_short(result, &finds));
            }
        }
        selection.notes.extend(report.cuts().map(String::from));
        Ok(selection)
    }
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
