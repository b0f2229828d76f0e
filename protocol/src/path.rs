//! Paths as strings, without loss, and arithmetic on them.

use std::borrow::Cow;

/// A byte that is not UTF-8 is spelt as this private-use code point plus the byte.
const ESCAPE: u32 = 0xF700;

fn is_escape(character: char) -> bool {
    (ESCAPE + 0x80..=ESCAPE + 0xFF).contains(&u32::from(character))
}

fn escape(byte: &u8) -> char {
    char::from_u32(ESCAPE + u32::from(*byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The one spelling of these bytes.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes)
        && (text.is_ascii() || !text.chars().any(is_escape))
    {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_escape(character) {
                text.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().map(escape));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().map(escape));
    }
    Cow::Owned(text)
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Cow::Owned(bytes)
}

/// The raw byte that a character stands for, if it stands for one.
pub fn escaped_byte(character: char) -> Option<u8> {
    is_escape(character).then(|| (u32::from(character) - ESCAPE) as u8)
}

pub fn join(directory: &str, rest: &str) -> String {
    match (directory.ends_with('/'), rest.trim_start_matches('/')) {
        (_, "") => directory.into(),
        (true, rest) => [directory, rest].concat(),
        (false, rest) => [directory, "/", rest].concat(),
    }
}

/// What is left of `path` below `directory`: empty if they are the same.
pub fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether `path` is one of the directories, or lies below one.
pub fn lies_in(path: &str, directories: &[&str]) -> bool {
    directories.iter().any(|directory| below(path, directory).is_some())
}

pub fn parent(path: &str) -> Option<&str> {
    match path.trim_end_matches('/').rsplit_once('/')? {
        ("", _) => Some("/"),
        (parent, _) => Some(parent),
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The path itself, then each directory above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

pub fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|component| !matches!(*component, "" | "."))
}

/// An absolute path without `.`, doubled slashes or a slash at its end.
pub fn tidy(path: &str) -> String {
    format!("/{}", components(path).collect::<Vec<_>>().join("/"))
}

/// `path`, which lies in `from`, as it is called when that directory is called `to`.
pub fn rebase(path: &str, from: &str, to: &str) -> String {
    join(to, below(path, from).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_survives_the_round_trip() {
        for name in [&b"plain"[..], b"\xff\xfe", "é\u{f7ff}".as_bytes(), b"a\xef\x9f", b"\xc3"] {
            assert_eq!(&*to_bytes(&from_bytes(name)), name);
        }
        assert_ne!(from_bytes(b"\xff"), from_bytes("\u{f7ff}".as_bytes()));
    }

    #[test]
    fn below_respects_component_boundaries() {
        assert_eq!(below("/home/dev/.aws", "/home"), Some("dev/.aws"));
        assert_eq!(below("/home", "/"), Some("home"));
        assert_eq!(below("/", "/"), Some(""));
        assert_eq!(below("/homestead", "/home"), None);
    }
}
