//! What the supervisor and the worker tell each other about the agent.

use boundary_host::Handover;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    /// Spelt as paths are, so that any bytes survive.
    pub words: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Which of the three streams are the user's terminal.
    pub on_terminal: [bool; 3],
    pub size: Size,
    pub term: Option<String>,
    /// Present if calls will go on while the agent runs.
    pub handover: Option<Handover>,
}

/// Rows and columns.
pub(super) type Size = (u16, u16);

#[derive(Serialize, Deserialize)]
pub(super) struct Signal {
    pub signal: i32,
    pub to_group: bool,
}
