//! Finds a repository's directories as git does.

use boundary_protocol::path;

use super::trail::real_path;
use super::walk::{self, Step};
use crate::kernel::Kernel;

/// `value`, which git takes to be relative to `directory`, as an absolute path.
pub fn relative_to(kernel: &Kernel, directory: &str, value: &str) -> String {
    let joined = if value.starts_with('/') { value.into() } else { path::join(directory, value) };
    if joined.contains("..") { real_path(kernel, &joined) } else { path::tidy(&joined) }
}

/// The directory that `PROJECT/.git` is or names, then the one that it shares with other worktrees.
pub fn directories_of(kernel: &Kernel, dot_git: &str) -> Vec<String> {
    let project = path::parent(dot_git).unwrap_or("/");
    // In a linked worktree or a submodule, `.git` is a file that names the real directory.
    let own = match kernel.read_text(dot_git).unwrap_or_default().strip_prefix("gitdir: ") {
        Some(named) => relative_to(kernel, project, pointer(named)),
        None => dot_git.into(),
    };
    let common = kernel.read_text(&path::join(&own, "commondir")).unwrap_or_default();
    let common = (!common.is_empty()).then(|| relative_to(kernel, &own, pointer(&common)));
    std::iter::once(own).chain(common).collect()
}

/// Git drops only the line ends at the very end, so a name may hold spaces and newlines. A NUL ends it.
fn pointer(text: &str) -> &str {
    text.trim_end_matches(['\r', '\n']).split('\0').next().unwrap_or_default()
}

/// The directories of the repository that `$GIT_DIR` names, of the one that the working directory lies in,
/// and of their submodules.
pub fn current_directories(kernel: &Kernel) -> Vec<String> {
    let Ok(working) = kernel.working_directory() else { return Vec::new() };
    let has = |directory: &str, name: &str| kernel.status(&path::join(directory, name)).is_ok();
    let nearest = path::ancestors(&working).find_map(|directory| {
        let is_bare = || ["HEAD", "objects", "refs"].iter().all(|name| has(directory, name));
        if has(directory, ".git") { Some(path::join(directory, ".git")) } else { is_bare().then(|| directory.into()) }
    });
    let named = kernel.variable("GIT_DIR").filter(|named| !named.is_empty());
    let named = named.map(|named| relative_to(kernel, &working, &named));
    let mut directories: Vec<String> =
        named.into_iter().chain(nearest).flat_map(|dot_git| directories_of(kernel, &dot_git)).collect();
    directories.dedup();
    let submodules: Vec<String> = directories.iter().flat_map(|directory| submodules(kernel, directory)).collect();
    [directories, submodules].concat()
}

/// A submodule's directory has its path for a name, which may hold slashes, and may have submodules of its own.
fn submodules(kernel: &Kernel, directory: &str) -> Vec<String> {
    let mut found = Vec::new();
    if !kernel.link_status(&path::join(directory, "modules")).is_ok_and(|status| status.kind.is_dir()) {
        return found;
    }
    walk::below(kernel, &path::join(directory, "modules"), |place, kind| {
        if !kind.is_dir() || !kernel.link_status(&path::join(place, "config")).is_ok_and(|config| !config.kind.is_dir())
        {
            return Step::Into;
        }
        found.push(place.to_owned());
        found.extend(submodules(kernel, place));
        Step::Over
    });
    found.sort_unstable();
    found
}
