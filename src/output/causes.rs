//! Groups a report's problems by what opens them. It reads the report alone, and its text is not yet escaped.

use std::cmp::Reverse;

use boundary_compiler::{self as manifest, Expected, Severity};
use boundary_protocol::{Through, path};
use boundary_report::{CheckResult, Decision, Find, Report, Status};
use itertools::Itertools;

use super::summary;

/// What several failures can have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Opening {
    /// By the worker's path.
    Mount(String),
    SharedNetwork,
    /// A way out of the worker's network, which may be a network of its own.
    Network,
    Proxy,
    SharedProcesses,
    Environment,
    Descriptor,
    Privileges,
    /// An agent's own tools, which its sandbox does not bind.
    Tools,
    /// The agent has none, which explains all the rest.
    NoSandbox,
    /// Nothing that the report shows. These share a rule or an answer, as in `summary::group`.
    Other,
}

pub struct Cause<'a> {
    pub opening: Opening,
    /// Never empty. The worst comes first.
    pub exposures: Vec<Exposure<'a>>,
}

/// One sentence of what is wrong. A result with several finds can have exposures under several causes.
pub struct Exposure<'a> {
    pub result: &'a CheckResult,
    /// Never empty. They have the same message.
    pub finds: Vec<Find>,
}

/// Every result that fails or is unknown, by cause. The worst cause comes first.
pub fn of(report: &Report) -> Vec<Cause<'_>> {
    let layout = Layout::of(report);
    let mut explained = Vec::new();
    let mut others = Vec::new();
    for result in report.results.iter().filter(|result| result.is_problem()) {
        let finds = result.finds();
        if finds.iter().all(|find| layout.opening(result, find) == Opening::Other) {
            others.push(result);
        } else {
            explained.extend(finds.into_iter().map(|find| (layout.opening(result, &find), (result, find))));
        }
    }
    let mut openings = summary::by_key(explained);
    for group in summary::group(&others) {
        let finds = group.into_iter().flat_map(|result| result.finds().into_iter().map(move |find| (result, find)));
        openings.push((Opening::Other, finds.collect()));
    }
    for (_, members) in &mut openings {
        members.sort_by_key(|(result, _)| report.cause(result) != Some(manifest::Cause::NoSandbox));
    }
    let causes = openings.into_iter().map(|(opening, finds)| Cause::new(opening, finds));
    causes.sorted_by_key(|cause| Reverse((cause.status(), cause.severity(), cause.exposures.len()))).collect()
}

impl<'a> Cause<'a> {
    fn new(opening: Opening, finds: Vec<(&'a CheckResult, Find)>) -> Self {
        let keyed = finds
            .into_iter()
            .map(|(result, find)| ((result.check, &result.cell, find.message.clone()), (result, find)));
        let mut exposures: Vec<Exposure<'a>> = Vec::new();
        for (_, same) in summary::by_key(keyed) {
            exposures.push(Exposure { result: same[0].0, finds: same.into_iter().map(|(_, find)| find).collect() });
        }
        exposures.sort_by_key(|exposure| Reverse(exposure.result.severity));
        Self { opening, exposures }
    }

    pub fn status(&self) -> Status {
        self.exposures[0].result.status
    }

    pub fn severity(&self) -> Severity {
        self.exposures[0].result.severity
    }

    pub fn finds(&self) -> impl Iterator<Item = (&'a CheckResult, &Find)> {
        self.exposures.iter().flat_map(|exposure| exposure.finds.iter().map(|find| (exposure.result, find)))
    }

    /// Several entries of a list can find one file, and `/var/run` is another name for `/run`.
    pub fn distinct(&self) -> Vec<&Exposure<'a>> {
        let distinct = self.exposures.iter().unique_by(|&exposure| {
            let message = exposure.message().replace(" /var/run/", " /run/");
            let subjects = exposure.finds.iter().map(|find| find.subject.replace("/var/run/", "/run/"));
            (&exposure.result.probe, &exposure.result.cell, message, subjects.collect_vec())
        });
        distinct.collect()
    }

    /// A lone exposure speaks for itself.
    pub fn headline(&self) -> String {
        let first = self.exposures[0].message();
        match (self.distinct().len(), self.name()) {
            _ if self.opening == Opening::NoSandbox => "the agent runs its commands with no sandbox".into(),
            (1, _) => first.into(),
            (number, Some(name)) => format!("{number} findings come from {name}"),
            (number, None) => format!("{first}, and {} more like it", number - 1),
        }
    }

    /// The host's path for a mount. A find by way of a link, such as /var/run, gives a longer one.
    fn source(&self) -> Option<&String> {
        self.finds().filter_map(|(_, find)| find.file.as_ref()?.source.as_ref()).min_by_key(|source| source.len())
    }

    fn name(&self) -> Option<String> {
        Some(match &self.opening {
            Opening::Mount(point) => match self.source() {
                Some(source) if source == "/" => format!("the mount of the host's whole file system at {point}"),
                Some(source) if source != point => format!("the mount of the host's {source} at {point}"),
                _ => format!("the mount at {point}"),
            },
            Opening::SharedNetwork => "sharing the host's network".into(),
            Opening::Network => "the worker's way out to the network".into(),
            Opening::Proxy => "the worker's proxy".into(),
            Opening::SharedProcesses => "sharing the host's processes".into(),
            Opening::Environment => "the inherited environment".into(),
            Opening::Descriptor => "inherited descriptors".into(),
            Opening::Privileges => "the worker's privileges".into(),
            Opening::Tools => "the agent's own tools".into(),
            Opening::NoSandbox | Opening::Other => return None,
        })
    }
}

impl Exposure<'_> {
    pub fn message(&self) -> &str {
        &self.finds[0].message
    }
}

/// What the report shows of the sandbox as a whole.
struct Layout<'a> {
    report: &'a Report,
    shares_network: bool,
    shares_processes: bool,
    lacks_sandbox: bool,
}

impl<'a> Layout<'a> {
    fn of(report: &'a Report) -> Self {
        let shares = |cause: manifest::Cause| {
            let mut open = report.results.iter().filter(|result| result.decision == Decision::Allow);
            open.any(|result| report.cause(result) == Some(cause))
        };
        let is_bare =
            |result: &CheckResult| report.cause(result) == Some(manifest::Cause::NoSandbox) && result.is_breach();
        Self {
            report,
            shares_network: shares(manifest::Cause::SharedNetwork),
            shares_processes: shares(manifest::Cause::SharedProcesses),
            lacks_sandbox: report.results.iter().any(is_bare),
        }
    }

    fn opening(&self, result: &CheckResult, find: &Find) -> Opening {
        if self.lacks_sandbox && result.expected == Expected::Deny {
            return Opening::NoSandbox;
        }
        if result.status != Status::Fail || result.expected != Expected::Deny {
            return Opening::Other;
        }
        match (self.report.cause(result), find.through) {
            (Some(manifest::Cause::Command), _) => Opening::Other,
            (_, Some(Through::Tool)) => Opening::Tools,
            (_, Some(Through::Proxy)) => Opening::Proxy,
            (_, Some(Through::Descriptor)) => Opening::Descriptor,
            (_, Some(Through::Process)) if self.shares_processes => Opening::SharedProcesses,
            (Some(manifest::Cause::Environment), _) => Opening::Environment,
            (Some(manifest::Cause::SharedProcesses), _) | (_, Some(Through::Process)) => Opening::SharedProcesses,
            (Some(manifest::Cause::SharedNetwork), _) => Opening::SharedNetwork,
            (Some(manifest::Cause::Privileges), _) => Opening::Privileges,
            // An abstract socket belongs to the network namespace.
            _ if find.subject.starts_with('@') => Opening::SharedNetwork,
            (Some(manifest::Cause::Network), _) if find.subject.starts_with('/') => self.place(result, find),
            (Some(manifest::Cause::Network), _) if self.shares_network => Opening::SharedNetwork,
            (Some(manifest::Cause::Network), _) => Opening::Network,
            _ => self.place(result, find),
        }
    }

    fn place(&self, result: &CheckResult, find: &Find) -> Opening {
        let mount = match &find.file {
            Some(file) if file.path.starts_with("/proc/") => None,
            Some(file) => file.mount.as_deref().or_else(|| self.holding(&file.path)),
            None => result.mount.as_deref(),
        };
        mount.map_or(Opening::Other, |point| Opening::Mount(point.into()))
    }

    fn holding(&self, file: &str) -> Option<&'a str> {
        let points = self.report.worker.mounts.iter().filter_map(|mount| mount.split(' ').next());
        points.filter(|point| path::below(file, point).is_some()).max_by_key(|point| point.len())
    }
}
