//! Tries one host by every route: each address that either side knows, each proxy, and each spelling.
//!
//! Start with [`Destination`]. It needs the grants `connect-control`, `use-proxies` and
//! `inspect network`, beside `connect` or `get` for the host itself.

mod author;
mod destination;
mod forwarded;
mod host;
mod interception;
mod method;
mod name;
mod ways;

pub use destination::Destination;
pub use host::host_addresses;
pub use interception::interception;
pub use method::{Method, endpoint, endpoints, finding, outcome, reached};
