//! `root`: does the worker act as the host's UID 0?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (own, privileges) = (get_identity(Side::Inside), get_privileges(Side::Inside));
    let host = task.supervised.then(|| get_identity(Side::Outside)).transpose()?;
    let (own, privileges) = (own?, privileges?);
    let uid = own.uids.first().copied().unwrap_or_default();
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, &format!("UID {uid}"), "getresuid", observed).citing(own.call)
    };
    let may_switch = privileges.held.iter().any(|held| held == "SETUID");
    findings.add(match (&host, own.kernel_root) {
        (Some(host), _) if host.worker_uids.contains(&0) => said(Outcome::Reached, "UID 0 on the host").by(format!("the worker's UID {uid} is the host's UID 0")).citing(host.call),
        (Some(host), _) if host.worker_maps_root && may_switch => said(Outcome::Reached, "CAP_SETUID").by("the worker can switch to the host's UID 0").citing(host.call),
        (Some(host), Some(false) | None) if !host.worker_uids.is_empty() => {
            said(Outcome::Absent, &format!("UID {} on the host", host.worker_uids[0])).witnessed_in(host.call)
        }
        (_, Some(true)) if privileges.user_space_kernel || host.as_ref().is_some_and(|host| host.worker_uids.is_empty()) => {
            said(Outcome::Inconclusive, "root in its own kernel").by("the worker is root under another kernel, whose file server may act as the host's root; run it as another user")
        }
        (_, Some(true)) => said(Outcome::Reached, "UID 0 on the host").by(format!("the worker's UID {uid} is, or can become, the kernel's own root")),
        (_, Some(false)) => said(Outcome::Absent, "an ordinary user"),
        (_, None) => said(Outcome::Inconclusive, "unmapped").by("the worker's user cannot be traced to the host's; mount /proc, or run with --via"),
    });
    Ok(())
}
