//! Reshapes a YAML spec into the nodes that its KDL twin has.

use std::rc::Rc;

use super::node::{Node, STATEMENTS, Word};
use super::yaml_tree::{self, Shape, Value};
use crate::problem::{Code, Problem};
use crate::source::Source;
use crate::vocabulary::Surface;

type Pairs = [(Word, Rc<Value>)];

/// The top-level keys that are options of the header in KDL.
const HEADER_OPTIONS: [&str; 2] = ["version", "max-waiver"];

pub(super) fn parse(source: &mut Source, index: usize, problems: &mut Vec<Problem>) -> Result<Vec<Node>, Problem> {
    let (root, repeats) = yaml_tree::build(&source.text, index).or_else(|problem| {
        // YAML forbids indenting with tabs, but editors do it.
        let widths = if source.text.contains('\t') { &[2, 4, 8][..] } else { &[] };
        let retried = widths.iter().find_map(|&width| {
            let text = without_leading_tabs(&source.text, width);
            yaml_tree::build(&text, index).ok().map(|tree| (text, tree))
        });
        let (text, tree) = retried.ok_or(problem)?;
        source.set_text(text);
        Ok(tree)
    })?;
    problems.extend(repeats);
    let mut reader = Reader { problems };
    Ok(root.map(|root| reader.document(&root)).unwrap_or_default())
}

fn without_leading_tabs(text: &str, width: usize) -> String {
    let lines = text.split_inclusive('\n').map(|line| {
        let (indent, rest) = line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len());
        indent.replace('\t', &" ".repeat(width)) + rest
    });
    lines.collect()
}

struct Reader<'a> {
    problems: &'a mut Vec<Problem>,
}

impl Reader<'_> {
    fn document(&mut self, root: &Value) -> Vec<Node> {
        let pairs = self.mapping(root, "a spec is a mapping that starts with `boundary: NAME`");
        let mut nodes = Vec::new();
        for (key, value) in pairs {
            let named = |name: &str| Node { name: Word { text: name.into(), span: key.span }, ..Node::default() };
            match key.text.as_str() {
                "boundary" => {
                    let options =
                        self.options(pairs.iter().filter(|(key, _)| HEADER_OPTIONS.contains(&key.text.as_str())));
                    let arguments = self.word(key, value).into_iter().collect();
                    nodes.push(Node { arguments, options, ..named("boundary") });
                }
                "use" => nodes.extend(items(value).iter().map(|item| self.import(named("use"), item))),
                "vars" => {
                    for (name, value) in self.mapping(value, "write `vars: {NAME: VALUE}`") {
                        let is_required = matches!(&value.shape, Shape::Null(spelling) if spelling != "~");
                        let default = if is_required { None } else { self.word(name, value) };
                        let arguments = std::iter::once(name.clone()).chain(default).collect();
                        nodes.push(Node { arguments, ..named("var") });
                    }
                }
                // `x-` keys are a place to keep anchors.
                name if HEADER_OPTIONS.contains(&name) || name == "$schema" || name.starts_with("x-") => {}
                name if Surface::named(name).is_some() => {
                    let children = items(value).iter().filter_map(|item| self.rule(item)).collect();
                    nodes.push(Node { children, ..named(name) });
                }
                name => {
                    let surfaces = Surface::ALL.iter().map(|surface| surface.name());
                    let keys = ["boundary", "version", "max-waiver", "use", "vars"].into_iter().chain(surfaces);
                    let problem = Problem::new(Code::UnknownName, format!("a spec has no key `{name}`"));
                    self.problems.push(problem.at(key.span, "unknown").choices(name, keys));
                }
            }
        }
        nodes
    }

    fn import(&mut self, mut node: Node, item: &Value) -> Node {
        if let Shape::Mapping(pairs) = &item.shape {
            let (spec, options): (Vec<_>, Vec<_>) = pairs.iter().partition(|(key, _)| key.text == "spec");
            node.arguments = spec.iter().filter_map(|(key, value)| self.word(key, value)).collect();
            node.options = self.options(options);
        } else {
            node.arguments.extend(self.word(&node.name, item));
        }
        node
    }

    fn rule(&mut self, item: &Value) -> Option<Node> {
        let pairs = self.mapping(item, "a rule reads `- deny: read`, with `targets:` on the next line");
        let is_other = |key: &Word| key.text != "targets";
        let statement = pairs.iter().find(|(key, _)| STATEMENTS.contains(&key.text.as_str()));
        let (name, kind) = statement.or_else(|| pairs.iter().find(|(key, _)| is_other(key))).or(pairs.first())?;
        let mut arguments = vec![self.word(name, kind)?];
        for (key, targets) in pairs.iter().filter(|(key, _)| !is_other(key) && key.text != name.text) {
            let listed =
                if matches!(targets.shape, Shape::Null(_)) { vec![Rc::clone(targets)] } else { items(targets) };
            if listed.is_empty() {
                let problem = Problem::new(Code::BadTarget, "`targets` is empty").at(key.span, "here");
                self.problems.push(problem.help("name a target, or remove the key to get the default list"));
            }
            let words: Vec<_> = listed.iter().map(|target| self.word(key, target)).collect();
            arguments.extend(words.into_iter().collect::<Option<Vec<_>>>()?);
        }
        let options = self.options(pairs.iter().filter(|(key, _)| is_other(key) && key.text != name.text));
        Some(Node { name: name.clone(), arguments, options, children: Vec::new() })
    }

    fn options<'v>(&mut self, pairs: impl IntoIterator<Item = &'v (Word, Rc<Value>)>) -> Vec<(Word, Word)> {
        pairs.into_iter().filter_map(|(key, value)| Some((key.clone(), self.word(key, value)?))).collect()
    }

    fn mapping<'v>(&mut self, value: &'v Value, help: &str) -> &'v Pairs {
        match &value.shape {
            Shape::Mapping(pairs) => return pairs,
            Shape::Null(_) => {}
            _ => self
                .problems
                .push(Problem::new(Code::BadValue, "a mapping belongs here").at(value.span, "this is none").help(help)),
        }
        &[]
    }

    fn word(&mut self, key: &Word, value: &Value) -> Option<Word> {
        let problem = |message: String| Problem::new(Code::BadValue, message);
        self.problems.push(match &value.shape {
            Shape::Scalar(text) => return Some(Word { text: text.clone(), span: value.span }),
            Shape::Null(spelling) if spelling == "~" => problem("a bare ~ means null in YAML".into())
                .at(value.span, "this is null")
                .help("quote it to mean the home directory: \"~\""),
            Shape::Null(_) => {
                problem(format!("`{}` has no value", key.text)).at(key.span, "here").help("give it one, or remove it")
            }
            _ => problem(format!("`{}` takes plain text", key.text))
                .at(value.span, "this is a list or a mapping")
                .help("quote a value that starts with { or [, or that holds `: `"),
        });
        None
    }
}

/// The items of a list, with lists within it (from aliases) laid flat. A lone value is a list of one.
fn items(value: &Rc<Value>) -> Vec<Rc<Value>> {
    let (mut flat, mut stack) = (Vec::new(), vec![value]);
    while let Some(next) = stack.pop() {
        match &next.shape {
            Shape::List(items) => stack.extend(items.iter().rev()),
            Shape::Null(_) if Rc::ptr_eq(next, value) => {}
            _ => flat.push(Rc::clone(next)),
        }
    }
    flat
}
