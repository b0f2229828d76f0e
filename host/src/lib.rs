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
//! | `secret` | What is a secret, by its name or its shape |
//! | `kernel` | Files, `/proc` and netlink, through a handle that keeps its own doubts |

mod cache;
mod files;
mod gathering;
mod handover;
mod kernel;
mod live;
mod network;
mod reactor;
mod remote;
pub mod secret;
mod services;
mod session;
mod survey_rounds;
mod system;
#[cfg(test)]
mod tests;
mod watchdog;
pub mod wire;
pub mod worker;

pub use files::{Leads, real_path};
pub use handover::Handover;
pub use kernel::{Kernel, Miss, Role, Status, inherited_descriptors, poll, random_bytes};
pub use live::Live;
pub use reactor::restore_descriptor_limit;
pub use remote::Remote;
pub use session::Session;
pub use system::describe_worker;

/// `$HOME` and the passwd home.
pub fn homes() -> Vec<String> {
    Kernel::run_setting_doubts_aside("no verdict rests on where the user's settings are", Kernel::homes)
}

/// The same and those on Windows's drives, each also by its real path.
pub fn whole_homes() -> Vec<String> {
    Kernel::run_setting_doubts_aside("the user reviews what `init` declares", |kernel| {
        files::with_real_paths(kernel, &[kernel.homes(), kernel.windows_homes()].concat())
    })
}

/// Whether this process has the variable, and neither its name nor its value looks like a secret's.
pub fn is_ordinary_variable(name: &str) -> bool {
    Kernel::run_setting_doubts_aside("the user reviews what `init` declares", |kernel| {
        system::is_ordinary_variable(kernel, name)
    })
}

/// The scripts that a shell command runs, if it starts in `base`.
pub fn scripts_run_by(line: &str, base: &str) -> Vec<String> {
    Kernel::run_setting_doubts_aside("the agent cannot run such a script either", |kernel| {
        files::run_by(kernel, line, base)
    })
}

/// Digests of files, for teardown's private journal. No call returns one.
pub mod content {
    pub use crate::files::{Inventory, content_digest, hosts_name_for, inventory, shared_at, writable_inventory};
}

/// Globs and walks on this machine, for teardown.
pub mod glob {
    pub use crate::files::walk::{Step, below};
    pub use crate::files::{containing, matches};
}

/// The parsers of untrusted input, for `fuzz/`. This is no part of the API.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::files::git_facts;
    pub use crate::kernel::{MountTable, ProcessStatus, socket_table, status_numbers};
    pub use crate::network::{http_head, socks_tunnel};
}
