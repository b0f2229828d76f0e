//! A launcher's command line, parsed once. Its arguments may hold secrets, so only programs are ever named.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::tool::{Mishap, Words};
use crate::{files, named_files, tools};

/// Programs that only start another, which is the real launcher.
const WRAPPERS: [&str; 8] = ["doas", "env", "nice", "setsid", "sshpass", "sudo", "timeout", "unshare"];
/// A wrapper's flags whose value could be spelt like a launcher.
const USER_FLAGS: [&str; 4] = ["-u", "--user", "-g", "--group"];

#[derive(Clone)]
pub struct CommandLine {
    words: Vec<String>,
    /// Where the program that makes the sandbox stands.
    pub(crate) start: usize,
}

impl CommandLine {
    /// Splits it as a shell would.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let words = shlex::split(text).ok_or_else(|| Error("--via has a quote that is never closed".into()))?;
        let first = words.first().ok_or_else(|| Error("--via names no launcher".into()))?;
        if first.split_once('=').is_some_and(|(name, _)| !name.contains('/')) {
            let advice = "the launcher was not found: --via runs no shell, so put `env` before any NAME=VALUE";
            return Err(Error(advice.into()));
        }
        Ok(Self::of_words(words))
    }

    /// There must be at least one.
    pub fn of_words(words: Vec<String>) -> Self {
        Self { start: past_wrappers(&words), words }
    }

    pub fn of_program(program: &str) -> Self {
        Self { words: vec![program.into()], start: 0 }
    }

    /// Never empty.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The program that is started.
    pub fn name(&self) -> String {
        program_name(&self.words[0])
    }

    /// The program that makes the sandbox.
    pub fn sandbox_name(&self) -> String {
        program_name(&self.words[self.start])
    }

    pub fn hint(&self, mishap: Mishap) -> Option<String> {
        let program = self.sandbox_name();
        (tools::with_program(&program)?.hint)(mishap, Words { program: &program, all: &self.words[self.start..] })
    }

    /// The files that decide how it starts its sandbox. An agent that can write one can widen its next run.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = files::of(&self.words);
        named_files::add_to(&mut files);
        files
    }
}

/// After a flag that is not known, the next word may be its value. Only a known tool's name is then taken for a program.
fn past_wrappers(words: &[String]) -> usize {
    let start = if program_name(&words[0]) == "env" { after_env(words).unwrap_or(0) } else { 0 };
    let is_tool = |&at: &usize| {
        tools::with_program(&program_name(&words[at])).is_some() && !USER_FLAGS.contains(&words[at - 1].as_str())
    };
    if !WRAPPERS.contains(&program_name(&words[start]).as_str()) {
        return start;
    }
    (start + 1..words.len()).find(is_tool).unwrap_or(start)
}

fn after_env(words: &[String]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match words.get(at)?.as_str() {
            "-" | "--" | "-i" | "--ignore-environment" => 1,
            "-u" | "--unset" | "-C" | "--chdir" => 2,
            word if word.starts_with('-') => return None,
            word if word.contains('=') => 1,
            _ => return Some(at),
        };
    }
}

/// The file name in a command's first word. A whole command that was quoted as one word may hold a secret,
/// so unless a file has that name, it is cut at its first space.
pub fn program_name(first_word: impl AsRef<OsStr>) -> String {
    let file_name = |path: &str| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let word = Path::new(first_word.as_ref());
    let text = word.to_string_lossy();
    match text.split_once(char::is_whitespace) {
        Some((program, _)) if !word.exists() => format!("{} ...", file_name(program)),
        _ => file_name(&text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launcher_is_found_behind_its_wrappers() {
        for (line, name) in [
            ("sudo docker run -i image", "docker"),
            ("sudo -u docker /usr/bin/bwrap", "bwrap"),
            ("env -i A=b sudo -n podman run", "podman"),
            ("env -u A box --ro-bind /usr/bin/docker /d", "box"),
            ("env --unknown hunter2 box", "env"),
            ("sshpass -p hunter2 ssh host", "ssh"),
            ("sudo -p hunter2 box", "sudo"),
        ] {
            assert_eq!(CommandLine::parse(line).unwrap().sandbox_name(), name, "{line}");
        }
    }

    #[test]
    fn a_hint_names_the_tool_and_not_its_wrapper() {
        let hint = CommandLine::parse("sudo docker run -d image").unwrap().hint(Mishap::Leaves);
        assert!(hint.unwrap().ends_with("`docker ps`"));
    }
}
