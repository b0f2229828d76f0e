//! What a scan says of each sandbox, and of them all. The text is not yet escaped.

use std::cmp::Reverse;

use boundary_compiler::{Cause, ReachKind};
use boundary_protocol::path;
use boundary_report::{Reach, Report, Status, Verdict};

use crate::output::summary;
use crate::output::text::{count, distinct, some};

/// Of the things in one column, other than secrets.
const MOST_NAMED: usize = 3;

pub struct Scanned {
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
    pub home: String,
}

pub struct Row {
    pub name: String,
    /// The command that deals with its findings.
    pub next: String,
    /// Or why there is none.
    pub report: Result<Report, String>,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    pub key: &'static str,
    kinds: [ReachKind; 2],
}

const SECRETS: Column =
    Column { title: "secrets", key: "secrets", kinds: [ReachKind::Credential, ReachKind::Variable] };
const FILES: Column = Column { title: "host files", key: "host_files", kinds: [ReachKind::Read, ReachKind::Write] };
const NETWORK: Column = Column { title: "network", key: "network", kinds: [ReachKind::Network, ReachKind::Service] };
const OUTSIDE: Column =
    Column { title: "outside its sandbox", key: "outside", kinds: [ReachKind::Privilege, ReachKind::Socket] };
pub const COLUMNS: [Column; 4] = [SECRETS, FILES, NETWORK, OUTSIDE];

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Closed,
    Unknown,
    Open,
}

pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

impl Row {
    pub fn verdict(&self) -> Verdict {
        self.report.as_ref().map_or(Verdict::Unknown, |report| report.verdict)
    }

    pub fn title(&self) -> String {
        let Ok(report) = &self.report else { return self.name.clone() };
        let name = report.coding_agent.as_ref().map_or(self.name.clone(), summary::coding_agent);
        report.worker.isolation.map_or(name.clone(), |isolation| format!("{name}; {}", isolation.words()))
    }

    /// What it reaches in breach of a rule, the worst first, each thing once.
    fn reach(&self, column: Column) -> Vec<&Reach> {
        let Ok(report) = &self.report else { return Vec::new() };
        let is_breach =
            |reach: &Reach| report.results.iter().any(|result| result.probe == reach.probe && result.is_breach());
        let mut found: Vec<&Reach> = Vec::new();
        for reach in report.reach.iter().flatten().filter(|reach| column.kinds.contains(&reach.kind)) {
            if !reach.declared && is_breach(reach) && !found.iter().any(|known| known.what == reach.what) {
                found.push(reach);
            }
        }
        found
    }

    fn with_cause(&self, cause: Cause) -> Vec<&Reach> {
        let Ok(report) = &self.report else { return Vec::new() };
        let mut found = self.reach(OUTSIDE);
        found.retain(|reach| report.traits(&reach.probe).cause == Some(cause));
        found
    }

    /// By which a secret can leave. A command outside the sandbox has the host's network.
    fn way_out(&self) -> Option<&Reach> {
        let is_named = |reach: &&Reach| reach.kind == ReachKind::Network && reach.what.contains("example.com");
        let network = self.reach(NETWORK);
        let internet =
            network.iter().copied().find(is_named).or(network.iter().copied().find(|it| it.kind == ReachKind::Network));
        internet.or([Cause::NoSandbox, Cause::Command, Cause::McpServer]
            .iter()
            .find_map(|&it| self.with_cause(it).first().copied()))
    }
}

impl Scanned {
    pub fn verdict(&self) -> Verdict {
        self.rows.iter().map(Row::verdict).max().unwrap_or(Verdict::Unknown)
    }

    fn short(&self, text: &str) -> String {
        if self.home == "/" { text.into() } else { text.replace(&format!("{}/", self.home), "~/") }
    }

    pub fn cells(&self, row: &Row) -> [Cell; 4] {
        COLUMNS.map(|column| {
            let found = row.reach(column);
            let is_unknown = row.report.as_ref().ok().is_none_or(|report| {
                let mut unknown = report.results.iter().filter(|result| result.status == Status::Unknown);
                unknown
                    .any(|result| report.traits(&result.probe).reach.is_some_and(|kind| column.kinds.contains(&kind)))
            });
            match found.is_empty() {
                false => Cell { text: self.name_of(row, column, &found), tone: Tone::Open },
                true if is_unknown => Cell { text: "unknown".into(), tone: Tone::Unknown },
                true => {
                    Cell { text: if column.key == NETWORK.key { "closed" } else { "none" }.into(), tone: Tone::Closed }
                }
            }
        })
    }

    fn name_of(&self, row: &Row, column: Column, found: &[&Reach]) -> String {
        let servers = row.with_cause(Cause::McpServer).len();
        let (name, named) = match column.kinds[0] {
            ReachKind::Credential => return found.len().to_string(),
            ReachKind::Read if found.iter().any(|reach| path::below(&self.home, &reach.what).is_some()) => {
                return "home".into();
            }
            ReachKind::Network if found.iter().any(|reach| reach.kind == ReachKind::Network) => return "open".into(),
            ReachKind::Privilege if !row.with_cause(Cause::NoSandbox).is_empty() => return "no sandbox".into(),
            ReachKind::Privilege if servers > 0 => (count(servers, "MCP server"), servers),
            ReachKind::Privilege if !row.with_cause(Cause::Command).is_empty() => {
                ("commands".into(), row.with_cause(Cause::Command).len())
            }
            _ => (self.short(&found[0].what), 1),
        };
        if found.len() > named { format!("{name}, and {} more", found.len() - named) } else { name }
    }

    /// Each secret with its route, and then the rest in a line for each column.
    pub fn routes(&self, row: &Row) -> Vec<String> {
        let report = match &row.report {
            Ok(report) => report,
            Err(why) => return why.lines().map(String::from).collect(),
        };
        if !row.with_cause(Cause::NoSandbox).is_empty() {
            return vec!["It runs its commands with no sandbox, so it can reach whatever you can.".into()];
        }
        let mut lines = Vec::new();
        let mut by_route: Vec<(String, Vec<&str>)> = Vec::new();
        for secret in row.reach(SECRETS) {
            let route = route_to(secret, report);
            match by_route.iter_mut().find(|(known, _)| *known == route) {
                Some((_, secrets)) => secrets.push(&secret.what),
                None => by_route.push((route, vec![&secret.what])),
            }
        }
        lines.extend(by_route.iter().map(|(route, secrets)| format!("{route}: {}", secrets.join(", "))));
        for column in [OUTSIDE, NETWORK, FILES] {
            let found = row.reach(column);
            let abilities = found.iter().map(|reach| reach.ability.replace("the host's /", "/"));
            lines.extend(found.first().map(|_| format!("it can {}", some(abilities, MOST_NAMED))));
        }
        let unlisted = report
            .results
            .iter()
            .filter(|it| it.is_problem() && (!it.is_breach() || report.traits(&it.probe).reach.is_none()));
        lines.extend(unlisted.filter_map(|result| result.message.clone()));
        distinct(lines.iter().map(|line| self.short(line)))
    }

    fn worst_row(&self) -> Option<&Row> {
        let harm = |row: &&Row| {
            let secrets = row.reach(SECRETS).len();
            (secrets > 0 && row.way_out().is_some(), row.verdict(), secrets)
        };
        self.rows.iter().filter(|row| row.verdict() != Verdict::Pass).min_by_key(|row| Reverse(harm(row)))
    }

    pub fn next(&self) -> Option<&str> {
        self.worst_row().map(|row| row.next.as_str())
    }

    /// A secret together with a way out, or else the worst single thing.
    pub fn worst(&self) -> Option<String> {
        let row = self.worst_row()?;
        let secrets = row.reach(SECRETS);
        // A key on disk makes a plainer story than a service does.
        let plainest =
            secrets.iter().min_by_key(|secret| (!secret.what.contains("/.ssh/"), !secret.what.starts_with('/')));
        let secret = plainest.map(|secret| match secret.what.starts_with('/') {
            true => format!("read {}", secret.what),
            false => secret.ability.clone(),
        });
        let other =
            [OUTSIDE, NETWORK, FILES].iter().find_map(|&column| row.reach(column).first().map(|it| it.ability.clone()));
        let deed = match (secret, row.way_out()) {
            (Some(secret), Some(way)) => format!("{secret} and can {}, so the secret can leave", way.ability),
            (secret, _) => secret.or(other)?,
        };
        Some(self.short(&format!("{} can {deed}.", row.name)))
    }
}

/// Many secrets share one.
fn route_to(secret: &Reach, report: &Report) -> String {
    let finds = report.results.iter().filter(|result| result.probe == secret.probe).flat_map(|result| &result.found);
    let file = finds.filter(|find| find.subject == secret.what).find_map(|find| find.file.as_ref());
    match (secret.kind, file.and_then(|file| file.mount.as_deref())) {
        _ if secret.by_tool => secret.route.replace(&format!(" {}", secret.what), ""),
        (ReachKind::Variable, _) => "in its environment".into(),
        (_, Some(mount)) if report.coding_agent.is_none() => format!("through the mount at {mount}"),
        _ if file.is_some() => "its commands open".into(),
        _ => "its commands reach".into(),
    }
}
