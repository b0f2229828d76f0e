//! Shows the drafts as a diff, and puts them in the place of the files.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use boundary::{CodingAgent, Error, files};
use boundary_host::secret;
use boundary_launchers::import::{System, path_of};
use boundary_supervisor::durable;
use similar::TextDiff;

use crate::output::text;

/// Only the lines that change, since the others may hold secrets.
pub fn diff(agent: &CodingAgent) -> Result<String, Error> {
    let (machine, mut out) = (boundary::this_machine()?, String::new());
    for (file, new) in &agent.disk.drafts {
        let old = machine.read(file)?.unwrap_or_default();
        let lines = TextDiff::from_lines(&old, new);
        let mut changes = lines.unified_diff();
        let changes = changes.context_radius(0).missing_newline_hint(false).header(file, file).to_string();
        out += &text::lines(&secret::redact(&changes, &[], &[]).replace('\r', "").replace('\t', "    "));
    }
    Ok(out)
}

/// Returns a line for each file.
pub fn write(agent: &CodingAgent) -> Result<String, Error> {
    let mut out = String::new();
    for (name, draft) in &agent.disk.drafts {
        // A link into a repository of dotfiles stays a link.
        let file = path_of(name).canonicalize().unwrap_or_else(|_| path_of(name));
        let (failed, name) = (Error::file("write", &file), text::plain(name));
        let Ok(found) = file.metadata() else {
            file.parent().map(std::fs::create_dir_all).transpose().map_err(&failed)?;
            files::create(&file, draft.as_bytes(), 0o600)?;
            line_to!(out, "Wrote {name}.");
            continue;
        };
        let (backup, mode) = (free_backup(&file), found.permissions().mode() & 0o777);
        files::create(&backup, &std::fs::read(&file).map_err(&failed)?, mode)?;
        durable::replace_at(rustix::fs::CWD, &file, draft.as_bytes(), mode).map_err(&failed)?;
        line_to!(out, "Wrote {name}. Its old text is in {}.", text::plain(&backup.to_string_lossy()));
    }
    Ok(out)
}

fn free_backup(file: &Path) -> PathBuf {
    let mut backup = file.with_added_extension("bak");
    for number in 2.. {
        if backup.symlink_metadata().is_err() {
            break;
        }
        backup = file.with_added_extension(format!("bak.{number}"));
    }
    backup
}
