//! What any agent needs of the host in order to work: the programs on `PATH`, git's settings and its own state.

use std::collections::BTreeSet;
use std::fs::DirBuilder;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use boundary::{CodingAgent, Error};
use boundary_launchers::agent::Need;
use boundary_launchers::import::{Disk, path_of, text_of};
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
    repository: Option<String>,
}

impl Needs {
    pub fn of(agent: &CodingAgent) -> Result<Self, Error> {
        let (disk, host) = (&agent.disk, agent.disk.host());
        let mut places: BTreeSet<PathBuf> = git_settings(disk).into_iter().collect();
        for directory in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            let is_systems = path::lies_in(&text_of(&directory), &SYSTEM_TREES) && !directory.starts_with("/usr/local");
            let programs = directory.read_dir().into_iter().flatten().flatten().filter(|_| !is_systems);
            for program in
                programs.map(|entry| entry.path()).flat_map(|file| [interpreter(&file), Some(file)]).flatten()
            {
                places.extend(program.canonicalize().ok().map(|real| installation(&real, &disk.home)));
            }
            places.insert(installation(&directory.join("program"), &disk.home));
            // Its programs only start the toolchain that is chosen.
            places.extend(directory.ends_with(".cargo/bin").then(|| path_of(&path::join(&disk.home, ".rustup"))));
            places.insert(directory);
        }
        let is_needed = |place: &String| {
            let is_wide = path::below(&disk.home, place).is_some() || path::below(&disk.directory, place).is_some();
            !is_wide && !path::lies_in(place, &SYSTEM_TREES) && path::below(place, &disk.directory).is_none()
        };
        let existing = places.iter().filter(|place| place.is_absolute() && place.exists());
        let all: BTreeSet<String> = existing.map(|place| path::tidy(&text_of(place))).filter(is_needed).collect();
        let is_topmost = |place: &&String| !path::ancestors(place).skip(1).any(|above| all.contains(above));
        let root = host.nearest_with(&[".git"]).map(|root| path::join(root, ".git"));
        Ok(Self {
            project: disk.directory.clone(),
            places: all.iter().filter(is_topmost).cloned().collect(),
            git_settings: GIT_SETTINGS.map(|name| path::join(&disk.home, name)),
            own: agent.profile()?.own,
            repository: host.shared_git_directory().or(root),
        })
    }

    /// Whether it is as it should be that the agent can read the place, or write it.
    pub fn cover(&self, place: &str, is_written: bool) -> bool {
        let mut writable = self.own.iter().skip(usize::from(is_written)).chain(&self.repository);
        let holds = |needed: &String| path::below(place, needed).is_some();
        writable.any(holds) || (!is_written && self.places.iter().chain(&self.git_settings).any(holds))
    }

    /// A sandbox can be given only a directory that exists.
    pub fn make_temporary_directory(&self) -> Result<(), Error> {
        let Some(directory) = self.own.get(1).map(|directory| path_of(directory)) else { return Ok(()) };
        DirBuilder::new().recursive(true).mode(0o700).create(&directory).map_err(Error::file("make", &directory))
    }

    /// A script that prints the position in `all` of each need that is not met. It makes a commit outside the repository.
    pub fn test(&self) -> String {
        let quoted = |place: &str| shlex::try_quote(place).unwrap_or_default().into_owned();
        let tests = self.all().into_iter().map(|need| match need {
            Need::Read(place) => format!("test -r {}", quoted(&place)),
            Need::Repository(directory) => format!(
                "test -w {0} && test -w {0}/objects && (command -v git || exit 0; export GIT_OBJECT_DIRECTORY=\"$1\"; \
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
        reads.chain(self.repository.clone().map(Need::Repository)).chain([Need::TemporaryFiles]).collect()
    }
}

/// With the files that they include.
fn git_settings(disk: &Disk) -> Vec<PathBuf> {
    let mut files: Vec<String> = GIT_SETTINGS.iter().map(|name| path::join(&disk.home, name)).collect();
    for file in files.clone() {
        let text = std::fs::read_to_string(path_of(&file)).unwrap_or_default();
        let included = text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        let base = path::parent(&file).unwrap_or("/");
        files.extend(included.filter_map(|(_, value)| disk.host().absolute(value.trim().trim_matches('"'), base).ok()));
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
