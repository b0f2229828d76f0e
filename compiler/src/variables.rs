//! Expands `${name}`. The command line wins, then the outermost spec that gives a value.

use std::collections::{BTreeMap, BTreeSet};

use crate::limits::{NESTING, TARGET_BYTES};
use crate::load::SpecFiles;
use crate::problem::{Code, Problem};
use crate::source::Span;
use crate::syntax::Word;

pub(crate) struct Variables<'a> {
    pub specs: &'a SpecFiles,
    pub given: &'a BTreeMap<String, String>,
}

impl Variables<'_> {
    fn declared(&self) -> BTreeSet<&str> {
        self.specs.files.iter().flat_map(|file| file.spec.variables.keys()).map(String::as_str).collect()
    }

    /// A misspelt `--var` would silently leave the default in force.
    pub fn undeclared(&self) -> Vec<Problem> {
        let declared = self.declared();
        let unknown = self.given.keys().filter(|name| !declared.contains(name.as_str()));
        let problem = |name: &String| {
            Problem::new(Code::Variable, format!("--var sets `{name}`, which the spec does not declare"))
                .help(format!("declare it with: var {name}"))
                .choices(name, declared.iter().copied())
        };
        unknown.map(problem).collect()
    }

    /// `locks` are those of the word's rule.
    pub fn expand(&self, word: &Word, locks: &[Span]) -> Result<String, Problem> {
        let mut text = String::new();
        self.append(&mut text, &word.text, word.span, locks, 0).map(|()| text)
    }

    fn append(
        &self,
        text: &mut String,
        mut rest: &str,
        span: Span,
        locks: &[Span],
        depth: usize,
    ) -> Result<(), Problem> {
        let fail = |code: Code, message: String| Problem::new(code, message).at(span, "in here");
        if depth > NESTING {
            return Err(fail(Code::Variable, "these variables are defined by one another".into()));
        }
        loop {
            let (before, after) = rest.split_once("${").map_or((rest, None), |(before, after)| (before, Some(after)));
            text.push_str(before);
            if text.len() > TARGET_BYTES {
                return Err(fail(Code::Limit, format!("this is longer than the limit of {TARGET_BYTES} bytes")));
            }
            let Some(after) = after else { return Ok(()) };
            let (name, tail) =
                after.split_once('}').ok_or_else(|| fail(Code::Variable, "`${` is never closed".into()))?;
            self.append(text, self.value(name, span, locks)?, span, locks, depth + 1)?;
            rest = tail;
        }
    }

    fn value(&self, name: &str, span: Span, locks: &[Span]) -> Result<&str, Problem> {
        let files = &self.specs.files;
        let default = |file: usize| {
            let declaration = files[file].spec.variables.get(name)?;
            Some((declaration.default.as_deref()?, Some(declaration.span)))
        };
        let own = files[span.source].closure.iter().find_map(|&file| default(file));
        // A spec may be used by several, and not only by the one that came to it first.
        let is_above = |&file: &usize| file != span.source && self.specs.is_trusted_by(span.source, file);
        let outer = self.specs.order.iter().rev().copied().filter(is_above).find_map(default);
        // The spec that locks a rule need not be the one that first used it.
        let lockers = locks.iter().find_map(|lock| default(lock.source));
        let chosen = self.given.get(name).map(|value| (value.as_str(), None)).or(outer).or(lockers).or(own);
        let kept_by = |owner: usize| {
            let between = self.specs.chain(span.source).filter(|&file| self.specs.is_trusted_by(file, owner));
            default(owner).or(between.filter_map(default).last()).or(own).map(|(kept, _)| kept)
        };
        // The command line belongs to the root spec's owner.
        let mut binding = locks.iter().copied().filter(|lock| lock.source != 0);
        let value = chosen.map(|(value, _)| value);
        let broken = binding.find(|lock| kept_by(lock.source).is_some_and(|kept| Some(kept) != value));
        let fail = |message: String| Problem::new(Code::Variable, message).at(span, "used here");
        match (chosen, broken) {
            (Some(("", _)), ..) => {
                Err(fail(format!("`{name}` is empty")).help("an empty variable would point the rule somewhere else"))
            }
            (Some((_, bound)), Some(lock)) => {
                let message = format!("`{name}` belongs to a locked rule and cannot be rebound");
                let problem = Problem::new(Code::Locked, message).at(bound, "rebound here");
                Err(problem.at(lock, "locked here").help("ask the owner of that spec to change it"))
            }
            (Some((value, _)), ..) => Ok(value),
            (None, ..) if name == "HOME" => {
                Err(fail("specs do not read the environment".into()).help("write ~ for the home directory"))
            }
            (None, ..) if self.declared().contains(name) => {
                let problem = Problem { is_unset_variable: true, ..fail(format!("`{name}` has no value")) };
                Err(problem.help(format!("pass --var {name}=VALUE, or give it a default")))
            }
            (None, ..) => Err(fail(format!("no variable is named `{name}`"))
                .help(format!("declare it with: var {name} \"VALUE\""))
                .choices(name, self.declared())),
        }
    }
}
