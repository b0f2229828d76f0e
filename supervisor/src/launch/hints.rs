//! Says why a launcher brought up no worker, in the terms of the tool that it is, and quotes its last words.

use boundary_host::secret;
use boundary_host::wire::Channel;
use boundary_host::worker::NO_INPUT;
use boundary_launchers::Mishap;

use super::launcher::Launcher;
use crate::environment::own_variables;
use crate::streams::ON_TERMINAL;

/// With this code, Docker and Podman report an error of their own.
const ENGINES_ERROR: u8 = 125;
/// How much is kept of each end of a long line.
const END_BYTES: usize = 150;

pub(super) const LINKING: &str = if cfg!(target_feature = "crt-static") {
    ""
} else {
    ". This build is linked dynamically and also needs its C library there; the static release does not"
};
pub(super) const REMEDY: &str = "put a copy of boundary there, and name it with --worker-path";

impl Launcher {
    pub(super) fn hung(&self) -> String {
        if let Some(hint) = self.line.hint(Mishap::Hangs) {
            return format!("the launcher `{}` {hint}", self.name());
        }
        let remains = self.line.hint(Mishap::Outlived);
        let remains = remains.as_deref().unwrap_or("a container that it started through a daemon may still be up");
        format!(
            "the launcher `{}` hung: no worker answered within {:?}. If it is only slow, raise --launch-timeout{}. \
             The launcher was ended, but {remains}",
            self.name(),
            self.patience,
            self.entry_point_hint()
        )
    }

    pub(super) fn diagnose(&self, code: u8, said: &str) -> String {
        let name = self.name();
        let worker = self.worker().display().to_string();
        let lower_case = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
        let is_missing = says(&["no such file", "not found"]);
        // A shell whose input is empty ends well, and says nothing.
        let is_idle_shell = self.starts_shell() && code == 0;
        if said.contains(NO_INPUT) {
            self.drops_input()
        } else if said.contains(ON_TERMINAL) {
            self.makes_terminal()
        } else if says(&["not a tty"]) {
            format!("the launcher `{name}` wants a terminal; drop -t, since `run` gives the agent one itself")
        } else if self.sends_worker && is_missing && names_shell(said) {
            format!("the sandbox has no `sh`, which sending the worker needs; {REMEDY}")
        } else if !self.sends_worker
            && (says(&["shared libraries", "glibc_"]) || (is_missing && said.contains(&worker)))
        {
            format!(
                "{worker} is not inside the sandbox, or cannot start there; {}, or name a copy with --worker-path. \
                 If the sandbox has a shell, --send-worker copies it in{LINKING}",
                self.remedy(Mishap::HidesWorker, "mount it (as in -v {exe}:{exe}:ro)")
            )
        } else if says(&["unshare failed", "uid_map", "new namespace", "uid map", "failed rtm_newaddr"]) {
            format!(
                "the launcher `{name}` could not make its namespaces; user namespaces may be disabled here. Ubuntu \
                 restricts them with AppArmor: if kernel.apparmor_restrict_unprivileged_userns is 1, give the program \
                 that makes them a profile with `userns,`"
            )
        } else if let Some(hint) = self.line.hint(Mishap::Leaves).filter(|_| code == 0) {
            format!("the launcher `{name}` {hint}")
        } else if is_idle_shell && said.trim().is_empty() {
            self.drops_input() + &self.entry_point_hint()
        } else {
            // Docker exits with 126 if it may not use its daemon's socket.
            let is_engines_error = code == ENGINES_ERROR || says(&["trying to connect to the docker"]);
            let hint = if is_engines_error { String::new() } else { self.entry_point_hint() };
            format!("the launcher `{name}` died, with exit code {code}, before a worker answered{hint}")
        }
    }

    fn drops_input(&self) -> String {
        let remedy = self.remedy(Mishap::DropsInput, "for Docker, Podman or kubectl, add -i; for ssh, drop -n");
        format!("the launcher `{}` does not pass on its standard input; {remedy}", self.name())
    }

    pub(super) fn makes_terminal(&self) -> String {
        let remedy = self.remedy(Mishap::MakesTerminal, "drop its flag for that, such as -t");
        format!(
            "the launcher `{}` gives the worker a terminal; {remedy}, since `run` gives the agent one itself",
            self.name()
        )
    }

    fn remedy(&self, mishap: Mishap, general: &str) -> String {
        self.line.hint(mishap).unwrap_or_else(|| general.into())
    }

    fn entry_point_hint(&self) -> String {
        self.line.hint(Mishap::RunsOther).map(|hint| format!(". {hint}")).unwrap_or_default()
    }

    /// The end of what the launcher printed, without anything that may be a secret.
    pub(crate) fn last_words(&self, channel: &Channel) -> String {
        self.quote(&channel.decoder.noise)
    }

    pub(crate) fn quote(&self, output: &[u8]) -> String {
        let said = self.redact(output);
        let lines: Vec<&str> = said
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty() && !line.starts_with("{\"to_worker\""))
            .collect();
        let last = lines[lines.len().saturating_sub(5)..].iter().map(|line| format!("\n  | {}", shorten(line)));
        if lines.is_empty() { String::new() } else { format!("\nits last words:{}", last.collect::<String>()) }
    }

    /// Launchers echo their arguments and their environment when they fail.
    fn redact(&self, noise: &[u8]) -> String {
        let words: Vec<String> = self.words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let mut variables = own_variables();
        variables.extend(self.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
        secret::redact(&String::from_utf8_lossy(noise), &words, &variables)
    }
}

/// Keeps both ends: a runtime wraps one error in the next, so the cause comes last.
fn shorten(line: &str) -> String {
    if line.len() <= 2 * END_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(END_BYTES)];
    let end = &line[line.floor_char_boundary(line.len() - END_BYTES)..];
    format!("{start} ... {end}")
}

/// As in `exec: "sh": executable file not found` and `execvp sh: No such file`. A shell's own errors start with its name.
fn names_shell(said: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || "\"'`:‘’".contains(character);
    said.lines().any(|line| line.split(is_separator).skip(1).any(|word| word == "sh"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_among_the_launchers_words_is_never_quoted() {
        let text = "box -e GH_PAT=decoy1 -e MYSQL_PWD=/decoy1-longer --env=TOKEN=ZGVjb3kyMg== --password decoy333";
        let line = boundary_launchers::CommandLine::parse(text).ok().unwrap();
        let quoted = Launcher::new(line, None, std::time::Duration::ZERO).unwrap().quote(text.as_bytes());
        assert_eq!(quoted, "\nits last words:\n  | box -e GH_PAT=*** -e MYSQL_PWD=*** --env=TOKEN=*** --password ***");
    }

    #[test]
    fn a_long_line_keeps_both_ends() {
        let short = shorten(&format!("start{}cause", "é".repeat(500)));
        assert!(short.starts_with("start") && short.ends_with("cause") && short.len() < 3 * END_BYTES);
    }
}
