//! The files that decide how a launcher starts its sandbox. An agent that can write one can widen its next run.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A flag with one of these in its name hands a file to the worker, and does not read it as settings.
const SHARING_WORDS: [&str; 5] = ["bind", "mount", "volume", "write", "rw"];
/// Unless it also has one of these.
const SETTINGS_WORDS: [&str; 3] = ["config", "settings", "policy"];
const INTERPRETERS: [&str; 8] = ["sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby"];

/// The launcher, what would come before it on `PATH`, and the files that its arguments and scripts name.
///
/// An argument may be another launcher, as in `env -i bwrap`, so each is looked for on `PATH` too,
/// and on any `PATH=` that comes before it.
pub fn of(words: &[String]) -> Vec<PathBuf> {
    let words = with_scripts_split(words);
    let mut files = Vec::new();
    let mut search_paths = vec![std::env::var_os("PATH").unwrap_or_default()];
    // A relative name may be read before or after a change of directory.
    let mut directories = vec![PathBuf::new()];
    for (position, word) in words.iter().enumerate() {
        search_paths.extend(word.strip_prefix("PATH=").map(OsString::from));
        let mut flags = words[position.saturating_sub(2)..=position].iter().rev();
        if flags.find(|word| word.starts_with('-')).is_some_and(|flag| is_sharing(flag)) {
            files.extend(link_in_project(value_of(word).split(':').next().unwrap_or_default()));
            continue;
        }
        let value = expanded(value_of(word));
        let previous = position.checked_sub(1).map_or("", |before| words[before].as_str());
        let places: Vec<PathBuf> = directories.iter().map(|directory| directory.join(&value)).collect();
        if previous == "--bundle" || word.starts_with("--bundle=") {
            // An OCI runtime takes its settings from that directory.
            files.extend(places.iter().map(|place| place.join("config.json")).filter(|file| file.is_file()));
        } else if may_name_file(previous, word) {
            files.extend(places.iter().filter(|place| place.is_file()).cloned());
        }
        if matches!(previous, "-C" | "cd") {
            directories.extend(places.into_iter().rfind(|place| place.is_dir()));
        }
        if !word.contains(['/', '=']) && !word.starts_with('-') {
            files.extend(search_paths.iter().flat_map(|search_path| up_to_program(word, search_path)));
        }
    }

    files.sort_unstable();
    files.dedup();
    files
}

/// A link on the way to a mount's source. Whoever can point it elsewhere chooses what the next run gets.
fn link_in_project(source: &str) -> Option<PathBuf> {
    let project = std::env::current_dir().ok()?;
    let source = project.join(source);
    let mut in_project = source.ancestors().take_while(|above| above.starts_with(&project));
    in_project.find(|above| above.is_symlink()).map(PathBuf::from)
}

/// `sh -c` and `env -S` hold a whole command line in one word.
fn with_scripts_split(words: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    let mut previous = "";
    for word in words {
        let is_script = previous.starts_with('-') && !previous.starts_with("--") && previous.ends_with(['c', 'S']);
        match shlex::split(word).filter(|inner| is_script && inner.len() > 1) {
            Some(inner) => all.extend(inner.iter().map(|word| word.trim_end_matches(';').to_owned())),
            None => all.push(word.clone()),
        }
        previous = word;
    }
    all
}

/// The file in `--flag=FILE`, `-fFILE` or `@FILE`, or else the word itself.
fn value_of(word: &str) -> &str {
    if let Some((_, value)) = word.rsplit_once('=') {
        value
    } else if word.starts_with('-') && !word.starts_with("--") {
        word.get(2..).unwrap_or_default()
    } else {
        word.strip_prefix('@').unwrap_or(word)
    }
}

/// A path as a shell would take it, if it starts with `~` or a variable.
fn expanded(word: &str) -> PathBuf {
    let start = word.split_once('/').and_then(|(start, rest)| {
        let name = if start == "~" { "HOME" } else { start.strip_prefix('$')?.trim_matches(['{', '}']) };
        Some(Path::new(&std::env::var_os(name)?).join(rest))
    });
    start.unwrap_or_else(|| word.into())
}

/// A bare word is most often a program or a subcommand, though a project may have a file named `run` too.
fn may_name_file(previous: &str, word: &str) -> bool {
    let program = previous.rsplit('/').next().unwrap_or(previous);
    let is_script = INTERPRETERS.contains(&program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'));
    word.contains(['/', '.', '=', '@']) || previous.starts_with('-') || is_script
}

pub(crate) fn is_sharing(flag: &str) -> bool {
    let name = flag.split('=').next().unwrap_or(flag);
    let has_one_of = |known: &[&str]| name.split('-').any(|word| known.contains(&word));
    has_one_of(&SHARING_WORDS) && !has_one_of(&SETTINGS_WORDS)
}

/// The file that would be run under this name.
pub fn on_path(program: &str) -> Option<PathBuf> {
    up_to_program(program, &std::env::var_os("PATH").unwrap_or_default()).pop()
}

/// The name in each directory of `PATH`, as far as the one that has it. Empty if none has.
fn up_to_program(name: &str, directories: &OsStr) -> Vec<PathBuf> {
    let mut places: Vec<PathBuf> = std::env::split_paths(directories).map(|directory| directory.join(name)).collect();
    let is_program = |place: &PathBuf| {
        place.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    places.truncate(places.iter().position(is_program).map_or(0, |position| position + 1));
    places
}
