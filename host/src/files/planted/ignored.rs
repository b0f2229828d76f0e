//! The directories that git ignores, whose changes no diff shows.

use std::collections::{BTreeSet, HashMap};

use boundary_protocol::path;
use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use gix_ignore::search::Ignore;

use crate::kernel::Kernel;

/// The outermost ignored directory around each of `changed`, which lie in `project`.
pub fn among(kernel: &Kernel, project: &str, changed: &BTreeSet<String>) -> BTreeSet<String> {
    let mut rules: HashMap<String, Search> = HashMap::new();
    let mut ignored = BTreeSet::new();
    for directory in changed {
        let mut above: Vec<String> = Vec::new();
        let mut current = project.to_owned();
        for name in path::components(path::below(directory, project).unwrap_or_default()) {
            rules.entry(current.clone()).or_insert_with(|| rules_in(kernel, &current));
            above.push(current.clone());
            current = path::join(&current, name);
            // The nearest file that has a matching line decides.
            if above.iter().rev().find_map(|base| verdict(&rules[base], path::below(&current, base)?)) == Some(true) {
                ignored.insert(current);
                break;
            }
        }
    }
    ignored
}

fn rules_in(kernel: &Kernel, directory: &str) -> Search {
    let mut search = Search::default();
    for name in [".git/info/exclude", ".gitignore"] {
        let text = kernel.read_text(&path::join(directory, name)).unwrap_or_default();
        // Without a root there is no path to convert, which is all that can fail.
        search.add_patterns_buffer(&path::to_bytes(&text), name, None, Ignore::default()).ok();
    }
    search
}

fn verdict(rules: &Search, relative: &str) -> Option<bool> {
    let bytes = path::to_bytes(relative);
    let bytes: &[u8] = &bytes;
    let found = rules.pattern_matching_relative_path(bytes.into(), Some(true), Case::Sensitive)?;
    Some(!found.pattern.is_negative())
}
