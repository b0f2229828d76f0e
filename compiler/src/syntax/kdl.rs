//! KDL 2, with KDL 1 as the fallback.

use corosensei::stack::DefaultStack;
use kdl::{KdlDocument, KdlEntry, KdlError, KdlNode, KdlValue};

use super::guard;
use super::node::{Node, Word};
use crate::problem::{Code, Problem};
use crate::source::Span;

/// Allowed for one recovery, or for one `*` in a comment.
const BYTES_PER_MISTAKE: usize = 4 << 10;
/// Allowed for one level of nested blocks.
const BYTES_PER_BLOCK: usize = 64 << 10;
/// What any calling thread can spare.
const SPARE_BYTES: usize = 1 << 20;

pub(super) fn parse(text: &str, source: usize, problems: &mut Vec<Problem>) -> Result<Vec<Node>, Problem> {
    let clean = guard::scan(text, source)?;
    let mut reader = Reader { text, source, problems };
    match with_stack(&clean, source, KdlDocument::parse_v2)? {
        Ok(document) => Ok(reader.nodes(&document)),
        Err(second) => match with_stack(&clean, source, KdlDocument::parse_v1)? {
            Ok(document) => Ok(reader.nodes(&document)),
            // The version that read further is the one that the author meant.
            Err(first) if offset(&first) > offset(&second) + 8 => Err(reader.syntax(&first)),
            Err(_) => Err(reader.syntax(&second)),
        },
    }
}

fn offset(error: &KdlError) -> usize {
    error.diagnostics.first().map_or(0, |diagnostic| diagnostic.span.offset())
}

/// Calls `parser`, on a stack of its own if the text is big. Stack that it does not use costs no memory.
/// It gets no thread, since a sandbox may forbid those.
///
/// After a mistake the `kdl` crate skips one character and calls itself on the rest. It may also resume inside
/// a string, and so meet blocks and comments that `guard` took for text.
fn with_stack<T>(text: &str, source: usize, parser: fn(&str) -> T) -> Result<T, Problem> {
    let needed = worst_case_bytes(text);
    if needed <= SPARE_BYTES {
        return Ok(parser(text));
    }
    let stack = DefaultStack::new(needed.saturating_add(SPARE_BYTES)).map_err(|error| {
        Problem::new(Code::Limit, format!("this file is too big to read here: {error}"))
            .at(Span { source, offset: 0, length: 0 }, "this file")
            .help("split it into files that `use` joins, or raise the limit on memory")
    })?;
    Ok(corosensei::on_stack(stack, || parser(text)))
}

fn worst_case_bytes(text: &str) -> usize {
    // The parser takes a run of letters and digits whole, so it does not recover once for each.
    let mistakes = text.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    let blocks = text.split('{').skip(1).filter(|inside| !closes_at_once(inside)).count();
    mistakes.saturating_mul(BYTES_PER_MISTAKE).saturating_add(blocks.saturating_mul(BYTES_PER_BLOCK))
}

/// Whether the text after a `{` reads like `${name}` or `{a,b}`, in which nothing can nest.
fn closes_at_once(inside: &str) -> bool {
    let after_names = inside.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "-_.,".contains(next));
    after_names.starts_with('}')
}

struct Reader<'a> {
    text: &'a str,
    source: usize,
    problems: &'a mut Vec<Problem>,
}

impl Reader<'_> {
    /// The span without the white space around it.
    fn span(&self, span: miette::SourceSpan) -> Span {
        let start = self.text.floor_char_boundary(span.offset());
        let slice = &self.text[start..self.text.floor_char_boundary(span.offset() + span.len())];
        Span { source: self.source, offset: start + slice.len() - slice.trim_start().len(), length: slice.trim().len() }
    }

    fn syntax(&self, error: &KdlError) -> Problem {
        let Some(first) = error.diagnostics.first() else {
            return Problem::new(Code::Syntax, "this is not valid KDL");
        };
        let span = self.span(first.span);
        let help = guard::likely_slip(self.text, span.offset)
            .or(first.help.as_deref())
            .unwrap_or("a rule reads: deny read \"~/.ssh\" reason=\"why\", with paths in double quotes");
        let cause = first.message.as_deref().unwrap_or("unexpected text");
        Problem::new(Code::Syntax, format!("this is not valid KDL: {cause}")).at(span, "here").help(help)
    }

    fn nodes(&mut self, document: &KdlDocument) -> Vec<Node> {
        document.nodes().iter().map(|node| self.node(node)).collect()
    }

    fn node(&mut self, node: &KdlNode) -> Node {
        let mut read = Node {
            name: Word { text: node.name().value().into(), span: self.span(node.name().span()) },
            children: node.children().map(|children| self.nodes(children)).unwrap_or_default(),
            ..Node::default()
        };
        for entry in node.entries() {
            match (entry.name(), self.value(entry)) {
                (Some(name), Some(value)) => {
                    read.options.push((Word { text: name.value().into(), span: value.span }, value));
                }
                (None, value) => read.arguments.extend(value),
                (Some(_), None) => {}
            }
        }
        read
    }

    fn value(&mut self, entry: &KdlEntry) -> Option<Word> {
        let span = self.span(entry.span());
        let text = match entry.value() {
            KdlValue::String(text) => text.clone(),
            KdlValue::Integer(number) => number.to_string(),
            KdlValue::Float(number) => number.to_string(),
            KdlValue::Bool(flag) => flag.to_string(),
            KdlValue::Null => {
                let problem = Problem::new(Code::BadValue, "a spec has no use for null").at(span, "this is null");
                self.problems.push(problem.help("give a value, or leave it out"));
                return None;
            }
        };
        Some(Word { text, span })
    }
}
