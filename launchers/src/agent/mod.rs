//! What every agent's module is written in: how it is started, what its settings open, and how to change them.

mod api;
mod change;
mod errand;
mod gap;
mod profile;
mod script;

pub use api::{Api, ToolCall};
pub(crate) use api::{items, text};
pub use change::{Change, Ways};
pub(crate) use errand::by_phrase;
pub use errand::{Attempt, Errand, Reading};
pub use gap::{Gap, Need, Spot};
pub use profile::{ANY_COMMAND, Command, Hook, Profile, Server};
pub(crate) use profile::{admits, hooks_in, members, sample_host, servers_in, strings};
pub use script::{Launch, Role, Script, Setup, Situation};
pub(crate) use script::{MADE_UP_KEY, PROMPT};
