//! In the worker: answers the calls of `run --every` on a thread, so that a slow one never holds up the agent's streams.

use std::os::fd::BorrowedFd;

use boundary_host::Handover;
use boundary_host::wire::{self, Channel, Kind};
use rustix::event::PollFlags;

use crate::signals;

/// The main thread's end of the conversation with that thread. There is none without `--every`.
pub(super) struct Answerer(Option<Channel>);

impl Answerer {
    /// This comes before the agent starts, which could leave no room for a thread.
    pub fn start(handover: Option<&Handover>) -> std::io::Result<Self> {
        let Some(handover) = handover else { return Ok(Self(None)) };
        let session = handover.inside();
        let (near, far) = wire::pair()?;
        // If the thread gives up, the supervisor notices the silence.
        let answer = move || drop(boundary_host::worker::answer_calls(far, &session));
        signals::while_blocked(signals::all_caught(), || std::thread::Builder::new().spawn(answer))?;
        Ok(Self(Some(near)))
    }

    pub fn ask(&mut self, kind: Kind, payload: &[u8]) {
        if let Some(link) = &mut self.0 {
            link.send(kind, payload);
            link.flush();
        }
    }

    pub fn watched(&self) -> Vec<(BorrowedFd<'_>, PollFlags)> {
        self.0.iter().flat_map(Channel::watched).collect()
    }

    /// Queues the answers that are ready.
    pub fn pass_on(&mut self, channel: &mut Channel) {
        let Some(link) = &mut self.0 else { return };
        link.pump();
        while let Ok(Some((kind, payload))) = link.decoder.next_frame() {
            channel.send(kind, payload);
        }
    }
}
