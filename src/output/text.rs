//! Pieces of output.

use std::fmt::Write;

use boundary_protocol::text::is_unsafe;
pub use boundary_protocol::text::{count, plain, some};

/// As `plain`, for a message whose own line breaks are kept. No line can pass for a workflow command.
pub fn lines(text: &str) -> String {
    let lines = text
        .split('\n')
        .map(|line| if line.trim_start().starts_with("::") { format!("| {}", plain(line)) } else { plain(line) });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("plain data serialises").replace("##[", "##\\u005b") + "\n";
    if !text.bytes().any(|byte| byte >= 0x7f) {
        return text;
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character != '\n' && is_unsafe(character) {
            true => drop(write!(safe, "\\u{:04x}", u32::from(character))),
            false => safe.push(character),
        }
    }
    safe
}

/// The first few lines, and then one that counts the rest. With `verbose`, all of them.
pub fn first_lines(mut lines: Vec<String>, most: usize, verbose: bool) -> Vec<String> {
    if lines.len() > most && !verbose {
        let more = lines.split_off(most).len();
        lines.push(cut(more));
    }
    lines
}

/// Stands for what was left out.
pub fn cut(more: usize) -> String {
    format!("... and {more} more; --verbose lists them all")
}

/// Each text once, in the order in which they first come.
pub fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
