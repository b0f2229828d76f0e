//! A project's dev containers and Compose services. Nothing of the project's is run, built or started here.

use std::path::Path;
use std::time::Duration;

use boundary_launchers::container::{self, Container, State};
use boundary_supervisor::{Environment, ask_engine};

use crate::error::Error;
use crate::sandbox::{Sandbox, Start};

/// Those that are running, and those that the project's files only describe. The dev containers come first.
pub fn containers(project: &Path) -> Vec<Container<Sandbox>> {
    let ask = |words: &[String]| ask_engine(words, &Environment::default(), Duration::ZERO);
    let mut all = Vec::new();
    for Container { name, is_dev_container, state } in container::in_project(project, &ask) {
        let state = match state {
            State::Running(launcher) => State::Running(Sandbox::new(Start::Via { launcher, sends_worker: false })),
            State::Configured(command) => State::Configured(command),
            State::Unknown(reason) => State::Unknown(reason),
        };
        all.push(Container { name, is_dev_container, state });
    }
    all
}

/// The project's one running dev container, as its editor's terminal sees it.
pub fn dev_container(project: &Path) -> Result<Sandbox, Error> {
    let (mut running, mut obstacles) = (Vec::new(), Vec::new());
    for Container { name, state, .. } in containers(project).into_iter().filter(|found| found.is_dev_container) {
        match state {
            State::Running(sandbox) => running.push(sandbox),
            State::Configured(command) => obstacles.push(format!("the {name} is not running; start it: {command}")),
            State::Unknown(reason) => obstacles.push(reason),
        }
    }
    obstacles.dedup();
    match running.pop() {
        Some(only) if running.is_empty() => Ok(only),
        Some(_) => refuse!("several dev containers are running here; name one, with --via 'docker exec -i NAME'"),
        None if obstacles.is_empty() => {
            refuse!("this directory has no dev container: no .devcontainer/devcontainer.json or .devcontainer.json")
        }
        None => Err(Error::Blocked(obstacles.join("\n"))),
    }
}
