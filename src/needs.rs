//! What any agent needs of the host in order to work: the programs on `PATH`, git's settings and its own state.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use boundary::{CodingAgent, Error, files};
use boundary_launchers::agent::Need;
use boundary_launchers::import::{Host, path_of, text_of};
use boundary_protocol::{SYSTEM_TREES, path};

const GIT_SETTINGS: [&str; 4] = [".gitconfig", ".config/git/config", ".config/git/ignore", ".config/git/attributes"];
/// A `bin` beside one of these belongs to a toolchain, which is needed as a whole.
const TOOLCHAIN_SIGNS: [&str; 3] = ["lib", "libexec", "versions"];

pub struct Needs {
    project: String,
    /// To read.
    places: BTreeSet<String>,
    /// An agent may make one of these when it first runs.
    git_settings: [String; 4],
    own: Vec<String>,
    /// Git's directory, and then that of a linked worktree, which has its index.
    repositories: Vec<String>,
}

impl Needs {
    pub fn of(agent: &CodingAgent) -> Result<Self, Error> {
        let host = &agent.host;
        let mut places = git_settings(host);
        for directory in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            places.extend(behind_programs(&directory, &host.home));
            places.push(directory);
        }
        let is_needed = |place: &String| {
            let is_wide = path::below(&host.home, place).is_some() || path::below(&host.directory, place).is_some();
            !is_wide && !path::lies_in(place, &SYSTEM_TREES) && path::below(place, &host.directory).is_none()
        };
        let existing = places.iter().filter(|place| place.is_absolute() && place.exists());
        let all: BTreeSet<String> = existing.map(|place| path::tidy(&text_of(place))).filter(is_needed).collect();
        let is_topmost = |place: &&String| !path::ancestors(place).skip(1).any(|above| all.contains(above));
        Ok(Self {
            project: host.directory.clone(),
            places: all.iter().filter(is_topmost).cloned().collect(),
            git_settings: GIT_SETTINGS.map(|name| path::join(&host.home, name)),
            own: agent.profile()?.own,
            repositories: git_directories(host),
        })
    }

    /// Whether it is as it should be that the agent can read the place, or write it.
    pub fn cover(&self, place: &str, is_written: bool) -> bool {
        let mut writable = self.own.iter().skip(usize::from(is_written)).chain(&self.repositories);
        let holds = |needed: &String| path::below(place, needed).is_some();
        writable.any(holds) || (!is_written && self.places.iter().chain(&self.git_settings).any(holds))
    }

    /// A sandbox can be given only a directory that exists.
    pub fn make_temporary_directory(&self) -> Result<(), Error> {
        self.own.get(1).map_or(Ok(()), |directory| files::make_private_directory(&path_of(directory)))
    }

    /// A script that prints the position in `all` of each need that is not met. It makes a commit outside the repository.
    pub fn test(&self) -> String {
        let quoted = |place: &str| shlex::try_quote(place).unwrap_or_default().into_owned();
        let tests = self.all().into_iter().map(|need| match need {
            Need::Read(place) => format!("test -r {}", quoted(&place)),
            Need::Repository(directory) => format!(
                "test -w {0} && (test -w {0}/objects || test -f {0}/commondir) && \
                 (command -v git || exit 0; export GIT_OBJECT_DIRECTORY=\"$1\"; \
                 git -c user.name=b -c user.email=b@b commit-tree -m test \"$(git mktree </dev/null)\")",
                quoted(&directory)
            ),
            _ => "file=$(mktemp) && rm \"$file\"".into(),
        });
        tests.enumerate().map(|(at, test)| format!("{{ {test}; }} >/dev/null 2>&1 || echo {at}\n")).collect()
    }

    /// From what that script printed, if it ran.
    pub fn unmet(&self, printed: Option<&str>) -> Vec<Need> {
        let all = self.all();
        let Some(printed) = printed else {
            let reads = all.into_iter().filter(|need| matches!(need, Need::Read(_)));
            return reads.chain([Need::Write(self.project.clone())]).collect();
        };
        printed.lines().filter_map(|line| all.get(line.parse::<usize>().ok()?).cloned()).collect()
    }

    fn all(&self) -> Vec<Need> {
        let reads = self.places.iter().cloned().map(Need::Read);
        reads.chain(self.repositories.iter().cloned().map(Need::Repository)).chain([Need::TemporaryFiles]).collect()
    }
}

/// What the programs in a directory of `PATH` need in order to start.
fn behind_programs(directory: &Path, home: &str) -> Vec<PathBuf> {
    let mut places = vec![installation(&directory.join("program"), home)];
    // Its programs only start the toolchain that is chosen.
    if directory.ends_with(".cargo/bin") {
        places.push(path_of(&path::join(home, ".rustup")));
    }
    if path::lies_in(&text_of(directory), &SYSTEM_TREES) && !directory.starts_with("/usr/local") {
        return places;
    }
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let program = entry.path();
        for file in [interpreter(&program), Some(program)].into_iter().flatten() {
            places.extend(file.canonicalize().ok().map(|real| installation(&real, home)));
        }
    }
    places
}

fn git_directories(host: &Host) -> Vec<String> {
    let Some(root) = host.nearest_with(&[".git"]) else { return Vec::new() };
    let dot_git = path::join(root, ".git");
    let Some(named) = host.named_git_directory() else { return vec![dot_git] };
    if let Some(shared) = host.shared_git_directory() {
        return vec![shared, named];
    }
    // The project chose that name, so it counts only if it is a submodule's, in a repository above.
    let is_submodule =
        path::ancestors(root).any(|above| path::below(&named, &path::join(above, ".git/modules")).is_some());
    vec![if is_submodule { named } else { dot_git }]
}

/// With the files that they include.
fn git_settings(host: &Host) -> Vec<PathBuf> {
    let mut files: Vec<String> = GIT_SETTINGS.iter().map(|name| path::join(&host.home, name)).collect();
    for file in files.clone() {
        let text = std::fs::read_to_string(path_of(&file)).unwrap_or_default();
        let included = text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        let base = path::parent(&file).unwrap_or("/");
        files.extend(included.filter_map(|(_, value)| host.absolute(value.trim().trim_matches('"'), base).ok()));
    }
    files.iter().map(|file| path_of(file)).filter(|file| file.is_file()).collect()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let (file, mut line) = (std::fs::File::open(Some(script).filter(|script| script.is_file())?).ok()?, String::new());
    BufReader::new(file.take(256)).read_line(&mut line).ok()?;
    line.strip_prefix("#!")?.split_whitespace().next().map(PathBuf::from)
}

/// All that a program was installed with, or else the program alone.
fn installation(program: &Path, home: &str) -> PathBuf {
    let packages = program.ancestors().filter(|above| above.ends_with("node_modules")).last();
    let is_toolchain = |root: &&Path| {
        let is_shared = *root == Path::new(home) || root.ends_with(".local");
        !is_shared && TOOLCHAIN_SIGNS.iter().any(|name| root.join(name).is_dir())
    };
    let programs = program.parent().filter(|parent| parent.ends_with("bin") || parent.ends_with("shims"));
    packages.or(programs.and_then(Path::parent).filter(is_toolchain)).unwrap_or(program).into()
}
