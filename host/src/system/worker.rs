//! What a report says of the worker.

use boundary_protocol::{Isolation, Mount, Process, User, Worker};

use super::{namespaces, privileges};
use crate::kernel::{Kernel, is_user_space_kernel};

/// A report lists this many of the worker's processes and mounts.
const MOST_LISTED: usize = 512;

/// This process and its surroundings, as far as they can be seen.
pub fn describe_worker(supervisors_boot_id: Option<&str>) -> Worker {
    Kernel::run_setting_doubts_aside("no verdict rests on the description", |kernel| Worker {
        isolation: isolation(kernel, supervisors_boot_id),
        ..describe(kernel)
    })
}

fn describe(kernel: &Kernel) -> Worker {
    let (proc, uid) = (kernel.proc(), kernel.user_id());
    let name = kernel.accounts().into_iter().find(|account| account.uid == uid).map(|account| account.name);
    let process = |pid: u32| Some(Process { pid, parent: proc.status(pid).ok()?.parent, name: proc.process_name(pid) });
    Worker {
        user: User { uid, gid: rustix::process::getegid().as_raw(), name },
        kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
        namespaces: namespaces::entries(kernel).into_iter().map(|namespace| (namespace.kind, namespace.id)).collect(),
        mounts: kernel.mounts().entries.iter().take(MOST_LISTED).map(|entry| mount_line(&entry.mount)).collect(),
        processes: proc.pids().into_iter().take(MOST_LISTED).filter_map(process).collect(),
        capabilities: rustix::thread::capabilities(None).map(privileges::held).unwrap_or_default(),
        ..Worker::default()
    }
}

fn isolation(kernel: &Kernel, supervisors_boot_id: Option<&str>) -> Option<Isolation> {
    if is_user_space_kernel() {
        return Some(Isolation::Gvisor);
    }
    if supervisors_boot_id? == kernel.proc().boot_id()? {
        return Some(Isolation::SharedKernel);
    }
    // LXC and systemd-nspawn mount a boot ID of the container's own over the kernel's.
    let is_covered =
        kernel.mounts().entries.iter().any(|entry| entry.mount.point.starts_with("/proc/sys/kernel/random"));
    (!is_covered).then_some(Isolation::OtherKernel)
}

fn mount_line(Mount { point, root, device, filesystem, read_only }: &Mount) -> String {
    format!("{point} {filesystem} {} {device} {root}", if *read_only { "ro" } else { "rw" })
}
