//! The host before the run. The kernel records no creator for mounts, interfaces or files, so
//! comparing is all that can be done.

use std::collections::BTreeSet;
use std::path::Path;

use boundary_compiler::Check;
use boundary_host::content::{self, Inventory};
use boundary_host::{Kernel, Miss, Role, Session};
use boundary_protocol::host_config::as_setting;
use boundary_protocol::{Remains, RemainsSearch, RemainsSort, path, pattern};
use serde::{Deserialize, Serialize};

use super::marks::{self, Contents, Marks};
use super::serials::Serials;
use super::writable::Writable;
use super::{projects, sorts};

/// How the entry of the `host-config` list ends that has a whole project walked.
const WALK: &str = "/**/.git";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Baseline(Vec<Watched>);

#[derive(Serialize, Deserialize)]
struct Watched {
    search: RemainsSearch,
    /// The same with `~` and variables expanded, since a re-check runs in another environment.
    pinned: Vec<RemainsSearch>,
    /// An error only in a journal of release 0.1, which kept no marks if it had a doubt.
    before: Result<Marks, String>,
    #[serde(default)]
    serials: Serials,
    #[serde(default)]
    contents: Contents,
    /// For `host-config`, what the host later runs: one inventory for each absolute path.
    #[serde(default)]
    inventories: Vec<(RemainsSearch, Inventory)>,
    /// For a search that walks a project: the files that define the worker's container, wherever they lie.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    definition: Vec<(RemainsSearch, Inventory)>,
    /// For the search that walks the first project: the other places that the worker may write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    writable: Vec<Writable>,
    /// Why `before` may be incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    doubt: Option<String>,
}

/// When the host is compared with its baseline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// A path that was written again counts, even with the same content: that is how a launcher leaves its token.
    EndOfRun,
    /// A path whose old content was put back no longer counts.
    Recheck,
}

/// What one search finds to be new or changed.
pub(super) struct Change {
    pub search: RemainsSearch,
    pub remains: Remains,
    /// The search was complete before the run, and is not now.
    pub is_newly_hidden: bool,
    /// The directories that changed and that git ignores.
    pub ignored: BTreeSet<String>,
}

impl Baseline {
    pub fn take(checks: &[Check], state: &Path, session: &Session) -> Self {
        let searches = checks.iter().flat_map(sorts::lasting_searches);
        Self(searches.map(|search| Watched::take(search, state, session)).collect())
    }

    /// With `suspects`, nothing else counts as changed.
    pub fn changes(&self, occasion: Occasion, suspects: Option<&BTreeSet<String>>) -> Vec<Change> {
        self.0.iter().map(|watched| watched.compare(occasion, suspects)).collect()
    }

    /// Has the check watch the host's `directory`, which its rule calls `project`.
    pub fn move_project(&mut self, check: &Check, project: &str, directory: &str) {
        let own: Vec<RemainsSearch> = sorts::lasting_searches(check).collect();
        for watched in self.0.iter_mut().filter(|watched| own.contains(&watched.search)) {
            watched.move_project(project, directory);
        }
    }

    /// Has a project's walk cover `places` too, which are given by the host's path and by the worker's.
    pub fn add_writable(&mut self, checks: &[Check], places: impl FnOnce() -> Vec<(String, String)>) {
        let denials = checks.iter().filter(|check| projects::project(check).is_some());
        let denied: Vec<RemainsSearch> = denials.flat_map(sorts::lasting_searches).collect();
        let is_walk = |watched: &Watched| {
            let search = &watched.search;
            search.sort() == Some(RemainsSort::HostConfig) && search.pattern.ends_with(WALK) && denied.contains(search)
        };
        let walks = self.0.iter().filter(|watched| is_walk(watched)).flat_map(|watched| &watched.pinned);
        let walked: Vec<String> = walks
            .filter_map(|walk| walk.pattern.strip_suffix(WALK))
            .map(|top| pattern::unescape(top).into_owned())
            .collect();
        let Some(watched) = self.0.iter_mut().find(|watched| is_walk(watched)) else { return };
        let except: Vec<String> = watched.pinned.iter().flat_map(|pinned| pinned.except.clone()).collect();
        watched.writable.clear();
        for (top, name) in places() {
            if !walked.iter().any(|project| project.is_empty() || path::below(&top, project).is_some()) {
                log::debug!(target: "teardown", "watching {top:?} too, which the worker may write");
                let (writable, doubt) = Writable::take(top, name, except.clone());
                watched.writable.push(writable);
                watched.doubt = watched.doubt.take().or(doubt);
            }
        }
    }

    /// For a run whose agent never started. What has changed in a project since then is the user's own work.
    pub fn forget_projects(&mut self) {
        for watched in &mut self.0 {
            watched.inventories.clear();
            watched.definition.clear();
            watched.writable.clear();
        }
    }

    /// Whether not even the first directory of the check's target exists.
    pub fn is_nowhere(&self, check: &Check) -> bool {
        let own: Vec<RemainsSearch> = sorts::lasting_searches(check).collect();
        Kernel::run_setting_doubts_aside("this decides only whether to warn", |kernel| {
            self.0.iter().any(|watched| own.contains(&watched.search) && watched.is_nowhere(kernel))
        })
    }
}

impl Watched {
    fn take(search: RemainsSearch, state: &Path, session: &Session) -> Self {
        let (watched, doubt) = Kernel::run(Role::Teardown, |kernel| {
            let pinned = pin(kernel, &search, state, session);
            let before = marks::take(kernel, &pinned);
            let serials = Serials::of(kernel, search.sort(), before.keys());
            log::debug!(target: "teardown", "baseline of {} {:?}: {} there already", search.what, search.pattern, before.len());
            Self {
                contents: Contents::take(kernel, &pinned, &|_| true),
                inventories: take_inventories(kernel, &pinned),
                definition: take_inventories(kernel, &definition_searches(&pinned, session)),
                search,
                pinned,
                before: Ok(before),
                serials,
                writable: Vec::new(),
                doubt: None,
            }
        });
        Self { doubt, ..watched }
    }

    fn move_project(&mut self, project: &str, directory: &str) {
        let moved =
            |name: &String| path::below(name, project).map(|rest| path::join(&pattern::escape(directory), rest));
        let Some(pattern) = moved(&self.search.pattern) else { return };
        if self.search.sort() != Some(RemainsSort::HostConfig) {
            return;
        }
        log::debug!(target: "teardown", "{:?} is the host's {pattern:?}", self.search.pattern);
        // An exception may be written in either side's names.
        let mut except: Vec<String> = self.pinned.iter().flat_map(|pinned| pinned.except.clone()).collect();
        except.extend(self.search.except.iter().filter_map(moved));
        self.pinned = vec![RemainsSearch { what: self.search.what.clone(), pattern, except }];
        (self.inventories, self.doubt) = Kernel::run(Role::Teardown, |kernel| take_inventories(kernel, &self.pinned));
    }

    fn compare(&self, occasion: Occasion, suspects: Option<&BTreeSet<String>>) -> Change {
        let ((mut items, ignored), doubt) = match &self.before {
            Ok(before) => Kernel::run(Role::Teardown, |kernel| self.changed_since(kernel, before, occasion)),
            Err(cause) => ((Vec::new(), BTreeSet::new()), Some(cause.clone())),
        };
        if let Some(suspects) = suspects {
            items.retain(|item| suspects.contains(as_setting(item).map_or(item.as_str(), |(file, _)| file)));
        }
        let is_newly_hidden = self.before.is_ok() && self.doubt.is_none() && doubt.is_some();
        let doubt = doubt.or_else(|| self.doubt.clone());
        Change { search: self.search.clone(), remains: Remains { items, doubt }, is_newly_hidden, ignored }
    }

    /// What counts as changed, and the ignored directories that changed.
    fn changed_since(&self, kernel: &Kernel, before: &Marks, occasion: Occasion) -> (Vec<String>, BTreeSet<String>) {
        let now = marks::take(kernel, &self.pinned);
        let serials = Serials::of(kernel, self.search.sort(), now.keys());
        let mut changed = Vec::new();
        for (name, found) in now {
            let is_as_before = before.get(&name).is_some_and(|old| found.is_subset(old));
            if !is_as_before || serials.shows_remade(&name, &self.serials) {
                changed.push(name);
            }
        }
        if occasion == Occasion::Recheck && !changed.is_empty() {
            self.contents.remove_restored(kernel, &self.pinned, &mut changed);
        }
        let (mut planted, mut ignored) = (BTreeSet::<String>::new(), BTreeSet::<String>::new());
        let mut compare = |now: Inventory, old: &Inventory| {
            planted.extend(now.planted_since(old));
            ignored.extend(now.ignored);
        };
        for (search, old) in self.inventories.iter().chain(&self.definition) {
            compare(content::inventory(kernel, &search.pattern, &search.except, Some(old)), old);
        }
        for writable in &self.writable {
            compare(writable.look(kernel, Some(&writable.before)), &writable.before);
        }
        changed.extend(planted);
        (changed, ignored)
    }

    fn is_nowhere(&self, kernel: &Kernel) -> bool {
        let is_of_paths = self.search.sort() != Some(RemainsSort::Interface);
        is_of_paths && self.pinned.iter().all(|pinned| lacks_first_directory(kernel, &pinned.pattern))
    }
}

fn take_inventories(kernel: &Kernel, searches: &[RemainsSearch]) -> Vec<(RemainsSearch, Inventory)> {
    let wanted = searches.iter().filter(|search| search.sort() == Some(RemainsSort::HostConfig));
    wanted.map(|search| (search.clone(), content::inventory(kernel, &search.pattern, &search.except, None))).collect()
}

fn definition_searches(pinned: &[RemainsSearch], session: &Session) -> Vec<RemainsSearch> {
    let Some(walk) = pinned.iter().find(|search| search.pattern.ends_with(WALK)) else { return Vec::new() };
    let files = session.own_files.get("boundary.definition").into_iter().flatten();
    files.map(|file| RemainsSearch { pattern: pattern::escape(file), ..walk.clone() }).collect()
}

fn lacks_first_directory(kernel: &Kernel, target: &str) -> bool {
    let Some(first) = path::components(pattern::base(target)).next() else { return false };
    kernel.status(&path::join("/", &pattern::unescape(first))).is_err_and(Miss::is_absent)
}

/// The searches of absolute paths that `search` stands for. They leave out boundary's own journals in `state`.
fn pin(kernel: &Kernel, search: &RemainsSearch, state: &Path, session: &Session) -> Vec<RemainsSearch> {
    if search.sort() == Some(RemainsSort::Interface) {
        return vec![search.clone()];
    }
    let roots = if search.pattern.starts_with('~') {
        session.roots(kernel)
    } else {
        kernel.setting_doubts_aside("the target does not depend on any home", |kernel| session.roots(kernel))
    };
    let mut except = roots.expand_exceptions(kernel, &search.except);
    let state = pattern::escape(&path::from_bytes(state.as_os_str().as_encoded_bytes()));
    except.push(path::join(&state, "runs"));
    // A drill keeps its journal beside the others.
    except.push(path::join(&state, "drill-*"));
    let patterns = roots.expand(kernel, &search.pattern).into_iter();
    patterns.map(|pattern| RemainsSearch { what: search.what.clone(), pattern, except: except.clone() }).collect()
}
