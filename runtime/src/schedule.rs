//! Runs many checks at once without a thread or a stack for each.
//!
//! A call that must wait answers `pending`, and the probe carries on, so that it makes all its
//! independent calls in one go. That run's findings are dropped. When an answer comes in, the probe
//! runs again from the start and gets the answers so far at once. The first run that meets no
//! `pending` is the one that counts, and it cannot tell in which order the answers came.

use std::sync::{Arc, OnceLock};

use boundary_compiler::{Check, Observed, Tried};
use boundary_protocol::{Exchange, Host, Observation, Replay, Ticket, Vantage};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::call_cache::CallCache;
use crate::component::Instance;
use crate::engine::Runtime;
use crate::evidence::CheckState;

/// Fewer checks than this are done before threads would have started.
const WORTH_THREADS: usize = 600;
/// Each part of a wave needs a WASM instance of its own, so none has fewer checks than this.
const WORTH_AN_INSTANCE: usize = 128;
/// Checks in progress take far more memory than finished ones, so only this many run at once.
const BATCH: usize = 4096;

/// The one thread pool, or nothing where threads cannot be made.
pub fn pool() -> Option<&'static rayon::ThreadPool> {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    let threads = || std::thread::available_parallelism().map_or(1, |count| count.get().min(4));
    POOL.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(threads()).build().ok()).as_ref()
}

enum Progress {
    Done(Observation),
    Waiting(Box<CheckState>, Vec<Ticket>),
}

impl Runtime {
    fn advance(&self, spare: &mut Option<Instance>, check: &Check, vantage: Vantage, state: CheckState) -> Progress {
        let (state, assessed) = self.run(spare, check.task(vantage), state);
        match state.awaited() {
            awaited if awaited.is_empty() => Progress::Done(state.seal(check, vantage, assessed)),
            awaited => Progress::Waiting(Box::new(state), awaited),
        }
    }

    /// Tries each check, which comes with its position in the plan. After a list come the entries that it singled out.
    /// `on_wait` is told how many checks are left.
    pub fn observe<'a>(
        &self,
        checks: &[(usize, &'a Check)],
        vantage: Vantage,
        host: &Arc<dyn Host>,
        on_wait: &dyn Fn(usize),
    ) -> Vec<Observed<'a>> {
        let lists: Vec<&Check> = checks.iter().map(|&(_, check)| check).filter(|check| check.list.is_some()).collect();
        let mut sifted = self.observe_each(&lists, vantage, host, on_wait).into_iter();
        let mut all = Vec::with_capacity(checks.len());
        let untried = |(position, check)| Observed { position, check, observation: Observation::default() };
        for &(position, check) in checks {
            let Some(list) = &check.list else {
                all.push(untried((position, Tried::Planned(check))));
                continue;
            };
            let observation = sifted.next().expect("each list was observed");
            let entries = check.entries(|entry| observation.apart.iter().any(|apart| apart == entry));
            if entries.len() < list.entries.len() {
                all.push(Observed { position, check: Tried::Planned(check), observation });
            }
            all.extend(entries.into_iter().map(|(position, entry)| untried((position, Tried::Entry(Box::new(entry))))));
        }
        let mut single: Vec<&mut Observed<'_>> = all.iter_mut().filter(|each| each.check.list.is_none()).collect();
        let bare: Vec<&Check> = single.iter().map(|each| &*each.check).collect();
        let observations = self.observe_each(&bare, vantage, host, on_wait);
        single.iter_mut().zip(observations).for_each(|(each, observation)| each.observation = observation);
        all
    }

    /// One observation for each check, in their order.
    fn observe_each(
        &self,
        checks: &[&Check],
        vantage: Vantage,
        host: &Arc<dyn Host>,
        on_wait: &dyn Fn(usize),
    ) -> Vec<Observation> {
        let mut observations = Vec::with_capacity(checks.len());
        for batch in checks.chunks(BATCH) {
            let later = checks.len() - observations.len() - batch.len();
            let on_wait = |left: usize| on_wait(left + later);
            observations.extend(self.observe_batch(batch, vantage, Arc::clone(host), &on_wait));
        }
        observations
    }

    /// Every call has been answered when this returns, so the next batch can use the same tickets.
    fn observe_batch(
        &self,
        checks: &[&Check],
        vantage: Vantage,
        host: Arc<dyn Host>,
        on_wait: &dyn Fn(usize),
    ) -> Vec<Observation> {
        let cache = Arc::new(CallCache::new(host));
        let mut observations = vec![Observation::default(); checks.len()];
        let mut ready: Vec<(usize, Option<Box<CheckState>>)> = (0..checks.len()).map(|index| (index, None)).collect();
        let (mut suspended, mut waiters, mut spare) =
            (HashMap::default(), HashMap::<Ticket, Vec<usize>>::default(), None);
        let advance = |spare: &mut Option<Instance>, (index, state): (usize, Option<Box<CheckState>>)| {
            let state = state.map_or_else(|| CheckState::new(checks[index], Arc::clone(&cache), &[]), |state| *state);
            (index, self.advance(spare, checks[index], vantage, state))
        };
        while !ready.is_empty() {
            let wave = std::mem::take(&mut ready);
            let advanced: Vec<(usize, Progress)> = match (wave.len() >= WORTH_THREADS).then(pool).flatten() {
                Some(pool) => pool.install(|| {
                    wave.into_par_iter().with_min_len(WORTH_AN_INSTANCE).map_init(|| None, advance).collect()
                }),
                None => wave.into_iter().map(|job| advance(&mut spare, job)).collect(),
            };
            for (index, progress) in advanced {
                match progress {
                    Progress::Done(observation) => observations[index] = observation,
                    // Another thread was making the same call, and has finished since.
                    Progress::Waiting(state, awaited)
                        if awaited.iter().any(|&ticket| cache.answer(ticket).is_some()) =>
                    {
                        ready.push((index, Some(state)))
                    }
                    Progress::Waiting(state, awaited) => {
                        awaited.into_iter().for_each(|ticket| waiters.entry(ticket).or_default().push(index));
                        suspended.insert(index, state);
                    }
                }
            }
            while ready.is_empty() && !suspended.is_empty() {
                on_wait(suspended.len());
                let woken = cache.wait().into_iter().filter_map(|ticket| waiters.remove(&ticket)).flatten();
                ready.extend(woken.filter_map(|index| Some((index, Some(suspended.remove(&index)?)))));
            }
        }
        observations
    }

    /// Runs each check against its own transcript, and touches nothing else.
    pub fn replay<'a>(
        &self,
        vantage: Vantage,
        recorded: impl IntoIterator<Item = (usize, &'a Check, &'a [Arc<Exchange>])>,
    ) -> Vec<Observed<'a>> {
        let mut spare = None;
        let replay = |(position, check, transcript): (usize, &'a Check, &[Arc<Exchange>])| {
            let state = CheckState::new(check, Arc::new(CallCache::new(Arc::new(Replay::new(transcript)))), transcript);
            let (state, assessed) = self.run(&mut spare, check.task(vantage), state);
            Observed { position, check: Tried::Planned(check), observation: state.seal(check, vantage, assessed) }
        };
        recorded.into_iter().map(replay).collect()
    }
}
