//! The files that a launcher's script sources or names. The script is read as words, and never run.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::files::is_sharing;

const MOST_BYTES: u64 = 64 << 10;
/// How many scripts may lie between the launcher and a file.
const DEPTH: usize = 4;
/// These write the file that they are given, and read nothing from it.
const WRITERS: [&str; 7] = [">", "chmod", "echo", "printf", "rm", "tee", "touch"];
const KERNELS_OWN: [&str; 4] = ["/dev", "/proc", "/run/netns", "/sys"];

/// Adds what the scripts among `files` name, and what those name in turn.
pub fn add_to(files: &mut Vec<PathBuf>) {
    let mut unread: Vec<(PathBuf, bool)> = files.iter().map(|file| (file.clone(), false)).collect();
    for _ in 0..DEPTH {
        for (script, is_sourced) in std::mem::take(&mut unread) {
            let Some(text) = text_of(&script, is_sourced) else { continue };
            let interpreter = text.strip_prefix("#!").and_then(|line| line.split_whitespace().next());
            // The system's own are `host-write`'s to guard, and each file here adds to every report.
            let interpreter = interpreter.filter(|it| !it.starts_with("/usr/") && !it.starts_with("/bin/"));
            let mut named = named_in(&text, &script);
            named.extend(interpreter.map(|program| (PathBuf::from(program), false)));
            for (file, is_sourced) in named {
                if !files.contains(&file) {
                    files.push(file.clone());
                    unread.push((file, is_sourced));
                }
            }
        }
    }
}

fn text_of(file: &Path, is_sourced: bool) -> Option<String> {
    file.metadata().ok().filter(|found| found.is_file())?;
    let (mut opened, mut bytes) = (std::fs::File::open(file).ok()?, Vec::new());
    opened.by_ref().take(2).read_to_end(&mut bytes).ok()?;
    if bytes != b"#!" && !is_sourced && file.extension().is_none_or(|ending| ending != "sh") {
        return None;
    }
    opened.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Each existing file, and whether it is sourced.
fn named_in(text: &str, script: &Path) -> Vec<(PathBuf, bool)> {
    let text = text.replace("\\\n", " ").replace(['"', '\''], "").replace("%/*}", "}");
    let text = without_commands(text).replace('>', " > ").replace('<', " < ");
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim_start());
    let commands = lines.filter(|line| !line.starts_with('#')).flat_map(|line| line.split([';', '|', '&']));
    let (mut variables, mut named) = (HashMap::new(), Vec::new());
    for command in commands {
        let words: Vec<&str> = command.split([' ', '\t', '(', ')', ',', '`']).filter(|word| !word.is_empty()).collect();
        let is_writer = words.first().is_some_and(|first| WRITERS.contains(first)) && !command.contains("$(");
        for (position, &word) in words.iter().enumerate() {
            let previous = position.checked_sub(1).map_or("", |before| words[before]);
            let (name, value) = word.split_once('=').unwrap_or(("", word));
            let is_sourced = matches!(previous, "." | "source");
            if is_writer || !(is_sourced || previous == "<" || value.contains(['/', '$', '.'])) {
                continue;
            }
            let places = places_of(value, &variables, script);
            // A variable counts where it is used, which may be as a log.
            if !name.is_empty() && (text.contains(&format!("${name}")) || text.contains(&format!("${{{name}"))) {
                variables.insert(name, places);
                continue;
            }
            let flag = words[position.saturating_sub(2)..=position].iter().rfind(|word| word.starts_with('-'));
            if previous != ">" && !flag.is_some_and(|flag| is_sharing(flag)) {
                let is_file =
                    |place: &PathBuf| !KERNELS_OWN.iter().any(|own| place.starts_with(own)) && place.is_file();
                named.extend(places.into_iter().filter(is_file).map(|place| (place, is_sourced)));
            }
        }
    }
    named
}

/// Turns a command at the start of a path, as in `$(dirname $0)/lib`, into a variable that is not set.
fn without_commands(mut text: String) -> String {
    let ends: Vec<usize> = text.rmatch_indices(")/").map(|(end, _)| end).collect();
    let mut untouched = text.len();
    for end in ends {
        if end >= untouched {
            continue;
        }
        let mut depth = 0;
        let start = text.as_bytes()[..=end].iter().rposition(|&byte| {
            depth += i32::from(byte == b')') - i32::from(byte == b'(');
            depth == 0
        });
        if let Some(start) = start.filter(|&start| text[..start].ends_with('$')) {
            text.replace_range(start..=end, "?");
            untouched = start;
        }
    }
    text
}

/// What a word may stand for. An unknown start is tried as the script's directory and as the working directory.
fn places_of(word: &str, variables: &HashMap<&str, Vec<PathBuf>>, script: &Path) -> Vec<PathBuf> {
    let word = word.split_once(":-").map_or(word, |(_, default)| default.trim_end_matches('}'));
    let (start, rest) = word.split_once('/').unwrap_or((word, ""));
    let name = if start == "~" { Some("HOME") } else { start.strip_prefix('$') };
    let Some(name) = name.map(|name| name.trim_matches(['{', '}'])) else { return vec![word.into()] };
    let mut starts = variables.get(name).cloned().unwrap_or_default();
    starts.retain(|start| start.exists());
    if starts.is_empty() && !rest.is_empty() {
        starts = match std::env::var_os(name) {
            Some(value) => vec![value.into()],
            None => script.parent().map(PathBuf::from).into_iter().chain([PathBuf::new()]).collect(),
        };
    }
    starts.into_iter().map(|start| if rest.is_empty() { start } else { start.join(rest) }).collect()
}
