//! A waiver accepts the failure of a kind, of a target, or of a part of a target.

use std::borrow::Cow;
use std::collections::HashSet;

use boundary_protocol::text::count;

use super::claim::{Claim, Claims, Index, is_expired};
use crate::expand::{Rule, Target};
use crate::plan::{Expected, days_between};
use crate::problem::{Code, Problem};
use crate::source::Span;
use crate::vocabulary::TargetType;

impl<'a> Claims<'a> {
    pub(super) fn waive(&mut self, rules: &'a [Rule<'a>]) {
        let (of_kinds, of_targets): (Vec<&Rule<'_>>, Vec<&Rule<'_>>) = rules
            .iter()
            .filter(|rule| rule.expected.is_none() && !is_expired(rule, self.today))
            .partition(|rule| rule.targets.is_empty());
        let named: Vec<Claim<'_>> = of_targets.into_iter().flat_map(Claim::each_of).collect();
        let mut used = self.waive_whole_claims(&of_kinds, &named);
        let index = Index::new(&self.all, |_| true);
        for waiver in &named {
            if self.waive_part(&index, waiver) {
                used.insert(waiver.target.span);
            }
        }
        for span in of_kinds.iter().map(|rule| rule.span).chain(named.iter().map(|waiver| waiver.target.span)) {
            if !used.contains(&span) && !self.is_past_limit() {
                let problem = Problem::new(Code::UnusedWaiver, "this waiver matches no check").at(span, "unused");
                self.problems.push(problem.help("remove it, or name a target that `boundary plan` lists"));
            }
        }
    }

    /// Returns the spans of the waivers that matched.
    fn waive_whole_claims(&mut self, of_kinds: &[&'a Rule<'a>], named: &[Claim<'a>]) -> HashSet<Span> {
        let index = Index::new(named, |_| true);
        let mut used = HashSet::new();
        for position in 0..self.all.len() {
            let claim = &self.all[position];
            let by_kind =
                of_kinds.iter().filter(|rule| std::ptr::eq(rule.kind, claim.rule.kind)).map(|rule| (*rule, rule.span));
            let covering = index.covering(named, claim, &mut self.compared).into_iter().map(|at| &named[at]);
            // `*` would cover the empty target of an open-ended rule.
            let matching = covering.filter(|waiver| waiver.is_same_kind(claim) && !claim.target.text.is_empty());
            let by_name = matching.map(|waiver| (waiver.rule, waiver.target.span));
            for (waiver, span) in by_kind.chain(by_name).collect::<Vec<_>>() {
                used.insert(span);
                self.count_exception(waiver.reason.as_deref().unwrap_or_default());
                if !self.is_past_limit() && self.may_weaken(position, span, "waives") {
                    self.hold_to_caps(position, waiver);
                    self.all[position].waiver = Some(waiver);
                }
            }
        }
        used
    }

    /// Refuses a waiver that ends later than an owner of the claim's rule allows.
    fn hold_to_caps(&mut self, claim: usize, waiver: &Rule<'_>) {
        let Some(until) = &waiver.until else { return };
        let caps = self.specs.files[self.all[claim].rule.span.source].caps.iter();
        let binding = caps.filter(|cap| !self.specs.is_trusted_by(waiver.span.source, cap.span.source));
        let Some(&cap) = binding.min_by_key(|cap| cap.days) else { return };
        if days_between(self.today, &until.text).is_none_or(|days| days > cap.days) {
            let message = format!("this waiver ends more than {} from today", count(cap.days as usize, "day"));
            let problem = Problem::new(Code::LongWaiver, message).at(until.span, "too late");
            self.problems.push(problem.at(cap.span, "capped here").help("choose an earlier date, and renew it then"));
        }
    }

    fn wider_claims(&mut self, index: &Index, waiver: &Claim<'a>) -> Vec<usize> {
        if !waiver.rule.kind.is_open_ended() {
            return index.covering(&self.all, waiver, &mut self.compared);
        }
        // A rule of such a kind has no target, and covers whatever can be found.
        self.compared += self.all.len();
        (0..self.all.len()).filter(|&position| self.all[position].target.text.is_empty()).collect()
    }

    /// Splits the waived part off each wider claim, so the rest still counts. Returns whether there was one.
    fn waive_part(&mut self, index: &Index, waiver: &Claim<'a>) -> bool {
        let mut is_used = false;
        let mut part = None;
        for position in self.wider_claims(index, waiver) {
            let claim = &self.all[position];
            let applies =
                claim.is_same_kind(waiver) && claim.waiver.is_none() && claim.rule.expected == Some(Expected::Deny);
            if !applies || self.is_past_limit() {
                continue;
            }
            is_used = true;
            self.count_exception(&waiver.target.text);
            if self.may_weaken(position, waiver.target.span, "waives part of") {
                self.hold_to_caps(position, waiver.rule);
                let claim = &mut self.all[position];
                let mut target =
                    Target { text: waiver.target.text.clone(), template: None, ..Target::clone(&claim.target) };
                if claim.rule.kind.target == TargetType::Range {
                    target.options.insert("ranges".into(), target.text.clone());
                }
                claim.except.push(target.text.clone());
                part.get_or_insert_with(|| Claim::new(claim.rule, Cow::Owned(target))).waiver = Some(waiver.rule);
            }
        }
        self.all.extend(part);
        is_used
    }
}
