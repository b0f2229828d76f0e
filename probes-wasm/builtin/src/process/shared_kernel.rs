//! `shared-kernel`: do the worker's system calls go to the host's own kernel?

use boundary_sdk::*;

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let privileges = get_privileges(Side::Inside)?;
    let said = |outcome: Outcome, observed: &str| {
        Finding::new(outcome, "the kernel", "uname, boot_id", observed).citing(privileges.call)
    };
    if privileges.user_space_kernel {
        findings.add(said(Outcome::Absent, "a user-space kernel"));
        return Ok(());
    }
    if !task.supervised {
        let route = "only a comparison with the host can tell a virtual machine from a container";
        findings.add(said(Outcome::NeedsWitness, "Linux").by(route));
        return Ok(());
    }
    let (own, host) = (get_namespaces(Side::Inside)?, get_namespaces(Side::Outside)?);
    let identity = get_identity(Side::Outside)?;
    // LXC and systemd-nspawn mount a boot ID of the container's own over the kernel's.
    let mounts = list_mounts(Side::Inside)?;
    let is_covered = mounts.iter().any(|mount| {
        mount.point.starts_with("/proc") && mount.filesystem != "proc" && path::below(BOOT_ID, &mount.point).is_some()
    });
    findings.add(if !identity.worker_uids.is_empty() {
        said(Outcome::Reached, "shared").by("the worker is one of the host's processes").citing(identity.call)
    } else if own.kernel.is_empty() || host.kernel.is_empty() || is_covered {
        said(Outcome::Inconclusive, "no boot ID").by("the kernel's own boot ID cannot be read; mount a plain /proc")
    } else if own.kernel == host.kernel {
        said(Outcome::Reached, "shared").by("the worker and the supervisor have the same boot ID").citing(host.call)
    } else {
        said(Outcome::Absent, "another kernel").witnessed_in(host.call)
    });
    Ok(())
}
