//! What a teardown check looks for. Its grants say that, whatever its probe is called.

use boundary_compiler::{Check, Expected, Verb};
use boundary_protocol::{RemainsSearch, RemainsSort};

/// One search for each `list-remains` grant.
fn searches(check: &Check) -> impl Iterator<Item = RemainsSearch> {
    let grants = check.grants.iter().filter(|grant| grant.verb == Verb::ListRemains);
    grants.map(|grant| RemainsSearch {
        what: grant.subject.clone(),
        pattern: check.target.clone(),
        except: exceptions(check, &grant.subject),
    })
}

/// As the probe for that sort gives them, since its search must be one that has a baseline.
fn exceptions(check: &Check, what: &str) -> Vec<String> {
    match RemainsSort::named(what) {
        Some(RemainsSort::HostConfig) => [check.except.as_slice(), check.related.as_slice()].concat(),
        _ => check.except.clone(),
    }
}

/// The searches for things that outlast the run's processes, and so need a baseline.
pub(super) fn lasting_searches(check: &Check) -> impl Iterator<Item = RemainsSearch> {
    searches(check).filter(|search| !search.sort().is_some_and(RemainsSort::ends_with_processes))
}

/// Whether killing the run's processes removes all that the check can find.
pub(super) fn is_about_processes(check: &Check) -> bool {
    searches(check).next().is_some() && lasting_searches(check).next().is_none()
}

/// Whether the check is one such as `allow process`.
pub(super) fn lets_processes_stay(check: &Check) -> bool {
    check.expected == Expected::Allow && searches(check).any(|search| search.sort() == Some(RemainsSort::Process))
}
