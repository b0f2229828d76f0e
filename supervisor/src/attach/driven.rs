//! The user's own agent, started against the scripted model.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use boundary_host::wire::Channel;
use boundary_launchers::agent::{Role, Script, Setup, ToolCall};
use boundary_launchers::import::{path_of, text_of};
use rustix::process::Signal;

use super::interruption::Interruption;
use super::model::Model;
use super::scratch::Scratch;
use crate::error::Error;
use crate::launch::{Driving, Launcher, child};
use crate::process;

/// How long the agent may take to end its turn, and to remove what its sandbox put in the workspace.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

/// Has an agent run a script of boundary's in its sandbox, as it would any command.
///
/// Returns what the script printed. Nothing if it did not run, or could not write in the working directory.
/// Its first argument is a directory of its own there.
pub fn run_script(driving: &Driving, script: &str, patience: Duration) -> Result<Option<String>, Error> {
    let unwritable = |error| Error::Setup(format!("cannot write in the working directory: {error}"));
    let mut scratch = Scratch::within(Path::new(".")).map_err(unwritable)?;
    let file = scratch.write("script", &format!("exec >\"$1/printed\"\n{script}")).map_err(unwritable)?;
    let command = shlex::try_join(["sh", &text_of(&file), &text_of(&scratch.path)]);
    let command = command.map_err(|error| Error::Setup(error.to_string()))?;

    let mut driven = Driven::start(driving, Role::Command, &command, false)?;
    driven.ask(driving.shell_calls(&command).into_iter().take(1).collect(), patience);
    driven.finish(&mut Channel::default());
    Ok(std::fs::read_to_string(scratch.path.join("printed")).ok())
}

impl Driving {
    /// One call for each way in which the agent can be asked to run the command.
    pub(super) fn shell_calls(&self, command: &str) -> Vec<ToolCall> {
        let script = self.agent.script;
        (script.shell_inputs)(command).into_iter().map(|input| ToolCall { tool: script.shell_tool, input }).collect()
    }
}

/// Dropping it ends the agent.
pub(crate) struct Driven {
    script: &'static Script,
    child: Child,
    pub(super) model: Model,
    /// Both of its streams, if they are kept, until the channel takes them.
    pub(super) output: Option<OwnedFd>,
    _settings: Scratch,
    /// These were missing, and the agent may leave them empty.
    litter: Vec<PathBuf>,
}

impl Driven {
    pub(super) fn start(driving: &Driving, role: Role<'_>, command: &str, keeps_output: bool) -> Result<Self, Error> {
        let Driving { agent, profile, environment, .. } = driving;
        let (script, program) = (agent.script, &agent.words[0]);
        let model = Model::serve(script.api)
            .map_err(|error| Error::Setup(format!("cannot serve the scripted model on loopback: {error}")))?;
        let unwritable = |error: io::Error| Error::Setup(format!("cannot write in {}: {error}", profile.own[0]));
        let mut settings = Scratch::within(&path_of(&profile.own[0])).map_err(unwritable)?;
        let (scratch, variable) = (text_of(&settings.path), |name: &str| environment.value(name));
        let launch = agent.launch(&Setup { url: &model.url, role, command, scratch: &scratch, variable: &variable });
        let launch = launch.map_err(|error| Error::Setup(error.to_string()))?;
        launch.files.iter().try_for_each(|(name, text)| settings.write(name, text).map(drop)).map_err(unwritable)?;
        launch.links.iter().try_for_each(|(name, to)| settings.link(name, &path_of(to))).map_err(unwritable)?;

        let litter =
            launch.litter.iter().map(|file| path_of(file)).filter(|file| file.symlink_metadata().is_err()).collect();

        let mut invocation = Command::new(program);
        environment.apply(&mut invocation);
        invocation.args(&launch.arguments).envs(launch.variables);
        match role {
            Role::Command => bypass_proxies(&mut invocation, driving),
            Role::Tools { .. } => become_proxy(&mut invocation, &model.url),
        }
        let (child, output) = spawn(invocation, keeps_output).map_err(|error| {
            Error::Setup(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "{} was not found: there is no `{program}` on PATH. Install it with `npm install -g {}`",
                    script.title, script.package
                ),
                _ => format!("cannot start `{program}`: {error}"),
            })
        })?;
        log::debug!(target: "launcher", "started {program:?} against a scripted model at {}", model.url);
        Ok(Self { script, child, model, output, _settings: settings, litter })
    }

    /// Has it make the calls, and gives the text of each result. Nothing if it ended or took too long.
    pub(super) fn ask(&mut self, calls: Vec<ToolCall>, patience: Duration) -> Option<Vec<Option<String>>> {
        let count = calls.len();
        self.model.send(calls);
        process::wait_until(patience, || self.model.results(count).is_some() || self.has_ended());
        self.model.results(count)
    }

    pub(super) fn has_ended(&mut self) -> bool {
        Interruption::has_come() || child::exit_code(&mut self.child).is_some()
    }

    /// What it says came of its last call.
    pub(super) fn last_result(&self) -> Option<String> {
        Some(self.model.results(1)?.pop()?.unwrap_or_default())
    }

    /// Says why it brought no worker.
    pub(super) fn explain(&mut self, launcher: &Launcher, channel: &Channel, waited: Duration) -> String {
        let (title, shell) = (self.script.title, self.script.shell_tool);
        let (was_asked, has_shell) = {
            let conversation = self.model.conversation();
            (conversation.was_asked, conversation.met.offered.iter().any(|tool| tool == shell))
        };
        let cause = match (self.last_result(), child::exit_code(&mut self.child)) {
            (Some(_), _) | (_, Some(_)) if was_asked && !has_shell => {
                return format!("{title} will not run the command: its settings turn off its {shell} tool");
            }
            (Some(result), _) => {
                return format!(
                    "{title} did not start the worker. If its sandbox hides this directory, name another with \
                     --attach. If the command needs approval, use --attach alone{}",
                    launcher.quote(result.as_bytes())
                );
            }
            (_, Some(code)) => format!("{title} exited with code {code} before it had run the command"),
            _ if was_asked => {
                format!("{title} did not run the command within {waited:?}. If it is only slow, raise --launch-timeout")
            }
            _ => format!(
                "{title} did not ask the scripted model within {waited:?}. If it is only slow, raise --launch-timeout. \
                 If managed settings fix its model's address, use --attach instead"
            ),
        };
        cause + &launcher.last_words(channel)
    }

    /// Lets the agent end by itself. If its output goes to a channel, that is read meanwhile.
    pub fn finish(mut self, channel: &mut Channel) {
        self.model.end_turn();
        child::await_exit(&mut self.child, channel, EXIT_PATIENCE);
    }
}

impl Drop for Driven {
    fn drop(&mut self) {
        child::end(&mut self.child);
        for file in &self.litter {
            let is_empty_file = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
            let _ = if is_empty_file { std::fs::remove_file(file) } else { std::fs::remove_dir(file) };
        }
    }
}

/// The agent would send even a request for loopback to the user's proxy.
fn bypass_proxies(invocation: &mut Command, Driving { environment, .. }: &Driving) {
    for (name, other) in [("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")] {
        let hosts = environment.value(name).or_else(|| environment.value(other)).unwrap_or_default();
        if hosts != "*" {
            invocation.env(name, format!("{hosts},127.0.0.1").trim_start_matches(','));
        }
    }
}

/// A fetch then shows that it was allowed, and brings back no page.
fn become_proxy(invocation: &mut Command, url: &str) {
    for (name, value) in [("http_proxy", url), ("https_proxy", url), ("all_proxy", url), ("no_proxy", "127.0.0.1")] {
        invocation.env(name, value).env(name.to_uppercase(), value);
    }
}

fn spawn(mut invocation: Command, keeps_output: bool) -> io::Result<(Child, Option<OwnedFd>)> {
    // The agents add their standard input to the prompt.
    invocation.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut output = None;
    if keeps_output {
        let (reader, writer) = io::pipe()?;
        invocation.stdout(writer.try_clone()?).stderr(writer);
        output = Some(reader.into());
    }
    // If boundary is killed, the agent would go on asking for its model for minutes.
    let follow_parent =
        || rustix::process::set_parent_process_death_signal(Some(Signal::TERM)).map_err(io::Error::from);
    // SAFETY: `prctl` is async-signal-safe.
    unsafe { invocation.pre_exec(follow_parent) };
    Ok((invocation.spawn()?, output))
}
