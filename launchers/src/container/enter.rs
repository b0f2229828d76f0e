//! Completes a launcher that enters a running container.

use std::path::{Path, PathBuf};

use super::compose;
use super::definition::Definition;
use super::devcontainer::{DevContainer, Variable, Variables, usual_file};
use super::engine::{Ask, Engine, Inspected, SERVICE, WORKING_DIRECTORY};
use super::exec::Exec;
use super::read::real;
use crate::command_line::CommandLine;
use crate::error::Error;

pub struct Entered {
    /// For a dev container, with its user and its workspace folder.
    pub line: CommandLine,
    /// To set inside. They may be secrets, so they must reach no command line.
    pub variables: Variables,
    pub definition: Definition,
    /// What the container has mounted at the host's own path.
    pub shared: Vec<PathBuf>,
}

/// Nothing if the launcher enters no running container.
pub fn enter(line: &CommandLine, ask: Ask<'_>, host: Variable<'_>) -> Result<Option<Entered>, Error> {
    let Some(exec) = Exec::of(line) else { return Ok(None) };
    let definition = Definition::default();
    let mut entered = Entered { line: line.clone(), variables: Variables::new(), definition, shared: Vec::new() };
    match line.sandbox_name().as_str() {
        "docker" | "docker-compose" | "nerdctl" | "podman" => entered.inspect(&exec, ask, host)?,
        "devcontainer" => entered.definition = named_definition(line.words())?,
        "kubectl" | "oc" | "podman-compose" => {}
        _ => return Ok(None),
    }
    Ok(Some(entered))
}

impl Entered {
    fn inspect(&mut self, exec: &Exec, ask: Ask<'_>, host: Variable<'_>) -> Result<(), Error> {
        let mut words = self.line.words().to_vec();
        // Podman takes this flag in place of a name.
        let latest = words.iter().position(|word| matches!(word.as_str(), "-l" | "--latest"));
        let Some(name) = exec.name_at.or(latest).map(|at| words[at].clone()) else { return Ok(()) };
        let (engine, is_compose) = engine_of(&self.line, exec, ask);
        let names = if is_compose {
            Engine { words: words[..exec.at].to_vec(), ask }.ask(&["ps", "--quiet", &name])?
        } else {
            name
        };
        // The launcher itself will say that the service is not running.
        let Some(name) = names.lines().next().filter(|name| !name.is_empty()) else { return Ok(()) };
        let Some(container) = engine.inspect("container", &[name])?.pop() else { return Ok(()) };
        let shared = container.mounts().into_iter().filter(|(source, target)| source == target);
        self.shared = shared.map(|(source, _)| source).collect();
        let Some(dev_container) = DevContainer::of(&container, &engine)? else {
            return self.define_service(&container);
        };

        self.variables = dev_container.variables(&container, host)?;
        self.definition = dev_container.define()?;
        // By the time that the launcher runs, the name could be another container's.
        if let Some(at) = exec.name_at.filter(|_| !is_compose) {
            words[at] = container.field("Id").into();
        }
        if !exec.has_directory {
            words.insert(exec.at + 1, format!("--workdir={}", dev_container.workspace(host)?));
        }
        if !exec.has_user
            && let Some(user) = dev_container.user(host)?
        {
            words.insert(exec.at + 1, format!("--user={user}"));
        }
        self.line = CommandLine::of_words(words);
        Ok(())
    }

    fn define_service(&mut self, container: &Inspected) -> Result<(), Error> {
        match (container.path(WORKING_DIRECTORY), container.compose_files(), container.label(SERVICE)) {
            (Some(directory), Some(files), Some(service)) => {
                compose::define(&mut self.definition, &directory, &files, service)
            }
            _ => Ok(()),
        }
    }
}

/// The engine, with the launcher's own wrappers and flags, and whether the launcher goes through Compose.
fn engine_of<'a>(line: &CommandLine, exec: &Exec, ask: Ask<'a>) -> (Engine<'a>, bool) {
    let mut words = line.words()[..exec.at].to_vec();
    if line.sandbox_name() == "docker-compose" {
        words.truncate(line.start);
        words.push("docker".into());
        return (Engine { words, ask }, true);
    }
    let group = (line.start..exec.at).find(|&at| matches!(words[at].as_str(), "compose" | "container"));
    let is_compose = group.is_some_and(|at| words[at] == "compose");
    words.truncate(group.unwrap_or(exec.at));
    (Engine { words, ask }, is_compose)
}

/// The `devcontainer` CLI sets the user and the variables itself.
fn named_definition(words: &[String]) -> Result<Definition, Error> {
    let value = |flag: &str| {
        let parts = words.iter().flat_map(|word| word.splitn(2, '='));
        parts.skip_while(|part| *part != flag).nth(1).map(|name| real(Path::new(name)))
    };
    let folder = value("--workspace-folder").unwrap_or_else(|| real(Path::new(".")));
    match value("--config").or_else(|| usual_file(&folder)) {
        Some(file) => DevContainer::read(&folder, file)?.define(),
        None => Ok(Definition::default()),
    }
}
