//! The spanned tree that both syntaxes are read into.

use crate::source::Span;

/// The words that can start a line inside a surface.
pub(crate) const STATEMENTS: [&str; 5] = ["allow", "deny", "waive", "silence", "rejection"];

/// A scalar. Numbers and booleans are kept as they are spelt.
#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub name: Word,
    pub arguments: Vec<Word>,
    pub options: Vec<(Word, Word)>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn option(&self, name: &str) -> Option<&Word> {
        self.options.iter().find(|(key, _)| key.text == name).map(|(_, value)| value)
    }
}
