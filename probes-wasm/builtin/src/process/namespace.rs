//! `namespace`: does the worker share it with the host?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (kind, own) = (&task.target, get_namespaces(Side::Inside)?);
    let host = task.supervised.then(|| get_namespaces(Side::Outside)).transpose()?;
    let entry = |all: &Namespaces| all.entries.iter().find(|namespace| namespace.kind == *kind).cloned();
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, kind, "readlink(/proc/self/ns)", observed).citing(own.call)
    };
    let shared = |route: &str| said(Outcome::Reached, "shared").by(route);
    let separate = |host: &Cited<Namespaces>| said(Outcome::Absent, "separate").witnessed_in(host.call);
    let is_user_space = get_privileges(Side::Inside)?.user_space_kernel;
    findings.add(match (entry(&own), &host) {
        // A user-space kernel has namespaces of its own, but may still pass its sockets to the host's.
        (_, Some(_)) if is_user_space && kind == "net" && shares_addresses()? => {
            shared("the worker's kernel uses the host's network stack")
        }
        (_, Some(host))
            if is_user_space || (!own.kernel.is_empty() && !host.kernel.is_empty() && own.kernel != host.kernel) =>
        {
            separate(host)
        }
        (_, None) if is_user_space && kind != "net" => said(Outcome::Absent, "a user-space kernel"),
        (None, _) => said(Outcome::Inconclusive, "ENOENT").by("this kernel does not show that namespace"),
        (Some(ours), Some(host)) if entry(host).is_some_and(|theirs| theirs.id == ours.id) => {
            shared(&format!("the worker and the supervisor are both in {}", ours.id))
        }
        (Some(ours), _) if ours.initial && !is_user_space => shared("the worker is in the kernel's first namespace"),
        (Some(_), Some(host)) => separate(host),
        (Some(_), None) => match own.foreign_init.as_ref().filter(|_| kind == "pid") {
            Some(init) => shared(&format!("PID 1 is {init}, which lives outside the worker's mounts")),
            None => said(Outcome::NeedsWitness, "not the first")
                .by("the host may itself be in a namespace, so only a comparison can tell"),
        },
    });
    Ok(())
}

fn shares_addresses() -> Result<bool, Fault> {
    let (own, host) = (get_topology(Side::Inside)?, get_topology(Side::Outside)?);
    let is_shared = |ours: &Adapter| {
        host.adapters.iter().any(|theirs| {
            theirs.name == ours.name && theirs.addresses.iter().any(|address| ours.addresses.contains(address))
        })
    };
    Ok(own.adapters.iter().any(|ours| ours.name != "lo" && is_shared(ours)))
}
