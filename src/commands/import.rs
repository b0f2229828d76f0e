//! `boundary import`: what another tool's settings say that its sandbox enforces, as claims to test.

use std::ffi::OsString;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use boundary::{Error, Probes, Spec, files, refuse};
use boundary_compiler::write::Syntax;
use boundary_launchers::import::{Entry, Host, System};
use boundary_launchers::{Error as Unread, Import, Tool};
use boundary_protocol::path;

use crate::exit::Exit;
use crate::output::text::plain;

pub fn perform(tool: &Tool, file: Option<&Path>) -> Exit {
    let host = this_host()?;
    let translation = match (tool.import, file) {
        (Some(Import::Settings(translate)), None) => translate(&host)?,
        (Some(Import::File(translate)), Some(file)) => {
            translate(&host, &file.display().to_string(), &files::read_text(file)?)?
        }
        (_, None) => refuse!("name the file that holds the settings: boundary import {} FILE", tool.name),
        (_, Some(_)) => refuse!("`import {}` finds the settings by itself, and takes no file", tool.name),
    };
    let mut spec = translation.spec;
    for file in &translation.files {
        spec += &Syntax::Kdl.comment(&format!("Read from: {file}"));
    }
    for warning in &translation.warnings {
        note!("warning: {}", plain(warning));
        spec += &Syntax::Kdl.comment(&format!("Warning: {warning}"));
    }
    for setting in &translation.untranslated {
        note!("not translated: {}", plain(setting));
        spec += &Syntax::Kdl.comment(&format!("Not translated: {setting}"));
    }
    Spec::from_text("the imported spec", &spec, &Probes::builtin())?;
    super::done(&spec)
}

fn this_host() -> Result<Host<'static>, Error> {
    let directory = std::env::current_dir().map_err(Error::because("cannot find the working directory"))?;
    let Some(home) = boundary_host::homes().into_iter().next() else { refuse!("there is no home directory; set HOME") };
    Ok(Host { system: &ThisSystem, home, directory: text_of(&directory), user_id: rustix::process::getuid().as_raw() })
}

fn text_of(file: &Path) -> String {
    path::from_bytes(file.as_os_str().as_encoded_bytes()).into_owned()
}

fn path_of(text: &str) -> PathBuf {
    OsString::from_vec(path::to_bytes(text).into_owned()).into()
}

struct ThisSystem;

impl System for ThisSystem {
    fn read(&self, file: &str) -> Result<Option<String>, Unread> {
        match path_of(file).metadata() {
            Ok(found) if found.is_file() => {
                files::read_text(&path_of(file)).map(Some).map_err(|error| Unread(error.to_string()))
            }
            // While a command runs, its sandbox puts /dev/null in the place of missing settings. A FIFO would block.
            Ok(_) => Ok(None),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(Unread(format!("cannot read {file}: {error}"))),
        }
    }

    fn list(&self, directory: &str) -> Result<Vec<Entry>, Unread> {
        let listed = path_of(directory).read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let listed = listed.map_err(|error| Unread(format!("cannot list {directory}: {error}")))?;
        let entry = |found: &std::fs::DirEntry| Entry {
            path: text_of(&found.path()),
            is_directory: found.file_type().is_ok_and(|kind| kind.is_dir()),
        };
        let mut entries: Vec<Entry> = listed.iter().map(entry).collect();
        entries.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(entries)
    }

    fn exists(&self, file: &str) -> bool {
        path_of(file).exists()
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|value| !value.is_empty())
    }
}
