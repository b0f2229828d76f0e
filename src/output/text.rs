//! Pieces of output.

use std::fmt::Write;

use boundary_protocol::text::is_unsafe;
pub use boundary_protocol::text::{count, plain, some};
use itertools::Itertools;

/// As `plain`, for a message whose own line breaks are kept. No line can pass for a workflow command.
pub fn lines(text: &str) -> String {
    let inert =
        |line: &str| if line.trim_start().starts_with("::") { format!("| {}", plain(line)) } else { plain(line) };
    text.split('\n').map(inert).join("\n")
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

/// The most lines that each section may have, so that all fit in `rows`.
pub fn most_lines_each<'a>(sections: impl Iterator<Item = &'a Vec<String>> + Clone, rows: usize) -> usize {
    let total = |most: usize| sections.clone().map(|lines| lines.len().min(most)).sum::<usize>();
    (2..=rows).rev().find(|&most| total(most) <= rows).unwrap_or(2)
}

/// Stands for what was left out.
pub fn cut(more: usize) -> String {
    format!("... and {more} more; --verbose lists them all")
}

/// Each text once, in the order in which they first come.
pub fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    texts.unique().collect()
}
