//! Spec text, and positions in it.

use std::borrow::Cow;

use boundary_protocol::userinfo;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::digest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// An index into the compilation's sources.
    pub source: usize,
    pub offset: usize,
    pub length: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// In bytes, as the column is.
    #[serde(default)]
    pub length: usize,
    /// Known only while the spec's text is at hand.
    #[serde(skip)]
    pub span: Option<Span>,
}

impl Location {
    /// Whether it lies in a file of the user's, and not in a preset or a bundle's policy.
    pub fn is_users(&self) -> bool {
        !self.file.starts_with("builtin:") && !self.file.starts_with("bundle:")
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        (&self.file, self.line, self.column) == (&other.file, other.line, other.column)
    }
}

impl Eq for Location {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SourceDigest {
    pub name: String,
    pub digest: String,
    /// The line of the root spec whose `use` brought it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_at: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// Of the bytes as they were read.
    digest: String,
    line_starts: Vec<usize>,
}

/// UTF-8, or UTF-16 with its mark. Also returns whether all of it is text.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    // What is appended in the other encoding decodes too: UTF-16 as NULs, and UTF-8 as a last line of ideographs.
    let is_mixed =
        text.contains('\0') || (encoding != encoding_rs::UTF_8 && text.ends_with(|last: char| !last.is_ascii()));
    (text, !has_errors && !is_mixed)
}

impl Source {
    /// If the bytes are not text, also returns the offset from which they are not.
    pub(crate) fn read(name: &str, bytes: &[u8]) -> (Self, Option<usize>) {
        let (text, is_text) = decode(bytes);
        let mut source =
            Self { name: name.into(), text: String::new(), digest: digest(bytes), line_starts: Vec::new() };
        source.set_text(text.replace("\r\n", "\n").replace('\r', "\n"));
        let last_line = source.line_starts.last().copied().unwrap_or_default();
        let fault = (!is_text).then(|| source.text.find(['\u{fffd}', '\0']).unwrap_or(last_line));
        (source, fault)
    }

    pub(crate) fn set_text(&mut self, text: String) {
        self.line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.text = text;
    }

    pub(crate) fn digest(&self, used_at: Option<usize>) -> SourceDigest {
        SourceDigest { name: self.name.clone(), digest: self.digest.clone(), used_at }
    }

    pub fn locate(&self, span: Span) -> Location {
        let line = self.line_starts.partition_point(|&start| start <= span.offset);
        let column = span.offset - self.line_starts[line - 1] + 1;
        Location { file: self.name.clone(), line, column, length: span.length, span: Some(span) }
    }

    /// Blanks out the passwords of URLs and control characters. No offset moves.
    pub(crate) fn printable(mut self) -> Self {
        let mut masked = String::with_capacity(self.text.len());
        for span in userinfo::spans(&self.text) {
            masked.push_str(&self.text[masked.len()..span.start]);
            masked.push_str(&"*".repeat(span.len()));
        }
        masked.push_str(&self.text[masked.len()..]);
        self.text.clear();
        for character in masked.chars() {
            if character.is_control() && !matches!(character, '\n' | '\t') {
                self.text.extend(std::iter::repeat_n('?', character.len_utf8()));
            } else {
                self.text.push(character);
            }
        }
        self
    }
}

/// A target as it may be quoted in a message: without the password of a URL.
pub(crate) fn without_password(text: &str) -> String {
    let parts = userinfo::Parts::of_server(text);
    // A path may hold `:` and `@`, and has no password.
    let is_path = text.starts_with(['/', '~', '$']);
    match parts.scheme {
        Some(scheme) => format!("{scheme}://{}", parts.location),
        None if parts.password.is_some() && !is_path => parts.location.into(),
        None => text.into(),
    }
}
