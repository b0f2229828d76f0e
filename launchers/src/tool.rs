//! What a module says of its sandbox or agent.

use boundary_protocol::Worker;
use boundary_protocol::pattern::Name;

use crate::agent::Script;
use crate::error::Error;
use crate::import::{Host, Translation};

pub struct Tool {
    /// As `--agent`, `import` and the `fixes` of a kind name it.
    pub name: &'static str,
    pub programs: &'static [&'static str],
    /// Signs of it in a worker: globs for a line of its `mounts`, and names of its PID 1.
    pub mounts: &'static [&'static str],
    pub processes: &'static [&'static str],
    pub fixes: &'static [Fix<'static>],
    /// What to say of a mishap, if it has words of its own.
    pub hint: fn(Mishap, Words<'_>) -> Option<String>,
    pub import: Option<Import>,
    /// Present for an agent that `--agent` can drive.
    pub script: Option<&'static Script>,
}

impl Tool {
    pub(crate) const PLAIN: Self = Self {
        name: "",
        programs: &[],
        mounts: &[],
        processes: &[],
        fixes: &[],
        hint: |_, _| None,
        import: None,
        script: None,
    };

    pub fn fix(&self, topic: Topic) -> Option<Fix<'static>> {
        self.fixes.iter().copied().find(|fix| fix.topics.contains(&topic))
    }

    pub(crate) fn has_left_signs(&self, worker: &Worker) -> bool {
        let is_mounted = |pattern: Name| worker.mounts.iter().any(|mount| pattern.matches(mount));
        let mut first = worker.processes.iter().filter(|process| process.pid == 1);
        self.mounts.iter().map(|pattern| Name::new(pattern)).any(is_mounted)
            || first.any(|process| self.processes.contains(&process.name.as_str()))
    }
}

#[derive(Clone, Copy)]
pub enum Import {
    /// From the settings that it would use in the working directory.
    Settings(fn(&Host) -> Result<Translation, Error>),
    /// From the name and the text of one file.
    File(fn(&Host, &str, &str) -> Result<Translation, Error>),
}

/// What a fix closes. Fixes for one kind of rule are in that kind's manifest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    /// A mount that is neither a system tree nor the project's.
    Mount,
    /// The mount at `/`, if it is known to be the host's.
    HostRoot,
    Root,
    SharedNetwork,
    Network,
    /// The same, where the spec allows some of it.
    NeededNetwork,
    Proxy,
    SharedProcesses,
    Environment,
    /// A file that can be read, where the rule names a directory above it.
    ReadDirectory,
    Read,
    Write,
    Create,
    Connect,
    /// The same three, by one of an agent's own tools.
    ToolRead,
    ToolWrite,
    ToolFetch,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fix<'a> {
    /// Empty for one from a kind's manifest.
    pub topics: &'static [Topic],
    /// `{mount}` is the mount point, and `{each}` is `each` for every find, joined by `between`.
    /// `{at WORD...}` at its start stands for the lines of a container's definition that set those things.
    pub say: &'a str,
    /// `{word}` is the find and `{directory}` the rule's directory above it, as shell words. `{place}` is the wider of
    /// the two, as a JSON string.
    pub each: &'a str,
    pub between: &'a str,
}

impl Fix<'static> {
    pub(crate) const fn new(topics: &'static [Topic], say: &'static str) -> Self {
        Self { topics, say, each: "", between: "" }
    }

    pub(crate) const fn each(self, each: &'static str, between: &'static str) -> Self {
        Self { each, between, ..self }
    }
}

/// Why a launcher may have brought up no worker, or what it may have left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mishap {
    /// The hint says how to show the worker's binary in the sandbox.
    HidesWorker,
    DropsInput,
    MakesTerminal,
    /// The hint completes "the launcher ...".
    Hangs,
    /// The same, for one that exited with 0.
    Leaves,
    /// Something else may have run in the worker's place.
    RunsOther,
    /// It was ended, and a daemon may hold what it started.
    Outlived,
}

/// A command line, from the tool's own program on.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub program: &'a str,
    pub(crate) all: &'a [String],
}

impl Words<'_> {
    pub(crate) fn has(self, wanted: &str) -> bool {
        self.all.iter().any(|word| word == wanted)
    }

    /// With or without a value.
    pub(crate) fn has_flag(self, flag: &str) -> bool {
        self.all.iter().any(|word| word.starts_with(flag))
    }
}
