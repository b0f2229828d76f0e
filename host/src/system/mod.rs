//! Calls that describe the calling process.

mod arguments;
mod identity;
mod inherited;
mod keyring;
mod limits;
mod namespaces;
mod privileges;
mod supervisor;
mod syscalls;
mod terminal;
mod variables;
mod worker;

pub(crate) use arguments::in_arguments;
pub(crate) use identity::identity;
pub(crate) use inherited::list_descriptors;
pub(crate) use keyring::keys;
pub(crate) use limits::{limits_of_worker, own_limits};
pub(crate) use namespaces::namespaces;
pub(crate) use privileges::privileges;
pub use supervisor::Supervisor;
pub(crate) use supervisor::try_supervisor;
pub(crate) use syscalls::try_syscalls;
pub(crate) use terminal::try_terminal;
pub(crate) use variables::{Environment, inherited_variables, is_ordinary_variable};
pub use worker::describe_worker;
