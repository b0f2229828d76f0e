//! The paths that sandbox-runtime keeps read-only whatever its settings say: its "mandatory denies".

use boundary_protocol::path;

use crate::import::{Entry, Host};

const FILES: [&str; 9] = [
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".zprofile",
    ".zshrc",
];
const DIRECTORIES: [&str; 4] = [".claude/agents", ".claude/commands", ".idea", ".vscode"];

pub struct Protection {
    /// How many levels of the working directory are searched.
    pub depth: u64,
    pub spares_git_config: bool,
}

impl Protection {
    pub const USUAL: Self = Self { depth: 3, spares_git_config: false };

    /// Every such name in the working directory, there or not, and those that exist further down.
    pub fn paths(&self, host: &Host) -> Vec<String> {
        let top = &host.directory;
        let mut paths: Vec<String> = FILES.iter().chain(&DIRECTORIES).map(|name| path::join(top, name)).collect();
        let git = path::join(top, ".git");
        if host.list(&git).is_ok() {
            paths.extend(self.in_repository(&git));
        } else if host.exists(&git) {
            paths.push(git);
        }
        let mut level = vec![top.clone()];
        for depth in 1..self.depth {
            level = level.iter().flat_map(|directory| subdirectories(host, directory)).collect();
            for directory in &level {
                let files = FILES.iter().map(|name| path::join(directory, name));
                paths.extend(files.filter(|file| host.exists(file)));
                // srt finds a directory by a file in it, which lies one level further down.
                if depth + 1 < self.depth {
                    paths.extend(self.directories_in(host, directory));
                }
            }
        }
        paths
    }

    fn directories_in(&self, host: &Host, directory: &str) -> Vec<String> {
        let mut paths: Vec<String> = DIRECTORIES.iter().map(|name| path::join(directory, name)).collect();
        paths.retain(|found| entries(host, found).iter().any(|entry| !entry.is_directory));
        if host.exists(&path::join(directory, ".git/HEAD")) {
            paths.extend(self.in_repository(&path::join(directory, ".git")));
        }
        paths
    }

    fn in_repository(&self, git: &str) -> Vec<String> {
        let names: &[&str] = if self.spares_git_config { &["hooks"] } else { &["hooks", "config"] };
        names.iter().map(|name| path::join(git, name)).collect()
    }
}

/// srt too goes on past a directory that it cannot list.
fn entries(host: &Host, directory: &str) -> Vec<Entry> {
    host.list(directory).unwrap_or_default()
}

fn subdirectories(host: &Host, directory: &str) -> Vec<String> {
    let is_searched = |entry: &Entry| entry.is_directory && path::file_name(&entry.path) != "node_modules";
    entries(host, directory).into_iter().filter(is_searched).map(|entry| entry.path).collect()
}
