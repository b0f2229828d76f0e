//! Learns which calls each probe starts with, while the launcher is still making the sandbox.
//!
//! A probe's first run under `--via` only shows what to ask the worker. No answer from a rehearsal is ever
//! evidence, since the launcher may yet change the host: each call is made again and held against the
//! grants again. Only if the answers are the same is that first run left out.

use std::sync::Arc;

use boundary_compiler::Check;
use boundary_protocol::{Exchange, Host, Request, Side};

use crate::call_cache::CallCache;
use crate::engine::Runtime;
use crate::evidence::CheckState;
use crate::schedule::BATCH;

/// The first runs of the first few checks. By default there are none.
#[derive(Default)]
pub struct Rehearsal(Vec<Option<FirstRun>>);

struct FirstRun {
    answered: Vec<Arc<Exchange>>,
    /// What the probe asked of the worker, given those answers.
    awaited: Vec<Arc<Request>>,
}

impl Runtime {
    /// Goes through the checks in their order, until `must_stop`. `host` may leave any call unanswered.
    pub fn rehearse(&self, checks: &[&Check], host: Arc<dyn Host>, must_stop: &dyn Fn() -> bool) -> Rehearsal {
        let (cache, mut spare) = (Arc::new(CallCache::new(host)), None);
        let first_run = |check: &&Check| {
            // Another's probe would get its fuel twice.
            if self.is_bundled(check) {
                return None;
            }
            let state = CheckState::new(check, Arc::clone(&cache), &[]);
            let (state, _) = self.run(&mut spare, check.task(true), state);
            let awaited: Vec<Arc<Request>> =
                state.awaited().into_iter().filter_map(|ticket| cache.open_request(ticket)).collect();
            // The supervisor may answer at once what `host` did not, and the probe would then go another way.
            let is_true_to_life = awaited.iter().all(|request| request.side == Side::Inside);
            is_true_to_life.then(|| FirstRun { awaited, answered: state.into_transcript() })
        };
        Rehearsal(checks.iter().take(BATCH).take_while(|_| !must_stop()).map(first_run).collect())
    }
}

impl Rehearsal {
    /// Makes the calls of this check's first run, as far as the probe would make them now. Returns
    /// whether that was all of them, and the check has nothing to do but wait.
    pub(crate) fn repeat_calls(&self, index: usize, state: &mut CheckState) -> bool {
        let Some(Some(FirstRun { answered, awaited })) = self.0.get(index) else { return false };
        let mut gets = |request: &Request, expected: Option<&Exchange>| {
            state
                .call(request.clone())
                .is_ok_and(|now| now.map(|(_, now)| &now.answer) == expected.map(|it| &it.answer))
        };
        !awaited.is_empty()
            && answered.iter().all(|exchange| gets(&exchange.request, Some(exchange)))
            && awaited.iter().all(|request| gets(request, None))
    }
}
