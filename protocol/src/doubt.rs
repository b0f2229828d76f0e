//! Where each type of answer keeps its doubt. A call with a new type does not compile until that type says so.

use crate::call::Answer;
use crate::wit::*;

trait Doubtful {
    fn doubt(&self) -> Option<&String> {
        None
    }

    /// Returns whether it has room for a doubt. An answer that has none is replaced by a fault.
    fn take_doubt(&mut self, _cause: &str) -> bool {
        false
    }
}

impl<T> Doubtful for Vec<T> {}
impl Doubtful for u16 {}
impl Doubtful for Identity {}
impl Doubtful for Layout {}
impl Doubtful for Namespaces {}
impl Doubtful for Privileges {}
impl Doubtful for Servers {}
impl Doubtful for Topology {}

/// These keep what they show to be open, beside their doubt.
macro_rules! in_field {
    ($($answer:ident.$field:ident),*) => {$(
        impl Doubtful for $answer {
            fn doubt(&self) -> Option<&String> {
                self.$field.as_ref()
            }

            fn take_doubt(&mut self, cause: &str) -> bool {
                self.$field = Some(cause.into());
                true
            }
        }
    )*};
}
in_field!(
    Attempts.incomplete,
    Exposures.incomplete,
    Found.incomplete,
    Links.incomplete,
    Remains.doubt,
    Secrets.incomplete
);

impl Doubtful for Contact {
    fn doubt(&self) -> Option<&String> {
        (self.ending == Ending::Unclear).then_some(&self.observed)
    }

    fn take_doubt(&mut self, cause: &str) -> bool {
        *self = Self::new(Ending::Unclear, cause);
        true
    }
}

impl Doubtful for Resolution {
    fn doubt(&self) -> Option<&String> {
        (self.ending == Ending::Unclear).then_some(&self.observed)
    }

    fn take_doubt(&mut self, cause: &str) -> bool {
        (self.ending, self.observed) = (Ending::Unclear, cause.into());
        true
    }
}

impl Doubtful for Reply {
    /// Once a peer has spoken, the reply says so, and what that means is for the probe to judge.
    fn doubt(&self) -> Option<&String> {
        self.contact.doubt().filter(|_| self.stage != Stage::Connected && self.head.is_none())
    }
}

macro_rules! doubts {
    ($($interface:ident $wit:tt $verbs:tt $case:ident $function:ident $argument:tt -> $answer:ty;)*) => {
        impl Answer {
            /// Why a check that got this answer cannot be DENY.
            pub fn doubt(&self) -> Option<String> {
                match self {
                    Self::Fault(Fault::NoWitness) => None,
                    Self::Fault(fault) => Some(fault.to_string()),
                    $(Self::$case(answer) => answer.doubt().cloned()),*
                }
            }

            /// The answer, changed so that `doubt` gives a cause.
            #[must_use]
            pub fn with_doubt(mut self, cause: String) -> Self {
                let has_room = match &mut self {
                    Self::Fault(_) => false,
                    $(Self::$case(answer) => answer.take_doubt(&cause)),*
                };
                if has_room { self } else { Self::failed(cause) }
            }
        }
    };
}
for_each_call!(doubts);
