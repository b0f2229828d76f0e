//! The two sources of a check's rights: its grants, and the answers that it has had.

use boundary_compiler::{Grant, Verb};
use boundary_protocol::Side;
use foldhash::HashMap;

pub struct Grants(pub Vec<Grant>);

impl Grants {
    pub fn subjects(&self, verb: Verb) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |grant| grant.verb == verb).map(|grant| grant.subject.as_str())
    }

    pub fn has(&self, verb: Verb, subject: &str) -> bool {
        self.subjects(verb).any(|granted| granted == subject)
    }

    pub fn has_any(&self, verb: Verb) -> bool {
        self.subjects(verb).next().is_some()
    }
}

/// Values, each with whether the supervisor may use it too.
pub struct Admitted<T>(HashMap<T, bool>);

impl<T> Default for Admitted<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Eq + std::hash::Hash> Admitted<T> {
    pub fn add(&mut self, from: Side, value: T) {
        *self.0.entry(value).or_default() |= from == Side::Outside;
    }

    pub fn has(&self, side: Side, value: &T) -> bool {
        self.0.get(value).is_some_and(|&is_outside| is_outside || side == Side::Inside)
    }
}
