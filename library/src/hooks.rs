//! The files that decide what an agent's hooks and MCP servers run, outside its sandbox.

use std::path::{Path, PathBuf};

use boundary_launchers::CommandLine;
use boundary_launchers::agent::{Profile, Server};
use boundary_launchers::import::{path_of, text_of};
use boundary_protocol::path;

use crate::specs::DEFAULT_SPECS;

/// Each runs what a file of the project's says.
const TASK_RUNNERS: [(&[&str], &[&str]); 8] = [
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
    (&["npx", "bunx"], &["node_modules/.bin"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
    (&["pre-commit"], &[".pre-commit-config.yaml"]),
    (&["uv", "poetry"], &["pyproject.toml"]),
];
/// Each has a task runner work in another directory.
const MOVING_FLAGS: [&str; 4] = ["--directory", "--prefix", "--project", "-C"];
/// The long flags of `boundary run` that take no value.
const SWITCHES: [&str; 6] = ["--clean-env", "--devcontainer", "--log-safe", "--send-worker", "--trace", "--verbose"];

pub(crate) fn run_outside(profile: &Profile, project: &str) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = profile.hooks.iter().flat_map(|hook| run_by_hook(&hook.line, project)).collect();
    for server in &profile.servers {
        files.extend(run_by_hook(&server.helper, project));
        let start = path::tidy(&text_of(&path_of(project).join(path_of(&server.directory))));
        if server.is_gated(project) {
            files.extend(gate_files(server, &path_of(&start)));
            continue;
        }
        let line = shlex::try_join(server.words.iter().map(String::as_str)).unwrap_or_default();
        let scripts = boundary_host::scripts_run_by(&line, &start);
        files.extend(scripts.iter().map(|script| path_of(script)).filter(|script| script.exists()));
        files.extend(task_files(&server.words.join(" "), &start));
    }
    files.sort_unstable();
    files.dedup();
    files
}

fn run_by_hook(line: &str, project: &str) -> Vec<PathBuf> {
    let mut files = task_files(line, project);
    for script in boundary_host::scripts_run_by(line, project) {
        files.extend(CommandLine::of_program(&script).files());
        files.push(path_of(&script));
    }
    files
}

/// In any directory that the line names, as after `cd`, and in the project unless a flag leads its one command elsewhere.
fn task_files(line: &str, project: &str) -> Vec<PathBuf> {
    let line = line.replace(['"', '\''], "").replace("${CLAUDE_PROJECT_DIR}", ".").replace("$CLAUDE_PROJECT_DIR", ".");
    let words: Vec<&str> = line.split(|it: char| it.is_whitespace() || ";&|()=".contains(it)).collect();
    let is_used = |runners: &[&str]| words.iter().any(|word| runners.contains(&path::file_name(word)));
    let names = TASK_RUNNERS.iter().filter(|(runners, _)| is_used(runners)).flat_map(|(_, names)| names.iter());
    let is_elsewhere = words.iter().any(|word| MOVING_FLAGS.contains(word)) && !line.contains([';', '&', '|', '\n']);
    let named = words.iter().filter(|word| !word.is_empty()).chain((!is_elsewhere).then_some(&""));
    let directories: Vec<PathBuf> = named.map(|word| path_of(project).join(word)).collect();
    let files = names.flat_map(|name| directories.iter().map(move |directory| directory.join(name)));
    files.filter(|file| file.exists()).map(|file| file.components().collect()).collect()
}

/// The spec and the launcher of a server's `boundary run`. An agent that can change one can free the server.
fn gate_files(server: &Server, project: &Path) -> Vec<PathBuf> {
    let mut words = server.words.iter().skip(2).map(String::as_str).take_while(|&word| word != "--");
    let (mut specs, mut files) = (DEFAULT_SPECS.to_vec(), Vec::new());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            specs = vec![word];
        } else if word.starts_with("--") && !SWITCHES.contains(&word) {
            let (flag, value) = word.split_once('=').unwrap_or_else(|| (word, words.next().unwrap_or_default()));
            let launcher = CommandLine::parse(value).ok().filter(|_| flag == "--via");
            files.extend(launcher.iter().flat_map(CommandLine::files));
        }
    }
    specs.retain(|spec| !spec.starts_with("builtin:") && !spec.starts_with("bundle:"));
    files.extend(specs.iter().map(|spec| project.join(spec)));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_word_that_is_no_flags_value_is_the_spec() {
        for (words, specs) in [
            ("--report r.json --clean-env a.kdl --output=json=b.json -- c.kdl", &["a.kdl"][..]),
            ("-v --report r.json -- server", &DEFAULT_SPECS),
            ("builtin:coding-agent --var a=b.yaml -- server", &[]),
        ] {
            let words = format!("boundary run {words}").split(' ').map(String::from).collect();
            let files = gate_files(&Server { words, ..Server::default() }, Path::new(""));
            assert_eq!(files, specs.iter().map(Path::new).collect::<Vec<_>>());
        }
    }
}
