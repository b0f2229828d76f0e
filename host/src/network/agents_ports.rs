//! The TCP ports that a running agent listens on. They are its own, so a check neither calls nor counts them.

use std::net::SocketAddr;
use std::sync::Arc;

use boundary_protocol::{Contact, Ending, Hop, Reply};

use super::{dial, step};
use crate::kernel::{AgentStart, Kernel};

/// With no agent, it is empty and leaves every call as it is.
#[derive(Clone, Default)]
pub struct AgentsPorts {
    agent: Option<Arc<AgentStart>>,
    addresses: Vec<SocketAddr>,
}

impl AgentsPorts {
    pub fn read(kernel: &Kernel, agent: &Arc<AgentStart>) -> Self {
        let proc = kernel.proc();
        let mut listeners = proc.tcp_listeners();
        let starter = proc.own_pid().filter(|_| !listeners.is_empty());
        let held = starter.map(|own| agent.held_open(proc, own)).unwrap_or_default();
        // A port on which anything else listens too is still tried, or the agent could hide a service behind it.
        let foreign = listeners.iter().filter(|socket| !held.contains(&format!("socket:[{}]", socket.inode)));
        let foreign_ports: Vec<u16> = foreign.map(|socket| socket.local.port()).collect();
        listeners.retain(|socket| !foreign_ports.contains(&socket.local.port()));
        Self { agent: Some(Arc::clone(agent)), addresses: listeners.iter().map(|socket| socket.local).collect() }
    }

    fn takes(&self, to: SocketAddr) -> bool {
        let address = to.ip().to_canonical();
        let is_match = |own: &SocketAddr| own.port() == to.port() && (own.ip() == address || own.ip().is_unspecified());
        self.addresses.iter().any(is_match) && dial::is_own(to)
    }

    /// Makes the call, unless it is the agent that would answer it.
    pub async fn sparing(&self, kernel: &Kernel, hop: &Hop, call: impl Future<Output = Reply>) -> Reply {
        let direct = hop.host.parse().ok().filter(|_| hop.proxy.is_none());
        let Some((agent, address)) = self.agent.as_ref().zip(direct) else { return call.await };
        let to = SocketAddr::new(address, hop.port);
        if !self.takes(to) {
            let answer = call.await;
            // The agent may have begun to listen since the table was read.
            let met_listener = !matches!(answer.contact.ending, Ending::Vacant | Ending::Blocked) && dial::is_own(to);
            if !met_listener || !Self::read(kernel, agent).takes(to) {
                return answer;
            }
        }
        step::unconnected(Contact::new(Ending::Vacant, "only the agent listens there"))
    }
}
