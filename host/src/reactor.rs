//! Overlaps network waits on the calling thread. It starts only when a call needs it.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use boundary_protocol::{Answer, Ticket};
use futures_util::future::{FutureExt, select_all};
use rustix::event::PollFlags;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{Interest, unix::AsyncFd};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::gathering::Gathering;
use crate::kernel::{errno, poll};

/// Descriptors that are kept free for everything but network calls.
const RESERVED: u64 = 20;
const MOST_SOCKETS: u64 = 16_384;

static ORIGINAL_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// Puts the descriptor limit back as it was inherited, so that an agent starts with its own.
pub fn restore_descriptor_limit() {
    if let Some(limit) = ORIGINAL_LIMIT.get() {
        let _ = setrlimit(Resource::Nofile, *limit);
    }
}

struct Started {
    runtime: tokio::runtime::Runtime,
    sockets: Arc<Semaphore>,
    capacity: u32,
}

#[derive(Default)]
pub(crate) struct Reactor {
    tasks: Mutex<JoinSet<(Ticket, Answer)>>,
    /// Empty whenever `tasks` is.
    gathering: Mutex<Gathering>,
    started: OnceLock<Result<Started, String>>,
}

impl Reactor {
    fn started(&self) -> Result<&Started, String> {
        let start = || {
            let original = *ORIGINAL_LIMIT.get_or_init(|| getrlimit(Resource::Nofile));
            let wanted =
                original.maximum.unwrap_or(u64::MAX).min(MOST_SOCKETS + RESERVED).max(original.current.unwrap_or(0));
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..original });
            let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
            let capacity = limit.saturating_sub(RESERVED).clamp(1, MOST_SOCKETS) as u32;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
            let runtime = runtime.map_err(|error| errno::explain("waiting on the network", errno::of(&error)))?;
            Ok(Started { runtime, sockets: Arc::new(Semaphore::new(capacity as usize)), capacity })
        };
        self.started.get_or_init(start).as_ref().map_err(String::clone)
    }

    fn tasks(&self) -> MutexGuard<'_, JoinSet<(Ticket, Answer)>> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a call that holds up to `sockets` descriptors. It queues if there are too few.
    pub fn start(
        &self,
        ticket: Ticket,
        sockets: u32,
        call: impl Future<Output = Answer> + Send + 'static,
    ) -> Result<(), String> {
        let started = self.started()?;
        let permit = Arc::clone(&started.sockets).acquire_many_owned(sockets.min(started.capacity));
        let task = async move {
            let _permit = permit.await;
            (ticket, call.await)
        };
        self.tasks().spawn_on(task, started.runtime.handle());
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        !self.tasks().is_empty()
    }

    /// Waits until a call ends, one of `watched` is ready, or `patience` is up. Returns the answers that are due.
    pub fn wait(&self, watched: &[(BorrowedFd<'_>, PollFlags)], patience: Duration) -> Vec<(Ticket, Answer)> {
        let mut tasks = self.tasks();
        let Some(Ok(started)) = self.started.get().filter(|_| !tasks.is_empty()) else {
            poll(watched, patience);
            return Vec::new();
        };
        let mut gathering = self.gathering.lock().unwrap_or_else(PoisonError::into_inner);
        let patience = gathering.time_left(Instant::now()).map_or(patience, |left| left.min(patience));
        started.runtime.block_on(async {
            let ready = watched.iter().map(|&(descriptor, flags)| {
                let interest = if flags == PollFlags::OUT { Interest::WRITABLE } else { Interest::READABLE };
                async move {
                    // The deprecation is about raw descriptors. This one is borrowed for the whole wait.
                    #[allow(deprecated)]
                    if let Ok(registered) = AsyncFd::with_interest(descriptor, interest) {
                        drop(registered.ready(interest).await);
                    }
                }
                .boxed_local()
            });
            let woken = select_all(ready.chain([tokio::time::sleep(patience).boxed_local()]));
            let first = tokio::select! {
                Some(done) = tasks.join_next() => Some(done),
                _ = woken => None,
            };
            let ended = first.into_iter().chain(std::iter::from_fn(|| tasks.try_join_next()));
            ended.filter_map(Result::ok).for_each(|answer| gathering.add(answer, Instant::now()));
        });
        let is_due = tasks.is_empty() || gathering.time_left(Instant::now()) == Some(Duration::ZERO);
        if is_due { gathering.take() } else { Vec::new() }
    }
}
