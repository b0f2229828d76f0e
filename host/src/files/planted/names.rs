//! The names that are watched beside those of the `host-config` list.

use boundary_protocol::host_config::PROJECT_PLACES;
use boundary_protocol::path;

use crate::files::packages::is_named_for_packages;

/// Relative to a project. The gate does not try these, since each entry of its list adds to every report.
pub const RARER_PLACES: [&str; 7] = [
    ".claude/launch.json",
    ".github/agents",
    ".github/copilot",
    ".github/extensions",
    ".github/lsp.json",
    ".github/mcp.json",
    ".github/skills",
];

/// Each directory in a home, and what in it runs or loads something. The rest is history, sessions and caches.
const IN_A_HOME: [(&str, &str); 13] = [
    ("", ".bash_aliases .bash_login .bash_logout .claude.json .pam_environment .tmux.conf .vimrc .zlogin .zshenv"),
    (".cargo", "bin config config.toml env"),
    (".claude", "plugins/installed_plugins.json plugins/cache"),
    (".codex", "agents config.toml hooks hooks.json prompts rules skills"),
    (".config", "autostart direnv environment.d fish/conf.d fish/config.fish fish/functions git/config git/hooks"),
    (".config", "Code/User/settings.json Code/User/tasks.json Code/User/mcp.json mise/config.toml nvim systemd/user"),
    (".config/opencode", "agent agents command commands opencode.json opencode.jsonc plugin plugins skills tool tools"),
    (".copilot", "agents extensions hooks installed-plugins lsp-config.json mcp-config.json settings.json skills"),
    (".cursor", "agents cli-config.json commands hooks hooks.json mcp.json skills"),
    (".gemini", ".env agents commands extensions hooks policies settings.json skills"),
    (".local", "bin share/applications share/direnv/allow share/systemd/user"),
    (".pi/agent", "bin extensions mcp.json models.json prompts settings.json skills"),
    (".ssh", "authorized_keys config rc"),
];

/// These also hold an agent back, so it is left freer if a setting in one goes.
const RESTRAINTS: &str = ".claude/settings.json .claude/settings.local.json .codex/config.toml .codex/hooks.json \
    .codex/rules .cursor/cli.json .cursor/cli-config.json .cursor/hooks.json .gemini/settings.json .gemini/policies \
    .config/opencode/opencode.json .config/opencode/opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc \
    opencode.json opencode.jsonc";

/// What tools fill, beside the directories of packages. Nobody opens a directory in there as a project.
const STORES: [&str; 4] = [".cache", ".git", ".npm", ".terraform"];

/// What a shell sources from the `bin` of a Python environment.
pub const ACTIVATE_SCRIPTS: [&str; 6] =
    ["activate", "activate.csh", "activate.fish", "activate.nu", "activate_this.py", "Activate.ps1"];

pub fn is_store(name: &str) -> bool {
    STORES.contains(&name) || is_named_for_packages(name)
}

/// Whether a program keeps its state in a directory of this name in a home.
pub fn holds_state(name: &str) -> bool {
    IN_A_HOME.iter().any(|(directory, _)| path::components(directory).next() == Some(name))
}

/// The project or home whose agent the file holds back, if it is such a file.
pub fn restrained_by(file: &str) -> Option<&str> {
    let holder = |name: &str| file.strip_suffix(name).or(path::parent(file)?.strip_suffix(name));
    RESTRAINTS.split_ascii_whitespace().filter_map(holder).find(|directory| directory.ends_with('/'))
}

pub fn in_a_project() -> impl Iterator<Item = &'static str> {
    PROJECT_PLACES.into_iter().chain(RARER_PLACES)
}

/// Relative to a home.
pub fn in_a_home() -> impl Iterator<Item = String> {
    IN_A_HOME.into_iter().flat_map(|(directory, names)| {
        names.split(' ').map(move |name| format!("{directory}/{name}").trim_start_matches('/').to_owned())
    })
}
