//! Another tool's settings, as a tree that knows its lines.

use super::yaml_tree::{self, Shape, Value};
use crate::source::Source;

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
        let (source, _) = Source::read("", bytes);
        let (root, _) = yaml_tree::build(&source.text, 0).map_err(|problem| {
            let line = problem.labels.first().map_or(1, |(span, _)| source.locate(*span).line);
            format!("{}, on line {line}", problem.message)
        })?;
        Ok(root.map(|root| Self::from_value(&root, &source)).unwrap_or_default())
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
