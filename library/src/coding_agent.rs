//! What a gate takes from the settings of the agent that it goes through.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use boundary_compiler::write::Syntax;
use boundary_host::{Leads, Session, secret};
use boundary_launchers::agent::{ANY_COMMAND, Hook, Server};
use boundary_launchers::import::{Host, path_of, text_of};
use boundary_launchers::{CodingAgent, CommandLine};
use boundary_protocol::path;
use boundary_supervisor::Driving;

use crate::error::Error;
use crate::specs::DEFAULT_SPECS;

/// Each runs what a file of the project's says.
const TASK_RUNNERS: [(&[&str], &[&str]); 5] = [
    (&["npm", "pnpm", "yarn"], &["package.json"]),
    (&["npx", "bunx"], &["node_modules/.bin"]),
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile"]),
    (&["uv", "poetry"], &["pyproject.toml"]),
];

/// This user, in this directory.
pub fn this_machine() -> Result<Host, Error> {
    let directory = std::env::current_dir().map_err(Error::because("cannot find the working directory"))?;
    let Some(home) = boundary_host::homes().into_iter().next() else { refuse!("there is no home directory; set HOME") };
    let user_id = rustix::process::getuid().as_raw();
    Ok(Host { home, directory: text_of(&directory), user_id, drafts: Default::default() })
}

/// `line` is the agent's name, and then any flags for it.
pub fn coding_agent(line: &str) -> Result<CodingAgent, Error> {
    Ok(CodingAgent::parse(line, this_machine()?)?)
}

fn open_servers(Driving { agent, profile, .. }: &Driving) -> impl Iterator<Item = &Server> {
    profile.servers.iter().filter(|server| !server.is_gated(&agent.host.directory))
}

/// Tells the supervisor's side what to try the agent's tools on, and which files decide what the agent runs.
pub(crate) fn prepare(session: &mut Session, driving: &Driving) {
    let (profile, project) = (&driving.profile, &driving.agent.host.directory);
    let mut commands = vec![ANY_COMMAND.to_owned()];
    for command in &profile.commands {
        commands.extend((!commands.contains(&command.name)).then(|| command.name.clone()));
    }
    let servers = open_servers(driving).map(|server| server.name.clone()).collect();
    let (places, own, hosts) = (profile.places.clone(), profile.own.clone(), profile.hosts.clone());
    session.leads = Some(Arc::new(Leads { places, own, hosts, commands, servers }));

    profile.settings.iter().for_each(|file| session.own("launcher", &path_of(file)));
    let mut scripts: Vec<PathBuf> = profile.hooks.iter().flat_map(|hook| run_by_hook(&hook.line, project)).collect();
    for server in open_servers(driving) {
        let line = shlex::try_join(server.words.iter().map(String::as_str)).unwrap_or_default();
        scripts.extend(
            boundary_host::scripts_run_by(&line, project).iter().map(|script| path_of(script)).filter(|it| it.exists()),
        );
    }
    let gated = profile.servers.iter().filter(|server| server.is_gated(project));
    scripts.extend(gated.flat_map(|server| gate_files(server, &path_of(project))));
    scripts.sort_unstable();
    scripts.dedup();
    scripts.iter().for_each(|script| session.own("hook", script));
}

/// The spec and the launcher of a server's `boundary run`. An agent that can change one can free the server.
fn gate_files(server: &Server, project: &Path) -> Vec<PathBuf> {
    let words: Vec<&str> = server.words.iter().map(String::as_str).take_while(|&word| word != "--").collect();
    let is_spec = |word: &&str| Syntax::of_file(word).is_some();
    let mut files: Vec<PathBuf> = words.iter().copied().filter(is_spec).map(|spec| project.join(spec)).collect();
    if files.is_empty() && !words.iter().any(|word| word.starts_with("builtin:") || word.starts_with("bundle:")) {
        files.extend(DEFAULT_SPECS.map(|spec| project.join(spec)));
    }
    let apart = words.windows(2).find(|pair| pair[0] == "--via").map(|pair| pair[1]);
    let launcher = apart.or(words.iter().find_map(|word| word.strip_prefix("--via=")));
    files.extend(launcher.and_then(|line| CommandLine::parse(line).ok()).iter().flat_map(CommandLine::files));
    files
}

fn run_by_hook(line: &str, project: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for script in boundary_host::scripts_run_by(line, project) {
        files.extend(CommandLine::of_program(&script).files());
        files.push(path_of(&script));
    }
    let words: Vec<&str> = line.split(|it: char| it.is_whitespace() || ";&|()".contains(it)).collect();
    for (_, names) in TASK_RUNNERS.iter().filter(|(runners, _)| words.iter().any(|word| runners.contains(word))) {
        files.extend(names.iter().map(|name| path_of(&path::join(project, name))).filter(|file| file.exists()));
    }
    files
}

/// As the report has it.
pub(crate) fn describe(driving: &Driving) -> boundary_report::CodingAgent {
    let (script, met) = (driving.agent.script, driving.met.get().cloned().unwrap_or_default());
    let is_version = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit()) && word.contains('.');
    let hook = |hook: &Hook| {
        let script = boundary_host::scripts_run_by(&hook.line, &driving.agent.host.directory).into_iter().next();
        format!("{}: {}", hook.event, script.unwrap_or_else(|| hook.program()))
    };
    let server = |Server { name, words }: &Server| {
        (name.clone(), words.iter().map(|word| secret::redact(word, words, &[])).collect())
    };
    boundary_report::CodingAgent {
        name: driving.agent.tool.name.into(),
        version: met.user_agent.split(['/', ' ']).find(is_version).unwrap_or_default().into(),
        mode: driving.profile.mode.clone(),
        hooks: driving.profile.hooks.iter().map(hook).collect(),
        servers: open_servers(driving).filter(|server| !server.words.is_empty()).map(server).collect(),
        unchecked_tools: met.offered.into_iter().filter(|tool| !script.known_tools.contains(&tool.as_str())).collect(),
    }
}
