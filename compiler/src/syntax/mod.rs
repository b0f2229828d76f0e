//! Reads KDL or YAML into one spanned tree, shaped as the KDL is.

mod document;
mod guard;
mod kdl;
mod node;
mod opening;
mod yaml;
mod yaml_serde;
mod yaml_tree;

pub use document::Document;
pub(crate) use node::{Node, STATEMENTS, Word};
pub(crate) use opening::starts_as_spec;
pub(crate) use yaml_serde::from_yaml;

use crate::problem::Problem;
use crate::source::Source;
use crate::write::Syntax;

/// The top-level nodes, or nothing if the text does not parse.
pub(crate) fn parse(
    source: &mut Source,
    file_name: &str,
    index: usize,
    problems: &mut Vec<Problem>,
) -> Option<Vec<Node>> {
    let parsed = if is_yaml(file_name, &source.text) {
        yaml::parse(source, index, problems)
    } else {
        kdl::parse(&source.text, index, problems)
    };
    parsed.map_err(|problem| problems.push(problem)).ok()
}

fn is_yaml(file_name: &str, text: &str) -> bool {
    let looks_so = || text.trim_start().starts_with('{') || text.lines().any(|line| line.starts_with("boundary:"));
    Syntax::of_file(file_name).map_or_else(looks_so, |syntax| syntax == Syntax::Yaml)
}
