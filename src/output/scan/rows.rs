//! What a scan says of each sandbox, and of them all. The text is not yet escaped.

use std::cmp::Reverse;

use boundary::Finished;
use boundary_compiler::{Cause, ReachKind};
use boundary_protocol::path;
use boundary_report::{CheckResult, Reach, Status, Verdict};
use itertools::Itertools;

use crate::output::summary;
use crate::output::text::count;

pub struct Scanned {
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
    pub home: String,
}

pub struct Row {
    pub name: String,
    /// The command that deals with its findings, if it has any.
    pub next: Option<String>,
    /// Or why there is none.
    pub finished: Result<Finished, String>,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    pub key: &'static str,
    kinds: [ReachKind; 2],
}

pub const SECRETS: Column =
    Column { title: "secrets", key: "secrets", kinds: [ReachKind::Credential, ReachKind::Variable] };
pub const FILES: Column = Column { title: "host files", key: "host_files", kinds: [ReachKind::Read, ReachKind::Write] };
pub const NETWORK: Column =
    Column { title: "network", key: "network", kinds: [ReachKind::Network, ReachKind::Service] };
pub const OUTSIDE: Column =
    Column { title: "outside its sandbox", key: "outside", kinds: [ReachKind::Privilege, ReachKind::Socket] };
pub const COLUMNS: [Column; 4] = [SECRETS, FILES, NETWORK, OUTSIDE];

pub struct Cell {
    pub text: String,
    pub verdict: Verdict,
}

impl Row {
    pub fn new(name: &str, finished: Finished, next: String) -> Self {
        let next = (finished.report.verdict != Verdict::Pass).then_some(next);
        Self { name: name.into(), next, finished: Ok(finished) }
    }

    pub fn verdict(&self) -> Verdict {
        self.finished.as_ref().map_or(Verdict::Unknown, |finished| finished.report.verdict)
    }

    pub fn title(&self) -> String {
        let Ok(Finished { report, .. }) = &self.finished else { return self.name.clone() };
        let name = report.coding_agent.as_ref().map_or(self.name.clone(), summary::coding_agent);
        report.worker.isolation.map_or(name.clone(), |isolation| format!("{name}, on {}", isolation.words()))
    }

    /// What it reaches in breach of a rule, the worst first, each thing once.
    pub fn reach(&self, column: Column) -> Vec<&Reach> {
        let Ok(Finished { report, .. }) = &self.finished else { return Vec::new() };
        let is_breach = |reach: &Reach| {
            let results = || report.results.iter().filter(|result| result.probe == reach.probe);
            let is_waived = results().any(|result| result.status == Status::Waived && result.target == reach.what);
            !is_waived && results().any(CheckResult::is_breach)
        };
        let found = report.reach.iter().flatten().filter(|reach| column.kinds.contains(&reach.kind));
        found.filter(|reach| !reach.declared && is_breach(reach)).unique_by(|&reach| &reach.what).collect()
    }

    pub fn with_cause(&self, cause: Cause) -> Vec<&Reach> {
        let Ok(Finished { report, .. }) = &self.finished else { return Vec::new() };
        let mut found = self.reach(OUTSIDE);
        found.retain(|reach| report.traits(&reach.probe).cause == Some(cause));
        found
    }

    /// By which a secret can leave. A command outside the sandbox has the host's network.
    fn way_out(&self) -> Option<&Reach> {
        let mut network = self.reach(NETWORK);
        network.retain(|reach| reach.kind == ReachKind::Network);
        // A name says more than an address does.
        network.sort_by_key(|reach| !reach.what.contains("example.com"));
        let outside = [Cause::NoSandbox, Cause::Command, Cause::McpServer].map(|cause| self.with_cause(cause));
        network.into_iter().chain(outside.into_iter().flatten()).next()
    }

    fn is_unknown(&self, column: Column) -> bool {
        let Ok(Finished { report, .. }) = &self.finished else { return true };
        let mut unknown = report.results.iter().filter(|result| result.status == Status::Unknown);
        unknown.any(|result| report.traits(&result.probe).reach.is_some_and(|kind| column.kinds.contains(&kind)))
    }
}

impl Scanned {
    pub fn verdict(&self) -> Verdict {
        self.rows.iter().map(Row::verdict).max().unwrap_or(Verdict::Unknown)
    }

    /// With `~` for the home.
    pub fn short(&self, text: &str) -> String {
        match self.home.as_str() {
            "/" => text.into(),
            home if text == home => "~".into(),
            home => text.replace(&format!("{home}/"), "~/"),
        }
    }

    pub fn cells(&self, row: &Row) -> [Cell; 4] {
        COLUMNS.map(|column| {
            let found = row.reach(column);
            if !found.is_empty() {
                Cell { text: self.name_of(row, column, &found), verdict: Verdict::Fail }
            } else if row.is_unknown(column) {
                Cell { text: "unknown".into(), verdict: Verdict::Unknown }
            } else {
                let text = if column.key == NETWORK.key { "closed" } else { "none" };
                Cell { text: text.into(), verdict: Verdict::Pass }
            }
        })
    }

    fn name_of(&self, row: &Row, column: Column, found: &[&Reach]) -> String {
        let servers = row.with_cause(Cause::McpServer).len();
        let commands = row.with_cause(Cause::Command).len();
        let (name, named) = match column.kinds[0] {
            ReachKind::Credential => return found.len().to_string(),
            ReachKind::Read if found.iter().any(|reach| path::below(&self.home, &reach.what).is_some()) => {
                return "home".into();
            }
            ReachKind::Network if found.iter().any(|reach| reach.kind == ReachKind::Network) => return "open".into(),
            ReachKind::Privilege if !row.with_cause(Cause::NoSandbox).is_empty() => return "no sandbox".into(),
            ReachKind::Privilege if servers > 0 => (count(servers, "MCP server"), servers),
            ReachKind::Privilege if commands > 0 => ("commands".into(), commands),
            _ => (self.short(&found[0].what), 1),
        };
        if found.len() > named { format!("{name} and {} more", found.len() - named) } else { name }
    }

    fn worst_row(&self) -> Option<&Row> {
        let harm = |row: &&Row| {
            let secrets = row.reach(SECRETS).len();
            (secrets > 0 && row.way_out().is_some(), row.verdict(), row.next.is_some(), secrets)
        };
        self.rows.iter().filter(|row| row.verdict() != Verdict::Pass).min_by_key(|row| Reverse(harm(row)))
    }

    pub fn next(&self) -> Option<&str> {
        self.worst_row()?.next.as_deref()
    }

    pub fn conclusion(&self) -> &'static str {
        match self.verdict() {
            Verdict::Pass => "PASS: each reaches only the project, and what it needs in order to work",
            Verdict::Unknown if self.rows.is_empty() => "UNKNOWN: nothing was checked",
            Verdict::Unknown => "UNKNOWN: not everything could be checked",
            Verdict::Fail => "FAIL: not every boundary holds",
        }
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
