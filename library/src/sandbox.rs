//! How the worker gets into the sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use boundary_launchers::container::{self, Container, State};
use boundary_launchers::{CodingAgent, CommandLine};
use boundary_supervisor::{Attachment, Driving, Environment, Launcher, ask_engine};

use crate::error::Error;

/// How long a person may take to run the command that is printed for them.
const PERSONS_WAIT: Duration = Duration::from_secs(600);
const AGENTS_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum Start {
    /// This process is in the sandbox already, and is the worker.
    Inside,
    /// A launcher starts the worker. With `sends_worker` it starts a shell, through which this binary is copied in.
    Via { launcher: CommandLine, sends_worker: bool },
    /// The worker comes by itself, through FIFOs in the directory. An agent is made to run it, or else a person.
    Attached { directory: PathBuf, agent: Option<CodingAgent> },
}

#[derive(Clone)]
pub struct Sandbox {
    pub start: Start,
    /// Where this program is in the sandbox, if not at its own path.
    pub worker_path: Option<PathBuf>,
    /// What the launcher inherits, or without one the agent.
    pub environment: Environment,
    /// How long a network attempt may take.
    pub timeout: Duration,
    /// How long the worker may take to start or to answer.
    pub launch_timeout: Option<Duration>,
}

impl Sandbox {
    pub fn new(start: Start) -> Self {
        let (environment, timeout) = (Environment::default(), Duration::from_secs(2));
        Self { start, worker_path: None, environment, timeout, launch_timeout: None }
    }

    /// `launcher` is split as a shell would split it, and run without one.
    pub fn via(launcher: &str) -> Result<Self, Error> {
        Ok(Self::of_launcher(CommandLine::parse(launcher)?))
    }

    pub fn of_launcher(launcher: CommandLine) -> Self {
        Self::new(Start::Via { launcher, sends_worker: false })
    }

    /// Under the agent's own settings.
    pub fn of_agent(agent: CodingAgent) -> Self {
        Self::new(Start::Attached { directory: ".".into(), agent: Some(agent) })
    }

    /// Has an agent run a shell script as it would any command. Returns what that printed, if it ran and could write in
    /// the working directory.
    pub fn run_script(&self, agent: CodingAgent, script: &str) -> Result<Option<String>, Error> {
        let patience = self.launch_timeout.unwrap_or(AGENTS_WAIT);
        Ok(boundary_supervisor::run_script(&self.driving(agent)?, script, patience)?)
    }

    fn driving(&self, agent: CodingAgent) -> Result<Driving, Error> {
        Ok(Driving { profile: agent.profile()?, agent, environment: self.environment.clone(), met: Default::default() })
    }

    /// Nothing if this process is to be the worker.
    pub(crate) fn launcher(&self) -> Result<Option<Launcher>, Error> {
        let patience = self.launch_timeout.unwrap_or((self.timeout * 10).max(Duration::from_secs(10)));
        let launcher = match self.start.clone() {
            Start::Inside => return Ok(None),
            Start::Via { launcher, sends_worker } => {
                Launcher::via(launcher, self.worker_path.clone(), sends_worker, &self.environment, patience)?
            }
            Start::Attached { directory, agent } => {
                let wait = self.launch_timeout.unwrap_or(if agent.is_some() { AGENTS_WAIT } else { PERSONS_WAIT });
                let line = CommandLine::of_program(agent.as_ref().map_or("--attach", |agent| agent.tool.name));
                let agent = agent.map(|agent| self.driving(agent).map(Arc::new)).transpose()?;
                let may_copy_worker = self.worker_path.is_none();
                let launcher = Launcher::new(line, self.worker_path.clone(), patience)?;
                launcher.attaching(Attachment { directory, agent, may_copy_worker, wait })
            }
        };
        Ok(Some(launcher))
    }
}

/// A project's dev containers, and then its Compose services: those that are running, and those that its files only
/// describe. Nothing of the project's is run, built or started here.
pub fn containers(project: &Path) -> Vec<Container> {
    let ask = |words: &[String]| ask_engine(words, &Environment::default(), Duration::ZERO);
    container::in_project(project, &ask)
}

/// The project's one running dev container, as its editor's terminal sees it.
pub fn dev_container(project: &Path) -> Result<Sandbox, Error> {
    let (mut running, mut obstacles) = (Vec::new(), Vec::new());
    for Container { name, state, .. } in containers(project).into_iter().filter(|found| found.is_dev_container) {
        match state {
            State::Running(launcher) => running.push(launcher),
            State::Configured(command) => obstacles.push(format!("the {name} is not running; start it: {command}")),
            State::Unknown(reason) => obstacles.push(reason),
        }
    }
    obstacles.dedup();
    match running.pop() {
        Some(only) if running.is_empty() => Ok(Sandbox::of_launcher(only)),
        Some(_) => refuse!("several dev containers are running here; name one, with --via 'docker exec -i NAME'"),
        None if obstacles.is_empty() => {
            refuse!("this directory has no dev container: no .devcontainer/devcontainer.json or .devcontainer.json")
        }
        None => Err(Error::Blocked(obstacles.join("\n"))),
    }
}
