//! Makes text from the sandbox safe to show.

use std::fmt::Write;

/// It could move the cursor, start a new line or reorder what is around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line, with every unsafe character and every byte that is not UTF-8 spelt out.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match crate::path::escaped_byte(character) {
            Some(byte) => drop(write!(safe, "\\x{byte:02x}")),
            None if is_unsafe(character) => safe.extend(character.escape_default()),
            // CI runners obey `##[command]` anywhere in a line.
            None if character == '[' && safe.ends_with("##") => safe.push_str("\\["),
            None => safe.push(character),
        }
    }
    safe
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few, and how many more there are.
pub fn some<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().into()).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
