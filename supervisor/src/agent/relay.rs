//! The supervisor's end of a running agent.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use boundary_host::poll;
use boundary_host::wire::{Channel, Kind};
use boundary_protocol::path;
use rustix::event::PollFlags;
use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::stdio::{stderr, stdin, stdout};

use super::backlog::Backlog;
use super::deadline::{Deadline, Ended, GRACE};
use super::guard::{Alarm, Guard};
use super::messages::{Signal, Start};
use super::terminal::{self, Terminal};
use crate::keeper::Keeper;
use crate::signals::{FORWARDED, Signals, Ticker};
use crate::trigger::{Fault, Trigger};

/// Bytes of input that may be on their way. Signals share the channel, and must not queue behind more.
const MOST_INPUT_IN_FLIGHT: usize = 256 << 10;
/// Under guard, the worker is told to hold the agent's output back while this much of it waits here.
const HOLD_BYTES: usize = 512 << 10;
const RESUME_BYTES: usize = 128 << 10;
/// No launcher has this much on its way, so the worker is ignoring that.
const MOST_BACKLOG_BYTES: usize = 64 << 20;

struct Relay<'a> {
    channel: &'a mut Channel,
    signals: &'a Signals,
    terminal: Option<Terminal>,
    deadline: Deadline,
    /// Whether standard output is a pipe.
    is_piped: bool,
    /// How much more input may be sent. Nothing once it has ended.
    credit: Option<usize>,
    backlog: Backlog,
    is_holding: bool,
    /// Streams that nothing reads any more.
    closed: Vec<Kind>,
    /// Why output that had a reader could not be written.
    lost: Option<String>,
    /// When the run was first told to end.
    ending_since: Option<Instant>,
    trigger: Option<&'a mut Trigger>,
    guard: Option<&'a mut Guard>,
    /// Whether answers are awaited. Between rounds, output takes the fast way, and may block.
    is_guarded: bool,
    /// When the worker last answered, or told of the agent's end.
    heard_at: Instant,
    exit_code: Option<u8>,
}

/// Starts the agent in the worker, and carries its streams until it ends.
pub(crate) fn relay(
    channel: &mut Channel,
    (keeper, signals): (&mut Keeper, &Signals),
    (words, variables): (&[OsString], Vec<(String, String)>),
    deadline: Option<Duration>,
    trigger: Option<&mut Trigger>,
    guard: Option<&mut Guard>,
) -> Ended {
    let terminal = Terminal::of_user();
    let words = words.iter().map(|word| path::from_bytes(word.as_encoded_bytes()).into_owned()).collect();
    let on_terminal = terminal.as_ref().map_or([false; 3], Terminal::streams);
    let handover = guard.as_ref().and_then(|guard| guard.link.handover.clone());
    channel.send_json(
        Kind::Start,
        &Start { words, variables, on_terminal, size: terminal::size(), term: std::env::var("TERM").ok(), handover },
    );
    let credit = (terminal.is_some() || !rustix::termios::isatty(stdin())).then_some(0);
    let _ = rustix::pipe::fcntl_setpipe_size(stdout(), 1 << 20);
    let mut relay = Relay {
        channel,
        signals,
        terminal,
        deadline: Deadline::after(deadline),
        is_piped: rustix::pipe::fcntl_getpipe_size(stdout()).is_ok(),
        credit,
        backlog: Backlog::default(),
        is_holding: false,
        closed: Vec::new(),
        lost: None,
        ending_since: None,
        trigger,
        is_guarded: guard.as_ref().is_some_and(|guard| guard.awaits_answers()),
        heard_at: Instant::now(),
        guard,
        exit_code: None,
    };
    let (_ticker, mut launcher_gone) = (Ticker::start(signals), None);
    loop {
        let has_moved = relay.wait();
        relay.control();
        if relay.receive().is_none() || !relay.heed_guard() || relay.is_over() {
            break;
        }
        // A worker can outlive a launcher that was killed. Hanging up makes it end the agent.
        if !has_moved && relay.backlog.is_empty() {
            keeper.listen();
            if (keeper.exit_code.is_some() || keeper.is_lost())
                && launcher_gone.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(300)
            {
                break;
            }
        }
    }
    Ended { lost: relay.lost.take(), ..relay.deadline.ended(relay.exit_code) }
}

impl Relay<'_> {
    /// Waits for something to do, and passes on any input. Returns whether the worker said anything.
    fn wait(&mut self) -> bool {
        self.channel.flush();
        if !self.takes_frames() {
            return false;
        }
        let wants_input = self.credit.is_some_and(|credit| credit > 0);
        let mut watched = vec![
            (if wants_input { stdin() } else { self.signals.descriptor() }, PollFlags::IN),
            (self.signals.descriptor(), PollFlags::IN),
        ];
        watched.extend(self.channel.watched());
        watched.extend(self.guard.iter().flat_map(|guard| guard.link.channel.watched()));
        watched.extend(self.backlog.front().map(|(kind, _)| (self.stream(kind), PollFlags::OUT)));
        if poll(&watched, Duration::from_millis(100))[0] && wants_input {
            let mut input = Vec::with_capacity(self.credit.unwrap_or_default());
            if !matches!(
                rustix::io::read(stdin(), rustix::buffer::spare_capacity(&mut input)),
                Err(Errno::INTR | Errno::AGAIN)
            ) {
                self.channel.send(Kind::Stdin, &input);
                self.credit =
                    self.credit.filter(|_| !input.is_empty()).map(|credit| credit.saturating_sub(input.len()));
            }
        }
        if self.is_piped && !self.is_guarded && !self.closed.contains(&Kind::Stdout) {
            self.channel.pump_through(stdout())
        } else {
            self.channel.pump()
        }
    }

    /// Signals, the deadline, the launcher's own output and a drill's fault.
    fn control(&mut self) {
        for caught in self.signals.take() {
            if caught.signal == libc::SIGWINCH {
                self.channel.send_json(Kind::Resize, &terminal::size());
            } else if FORWARDED.contains(&caught.signal) {
                self.signal(caught.signal, caught.from_kernel || caught.signal == libc::SIGINT);
            }
        }
        let noise = std::mem::take(&mut self.channel.decoder.noise);
        let _ = write(stderr(), &noise);
        match self.trigger.as_mut().and_then(|trigger| trigger.due(&noise)) {
            Some(Fault::Crash | Fault::SupervisorKilled) => self.signal(libc::SIGKILL, false),
            Some(Fault::Timeout) => self.deadline.expire(),
            None => {}
        }
        if !self.is_drained()
            && let Some(signal) = self.deadline.due()
        {
            self.signal(signal, true);
        }
    }

    fn signal(&mut self, signal: i32, to_group: bool) {
        self.channel.send_json(Kind::Signal, &Signal { signal, to_group });
        if matches!(signal, libc::SIGTERM | libc::SIGKILL | libc::SIGHUP) {
            self.ending_since.get_or_insert_with(Instant::now);
        }
    }

    /// Passes on the guard's calls, and acts on its alarm. Returns false if the worker is lost.
    fn heed_guard(&mut self) -> bool {
        let Some(guard) = &mut self.guard else { return true };
        guard.link.channel.pass_on(self.channel);
        self.is_guarded = guard.awaits_answers() || self.exit_code.is_some();
        let alarm = guard.alarm();
        guard.has_stopped_agent |= alarm.is_some() && self.exit_code.is_none();
        if alarm.is_some() || (self.channel.has_ended() && guard.is_strict()) {
            self.deadline.cut_short();
        }
        let must_hold = self.backlog.bytes() > if self.is_holding { RESUME_BYTES } else { HOLD_BYTES };
        if must_hold != self.is_holding {
            self.is_holding = must_hold;
            self.channel.send_json(Kind::Hold, &must_hold);
        }
        alarm != Some(Alarm::WorkerLost) && self.backlog.bytes() <= MOST_BACKLOG_BYTES
    }

    /// Whether the agent has ended, and all its output is out.
    fn is_drained(&self) -> bool {
        self.exit_code.is_some() && self.backlog.is_empty()
    }

    fn is_over(&self) -> bool {
        let needs_worker = self.guard.as_ref().is_some_and(|guard| {
            !guard.link.channel.has_ended() && guard.link.last_wait.is_none_or(|wait| self.heard_at.elapsed() < wait)
        });
        let is_cut_off = self.backlog.is_empty() && self.channel.has_ended();
        (self.is_drained() && !needs_worker) || is_cut_off || self.deadline.is_unanswered()
    }

    /// Answers come on the same channel as output, so under guard no frame may wait for the user's side.
    fn takes_frames(&self) -> bool {
        self.is_guarded || (self.backlog.is_empty() && self.exit_code.is_none())
    }

    fn write_backlog(&mut self) {
        let Some((kind, bytes)) = self.backlog.front() else { return };
        let stream = self.stream(kind);
        let may_write = !self.is_guarded || poll(&[(stream, PollFlags::OUT)], Duration::ZERO)[0];
        match if may_write { write(stream, bytes) } else { Ok(0) } {
            // A reader that has stopped must not keep alive a run that was told to end.
            Ok(0) if self.ending_since.is_some_and(|since| since.elapsed() > GRACE) => self.close(kind),
            Ok(taken) => self.backlog.consume(taken),
            Err(errno) => self.fail(kind, errno),
        }
    }

    /// Nothing if a frame is garbled, or comes out of turn.
    fn receive(&mut self) -> Option<()> {
        self.write_backlog();
        while self.takes_frames() {
            let streams = [Kind::Stdout, Kind::Stderr, Kind::Terminal].map(|kind| (kind, self.stream(kind)));
            let Some((kind, payload)) = self.channel.decoder.next_frame().ok()? else { break };
            match kind {
                Kind::Started => {
                    let has_terminal: bool = serde_json::from_slice(payload).ok()?;
                    self.terminal.iter().filter(|_| has_terminal).for_each(Terminal::make_raw);
                    self.credit = self.credit.map(|_| MOST_INPUT_IN_FLIGHT);
                }
                Kind::Consumed => {
                    let count: usize = serde_json::from_slice(payload).ok()?;
                    self.credit = self.credit.map(|credit| credit.saturating_add(count).min(MOST_INPUT_IN_FLIGHT));
                }
                Kind::Answers => {
                    self.heard_at = Instant::now();
                    self.guard.as_mut()?.link.channel.send(kind, payload);
                }
                _ if self.closed.contains(&kind) => {}
                Kind::Exit => {
                    self.exit_code = Some(serde_json::from_slice(payload).ok()?);
                    self.credit = None;
                    self.heard_at = Instant::now();
                    self.guard.iter().for_each(|guard| guard.ask_for_last_round());
                }
                _ => {
                    let (_, stream) = streams.into_iter().find(|(known, _)| *known == kind)?;
                    if let (Some(trigger), Kind::Stderr) = (&mut self.trigger, kind) {
                        trigger.scan_agent_output(payload);
                    }
                    match if self.is_guarded { Ok(0) } else { write(stream, payload) } {
                        Ok(taken) => self.backlog.push(kind, &payload[taken..]),
                        Err(errno) => self.fail(kind, errno),
                    }
                }
            }
        }
        Some(())
    }

    fn stream(&self, kind: Kind) -> BorrowedFd<'static> {
        match (kind, &self.terminal) {
            (Kind::Stdout, _) => stdout(),
            (Kind::Terminal, Some(terminal)) => terminal.screen(),
            _ => stderr(),
        }
    }

    /// A reader that has gone has seen enough. Any other error loses output that was wanted.
    fn fail(&mut self, kind: Kind, errno: Errno) {
        let has_hung_up = errno == Errno::IO && is_device(self.stream(kind));
        if !has_hung_up && !matches!(errno, Errno::PIPE | Errno::CONNRESET) {
            self.lost = Some(format!("the agent's output could not be written: {errno}"));
        }
        self.close(kind);
    }

    /// Nothing reads the stream any more, and the agent gets the SIGPIPE that it would have had.
    fn close(&mut self, kind: Kind) {
        self.channel.send(kind, &[]);
        self.closed.push(kind);
        self.backlog.discard(kind);
    }
}

fn is_device(stream: BorrowedFd<'_>) -> bool {
    rustix::fs::fstat(stream).is_ok_and(|found| FileType::from_raw_mode(found.st_mode) == FileType::CharacterDevice)
}

/// One write, which the ticker cuts short if it blocks.
fn write(stream: BorrowedFd<'_>, bytes: &[u8]) -> Result<usize, Errno> {
    match if bytes.is_empty() { Ok(0) } else { rustix::io::write(stream, bytes) } {
        Err(Errno::AGAIN) => {
            poll(&[(stream, PollFlags::OUT)], Duration::from_millis(100));
            Ok(0)
        }
        Err(Errno::INTR) => Ok(0),
        written => written,
    }
}
