//! Another tool's settings, as a tree that knows its lines.

use super::yaml_tree::{self, Shape, Value};
use crate::source::Source;

/// How many strings of one file may need indenting. Each takes another pass.
const MOST_MENDED: usize = 16;
const INDENT: usize = 32;

#[derive(Debug, Default)]
pub struct Document {
    /// Empty for the root, and for an item of a list.
    pub key: String,
    pub line: usize,
    /// Nothing for a list, a mapping or null.
    pub text: Option<String>,
    pub children: Vec<Document>,
}

impl Document {
    /// The error quotes no value.
    pub fn from_yaml(bytes: &[u8]) -> Result<Self, String> {
        let (mut source, _) = Source::read("", bytes);
        let mut mended = Vec::new();
        loop {
            let problem = match yaml_tree::build(&source.text, 0) {
                Ok((root, _)) => return Ok(root.map(|root| Self::from_value(&root, &source)).unwrap_or_default()),
                Err(problem) => problem,
            };
            let span = problem.labels.first().map(|(span, _)| *span);
            let start = span.map(|span| span.offset).filter(|at| mended.len() < MOST_MENDED && !mended.contains(at));
            let Some(text) = start.and_then(|start| with_string_indented(&source.text, start)) else {
                let line = span.map_or(1, |span| source.locate(span).line);
                return Err(format!("{}, on line {line}", problem.message));
            };
            mended.extend(start);
            source = Source::read("", text.as_bytes()).0;
        }
    }

    fn from_value(value: &Value, source: &Source) -> Self {
        let mut document = Self { line: source.locate(value.span).line, ..Self::default() };
        match &value.shape {
            Shape::Null(_) => {}
            Shape::Scalar(text) => document.text = Some(text.clone()),
            Shape::List(items) => document.children.extend(items.iter().map(|item| Self::from_value(item, source))),
            Shape::Mapping(pairs) => {
                for (key, value) in pairs {
                    let line = source.locate(key.span).line;
                    document.children.push(Self { key: key.text.clone(), line, ..Self::from_value(value, source) });
                }
            }
        }
        document
    }

    /// The last with that key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children.iter().rfind(|child| child.key == key)
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text.as_deref()
    }

    /// What the list or the mapping at `key` holds. A lone value is a list of one.
    pub fn items(&self, key: &str) -> &[Self] {
        match self.get(key) {
            Some(lone) if lone.text.is_some() => std::slice::from_ref(lone),
            Some(holder) => &holder.children,
            None => &[],
        }
    }

    pub fn texts(&self, key: &str) -> Vec<&str> {
        self.items(key).iter().filter_map(|item| item.text.as_deref()).collect()
    }
}

/// Compose lets a string in double quotes go on at the margin, and the dev container CLI writes one so.
/// Indenting it changes neither its value nor a line's number. Nothing if no such string is at `start`.
fn with_string_indented(text: &str, start: usize) -> Option<String> {
    let (before, rest) = text.split_at_checked(start)?;
    let rest = rest.strip_prefix('"')?;
    let mut is_escaped = false;
    let end = rest.bytes().position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    })?;
    let (string, after) = rest.split_at(end);
    let indented = string.replace('\n', &format!("\n{}", " ".repeat(INDENT)));
    Some(format!("{before}\"{indented}{after}"))
}

#[cfg(test)]
mod tests {
    use super::Document;

    #[test]
    fn a_string_may_go_on_at_the_margin_and_hides_nothing_after_it() {
        let text = "services:\n  dev:\n    entrypoint: [\"a\n\\\"b\\\"\nc\", \"-\"]\n    env_file: x\n";
        let document = Document::from_yaml(text.as_bytes()).unwrap();
        let service = &document.items("services")[0];
        assert_eq!(service.texts("entrypoint"), ["a \"b\" c", "-"]);
        assert_eq!(service.get("env_file").map(|file| file.line), Some(6));
    }
}
