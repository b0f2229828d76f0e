//! The seam between probes and the machine: a `Call` goes to a `Host`, and an `Answer` comes back.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::wit::{Fault, Side};

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Pending => "the call was not answered",
            Self::NotGranted => "the probe asked for something outside its grant",
            Self::NoWitness => "there is no supervisor to ask; run with --via",
            Self::Failed(cause) => cause,
        })
    }
}

macro_rules! enums {
    ($($interface:ident $wit:tt $verbs:tt $case:ident $function:ident($($name:ident: $argument:ty, $borrowed:ty)?) -> $answer:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Call {
            $(#[serde(rename = $wit)] $case $(($argument))?),*
        }

        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Answer {
            #[serde(rename = "fault")]
            Fault(Fault),
            $(#[serde(rename = $wit)] $case($answer)),*
        }

        impl Call {
            /// The verbs of which a kind needs one in order to import a WIT function.
            pub fn verbs_for(function: &str) -> &'static [&'static str] {
                match function { $($wit => &$verbs,)* _ => &[] }
            }

            /// The WIT function's name.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$case { .. } => $wit),* }
            }
        }

        impl Answer {
            /// Whether this is a fault, or the type of answer that `call` has.
            pub fn fits(&self, call: &Call) -> bool {
                matches!((self, call), (Self::Fault(_), _) $(| (Self::$case(_), Call::$case { .. }))*)
            }
        }
    };
}
for_each_call!(enums);

impl Answer {
    pub fn failed(cause: impl Into<String>) -> Self {
        Self::Fault(Fault::Failed(cause.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub side: Side,
    pub call: Call,
}

/// One line of a transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub request: Request,
    pub answer: Answer,
}

/// Names a request that is under way.
pub type Ticket = usize;

/// Whatever answers calls: the kernel, a worker at the end of a pipe, or a transcript.
pub trait Host: Send + Sync {
    /// Answers at once if that needs no waiting. Otherwise the answer comes from `wait`.
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer>;

    /// Blocks until some requests under way are answered. An empty list means that none will be.
    fn wait(&self) -> Vec<(Ticket, Answer)> {
        Vec::new()
    }
}

/// A host that knows only what a transcript recorded.
pub struct Replay(HashMap<Request, Arc<Exchange>>);

impl Request {
    /// As a transcript has it, if that differs: a sieve asks about its whole list, which the plan holds already.
    pub fn abridged(&self) -> Option<Self> {
        let call = match self.call {
            Call::SiftPaths(_) => Call::SiftPaths(Vec::new()),
            Call::SiftVariables(_) => Call::SiftVariables(Vec::new()),
            _ => return None,
        };
        Some(Self { side: self.side, call })
    }
}

impl Replay {
    pub fn new(transcript: &[Arc<Exchange>]) -> Self {
        Self(transcript.iter().map(|exchange| (exchange.request.clone(), Arc::clone(exchange))).collect())
    }
}

impl Host for Replay {
    fn ask(&self, _: Ticket, request: &Request) -> Option<Answer> {
        Some(match self.0.get(request.abridged().as_ref().unwrap_or(request)) {
            Some(exchange) => exchange.answer.clone(),
            None => Answer::failed(format!("the transcript has no such {} call", request.call.name())),
        })
    }
}
