//! What the supervisor and its keeper tell each other.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use boundary_host::poll;
use rustix::event::PollFlags;
use serde::{Deserialize, Serialize};

use crate::survivor::Survivor;

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// `grace` is how long the run may take to end by itself if the supervisor dies.
    /// With `posts_sentry`, the run is ended if it goes on while the supervisor is stopped.
    Go {
        note: OsString,
        grace: Duration,
        posts_sentry: bool,
    },
    Signal {
        signal: i32,
        to_group: bool,
    },
    EndTree,
    Release,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Started(u32),
    Failed(i32),
    Exited(u8),
    /// The sentry has ended the run.
    Unguarded,
    Empty,
}

/// What the keeper found after the supervisor had died.
#[derive(Serialize, Deserialize)]
pub(crate) struct Note {
    pub killed: Vec<Survivor>,
    pub is_empty: bool,
    /// Why `killed` may be incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

/// One JSON message a line. The buffer holds one byte, so `poll` tells whether a message waits.
pub(super) struct Connection(BufReader<std::fs::File>);

impl Connection {
    pub fn new(socket: OwnedFd) -> Self {
        Self(BufReader::with_capacity(1, socket.into()))
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }

    pub fn send(&mut self, message: &impl Serialize) {
        drop(self.0.get_mut().write_all((serde_json::to_string(message).unwrap_or_default() + "\n").as_bytes()));
    }

    pub fn receive<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok())
    }

    pub fn is_ready_within(&self, patience: Duration) -> bool {
        poll(&[(self.descriptor(), PollFlags::IN)], patience)[0]
    }
}
