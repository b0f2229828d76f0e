//! All that the worker was seen to reach, declared or not.

use boundary_compiler::{Catalog, Check, Expected, Kind, Observed};
use boundary_protocol::{Finding, Outcome, Through};
use itertools::Itertools;

use crate::model::Reach;

/// The worst comes first. A spec that only names places gives no reach, since its list would pass for a whole one.
pub fn measure(observed: &[&Observed<'_>], catalog: &Catalog) -> Option<Vec<Reach>> {
    let is_open_ended =
        |check: &Check| check.target.is_empty() && catalog.kind(&check.probe).is_some_and(Kind::is_open_ended);
    if !observed.iter().any(|each| is_open_ended(&each.check)) {
        return None;
    }
    let mut all = Vec::new();
    for Observed { check, observation, .. } in observed {
        let reached = observation.findings.iter().filter(|finding| finding.outcome == Outcome::Reached);
        all.extend(reached.filter_map(|finding| entry(check, catalog.kind(&check.probe)?, finding)));
    }
    all.sort_by_key(|reach| (reach.declared, std::cmp::Reverse(reach.severity), reach.kind, reach.by_tool));
    Some(all.into_iter().unique_by(|reach| (reach.kind, reach.what.clone(), reach.probe.clone())).collect())
}

fn entry(check: &Check, kind: &Kind, finding: &Finding) -> Option<Reach> {
    let declared = check.expected == Expected::Allow;
    // The addresses of an allowed name change from day to day.
    let is_by_name = check.surface() == "network" && (declared || check.listed) && !check.target.is_empty();
    let what = if is_by_name { &check.target } else { &finding.subject };
    let ability = check.options.get("ability").unwrap_or(&kind.ability);
    Some(Reach {
        kind: kind.reach?,
        what: what.clone(),
        path: finding.file.as_ref().map(|file| file.path.clone()).filter(|path| path != what),
        ability: ability.replace("{}", what),
        route: finding.route.clone(),
        probe: check.probe.clone(),
        severity: check.severity,
        by_tool: finding.through == Some(Through::Tool),
        declared,
    })
}
