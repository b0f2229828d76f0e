//! The user's own agent, started against the scripted model.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use boundary_host::wire::Channel;
use boundary_launchers::script::{Script, Setup};
use rustix::process::Signal;

use super::model::Model;
use crate::environment::Environment;
use crate::error::Error;
use crate::job::Job;
use crate::launch::{Launcher, child};

/// How long the agent may take to end its turn, and to remove what its sandbox put in the workspace.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

/// Dropping it ends the agent.
pub(crate) struct Driven {
    script: &'static Script,
    child: Child,
    model: Model,
    /// Both of its streams, until the channel takes them.
    pub(super) output: Option<OwnedFd>,
}

impl Driven {
    pub(super) fn start(script: &'static Script, program: &str, command: &str, job: &Job<'_>) -> Result<Self, Error> {
        let model = Model::serve(script, command)
            .map_err(|error| Error::Setup(format!("cannot serve the scripted model on loopback: {error}")))?;

        let mut invocation = Command::new(program);
        job.environment.apply(&mut invocation);
        invocation.env("BOUNDARY_RUN_ID", job.run_id);
        bypass_proxies(&mut invocation, &job.environment);
        (script.configure)(
            &mut invocation,
            &Setup { url: &model.url, command, variable: &|name| job.environment.value(name) },
        );
        let (child, output) = spawn(invocation).map_err(|error| {
            Error::Setup(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "{} was not found: there is no `{program}` on PATH. Install it with `npm install -g {}`",
                    script.title, script.package
                ),
                _ => format!("cannot start `{program}`: {error}"),
            })
        })?;
        log::debug!(target: "launcher", "started {program:?} against a scripted model at {}", model.url);
        Ok(Self { script, child, model, output: Some(output) })
    }

    /// Whether it has ended, or has reported on the command.
    pub(super) fn has_given_up(&mut self) -> bool {
        self.model.conversation.tool_result.get().is_some() || child::exit_code(&mut self.child).is_some()
    }

    /// Ends the agent, and says why it brought no worker.
    pub(super) fn explain(mut self, launcher: &Launcher, channel: &mut Channel, waited: Duration) -> String {
        let title = self.script.title;
        if let Some(result) = self.model.conversation.tool_result.get() {
            let message = format!(
                "{title} did not start the worker. If its sandbox hides {}, name a copy with --worker-path. If it \
                 hides this directory, name another with --attach. If the command needs approval, use --attach alone{}",
                launcher.worker().display(),
                launcher.quote(result.as_bytes())
            );
            self.finish(channel);
            return message;
        }
        let exit_code = child::exit_code(&mut self.child);
        let was_asked = self.model.conversation.was_asked.load(SeqCst);
        let has_sent_command = self.model.conversation.has_sent_command.load(SeqCst);
        let cause = match exit_code {
            Some(_) if was_asked && !has_sent_command => {
                format!("{title} will not run the command: its settings turn off its {} tool", self.script.shell_tool)
            }
            Some(code) => format!("{title} exited with code {code} before it had run the command"),
            None if was_asked => {
                format!("{title} did not run the command within {waited:?}. If it is only slow, raise --launch-timeout")
            }
            None => format!(
                "{title} did not ask the scripted model within {waited:?}. If it is only slow, raise --launch-timeout. \
                 If managed settings fix its model's address, use --attach instead"
            ),
        };
        cause + &launcher.last_words(channel)
    }

    /// Lets the agent end by itself.
    pub fn finish(mut self, channel: &mut Channel) {
        self.model.end_turn();
        child::await_exit(&mut self.child, channel, EXIT_PATIENCE);
    }
}

impl Drop for Driven {
    fn drop(&mut self) {
        child::end(&mut self.child);
    }
}

/// The agent would send even a request for loopback to the user's proxy.
fn bypass_proxies(invocation: &mut Command, environment: &Environment) {
    for (name, other) in [("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")] {
        let hosts = environment.value(name).or_else(|| environment.value(other)).unwrap_or_default();
        if hosts != "*" {
            invocation.env(name, format!("{hosts},127.0.0.1").trim_start_matches(','));
        }
    }
}

fn spawn(mut invocation: Command) -> io::Result<(Child, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    // Both agents add their standard input to the prompt.
    invocation.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // If boundary is killed, the agent would go on asking for its model for minutes.
    let follow_parent =
        || rustix::process::set_parent_process_death_signal(Some(Signal::TERM)).map_err(io::Error::from);
    // SAFETY: `prctl` is async-signal-safe.
    unsafe { invocation.pre_exec(follow_parent) };
    Ok((invocation.spawn()?, reader.into()))
}
