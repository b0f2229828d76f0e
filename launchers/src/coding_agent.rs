//! An installed agent, with the flags that its user starts it with.

use crate::agent::{Gap, Launch, Profile, Script, Setup, Situation};
use crate::command_line::program_name;
use crate::error::Error;
use crate::import::Host;
use crate::tool::Tool;
use crate::tools::TOOLS;

#[derive(Clone)]
pub struct CodingAgent {
    pub tool: &'static Tool,
    pub script: &'static Script,
    /// As the user named it, and then its flags.
    pub words: Vec<String>,
    pub host: Host,
}

impl CodingAgent {
    /// The names of those that can be driven.
    pub fn names() -> Vec<&'static str> {
        TOOLS.iter().filter(|tool| tool.script.is_some()).map(|tool| tool.name).collect()
    }

    /// Splits the text as a shell would.
    pub fn parse(text: &str, host: Host) -> Result<Self, Error> {
        let words = shlex::split(text).ok_or_else(|| Error("--agent has a quote that is never closed".into()))?;
        let name = words.first().map(program_name).unwrap_or_default();
        let known = TOOLS.iter().find_map(|&tool| Some((tool, tool.script.filter(|_| tool.name == name)?)));
        let unknown = || Error(format!("--agent takes one of {}, and then any flags for it", Self::names().join(", ")));
        let (tool, script) = known.ok_or_else(unknown)?;
        Ok(Self { tool, script, words, host })
    }

    fn situation(&self) -> Situation<'_> {
        Situation { host: &self.host, flags: &self.words[1..] }
    }

    pub fn profile(&self) -> Result<Profile, Error> {
        (self.script.profile)(&self.situation())
    }

    pub fn launch(&self, setup: &Setup<'_>) -> Result<Launch, Error> {
        (self.script.launch)(&self.situation(), setup)
    }

    /// Drafts settings that close the gaps, each in the least drastic way that has not been tried.
    /// Returns whether there was any.
    pub fn close(&mut self, gaps: &[Gap]) -> Result<bool, Error> {
        let mut chosen = Vec::new();
        for gap in gaps {
            for changes in (self.script.close)(gap, &self.situation())? {
                let mut is_new = false;
                for change in &changes {
                    let text = self.host.read(&change.file)?.unwrap_or_default();
                    is_new |= change.apply(&text)? != text;
                }
                if is_new {
                    chosen.extend(changes);
                    break;
                }
            }
        }
        for change in &chosen {
            let text = self.host.read(&change.file)?.unwrap_or_default();
            let changed = change.apply(&text)?;
            if changed != text {
                self.host.drafts.insert(change.file.clone(), changed);
            }
        }
        Ok(!chosen.is_empty())
    }
}
