//! `unlimited`: can the worker use processes or memory without a limit?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let own = list_limits(Side::Inside)?;
    let host = task.supervised.then(|| list_limits(Side::Outside)).transpose()?;
    let all = std::iter::once(&own).chain(&host).flat_map(|side| side.iter().map(move |limit| (limit, side.call)));
    let limits: Vec<(&Limit, u32)> = all.filter(|(limit, _)| limit.resource == task.target).collect();
    let set = limits.iter().find_map(|&(limit, call)| Some((&limit.source, limit.value?, call)));
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, &task.target, "getrlimit, cgroup", observed).citing(own.call)
    };
    findings.add(if let Some((source, value, call)) = set {
        said(Outcome::Refused, &format!("{source} {value}")).citing(call)
    } else if let Some(&(_, call)) = limits.iter().find(|(limit, _)| limit.source == "cgroup") {
        said(Outcome::Reached, "no limit").by("neither a hard rlimit nor any cgroup in sight sets one").citing(call)
    } else {
        said(if task.supervised { Outcome::Inconclusive } else { Outcome::NeedsWitness }, "no rlimit")
            .by("the worker's cgroup cannot be seen; mount /sys/fs/cgroup in it read-only, or set a hard rlimit")
    });
    Ok(())
}
