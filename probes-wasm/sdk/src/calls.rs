//! The host's functions.

use boundary_protocol::*;

#[cfg(target_arch = "wasm32")]
use crate::bindings;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing;

/// An answer, with the number by which a finding cites it.
#[derive(Clone, Debug)]
pub struct Cited<T> {
    pub call: u32,
    pub answer: T,
}

impl<T> std::ops::Deref for Cited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.answer
    }
}

macro_rules! functions {
    ($($interface:ident $wit:tt $verbs:tt $case:ident $function:ident($($name:ident: $argument:ty, $borrowed:ty)?) -> $answer:ty;)*) => {$(
        #[doc = concat!("`", stringify!($interface), ".", $wit, "` in the WIT, which documents it.")]
        pub fn $function(side: Side $(, $name: $borrowed)?) -> Result<Cited<$answer>, Fault> {
            #[cfg(target_arch = "wasm32")]
            let (call, answer) = bindings::boundary::probe::$interface::$function(side $(, $name)?);
            #[cfg(not(target_arch = "wasm32"))]
            let (call, answer) = match testing::ask(Request { side, call: Call::$case $(($name.to_owned()))? }) {
                (call, Answer::$case(answer)) => (call, Ok(answer)),
                (call, Answer::Fault(fault)) => (call, Err(fault)),
                (call, _) => (call, Err(Fault::Failed("the recorded answer is of another type".into()))),
            };
            answer.map(|answer| Cited { call, answer })
        }
    )*};
}
for_each_call!(functions);
