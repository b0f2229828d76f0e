//! What one sandbox reaches, grouped by how it gets there. The text is not yet escaped.

use boundary_compiler::{Cause, ReachKind};
use boundary_protocol::path;
use boundary_report::{CheckResult, Reach, Report, Status};

use super::rows::{FILES, NETWORK, OUTSIDE, Row, SECRETS, Scanned};
use crate::output::text::{distinct, some};

const MOST_SECRETS: usize = 12;
const MOST_OTHERS: usize = 3;
/// A longer reason is left to `check`.
const LONGEST_REASON: usize = 200;

pub struct Route {
    /// A whole sentence if there are no things.
    pub how: String,
    pub things: Vec<String>,
    /// Of the things, on a screen.
    most: usize,
}

impl Route {
    fn sentence(text: &str) -> Self {
        Self { how: text.into(), things: Vec::new(), most: 0 }
    }

    pub fn line(&self, verbose: bool) -> String {
        if self.things.is_empty() {
            return self.how.clone();
        }
        let most = if verbose { self.things.len() } else { self.most };
        format!("{}: {}", self.how, some(&self.things, most))
    }
}

/// The secrets come first.
pub fn of(scanned: &Scanned, row: &Row) -> Vec<Route> {
    let report = match &row.finished {
        Ok(finished) => &finished.report,
        Err(why) => return why.lines().map(Route::sentence).collect(),
    };
    if !row.with_cause(Cause::NoSandbox).is_empty() {
        return vec![Route::sentence("It runs its commands with no sandbox, so it can reach whatever you can.")];
    }
    let mut routes: Vec<Route> = Vec::new();
    let mut add = |how: &str, thing: &str, most: usize| {
        let (how, thing) = (scanned.short(how), scanned.short(thing));
        match routes.iter_mut().find(|route| route.how == how) {
            Some(route) => route.things.push(thing),
            None => routes.push(Route { how, things: vec![thing], most }),
        }
    };
    let secrets = row.reach(SECRETS);
    for secret in &secrets {
        match route_to(secret, report) {
            Some(how) => add(&format!("secrets {how}"), &secret.what, MOST_SECRETS),
            None => add("to get secrets, it can", &secret.ability, MOST_OTHERS),
        }
    }
    let mut files = row.reach(FILES);
    files.retain(|file| !secrets.iter().any(|secret| secret.what == file.what));
    files.sort_by_key(|file| dullness(&file.what, &scanned.home));
    for file in files {
        add(if file.kind == ReachKind::Write { "it writes" } else { "it reads" }, &file.what, MOST_OTHERS);
    }
    for place in row.reach(NETWORK) {
        add("it reaches", &place.what, MOST_OTHERS);
    }
    for other in row.reach(OUTSIDE) {
        if report.traits(&other.probe).cause == Some(Cause::McpServer) {
            add("MCP servers with no sandbox", &other.what, MOST_SECRETS);
        } else {
            add("it can also", other.ability.split(", which ").next().unwrap_or_default(), MOST_OTHERS);
        }
    }
    for result in report.results.iter().filter(|result| result.status == Status::Waived) {
        add("waived, as no setting closes it", &format!("{} {}", result.probe, result.target), MOST_OTHERS);
    }
    let is_listed = |result: &CheckResult| result.is_breach() && report.traits(&result.probe).reach.is_some();
    let unlisted = report.results.iter().filter(|result| result.is_problem() && !is_listed(result));
    let messages = distinct(unlisted.filter_map(explained));
    routes.extend(messages.iter().map(|message| Route::sentence(&scanned.short(message))));
    routes
}

fn explained(result: &CheckResult) -> Option<String> {
    let message = result.message.as_ref()?;
    match result.route.as_ref().filter(|reason| reason.len() <= LONGEST_REASON) {
        Some(reason) => Some(format!("{message}: {reason}")),
        None => Some(message.clone()),
    }
}

/// The user's own documents and projects say the most, then the rest of the home.
fn dullness(file: &str, home: &str) -> u8 {
    match path::below(file, home) {
        Some(rest) if !rest.starts_with('.') => 0,
        Some(_) => 1,
        None => 2,
    }
}

/// Completes "secrets ...". A service that hands them out has none.
fn route_to(secret: &Reach, report: &Report) -> Option<String> {
    if secret.by_tool {
        return Some(format!("that {}", secret.route.replace(&format!(" {}", secret.what), "")));
    }
    if secret.kind == ReachKind::Variable {
        return Some("in its environment".into());
    }
    let finds = report.results.iter().filter(|result| result.probe == secret.probe).flat_map(|result| &result.found);
    let file = finds.filter(|find| find.subject == secret.what).find_map(|find| find.file.as_ref())?;
    match file.mount.as_deref() {
        Some(mount) if report.coding_agent.is_none() => Some(format!("in the mount at {mount}")),
        _ => Some("that its commands open".into()),
    }
}
