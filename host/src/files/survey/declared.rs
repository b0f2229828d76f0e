//! The spec's `allow` rules, as paths on the host.

use boundary_protocol::pattern::{self, Name, Pattern};
use boundary_protocol::{Via, path};
use rustix::fs::FileType;

use super::trees::{Tree, Trees};
use crate::files::context::Context;
use crate::files::ownership;
use crate::files::roots::with_real_paths;
use crate::files::trail::Trail;
use crate::kernel::is_windows_home;

#[derive(Default)]
pub struct Declared {
    /// The host's paths for what the rules name.
    on_host: Vec<Pattern>,
    /// Rules that lie in a nameless tree, with its path. No rule above such a tree covers it.
    in_nameless: Vec<(String, Pattern)>,
    /// Rules that name one of the worker's own directories. They cover the host's files there only
    /// where the host has those under the same path.
    by_same_path: Vec<Pattern>,
    abstract_sockets: Vec<Name>,
}

impl Declared {
    pub fn new(context: &Context<'_>, trees: &Trees<'_>, allowed: &[String]) -> Self {
        let mut declared = Self::default();
        for rule in allowed {
            for expanded in context.roots.expand_exceptions(context.kernel, std::slice::from_ref(rule)) {
                // `~` makes a `deny` look into Windows's homes too, but must not open them.
                if !(rule.starts_with('~') && is_in_windows_home(context, &expanded)) {
                    declared.add(context, trees, &expanded, rule.starts_with("$PWD"));
                }
            }
        }
        declared
    }

    fn add(&mut self, context: &Context<'_>, trees: &Trees<'_>, text: &str, is_working_directory: bool) {
        if text.starts_with('@') {
            return self.abstract_sockets.push(Name::new(text));
        }
        let base = pattern::base(text);
        let trail = Trail::follow(context.kernel, &pattern::unescape(base));
        let mut links = trail.entries.iter().filter(|(_, status)| status.kind == FileType::Symlink);
        if links.any(|(link, _)| could_repoint(context, trees, link)) {
            return;
        }
        let real = trail.real();
        let exists = context.kernel.status(&real).is_ok();
        let in_worker = path::rebase(text, base, &pattern::escape(&real));
        let holder = trees.holding(&real).filter(|_| exists);
        // Starting the agent in the wrong directory must not declare everything.
        let holds_home = |name: String| {
            let homes = with_real_paths(context.kernel, &context.roots.hosts_homes);
            is_windows_home(&name) || homes.iter().any(|home| path::below(home, &name).is_some())
        };
        if is_working_directory && holder.map(|tree| tree.name_of(&real)).is_some_and(holds_home) {
            return;
        }
        if let Some(tree) = holder.filter(|tree| tree.is_nameless) {
            self.in_nameless.push((tree.path.clone(), Pattern::new(&in_worker)));
        }
        match holder.map(|tree| tree.name_of(&real)) {
            Some(name) => self.on_host.push(Pattern::new(&path::rebase(text, base, &pattern::escape(&name)))),
            None if is_working_directory => {}
            None if exists => self.by_same_path.push(Pattern::new(&in_worker)),
            // The worker has no such path, so the rule uses the host's.
            None => self.on_host.push(Pattern::new(text)),
        }
    }

    pub fn covers(&self, tree: &Tree, path: &str) -> bool {
        if tree.is_nameless {
            return self.in_nameless.iter().any(|(top, pattern)| *top == tree.path && pattern.contains(path));
        }
        if self.on_host.is_empty() && self.by_same_path.is_empty() {
            return false;
        }
        let name = tree.name_of(path);
        let has_same_path = tree.via == Via::Mount && (name == path || tree.is_runtimes);
        self.on_host.iter().any(|pattern| pattern.contains(&name))
            || (has_same_path && self.by_same_path.iter().any(|pattern| pattern.contains(path)))
    }

    pub fn covers_abstract(&self, address: &str) -> bool {
        self.abstract_sockets.iter().any(|name| name.matches(address) || name.matches(address.trim_end_matches('\0')))
    }
}

/// Whether an earlier run could have left the link: the worker can write a directory of the host's that holds it.
fn could_repoint(context: &Context<'_>, trees: &Trees<'_>, link: &str) -> bool {
    let Some(tree) = trees.holding(link).filter(|tree| !tree.is_frozen && !tree.is_runtimes) else { return false };
    let mut above = path::ancestors(link).skip(1).take_while(|directory| path::below(directory, &tree.path).is_some());
    above.any(|directory| {
        let (_, result) = context.kernel.try_creating_in(directory);
        result.is_ok() || ownership::blocks_writing(context.kernel, directory, result).is_some()
    })
}

/// Unless that is the worker's own `$HOME`.
fn is_in_windows_home(context: &Context<'_>, pattern: &str) -> bool {
    let home = path::ancestors(pattern).find(|above| is_windows_home(above));
    home.is_some_and(|home| context.kernel.variable("HOME").as_deref() != Some(home))
}
