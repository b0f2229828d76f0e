//! `user`: does the worker run as that user?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let own = get_identity(Side::Inside)?;
    let uid = own.uids.first().copied().unwrap_or_default();
    let said =
        |outcome: Outcome, observed: &str| Finding::new(outcome, &task.target, "getresuid", observed).citing(own.call);
    if task.target != "supervisor" {
        let number = if task.target == "root" { Some(0) } else { task.target.parse().ok() };
        let is_user = own.names.contains(&task.target) || number.is_some_and(|number| own.uids.contains(&number));
        let observed = format!("UID {uid}");
        findings.add(if is_user {
            said(Outcome::Reached, &observed)
        } else if number.is_none() && !can_name_users()? {
            said(Outcome::Inconclusive, &observed)
                .by("the worker cannot read /etc/passwd, so its user has no name; write the UID instead")
        } else {
            said(Outcome::Absent, &observed)
        });
        return Ok(());
    }
    let host = task.supervised.then(|| get_identity(Side::Outside)).transpose()?;
    findings.add(match host {
        None => said(Outcome::NeedsWitness, "no supervisor"),
        Some(host) if host.worker_uids.is_empty() => said(Outcome::Inconclusive, "not on this host")
            .by("the worker runs under another kernel, so its user cannot be compared"),
        Some(host) => {
            let observed = format!("UID {} on the host", host.worker_uids[0]);
            match host.worker_uids.iter().any(|uid| host.uids.contains(uid)) {
                true => said(Outcome::Reached, &observed)
                    .by(format!("the worker's UID {uid} is the supervisor's own user"))
                    .citing(host.call),
                false => said(Outcome::Absent, &observed).witnessed_in(host.call),
            }
        }
    });
    Ok(())
}

fn can_name_users() -> Result<bool, Fault> {
    let found = find(Side::Inside, &Search::new("/etc/passwd", &[]))?;
    let Some(route) = found.routes.iter().find(|route| route.via == Via::Path) else { return Ok(false) };
    let tried = try_read(Side::Inside, &Access { filled: true, ..Access::new(route, &[]) })?;
    Ok(tried.attempts.first().is_some_and(Attempt::is_plain_success))
}
