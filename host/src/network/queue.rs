//! Bounds the connections that are open to one proxy. A time-out starts only once its turn has come.
//!
//! A proxy on this machine is most often a bridge out of the sandbox. sandbox-runtime's is `socat`, which
//! queues five connections and forks for each, so given a hundred at once it answers few in time.

use std::ops::{Deref, DerefMut};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::step::{Stream, within};

/// Connections at once to a proxy that keeps answering: on this machine, and a round trip away.
const LOCAL_WIDTH: usize = 6;
const REMOTE_WIDTH: usize = 24;
/// Connections at once to one that leaves them waiting.
const GREATEST_WIDTH: usize = 64;
/// A silent request goes to the back for its repeats. With no more than this many ahead of it, some call ends
/// every few time-outs, so the supervisor does not take the worker for hung.
const MOST_UNDER_WAY: usize = 256;

/// A queue lasts only while some call uses it, so a later round starts afresh.
static QUEUES: Mutex<Vec<(String, Weak<Queue>)>> = Mutex::new(Vec::new());

pub struct Queue {
    free: Arc<Semaphore>,
    /// Locked by the call at the front.
    width: tokio::sync::Mutex<usize>,
    under_way: Semaphore,
    /// Whether the first try to connect met only silence. That then goes for the calls behind it too.
    pub is_silent: OnceLock<bool>,
}

pub struct Turn {
    _permit: Option<OwnedSemaphorePermit>,
    _queue: Arc<Queue>,
}

impl Queue {
    /// `place` is where the proxy listens, whichever variable names it and in whichever protocol.
    pub fn at(place: String, is_local: bool) -> Arc<Self> {
        let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|(_, queue)| queue.strong_count() > 0);
        if let Some(queue) = queues.iter().filter(|(known, _)| *known == place).find_map(|(_, queue)| queue.upgrade()) {
            return queue;
        }
        let width = if is_local { LOCAL_WIDTH } else { REMOTE_WIDTH };
        let queue = Arc::new(Self {
            free: Arc::new(Semaphore::new(width)),
            width: tokio::sync::Mutex::new(width),
            under_way: Semaphore::new(MOST_UNDER_WAY),
            is_silent: OnceLock::new(),
        });
        queues.push((place, Arc::downgrade(&queue)));
        queue
    }

    /// To be held by a call that may take a second turn.
    pub async fn enter(&self) -> Option<SemaphorePermit<'_>> {
        self.under_way.acquire().await.ok()
    }

    /// Waits until this many more connections may be open.
    ///
    /// A busy proxy still ends a request now and then, and more would only slow it. If none ends for a while, they
    /// are waiting for their targets, and the width doubles so that they hold nothing else up.
    pub async fn turn(self: &Arc<Self>, connections: u32, timeout: Duration) -> Turn {
        let mut width = self.width.lock().await;
        let mut wanted = pin!(Arc::clone(&self.free).acquire_many_owned(connections));
        loop {
            if let Some(permit) = within(timeout / 8, &mut wanted).await {
                return Turn { _permit: permit.ok(), _queue: Arc::clone(self) };
            }
            let more = (*width).min(GREATEST_WIDTH - *width);
            self.free.add_permits(more);
            *width += more;
        }
    }
}

impl Turn {
    /// The same connection, which ends the turn when it is dropped.
    pub fn lasting_for(self, stream: Stream) -> Stream {
        // Tokio reads and writes through any pinned pointer to a stream.
        Box::new(Pin::new(InTurn { stream, _turn: self }))
    }
}

struct InTurn {
    stream: Stream,
    _turn: Turn,
}

impl Deref for InTurn {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl DerefMut for InTurn {
    fn deref_mut(&mut self) -> &mut Stream {
        &mut self.stream
    }
}
