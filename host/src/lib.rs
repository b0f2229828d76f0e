//! `Call` in, `Answer` out: every probing system call, and all contact with secrets.
//!
//! Nothing here returns a secret's value, a file's content or a response body, and nothing runs a
//! program. Grants are the runtime's business: this crate answers what it is asked. It must not
//! depend on wasmtime, because a worker has to run where no JIT can.
//!
//! Imports point down only:
//!
//! | Modules | Job |
//! |---|---|
//! | `live`, `remote`, `worker` | Dispatch a call, and add its handle's doubt to its answer |
//! | `cache`, `session`, `handover`, `wire`, `reactor`, `services`, `watchdog`, `survey_rounds` | What those need to do so |
//! | `files`, `network`, `system` | Answer one call each, and know nothing of one another |
//! | `kernel` | Files, `/proc` and netlink, through a handle that keeps its own doubts |

mod cache;
mod files;
mod gathering;
mod handover;
mod kernel;
mod live;
mod network;
mod preview;
mod reactor;
mod released;
mod remote;
mod services;
mod session;
mod survey_rounds;
mod system;
#[cfg(test)]
mod tests;
mod watchdog;
pub mod wire;
pub mod worker;

pub use files::real_path;
pub use handover::Handover;
pub use kernel::{Kernel, Miss, Role, Status, inherited_descriptors, poll, random_bytes, socket_table};
pub use live::Live;
pub use preview::Preview;
pub use reactor::restore_descriptor_limit;
pub use released::{absolute, adapter_indices, adapter_names, containing, homes, matches, mounts, procfs};
pub use remote::Remote;
pub use session::Session;
pub use system::describe_worker;

/// Digests of files, for teardown's private journal. No call returns one.
pub mod content {
    pub use crate::files::{Inventory, content_digest, hosts_name_for, inventory};
}

/// Globs on this machine, for teardown.
pub mod glob {
    pub use crate::files::{containing, matches};
}

/// The parsers of untrusted input, for `fuzz/`. This is no part of the API.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::files::git_facts;
    pub use crate::network::{http_head, socks_tunnel};
}
