//! What a look at a project finds. It is kept in the run journal.

use std::collections::{BTreeMap, BTreeSet};

use boundary_protocol::host_config::setting_item;
use serde::{Deserialize, Serialize};

use super::writes::Start;

/// The most settings that are named for one file.
const MOST_SETTINGS: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// The marks of each file. A file that gains one has changed.
    pub(super) marks: BTreeMap<String, BTreeSet<String>>,
    /// Where they were looked for. A link or a setting led to some of these, and a run may change that too.
    pub(super) places: BTreeSet<Place>,
    /// False in a journal of release 0.2, which must be compared with the marks that that release took.
    #[serde(default)]
    pub(super) is_current: bool,
    /// For each project that was walked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) starts: BTreeMap<String, Start>,
    /// The name of the setting behind a mark.
    #[serde(skip)]
    pub(super) settings: BTreeMap<String, String>,
    /// After a run: the directories that it changed and that git ignores.
    #[serde(skip)]
    pub ignored: BTreeSet<String>,
}

impl Inventory {
    pub(super) fn has_mark(&self, file: &str, mark: &str) -> bool {
        self.marks.get(file).is_some_and(|marks| marks.contains(mark))
    }

    /// The files that are new or changed, each followed by the settings that made it so.
    pub fn planted_since(&self, before: &Self) -> Vec<String> {
        let mut planted = Vec::new();
        for (name, marks) in &self.marks {
            let gained: Vec<&String> = marks.iter().filter(|mark| !before.has_mark(name, mark)).collect();
            if !gained.is_empty() {
                planted.push(name.clone());
            }
            let settings: BTreeSet<&String> = gained.into_iter().filter_map(|mark| self.settings.get(mark)).collect();
            planted.extend(settings.into_iter().take(MOST_SETTINGS).map(|setting| setting_item(name, setting)));
        }
        planted
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub reading: Reading,
}

/// Which part of a place counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading {
    /// The file, or every file in the directory.
    Tree,
    /// The same without the samples that `git init` copies in.
    Hooks,
    /// Only the files that are named as hooks are, in a directory that holds other things too.
    HookNames,
    /// Only the settings that run or load something, and the files that they include.
    GitConfig,
    /// Only the commands that `git rebase --continue` would run.
    RebaseSteps,
    /// Only the name of a merge strategy that is not git's own.
    Strategy,
    /// Only the MCP servers, in the file in which Claude Code also keeps its state.
    McpServers,
    /// Only the `.pth` files that run code when Python starts, in a directory of packages.
    PathFiles,
}
