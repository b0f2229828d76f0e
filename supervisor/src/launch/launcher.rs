//! The way to the worker that the user chose, and a channel for a launcher.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use boundary_host::Session;
use boundary_host::wire::{Channel, Hello};
use boundary_launchers::CommandLine;
use boundary_launchers::script::Script;
use rustix::fs::Mode;
use rustix::process::Uid;

use crate::error::Error;

#[derive(Clone)]
pub struct Launcher {
    pub line: CommandLine,
    /// The launcher's own words, then the worker's.
    pub(crate) words: Vec<OsString>,
    worker: PathBuf,
    /// How long the worker may take to appear, or go without answering.
    pub(crate) patience: Duration,
    pub(crate) sends_worker: bool,
    /// Present if the worker comes by itself.
    pub(crate) attachment: Option<Attachment>,
}

/// Where, and for how long, to wait for a worker that no launcher starts.
#[derive(Clone)]
pub struct Attachment {
    /// Both sides see it.
    pub directory: PathBuf,
    /// The agent to start, so that it runs the worker. With none, the command is printed.
    pub agent: Option<&'static Script>,
    pub wait: Duration,
}

/// The launcher's ends of the channel.
pub(crate) struct Ends([OwnedFd; 3]);

impl Ends {
    pub fn attach(self, command: &mut Command) {
        let [input, output, errors] = self.0;
        command.stdin(input).stdout(output).stderr(errors);
    }
}

impl Launcher {
    pub fn new(line: CommandLine, worker_path: Option<PathBuf>, patience: Duration) -> Result<Self, Error> {
        let own = crate::process::own_executable()
            .map_err(|error| Error::Setup(format!("cannot find boundary's own binary: {error}")))?;
        let expand = |word: &String| word.split("{exe}").map(OsString::from).collect::<Vec<_>>().join(own.as_os_str());
        let worker = worker_path.unwrap_or_else(|| own.clone());
        Ok(Self {
            words: line.words().iter().map(expand).chain([worker.clone().into(), "worker".into()]).collect(),
            line,
            worker,
            patience,

            sends_worker: false,
            attachment: None,
        })
    }

    /// Has the launcher start a shell, and copies this binary in through it.
    pub fn sending_worker(line: CommandLine, patience: Duration) -> Result<Self, Error> {
        // The copy has no name. This is how the worker starts it again, as a drill's stand-in.
        let mut launcher = Self::new(line, Some("/proc/self/exe".into()), patience)?;
        launcher.words.truncate(launcher.line.words().len());
        launcher.words.push("sh".into());
        Ok(Self { sends_worker: true, ..launcher })
    }

    /// Only for `check`. The launcher's line is then only a name: the agent's program, or `--attach`.
    pub fn attaching(self, attachment: Attachment) -> Self {
        Self { attachment: Some(attachment), ..self }
    }

    pub fn is_attached(&self) -> bool {
        self.attachment.is_some()
    }

    pub(crate) fn starts_a_program(&self) -> bool {
        self.attachment.as_ref().is_none_or(|attachment| attachment.agent.is_some())
    }

    /// Its executable.
    pub fn name(&self) -> String {
        self.line.name()
    }

    /// The worker's own command, as it is run inside.
    pub fn worker(&self) -> &Path {
        &self.worker
    }

    pub(crate) fn cannot_start(&self, error: &std::io::Error) -> Error {
        Error::Setup(match error.kind() {
            std::io::ErrorKind::NotFound => {
                format!("the launcher `{}` was not found; install it, or give its full path", self.name())
            }
            _ => format!("cannot start the launcher `{}`: {error}", self.name()),
        })
    }

    /// Pipes, because bash takes a socket on its standard input for a remote login, and reads `~/.bashrc`.
    /// The hello is only queued: `greet` may have to send the worker first.
    pub(crate) fn channel(session: &Session) -> Result<(Channel, Ends), Error> {
        let open = || -> std::io::Result<(Channel, Ends)> {
            let hello = Hello::new(session.clone())?;
            let (their_input, our_output) = private_pipe()?;
            let (our_input, their_output) = private_pipe()?;
            let (our_errors, their_errors) = std::io::pipe()?;
            rustix::io::ioctl_fionbio(&our_output, true)?;
            rustix::io::ioctl_fionbio(&our_input, true)?;
            let mut channel =
                Channel::new((our_input, &hello.from_worker), (our_output, &hello.to_worker), Some(our_errors.into()));
            channel.greet(hello);
            Ok((channel, Ends([their_input, their_output, their_errors.into()])))
        };
        open().map_err(|error| Error::Setup(format!("cannot open a channel to the worker: {error}")))
    }
}

/// Once the 16-bit -1, so no account has it.
const NO_USER: u32 = 65535;

/// A reader and a writer that are hard to open again.
///
/// A pipe can be opened through `/proc/PID/fd` of any process that holds it, such as a sandbox's init,
/// but only as its mode allows. Its owner can change the mode back, so root also gives the pipe away.
/// An agent that gets in all the same is stopped by `Channel::seal`, so none of these steps has to work.
fn private_pipe() -> std::io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = std::io::pipe()?;
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, 1 << 20);
    let _ = rustix::fs::fchmod(&reader, Mode::empty());
    if rustix::process::geteuid().is_root() {
        let _ = rustix::fs::fchown(&reader, Some(Uid::from_raw(NO_USER)), None);
    }
    Ok((reader.into(), writer.into()))
}
