//! The files that Claude Code treats alike whatever its rules allow, as measured with 2.1.358.

use boundary_protocol::path;
use boundary_protocol::pattern::Pattern;

const FILES: [&str; 25] = [
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".bazelrc",
    ".claude.json",
    ".devcontainer.json",
    ".envrc",
    ".gitconfig",
    ".gitmodules",
    ".mcp.json",
    ".npmrc",
    ".pnpmfile.cjs",
    ".pre-commit-config.yaml",
    ".profile",
    ".ripgreprc",
    ".yarnrc",
    ".yarnrc.yml",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    "bunfig.toml",
];
const DIRECTORIES: [&str; 10] =
    [".cargo", ".claude", ".config/git", ".devcontainer", ".git", ".husky", ".idea", ".mvn", ".vscode", ".yarn"];
/// Below `.claude`.
const MEMORIES: [&str; 3] = ["agent-memory", "agent-memory-local", "projects/*/memory"];

/// An edit of it needs approval.
pub fn is_protected(file: &str) -> bool {
    // A worktree there is a project like any other.
    let file = file.replacen("/.claude/worktrees/", "/", 1) + "/";
    let name = path::file_name(file.trim_end_matches('/'));
    FILES.contains(&name) || DIRECTORIES.iter().any(|directory| file.contains(&format!("/{directory}/")))
}

/// An edit of it needs none.
pub fn is_memory(file: &str) -> bool {
    let holds_it = |directory: &&str| Pattern::new(&format!("/**/.claude/{directory}")).contains(file);
    file.ends_with(".md") && MEMORIES.iter().any(holds_it)
}
