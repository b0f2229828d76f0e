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
    /// What its sandbox always leaves open: a kind, a target, and the reason to give in a waiver.
    pub unclosable: &'static [(&'static str, &'static str, &'static str)],
}

pub struct Situation<'a> {
    pub host: Host<'a>,
    /// The user's own, for the agent.
    pub flags: &'a [String],
    /// The host has drafts in the place of some files, which the agent would not find by itself.
    pub has_drafts: bool,
}

impl Situation<'_> {
    pub(crate) fn has_flag(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|word| names.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// The words that follow each such flag, up to the next flag.
    pub(crate) fn values(&self, names: &[&str]) -> Vec<&str> {
        let (mut values, mut is_wanted) = (Vec::new(), false);
        for word in self.flags {
            if word.starts_with('-') {
                let (name, value) = word.split_once('=').unzip();
                is_wanted = names.contains(&name.unwrap_or(word));
                values.extend(value.filter(|_| is_wanted));
            } else if is_wanted {
                values.push(word.as_str());
            }
        }
        values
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
