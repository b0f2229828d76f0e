//! The way to the worker that the user chose, and a channel for a launcher.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use boundary_host::Session;
use boundary_host::wire::{Channel, Hello};
use boundary_launchers::agent::Profile;
use boundary_launchers::container::{self, Definition};
use boundary_launchers::{CodingAgent, CommandLine};
use rustix::fs::Mode;
use rustix::process::Uid;

use super::engine::ask_engine;
use crate::environment::Environment;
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
    /// A dev container's `remoteEnv`.
    pub(super) variables: BTreeMap<String, Option<String>>,
    /// Empty unless it enters a dev container or a Compose service.
    pub definition: Definition,
    /// Present if the worker comes by itself.
    pub(crate) attachment: Option<Attachment>,
}

/// Where, and for how long, to wait for a worker that no launcher starts.
#[derive(Clone)]
pub struct Attachment {
    /// Both sides see it.
    pub directory: PathBuf,
    /// The agent to start, so that it runs the worker. With none, the command is printed.
    pub agent: Option<Arc<Driving>>,
    /// If the agent's sandbox hides this program, a copy in the directory is tried.
    pub may_copy_worker: bool,
    pub wait: Duration,
}

/// An agent that is driven by a scripted model.
pub struct Driving {
    pub agent: CodingAgent,
    pub profile: Profile,
    pub environment: Environment,
    /// Set once it has tried its tools.
    pub met: OnceLock<Met>,
}

/// What an agent told the scripted model of itself.
#[derive(Clone, Default)]
pub struct Met {
    pub user_agent: String,
    pub offered: Vec<String>,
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
            variables: BTreeMap::new(),
            definition: Definition::default(),
            attachment: None,
        })
    }

    /// A running container cannot be given a mount, so unless it has the worker already, that is sent.
    pub fn via(
        line: CommandLine,
        worker_path: Option<PathBuf>,
        sends_worker: bool,
        environment: &Environment,
        patience: Duration,
    ) -> Result<Self, Error> {
        let ask = |words: &[String]| ask_engine(words, environment, patience);
        let entered = container::enter(&line, &ask, &|name| environment.value(name));
        let Some(entered) = entered.map_err(|error| Error::Refused(error.0))? else {
            return Ok(Self::new(line, worker_path, patience)?.through_shell_if_needed(sends_worker));
        };
        let is_named = worker_path.is_some();
        let mut launcher = Self::new(entered.line, worker_path, patience)?;
        let is_inside = is_named || entered.shared.iter().any(|mount| launcher.worker.starts_with(mount));
        launcher.variables = entered.variables;
        launcher.definition = entered.definition;
        Ok(launcher.through_shell_if_needed(sends_worker || !is_inside))
    }

    fn through_shell_if_needed(mut self, sends_worker: bool) -> Self {
        self.sends_worker = sends_worker;
        if sends_worker {
            // The copy has no name. This is how the worker starts it again, as a drill's stand-in.
            self.worker = "/proc/self/exe".into();
        }
        if self.starts_shell() {
            self.words.truncate(self.line.words().len());
            self.words.push("sh".into());
        }
        self
    }

    /// The shell takes this binary, or the variables, on its standard input, and then becomes the worker.
    pub(super) fn starts_shell(&self) -> bool {
        self.sends_worker || !self.variables.is_empty()
    }

    /// Only for `check`. The launcher's line is then only a name: the agent's program, or `--attach`.
    pub fn attaching(self, attachment: Attachment) -> Self {
        Self { attachment: Some(attachment), ..self }
    }

    pub fn is_attached(&self) -> bool {
        self.attachment.is_some()
    }

    pub fn driving(&self) -> Option<&Arc<Driving>> {
        self.attachment.as_ref()?.agent.as_ref()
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
