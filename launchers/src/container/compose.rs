//! Compose files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use boundary_compiler::Document;
use boundary_compiler::limits::FILES;

use super::definition::{Definition, subject, variables_name, volumes_target};
use super::read::{self, as_glob, directory_of, expand, resolve};
use crate::error::Error;

/// Without `-f`, Compose reads the first of each that exists.
const NAMES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDES: [&str; 4] =
    ["compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"];

/// Each file of a project may give a part of a service's `build`.
#[derive(Default)]
struct Build {
    contexts: Vec<PathBuf>,
    dockerfiles: Vec<String>,
}

impl Build {
    fn files(&self) -> Vec<PathBuf> {
        let usual = self.dockerfiles.is_empty().then_some("Dockerfile");
        let names = self.dockerfiles.iter().map(String::as_str).chain(usual);
        names.flat_map(|name| self.contexts.iter().map(move |context| resolve(context, name))).collect()
    }
}

/// The files that Compose would read in this directory.
pub(super) fn default_files(directory: &Path) -> Vec<PathBuf> {
    let first = |names: [&str; 4]| names.into_iter().map(|name| directory.join(name)).find(|file| file.exists());
    first(NAMES).map(|main| std::iter::once(main).chain(first(OVERRIDES)).collect()).unwrap_or_default()
}

/// Adds the files of all services, since any of them can mount the host, and the lines of one.
/// Names in `files` are relative to the project's `directory`.
pub(super) fn define(
    definition: &mut Definition,
    directory: &Path,
    files: &[PathBuf],
    service: &str,
) -> Result<(), Error> {
    let mut unread: Vec<(PathBuf, PathBuf)> = files.iter().rev().map(|file| (file.clone(), directory.into())).collect();
    let mut seen = Vec::new();
    let mut builds: BTreeMap<String, Build> = BTreeMap::new();
    while let Some((file, base)) = unread.pop() {
        definition.add_files([file.clone(), base.join(".env")]);
        if seen.contains(&file) || !file.exists() {
            continue;
        }
        if seen.len() == FILES {
            return Err(Error(format!("the Compose project has more than {FILES} files")));
        }
        let document = read::yaml(&file)?;
        let place = |name: &str| resolve(&base, &with_defaults(name));
        definition.add_files(other_files(&document).iter().map(|name| place(name.as_str())));
        for each in document.items("services") {
            let Some(build) = each.get("build") else { continue };
            let known = builds.entry(each.key.clone()).or_default();
            let context = build.text.as_deref().or(build.text_of("context"));
            known.contexts.extend(context.or(known.contexts.is_empty().then_some(".")).map(place));
            known.dockerfiles.extend(build.text_of("dockerfile").map(with_defaults));
        }
        for other in compose_files(&document).into_iter().map(place) {
            let base = directory_of(&other).to_owned();
            unread.push((other, base));
        }
        if let Some(settings) = document.get("services").and_then(|services| services.get(service)) {
            add_lines(definition, &file, settings);
        }
        seen.push(file);
    }
    definition.add_files(builds.values().flat_map(Build::files));
    definition.add_files(NAMES.into_iter().chain(OVERRIDES).map(|name| directory.join(name)));
    Ok(())
}

/// Takes `${NAME:-DEFAULT}` for its default.
fn with_defaults(text: &str) -> String {
    expand(text, |inner| inner.split_once('-').map(|(_, default)| default.into()))
}

/// A name by itself, or the names under `path`.
fn paths(item: &Document) -> Vec<&str> {
    item.text.as_deref().map_or_else(|| item.texts("path"), |name| vec![name])
}

fn compose_files(document: &Document) -> Vec<&str> {
    let extended = document.items("services").iter().filter_map(|service| service.get("extends")?.text_of("file"));
    document.items("include").iter().flat_map(paths).chain(extended).collect()
}

fn other_files(document: &Document) -> Vec<String> {
    let mut names = Vec::new();
    for holder in document.items("services").iter().chain(document.items("include")) {
        names.extend(holder.items("env_file").iter().flat_map(paths).map(String::from));
    }
    names
}

fn add_lines(definition: &mut Definition, file: &Path, service: &Document) {
    let key = |name: &str| format!("services.{}.{name}", service.key);
    definition.add_line((file, service.line), &format!("services.{}", service.key), "service", None);
    for setting in &service.children {
        if let Some(sets) = subject(&setting.key) {
            definition.add_line((file, setting.line), &key(&setting.key), sets, None);
        }
    }
    for volume in service.items("volumes") {
        let short = volume.text.as_deref().map(|text| volumes_target(&as_glob(text)).to_owned());
        if let Some(target) = short.or_else(|| volume.text_of("target").map(as_glob)) {
            definition.add_mount((file, volume.line), &key("volumes"), &target);
        }
    }
    for variable in service.items("environment") {
        let listed = variable.text.as_deref().filter(|_| variable.key.is_empty());
        let name = listed.map_or(variable.key.as_str(), variables_name);
        definition.add_line((file, variable.line), &key("environment"), "variable", Some(name));
    }
}
