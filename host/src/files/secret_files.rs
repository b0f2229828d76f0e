//! Secrets in the files of the directories that the spec allows, and of the image.

use boundary_protocol::git::OWN_SETTINGS;
use boundary_protocol::{FileAccess, FoundFile, SYSTEM_TREES, Secret, SecretSearch, SecretSort, path, pattern};
use rustix::fs::FileType;

use super::context::Context;
use super::expand::matches;
use super::packages::holds_packages;
use super::roots::Exceptions;
use super::setting::git_secrets_in;
use super::survey::{is_dotenv, may_be_hosts_root};
use super::tracked::{Repository, top_above};
use super::walk::{self, Step};
use crate::kernel::{Kernel, Seen, renumbers};
use crate::secret::{self, Reading, is_among};

/// In an image, packages fill these too, and put sample keys and passwords there.
const IMAGES_PACKAGES: [&str; 5] = ["/boot", "/nix", "/var/cache", "/var/lib", "/var/log"];
/// The same goes for these, but the image's owner also puts `.env` files there.
const IMAGES_MIXED: [&str; 2] = ["/etc", "/opt"];
/// A file by which a tool says that it filled the directory, and where that lies in it.
const INSTALLERS_MARKS: [&str; 3] = ["modules.txt", "composer/installed.json", "autoload.php"];
/// Tools keep their secrets in files with these names or endings.
const SETTINGS: &str =
    "env envrc flaskenv npmrc pypirc netrc pgpass git-credentials credentials properties tfvars vars";
const DATA: &str = "json jsonc yaml yml toml ini conf cfg config cnf kubeconfig xml tfstate pem key ppk p8 asc secret \
    secrets token";
/// A copy has one of these after its own ending.
const COPIES: &str = "backup bak local old orig";
/// These hold a private key, in a form that cannot be read without its password.
const KEY_STORES: &str = "p12 pfx";
/// In a name, these say that even a file of data holds secrets.
const STORES: &str = "credential credentials secret secrets";
const SAMPLES: &str = "example examples sample template dist defaults tmpl";
/// A larger file is a data set or a cache, unless its name says that it holds settings. Only its ends are read.
const MOST_DATA_BYTES: u64 = 4 << 20;
const END_BYTES: u64 = 64 << 10;
/// A larger file with no ending may be a program, which shows in its start.
const MOST_KEY_BYTES: u64 = 16 << 10;
const START_BYTES: u64 = 4 << 10;
const MOST_FOUND: usize = 2048;

struct Search<'a> {
    context: &'a Context<'a>,
    declared: Exceptions,
    /// Where the searches start, in order.
    tops: &'a [(String, bool)],
    /// The last that a file with a secret lay in.
    repository: Option<Repository<'a>>,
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
    let declared = context.exceptions(&declared);
    let mut search = Search { context, declared, tops: &tops, repository: None, found: Vec::new() };
    // Whatever turns up where a running agent can write may be its own.
    let is_searched = |top: &str| context.agent.is_none() || kernel.is_read_only(top);
    for (top, is_directory) in tops.iter().filter(|(top, _)| is_searched(top)) {
        if search.visit(top, if *is_directory { FileType::Directory } else { FileType::RegularFile }) == Step::Into {
            for (directory, miss) in walk::below(kernel, top, |path, kind| search.visit_below(path, kind)) {
                walk::doubt_if_unlisted(kernel, &directory, miss);
            }
        }
    }
    if has_image(context) && is_searched("/") && !search.is_top("/") {
        for (directory, miss) in walk::below(kernel, "/", |path, kind| search.visit_in_image(path, kind)) {
            walk::doubt_if_owned(kernel, &directory, miss);
        }
    }
    search.found.sort_by(|one, other| one.name.cmp(&other.name));
    search.found.dedup();
    search.found
}

/// Whether `/` was made for the sandbox. The host's own is for `host-read` to report.
fn has_image(context: &Context<'_>) -> bool {
    let root = context.mounts.holding("/").map(|entry| &entry.mount);
    root.is_some_and(|root| !may_be_hosts_root(root) || renumbers(&root.filesystem))
}

/// How a file of this name is read. Nothing if it is source code, a document or the like.
fn reading(name: &str) -> Option<Reading> {
    let name = name.to_ascii_lowercase();
    let parts = || name.split('.').filter(|part| !part.is_empty());
    let last = parts().next_back()?.trim_end_matches('~');
    let ending = parts().rev().nth(1).filter(|_| is_among(COPIES, last)).unwrap_or(last);
    let is_settings = is_among(SETTINGS, ending)
        || [".env.", ".env-", ".env_", ".envrc."].iter().any(|start| name.starts_with(start));
    let is_store = is_among(DATA, ending) && parts().any(|part| is_among(STORES, part));
    if parts().chain(name.strip_prefix(".env_")).any(|part| is_among(SAMPLES, part)) && last != "local" {
        Some(Reading::Sample)
    } else if is_settings || is_store {
        Some(Reading::Settings)
    } else if is_among(DATA, ending) {
        Some(Reading::Data)
    } else {
        // Such as `id_ed25519` and `deploy_key`.
        (parts().count() == 1 || ["bak", "old", "txt"].contains(&last)).then_some(Reading::Sample)
    }
}

/// As much of a regular file as is searched.
fn read(kernel: &Kernel, file: &str, size: u64, reading: Reading) -> Seen<String> {
    if reading == Reading::Sample && size > MOST_KEY_BYTES {
        let start = kernel.read_part(file, 0, START_BYTES)?;
        let is_utf_16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
        if !is_utf_16 && let Some(end) = memchr::memchr(0, &start) {
            return Ok(path::from_bytes(&start[..end]).into_owned());
        }
    }
    if reading == Reading::Settings || size <= MOST_DATA_BYTES {
        return kernel.read_text(file);
    }
    let ends = [kernel.read_part(file, 0, END_BYTES)?, kernel.read_part(file, size - END_BYTES, END_BYTES)?];
    Ok(path::from_bytes(&ends.join(&b'\n')).into_owned())
}

/// Without its NULs, UTF-16 reads as ASCII does. netrc parts a name from its value by a space, and
/// pgpass has no names.
fn plain(name: &str, text: &str) -> String {
    let text = text.replace('\0', "");
    if name.split('.').any(|part| part == "pgpass") {
        let passwords =
            text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.splitn(5, ':').nth(4));
        return passwords.map(|password| format!("password={password}\n")).collect();
    }
    if name.contains("netrc") { text.replace("password ", "password=") } else { text }
}

impl<'a> Search<'a> {
    fn is_top(&self, path: &str) -> bool {
        self.tops.binary_search_by(|(top, _)| top.as_str().cmp(path)).is_ok()
    }

    /// An allowed directory within another has a search of its own.
    fn visit_below(&mut self, path: &str, kind: FileType) -> Step {
        if self.is_top(path) { Step::Over } else { self.visit(path, kind) }
    }

    /// Hidden directories hold tools such as pyenv, and `credentials` knows the logins in them.
    fn visit_in_image(&mut self, path: &str, kind: FileType) -> Step {
        let is_mounted = self.context.mounts.holding(path).is_some_and(|entry| entry.mount.point != "/");
        let is_hidden = path::file_name(path).starts_with('.') && path::file_name(path) != ".git";
        let is_conda = || self.context.kernel.status(&path::join(path, "conda-meta")).is_ok();
        let is_left_out = is_mounted
            || kind == FileType::Symlink
            || (!kind.is_dir() && path::lies_in(path, &IMAGES_MIXED) && !is_dotenv(path))
            || (kind.is_dir() && (is_hidden || IMAGES_PACKAGES.contains(&path) || is_conda()));
        if is_left_out { Step::Over } else { self.visit_below(path, kind) }
    }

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
        } else if !is_gits && let Some(sort) = self.secret_in(path, name) {
            self.add(path, sort);
        }
        Step::Over
    }

    fn is_git_directory(&self, directory: &str) -> bool {
        path::file_name(directory) == ".git" || self.context.kernel.status(&path::join(directory, "HEAD")).is_ok()
    }

    fn holds_nothing(&self, directory: &str, name: &str) -> bool {
        let has = |mark: &&str| self.context.kernel.status(&path::join(directory, mark)).is_ok();
        holds_packages(directory)
            || SYSTEM_TREES.contains(&directory)
            || (["objects", "refs", "logs", "lfs"].contains(&name) && self.is_git_directory(path::parent(directory).unwrap_or("/")))
            || (name == "vendor" && INSTALLERS_MARKS.iter().any(has))
            // Cargo's own records of a build
            || [".fingerprint", "incremental"].contains(&name) && directory.contains("/target/")
    }

    /// What git was given of a tracked file is the project's own. What was filled in since is the user's.
    fn secret_in(&mut self, file: &str, name: &str) -> Option<SecretSort> {
        let kernel = self.context.kernel;
        let status = || kernel.status(file).ok().filter(|status| status.kind.is_file() && status.size > 0);
        if name.rsplit_once('.').is_some_and(|(_, ending)| is_among(KEY_STORES, ending)) {
            let status = status().filter(|&status| kernel.try_reading(file, &Ok(status)).1.is_ok())?;
            let added = self.repository_of(file).and_then(|repository| repository.added(file));
            return added.is_none_or(|added| !added.has_size_of(&status)).then_some(SecretSort::PrivateKey);
        }
        let (reading, status) = (reading(name)?, status()?);
        let text = read(kernel, file, status.size, reading);
        let text = plain(name, &text.inspect_err(|&miss| walk::doubt_if_owned(kernel, file, miss)).ok()?);
        let sort = secret::in_settings(&text, "", reading)?;
        let Some(repository) = self.repository_of(file) else { return Some(sort) };
        let Some(added) = repository.added(file) else { return Some(sort) };
        if added.is_unchanged(&status) {
            return None;
        }
        match repository.content(&added) {
            Some(before) => secret::in_settings(&text, &plain(name, &path::from_bytes(&before)), reading),
            None => (!added.has_size_of(&status)).then_some(sort),
        }
    }

    fn repository_of(&mut self, file: &str) -> Option<&mut Repository<'a>> {
        let kernel = self.context.kernel;
        let top = top_above(kernel, file)?;
        self.repository.take_if(|known| known.top != top);
        Some(self.repository.get_or_insert_with(|| Repository::at(kernel, top)))
    }

    fn add(&mut self, file: &str, sort: SecretSort) {
        if !self.declared.contain(file) {
            let mount = self.context.mounts.holding(file).map(|entry| entry.mount.point.clone());
            let place = FoundFile { path: file.into(), access: FileAccess::Read, mount, source: None };
            self.found.push(Secret { file: Some(place), ..Secret::new(file, sort) });
        }
    }
}
