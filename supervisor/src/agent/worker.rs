//! The worker's end of a running agent. The agent holds no descriptor of the channel, and cannot
//! take one from the worker, so it cannot write into the protocol.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use boundary_host::wire::{Channel, Kind};
use boundary_host::{Handover, poll};
use boundary_protocol::path;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::pipe::SpliceFlags;
use rustix::process::{DumpableBehavior, Pid, Signal as OsSignal};

use super::messages::{Signal, Start};
use super::terminal;
use crate::process;
use crate::signals::{self, Signals};

/// `boundary worker`: answers the gate's calls, then runs the agent if it is asked to.
pub fn work() -> Result<(), String> {
    let Some((mut channel, request)) = boundary_host::worker::serve()? else { return Ok(()) };
    let start: Start =
        serde_json::from_slice(&request).map_err(|error| format!("the request to start is garbled: {error}"))?;
    let failed = |error: std::io::Error| format!("the worker cannot look after an agent: {error}");
    let signals = Signals::catch().map_err(failed)?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(|errno| failed(errno.into()))?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).map_err(|errno| failed(errno.into()))?;
    let mut answerer = match start_answerer(start.handover.as_ref()) {
        Err(_) if start.handover.as_ref().is_some_and(|handover| !handover.is_strict) => {
            // This fails the first round at once, where silence would keep it waiting.
            channel.send(Kind::Answers, &[]);
            Channel::default()
        }
        started => started.map_err(failed)?,
    };
    boundary_host::restore_descriptor_limit();
    let exit_code = match Running::start(&start) {
        Ok(mut running) => running.supervise(&mut channel, &mut answerer, &signals),
        Err(error) => {
            let name = start.words.first().map(boundary_launchers::program_name).unwrap_or_default();
            channel.send(Kind::Stderr, format!("boundary: cannot start the agent `{name}`: {error}\n").as_bytes());
            Some(process::spawn_exit_code(&error))
        }
    };
    exit_code.iter().for_each(|code| channel.send_json(Kind::Exit, code));
    // What the agent left stays, for teardown to judge. If the supervisor is gone, nothing will.
    if exit_code.is_none() || !await_release(&mut channel, &mut answerer) {
        process::end_own_tree();
    }
    Ok(())
}

/// Answers the calls of `run --every` on a thread, so that a slow one never holds up the agent's streams, and
/// returns the channel to it. This comes before the agent starts, which could leave no room for a thread.
fn start_answerer(handover: Option<&Handover>) -> std::io::Result<Channel> {
    let Some(handover) = handover else { return Ok(Channel::default()) };
    let session = handover.inside();
    let (near, far) = Channel::pair()?;
    // If the thread gives up, the supervisor notices the silence.
    let answer = move || drop(boundary_host::worker::answer_calls(far, &session));
    signals::while_blocked(signals::all_caught(), || std::thread::Builder::new().spawn(answer))?;
    Ok(near)
}

/// Under `--every`, the last round of checks comes first.
fn await_release(channel: &mut Channel, answerer: &mut Channel) -> bool {
    loop {
        channel.drain();
        let has_ended = channel.has_ended();
        match channel.decoder.next_frame() {
            Ok(Some((Kind::Release, _))) => return true,
            Ok(Some((kind @ (Kind::Again | Kind::Calls), payload))) => answerer.send(kind, payload),
            Ok(Some(_)) => {}
            Ok(None) if !has_ended => {
                poll(&[channel.watched(), answerer.watched()].concat(), Duration::from_secs(60));
                channel.pump();
                answerer.pass_on(channel);
            }
            _ => return false,
        }
    }
}

#[derive(Default)]
struct Running {
    pid: u32,
    input: Option<OwnedFd>,
    unwritten: VecDeque<u8>,
    has_input_ended: bool,
    outputs: Vec<(Kind, OwnedFd)>,
    /// The supervisor has all the output that it can keep.
    is_held: bool,
}

impl Running {
    fn start(start: &Start) -> std::io::Result<Self> {
        let mut words = start.words.iter().map(|word| OsString::from_vec(path::to_bytes(word).into()));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).envs(start.variables.iter().cloned());
        let pty = start.on_terminal[0].then(|| terminal::open(start.size).ok()).flatten();
        let mut outputs = Vec::new();
        let mut output = |kind: Kind, on_terminal: bool| match pty.as_ref().filter(|_| on_terminal) {
            Some((_, slave)) => slave.try_clone(),
            None => std::io::pipe().map(|(reader, writer)| {
                let _ = rustix::pipe::fcntl_setpipe_size(&reader, if kind == Kind::Stdout { 1 << 20 } else { 1 << 16 });
                outputs.push((kind, reader.into()));
                writer.into()
            }),
        };
        command.stdout(output(Kind::Stdout, start.on_terminal[1])?).stderr(output(Kind::Stderr, start.on_terminal[2])?);
        let has_terminal = pty.is_some();
        let (input, agents_input): (OwnedFd, OwnedFd) = match pty {
            Some((master, slave)) => {
                outputs.push((Kind::Terminal, master.try_clone()?));
                command
                    .envs(start.term.iter().filter(|_| std::env::var_os("TERM").is_none()).map(|term| ("TERM", term)));
                (master, slave)
            }
            None => std::io::pipe().map(|(reader, writer)| (writer.into(), reader.into()))?,
        };
        rustix::io::ioctl_fionbio(&input, true)?;
        let detach = move || {
            process::start_session()?;
            Ok(if has_terminal { rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()) } else { Ok(()) }?)
        };
        // SAFETY: `setsid` and `ioctl` are async-signal-safe.
        unsafe { command.stdin(agents_input).pre_exec(detach) };
        Ok(Self { pid: command.spawn()?.id(), input: Some(input), outputs, ..Self::default() })
    }

    fn terminal(&self) -> Option<&OwnedFd> {
        self.outputs.iter().find(|(kind, _)| *kind == Kind::Terminal).map(|(_, master)| master)
    }

    /// The agent's exit code, or nothing if the supervisor went away first.
    fn supervise(&mut self, channel: &mut Channel, answerer: &mut Channel, signals: &Signals) -> Option<u8> {
        channel.send_json(Kind::Started, &self.terminal().is_some());
        loop {
            self.handle_frames(channel, answerer)?;
            answerer.pass_on(channel);
            self.write_input(channel);
            channel.drain();
            if channel.has_ended() || channel.output().is_none() {
                return None;
            }
            let wanted = if self.is_held { PollFlags::empty() } else { PollFlags::IN };
            let mut watched: Vec<_> = self.outputs.iter().map(|(_, output)| (output.as_fd(), wanted)).collect();
            watched.push((signals.descriptor(), PollFlags::IN));
            watched.extend(channel.watched());
            watched.extend(
                self.input.iter().filter(|_| !self.unwritten.is_empty()).map(|input| (input.as_fd(), PollFlags::OUT)),
            );
            watched.extend(answerer.watched());
            let mut ready = poll(&watched, Duration::from_secs(60)).into_iter();
            self.outputs
                .retain(|(kind, output)| ready.next() != Some(true) || pass_on(channel, *kind, output) != Some(0));
            if ready.next() == Some(true) {
                signals.take_forwarded().iter().for_each(|caught| process::send(self.pid, caught.signal));
                if let (Some(code), _) = process::reap(self.pid) {
                    // Only what is there now: a child in the background may keep these open, and keep writing.
                    for (kind, output) in &self.outputs {
                        let rounds = if *kind == Kind::Terminal { 64 } else { 1 };
                        (0..rounds)
                            .take_while(|_| pass_on(channel, *kind, output).is_some_and(|count| count > 0))
                            .for_each(drop);
                    }
                    return Some(code);
                }
            }
            if ready.next() == Some(true) {
                channel.pump();
            }
        }
    }

    fn handle_frames(&mut self, channel: &mut Channel, answerer: &mut Channel) -> Option<()> {
        while let Some((kind, payload)) = channel.decoder.next_frame().ok()? {
            match kind {
                Kind::Stdin => {
                    self.has_input_ended |= payload.is_empty();
                    self.unwritten.extend(payload);
                }
                Kind::Again | Kind::Calls => answerer.send(kind, payload),
                Kind::Hold => self.is_held = serde_json::from_slice(payload).ok()?,
                Kind::Resize => {
                    if let (Some(master), Ok(size)) = (self.terminal(), serde_json::from_slice(payload)) {
                        terminal::resize(master, size);
                    }
                }
                Kind::Signal => match serde_json::from_slice(payload).ok()? {
                    Signal { signal, to_group: true } => {
                        let (group, signal) = (Pid::from_raw(self.pid as i32)?, OsSignal::from_named_raw(signal)?);
                        let _ = rustix::process::kill_process_group(group, signal);
                    }
                    Signal { signal, .. } => process::send(self.pid, signal),
                },
                closed => self.outputs.retain(|(kind, _)| *kind != closed),
            }
        }
        Some(())
    }

    /// Input that the agent does not take earns the supervisor no credit, which is the back-pressure.
    fn write_input(&mut self, channel: &mut Channel) {
        if let (Some(input), false) = (&self.input, self.unwritten.is_empty()) {
            match rustix::io::write(input, self.unwritten.as_slices().0) {
                Ok(count) => {
                    self.unwritten.drain(..count);
                    channel.send_json(Kind::Consumed, &count);
                }
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(_) => self.input = None,
            }
        }
        self.input.take_if(|_| self.has_input_ended && self.unwritten.is_empty());
    }
}

/// Sends what waits in `output` as one frame. Returns how much that was, or nothing if it may yet come.
fn pass_on(channel: &mut Channel, kind: Kind, output: &OwnedFd) -> Option<usize> {
    let mut buffer = [0; 16 << 10];
    if kind == Kind::Terminal {
        let count = match rustix::io::read(output, &mut buffer) {
            Err(Errno::AGAIN | Errno::INTR) => return None,
            read => read.unwrap_or(0),
        };
        if count > 0 {
            channel.send(kind, &buffer[..count]);
        }
        return Some(count);
    }
    let count = rustix::io::ioctl_fionread(output).unwrap_or(0) as usize;
    let is_raw = count > 0 && channel.begin_raw(kind, count);
    let mut left = count;
    while let (1.., Some(to)) = (left, channel.output()) {
        // Moving the pipe's pages saves two copies. Not every launcher's stream takes them.
        if is_raw && let Ok(moved @ 1..) = rustix::pipe::splice(output, None, to, None, left, SpliceFlags::empty()) {
            left -= moved;
            continue;
        }
        let wanted = left.min(buffer.len());
        let read = rustix::io::retry_on_intr(|| rustix::io::read(output, &mut buffer[..wanted]));
        let piece = &buffer[..read.ok().filter(|&read| read > 0)?];
        if is_raw {
            channel.queue(piece)
        } else {
            channel.send(kind, piece)
        }
        channel.drain();
        left -= piece.len();
    }
    Some(count)
}
