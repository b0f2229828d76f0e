//! Signals as events of a `poll` loop.
//!
//! They are caught rather than blocked or ignored, because a child would inherit either. Handlers
//! do not restart system calls, so a blocked write comes back to the loop too.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

use rustix::event::PollFlags;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::stdio::stdout;

use crate::error::Error;

pub const FORWARDED: [i32; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];

/// A thread is started with these blocked, so that none of its system calls is interrupted.
pub(crate) fn all_caught() -> impl Iterator<Item = i32> {
    FORWARDED.into_iter().chain([libc::SIGCHLD, libc::SIGWINCH, libc::SIGALRM])
}

/// Bit N: signal N came from a process. Bit 32 + N: from the kernel, as a terminal's signals do.
static CAUGHT: AtomicU64 = AtomicU64::new(0);
static WAKER: AtomicI32 = AtomicI32::new(-1);

extern "C" fn handle(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, `write` is async-signal-safe, and errno is put back.
    unsafe {
        let errno = *libc::__errno_location();
        CAUGHT.fetch_or(1 << (signal + if (*info).si_code > 0 { 32 } else { 0 }), SeqCst);
        libc::write(WAKER.load(SeqCst), c"".as_ptr().cast(), 1);
        *libc::__errno_location() = errno;
    }
}

/// The kernel drops a signal that a namespace's first process has no handler for. So that one
/// ends as any other would, until `Signals` takes over.
pub fn end_on_signals_as_init() {
    extern "C" fn end(signal: i32) {
        // SAFETY: `_exit` is async-signal-safe.
        unsafe { libc::_exit(128 + signal) }
    }
    for signal in [libc::SIGINT, libc::SIGTERM].into_iter().filter(|_| std::process::id() == 1) {
        // SAFETY: so is `end`.
        unsafe { libc::signal(signal, end as *const () as usize) };
    }
}

/// Ends this process as the signal would have, so that a shell's loop around it stops too.
pub(crate) fn end_by(signal: i32) -> ! {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    crate::process::send(std::process::id(), signal);
    // The kernel drops that signal for a namespace's first process.
    std::process::exit(128 + signal)
}

/// Whoever started boundary may have left SIGCHLD ignored, and the kernel would then discard each child's exit code.
pub(crate) fn keep_exit_codes() {
    if action_of(libc::SIGCHLD).sa_sigaction == libc::SIG_IGN {
        // SAFETY: the default action runs no code.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    }
}

pub(crate) fn action_of(signal: i32) -> libc::sigaction {
    // SAFETY: a zeroed `sigaction` is valid, and nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action);
        action
    }
}

/// Returns the mask as it was before.
fn change_mask(how: i32, signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: a zeroed set is valid, and both sets outlive the calls.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        let mut before = set;
        libc::sigemptyset(&raw mut set);
        for signal in signals {
            libc::sigaddset(&raw mut set, signal);
        }
        libc::pthread_sigmask(how, &raw const set, &raw mut before);
        before
    }
}

pub(crate) fn unblock_forwarded() {
    change_mask(libc::SIG_UNBLOCK, FORWARDED);
}

/// A thread or a process that `spawn` starts has these signals blocked.
pub(crate) fn while_blocked<T>(signals: impl IntoIterator<Item = i32>, spawn: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_BLOCK, signals);
    let spawned = spawn();
    // SAFETY: the kernel filled that set in.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut()) };
    spawned
}

pub struct Caught {
    pub signal: i32,
    /// A terminal sends its signals to the whole foreground group.
    pub from_kernel: bool,
}

/// The handlers stay for the life of the process: a run's record must be written whatever arrives.
pub struct Signals(OwnedFd);

impl Signals {
    pub fn catch() -> std::io::Result<Self> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        WAKER.store(writer.as_raw_fd(), SeqCst);
        std::mem::forget(writer);
        // Under nohup, the agent is meant to ignore SIGHUP too.
        let is_left_alone = |signal: i32| signal == libc::SIGHUP && action_of(signal).sa_sigaction == libc::SIG_IGN;
        for signal in all_caught().filter(|&signal| !is_left_alone(signal)) {
            // SAFETY: a zeroed `sigaction` is valid, and `handle` is async-signal-safe.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO);
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
        Ok(Self(reader))
    }

    /// The same, for a command of the user's.
    pub fn set_up() -> Result<Self, Error> {
        Self::catch().map_err(|error| Error::Setup(format!("cannot catch signals: {error}")))
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn take(&self) -> Vec<Caught> {
        while rustix::io::read(&self.0, &mut [0; 64]) == Ok(64) {}
        let caught = CAUGHT.swap(0, SeqCst);
        (0..64)
            .filter(|bit| caught >> bit & 1 == 1)
            .map(|bit| Caught { signal: bit % 32, from_kernel: bit >= 32 })
            .collect()
    }

    /// Only those that are meant for the agent, or ask this process to end. The others are dropped.
    pub fn take_forwarded(&self) -> Vec<Caught> {
        self.take().into_iter().filter(|caught| FORWARDED.contains(&caught.signal)).collect()
    }
}

/// While it lives, SIGALRM interrupts any blocked call ten times a second.
pub struct Ticker;

impl Ticker {
    pub fn start(_: &Signals) -> Self {
        Self::set(100_000);
        Self
    }

    fn set(microseconds: libc::suseconds_t) {
        let period = libc::timeval { tv_sec: 0, tv_usec: microseconds };
        let setting = libc::itimerval { it_interval: period, it_value: period };
        // SAFETY: both pointers are valid or null, and SIGALRM has a handler.
        unsafe { libc::setitimer(libc::ITIMER_REAL, &raw const setting, std::ptr::null_mut()) };
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        Self::set(0);
    }
}

/// Whether nothing reads standard output any more. `poll` reports that without being asked for any event.
pub fn has_reader_gone() -> bool {
    boundary_host::poll(&[(stdout(), PollFlags::empty())], std::time::Duration::ZERO)[0]
}

/// Sleeps. Returns false if a signal asked the process to end instead, or the reader of its output has gone.
pub fn pause(duration: std::time::Duration) -> Result<bool, Error> {
    static SIGNALS: std::sync::OnceLock<Result<Signals, Error>> = std::sync::OnceLock::new();
    let signals = SIGNALS.get_or_init(Signals::set_up).as_ref().map_err(Error::clone)?;
    let start = std::time::Instant::now();
    while !has_reader_gone() && signals.take_forwarded().is_empty() {
        let Some(left) = duration.checked_sub(start.elapsed()) else { return Ok(true) };
        boundary_host::poll(&[(signals.descriptor(), PollFlags::IN), (stdout(), PollFlags::empty())], left);
    }
    Ok(false)
}
