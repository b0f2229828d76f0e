//! Says why a launcher brought up no worker, in the terms of the tool that it is.

use std::ffi::OsString;
use std::path::Path;

use boundary_host::wire::Channel;
use boundary_host::worker::NO_INPUT;

use super::launcher::Launcher;
use super::send::LINKING;
use super::wait::Stop;
use crate::streams::ON_TERMINAL;

/// Programs that only start another, which is the real launcher.
const WRAPPERS: [&str; 7] = ["doas", "env", "nice", "setsid", "sshpass", "sudo", "timeout"];
/// With this code, Docker and Podman report an error of their own.
const ENGINES_ERROR: u8 = 125;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool<'a> {
    /// Docker, or a program with its flags.
    Engine(&'a str),
    Kubernetes(&'a str),
    Ssh,
}

impl<'a> Tool<'a> {
    fn of(words: &'a [OsString]) -> Option<Self> {
        let first = program(words.first()?);
        if WRAPPERS.contains(&first) { words.iter().map(program).find_map(Self::named) } else { Self::named(first) }
    }

    fn named(name: &'a str) -> Option<Self> {
        match name {
            "docker" | "podman" | "nerdctl" => Some(Self::Engine(name)),
            "kubectl" | "oc" => Some(Self::Kubernetes(name)),
            "ssh" => Some(Self::Ssh),
            _ => None,
        }
    }
}

fn program(word: &OsString) -> &str {
    Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Launcher {
    pub(super) fn explain(&self, stop: Stop, channel: &Channel) -> String {
        let cause = match stop {
            Stop::Exited(code) => self.diagnose(code, &String::from_utf8_lossy(&channel.decoder.noise)),
            Stop::Hung => self.hung(),
            // All that there is to quote is the terminal's echo.
            Stop::Terminal => return self.makes_terminal(),
            Stop::Explained(cause) => cause,
        };
        cause + &self.last_words(channel)
    }

    /// What can outlive this launcher if it is ended, because a daemon holds it.
    pub(crate) fn what_may_remain(&self) -> Option<String> {
        match Tool::of(&self.words)? {
            Tool::Engine(name) if self.has_word("run") => {
                Some(format!("its container may still be up; look with `{name} ps`"))
            }
            Tool::Engine(_) if self.has_word("exec") => {
                Some("what it started in the container may still be running".into())
            }
            Tool::Kubernetes(name) if self.has_word("run") || self.has_word("debug") => {
                Some(format!("its pod may still be up; look with `{name} get pods`"))
            }
            Tool::Ssh => Some("what it started on the other host may still be running".into()),
            _ => None,
        }
    }

    fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|word| word == wanted)
    }

    /// Whether Docker, or a program with its flags, is given this one: in full, alone or as in `-it`.
    fn engine_has_flag(&self, letter: char, long: &str) -> bool {
        let is_among_letters = |word: &str| {
            let letters = word.strip_prefix('-').unwrap_or_default();
            letters.contains(letter) && letters.chars().all(|other| "dit".contains(other))
        };
        let mut words = self.words.iter().filter_map(|word| word.to_str());
        matches!(Tool::of(&self.words), Some(Tool::Engine(_)))
            && words.any(|word| word == long || is_among_letters(word))
    }

    fn how_to_show_worker(&self) -> &'static str {
        let known = self.words.iter().find_map(|word| match program(word) {
            "bwrap" => Some("mount it with `--ro-bind {exe} {exe}`"),
            "srt" => Some("add it to `filesystem.allowRead` in srt's settings"),
            _ => None,
        });
        known.unwrap_or("mount it (as in -v {exe}:{exe}:ro)")
    }

    fn hung(&self) -> String {
        // With a terminal but no input, a shell waits for ever.
        let is_waiting_shell = self.engine_has_flag('t', "--tty") && !self.engine_has_flag('i', "--interactive");
        if is_waiting_shell {
            return format!("the launcher `{}` has a terminal but no standard input; replace -t with -i", self.name());
        }
        let remains = self.what_may_remain();
        let remains = remains.as_deref().unwrap_or("a container that it started through a daemon may still be up");
        format!(
            "the launcher `{}` hung: no worker answered within {:?}. If it is only slow, raise --launch-timeout{}. \
             The launcher was ended, but {remains}",
            self.name(),
            self.patience,
            self.entry_point_hint()
        )
    }

    fn diagnose(&self, code: u8, said: &str) -> String {
        let name = self.name();
        let worker = self.worker().display().to_string();
        let lower_case = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
        let is_missing = says(&["no such file", "not found"]);
        // A shell whose input is empty ends well, and says nothing.
        let is_idle_shell = self.sends_worker && code == 0;
        if said.contains(NO_INPUT) {
            self.drops_input()
        } else if said.contains(ON_TERMINAL) {
            self.makes_terminal()
        } else if says(&["not a tty"]) {
            format!("the launcher `{name}` wants a terminal; drop -t, since `run` gives the agent one itself")
        } else if self.sends_worker && is_missing && names_shell(said) {
            "the sandbox has no `sh`, which --send-worker needs; put a copy of boundary there, and name it with \
             --worker-path"
                .into()
        } else if !self.sends_worker
            && (says(&["shared libraries", "glibc_"]) || (is_missing && said.contains(&worker)))
        {
            format!(
                "{worker} is not inside the sandbox, or cannot start there; {}, or name a copy with --worker-path. \
                 If the sandbox has a shell, --send-worker copies it in{LINKING}",
                self.how_to_show_worker()
            )
        } else if says(&["unshare failed", "uid_map", "new namespace", "uid map"]) {
            format!("the launcher `{name}` could not make its namespaces; user namespaces may be disabled here")
        } else if code == 0 && self.engine_has_flag('d', "--detach") {
            format!(
                "the launcher `{name}` detaches from the worker; drop -d, and look for what it left with `{name} ps`"
            )
        } else if is_idle_shell && said.trim().is_empty() {
            self.drops_input() + self.entry_point_hint()
        } else {
            // Docker exits with 126 if it may not use its daemon's socket.
            let is_engines_error = code == ENGINES_ERROR || says(&["trying to connect to the docker"]);
            let hint = if is_engines_error { "" } else { self.entry_point_hint() };
            format!("the launcher `{name}` died, with exit code {code}, before a worker answered{hint}")
        }
    }

    fn drops_input(&self) -> String {
        let remedy = match Tool::of(&self.words) {
            Some(Tool::Ssh) => "drop -n and -f, and any StdinNull in ssh's configuration",
            Some(_) => "for Docker, Podman or kubectl, add -i",
            None => "for Docker, Podman or kubectl, add -i; for ssh, drop -n",
        };
        format!("the launcher `{}` does not pass on its standard input; {remedy}", self.name())
    }

    fn makes_terminal(&self) -> String {
        let remedy = match Tool::of(&self.words) {
            Some(Tool::Ssh) => "replace -t or -tt with -T",
            Some(_) => "drop -t",
            None => "drop its flag for that, such as -t",
        };
        format!(
            "the launcher `{}` gives the worker a terminal; {remedy}, since `run` gives the agent one itself",
            self.name()
        )
    }

    /// Empty unless the launcher starts an image, and leaves it its entry point.
    fn entry_point_hint(&self) -> &'static str {
        let has_flag = |flag: &str| self.words.iter().any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()));
        match Tool::of(&self.words) {
            Some(Tool::Engine(_)) if self.has_word("run") && !has_flag("--entrypoint") => {
                ". If the image has an ENTRYPOINT, that ran in the worker's place: add --entrypoint ''"
            }
            Some(Tool::Kubernetes(_)) if self.has_word("run") && !has_flag("--command") => {
                ". If the image has an ENTRYPOINT, that ran in the worker's place: add --command"
            }
            _ => "",
        }
    }
}

/// As in `exec: "sh": executable file not found` and `execvp sh: No such file`. A shell's own errors start with its name.
fn names_shell(said: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || "\"'`:‘’".contains(character);
    said.lines().any(|line| line.split(is_separator).skip(1).any(|word| word == "sh"))
}
