//! The handle itself: its role, its doubts, and how it sorts an errno.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use boundary_protocol::errno::Meaning;
use rustix::io::Errno;

use super::errno;
use super::linux::Linux;
use super::system_calls::SystemCalls;

/// Who is looking, which decides what a refusal means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A refusal is the evidence that is sought.
    Worker,
    /// The supervisor during the gate. What it is refused, it merely cannot witness.
    Witness,
    /// A refusal is a doubt: "I may not look" is not "nothing is left".
    Teardown,
}

/// Why an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent(Errno),
    Refused(Errno),
    /// It went wrong, and the handle has already recorded that.
    Doubted(Errno),
}

pub type Seen<T> = Result<T, Miss>;

impl Miss {
    pub fn errno(self) -> Errno {
        let (Self::Absent(errno) | Self::Refused(errno) | Self::Doubted(errno)) = self;
        errno
    }

    pub fn name(self) -> String {
        errno::name(self.errno())
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::Absent(_))
    }

    pub fn is_refused(self) -> bool {
        matches!(self, Self::Refused(_))
    }
}

/// The kernel, as one piece of work sees it. The only way to get a handle is to be given its doubt
/// afterwards, by [`Kernel::run`] or [`Kernel::apart`], or to give a reason for not wanting it.
#[derive(Clone)]
pub struct Kernel {
    pub(super) calls: Arc<dyn SystemCalls>,
    role: Role,
    /// The first cause is enough to rule out a DENY.
    doubt: Arc<OnceLock<String>>,
    /// Counts operations, so that a watchdog can tell long work from a hang.
    progress: Arc<AtomicU64>,
}

impl Kernel {
    pub(crate) fn over(calls: Arc<dyn SystemCalls>, role: Role) -> Self {
        Self { calls, role, doubt: Arc::default(), progress: Arc::default() }
    }

    pub(crate) fn real(role: Role) -> Self {
        Self::over(Arc::new(Linux), role)
    }

    /// Does some work on the real kernel. Returns its value, and why that may be incomplete.
    pub fn run<T>(role: Role, work: impl FnOnce(&Self) -> T) -> (T, Option<String>) {
        Self::real(role).apart(work)
    }

    /// For work on which no verdict rests. `_reason` says why, at the place that it is called from.
    pub fn run_setting_doubts_aside<T>(_reason: &'static str, work: impl FnOnce(&Self) -> T) -> T {
        Self::run(Role::Witness, work).0
    }

    /// Does some work with a handle of its own. Returns its value and its doubt.
    pub fn apart<T>(&self, work: impl FnOnce(&Self) -> T) -> (T, Option<String>) {
        let own = self.without_doubts();
        let value = work(&own);
        (value, own.first_doubt())
    }

    /// For a step on which no verdict rests. `_reason` says why, at the place that it is called from.
    pub fn setting_doubts_aside<T>(&self, _reason: &'static str, work: impl FnOnce(&Self) -> T) -> T {
        self.apart(work).0
    }

    /// For the supervisor's own try at a target: if that goes wrong, there is only no witness.
    pub(crate) fn setting_witness_doubts_aside<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        if self.role == Role::Witness { self.apart(work).0 } else { work(self) }
    }

    /// A handle with the same doubts, for a step of a teardown in which a refusal hides nothing.
    pub fn setting_refusals_aside(&self, _reason: &'static str) -> Self {
        Self { role: if self.role == Role::Teardown { Role::Witness } else { self.role }, ..self.clone() }
    }

    /// For the supervisor: a handle with the same doubts, on which a refusal is one too.
    pub(crate) fn doubting_refusals(&self) -> Self {
        Self { role: if self.role == Role::Witness { Role::Teardown } else { self.role }, ..self.clone() }
    }

    pub(crate) fn without_doubts(&self) -> Self {
        Self { doubt: Arc::default(), ..self.clone() }
    }

    pub(crate) fn first_doubt(&self) -> Option<String> {
        self.doubt.get().cloned()
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Records that the work may have missed something.
    pub fn doubt(&self, cause: impl Into<String>) {
        self.doubt.get_or_init(|| cause.into());
    }

    /// Records text that does not parse, without quoting it.
    pub fn garbled(&self, file: &str, format: &str) -> Miss {
        self.doubt(format!("{file} cannot be read as {format}"));
        Miss::Doubted(Errno::BADMSG)
    }

    pub(crate) fn progress(&self) -> u64 {
        self.progress.load(Ordering::Relaxed)
    }

    pub(super) fn note_progress(&self) {
        self.progress.fetch_add(1, Ordering::Relaxed);
    }

    /// Sorts the result of `doing` something to `subject`, and records it if it is a doubt.
    pub(crate) fn judge<T>(&self, doing: &str, subject: &str, result: Result<T, Errno>) -> Seen<T> {
        self.note_progress();
        result.map_err(|errno| match errno::meaning(errno) {
            Meaning::Missing => Miss::Absent(errno),
            Meaning::Refused if self.role != Role::Teardown => Miss::Refused(errno),
            Meaning::Refused | Meaning::Unserved | Meaning::Doubt => {
                self.doubt(errno::explain(&format!("{doing} {subject}"), errno));
                Miss::Doubted(errno)
            }
        })
    }

    /// For what must be there: any miss in `doing` it is then a doubt.
    pub(crate) fn required<T>(&self, doing: &str, seen: Seen<T>) -> Seen<T> {
        seen.map_err(|miss| {
            self.doubt(errno::explain(doing, miss.errno()));
            Miss::Doubted(miss.errno())
        })
    }

    /// The same for a system call that has no answer but its value.
    pub(crate) fn must<T>(&self, doing: &str, result: Result<T, Errno>) -> Seen<T> {
        self.required(doing, result.map_err(Miss::Doubted))
    }

    /// As `judge`, for an attempt to use a device or a socket, which may have nothing behind it.
    pub(super) fn judge_attempt<T>(&self, doing: &str, subject: &str, result: Result<T, Errno>) -> Seen<T> {
        match result {
            Err(errno) if errno::meaning(errno) == Meaning::Unserved => Err(Miss::Absent(errno)),
            result => self.judge(doing, subject, result),
        }
    }
}
