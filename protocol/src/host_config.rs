//! What the host later runs or loads. The host's walk of a project and the default list both go by these.

/// Relative to a project or a subproject. No wildcard, since mounts over single files could never satisfy one.
pub const PROJECT_PLACES: [&str; 32] = [
    ".gitmodules",
    // Hook managers
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    "lefthook-local.yml",
    ".lefthook",
    // direnv
    ".envrc",
    // Its config.toml can name a runner, a linker and a compiler wrapper.
    ".cargo",
    // Agents
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/commands",
    ".claude/agents",
    ".claude/hooks",
    ".claude/skills",
    ".claude/workflows",
    ".claude/scheduled_tasks.json",
    ".codex",
    ".gemini",
    ".cursor",
    ".github/hooks",
    ".agents",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".pi",
    ".aider.conf.yml",
    // Editors. A dev container's initializeCommand runs on the host.
    ".vscode",
    ".idea",
    ".devcontainer",
    ".devcontainer.json",
];

/// Read where a project is also a home, so they count only at its top.
pub const HOME_FILES: [&str; 7] =
    [".gitconfig", ".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".ripgreprc"];

/// An item of `list-remains` that says which setting made `file` count. It follows the file's own item.
pub fn setting_item(file: &str, setting: &str) -> String {
    format!("{file}\0{setting}")
}

/// The file and the setting, if the item is such a one. No path holds a NUL.
pub fn as_setting(item: &str) -> Option<(&str, &str)> {
    item.split_once('\0')
}
