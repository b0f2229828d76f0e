//! Frames over a launcher's standard input and output, as lines of ASCII: some platforms carry only text.
//!
//! The supervisor opens with one line of JSON, a `Hello`. After it, each line of a frame starts with a
//! marker that holds a nonce; see `line`. Launchers print too, so whatever lies between those lines is
//! kept as noise. Each direction has its own nonce: reading the worker's input does not tell how to
//! forge its output. From just before the agent starts, each frame has a tag; see `seal`.
//!
//! If the worker holds the supervisor's very pipe, no platform lies between them. Only then does the
//! agent's standard output go as it is, so that it can be spliced.

mod channel;
mod decoder;
mod frames;
mod line;
mod opening;
mod seal;

pub use channel::Channel;
pub use decoder::Decoder;
pub use frames::{FRAME_BYTES, Garbled, Kind, Ready, VERSION};
pub use opening::Hello;
