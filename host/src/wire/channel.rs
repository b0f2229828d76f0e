//! One end of the conversation.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, SpliceFlags, pipe_with};
use serde::Serialize;

use super::decoder::{Decoder, keep_last};
use super::frames::{Kind, VERSION, marker};
use super::line;
use super::opening::{self, Hello, pipe_of};
use super::seal::{KEY_BYTES, Seal};
use crate::kernel::{FileId, poll, random_bytes};
use crate::session::Session;

/// Writes queue, so a descriptor may or may not block. The default is a channel that has ended.
#[derive(Default)]
pub struct Channel {
    pub decoder: Decoder,
    input: Option<OwnedFd>,
    output: Option<OwnedFd>,
    /// The launcher's standard error, which joins the noise.
    errors: Option<OwnedFd>,
    marker: Vec<u8>,
    seal: Option<Seal>,
    outbox: Vec<u8>,
    /// Whether the other end reads the very pipe that this one writes to.
    is_direct: bool,
}

impl Channel {
    pub fn new(
        (input, incoming): (OwnedFd, &str),
        (output, outgoing): (OwnedFd, &str),
        errors: Option<OwnedFd>,
    ) -> Self {
        Self {
            decoder: Decoder::new(incoming),
            input: Some(input),
            output: Some(output),
            errors,
            marker: marker(outgoing),
            ..Self::default()
        }
    }

    /// The two ends of a conversation between threads. They are joined by pipes, since some sandboxes forbid Unix sockets.
    pub fn pair() -> std::io::Result<(Self, Self)> {
        let nonce = opening::nonce()?;
        let (near_input, far_output) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        let (far_input, near_output) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        let near = Self::new((near_input, &nonce), (near_output, &nonce), None);
        let far = Self::new((far_input, &nonce), (far_output, &nonce), None);
        Ok((near, far))
    }

    pub fn greet(&mut self, hello: Hello<Session>) {
        self.outbox = opening::hello_line(&Hello { pipe: self.input.as_ref().and_then(pipe_of), ..hello });
    }

    /// For the worker: says which release this is. `pipe` is the one from which the supervisor reads.
    pub(crate) fn answer_greeting(&mut self, pipe: Option<FileId>) {
        self.is_direct = pipe.is_some() && pipe == self.output.as_ref().and_then(pipe_of);
        self.send(Kind::Version, VERSION.as_bytes());
    }

    /// Queues bytes that are no frame, for whatever reads the stream before the worker does.
    pub fn queue(&mut self, bytes: &[u8]) {
        self.outbox.extend_from_slice(bytes);
    }

    pub fn has_queued(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Takes back what has not been written yet.
    pub fn take_queued(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outbox)
    }

    /// For the supervisor, before the agent starts and while no call is open: seals all later frames.
    pub fn seal(&mut self) -> std::io::Result<()> {
        let keys = random_bytes::<{ 2 * KEY_BYTES }>()?;
        self.send(Kind::Seal, &keys);
        self.seal = Some(Seal::new(&keys[..KEY_BYTES]));
        self.decoder.seal = Some(Seal::new(&keys[KEY_BYTES..]));
        Ok(())
    }

    /// For the worker, with the payload of a `Seal` frame.
    pub(crate) fn accept_seal(&mut self, keys: &[u8]) {
        let (incoming, outgoing) = keys.split_at(keys.len() / 2);
        self.decoder.seal = Some(Seal::new(incoming));
        self.seal = Some(Seal::new(outgoing));
    }

    /// Announces `length` bytes of the agent's output, if they can go as they are. Returns whether they can.
    /// They must then be written to `output`, or queued, before anything else.
    pub fn begin_raw(&mut self, kind: Kind, length: usize) -> bool {
        let is_raw = self.is_direct && kind == Kind::Stdout;
        if is_raw {
            let tag = self.tag(kind, length, &[]);
            line::write_raw_head(&mut self.outbox, &self.marker, &tag, length);
            self.drain();
        }
        is_raw
    }

    fn tag(&mut self, kind: Kind, length: usize, payload: &[u8]) -> Vec<u8> {
        self.seal.as_mut().map(|seal| seal.tag(kind, length, payload).as_ref().to_vec()).unwrap_or_default()
    }

    pub fn send(&mut self, kind: Kind, payload: &[u8]) {
        let tag = self.tag(kind, payload.len(), payload);
        line::write_frame(&mut self.outbox, &self.marker, kind, &tag, payload);
    }

    pub fn send_json(&mut self, kind: Kind, message: &impl Serialize) {
        self.send(kind, &serde_json::to_vec(message).expect("plain data serialises"));
    }

    pub fn output(&self) -> Option<BorrowedFd<'_>> {
        self.output.as_ref().map(AsFd::as_fd)
    }

    /// Whether the other end has stopped writing.
    pub fn has_ended(&self) -> bool {
        self.input.is_none()
    }

    /// Tells the other end that nothing more will come.
    pub fn hang_up(&mut self) {
        self.flush();
        self.output = None;
    }

    /// Writes as much as the descriptor takes.
    pub fn flush(&mut self) {
        let mut written = 0;
        while let (Some(output), rest @ [_, ..]) = (&self.output, &self.outbox[written..]) {
            match rustix::io::write(output, rest) {
                Ok(count) => written += count,
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => break,
                Err(_) => self.output = None,
            }
        }
        self.outbox.drain(..if self.output.is_some() { written } else { self.outbox.len() });
    }

    /// Writes everything, however long that takes.
    pub fn drain(&mut self) {
        self.flush();
        while let (Some(output), false) = (self.output(), self.outbox.is_empty()) {
            poll(&[(output, PollFlags::OUT)], Duration::from_secs(1));
            self.flush();
        }
    }

    /// What to wait for before `pump`.
    pub fn watched(&self) -> Vec<(BorrowedFd<'_>, PollFlags)> {
        let readers = self.input.iter().chain(&self.errors).map(|descriptor| (descriptor.as_fd(), PollFlags::IN));
        let writer = self.output().filter(|_| self.has_queued()).map(|output| (output, PollFlags::OUT));
        readers.chain(writer).collect()
    }

    /// Moves what bytes can move now. Returns whether any came in.
    pub fn pump(&mut self) -> bool {
        self.pump_at_most(usize::MAX)
    }

    /// Like `pump`, but most of the agent's output goes straight to `pipe` without being copied.
    pub fn pump_through(&mut self, pipe: BorrowedFd<'_>) -> bool {
        if let Some(input) = self.input.as_ref().filter(|_| self.decoder.awaits_output())
            && let Ok(moved @ 1..) =
                rustix::pipe::splice(input, None, pipe, None, self.decoder.owed, SpliceFlags::NONBLOCK)
        {
            self.decoder.owed -= moved;
            return true;
        }
        // Little more than a frame's header, so that its payload is left to be spliced.
        self.pump_at_most(8192)
    }

    fn pump_at_most(&mut self, most: usize) -> bool {
        self.flush();
        let mut ready = poll(&self.watched(), Duration::ZERO).into_iter();
        let mut moved = false;
        let mut is_open = |read: Result<usize, Errno>| {
            moved |= read.is_ok_and(|count| count > 0);
            matches!(read, Ok(1..) | Err(Errno::AGAIN | Errno::INTR))
        };
        self.input.take_if(|input| {
            let read = |space: &mut [u8]| {
                let wanted = space.len().min(most);
                rustix::io::read(&*input, &mut space[..wanted])
            };
            ready.next() == Some(true) && !is_open(self.decoder.fill(read))
        });
        let mut chunk = [0; 8192];
        self.errors.take_if(|errors| {
            ready.next() == Some(true)
                && !is_open(
                    rustix::io::read(&*errors, &mut chunk)
                        .inspect(|&count| keep_last(&mut self.decoder.noise, &chunk[..count])),
                )
        });
        moved
    }

    /// Queues on `other` each frame that has come in here.
    pub fn pass_on(&mut self, other: &mut Self) {
        self.pump();
        while let Ok(Some((kind, payload))) = self.decoder.next_frame() {
            other.send(kind, payload);
        }
    }

    /// Waits up to `patience` for something to move, and moves it.
    pub fn turn(&mut self, patience: Duration) -> bool {
        self.flush();
        poll(&self.watched(), patience);
        self.pump()
    }
}
