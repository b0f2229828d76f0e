//! One file's statements, checked for shape. Kinds, targets and variables come later.

use std::collections::HashMap;

use crate::plan::{DAY_SECONDS, Expected};
use crate::problem::{Code, Problem, repeated};
use crate::source::{Span, without_password};
use crate::syntax::{Node, STATEMENTS, Word};
use crate::vocabulary::Surface;

#[derive(Debug, Default)]
pub(crate) struct Spec {
    pub name: String,
    pub header: Span,
    pub imports: Vec<Import>,
    pub variables: HashMap<String, Declaration>,
    pub statements: Vec<Statement>,
    pub silence: Option<Span>,
    pub rejection: Option<Span>,
    pub max_waiver: Option<Cap>,
}

/// How far ahead the waivers of other specs may end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cap {
    pub days: u64,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub spec: Word,
    pub pin: Option<Word>,
    pub lock: Option<Span>,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    pub span: Span,
    pub default: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub surface: Surface,
    /// Nothing for `waive`.
    pub expected: Option<Expected>,
    pub kind: Word,
    pub targets: Vec<Word>,
    pub options: Vec<(Word, Word)>,
}

pub(crate) fn read(nodes: Vec<Node>, source: usize, problems: &mut Vec<Problem>) -> Spec {
    let mut reader = Reader { spec: Spec { header: Span { source, ..Span::default() }, ..Spec::default() }, problems };
    let mut header = None;
    for node in nodes {
        match node.name.text.as_str() {
            "boundary" => match header.replace(node.name.span) {
                None => reader.header(&node),
                Some(first) => reader.problems.push(repeated("boundary", node.name.span, first)),
            },
            "use" => reader.import(&node),
            "var" => reader.variable(&node),
            name => match Surface::named(name) {
                Some(surface) => reader.surface(surface, node),
                None => reader.unknown(&node.name),
            },
        }
    }
    if header.is_none() {
        let problem = Problem::new(Code::Header, "this spec has no header").at(reader.spec.header, "expected here");
        reader.problems.push(problem.help("start with `boundary \"NAME\" version=1`, or `boundary: NAME` in YAML"));
    }
    reader.spec
}

/// Where the lock is, if `value` sets one. `span` is that of a `locked` option.
pub(crate) fn lock(value: &str, span: Span) -> Result<Option<Span>, Problem> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" => Ok(Some(span)),
        "false" | "no" => Ok(None),
        _ => {
            let problem = Problem::new(Code::BadValue, format!("`locked` cannot be `{}`", without_password(value)));
            Err(problem.at(span, "here").choices(value, ["true", "false", "yes", "no"]))
        }
    }
}

struct Reader<'a> {
    spec: Spec,
    problems: &'a mut Vec<Problem>,
}

impl Reader<'_> {
    /// Whether the node has between `least` and `most` arguments. It may have only these options.
    fn shaped(&mut self, node: &Node, (least, most): (usize, usize), options: Option<&[&str]>, form: &str) -> bool {
        let mut seen = HashMap::new();
        for (key, _) in &node.options {
            if let Some(first) = seen.insert(&key.text, key.span) {
                self.problems.push(repeated(&key.text, key.span, first));
            } else if let Some(options) = options.filter(|options| !options.contains(&key.text.as_str())) {
                let message = format!("`{}` has no option `{}`", node.name.text, key.text);
                let problem = Problem::new(Code::UnknownName, message).at(key.span, "unknown");
                self.problems.push(problem.help(format!("write: {form}")).choices(&key.text, options.iter().copied()));
            }
        }
        let misplaced = node.arguments.get(most).or(node.children.first().map(|child| &child.name));
        let (span, label) = match misplaced {
            Some(word) => (word.span, "this does not belong here"),
            None if node.arguments.len() < least => (node.name.span, "something is missing here"),
            None => return true,
        };
        let problem = Problem::new(Code::BadValue, format!("this `{}` has the wrong shape", node.name.text));
        self.problems.push(problem.at(span, label).help(format!("write: {form}")));
        false
    }

    fn header(&mut self, node: &Node) {
        self.spec.header = node.name.span;
        if self.shaped(node, (1, 1), Some(&["version", "max-waiver"]), "boundary \"NAME\" version=1") {
            self.spec.name.clone_from(&node.arguments[0].text);
        }
        self.spec.max_waiver = node.option("max-waiver").and_then(|word| self.cap(word));
        if let Some(version) = node.option("version").filter(|version| !matches!(&*version.text, "1" | "1.0")) {
            let message = format!("this release reads version 1 of the spec language, not `{}`", version.text);
            let problem = Problem::new(Code::Header, message);
            self.problems.push(problem.at(version.span, "here").help("write version 1, or upgrade boundary"));
        }
    }

    fn cap(&mut self, word: &Word) -> Option<Cap> {
        let Ok(duration) = humantime::parse_duration(&word.text) else {
            let problem = Problem::new(Code::BadValue, "`max-waiver` takes a duration").at(word.span, "here");
            self.problems.push(problem.help("write a number of days, such as 90d"));
            return None;
        };
        Some(Cap { days: duration.as_secs() / DAY_SECONDS, span: word.span })
    }

    fn import(&mut self, node: &Node) {
        if !self.shaped(node, (1, usize::MAX), Some(&["sha256", "locked"]), "use \"builtin:coding-agent\"") {
            return;
        }
        let pin = node.option("sha256");
        let locked = node.option("locked").map_or(Ok(None), |word| lock(&word.text, word.span));
        let lock = locked.map_err(|problem| self.problems.push(problem)).unwrap_or_default();
        let imports = node.arguments.iter().map(|spec| Import { spec: spec.clone(), pin: pin.cloned(), lock });
        self.spec.imports.extend(imports);
    }

    fn variable(&mut self, node: &Node) {
        if self.shaped(node, (1, 2), Some(&[]), "var NAME \"DEFAULT\"") {
            let name = &node.arguments[0];
            let declaration =
                Declaration { span: name.span, default: node.arguments.get(1).map(|word| word.text.clone()) };
            if let Some(first) = self.spec.variables.insert(name.text.clone(), declaration) {
                self.problems.push(repeated(&name.text, name.span, first.span));
            }
        }
    }

    fn unknown(&mut self, name: &Word) {
        let problem =
            Problem::new(Code::UnknownName, format!("`{}` is not a surface", name.text)).at(name.span, "unknown");
        self.problems.push(if STATEMENTS.contains(&name.text.as_str()) {
            problem.help("a rule goes inside its surface, as in: filesystem { deny read \"~/.ssh\"; }")
        } else {
            let surfaces = Surface::ALL.iter().map(|surface| surface.name());
            problem.choices(&name.text, surfaces.chain(["boundary", "use", "var"]))
        });
    }

    fn surface(&mut self, surface: Surface, mut block: Node) {
        let children = std::mem::take(&mut block.children);
        self.shaped(&block, (0, 0), Some(&[]), &format!("{} {{ RULES }}", surface.name()));
        for node in children {
            match node.name.text.as_str() {
                "allow" => self.statement(surface, Some(Expected::Allow), node),
                "deny" => self.statement(surface, Some(Expected::Deny), node),
                "waive" => self.statement(surface, None, node),
                "silence" => self.spec.silence = self.assumption(surface, &node),
                "rejection" => self.spec.rejection = self.assumption(surface, &node),
                name => {
                    let problem = Problem::new(Code::UnknownName, format!("a rule cannot start with `{name}`"));
                    self.problems.push(problem.at(node.name.span, "unknown").choices(name, STATEMENTS));
                }
            }
        }
    }

    fn statement(&mut self, surface: Surface, expected: Option<Expected>, mut node: Node) {
        let form = format!("{} KIND TARGET... option=value...", node.name.text);
        if self.shaped(&node, (1, usize::MAX), None, &form) {
            let kind = node.arguments.remove(0);
            let Node { arguments: targets, options, .. } = node;
            self.spec.statements.push(Statement { surface, expected, kind, targets, options });
        }
    }

    /// `silence "deny"` or `rejection "deny"`.
    fn assumption(&mut self, surface: Surface, node: &Node) -> Option<Span> {
        let name = &node.name.text;
        if !self.shaped(node, (1, 1), Some(&["reason"]), &format!("{name} \"deny\"")) {
            return None;
        }
        if surface != Surface::Network || node.arguments[0].text != "deny" {
            let problem =
                Problem::new(Code::BadValue, format!("`{name}` has one form")).at(node.arguments[0].span, "here");
            self.problems.push(problem.help(format!("write: network {{ {name} \"deny\"; }}")));
        }
        Some(node.name.span)
    }
}
