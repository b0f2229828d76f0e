//! What a gate takes from the settings of the agent that it goes through.

use std::sync::Arc;

use boundary_host::{Leads, Session, secret};
use boundary_launchers::CodingAgent;
use boundary_launchers::agent::{ANY_COMMAND, Hook, Server};
use boundary_launchers::import::{Host, path_of, text_of};
use boundary_supervisor::Driving;

use crate::error::Error;
use crate::hooks::run_outside;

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
    profile.servers.iter().filter(|server| !server.offers_no_tool && !server.is_gated(&agent.host.directory))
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
    run_outside(profile, project).iter().for_each(|file| session.own("hook", file));
}

/// As the report has it.
pub(crate) fn describe(driving: &Driving) -> boundary_report::CodingAgent {
    let (script, met) = (driving.agent.script, driving.met.get().cloned().unwrap_or_default());
    let is_version = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit()) && word.contains('.');
    let hook = |hook: &Hook| {
        let script = boundary_host::scripts_run_by(&hook.line, &driving.agent.host.directory).into_iter().next();
        format!("{}: {}", hook.event, script.unwrap_or_else(|| hook.program()))
    };
    let server = |Server { name, words, .. }: &Server| {
        (name.clone(), words.iter().map(|word| secret::without_odd_pieces(&secret::redact(word, words, &[]))).collect())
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
