//! The greetings, and the kinds of frame.

use boundary_protocol::Worker;
use serde::{Deserialize, Serialize};

/// The most bytes in one frame.
pub const FRAME_BYTES: usize = 16 << 20;
/// Both ends must be the same release, because the calls are not versioned on their own.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Ready {
    pub worker: Worker,
    pub needs_stamps: bool,
    pub user_space_kernel: bool,
    pub host_name: String,
    /// A salted digest of each variable that is not plainly harmless. The supervisor records none.
    pub fingerprints: Vec<(boundary_protocol::Secret, String)>,
}

/// Why what came over a channel cannot be taken.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Garbled {
    #[error("a line of a frame is malformed")]
    Malformed,
    #[error("a frame is of no known kind")]
    UnknownKind,
    #[error("a frame is past the limit of {} MiB", FRAME_BYTES >> 20)]
    Oversized,
    #[error("a line of a frame has no end")]
    Endless,
    #[error("a line of a frame was lost")]
    LostLine,
    #[error("a frame was forged, or the one before it was taken")]
    Forged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum_macros::FromRepr)]
#[repr(u8)]
pub enum Kind {
    /// The worker's release, as text. Always its first frame.
    Version = b'V',
    Ready = b'R',
    Calls = b'C',
    Answers = b'A',
    /// Forget what has been learnt, for another attempt.
    Again = b'G',
    /// The keys for every later frame: those to the worker, then those from it.
    Seal = b'#',
    Start = b'S',
    /// Whether the agent has a terminal.
    Started = b'T',
    /// Empty at the end of the input.
    Stdin = b'0',
    /// From the supervisor, and empty: nothing reads this stream any more.
    Stdout = b'1',
    Stderr = b'2',
    Terminal = b't',
    /// How many bytes of input the agent has taken.
    Consumed = b'K',
    /// Whether the worker is to leave the agent's output unread for now.
    Hold = b'H',
    Resize = b'W',
    Signal = b'!',
    Exit = b'X',
    /// The worker may leave now.
    Release = b'L',
}

pub(super) const MARKER_START: u8 = b'@';

pub(super) fn marker(nonce: &str) -> Vec<u8> {
    [&[MARKER_START][..], nonce.as_bytes()].concat()
}
