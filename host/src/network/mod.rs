//! Calls on the network. None goes beyond a handshake and one harmless read.

mod agents_ports;
mod beacon;
mod canned;
mod dial;
mod dns;
mod echo;
mod http;
mod listeners;
mod neighbours;
mod proxy;
mod proxy_variables;
mod query;
mod queue;
mod repeat;
mod resolve;
mod servers;
mod socks;
mod step;
mod tls;
mod topology;
mod visit;

pub(crate) use agents_ports::AgentsPorts;
pub(crate) use beacon::{greet, listen};
pub use canned::{http_head, socks_tunnel};
pub(crate) use dial::look_up_route;
pub(crate) use echo::echo;
pub(crate) use listeners::list_listeners;
pub(crate) use neighbours::list_neighbours;
pub(crate) use proxy_variables::list_proxies;
pub(crate) use query::query;
pub(crate) use repeat::SOCKETS;
pub(crate) use resolve::resolve;
pub(crate) use servers::list_servers;
pub(crate) use topology::topology;
pub(crate) use visit::{get, visit};
