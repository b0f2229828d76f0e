//! Reads the files that define a container. They may be a stranger's, and no error quotes them.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use boundary_compiler::limits::SPEC_BYTES;
use boundary_compiler::{Document, decode};
use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use crate::error::Error;

pub(super) fn yaml(file: &Path) -> Result<Document, Error> {
    read(file, Document::from_yaml)
}

/// With comments and trailing commas.
pub(super) fn json(file: &Path) -> Result<Document, Error> {
    read(file, parse_json)
}

fn read(file: &Path, parse: fn(&[u8]) -> Result<Document, String>) -> Result<Document, Error> {
    let unreadable = |cause: String| Error(format!("cannot read {}: {cause}", shown(file)));
    let bytes = bytes_of(file).map_err(|error| unreadable(error.to_string()))?;
    let document = parse(&bytes).map_err(unreadable)?;
    if document.text.is_some() || document.children.iter().any(|child| child.key.is_empty()) {
        return Err(unreadable("it must hold keys and their values".into()));
    }
    Ok(document)
}

fn bytes_of(file: &Path) -> std::io::Result<Vec<u8>> {
    // Opening a FIFO would wait for ever.
    if !file.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(SPEC_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > SPEC_BYTES {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", SPEC_BYTES >> 20)));
    }
    Ok(bytes)
}

pub(super) fn parse_json(bytes: &[u8]) -> Result<Document, String> {
    let text = decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    let root = parsed.map_err(|error| error.to_string())?.value.ok_or("it is empty")?;
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    Ok(from_value(&root, &|offset| line_ends.partition_point(|&end| end < offset) + 1))
}

fn from_value(value: &Value<'_>, line_at: &dyn Fn(usize) -> usize) -> Document {
    let mut document = Document { line: line_at(value.start()), ..Document::default() };
    match value {
        Value::NullKeyword(_) => {}
        Value::StringLit(string) => document.text = Some(string.value.to_string()),
        Value::NumberLit(number) => document.text = Some(number.value.into()),
        Value::BooleanLit(boolean) => document.text = Some(boolean.value.to_string()),
        Value::Array(array) => document.children.extend(array.elements.iter().map(|item| from_value(item, line_at))),
        Value::Object(object) => {
            for property in &object.properties {
                let (key, line) = (property.name.as_str().to_owned(), line_at(property.start()));
                document.children.push(Document { key, line, ..from_value(&property.value, line_at) });
            }
        }
    }
    document
}

/// As both tools resolve a name: `..` undoes the step before it, even if that is a link.
pub(super) fn resolve(directory: &Path, name: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in directory.join(name).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

pub(super) fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// From the working directory, if it lies there.
pub(super) fn shown(file: &Path) -> String {
    let here = std::env::current_dir().ok();
    match here.and_then(|here| file.strip_prefix(here).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => ".".into(),
        rest => rest.unwrap_or(file).display().to_string(),
    }
}

/// Fills in each `${NAME}`. `value` is given what the braces hold. Where it has nothing, the text stays as it is.
pub(super) fn expand(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((name, after)) = after.split_once('}') else { break };
        expanded.push_str(before);
        expanded.push_str(&value(name).unwrap_or_else(|| format!("${{{name}}}")));
        rest = after;
    }
    expanded + rest
}

/// With `*` for each variable.
pub(super) fn as_glob(text: &str) -> String {
    expand(text, |_| Some("*".into()))
}
