//! A project's dev containers and Compose services. The engine is only asked to list and to inspect.

use std::path::{Path, PathBuf};

use super::compose;
use super::devcontainer::{DevContainer, USUAL_FILES, usual_file};
use super::engine::{Ask, Engine, Inspected, LOCAL_FOLDER, SERVICE, WORKING_DIRECTORY};
use super::read::{self, directory_of, real, shown};
use crate::command_line::CommandLine;
use crate::error::Error;
use crate::files::on_path;

pub struct Container {
    /// Such as `dev container` or `service database`. Like the other texts here, it is not yet escaped.
    pub name: String,
    pub is_dev_container: bool,
    pub state: State,
}

pub enum State {
    /// With the launcher that enters it.
    Running(CommandLine),
    /// With the command that would start it.
    Configured(String),
    /// With the reason why that cannot be told, or why it may not be entered.
    Unknown(String),
}

/// The dev containers come first.
pub fn in_project(directory: &Path, ask: Ask<'_>) -> Vec<Container> {
    let project = real(directory);
    let mut configured = configured(&project);
    let mut all = Vec::new();
    // Podman is a second guess, so its failure says nothing once Docker has answered.
    let mut first_answer = None;
    for program in ["docker", "podman"].into_iter().filter(|program| on_path(program).is_some()) {
        let answer = running(&project, &Engine { words: vec![program.into()], ask });
        first_answer.get_or_insert(answer.as_ref().err().map(Error::to_string));
        all = answer.unwrap_or_default();
        if !all.is_empty() || configured.is_empty() {
            break;
        }
    }
    let is_running = |name: &str| all.iter().any(|it| it.name == name && matches!(it.state, State::Running(_)));
    configured.retain(|container| !is_running(&container.name));
    if let Some(reason) = first_answer.unwrap_or_else(|| Some("neither `docker` nor `podman` is on PATH".into())) {
        configured.iter_mut().for_each(|container| container.state = State::Unknown(reason.clone()));
    }
    all.append(&mut configured);
    all.sort_by_cached_key(|container| (!container.is_dev_container, container.name.clone()));
    all
}

fn running(project: &Path, engine: &Engine<'_>) -> Result<Vec<Container>, Error> {
    let mut all = Vec::new();
    for container in engine.running()? {
        let place = |label: &str| container.path(label).map(|place| real(&place));
        let mut words = engine.words.clone();
        words.extend(["exec", "-i", container.name()].map(String::from));
        let entering = State::Running(CommandLine::of_words(words));
        if place(LOCAL_FOLDER).is_some_and(|folder| folder == project) {
            let (name, state) = match DevContainer::of(&container, engine) {
                Ok(found) => (dev_containers_name(found.as_ref().map_or(project, |it| it.file.as_path())), entering),
                Err(refusal) => (format!("container {}", container.name()), State::Unknown(refusal.0)),
            };
            all.push(Container { name, is_dev_container: true, state });
        } else if place(WORKING_DIRECTORY).is_some_and(|directory| directory.starts_with(project)) {
            all.push(Container { name: services_name(&container), is_dev_container: false, state: entering });
        }
    }
    Ok(all)
}

/// One of several is named for its directory in `.devcontainer`.
fn dev_containers_name(file: &Path) -> String {
    let directory = directory_of(file);
    match directory.file_name().filter(|_| directory_of(directory).ends_with(".devcontainer")) {
        Some(name) => format!("dev container {}", name.display()),
        None => "dev container".into(),
    }
}

fn services_name(container: &Inspected) -> String {
    let is_first = container.label("com.docker.compose.container-number") == Some("1");
    format!("service {}", container.label(SERVICE).filter(|_| is_first).unwrap_or(container.name()))
}

fn configured(project: &Path) -> Vec<Container> {
    let mut all = Vec::new();
    let compose_files = compose::default_files(project);
    // A service that is a dev container is listed as that.
    let mut listed: Vec<String> = Vec::new();
    for file in config_files(project) {
        let mut start = format!("devcontainer up --workspace-folder {}", quoted(&shown(project)));
        if !USUAL_FILES.iter().any(|name| project.join(name) == file) {
            start += &format!(" --config {}", quoted(&shown(&file)));
        }
        let name = dev_containers_name(&file);
        let state = match DevContainer::read(project, file) {
            Ok(found) => {
                let is_composed_here = found.compose_files().iter().any(|file| compose_files.contains(file));
                listed.extend(found.service().filter(|_| is_composed_here).map(String::from));
                State::Configured(start)
            }
            Err(error) => State::Unknown(error.0),
        };
        all.push(Container { name, is_dev_container: true, state });
    }
    for file in &compose_files {
        let document = read::yaml(file).unwrap_or_else(|error| {
            all.push(Container { name: shown(file), is_dev_container: false, state: State::Unknown(error.0) });
            Default::default()
        });
        for service in document.items("services").iter().map(|service| &service.key) {
            if !listed.contains(service) {
                let state = State::Configured(compose_up(project, service));
                all.push(Container { name: format!("service {service}"), is_dev_container: false, state });
                listed.push(service.clone());
            }
        }
    }
    all
}

fn config_files(project: &Path) -> Vec<PathBuf> {
    let directories = project.join(".devcontainer").read_dir().into_iter().flatten().flatten();
    let others = directories.map(|entry| entry.path().join("devcontainer.json")).filter(|file| file.exists());
    usual_file(project).into_iter().chain(others).collect()
}

fn compose_up(project: &Path, service: &str) -> String {
    let mut command =
        String::from(if on_path("docker-compose").is_some() { "docker-compose" } else { "docker compose" });
    if shown(project) != "." {
        command += &format!(" --project-directory {}", quoted(&shown(project)));
    }
    format!("{command} up -d {}", quoted(service))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
