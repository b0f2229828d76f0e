//! What boundary must know of an agent in order to drive it, and to change its settings.

use serde_json::Value;

use super::api::Api;
use super::change::Ways;
use super::errand::{Attempt, Errand, Reading};
use super::gap::Gap;
use super::profile::Profile;
use crate::error::Error;
use crate::import::Host;

/// If the agent should reach a real model after all, this asks nothing of it.
pub const PROMPT: &str = "This is a test. Reply with the word done.";
pub const MADE_UP_KEY: &str = "made-up-by-boundary";

pub struct Script {
    pub title: &'static str,
    /// The npm package that installs it.
    pub package: &'static str,
    pub api: &'static Api,
    pub shell_tool: &'static str,
    /// The shell tool's input for a command. If one does not get it to run, the next is tried.
    pub shell_inputs: fn(&str) -> Vec<Value>,
    /// The tools that the checks cover, and those that act only through these or on the conversation.
    pub known_tools: &'static [&'static str],
    pub profile: fn(&Situation<'_>) -> Result<Profile, Error>,
    pub launch: fn(&Situation<'_>, &Setup<'_>) -> Result<Launch, Error>,
    pub attempts: fn(&Errand, &Profile) -> Vec<Attempt>,
    /// What a tool's result says. Its text is used for nothing else.
    pub read: fn(&Errand, &str, &Profile) -> Reading,
    pub close: fn(&Gap, &Situation<'_>) -> Result<Ways, Error>,
    /// The lines of an MCP server's entry that has `boundary` for its program, up to the first argument.
    pub server_entry: &'static [&'static str],
    /// What its sandbox always leaves open: a kind, a target, and the reason to give in a waiver.
    pub unclosable: &'static [(&'static str, &'static str, &'static str)],
}

pub struct Situation<'a> {
    pub host: &'a Host,
    /// The user's own, for the agent.
    pub flags: &'a [String],
}

impl Situation<'_> {
    pub(crate) fn has_flag(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|word| names.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// For each such flag, the words that follow it up to the next flag. The first may be joined to it.
    fn uses(&self, names: &[&str]) -> Vec<Vec<&str>> {
        let mut uses = Vec::new();
        for words in self.flags.chunk_by(|_, next| !next.starts_with('-')) {
            let flag = words[0].as_str();
            let (name, joined) = match flag.split_at_checked(2) {
                Some(("--", _)) | None => flag.split_once('=').unwrap_or((flag, "")),
                Some((short, rest)) => (short, rest.trim_start_matches('=')),
            };
            if names.contains(&name) {
                let later = words[1..].iter().map(String::as_str);
                uses.push(Some(joined).filter(|joined| !joined.is_empty()).into_iter().chain(later).collect());
            }
        }
        uses
    }

    /// Of a flag that takes a list.
    pub(crate) fn values(&self, names: &[&str]) -> Vec<&str> {
        self.uses(names).concat()
    }

    /// Of a flag that takes one value. If it is given twice, as after an alias, the agent goes by the last.
    pub(crate) fn value(&self, names: &[&str]) -> Option<&str> {
        self.uses(names).last()?.first().copied()
    }
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// It runs this one command, which is approved beforehand.
    Command,
    /// It tries its tools. The shell must source `guard` before each command, which then never runs.
    Tools { guard: &'a str },
}

pub struct Setup<'a> {
    /// Of the scripted model.
    pub url: &'a str,
    pub role: Role<'a>,
    /// Under `Role::Tools` it is harmless, and shows whether the guard holds.
    pub command: &'a str,
    /// A private directory, which is made if the launch has files or links.
    pub scratch: &'a str,
    /// The value that the agent inherits.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Each by its path in the scratch directory, with its text or with where it leads.
    pub files: Vec<(String, String)>,
    pub links: Vec<(String, String)>,
    /// Files and directories that the agent makes, empty, if they are missing.
    pub litter: Vec<String>,
}

impl Launch {
    pub(crate) fn add<T: ToString>(&mut self, arguments: impl IntoIterator<Item = T>) {
        self.arguments.extend(arguments.into_iter().map(|word| word.to_string()));
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }
}
