//! A linear pass over KDL text that keeps the `kdl` crate away from what it handles badly: it
//! recurses once for each nested block and each `*` in a comment, and backtracks over `/-`.

use crate::limits::{COMMENTED_NESTING, NESTING};
use crate::problem::{Code, Problem};
use crate::source::Span;

/// The text with the insides of its block comments blanked, so that every offset stays.
pub(super) fn scan(text: &str, source: usize) -> Result<String, Problem> {
    let bytes = text.as_bytes();
    let mut clean = bytes.to_vec();
    let fail = |code: Code, offset: usize, message: String| {
        Problem::new(code, message).at(Span { source, offset, length: 1 }, "here")
    };
    // For each open block: where it starts, and how many `/-` lie over it.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut at, mut dashes, mut just_dashed) = (0, 0, false);
    let mut first_wrapped_string = None;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        at += match byte {
            b'/' if rest.starts_with(b"//") => line_length(&text[at..]),
            b'/' if rest.starts_with(b"/*") => {
                let length = comment_length(rest)
                    .ok_or_else(|| fail(Code::Syntax, at, "this comment is never closed".into()))?;
                clean[at + 2..at + length - 2].fill(b' ');
                length
            }
            b'/' if rest.starts_with(b"/-") => {
                if just_dashed {
                    return Err(fail(Code::Syntax, at, "`/-` cannot comment out another `/-`".into()));
                }
                (dashes, just_dashed) = (1, true);
                at += 2;
                continue;
            }
            b'/' => return Err(bare_slash(text, source, at, first_wrapped_string)),
            b'"' => {
                let length = string_length(&bytes[..at], rest)
                    .ok_or_else(|| fail(Code::Syntax, at, "this string is never closed".into()))?;
                if rest[..length].contains(&b'\n') && !rest.starts_with(b"\"\"\"") {
                    first_wrapped_string.get_or_insert(at);
                }
                length
            }
            b'{' => {
                let over = open.last().map_or(0, |block| block.1) + std::mem::take(&mut dashes);
                open.push((at, over));
                if open.len() > NESTING {
                    return Err(fail(Code::Limit, at, format!("blocks are nested deeper than the limit of {NESTING}")));
                } else if over > COMMENTED_NESTING {
                    let message = format!("`/-` is nested deeper than the limit of {COMMENTED_NESTING}");
                    return Err(fail(Code::Limit, at, message));
                }
                1
            }
            b'}' => open.pop().map(|_| 1).ok_or_else(|| fail(Code::Syntax, at, "this `}` closes no block".into()))?,
            _ => 1,
        };
        let is_space = !byte.is_ascii_graphic() || matches!(byte, b'/' | b'\\');
        just_dashed &= is_space;
        if matches!(byte, b'\n' | b';') && !just_dashed {
            dashes = 0;
        }
    }
    match open.last() {
        Some(&(offset, _)) => {
            Err(fail(Code::Syntax, offset, "this block is never closed".into()).help("add the missing `}`"))
        }
        None => Ok(String::from_utf8_lossy(&clean).into_owned()),
    }
}

/// A `/` that starts no comment is valid in neither version of KDL.
fn bare_slash(text: &str, source: usize, offset: usize, wrapped_string: Option<usize>) -> Problem {
    // After one missing quote, every later path seems to lie outside its quotes.
    if let Some(offset) = wrapped_string {
        return Problem::new(Code::Syntax, "this string is not closed on its line")
            .at(Span { source, offset, length: 1 }, "here")
            .help("add the missing `\"`");
    }
    let help = likely_slip(text, offset).unwrap_or("put the target in double quotes, as in: deny read \"/etc/shadow\"");
    Problem::new(Code::Syntax, "this is not valid KDL: a `/` must be inside quotes")
        .at(Span { source, offset, length: 1 }, "here")
        .help(help)
}

/// Advice for the line at `offset`, if it shows a habit from another language.
pub(super) fn likely_slip(text: &str, offset: usize) -> Option<&'static str> {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    if line.contains("=true") || line.contains("=false") {
        Some("KDL 2 spells booleans #true and #false")
    } else if line.contains(['“', '”', '\'']) {
        Some("strings go in plain double quotes")
    } else if line.trim_start().starts_with('#') {
        Some("comments start with //")
    } else {
        None
    }
}

fn line_length(text: &str) -> usize {
    text.find(['\n', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}']).unwrap_or(text.len())
}

fn comment_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length of the string whose first quote starts `rest`. What comes before it tells whether
/// it is raw: hashes in KDL 2, and `r` with or without them in KDL 1.
fn string_length(before: &[u8], rest: &[u8]) -> Option<usize> {
    let hashes = before.iter().rev().take_while(|&&byte| byte == b'#').count();
    let raw = hashes > 0 || before.ends_with(b"r");
    let is_multiline = rest.starts_with(b"\"\"\"") && !rest[3..].starts_with(b"#");
    let quotes = if is_multiline { 3 } else { 1 };
    let mut at = quotes;
    loop {
        let tail = rest.get(at..).filter(|tail| !tail.is_empty())?;
        if tail.starts_with(&rest[..quotes])
            && tail[quotes..].iter().take(hashes).take_while(|&&byte| byte == b'#').count() == hashes
        {
            return Some(at + quotes + hashes);
        }
        at += if tail[0] == b'\\' && !raw { 2 } else { 1 };
    }
}
