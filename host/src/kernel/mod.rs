//! The one way to files, `/proc` and netlink: a [`Kernel`] handle that keeps its own doubts.
//!
//! Each operation returns its value, or says that the thing is absent or that the kernel refused.
//! Anything else that goes wrong is written to the handle before the operation returns. So a caller
//! may treat every miss alike, with `.ok()` or `?`, and still cannot lose a doubt.

mod abstract_sockets;
mod accounts;
mod agent;
mod attempts;
pub(crate) mod child;
mod descriptors;
pub(crate) mod errno;
#[cfg(test)]
pub(crate) mod fake;
mod files;
mod handle;
mod linux;
mod mounts;
mod netlink;
mod poll;
mod proc;
mod random;
mod socket_table;
mod system_calls;
mod terminal;
mod undoing;

pub(crate) use accounts::is_windows_home;
pub use agent::AgentStart;
pub(crate) use agent::Kinship;
pub use descriptors::inherited_descriptors;
pub use handle::{Kernel, Miss, Role, Seen};
pub use mounts::{MountEntry, MountTable};
pub(crate) use mounts::{can_hang, kernel_home, renumbers};
pub(crate) use netlink::Interface;
pub use poll::poll;
pub(crate) use proc::is_user_space_kernel;
pub use proc::{Proc, ProcessStatus, current_tick, status_numbers};
pub use random::random_bytes;
pub use socket_table::{Socket, socket_table};
pub(crate) use system_calls::{DirectoryEntry, Follow, Undoing};
pub use system_calls::{FileId, Status};
