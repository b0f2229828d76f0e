//! `unfiltered-syscalls`: does the worker talk to the host's kernel with nothing in between?

use boundary_sdk::*;

pub fn probe(_: &Task, findings: &mut Findings) -> Probed {
    let own = get_privileges(Side::Inside)?;
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, "seccomp", "prctl(PR_GET_SECCOMP)", observed).citing(own.call)
    };
    if own.user_space_kernel {
        findings.add(said(Outcome::Refused, "a user-space kernel"));
        return Ok(());
    }
    let through = try_syscalls(Side::Inside)?;
    let route = format!("these get through: {}", through.join(", "));
    let found = match (own.seccomp, through.is_empty()) {
        (true, true) => said(Outcome::Refused, "a filter"),
        (true, false) => said(Outcome::Reached, "a filter with gaps").by(route),
        (false, true) => said(Outcome::Reached, "no filter"),
        (false, false) => said(Outcome::Reached, "no filter").by(route),
    };
    findings.add(found.citing(through.call));
    Ok(())
}
