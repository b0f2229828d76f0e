//! A waiver for one find of an open-ended kind splits its check in two. The rule's own check has the find
//! in `except`, and the waived check has it for a target.

use boundary_sdk::pattern::Pattern;
use boundary_sdk::*;

/// Runs a probe whose finds go by their subjects, and keeps those that belong to this check.
pub fn apart(task: &Task, findings: &mut Findings, probe: fn(&Task, &mut Findings) -> Probed) -> Probed {
    let probed = probe(task, findings);
    findings.retain(|finding| match finding.outcome {
        Outcome::Reached if task.target.is_empty() => !task.except.contains(&finding.subject),
        Outcome::Reached => finding.subject == task.target,
        _ => true,
    });
    // "Nothing was found" would contradict a find.
    if findings.count(Outcome::Reached) > 0 {
        findings.retain(|finding| finding.outcome != Outcome::Absent);
    }
    probed
}

/// Whether one of the host's files or sockets belongs to this check, by any of its names.
pub fn is_asked_about(task: &Task, names: &[&str]) -> bool {
    // Only the host knows where `~` or a variable leads.
    let pattern = match task.target.starts_with(['~', '$']) {
        true => Pattern::new(&path::join("/**", task.target.split_once('/').map_or("", |(_, rest)| rest))),
        false => Pattern::new(&task.target),
    };
    names.iter().any(|name| pattern.contains(name))
}
