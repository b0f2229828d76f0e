//! The claims of a spec, which carving and waiving change before they become checks.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use crate::expand::{Rule, Target};
use crate::limits::{COMPARISONS, EXCEPTIONS};
use crate::load::SpecFiles;
use crate::plan::Expected;
use crate::problem::{Code, Problem};
use crate::source::Span;
use crate::target::Shape;

/// One rule applied to one target, while exceptions are still being worked out.
#[derive(Clone)]
pub(super) struct Claim<'a> {
    pub rule: &'a Rule<'a>,
    pub target: Cow<'a, Target>,
    /// Parsed when it is first compared, which most claims never are.
    shape: OnceCell<Box<Shape>>,
    pub except: Vec<String>,
    pub waiver: Option<&'a Rule<'a>>,
    pub removed_by: Option<Span>,
}

impl<'a> Claim<'a> {
    pub(super) fn new(rule: &'a Rule<'a>, target: Cow<'a, Target>) -> Self {
        Self { rule, target, shape: OnceCell::new(), except: Vec::new(), waiver: None, removed_by: None }
    }

    pub(super) fn each_of(rule: &'a Rule<'a>) -> impl Iterator<Item = Self> {
        rule.targets.iter().map(move |target| Self::new(rule, Cow::Borrowed(target)))
    }

    pub(super) fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| Box::new(Shape::of(self.rule.kind, &self.target.text)))
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.shape().covers(other.shape(), &other.target.text)
    }

    pub(super) fn option(&self, name: &str) -> Option<&str> {
        let value = self.target.options.get(name).or(self.rule.options.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn lends_options(&self) -> bool {
        let mut options = self.rule.kind.options.iter();
        self.rule.expected == Some(Expected::Deny)
            && options.any(|(name, option)| option.shared && self.option(name).is_some())
    }

    pub(super) fn is_same_kind(&self, other: &Self) -> bool {
        std::ptr::eq(self.rule.kind, other.rule.kind)
    }
}

/// Finds the claims that cover a target without comparing it with all of them.
pub(super) struct Index(HashMap<String, Vec<usize>>);

impl Index {
    pub(super) fn new(claims: &[Claim<'_>], keep: impl Fn(&Claim<'_>) -> bool) -> Self {
        let mut anchors: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, claim) in claims.iter().enumerate().filter(|(_, claim)| keep(claim)) {
            anchors.entry(claim.shape().anchor(&claim.target.text)).or_default().push(position);
        }
        Self(anchors)
    }

    /// Finds no more once `compared` is past its limit.
    pub(super) fn covering(&self, claims: &[Claim<'_>], narrow: &Claim<'_>, compared: &mut usize) -> Vec<usize> {
        let anchors = narrow.shape().wider_anchors(&narrow.target.text);
        let candidates = anchors.iter().filter_map(|anchor| self.0.get(anchor)).flatten().copied().take_while(|_| {
            *compared += 1;
            *compared <= COMPARISONS
        });
        candidates.filter(|&wide| claims[wide].covers(narrow)).collect()
    }
}

/// Every claim of a spec, and what is needed to weaken one.
pub(super) struct Claims<'a> {
    pub all: Vec<Claim<'a>>,
    pub specs: &'a SpecFiles,
    pub today: &'a str,
    pub problems: &'a mut Vec<Problem>,
    pub exceptions: usize,
    pub compared: usize,
}

pub(super) fn is_expired(rule: &Rule<'_>, today: &str) -> bool {
    rule.until.as_ref().is_some_and(|until| *until.text < *today)
}

impl Claims<'_> {
    pub(super) fn is_past_limit(&self) -> bool {
        self.exceptions > EXCEPTIONS || self.compared > COMPARISONS
    }

    pub(super) fn count_exception(&mut self, text: &str) {
        self.exceptions += text.len().div_ceil(64).max(1);
    }

    /// Whether the statement at `span` may weaken the claim. If not, says so.
    pub(super) fn may_weaken(&mut self, claim: usize, span: Span, how: &str) -> bool {
        let rule = self.all[claim].rule;
        let Some(lock) = self.specs.lock_against(&rule.locks, span) else { return true };
        let problem = Problem::new(Code::Locked, format!("this {how} a locked `{}` rule", rule.kind.name));
        let problem = problem.at(span, "not allowed").at(lock, "locked here");
        self.problems.push(problem.help("only the spec that locks a rule can make an exception to it"));
        false
    }
}
