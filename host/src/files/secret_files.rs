//! Secrets in the files of the directories that the spec allows.

use boundary_protocol::git::OWN_SETTINGS;
use boundary_protocol::{FileAccess, FoundFile, SYSTEM_TREES, Secret, SecretSearch, SecretSort, path, pattern};
use rustix::fs::FileType;

use super::context::Context;
use super::expand::matches;
use super::roots::Exceptions;
use super::setting::git_secrets_in;
use super::tracked::Repository;
use super::walk::{self, Step};
use crate::kernel::Status;
use crate::secret::{self, Reading};

/// The ends of the paths of directories that a package manager fills.
const INSTALLED: &str = "/node_modules /bower_components /site-packages /dist-packages /__pycache__ /.pnpm-store \
    /.yarn/cache /.yarn/unplugged /.npm/_cacache /.bun/install /.cargo/registry /.cargo/git /.rustup /pkg/mod \
    /.m2/repository /.gradle/caches /.nuget/packages /.cache/pip /.cache/uv /vendor/bundle /.terraform/providers";
/// A file by which a tool says that it filled the directory, and where that lies in it.
const INSTALLERS_MARKS: [&str; 3] = ["modules.txt", "composer/installed.json", "autoload.php"];
/// Tools keep their secrets in files with these names or endings.
const SETTINGS: &str = "env envrc npmrc pypirc netrc pgpass git-credentials credentials properties tfvars vars";
const DATA: &str =
    "json jsonc yaml yml toml ini conf cfg config cnf xml tfstate pem key ppk p8 asc secret secrets token";
/// These hold a private key, in a form that cannot be read without its password.
const KEY_STORES: &str = "p12 pfx";
/// In a name, these say that even a file of data holds secrets.
const STORES: &str = "credential credentials secret secrets";
const SAMPLES: &str = "example examples sample template dist defaults tmpl";
/// A larger file is data, unless its name says that it holds settings.
const MOST_DATA_BYTES: u64 = 1 << 20;
/// A larger file with no ending is a program.
const MOST_KEY_BYTES: u64 = 16 << 10;
const MOST_FOUND: usize = 2048;

struct Search<'a> {
    context: &'a Context<'a>,
    declared: Exceptions,
    /// The last that a file with a secret lay in.
    repository: Option<Repository>,
    found: Vec<Secret>,
}

pub fn in_files(context: &Context<'_>, request: &SecretSearch) -> Vec<Secret> {
    let kernel = context.kernel;
    let (mut declared, mut tops) = (request.except.clone(), Vec::new());
    for rule in &request.within {
        for top in context.roots.expand(kernel, rule).iter().flat_map(|pattern| matches(kernel, pattern, &[])) {
            let is_directory = kernel.status(&top).is_ok_and(|status| status.kind.is_dir());
            if !is_directory && !pattern::is_glob(path::file_name(rule)) {
                // A rule that names the very file declares what is in it.
                declared.push(rule.clone());
            } else if top != "/" || rule == "/" {
                tops.push((top, is_directory));
            }
        }
    }
    tops.sort_unstable();
    tops.dedup();
    let mut search = Search { context, declared: context.exceptions(&declared), repository: None, found: Vec::new() };
    for (top, is_directory) in &tops {
        // Whatever turns up where a running agent can write may be its own.
        if context.agent.is_some() && !kernel.is_read_only(top) {
            continue;
        }
        if search.visit(top, if *is_directory { FileType::Directory } else { FileType::RegularFile }) == Step::Into {
            for (directory, miss) in walk::below(kernel, top, |path, kind| search.visit(path, kind)) {
                walk::doubt_if_unlisted(kernel, &directory, miss);
            }
        }
    }
    search.found.sort_by(|one, other| one.name.cmp(&other.name));
    search.found.dedup();
    search.found
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// How a file of this name is read, and how large it may be. Nothing if it is source code, a document or the like.
fn reading(name: &str) -> Option<(Reading, u64)> {
    let name = name.to_ascii_lowercase();
    let parts = || name.split('.').filter(|part| !part.is_empty());
    let ending = parts().next_back()?.trim_end_matches('~');
    let is_settings = is_among(SETTINGS, ending) || name.starts_with(".env.") || name.starts_with(".env-");
    let is_store = is_among(DATA, ending) && parts().any(|part| is_among(STORES, part));
    if parts().any(|part| is_among(SAMPLES, part)) && ending != "local" {
        Some((Reading::Sample, MOST_DATA_BYTES))
    } else if is_settings {
        Some((Reading::Settings, u64::MAX))
    } else if is_among(DATA, ending) {
        Some((if is_store { Reading::Settings } else { Reading::Data }, MOST_DATA_BYTES))
    } else {
        // Such as `id_ed25519` and `deploy_key`.
        (parts().count() == 1 || ["bak", "old", "txt"].contains(&ending)).then_some((Reading::Sample, MOST_KEY_BYTES))
    }
}

impl Search<'_> {
    fn visit(&mut self, path: &str, kind: FileType) -> Step {
        let name = path::file_name(path);
        if self.found.len() >= MOST_FOUND {
            self.context.kernel.doubt(format!("the search stopped at the limit of {MOST_FOUND} finds; allow less"));
            return Step::Stop;
        } else if kind.is_dir() {
            return if self.holds_nothing(path, name) || self.declared.contain(path) { Step::Over } else { Step::Into };
        }
        let is_gits = OWN_SETTINGS.contains(&name) && self.is_git_directory(path::parent(path).unwrap_or("/"));
        if is_gits && !git_secrets_in(self.context, path).is_empty() {
            self.add(path, SecretSort::Token);
        } else if !is_gits
            && let Some((sort, status)) = self.secret_in(path, name)
            && !self.is_projects_own(path, &status, sort)
        {
            self.add(path, sort);
        }
        Step::Over
    }

    fn is_git_directory(&self, directory: &str) -> bool {
        path::file_name(directory) == ".git" || self.context.kernel.status(&path::join(directory, "HEAD")).is_ok()
    }

    fn holds_nothing(&self, directory: &str, name: &str) -> bool {
        let has = |mark: &&str| self.context.kernel.status(&path::join(directory, mark)).is_ok();
        INSTALLED.split_ascii_whitespace().any(|ending| directory.ends_with(ending))
            || SYSTEM_TREES.contains(&directory)
            || (["objects", "refs", "logs", "lfs"].contains(&name) && self.is_git_directory(path::parent(directory).unwrap_or("/")))
            || (name == "vendor" && INSTALLERS_MARKS.iter().any(has))
            // Cargo's own records of a build
            || [".fingerprint", "incremental"].contains(&name) && directory.contains("/target/")
    }

    fn secret_in(&self, file: &str, name: &str) -> Option<(SecretSort, Status)> {
        let kernel = self.context.kernel;
        let status = || kernel.status(file).ok().filter(|status| status.kind.is_file() && status.size > 0);
        if name.rsplit_once('.').is_some_and(|(_, ending)| is_among(KEY_STORES, ending)) {
            let status = status().filter(|&status| kernel.try_reading(file, &Ok(status)).1.is_ok())?;
            return Some((SecretSort::PrivateKey, status));
        }
        let (reading, most_bytes) = reading(name)?;
        let status = status().filter(|status| status.size <= most_bytes)?;
        let text = kernel.read_text(file).inspect_err(|&miss| walk::doubt_if_owned(kernel, file, miss)).ok()?;
        // Without its NULs, UTF-16 reads as ASCII does. netrc alone parts a name from its value by a space.
        let text = text.replace('\0', "");
        let text = if name.ends_with("netrc") { text.replace("password ", "password=") } else { text };
        Some((secret::in_settings(&text, reading)?, status))
    }

    /// Whether git tracks it. A key or a file of settings that was filled in since it was added is the user's.
    fn is_projects_own(&mut self, file: &str, status: &Status, sort: SecretSort) -> bool {
        let kernel = self.context.kernel;
        let Some(top) = Repository::top_above(kernel, file) else { return false };
        self.repository.take_if(|known| known.top != top);
        let size = self.repository.get_or_insert_with(|| Repository::at(kernel, top)).size_of(file);
        let is_filled_in = sort == SecretSort::PrivateKey
            || reading(path::file_name(file)).is_some_and(|(reading, _)| reading == Reading::Settings);
        size.is_some_and(|size| !is_filled_in || u64::from(size) == status.size)
    }

    fn add(&mut self, file: &str, sort: SecretSort) {
        if !self.declared.contain(file) {
            let mount = self.context.mounts.holding(file).map(|entry| entry.mount.point.clone());
            let place = FoundFile { path: file.into(), access: FileAccess::Read, mount, source: None };
            self.found.push(Secret { file: Some(place), ..Secret::new(file, sort) });
        }
    }
}
