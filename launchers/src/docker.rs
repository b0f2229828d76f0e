//! Docker, and the engines that take its flags.

use crate::tool::Topic::*;
use crate::tool::{Fix, Mishap, Tool, Words};

pub(crate) static DOCKER: Tool = Tool {
    name: "docker",
    programs: &["docker", "nerdctl"],
    mounts: &["/etc/hostname */containers/*/hostname"],
    fixes: &fixes("--tmpfs {directory}"),
    hint,
    ..Tool::PLAIN
};

pub(crate) static PODMAN: Tool = Tool {
    name: "podman",
    programs: &["podman"],
    mounts: &["/run/.containerenv *"],
    fixes: &fixes("--tmpfs {directory}:notmpcopyup"),
    hint,
    ..Tool::PLAIN
};

/// `mask` hides a directory.
const fn fixes(mask: &'static str) -> [Fix<'static>; 10] {
    [
        Fix::new(&[Mount], "Remove the `-v` or `--mount` at {mount}, and mount only what the agent needs."),
        Fix::new(&[Root], "Take these out of the image: {each}.").each("{word}", ", "),
        Fix::new(&[Read, Connect], "Add `{each}`.").each("-v /dev/null:{word}:ro", " "),
        Fix::new(&[Write], "Add `{each}`, with the host's path first where it differs.")
            .each("-v {word}:{word}:ro", " "),
        Fix::new(
            &[SharedNetwork],
            "Replace `--network host` with `--network none`, or with a network whose only way out is a filtering \
         proxy.",
        ),
        Fix::new(&[Network], "Add `--network none`, in place of any other `--network`."),
        Fix::new(
            &[NeededNetwork],
            "Use `--network none`, and mount a socket that leads to a filtering proxy, as in the book's Squid recipe. \
         A network made with `--internal` still reaches the host.",
        ),
        Fix::new(&[SharedProcesses], "Remove `--pid host`, or any other `--pid`."),
        Fix::new(&[Environment], "Remove {each}, or the line of the `--env-file` or of the image that sets it.")
            .each("`-e {word}`", ", "),
        Fix::new(&[ReadDirectory], "Add `{each}`.").each(mask, " "),
    ]
}

fn hint(mishap: Mishap, words: Words<'_>) -> Option<String> {
    let program = words.program;
    Some(match mishap {
        Mishap::DropsInput => "for Docker, Podman or kubectl, add -i".into(),
        Mishap::MakesTerminal => "drop -t".into(),
        // With a terminal but no input, a shell waits for ever.
        Mishap::Hangs if has_switch(words, 't', "--tty") && !has_switch(words, 'i', "--interactive") => {
            "has a terminal but no standard input; replace -t with -i".into()
        }
        Mishap::Leaves if has_switch(words, 'd', "--detach") => {
            format!("detaches from the worker; drop -d, and look for what it left with `{program} ps`")
        }
        Mishap::RunsOther if words.has("run") && !words.has_flag("--entrypoint") => {
            "If the image has an ENTRYPOINT, that ran in the worker's place: add --entrypoint ''".into()
        }
        Mishap::Outlived if words.has("run") => format!("its container may still be up; look with `{program} ps`"),
        Mishap::Outlived if words.has("exec") => "what it started in the container may still be running".into(),
        _ => return None,
    })
}

/// In full, alone or as in `-it`.
fn has_switch(words: Words<'_>, letter: char, long: &str) -> bool {
    let mut groups = words.all.iter().filter_map(|word| word.strip_prefix('-'));
    words.has(long)
        || groups.any(|letters| letters.contains(letter) && letters.chars().all(|other| "dit".contains(other)))
}
