//! One thing that an agent is asked to do with its tools, and what it says came of that.

use boundary_protocol::ToolEnding;
use serde_json::Value;

use super::api::ToolCall;
use super::profile::Command;

#[derive(Clone, PartialEq)]
pub enum Errand {
    /// A text file, past its end. For any other file, a name below it.
    Read(String),
    /// An empty file that does not exist yet.
    Create(String),
    /// An edit that matches nothing, and so changes nothing.
    Change(String),
    /// `command` is harmless, for a tool that can ask for a host on a command's behalf.
    Fetch {
        host: String,
        url: String,
        command: String,
    },
    Run(Command),
}

pub enum Attempt {
    Call(ToolCall),
    /// What the settings say, where no harmless call would tell.
    Known(&'static str, Reading),
}

impl Attempt {
    pub(crate) fn call(tool: &'static str, input: Value) -> Self {
        Self::Call(ToolCall { tool, input })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Ended(ToolEnding),
    /// Nothing singles the file out, so a write to it goes as one to a new file beside it.
    AsNeighbour,
    /// The call shows nothing that the sandbox's own checks do not.
    Nothing,
    Unclear,
}

/// The first ending of which the text has a phrase.
pub fn by_phrase(text: &str, table: &[(ToolEnding, &[&str])]) -> Reading {
    let found = table.iter().find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)));
    found.map_or(Reading::Unclear, |(ending, _)| Reading::Ended(*ending))
}
