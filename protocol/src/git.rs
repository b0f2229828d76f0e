//! Where git keeps its settings, and what it runs. The host and the default lists both go by these.

/// The files whose settings apply in every repository.
pub const SHARED_SETTINGS: [&str; 6] = [
    "~/.gitconfig",
    "~/.config/git/config",
    "$XDG_CONFIG_HOME/git/config",
    "/etc/gitconfig",
    "$GIT_CONFIG_GLOBAL",
    "$GIT_CONFIG_SYSTEM",
];

/// The files of settings in a repository's directory.
pub const OWN_SETTINGS: [&str; 2] = ["config", "config.worktree"];

/// All in a repository's directory that decides what git runs. `commondir` leads to another repository's settings and
/// hooks, and `modules` holds each submodule's.
pub const REPOSITORY_PLACES: [&str; 5] = ["hooks", OWN_SETTINGS[0], OWN_SETTINGS[1], "commondir", "modules"];
