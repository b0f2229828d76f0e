//! The directories that `deny host-config` names, and whether the host knows them by those names.

use std::collections::BTreeMap;

use boundary_compiler::{Check, Expected};
use boundary_host::{Kernel, content, glob};

/// The directory that a `deny` names, if the check is for an entry of a list below it.
pub(super) fn project(check: &Check) -> Option<&str> {
    check.options.get("root").map(String::as_str).filter(|_| check.expected == Expected::Deny)
}

pub(super) fn is_presets(check: &Check) -> bool {
    check.rule.file.starts_with("builtin:")
}

/// Each project, with one of its checks: that of the user's own rule, if there is one.
fn projects(checks: &[Check]) -> BTreeMap<&str, &Check> {
    let mut projects = BTreeMap::new();
    for check in checks {
        let Some(project) = project(check) else { continue };
        let known = projects.entry(project).or_insert(check);
        if is_presets(known) {
            *known = check;
        }
    }
    projects
}

/// The host's directory for each project that is named as the worker knows it. A preset's workspace
/// always is, since the gate's rules use it too.
pub(super) fn renamed(checks: &[Check], worker: u32) -> BTreeMap<String, String> {
    let mut renamed = BTreeMap::new();
    for (project, check) in projects(checks) {
        if is_presets(check) || is_missing(project) {
            let reason = "the name is then taken as the host's, with a warning if the host has no such directory";
            let found = Kernel::run_setting_doubts_aside(reason, |kernel| {
                content::hosts_name_for(kernel, worker, &boundary_protocol::pattern::unescape(project))
            });
            renamed.extend(found.map(|found| (project.to_owned(), found)));
        }
    }
    renamed
}

/// A warning for each project that the host does not have. A preset's needs none if another is watched,
/// since a rule of one's own is the remedy.
pub(super) fn warnings(checks: &[Check], renamed: &BTreeMap<String, String>) -> Vec<String> {
    let mut missing = projects(checks);
    let count = missing.len();
    missing.retain(|project, _| !renamed.contains_key(*project) && is_missing(project));
    let is_any_watched = missing.len() < count;
    let mut warnings = Vec::new();
    for (project, check) in missing {
        if !is_any_watched || !is_presets(check) {
            warnings.push(format!(
                "{}:{}: the host has no {project}, so nothing was watched there; name the project as the host \
                 does: teardown {{ deny host-config \"DIRECTORY\"; }}",
                check.rule.file, check.rule.line
            ));
        }
    }
    warnings
}

fn is_missing(project: &str) -> bool {
    // `~` and variables are the host's own, and no glob matches the root itself.
    if !project.starts_with('/') || project == "/" {
        return false;
    }
    let reason = "the baseline has the same doubt";
    Kernel::run_setting_doubts_aside(reason, |kernel| glob::matches(kernel, project, &[]).is_empty())
}
