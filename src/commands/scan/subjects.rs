//! The agents and containers that a scan finds. Nothing of the project's is run here.

use std::path::Path;

use boundary::{CodingAgent, ContainerState, Error, Sandbox};
use boundary_launchers::{CommandLine, on_path};

pub struct Subject {
    pub name: String,
    /// What names it to another command, such as `--agent codex`.
    pub flag: String,
    /// Or why it cannot be checked, which makes it unknown.
    pub sandbox: Result<Sandbox, String>,
}

#[derive(Default)]
pub struct Found {
    pub subjects: Vec<Subject>,
    /// A sentence on each thing that is not there to check.
    pub notes: Vec<String>,
}

impl Found {
    pub fn of(project: &Path, home: &Path) -> Result<Self, Error> {
        let mut found = Self::default();
        found.add_agents(project, home)?;
        found.add_containers(project);
        if found.subjects.is_empty() {
            let agents = CodingAgent::names().join(", ");
            found.notes.push(format!(
                "There is nothing to check. None of {agents} is on PATH, and no dev container or Compose service of \
                 this directory is running."
            ));
        }
        Ok(found)
    }

    fn add_agents(&mut self, project: &Path, home: &Path) -> Result<(), Error> {
        for name in CodingAgent::names() {
            let Some(program) = on_path(name) else { continue };
            // A home holds installed programs too.
            let sandbox = if project.join(program).starts_with(project) && !home.starts_with(project) {
                Err(format!("It was not started, since the first {name} on PATH comes with this project."))
            } else {
                Ok(Sandbox::of_agent(boundary::coding_agent(name)?))
            };
            self.subjects.push(Subject { name: name.into(), flag: format!("--agent {name}"), sandbox });
        }
        Ok(())
    }

    fn add_containers(&mut self, project: &Path) {
        let containers = boundary::containers(project);
        let has_one_dev_container = containers.iter().filter(|container| container.is_dev_container).count() == 1;
        for container in containers {
            let launcher = match container.state {
                ContainerState::Running(launcher) => Ok(launcher),
                ContainerState::Unknown(why) => Err(why),
                ContainerState::Configured(start) => {
                    self.notes.push(format!("The {} is not running. Start it: {start}", container.name));
                    continue;
                }
            };
            let flag = if container.is_dev_container && has_one_dev_container {
                "--devcontainer".into()
            } else {
                launcher.as_ref().map(via).unwrap_or_default()
            };
            self.subjects.push(Subject { name: container.name, flag, sandbox: launcher.map(Sandbox::of_launcher) });
        }
    }
}

fn via(launcher: &CommandLine) -> String {
    let line = shlex::try_join(launcher.words().iter().map(String::as_str)).unwrap_or_default();
    format!("--via {}", shlex::try_quote(&line).unwrap_or_default())
}
