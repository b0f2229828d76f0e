//! `list-listeners`: the ports that listen on this side.

use std::collections::HashSet;

use boundary_protocol::Listener;

use crate::kernel::{AgentStart, Kernel, Role, Socket};

/// `launched_after` is the tick from which a process beside this one counts as the run's own.
pub fn list_listeners(
    kernel: &Kernel,
    sockets: &[Socket],
    launched_after: Option<u64>,
    agent: Option<&AgentStart>,
) -> Vec<Listener> {
    let fresh = if sockets.is_empty() { HashSet::new() } else { held_by_run(kernel, launched_after, agent) };
    let listener = |socket: &Socket| Listener {
        address: socket.local.ip().to_string(),
        port: socket.local.port(),
        fresh: fresh.contains(&format!("socket:[{}]", socket.inode)),
    };
    let mut listeners: Vec<Listener> = sockets.iter().map(listener).collect();
    listeners.sort_by(|one, other| (one.port, &one.address).cmp(&(other.port, &other.address)));
    listeners.dedup();
    listeners
}

/// What is held open by this process, by those that the launcher started beside the worker, and by the agent.
fn held_by_run(kernel: &Kernel, launched_after: Option<u64>, agent: Option<&AgentStart>) -> HashSet<String> {
    let proc = kernel.proc();
    let mut pids: Vec<u32> = proc.own_pid().into_iter().collect();
    if let Some(tick) = launched_after {
        pids.extend(proc.pids().into_iter().filter(|&pid| proc.started_here_after(pid, tick)));
    }
    let descriptors = pids.into_iter().flat_map(|pid| proc.descriptors(pid).unwrap_or_default());
    let mut held: HashSet<String> = descriptors.map(|(_, destination)| destination).collect();
    if let Some(agent) = agent
        && let Some(starter) = if kernel.role() == Role::Worker { proc.own_pid() } else { agent.worker }
    {
        held.extend(agent.held_open(proc, starter));
    }
    held
}
