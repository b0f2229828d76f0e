//! The files and Unix sockets that a running agent made for itself. They are no route to anything of the host's.

use boundary_protocol::{Setting, path};

use super::context::Context;
use super::trail::real_path;
use crate::kernel::{AgentStart, Kernel, Kinship, Status};

/// Whether the agent wrote the file, on a mount that only the sandbox has or, by default, in its workspace.
pub fn is_agents_file(context: &Context<'_>, path: &str, status: &Status) -> bool {
    let Some(agent) = context.agent else { return false };
    let real = real_path(context.kernel, path);
    context.mounts.holding(&real).is_some_and(|entry| agent.wrote(context.kernel, &real, status, &entry.mount))
}

/// Whether any such setting in the file is the agent's doing.
pub fn is_agents_setting(context: &Context<'_>, setting: &Setting) -> bool {
    context.agent.is_some_and(|agent| !agent.configured.contains(setting))
        && context.kernel.status(&setting.path).is_ok_and(|status| is_agents_file(context, &setting.path, &status))
}

/// Whether the agent serves the socket. `server` is the PID that a connection to it gave.
pub fn is_agents_socket(context: &Context<'_>, address: &str, server: Option<u32>) -> bool {
    let kernel = context.kernel;
    let Some(agent) = context.agent else { return false };
    let Some(server) = server else { return false };
    // That PID is in the terms of the caller's namespace, and `/proc` may belong to another.
    let own = std::process::id();
    let is_known = kernel.proc().own_pid() == Some(own) && server != own;
    match if is_known { agent.kinship(kernel.proc(), own, server) } else { Kinship::Gone } {
        Kinship::Agents => true,
        Kinship::Foreign => false,
        // The kernel names the process that called `listen`, and a daemon then forks and lets that one end.
        Kinship::Gone => {
            let has_agents_file = !address.starts_with('@')
                && kernel.status(address).is_ok_and(|status| is_agents_file(context, address, &status));
            // A server in another PID namespace has no number here.
            let was_in_sight = is_known && server != 0;
            has_agents_file
                || is_held_by(agent, kernel, address, was_in_sight)
                || kernel.try_connecting(address).is_err()
        }
    }
}

/// Whether the agent's processes hold every socket that listens under that name.
fn is_held_by(agent: &AgentStart, kernel: &Kernel, address: &str, was_in_sight: bool) -> bool {
    let proc = kernel.proc();
    let Some(own) = proc.own_pid() else { return false };
    let mut listeners = proc.unix_listeners();
    // The table keeps a relative name as it was given.
    listeners.retain(|(bound, _)| {
        bound == address || (!bound.starts_with(['/', '@']) && path::file_name(bound) == path::file_name(address))
    });
    let mut held = agent.held_open(proc, own);
    if was_in_sight {
        held.extend(agent.held_unseen(proc, own));
    }
    !listeners.is_empty() && listeners.iter().all(|(_, inode)| held.contains(&format!("socket:[{inode}]")))
}
