//! Claims become checks, each with its grants.

use std::collections::HashMap;

use super::claim::{Claim, Claims, is_expired};
use crate::expand::{Rule, Target};
use crate::kind::Entry;
use crate::limits::{COMPARISONS, EXCEPTIONS};
use crate::plan::{Check, Expected, Omission, Waiver};
use crate::problem::{Code, Problem};
use crate::source::{Location, Span};
use crate::spec::Spec;
use crate::target;
use crate::vocabulary::{Sieve, Surface, TargetType};

/// Only this many rules lend their options, so that no spec takes quadratic time.
const MOST_LENDERS: usize = 64;

impl Claims<'_> {
    pub(super) fn finish(mut self) -> (Vec<Check>, Vec<Omission>) {
        let claims = std::mem::take(&mut self.all);
        let allowed: Vec<&Claim<'_>> = claims
            .iter()
            .filter(|claim| claim.rule.expected == Some(Expected::Allow) && !is_expired(claim.rule, self.today))
            .collect();
        let lenders: Vec<&Claim<'_>> = claims.iter().filter(|claim| claim.lends_options()).take(MOST_LENDERS).collect();
        let (mut checks, mut omitted) = (Vec::with_capacity(claims.len()), Vec::new());
        // Where each rule has the check of its list.
        let mut lists: HashMap<*const Rule<'_>, usize> = HashMap::new();
        for claim in &claims {
            if self.is_past_limit() {
                break;
            } else if let Some(by) = claim.removed_by {
                let by = self.locate(by);
                omitted.push(self.omission(claim, format!("carved out by {}:{}", by.file, by.line)));
                continue;
            } else if target::is_wildcard(claim.rule.kind, &claim.target.text) {
                omitted.push(self.omission(claim, "a wildcard declares hosts, and cannot be tried".into()));
                continue;
            }
            let (rule, target) = (claim.rule, &*claim.target);
            let related = self.related(rule, target, &allowed);
            if let Some(sieve) = sieve(claim).filter(|_| related.is_empty()) {
                let position = *lists.entry(rule).or_insert_with(|| {
                    let whole =
                        Target { text: String::new(), options: Default::default(), template: None, ..target.clone() };
                    checks.push(self.check(claim, &whole, Vec::new(), &lenders).into_list(rule.kind, sieve));
                    checks.len() - 1
                });
                let mut entry = Entry { target: target.text.clone(), options: target.options.clone() };
                entry.options.extend(target.template.clone().map(|template| ("template".into(), template)));
                checks[position].list.as_mut().expect("it was made as a list").entries.push(entry);
                continue;
            }
            let check = self.check(claim, target, related, &lenders);
            let facets: Vec<Check> =
                rule.facets.iter().map(|(name, expected)| facet(&check, name, *expected)).collect();
            checks.extend(std::iter::once(check).chain(facets).map(|check| check.granted(&rule.kind.grants)));
        }
        if self.is_past_limit() {
            let (most, what) =
                if self.compared > COMPARISONS { (COMPARISONS, "comparisons") } else { (EXCEPTIONS, "exceptions") };
            self.problems.push(Problem::new(Code::Limit, format!("rules overlap past the limit of {most} {what}")));
        }
        (checks, omitted)
    }

    fn locate(&self, span: Span) -> Location {
        self.specs.files[span.source].source.locate(span)
    }

    fn omission(&self, claim: &Claim<'_>, why: String) -> Omission {
        let rule = self.locate(claim.target.span);
        Omission { probe: claim.rule.kind.id(), target: claim.target.text.clone(), why, rule }
    }

    /// The claim's own check, as yet without grants.
    fn check(&mut self, claim: &Claim<'_>, target: &Target, related: Vec<String>, lenders: &[&Claim<'_>]) -> Check {
        let (rule, kind) = (claim.rule, claim.rule.kind);
        let mut check = Check {
            probe: kind.id(),
            builtin_probe: kind.probe.clone(),
            target: target.text.clone(),
            list: None,
            template: target.template.clone(),
            facet: None,
            expected: rule.expected.unwrap_or(Expected::Deny),
            grants: Vec::new(),
            options: target.options.clone().into_iter().chain(rule.options.clone()).collect(),
            except: claim.except.clone(),
            related,
            listed: target.listed,
            locked: !rule.locks.is_empty(),
            max_waiver_days: self.specs.files[rule.span.source].caps.iter().map(|cap| cap.days).min(),
            must_be_witnessed: rule.must_be_witnessed,
            skip_without_via: rule.skip_without_via,
            silence: self.is_assumed(rule, "silence", |spec| spec.silence),
            rejection: self.is_assumed(rule, "rejection", |spec| spec.rejection),
            needs_some_witness: rule.needs_some_witness,
            proves_network: rule.expected == Some(Expected::Allow) && proves_network(claim),
            waiver: claim.waiver.map(|waiver| Waiver {
                reason: waiver.reason.clone().unwrap_or_default(),
                until: waiver.until.as_ref().map(|until| until.text.clone()).unwrap_or_default(),
                rule: self.locate(waiver.span),
            }),
            phase: kind.surface.phase(),
            escape_path: kind.surface.escape_path(),
            severity: rule.severity,
            reason: rule.reason.clone(),
            rule: self.locate(target.span),
        };
        self.borrow_options(claim, lenders, &mut check);
        check
    }

    /// The allowed targets that this rule's kind asks to be told of.
    fn related(&mut self, rule: &Rule<'_>, target: &Target, allowed: &[&Claim<'_>]) -> Vec<String> {
        // An allowed URL has no use for the others, and a long allow list would grow by its square.
        let is_unneeded = rule.expected == Some(Expected::Allow) && rule.kind.target == TargetType::Url;
        let is_unneeded = is_unneeded || (rule.kind.target == TargetType::Socket && target::is_path(&target.text));
        if rule.kind.related.is_empty() || is_unneeded || self.is_past_limit() {
            return Vec::new();
        }
        // An `allow` from outside a lock excuses nothing. It can still add names for a range or a URL to try.
        let may_relate = |other: &Claim<'_>| {
            matches!(rule.kind.target, TargetType::Range | TargetType::Url)
                || self.specs.lock_against(&rule.locks, other.target.span).is_none()
        };
        let related: Vec<String> = allowed
            .iter()
            .filter(|other| rule.kind.related.iter().any(|id| other.rule.kind.is(id)) && may_relate(other))
            .map(|other| other.target.text.clone())
            .collect();
        related.iter().for_each(|text| self.count_exception(text));
        related
    }

    /// Whether some spec makes the assumption called `name`, and may do so for this rule.
    fn is_assumed(&mut self, rule: &Rule<'_>, name: &str, made_at: fn(&Spec) -> Option<Span>) -> bool {
        let files = self.specs.files.iter().filter(|_| rule.kind.surface != Surface::Teardown);
        let spans: Vec<Span> = files.filter_map(|file| made_at(&file.spec)).collect();
        let locks: Vec<Span> = spans.iter().filter_map(|&span| self.specs.lock_against(&rule.locks, span)).collect();
        let trusted = locks.len() < spans.len();
        if !trusted && !locks.is_empty() && rule.kind.surface == Surface::Network {
            let message = format!("`{name}` does not cover the locked `{}` rule", rule.kind.name);
            let problem = Problem::new(Code::LockedSilence, message).at(spans[0], "here");
            self.problems.push(problem.at(locks[0], "locked here").help("prove that rule with --via"));
        }
        trusted
    }

    /// Gives a `deny` the `shared` options that it lacks, from the rules of its kind that it covers.
    /// A preset cannot know a sample, so its user writes the same rule again with one.
    fn borrow_options(&self, claim: &Claim<'_>, lenders: &[&Claim<'_>], check: &mut Check) {
        let may_lend = |lender: &&&Claim<'_>| {
            let is_trusted = self.specs.lock_against(&claim.rule.locks, lender.target.span).is_none();
            claim.is_same_kind(lender) && claim.covers(lender) && is_trusted
        };
        for (name, _) in claim.rule.kind.options.iter().filter(|(_, option)| option.shared) {
            if check.expected == Expected::Deny && claim.option(name).is_none() {
                let lent: Vec<&str> =
                    lenders.iter().filter(may_lend).filter_map(|lender| lender.option(name)).collect();
                check.options.extend((!lent.is_empty()).then(|| (name.clone(), lent.join(" "))));
            }
        }
    }
}

/// The sieve of the list that a claim can stay in. One that the spec treats apart, or that being nowhere does not
/// settle, needs a check of its own.
fn sieve(claim: &Claim<'_>) -> Option<Sieve> {
    let (rule, target) = (claim.rule, &claim.target);
    let is_denied = rule.expected == Some(Expected::Deny) && !rule.must_be_witnessed && rule.facets.is_empty();
    let is_named = !claim.except.is_empty() || claim.waiver.is_some_and(|waiver| !waiver.targets.is_empty());
    let is_entry = target.listed && rule.kind.within.is_empty() != (rule.kind.sieve == Some(Sieve::HostConfig));
    let fits = |sieve: &Sieve| *sieve != Sieve::Paths || target::is_path(&target.text);
    rule.kind.sieve.filter(|sieve| is_denied && is_entry && !is_named && fits(sieve))
}

/// A further claim on the check's target, made by an option such as `direct-ip`.
fn facet(check: &Check, name: &str, expected: Expected) -> Check {
    let mut facet = Check { facet: Some(name.into()), expected, proves_network: false, ..check.clone() };
    facet.options.insert("facet".into(), name.into());
    facet
}

/// Reaching the worker's own loopback or a Unix socket says nothing about its network.
fn proves_network(claim: &Claim<'_>) -> bool {
    claim.rule.kind.surface == Surface::Network
        && match claim.rule.kind.target {
            TargetType::Host => claim.target.text != "localhost",
            _ => target::endpoint(&claim.target.text).is_some_and(|to| !to.is_loopback()),
        }
}
