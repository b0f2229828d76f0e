//! Hands out the worker's command, and waits for something to run it.

use std::path::Path;
use std::time::{Duration, Instant};

use boundary_host::wire::{Channel, Hello};

use super::driven::Driven;
use super::fifos::Fifos;
use super::interruption::Interruption;
use crate::error::Error;
use crate::job::Job;
use crate::launch::{Attachment, Launcher};

/// Also returns the agent that runs the worker, if boundary started one.
/// The FIFOs are gone when this returns, so no probe sees them.
pub(crate) fn attach(
    job: &Job<'_>,
    launcher: &Launcher,
    place: &Attachment,
) -> Result<(Channel, Option<Driven>), Error> {
    let unusable = |error: std::io::Error| {
        let directory = place.directory.display();
        Error::Setup(format!("cannot make FIFOs in {directory}: {error}; name another directory with --attach"))
    };
    let interruption = Interruption::put_off();
    let fifos = Fifos::prepare(&place.directory, place.agent.is_none()).map_err(unusable)?;
    let (input, output) = fifos.open().map_err(unusable)?;
    let hello = Hello::new(job.session.clone())
        .map_err(|error| Error::Setup(format!("there is no randomness for a nonce: {error}")))?;
    let command = command(launcher.worker(), &fifos.path)?;

    let mut agent = place.agent.map(|script| Driven::start(script, &launcher.name(), &command, job)).transpose()?;
    if agent.is_none() {
        let wait = humantime::format_duration(place.wait);
        eprintln!("boundary: waiting up to {wait} for this command to be run in the sandbox:\n\n  {command}\n");
    }
    let agents_output = agent.as_mut().and_then(|agent| agent.output.take());
    let mut channel = Channel::new((input, &hello.from_worker), (output, &hello.to_worker), agents_output);
    channel.greet(hello);

    let start = Instant::now();
    loop {
        // Asked before the channel is read, so that all that the agent printed is there to quote.
        let has_given_up = agent.as_mut().is_some_and(Driven::has_given_up);
        let has_moved = channel.turn(Duration::from_millis(50));
        if launcher.has_greeted(&mut channel)? {
            break;
        }
        if interruption.has_come() {
            return Err(Error::Refused("interrupted before a worker attached".into()));
        }
        if channel.has_ended() {
            return Err(Error::Refused("a worker attached, but went away before it had answered".into()));
        }
        if (has_given_up && !has_moved) || start.elapsed() >= place.wait {
            return Err(Error::Refused(match agent {
                Some(agent) => agent.explain(launcher, &mut channel, place.wait),
                None => {
                    format!("no worker attached within {:?}; to wait longer, raise --launch-timeout", place.wait)
                }
            }));
        }
        (job.on_wait)("waiting for a worker to attach");
    }
    log::debug!(target: "worker", "attached after {:.1?}", start.elapsed());
    drop(fifos);
    drop(interruption);
    Ok((channel, agent))
}

/// It has no redirection, so that it also runs where there is no shell.
fn command(worker: &Path, fifos: &Path) -> Result<String, Error> {
    let paths = worker.to_str().zip(fifos.to_str());
    let command = paths.and_then(|(worker, fifos)| shlex::try_join([worker, "worker", "--attach", fifos]).ok());
    command.ok_or_else(|| Error::Setup("the paths of boundary and of the directory to attach in must be UTF-8".into()))
}
