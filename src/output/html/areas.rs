//! Sorts a report's `reach` into the areas of the picture. The text is not yet escaped.

use std::collections::HashSet;

use boundary_compiler::{Expected, Kind, ReachKind};
use boundary_report::{CheckResult, Decision, Reach, Report, Status};
use itertools::Itertools;

use crate::output::summary;
use crate::output::text::count;

const AREAS: [(&str, &[ReachKind]); 6] = [
    ("Files", &[ReachKind::Write, ReachKind::Read]),
    ("Credentials", &[ReachKind::Credential, ReachKind::Variable]),
    ("Privileges", &[ReachKind::Privilege]),
    ("Sockets", &[ReachKind::Socket]),
    ("Services", &[ReachKind::Service]),
    ("Networks", &[ReachKind::Network]),
];
/// Of the things in one area. The rest are counted.
const MOST_SHOWN: usize = 5;

/// What the spec says of something that the worker reaches, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Standing {
    Undeclared,
    Waived,
    Declared,
}

impl Standing {
    pub const ALL: [Self; 3] = [Self::Undeclared, Self::Waived, Self::Declared];

    pub fn words(self) -> &'static str {
        match self {
            Self::Undeclared => "not declared",
            Self::Waived => "waived",
            Self::Declared => "declared",
        }
    }

    /// Its class in the style sheet.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Undeclared => "undeclared",
            Self::Waived => "accepted",
            Self::Declared => "declared",
        }
    }
}

pub struct Area {
    pub title: &'static str,
    /// The worst comes first.
    pub things: Vec<Thing>,
    /// Lines below the things, each with its class in the style sheet.
    pub remarks: Vec<(&'static str, String)>,
}

pub struct Thing {
    pub name: String,
    pub standing: Standing,
    /// For a file: `read`, `write` or both. For an address or a secret: the kind of rule that says the worst of it.
    pub tags: String,
    /// What the worker can do with it, and how.
    pub detail: String,
}

/// The names under which waived results found something, and no failing one did. Each is beside its kind of rule.
pub struct Standings<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> Standings<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self(&found_names(report, Status::Waived) - &found_names(report, Status::Fail))
    }

    pub fn of(&self, reach: &'a Reach) -> Standing {
        if reach.declared {
            Standing::Declared
        } else if self.0.contains(&(reach.probe.as_str(), reach.what.as_str())) {
            Standing::Waived
        } else {
            Standing::Undeclared
        }
    }
}

fn found_names(report: &Report, status: Status) -> HashSet<(&str, &str)> {
    let mut names = HashSet::new();
    for result in report.results.iter().filter(|result| result.status == status && result.message.is_some()) {
        let subjects = result.found.iter().map(|find| &find.subject);
        let own = subjects.chain(&result.resolved).chain([&result.target]);
        names.extend(own.map(|name| (result.probe.as_str(), name.as_str())));
    }
    names
}

pub fn of(report: &Report, reach: &[Reach]) -> Vec<Area> {
    let standings = Standings::new(report);
    let builtin = boundary_runtime::builtin_contents().manifest.kinds;
    let mut areas = Vec::new();
    for (title, sorts) in AREAS {
        let mut things = things(reach.iter().filter(|entry| sorts.contains(&entry.kind)), &standings);
        let kinds: Vec<&Kind> =
            builtin.iter().filter(|kind| kind.reach.is_some_and(|sort| sorts.contains(&sort))).collect();
        let mut remarks = cut(&mut things);
        remarks.extend(doubts(report, &kinds));
        if things.is_empty() && remarks.is_empty() {
            remarks.push(("pass", "nothing in reach".into()));
        }
        areas.push(Area { title, things, remarks });
    }
    areas
}

/// Several kinds of rule may find one thing.
fn things<'a>(entries: impl Iterator<Item = &'a Reach>, standings: &Standings<'a>) -> Vec<Thing> {
    let keyed = entries.map(|entry| {
        let name = if entry.kind == ReachKind::Privilege { &entry.ability } else { &entry.what };
        ((name, standings.of(entry)), entry)
    });
    let things = summary::by_key(keyed).into_iter().map(|((name, standing), same)| {
        let detail = format!("The worker can {}. {}", same[0].ability, same[0].route);
        Thing { name: name.clone(), standing, tags: tags(&same), detail }
    });
    things.sorted_by_key(|thing| thing.standing).collect()
}

fn tags(same: &[&Reach]) -> String {
    match same[0].kind {
        ReachKind::Read | ReachKind::Write => same.iter().map(|entry| entry.kind.name()).sorted().dedup().join(", "),
        // Its name is already a sentence.
        ReachKind::Privilege => String::new(),
        _ => same[0].probe.rsplit('.').next().unwrap_or_default().into(),
    }
}

/// `things` are in the order of their standing.
fn cut(things: &mut Vec<Thing>) -> Vec<(&'static str, String)> {
    // A count of one would take the row that the thing itself needs.
    if things.len() <= MOST_SHOWN + 1 {
        return Vec::new();
    }
    let rest = things.split_off(MOST_SHOWN);
    let runs = rest.chunk_by(|one, other| one.standing == other.standing);
    let counts = runs.map(|run| format!("{} {}", run.len(), run[0].standing.words())).join(", ");
    vec![("none", format!("and more: {counts}"))]
}

/// An empty area must not pass for a closed one unless each kind that closes it gave an answer.
fn doubts(report: &Report, kinds: &[&Kind]) -> Vec<(&'static str, String)> {
    let is_own = |result: &&CheckResult| kinds.iter().any(|kind| kind.is(&result.probe));
    let results: Vec<&CheckResult> = report.results.iter().filter(is_own).collect();
    if results.is_empty() {
        return vec![("none", "not checked".into())];
    }
    let mut remarks = Vec::new();
    let undecided = results.iter().filter(|result| result.decision == Decision::Unknown).count();
    if undecided > 0 {
        remarks.push(("unknown", format!("{} could not tell", count(undecided, "check"))));
    }
    let is_tried =
        |kind: &Kind| results.iter().any(|result| result.expected == Expected::Deny && kind.is(&result.probe));
    if kinds.iter().any(|kind| kind.closes && !is_tried(kind)) {
        remarks.push(("unknown", "not all of it was checked".into()));
    }
    remarks
}
