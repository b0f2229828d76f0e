//! The words of `docker exec` and its like.

use crate::command_line::CommandLine;

const LONG_WITH_VALUE: [&str; 8] =
    ["--detach-keys", "--env", "--env-file", "--index", "--preserve-fd", "--preserve-fds", "--user", "--workdir"];

/// Positions are among the line's words.
pub(super) struct Exec {
    /// Where `exec` stands.
    pub at: usize,
    /// Where the container or the service is named.
    pub name_at: Option<usize>,
    pub has_user: bool,
    pub has_directory: bool,
}

impl Exec {
    /// Nothing if the line has another subcommand.
    pub fn of(line: &CommandLine) -> Option<Self> {
        let words = line.words();
        let is_subcommand = |&at: &usize| matches!(words[at].as_str(), "exec" | "run" | "debug" | "--");
        let at = (line.start..words.len()).find(is_subcommand).filter(|&at| words[at] == "exec")?;
        let mut exec = Self { at, name_at: None, has_user: false, has_directory: false };
        let mut position = at + 1;
        while let Some(word) = words.get(position) {
            if !word.starts_with('-') {
                exec.name_at = Some(position);
                break;
            }
            let (flag, takes_next) = flag_of(word);
            exec.has_user |= matches!(flag, "u" | "--user");
            exec.has_directory |= matches!(flag, "w" | "--workdir");
            position += if takes_next { 2 } else { 1 };
        }
        Some(exec)
    }
}

/// A long flag, or the letter in a group that has a value. Also whether that value is the next word.
fn flag_of(word: &str) -> (&str, bool) {
    if word.starts_with("--") {
        return (word.split('=').next().unwrap_or(word), LONG_WITH_VALUE.contains(&word));
    }
    word.find(['e', 'u', 'w']).map_or(("", false), |at| (&word[at..=at], at + 1 == word.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_container_is_found_among_the_flags() {
        for (text, has_user) in [
            ("docker exec -i it", false),
            ("sudo docker --context far container exec -iu root -e A=b it env", true),
            ("podman exec --env A=b --user=root -w/ it", true),
            ("docker compose -f a.yaml exec -T --index 2 -eu=1 it", false),
        ] {
            let line = CommandLine::parse(text).unwrap();
            let exec = Exec::of(&line).unwrap();
            assert_eq!((line.words()[exec.name_at.unwrap()].as_str(), exec.has_user), ("it", has_user), "{text}");
        }
        assert!(Exec::of(&CommandLine::parse("docker run -i image exec").unwrap()).is_none());
    }
}
