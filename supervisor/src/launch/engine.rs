//! Puts a question to Docker or Podman.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use boundary_host::secret;
use boundary_launchers::{CommandLine, Error};

use crate::environment::{Environment, own_variables};
use crate::process;

const PATIENCE: Duration = Duration::from_secs(10);

/// Runs `words`, which is never empty, and returns its output. An error names only the program.
/// `patience` can only lengthen the wait.
pub fn ask_engine(words: &[String], environment: &Environment, patience: Duration) -> Result<String, Error> {
    let name = CommandLine::of_words(words.to_vec()).sandbox_name();
    let failed = |cause: String| Error(format!("cannot ask `{name}` about its containers: {cause}"));
    let mut command = Command::new(&words[0]);
    environment.apply(&mut command);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => failed("it was not found; install it, or give its full path".into()),
        _ => failed(error.to_string()),
    })?;

    let patience = patience.max(PATIENCE);
    let pid = child.id();
    let (sender, receiver) = mpsc::channel();
    let reader = std::thread::Builder::new().spawn(move || drop(sender.send(child.wait_with_output())));
    reader.map_err(|error| failed(error.to_string()))?;
    let Ok(output) = receiver.recv_timeout(patience) else {
        process::send(pid, libc::SIGKILL);
        return Err(failed(format!("it gave no answer within {patience:?}")));
    };
    let output = output.map_err(|error| failed(error.to_string()))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = secret::redact(&String::from_utf8_lossy(&output.stderr), words, &own_variables());
    let last = said.lines().rfind(|line| !line.trim().is_empty());
    Err(failed(last.map_or_else(|| output.status.to_string(), |line| line.chars().take(300).collect())))
}
