//! `devcontainer.json`, and how an editor enters the container that was made from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary_compiler::Document;

use super::compose;
use super::definition::{Definition, subject, variables_name, volumes_target};
use super::engine::{Engine, Inspected, LOCAL_FOLDER, SERVICE};
use super::read::{self, as_glob, directory_of, expand, real, resolve, shown};
use crate::error::Error;

pub(super) const USUAL_FILES: [&str; 2] = [".devcontainer/devcontainer.json", ".devcontainer.json"];
/// The only variables of the host's whose values may go on a command line.
const PUBLIC: [&str; 7] = ["GID", "HOME", "LOGNAME", "PWD", "UID", "USER", "USERNAME"];

/// The value of one of the host's variables.
pub type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;
/// A variable without a value is to be unset.
pub type Variables = BTreeMap<String, Option<String>>;

pub(super) struct DevContainer {
    folder: PathBuf,
    pub file: PathBuf,
    config: Document,
    /// What the image and the features add, in order.
    metadata: Vec<Document>,
    /// The workspace folder, unless the file names one.
    mounted_at: String,
}

pub(super) fn usual_file(folder: &Path) -> Option<PathBuf> {
    USUAL_FILES.into_iter().map(|name| folder.join(name)).find(|file| file.exists())
}

impl DevContainer {
    pub fn read(folder: &Path, file: PathBuf) -> Result<Self, Error> {
        let config = read::json(&file)?;
        let is_composed = config.get("dockerComposeFile").is_some();
        let mounted_at = if is_composed { "/".into() } else { format!("/workspaces/{}", base_name(folder)) };
        Ok(Self { folder: folder.into(), file, config, metadata: Vec::new(), mounted_at })
    }

    /// Nothing if it has no dev container's labels. An image or a Compose file can give a container any label, and
    /// would so get the variables that are meant for another.
    pub fn of(container: &Inspected, engine: &Engine<'_>) -> Result<Option<Self>, Error> {
        let Some(folder) = container.path(LOCAL_FOLDER) else { return Ok(None) };
        let refuse = |cause: &str| {
            let (name, folder) = (container.name(), folder.display());
            Error(format!("the container {name} is labelled as the dev container of {folder}, but {cause}"))
        };
        let images = engine.inspect("image", &[container.field("Image")])?;
        if images.iter().any(|image| image.label(LOCAL_FOLDER) == container.label(LOCAL_FOLDER)) {
            return Err(refuse("that label came with its image"));
        }
        let file = container.path("devcontainer.config_file").or_else(|| usual_file(&folder));
        let mut own = Self::read(&folder, file.ok_or_else(|| refuse("there is no devcontainer.json"))?)?;
        if let Some(used) = container.compose_files() {
            let is_named = own.compose_files().iter().any(|named| used.iter().any(|file| real(file) == real(named)));
            if !is_named || container.label(SERVICE) != own.service() {
                return Err(refuse(&format!("is not the Compose service that {} names", shown(&own.file))));
            }
        } else if let Some(place) = workspace_mount(container, &folder) {
            own.mounted_at = place.display().to_string();
        }
        if let Some(label) = container.label("devcontainer.metadata") {
            let metadata = read::parse_json(label.as_bytes()).map_err(|_| refuse("its metadata is garbled"))?;
            own.metadata = if label.trim_start().starts_with('[') { metadata.children } else { vec![metadata] };
        }
        Ok(Some(own))
    }

    pub fn service(&self) -> Option<&str> {
        self.config.text_of("service")
    }

    pub fn compose_files(&self) -> Vec<PathBuf> {
        self.config.texts("dockerComposeFile").into_iter().map(|name| self.beside(name)).collect()
    }

    /// The later wins.
    fn layers(&self) -> impl Iterator<Item = &Document> {
        self.metadata.iter().chain([&self.config])
    }

    pub fn user(&self, host: Variable<'_>) -> Result<Option<String>, Error> {
        let named = self.layers().filter_map(|layer| layer.text_of("remoteUser")).filter(|user| !user.is_empty());
        let user = named.last().map(|user| self.for_command_line(user, "remoteUser", host)).transpose()?;
        Ok(user.filter(|user| !user.is_empty()))
    }

    pub fn workspace(&self, host: Variable<'_>) -> Result<String, Error> {
        let named = self.config.text_of("workspaceFolder").unwrap_or(&self.mounted_at);
        self.for_command_line(named, "workspaceFolder", host)
    }

    /// `remoteEnv`.
    pub fn variables(&self, container: &Inspected, host: Variable<'_>) -> Result<Variables, Error> {
        let mut variables = Variables::new();
        for setting in self.layers().flat_map(|layer| layer.items("remoteEnv")) {
            let name = &setting.key;
            let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_word || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
                return Err(Error(format!(
                    "{}: `remoteEnv` has {name:?}, which a shell cannot set; move it to `containerEnv`",
                    shown(&self.file)
                )));
            }
            let value = setting.text.as_ref().map(|text| self.expand(text, host, &|name| container.variable(name)));
            variables.insert(name.clone(), value);
        }
        Ok(variables)
    }

    fn for_command_line(&self, text: &str, key: &str, host: Variable<'_>) -> Result<String, Error> {
        let public = self.expand(text, &|name| host(name).filter(|_| PUBLIC.contains(&name)), &|_| None);
        if public != self.expand(text, host, &|_| None) {
            return Err(Error(format!(
                "{}: `{key}` takes a variable of the host's, which `ps` would show; give it yourself, with -u or -w \
                 in --via 'docker exec -i NAME'",
                shown(&self.file)
            )));
        }
        Ok(public)
    }

    fn expand(&self, text: &str, host: Variable<'_>, container: Variable<'_>) -> String {
        // The workspace folder cannot be defined by itself.
        let workspace = || {
            let named = self.config.text_of("workspaceFolder").filter(|named| !named.contains("${containerWork"));
            named.map_or_else(|| self.mounted_at.clone(), |named| self.expand(named, host, container))
        };
        expand(text, |inner| {
            let mut parts = inner.split(':');
            let (sort, name, default) = (parts.next()?, parts.next(), parts.next().unwrap_or_default());
            Some(match sort {
                "localEnv" | "env" => host(name?).unwrap_or_else(|| default.into()),
                "containerEnv" => container(name?).unwrap_or_else(|| default.into()),
                "localWorkspaceFolder" => self.folder.display().to_string(),
                "localWorkspaceFolderBasename" => base_name(&self.folder),
                "containerWorkspaceFolder" => workspace(),
                "containerWorkspaceFolderBasename" => base_name(Path::new(&workspace())),
                _ => return None,
            })
        })
    }

    /// For a name that may be printed.
    fn expand_public(&self, text: &str) -> String {
        self.expand(text, &|name| std::env::var(name).ok().filter(|_| PUBLIC.contains(&name)), &|_| None)
    }

    fn beside(&self, name: &str) -> PathBuf {
        resolve(directory_of(&self.file), &self.expand_public(name))
    }

    pub fn define(&self) -> Result<Definition, Error> {
        let mut definition = Definition::default();
        let compose_files = self.compose_files();
        if let (Some(first), Some(service)) = (compose_files.first(), self.service()) {
            compose::define(&mut definition, directory_of(first), &compose_files, service)?;
        } else {
            let arguments = self.config.get("runArgs");
            let line = arguments.map_or(self.config.line, |arguments| arguments.line);
            definition.add_line((&self.file, line), "runArgs", "container", None);
        }
        self.add_files(&mut definition);
        self.add_settings(&mut definition);
        self.add_run_arguments(&mut definition);
        Ok(definition)
    }

    fn add_files(&self, definition: &mut Definition) {
        let config = &self.config;
        let dockerfile = config.get("build").and_then(|build| build.text_of("dockerfile"));
        let features = config.items("features").iter().map(|feature| feature.key.as_str());
        let local_features = features.filter(|name| name.starts_with('.'));
        let names = dockerfile.into_iter().chain(config.text_of("dockerFile")).chain(local_features);
        definition.add_files(names.map(|name| self.beside(name)));
        definition.add_files([self.file.clone()]);
        // One command, its words, or several commands by name.
        let commands = config.items("initializeCommand").iter();
        for part in commands.flat_map(|command| std::iter::once(command).chain(&command.children)) {
            let text = self.expand_public(part.text.as_deref().unwrap_or_default());
            let words = text.split([' ', ';', '&', '|', '"', '\'']).chain([text.as_str()]);
            definition.add_files(words.map(|word| resolve(&self.folder, word)).filter(|file| file.is_file()));
        }
    }

    fn add_settings(&self, definition: &mut Definition) {
        let (file, config) = (self.file.as_path(), &self.config);
        for setting in &config.children {
            if let Some(sets) = subject(&setting.key) {
                definition.add_line((file, setting.line), &setting.key, sets, None);
            }
        }
        for key in ["containerEnv", "remoteEnv"] {
            for variable in config.items(key) {
                let name = variable.key.as_str();
                definition.add_line((file, variable.line), &format!("{key}.{name}"), "variable", Some(name));
            }
        }
        for key in ["mounts", "workspaceMount"] {
            for mount in config.items(key) {
                if let Some(target) = mount.text.as_deref().and_then(mounts_target).or(mount.text_of("target")) {
                    definition.add_mount((file, mount.line), key, &self.as_glob(target));
                }
            }
        }
    }

    fn add_run_arguments(&self, definition: &mut Definition) {
        let arguments = self.config.items("runArgs");
        for (position, argument) in arguments.iter().enumerate() {
            let word = argument.text.as_deref().unwrap_or_default();
            let next = arguments.get(position + 1).and_then(|next| next.text.as_deref());
            let (flag, value) = word.split_once('=').unwrap_or((word, next.unwrap_or_default()));
            let place = (self.file.as_path(), argument.line);
            match flag {
                "-v" | "--volume" => definition.add_mount(place, "runArgs", volumes_target(&self.as_glob(value))),
                "--mount" => {
                    definition.add_mount(place, "runArgs", &self.as_glob(mounts_target(value).unwrap_or_default()));
                }
                "-e" | "--env" => definition.add_line(place, "runArgs", "variable", Some(variables_name(value))),
                "--env-file" => definition.add_files([resolve(&self.folder, &self.expand_public(value))]),
                _ => {}
            }
            if let Some(sets) = subject(flag).filter(|_| flag.starts_with('-')) {
                definition.add_line(place, "runArgs", sets, None);
            }
        }
    }

    /// A mount's target, with `*` for each variable's value.
    fn as_glob(&self, text: &str) -> String {
        let any = |_: &str| Some("*".to_owned());
        as_glob(&self.expand(text, &any, &any))
    }
}

fn base_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// In `type=bind,source=SOURCE,target=TARGET`.
fn mounts_target(mount: &str) -> Option<&str> {
    let mut fields = mount.split(',').filter_map(|field| field.trim().split_once('='));
    fields.find(|(name, _)| matches!(*name, "target" | "dst" | "destination")).map(|(_, target)| target)
}

/// The whole repository is mounted, and the folder may lie deeper in it.
fn workspace_mount(container: &Inspected, folder: &Path) -> Option<PathBuf> {
    let mut mounts = container.mounts();
    mounts.retain(|(source, target)| folder.starts_with(source) && target.starts_with("/workspaces"));
    let (source, mut target) = mounts.into_iter().max_by_key(|(source, _)| source.as_os_str().len())?;
    target.extend(folder.strip_prefix(source).ok()?);
    Some(target)
}
