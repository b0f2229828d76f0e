//! Shows the drafts as a diff, and puts them in the place of the files.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use boundary::{CodingAgent, Error, files};
use boundary_host::secret;
use boundary_launchers::import::path_of;
use boundary_supervisor::durable;
use similar::{DiffTag, TextDiff};

use crate::output::text;

/// No longer than the agents' own words, such as `write`, without which a new line cannot be understood.
const LONGEST_WORD: usize = 5;

pub fn diff(agent: &CodingAgent) -> Result<String, Error> {
    let machine = boundary::this_machine()?;
    let mut out = String::new();
    for (file, new) in &agent.host.drafts {
        let old = machine.read(file)?.unwrap_or_default();
        let changes = secret::redact(&changed_lines(&old, new), &[], &[]);
        out += &text::lines(&format!("--- {file}\n+++ {file}\n{}", changes.replace('\t', "    ")));
    }
    Ok(out)
}

/// Any line may hold a secret. So this has only those that change, and of their values only those that change.
fn changed_lines(old: &str, new: &str) -> String {
    let old_lines: Vec<&str> = old.lines().collect();
    let new_lines: Vec<&str> = new.lines().collect();
    let is_kept = |string: &str| old.matches(string).count() == new.matches(string).count();
    let lines = TextDiff::from_slices(&old_lines, &new_lines);
    let mut out = String::new();
    for (_, gone, come) in lines.ops().iter().map(|op| op.as_tag_tuple()).filter(|it| it.0 != DiffTag::Equal) {
        line_to!(out, "@@ -{},{} +{},{} @@", gone.start + 1, gone.len(), come.start + 1, come.len());
        for line in &old_lines[gone] {
            line_to!(out, "-{}", masked(line, is_kept));
        }
        for line in &new_lines[come] {
            line_to!(out, "+{}", masked(line, is_kept));
        }
    }
    out
}

/// A line of JSON or TOML, with dots for a comment, and for each string that is kept and is no key.
fn masked(line: &str, is_kept: impl Fn(&str) -> bool) -> String {
    let mut out = String::new();
    let mut rest = line;
    while let Some(start) = rest.find(['"', '\'', '#', '/']) {
        out += &rest[..start];
        if rest[start..].starts_with(['#', '/']) {
            return out + if rest[start..].starts_with('#') { "# ..." } else { "// ..." };
        }
        let (string, after) = split_string(&rest[start..]);
        let is_key = after.trim_start().starts_with([':', '=']);
        let is_word = string.len() <= LONGEST_WORD + 2;
        out += if is_key || is_word || !is_kept(string) { string } else { "\"...\"" };
        rest = after;
    }
    out + rest
}

/// The string with which a text starts, with its quotes, and what follows it.
fn split_string(text: &str) -> (&str, &str) {
    let mut characters = text.char_indices();
    let quote = characters.next().map(|(_, quote)| quote);
    while let Some((at, character)) = characters.next() {
        if Some(character) == quote {
            return text.split_at(at + 1);
        }
        if character == '\\' && quote == Some('"') {
            characters.next();
        }
    }
    (text, "")
}

/// Returns a line for each file.
pub fn write(agent: &CodingAgent) -> Result<String, Error> {
    let mut out = String::new();
    for (name, draft) in &agent.host.drafts {
        // A link into a repository of dotfiles stays a link.
        let file = path_of(name).canonicalize().unwrap_or_else(|_| path_of(name));
        let (failed, name) = (Error::file("write", &file), text::plain(name));
        let Ok(found) = file.metadata() else {
            file.parent().map(std::fs::create_dir_all).transpose().map_err(&failed)?;
            files::create(&file, draft.as_bytes(), 0o600)?;
            line_to!(out, "Wrote {name}.");
            continue;
        };
        let backup = back_up(&file)?;
        let mode = found.permissions().mode() & 0o777;
        durable::replace_at(rustix::fs::CWD, &file, draft.as_bytes(), mode).map_err(&failed)?;
        line_to!(out, "Wrote {name}. Its old text is in {}.", text::plain(&backup.to_string_lossy()));
    }
    Ok(out)
}

/// Beside the file, a copy with its secrets could be committed, or be read by the agent.
fn back_up(file: &Path) -> Result<PathBuf, Error> {
    let homeless = || Error::Blocked("there is no home directory for a backup; set XDG_STATE_HOME".into());
    let directory = files::state_directory().ok_or_else(homeless)?.join("settings");
    files::make_private_directory(&directory)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut numbered = (1..u32::MAX).map(|number| directory.join(format!("{name}.{number}")));
    let backup = numbered.find(|backup| backup.symlink_metadata().is_err()).unwrap_or_default();
    let old = std::fs::read(file).map_err(Error::file("read", file))?;
    files::create(&backup, &old, 0o600)?;
    Ok(backup)
}

#[cfg(test)]
mod tests {
    use super::changed_lines;

    #[test]
    fn a_value_that_stays_is_not_shown() {
        let old = r#"{"env":{"A":"one \"secret\""},"mode":"anything"}"#;
        let new = old.replace("anything", "nothing");
        let lines = [r#"-{"env":{"A":"..."},"mode":"anything"}"#, r#"+{"env":{"A":"..."},"mode":"nothing"}"#];
        assert_eq!(changed_lines(old, &new), format!("@@ -1,1 +1,1 @@\n{}\n", lines.join("\n")));
    }

    #[test]
    fn a_comment_is_not_shown() {
        let shown = changed_lines("a = '#1' # a secret", "b: 2, /* a secret */");
        assert_eq!(shown, "@@ -1,1 +1,1 @@\n-a = '#1' # ...\n+b: 2, // ...\n");
    }

    #[test]
    fn a_line_end_is_no_change() {
        assert_eq!(changed_lines("a = 'é'\r\nb = 1", "a = 'é'\nb = 1\n"), "");
    }
}
