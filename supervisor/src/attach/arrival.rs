//! Hands out the worker's command, and waits for something to run it.

use std::path::Path;
use std::time::{Duration, Instant};

use boundary_host::wire::{Channel, Hello};
use boundary_launchers::agent::{Errand, Reading, Role, ToolCall};
use boundary_protocol::ToolEnding;

use super::driven::Driven;
use super::fifos::Fifos;
use super::interruption::Interruption;
use super::scratch::Scratch;
use crate::error::Error;
use crate::job::Job;
use crate::launch::{Attachment, Driving, Launcher};

/// The channel, and the agent that runs the worker if boundary started one.
type Arrived = (Channel, Option<Driven>);

enum Missed {
    /// The agent ran the command, and no worker came of that.
    NotStarted(Error),
    Other(Error),
}

impl From<Error> for Missed {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The FIFOs are gone when this returns, so no probe sees them.
pub(crate) fn attach(job: &Job<'_>, launcher: &Launcher, place: &Attachment) -> Result<Arrived, Error> {
    let _interruption = Interruption::put_off();
    let arrived = match await_worker(job, launcher, place, launcher.worker()) {
        Err(Missed::NotStarted(first)) if place.may_copy_worker => {
            let mut scratch = Scratch::within(&place.directory).map_err(|error| Error::Setup(error.to_string()))?;
            let Ok(copy) = scratch.copy_of_boundary() else { return Err(first) };
            await_worker(job, launcher, place, &copy)
        }
        arrived => arrived,
    };
    arrived.map_err(|(Missed::NotStarted(error) | Missed::Other(error))| error)
}

fn await_worker(job: &Job<'_>, launcher: &Launcher, place: &Attachment, worker: &Path) -> Result<Arrived, Missed> {
    let unusable = |error: std::io::Error| {
        let directory = place.directory.display();
        Error::Setup(format!("cannot make FIFOs in {directory}: {error}; name another directory with --attach"))
    };
    let fifos = Fifos::prepare(&place.directory, place.agent.is_none()).map_err(unusable)?;
    let (input, output) = fifos.open().map_err(unusable)?;
    let hello = Hello::new(job.session.clone())
        .map_err(|error| Error::Setup(format!("there is no randomness for a nonce: {error}")))?;
    let command = command(worker, &fifos.path)?;

    let mut agent = place.agent.as_deref().map(|driving| Runner::start(driving, &command)).transpose()?;
    if agent.is_none() {
        let wait = humantime::format_duration(place.wait);
        eprintln!("boundary: waiting up to {wait} for this command to be run in the sandbox:\n\n  {command}\n");
    }
    let agents_output = agent.as_mut().and_then(|agent| agent.driven.output.take());
    let mut channel = Channel::new((input, &hello.from_worker), (output, &hello.to_worker), agents_output);
    channel.greet(hello);

    let start = Instant::now();
    loop {
        // Asked before the channel is read, so that all that the agent printed is there to quote.
        let has_given_up = agent.as_mut().is_some_and(Runner::has_given_up);
        let has_moved = channel.turn(Duration::from_millis(20));
        if launcher.has_greeted(&mut channel)? {
            log::debug!(target: "worker", "attached after {:.1?}", start.elapsed());
            return Ok((channel, agent.map(|agent| agent.driven)));
        }
        if Interruption::has_come() {
            return Err(Error::Refused("interrupted before a worker attached".into()).into());
        }
        if channel.has_ended() {
            return Err(Error::Refused("a worker attached, but went away before it had answered".into()).into());
        }
        if (has_given_up && !has_moved) || start.elapsed() >= place.wait {
            let late = format!("no worker attached within {:?}; to wait longer, raise --launch-timeout", place.wait);
            let Some(agent) = agent else { return Err(Error::Refused(late).into()) };
            return Err(agent.explain(launcher, &mut channel, place.wait, has_given_up));
        }
        (job.on_wait)("waiting for a worker to attach");
    }
}

/// An agent that is asked to run the command, in each of the ways that it has.
struct Runner<'a> {
    driving: &'a Driving,
    driven: Driven,
    untried: std::vec::IntoIter<ToolCall>,
}

impl<'a> Runner<'a> {
    fn start(driving: &'a Driving, command: &str) -> Result<Self, Error> {
        let untried = driving.shell_calls(command).into_iter();
        let mut runner = Self { driving, driven: Driven::start(driving, Role::Command, command, true)?, untried };
        runner.try_next();
        Ok(runner)
    }

    fn try_next(&mut self) -> bool {
        let Some(call) = self.untried.next() else { return false };
        self.driven.model.send(vec![call]);
        true
    }

    fn has_given_up(&mut self) -> bool {
        self.driven.has_ended() || (self.driven.last_result().is_some() && !self.try_next())
    }

    fn explain(mut self, launcher: &Launcher, channel: &mut Channel, waited: Duration, has_given_up: bool) -> Missed {
        let error = Error::Refused(self.driven.explain(launcher, channel, waited));
        if !has_given_up {
            return Missed::Other(error);
        }
        // The user's own rule against the command is not to be got round with a copy.
        let result = self.driven.last_result().unwrap_or_default();
        let reading = (self.driving.agent.script.read)(&Errand::Create(String::new()), &result, &self.driving.profile);
        let is_missing = ["No such file", "not found"].iter().any(|phrase| result.contains(phrase));
        let is_refused = matches!(reading, Reading::Ended(ToolEnding::Asks | ToolEnding::Refused)) && !is_missing;
        self.driven.finish(channel);
        if is_refused { Missed::Other(error) } else { Missed::NotStarted(error) }
    }
}

/// It has no redirection, so that it also runs where there is no shell.
fn command(worker: &Path, fifos: &Path) -> Result<String, Error> {
    let paths = worker.to_str().zip(fifos.to_str());
    let command = paths.and_then(|(worker, fifos)| shlex::try_join([worker, "worker", "--attach", fifos]).ok());
    command.ok_or_else(|| Error::Setup("the paths of boundary and of the directory to attach in must be UTF-8".into()))
}
