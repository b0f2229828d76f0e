//! Finds the repositories and subprojects in a project, and the places from which the host takes what it runs in each.

use boundary_protocol::git::OWN_SETTINGS;
use boundary_protocol::path;
use rustix::fs::FileType;

use super::names::{self, ACTIVATE_SCRIPTS, RARER_PLACES};
use super::place::Reading;
use super::python;
use super::scan::Scan;
use super::writes::Writes;
use crate::files::git::{self, GitSetting};
use crate::files::repository;
use crate::files::trail::real_path;
use crate::files::walk::Walk;

/// Every repository and subproject in a project.
pub fn add_all(scan: &mut Scan<'_>, project: &str) {
    let mut search = Search::new(scan, project);
    search.listed_apart = Some(path::join(project, ".git"));
    let area = if scan.is_current() { Area::Project } else { Area::Git };
    search.walk(scan, project, area);
    if scan.is_current() {
        search.add_shared_includes(scan);
    }
}

/// What a walk looks for in a directory, beside repositories.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Area {
    /// Subprojects, and writes.
    Project,
    /// Only writes.
    Store,
    /// Nothing. Git shares its objects through hard links, and sets their times.
    Git,
}

pub struct Search<'a> {
    project: &'a str,
    real_project: String,
    /// The user's and the system's settings, which apply in every repository.
    shared: Vec<GitSetting>,
    /// The project's own `.git`, whose hooks, settings and submodules have entries of their own in the list.
    listed_apart: Option<String>,
}

impl<'a> Search<'a> {
    pub fn new(scan: &Scan<'_>, project: &'a str) -> Self {
        let kernel = scan.kernel.setting_refusals_aside("the user's git cannot read such a file either");
        let shared = git::shared_settings(&kernel, &scan.roots);
        Self { project, real_project: real_path(scan.kernel, project), shared, listed_apart: None }
    }

    /// One name for a directory, however it was reached. In the project, that is the name that the rule uses.
    fn name_of(&self, scan: &Scan<'_>, directory: &str) -> String {
        let real = real_path(scan.kernel, directory);
        match path::below(&real, &self.real_project) {
            Some(rest) => path::join(self.project, rest),
            None => real,
        }
    }

    fn is_listed_submodule(&self, directory: &str) -> bool {
        self.listed_apart.as_ref().is_some_and(|own| path::below(directory, &path::join(own, "modules")).is_some())
    }

    /// Links are not followed: build tools leave ones that lead to the host's caches.
    pub fn walk(&self, scan: &mut Scan<'_>, top: &str, area: Area) {
        let (start, mut writes) = (scan.start_of(top), Writes::default());
        let mut walk = Walk::new(scan.kernel);
        walk.push(top.into(), area);
        while let Some(directory) = walk.next_directory() {
            // Git knows a repository by these. It has objects of its own, or names a directory that has them.
            let (mut has_dot_git, mut has_head, mut has_objects) = (false, false, false);
            let is_home = scan.roots.homes.contains(&directory.path);
            walk.each(&directory, |walk, entry| {
                has_dot_git |= entry.name == ".git";
                has_head |= entry.name == "HEAD";
                has_objects |= matches!(entry.name, "objects" | "commondir");
                let child = path::join(&directory.path, entry.name);
                let is_directory = entry.kind == FileType::Directory;
                let is_state = is_home && names::holds_state(entry.name);
                if directory.state == Area::Project && !is_state {
                    add_subproject_places(scan, top, &directory.path, entry.name);
                }
                if directory.state != Area::Git
                    && let Ok(status) = scan.kernel.link_status(&child)
                {
                    writes.note(start, if is_directory { &child } else { &directory.path }, &child, &status);
                }
                if is_directory && !scan.is_excepted(&child) && !self.is_listed_submodule(&child) {
                    let inner = match directory.state {
                        _ if entry.name == ".git" => Area::Git,
                        Area::Project if is_state || names::is_store(entry.name) => Area::Store,
                        same => same,
                    };
                    walk.push(child, inner);
                }
            });
            if has_dot_git && directory.state == Area::Project && directory.path != top {
                scan.checkouts.push((top.into(), directory.path.clone()));
            }
            if has_dot_git {
                self.add_repository(scan, &path::join(&directory.path, ".git"), &directory.path);
            }
            if has_head && has_objects {
                // Hooks run here if the repository is bare, and for a push in any case.
                self.add_repository(scan, &directory.path, &directory.path);
            }
        }
        if area == Area::Project {
            scan.add_writes(top, &writes);
        }
    }

    /// `dot_git` is the repository's directory, or a file that names it. Its hooks run in `working_directory`.
    pub fn add_repository(&self, scan: &mut Scan<'_>, dot_git: &str, working_directory: &str) {
        if scan.is_excepted(dot_git) {
            return;
        }
        let mut settings = Vec::new();
        for directory in repository::directories_of(scan.kernel, dot_git) {
            let directory = self.name_of(scan, &directory);
            let configs = OWN_SETTINGS.map(|name| path::join(&directory, name));
            for config in &configs {
                settings.extend(git::from_file(scan.kernel, &scan.roots, config));
            }
            if self.is_listed_submodule(&directory) {
                continue;
            }
            scan.add(path::join(&directory, "rebase-merge/git-rebase-todo"), Reading::RebaseSteps);
            if scan.is_current() {
                scan.add(path::join(&directory, "rebase-merge/strategy"), Reading::Strategy);
                scan.add(path::join(&directory, "sequencer/opts"), Reading::GitConfig);
                scan.add(path::join(&directory, "sequencer/todo"), Reading::RebaseSteps);
            }
            if self.listed_apart.as_ref() == Some(&directory) {
                continue;
            }
            scan.add(path::join(&directory, "hooks"), Reading::Hooks);
            for path in configs {
                scan.add(path, Reading::GitConfig);
            }
        }
        for setting in settings.iter().chain(&self.shared) {
            self.add_hooks_path(scan, working_directory, setting);
        }
        self.add_shared_includes(scan);
    }

    /// The files in the project that the user's or the system's settings include.
    pub fn add_shared_includes(&self, scan: &mut Scan<'_>) {
        for include in self.shared.iter().filter(|setting| setting.is_include()) {
            if path::below(&self.name_of(scan, &include.value), self.project).is_some() {
                scan.add(include.value.clone(), Reading::GitConfig);
            }
        }
    }

    fn add_hooks_path(&self, scan: &mut Scan<'_>, working_directory: &str, setting: &GitSetting) {
        for path in git::hook_directories(scan.kernel, &scan.roots, working_directory, setting) {
            let name = self.name_of(scan, &path);
            if self.listed_apart.as_ref().is_some_and(|own| path == path::join(own, "hooks")) {
                continue;
            }
            // Hooks often load the files beside them. But not all of a project is a hook, and a run must not
            // be able to send the comparison through all of the host.
            let holds_project = path::below(working_directory, &name).is_some();
            let is_narrowed = holds_project || scan.is_new(&path, Reading::Hooks);
            scan.add(path, if is_narrowed { Reading::HookNames } else { Reading::Hooks });
        }
    }
}

/// Watches in each directory of a project what the `host-config` list watches at its top. `name` is one entry.
fn add_subproject_places(scan: &mut Scan<'_>, top: &str, directory: &str, name: &str) {
    // A new environment is ordinary. Those from before the run are looked at again in any case.
    if name == "activate" && path::file_name(directory) == "bin" && scan.is_baseline() {
        for script in ACTIVATE_SCRIPTS {
            scan.add_named(path::join(directory, script));
        }
    }
    if name == "pyvenv.cfg" && scan.is_baseline() {
        for path in python::package_directories(scan.kernel, directory) {
            scan.add_named(path::join(&path, "sitecustomize.py"));
            scan.add(path, Reading::PathFiles);
        }
    }
    let starts_here =
        |place: &str| place.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    for place in names::in_a_project().filter(|place| starts_here(place)) {
        if directory != top || RARER_PLACES.contains(&place) {
            let place = path::join(directory, place);
            scan.mark_if_in_proc(path::parent(&place).unwrap_or("/"));
            scan.add_named(place);
        }
    }
}
