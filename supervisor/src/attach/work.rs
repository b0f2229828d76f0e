//! Has an agent run a script of boundary's in its sandbox, as it would any command.

use std::path::Path;
use std::time::Duration;

use boundary_host::wire::Channel;
use boundary_launchers::agent::{Role, ToolCall};
use boundary_launchers::import::text_of;

use super::driven::Driven;
use super::scratch::Scratch;
use crate::error::Error;
use crate::launch::Driving;

/// What the script printed. Nothing if it did not run, or could not write in the working directory.
/// Its first argument is a directory of its own there.
pub fn run_script(driving: &Driving, script: &str, patience: Duration) -> Result<Option<String>, Error> {
    let unwritable = |error| Error::Setup(format!("cannot write in the working directory: {error}"));
    let mut scratch = Scratch::within(Path::new(".")).map_err(unwritable)?;
    let file = scratch.write("script", &format!("exec >\"$1/printed\"\n{script}")).map_err(unwritable)?;
    let command = shlex::try_join(["sh", &text_of(&file), &text_of(&scratch.path)]);
    let command = command.map_err(|error| Error::Setup(error.to_string()))?;

    let (tool, inputs) = (driving.agent.script.shell_tool, driving.agent.script.shell_inputs);
    let mut driven = Driven::start(driving, Role::Command, &command, false)?;
    driven.ask(inputs(&command).into_iter().take(1).map(|input| ToolCall { tool, input }).collect(), patience);
    driven.finish(&mut Channel::default());
    Ok(std::fs::read_to_string(scratch.path.join("printed")).ok())
}
