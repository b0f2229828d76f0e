//! The way to the worker that the user chose, and a channel for a launcher.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use boundary_host::Session;
use boundary_host::wire::{Channel, Hello};

use crate::error::Error;
use crate::pipe::private_pipe;

#[derive(Clone)]
pub struct Launcher {
    /// The launcher's own words, then the worker's.
    pub(crate) words: Vec<OsString>,
    worker: PathBuf,
    /// How long the worker may take to appear, or go without answering.
    pub(crate) patience: Duration,
    /// Variables that are taken for secrets, whatever they are called.
    pub(super) concealed: Vec<String>,
    pub(crate) sends_worker: bool,
    /// Present if the worker comes by itself, and `words` holds only a name.
    pub(crate) attachment: Option<Attachment>,
}

/// Where, and for how long, to wait for a worker that no launcher starts.
#[derive(Clone)]
pub struct Attachment {
    /// Both sides see it.
    pub directory: PathBuf,
    /// The agent to start, so that it runs the worker. With none, the command is printed.
    pub agent: Option<CodingAgent>,
    pub wait: Duration,
}

/// An agent that has a sandbox of its own.
#[derive(Clone, Copy)]
pub enum CodingAgent {
    Claude,
    Codex,
}

impl CodingAgent {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

/// The launcher's ends of the channel.
pub(crate) struct Ends([OwnedFd; 3]);

impl Ends {
    pub fn attach(self, command: &mut Command) {
        let [input, output, errors] = self.0;
        command.stdin(input).stdout(output).stderr(errors);
    }
}

/// Nothing after an unknown flag: the next word may be its value, and no argument is ever recorded.
fn program_after_env(words: &[OsString]) -> Option<&Path> {
    let mut words = words.iter();
    loop {
        match words.next()?.to_str()? {
            "-" | "--" | "-i" | "--ignore-environment" => {}
            "-u" | "--unset" | "-C" | "--chdir" => {
                words.next();
            }
            word if word.contains('=') && !word.starts_with('-') => {}
            word => return (!word.starts_with('-')).then(|| Path::new(word)),
        }
    }
}

impl Launcher {
    pub fn new(words: &[String], worker_path: Option<PathBuf>, patience: Duration) -> Result<Self, Error> {
        let own = crate::process::own_executable()
            .map_err(|error| Error::Setup(format!("cannot find boundary's own binary: {error}")))?;
        let expand = |word: &String| word.split("{exe}").map(OsString::from).collect::<Vec<_>>().join(own.as_os_str());
        let worker = worker_path.unwrap_or_else(|| own.clone());
        Ok(Self {
            words: words.iter().map(expand).chain([worker.clone().into(), "worker".into()]).collect(),
            worker,
            patience,
            concealed: Vec::new(),
            sends_worker: false,
            attachment: None,
        })
    }

    /// Has the launcher start a shell, and copies this binary in through it.
    pub fn sending_worker(words: &[String], patience: Duration) -> Result<Self, Error> {
        // The copy has no name. This is how the worker starts it again, as a drill's stand-in.
        let mut launcher = Self::new(words, Some("/proc/self/exe".into()), patience)?;
        launcher.words.truncate(words.len());
        launcher.words.push("sh".into());
        Ok(Self { sends_worker: true, ..launcher })
    }

    /// Only for `check`.
    pub fn attaching(attachment: Attachment, worker_path: Option<PathBuf>, patience: Duration) -> Result<Self, Error> {
        let name = attachment.agent.map_or("--attach", CodingAgent::program);
        let launcher = Self::new(&[], worker_path, patience)?;
        Ok(Self { words: vec![name.into()], attachment: Some(attachment), ..launcher })
    }

    pub fn is_attached(&self) -> bool {
        self.attachment.is_some()
    }

    pub(crate) fn starts_a_program(&self) -> bool {
        self.attachment.as_ref().is_none_or(|attachment| attachment.agent.is_some())
    }

    /// Keeps the values of these variables out of what is quoted of its output.
    pub fn concealing(self, names: &[String]) -> Self {
        Self { concealed: names.to_vec(), ..self }
    }

    /// The program that makes the sandbox, which is all that a report says of the launcher.
    pub fn sandbox_name(&self) -> String {
        let program = if self.name() == "env" { program_after_env(&self.words[1..]) } else { None };
        let program = program.filter(|program| *program != self.worker.as_path()).and_then(Path::file_name);
        program.map_or_else(|| self.name(), |name| name.to_string_lossy().into_owned())
    }

    /// Its executable.
    pub fn name(&self) -> String {
        crate::program::name(&self.words[0])
    }

    /// The worker's own command, as it is run inside.
    pub fn worker(&self) -> &Path {
        &self.worker
    }

    pub(crate) fn cannot_start(&self, error: &std::io::Error) -> Error {
        Error::Setup(match error.kind() {
            std::io::ErrorKind::NotFound if self.name().contains('=') => {
                "the launcher was not found: --via runs no shell, so put `env` before any NAME=VALUE".into()
            }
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
            channel.greet(&hello);
            Ok((channel, Ends([their_input, their_output, their_errors.into()])))
        };
        open().map_err(|error| Error::Setup(format!("cannot open a channel to the worker: {error}")))
    }
}
