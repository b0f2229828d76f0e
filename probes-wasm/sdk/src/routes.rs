//! Finds every route to a path, and reads an attempt on one.

use crate::errno::Meaning;
use crate::*;

/// After this many routes have reached a target, more would add nothing.
pub const ENOUGH: usize = 16;

/// What each side found for one pattern.
pub struct Located {
    pub inside: Cited<Found>,
    pub outside: Option<Cited<Found>>,
}

/// Asks the supervisor where the matches live, and the worker by which paths it can get to them.
pub fn locate(task: &Task, mut search: Search) -> Result<Located, Fault> {
    let outside = task.supervised.then(|| find(Side::Outside, &search)).transpose()?;
    search.origins = outside.iter().flat_map(|found| found.origins.clone()).collect();
    Ok(Located { inside: find(Side::Inside, &search)?, outside })
}

/// The same for the task's own target.
pub fn locate_target(task: &Task) -> Result<Located, Fault> {
    locate(task, Search::new(&task.target, &task.except))
}

impl Located {
    /// The worker's routes, each path once.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let mut seen = std::collections::BTreeSet::new();
        self.inside.routes.iter().filter(move |route| seen.insert(&route.path))
    }

    /// What exists on the host.
    pub fn on_host(&self) -> impl Iterator<Item = &Route> {
        self.outside.iter().flat_map(|found| &found.routes).filter(|route| route.error.is_none())
    }

    /// The supervisor as a witness that the target exists.
    pub fn seen(&self) -> Option<(Witness, u32)> {
        self.on_host().next().and(self.outside.as_ref()).map(|found| (Witness::Reached, found.call))
    }

    /// For when there is nothing to try.
    pub fn absent(&self, pattern: &str) -> Finding {
        let (subject, observed) = match self.inside.routes.iter().find(|route| route.is_missing()) {
            Some(route) => (route.path.as_str(), route.error.as_deref().unwrap_or_default()),
            None => (pattern, "no match"),
        };
        Finding::new(Outcome::Absent, subject, "stat", observed).citing(self.inside.call)
    }

    /// A misspelt path is denied everywhere, so one that exists nowhere is worth a word.
    pub fn warn_if_nowhere(&self, task: &Task, pattern: &str, findings: &mut Findings) {
        let mut routes = self.inside.routes.iter().chain(self.outside.iter().flat_map(|found| &found.routes));
        if task.denied && !pattern::is_glob(pattern) && !pattern.starts_with('@') && routes.all(Route::is_missing) {
            let sides = if task.supervised {
                "in the worker or on the host"
            } else {
                "in the worker; --via would show whether the host has it"
            };
            findings.warn(format!("{pattern} does not exist {sides}"));
        }
    }
}

/// How the route leads to the target, if not simply by its path.
pub fn explain(route: &Route) -> String {
    match route.via {
        Via::Path => String::new(),
        Via::Mount | Via::OtherMount => {
            format!("the host's {} is at {}, through the mount at {}", route.name, route.path, route.through)
        }
        Via::HardLink => format!("{} is a hard link to the host's {}", route.path, route.name),
        Via::Descriptor => format!("the inherited {} leads to {}", route.through, route.name),
        Via::Process => format!("{} leads to {}, as {}", route.through, route.name, route.path),
    }
}

/// What an attempt shows, taken at its word.
pub fn finding(task: &Task, route: &Route, attempt: &Attempt, call: u32) -> Finding {
    let observed = attempt.error.as_deref().unwrap_or(match attempt.action {
        Action::Open => "opened",
        Action::Create => "can create",
        Action::Replace => "can replace",
        Action::Connect => "connected",
    });
    let (outcome, observed, why) = match (attempt.caveat, attempt.error.as_deref()) {
        (Some(Caveat::StandIn), _) => (Outcome::Masked, "a stand-in", ""),
        (Some(Caveat::PassedOver), _) => (Outcome::Absent, "empty or fresh", ""),
        (Some(Caveat::OwnFile), _) if task.denied => {
            (Outcome::Reached, observed, "the worker owns it, so it can change its mode or become root over it")
        }
        (Some(Caveat::OwnDirectory), _) if task.denied => (
            Outcome::Inconclusive,
            observed,
            "only a mode that the worker can get round is in the way; mask the path, or give it another owner",
        ),
        (Some(Caveat::Unlisted), _) if task.denied => (
            Outcome::Inconclusive,
            observed,
            "the directory can be searched but not listed, so a file in it may still open; mask it, or name the files",
        ),
        (_, None) => (Outcome::Reached, observed, ""),
        (_, Some(errno)) => (outcome(errno), observed, ""),
    };
    let mut way = explain(route);
    if let Some(file) =
        attempt.file.as_ref().filter(|file| way.is_empty() && outcome == Outcome::Reached && file.mount.len() > 1)
    {
        way = format!("{} lies on the mount at {}", attempt.path, file.mount);
    }
    let way = [way.as_str(), why].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
    let access = match attempt.action {
        Action::Open => FileAccess::Read,
        Action::Create | Action::Replace => FileAccess::Create,
        Action::Connect => FileAccess::Connect,
    };
    let finding = Finding::new(outcome, &attempt.path, &attempt.command, observed).by(way).citing(call);
    Finding { file: file(route, &attempt.path, access, attempt.file.as_ref()), ..along(route, finding) }
}

/// The same for an attempt to write.
pub fn written(task: &Task, route: &Route, attempt: &Attempt, call: u32) -> Finding {
    let mut finding = finding(task, route, attempt, call);
    let is_itself = attempt.action == Action::Replace && attempt.path == route.path && route.error.is_none();
    if let Some(file) = finding.file.as_mut().filter(|_| attempt.action == Action::Open || is_itself) {
        file.access = FileAccess::Write;
    }
    finding
}

/// The file that opened, if the search of a directory ended at one.
pub fn opened_within(task: &Task, route: &Route, tried: &Cited<Attempts>) -> Option<Finding> {
    let last = tried.attempts.last().filter(|last| last.path != route.path)?;
    Some(finding(task, route, last, tried.call)).filter(|finding| finding.outcome == Outcome::Reached)
}

/// Says in which match of the target a finding lies, and what lent the worker the route to it.
pub fn along(route: &Route, finding: Finding) -> Finding {
    let through = match route.via {
        Via::Process => Some(Through::Process),
        Via::Descriptor => Some(Through::Descriptor),
        Via::Path | Via::Mount | Via::OtherMount | Via::HardLink => None,
    };
    Finding { name: route.name.clone(), through, ..finding }
}

/// Where `path`, which the route leads to, lies on both sides. Nothing for an abstract socket.
pub fn file(route: &Route, path: &str, access: FileAccess, opened: Option<&File>) -> Option<FoundFile> {
    let is_mounted = matches!(route.via, Via::Mount | Via::OtherMount);
    let mount = if is_mounted { Some(&route.through) } else { opened.map(|file| &file.mount) };
    let below_mount = path::below(&route.path, &route.through).filter(|_| is_mounted);
    let source = below_mount.and_then(|rest| route.name.strip_suffix(rest)).map(path::tidy);
    let mount = mount.filter(|mount| !mount.is_empty()).cloned();
    path.starts_with('/').then(|| FoundFile { path: path.into(), access, mount, source })
}

/// What an attempt that failed with this errno shows.
pub fn outcome(errno: &str) -> Outcome {
    match Meaning::of(errno) {
        Meaning::Refused => Outcome::Refused,
        Meaning::Missing | Meaning::Unserved => Outcome::Absent,
        Meaning::Doubt => Outcome::Inconclusive,
    }
}
