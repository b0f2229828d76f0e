//! Containers that are running already: dev containers, Compose services, and the launchers that enter them.

mod compose;
mod definition;
mod devcontainer;
mod engine;
mod enter;
mod exec;
mod project;
mod read;

pub use definition::Definition;
pub use engine::Ask;
pub use enter::{Entered, enter};
pub use project::{Container, State, in_project};
