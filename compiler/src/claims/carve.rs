//! A narrower rule makes an exception to a wider one that says the opposite.

use std::collections::HashMap;

use boundary_protocol::pattern::is_glob;
use itertools::Itertools;

use super::claim::{Claim, Claims, Index, is_expired};
use crate::expand::Rule;
use crate::kind::Kind;
use crate::plan::Expected;
use crate::problem::{Code, Problem};
use crate::target::Shape;

impl<'a> Claims<'a> {
    /// Carves the opposite rules out of those that expect `wide`.
    pub(super) fn carve(&mut self, rules: &[Rule<'_>], wide: Expected) {
        let wide_kinds = kinds(rules.iter().filter(|rule| rule.expected == Some(wide)));
        let narrow_kinds = kinds(rules.iter().filter(|rule| rule.expected.is_some_and(|expected| expected != wide)));
        let may_carve = |narrow: &Kind, other: &Kind| {
            std::ptr::eq(narrow, other) || (wide == Expected::Deny && other.carved_by.iter().any(|id| narrow.is(id)))
        };
        let is_wide = |claim: &Claim<'_>| {
            claim.rule.expected == Some(wide) && narrow_kinds.iter().any(|narrow| may_carve(narrow, claim.rule.kind))
        };
        let is_narrow = |claim: &Claim<'_>| {
            claim.rule.expected != Some(wide) && wide_kinds.iter().any(|other| may_carve(claim.rule.kind, other))
        };
        let index = Index::new(&self.all, is_wide);
        // These have no target, and cover whatever can be found.
        let open_ended = self.all.iter().positions(|claim| is_wide(claim) && claim.rule.kind.is_open_ended());
        let open_ended: Vec<usize> = open_ended.collect();
        let mut listed: HashMap<*const Kind, Vec<usize>> = HashMap::new();
        for (at, claim) in self.all.iter().enumerate().filter(|(_, claim)| is_wide(claim) && claim.target.listed) {
            listed.entry(claim.rule.kind).or_default().push(at);
        }
        for position in 0..self.all.len() {
            let claim = &self.all[position];
            if !is_narrow(claim) || is_expired(claim.rule, self.today) || self.is_past_limit() {
                continue;
            }
            let narrow = claim.clone();
            let mut touched = index.covering(&self.all, &narrow, &mut self.compared);
            // A written target is narrower than a list as a whole, even if it spans several entries.
            let entries = listed.get(&std::ptr::from_ref(narrow.rule.kind)).filter(|_| !narrow.target.listed);
            self.compared += entries.map_or(0, Vec::len);
            touched.extend(entries.into_iter().flatten().filter(|&&entry| {
                let entry = &self.all[entry];
                // Two name globs can overlap although neither covers the other.
                let are_globs = || is_glob(&entry.target.text) && is_glob(&narrow.target.text);
                narrow.covers(entry) || (matches!(entry.shape(), Shape::Name(_)) && are_globs())
            }));
            touched.extend(open_ended.iter().filter(|&&claim| !self.all[claim].is_same_kind(&narrow)));
            touched.sort_unstable();
            touched.dedup();
            touched.retain(|&claim| may_carve(narrow.rule.kind, self.all[claim].rule.kind));
            for claim in touched {
                self.carve_one(claim, &narrow);
            }
        }
    }

    fn carve_one(&mut self, position: usize, narrow: &Claim<'a>) {
        self.count_exception(&narrow.target.text);
        let wide = &self.all[position];
        let same_kind = wide.is_same_kind(narrow);
        let has_target = same_kind || !wide.target.text.is_empty();
        let swallowed = has_target && (narrow.covers(wide) || matches!(wide.shape(), Shape::Endpoint(_)));
        if swallowed && same_kind && wide.target.listed == narrow.target.listed {
            if wide.rule.expected == Some(Expected::Deny) {
                let is_unnamed = wide.target.listed || wide.target.text.is_empty();
                let what = if is_unnamed { &wide.rule.kind.name } else { &wide.target.text };
                let problem = Problem::new(Code::Conflict, format!("`{what}` is both allowed and denied"));
                let problem = problem.at(narrow.target.span, "allowed here").at(wide.target.span, "denied here");
                let help =
                    "remove one of them, or make the exception narrower; to suspend a rule for a while, `waive` it";
                self.problems.push(problem.help(help));
            }
        } else if (!swallowed || wide.target.listed)
            && self.may_weaken(position, narrow.target.span, "carves an exception out of")
        {
            let wide = &mut self.all[position];
            if swallowed {
                wide.removed_by = Some(narrow.target.span);
            } else {
                wide.except.push(narrow.target.text.clone());
            }
        }
    }
}

fn kinds<'a>(rules: impl Iterator<Item = &'a Rule<'a>>) -> Vec<&'a Kind> {
    rules.map(|rule| rule.kind).unique_by(|kind| std::ptr::from_ref::<Kind>(*kind)).collect()
}
