//! A default list is one check. An entry gets a check of its own only once that has singled it out.

use std::borrow::Cow;

use crate::grant::Grant;
use crate::kind::Kind;
use crate::plan::{Check, List, Plan};
use crate::vocabulary::Sieve;

impl Check {
    /// This check as that of a whole list, as yet without entries.
    pub(crate) fn into_list(self, kind: &Kind, sieve: Sieve) -> Self {
        let (verb, subject) = sieve.grant();
        let list = List { sieve, entries: Vec::new(), entry_grants: kind.grants.clone(), first: 0 };
        Self { grants: vec![Grant { verb, subject: subject.into() }], list: Some(Box::new(list)), ..self }
    }

    /// For a list: the check of each entry that is `wanted`, with its position in the plan.
    pub fn entries(&self, wanted: impl Fn(&str) -> bool) -> Vec<(usize, Self)> {
        let Some(list) = &self.list else { return Vec::new() };
        let shared = Self { list: None, ..self.clone() };
        let mut checks = Vec::new();
        for (position, entry) in (list.first..).zip(&list.entries).filter(|(_, entry)| wanted(&entry.target)) {
            let mut options = entry.options.clone();
            let template = options.remove("template");
            options.extend(self.options.clone());
            let check = Self { target: entry.target.clone(), template, options, ..shared.clone() };
            checks.push((position, check.granted(&list.entry_grants)));
        }
        checks
    }
}

impl Plan {
    /// Adds checks. The entries of lists take the positions after the last.
    pub fn extend(&mut self, checks: Vec<Check>) {
        self.checks.extend(checks);
        let mut next = self.checks.len();
        for list in self.checks.iter_mut().filter_map(|check| check.list.as_mut()) {
            list.first = next;
            next += list.entries.len();
        }
    }

    /// The check at each position: the plan's own, and then one for each entry of a list.
    pub fn every_check(&self) -> Vec<Cow<'_, Check>> {
        let entries = self.checks.iter().flat_map(|check| check.entries(|_| true));
        self.checks.iter().map(Cow::Borrowed).chain(entries.map(|(_, entry)| Cow::Owned(entry))).collect()
    }
}
