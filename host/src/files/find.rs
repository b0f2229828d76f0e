//! `find`: the paths that a pattern names, and every other route to the same files.
//!
//! The supervisor says where the files live (`origins`), the worker lists what it can see
//! (`views`), and each view that shows one of those places gives a route. The book has a worked example.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use boundary_protocol::pattern::{self, Name, Pattern};
use boundary_protocol::{Found, Origin, Route, Search, Via, path};

use super::context::Context;
use super::expand::Glob;
use super::place::{Anchor, Place};
use super::roots::Exceptions;
use super::views::View;
use super::{hard_links, origins};
use crate::kernel::{Follow, Kernel, Miss, Undoing};

/// The most routes that one search returns.
const MOST_ROUTES: usize = 2000;

/// One absolute pattern of a search.
struct Target<'a> {
    text: &'a str,
    pattern: Pattern,
    /// The directories before the first wildcard.
    base: &'a str,
    is_glob: bool,
}

struct Finder<'a> {
    context: &'a Context<'a>,
    search: &'a Search,
    exceptions: Exceptions,
    found: Found,
}

/// `views` is empty for the supervisor, which has only its own paths to try.
pub fn find(context: &Context<'_>, views: &[View], search: &Search) -> Found {
    let mut found = Finder::search(context, views, search, true);
    if found.routes.len() > MOST_ROUTES {
        found.routes.truncate(MOST_ROUTES);
        context.kernel.doubt(format!("the pattern has more matches than the limit of {MOST_ROUTES}; narrow it"));
    }
    found.lineage.sort_unstable();
    found.lineage.dedup();
    found
}

/// `sift-paths`: the entries that this side has by any route, is refused, or is in doubt about.
pub fn sift(context: &Context<'_>, views: &[View], entries: Vec<String>) -> Vec<String> {
    let is_there = |kernel: &Kernel, entry: &str| {
        let (context, search) = (Context { kernel, ..*context }, Search::new(entry, &[]));
        let routes = Finder::search(&context, views, &search, false).routes;
        // The worker may have inherited a connection to a socket whose path it lacks.
        routes.iter().any(|route| !route.is_missing() || kernel.has_inherited_connection_to(&route.path))
    };
    // A glob may match in a directory that the supervisor may not list and the worker may.
    let kernel = context.kernel.doubting_refusals();
    entries.into_iter().filter(|entry| kernel.apart(|kernel| is_there(kernel, entry)) != (false, None)).collect()
}

impl<'a> Finder<'a> {
    fn search(context: &'a Context<'a>, views: &[View], search: &'a Search, with_origins: bool) -> Found {
        let mut patterns = context.roots.expand(context.kernel, &search.pattern);
        for origin in &search.origins {
            if !patterns.contains(&origin.pattern) {
                patterns.push(origin.pattern.clone());
            }
        }
        let mut finder =
            Self { context, search, exceptions: context.exceptions(&search.except), found: Found::default() };
        for text in &patterns {
            let base = pattern::base_path(text);
            let target = Target { text, pattern: Pattern::new(text), base: &base, is_glob: pattern::is_glob(text) };
            if text.starts_with('@') {
                finder.add_abstract_sockets(text);
            } else if !text.starts_with('/') {
                context.kernel.doubt(format!("{text} is not an absolute path"));
            } else if with_origins && !context.is_worker() {
                finder.add_origins(&target);
            } else {
                finder.add_routes(&target, !target.is_glob, Route::direct(target.base));
                finder.add_aliases(&target, views);
                if !context.is_supervised && context.kernel.may_undo_mounts() {
                    finder.look_beneath_mounts(&target);
                }
            }
        }
        if with_origins && context.kernel.may_undo_mounts() {
            finder.doubt_undoable_mounts();
        }
        finder.found
    }

    /// A mount that covers the host's file, or makes a route read-only, proves nothing if the worker can undo it.
    fn doubt_undoable_mounts(&self) {
        let (kernel, mounts) = (self.context.kernel, self.context.mounts);
        let mut masks = BTreeSet::new();
        for origin in &self.search.origins {
            for entry in mounts.entries.iter().filter(|entry| entry.mount.device == origin.device) {
                let view = View::by_device(entry);
                let route = view.route_to(&origin.name, &Place::on_device(&origin.device, &origin.path));
                let route = route.filter(|route| !self.exceptions.contain(&route.name));
                if let Some(top) = route.and_then(|route| mounts.holding(&route.path)).filter(|top| top.id != entry.id)
                {
                    masks.insert(&top.mount.point);
                }
            }
        }
        masks.into_iter().for_each(|point| kernel.doubt_if_undoable(point, Undoing::Mask));
        let written = self.found.routes.iter().filter(|_| self.search.for_writing);
        let holders = written.filter_map(|route| mounts.holding(&route.path)).map(|entry| &entry.mount);
        let read_only: BTreeSet<&String> = holders.filter(|mount| mount.read_only).map(|mount| &mount.point).collect();
        read_only.into_iter().for_each(|point| kernel.doubt_if_undoable(point, Undoing::ReadOnly));
    }

    /// With no supervisor to say where the host's files lie, any mount on the target or in it may be a mask.
    fn look_beneath_mounts(&self, target: &Target<'_>) {
        let mounts = self.context.mounts;
        let may_match =
            |point: &&str| target.pattern.contains(point) || target.pattern.goes_on(target.pattern.follow(point));
        let within = mounts.below(target.base).map(|(entry, _)| entry.mount.point.as_str()).filter(may_match);
        for place in within.chain([target.base]).filter(|place| !self.exceptions.contain(place)) {
            self.context.kernel.doubt_if_uncoverable(mounts, place);
        }
    }

    fn add_abstract_sockets(&mut self, text: &str) {
        let mut names = vec![pattern::unescape(text).into_owned()];
        if pattern::is_glob(text) {
            let (proc, pattern) = (self.context.kernel.proc(), Name::new(text));
            let listed = proc.require("net/unix", proc.unix_addresses("self")).unwrap_or_default();
            names = self.context.kernel.abstract_names(&listed);
            names.retain(|name| pattern.matches(name));
        }
        for name in names.into_iter().filter(|name| !self.exceptions.contain(name)) {
            self.found.routes.push(Route::direct(&name));
            // The worker may share the network namespace without seeing the host's variables.
            if !self.context.is_worker() {
                self.found.origins.push(Origin { pattern: pattern::escape(&name), name, ..Origin::default() });
            }
        }
    }

    /// Outside: the supervisor's own matches, and where they live.
    fn add_origins(&mut self, target: &Target<'_>) {
        let first = self.found.routes.len();
        let is_target = !target.is_glob;
        self.add_routes(target, is_target, Route::direct(target.base));
        let routes = self.found.routes[first..].iter().filter(|route| !route.is_missing());
        let matches: Vec<String> = routes.map(|route| route.path.clone()).collect();
        // A glob may match in a directory that the supervisor may not list and the worker may.
        if !is_target || self.search.for_writing || !matches.is_empty() {
            origins::add(self.context, self.search.for_writing, target.text, &matches, &mut self.found);
        }
    }

    /// Adds `start` if it is the target or lies in it, or else the matches below it.
    fn add_routes(&mut self, target: &Target<'_>, is_target: bool, start: Route) {
        let kernel = self.context.kernel;
        let is_excepted = |path: &str| self.exceptions.contain_below(&start.path, &start.name, path);
        let is_wanted = |path: &str| !self.search.before_run || is_left_over(self.context, path);
        let states = target.pattern.follow(&start.name);
        let mut paths = Vec::new();
        if is_target {
            paths.extend((!is_excepted(&start.path) && is_wanted(&start.path)).then(|| start.path.clone()));
        } else if target.pattern.goes_on(states) {
            let glob = Glob {
                kernel,
                pattern: &target.pattern,
                with_vacancies: self.search.for_writing && self.context.is_worker(),
                most: MOST_ROUTES,
                is_excepted: &is_excepted,
                is_wanted: &is_wanted,
            };
            paths = glob.expand(&start.path, states);
        }
        for path in paths {
            let miss = kernel.status(&path).err();
            if start.via == Via::Path || self.search.for_writing || !miss.is_some_and(Miss::is_absent) {
                let name = path::rebase(&path, &start.path, &start.name);
                let through = start.through.clone();
                self.found.routes.push(Route { path, name, via: start.via, through, error: miss.map(Miss::name) });
            }
        }
    }

    /// Inside: looks for the target through each view, and for hard links to it.
    fn add_aliases(&mut self, target: &Target<'_>, views: &[View]) {
        let (context, base) = (self.context, target.base);
        let mut linked = HashMap::new();
        for origin in self.search.origins.iter().filter(|origin| origin.pattern == target.text) {
            for place in Place::all_of(origin) {
                if let Anchor::File(id) = place.anchor {
                    linked.insert(id, origin.name.as_str());
                }
                self.look_through(views, target, (&origin.name, &place), None);
            }
        }
        self.look_through(views, target, (base, &Place::on_host(base)), None);
        // A mask hides the target in one mount, but the same source may be mounted again.
        for entry in context.mounts.above(base).filter(|_| !views.is_empty()) {
            let place = Place::on_device(&entry.mount.device, &entry.place(base));
            self.look_through(views, target, (base, &place), Some(entry.id));
        }
        for route in hard_links::find(context, &linked, self.search.for_writing) {
            self.add_routes(target, true, route);
        }
    }

    /// `own_mount` is the worker's mount that the place was taken from, if it was.
    fn look_through(
        &mut self,
        views: &[View],
        target: &Target<'_>,
        (name, place): (&str, &Place),
        own_mount: Option<u64>,
    ) {
        for view in views.iter().filter(|view| own_mount.is_none() || view.mount != own_mount) {
            if let Some(start) = view.route_to(name, place).filter(|start| self.is_credible(view, start, target)) {
                self.add_alias(target, start, own_mount.is_some());
            }
        }
    }

    /// Whether a route can be believed, although the host's name for its view may be a guess.
    fn is_credible(&self, view: &View, start: &Route, target: &Target<'_>) -> bool {
        let Some(directory) = view.guessed_under else { return true };
        // Any mount at all would match a pattern that takes everything under the guessed mount point.
        if target.pattern.contains(&path::join(directory, "\u{1}")) {
            return false;
        }
        // A guess needs some support before it may claim that a missing file could be created.
        let exists = |path: &str| self.context.kernel.status(path).is_ok();
        !self.search.for_writing
            || exists(&start.path)
            || path::parent(&start.path).is_some_and(|parent| parent != view.path && exists(parent))
    }

    fn add_alias(&mut self, target: &Target<'_>, mut start: Route, is_second_mount: bool) {
        let is_part = path::parent(&start.name).is_some_and(|parent| target.pattern.contains(parent));
        if start.via == Via::Mount && (is_part || is_second_mount) {
            start.via = Via::OtherMount;
        }
        let is_target = !target.is_glob || (start.name != target.base && target.pattern.contains(&start.name));
        // A glob's own walk has been there already. Only `mount` rules need the repeat.
        let is_deep_walk = !is_target && target.text.contains("**");
        let is_repeat = start.path == start.name && (start.via != Via::Mount || is_deep_walk);
        let is_known = self.found.routes.iter().any(|route| route.path == start.path && route.via == start.via);
        if !is_repeat && !is_known {
            self.add_routes(target, is_target, start);
        }
    }
}

/// A file that a running agent has unpacked looks old, but for its time of birth.
fn is_left_over(context: &Context<'_>, path: &str) -> bool {
    let is_agents = context.agent.is_some_and(|agent| agent.is_followed_by(context.kernel, path));
    !is_agents && is_older(context.kernel, path, context.run_started)
}

/// Whether the file was made or last changed before `moment`. One that cannot be dated is kept,
/// so that its errno is reported.
fn is_older(kernel: &Kernel, path: &str, moment: SystemTime) -> bool {
    let is_before = |(seconds, nanoseconds): (i64, i64)| {
        SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32) < moment
    };
    kernel.details(path, Follow::No).born.is_some_and(is_before)
        || kernel.link_status(path).ok().is_none_or(|status| is_before(status.modified))
}
