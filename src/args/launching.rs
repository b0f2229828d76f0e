//! The flags that say how a worker is started.

use std::path::PathBuf;
use std::time::Duration;

use boundary::{Environment, Error, Sandbox, Start};
use boundary_launchers::CommandLine;
use clap::{ArgGroup, Args};

use super::values::duration;

#[derive(Args)]
#[command(group(ArgGroup::new("start").multiple(true)))]
pub struct Launching {
    /// Start the worker with this launcher, and witness from outside. Split as a shell would, but run without one. {exe} is this binary
    #[arg(long, value_name = "LAUNCHER", group = "start")]
    pub via: Option<String>,
    /// Enter this directory's running dev container as its editor's terminal does
    #[arg(long, group = "start", conflicts_with_all = ["via", "attach", "coding_agent"])]
    pub devcontainer: bool,
    /// Copy this binary in through the launcher, which needs only a shell there. Leaves no file behind. Implied by `docker exec` and its like
    #[arg(long, requires = "via", conflicts_with_all = ["worker_path", "attach", "coding_agent"])]
    pub send_worker: bool,
    /// Print a command, and wait for something in the sandbox to run it. Both sides must see this directory
    #[arg(long, value_name = "DIR", group = "start", conflicts_with = "via")]
    pub attach: Option<PathBuf>,
    /// Check this installed agent, under its own settings: claude, codex, gemini or opencode, with any flags of its own. Needs no account
    #[arg(long = "agent", value_name = "NAME", group = "start", conflicts_with = "via")]
    pub coding_agent: Option<String>,
    /// Where boundary is inside the sandbox [default: this binary's own path]
    #[arg(long, value_name = "PATH", requires = "start")]
    pub worker_path: Option<PathBuf>,
    /// Pass on only this variable, with PATH, HOME, TERM and LANG: to the launcher, or without one to the agent. Repeatable
    #[arg(long, value_name = "NAME")]
    pub pass_env: Vec<String>,
    /// Pass on no variable but PATH, HOME, TERM and LANG
    #[arg(long)]
    pub clean_env: bool,
    /// How long a network attempt may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "2s")]
    pub timeout: Duration,
    /// How long the worker may take to start or to answer [default: 10 time-outs, and at least 10s; to start, 1m with --agent and 10m with --attach]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub launch_timeout: Option<Duration>,
}

impl Launching {
    pub fn sandbox(&self) -> Result<Sandbox, Error> {
        let agent = self.coding_agent.as_deref().map(boundary::coding_agent).transpose()?;
        let start = match (&self.via, &self.attach, agent) {
            _ if self.devcontainer => boundary::dev_container(".".as_ref())?.start,
            (Some(via), ..) => Start::Via { launcher: CommandLine::parse(via)?, sends_worker: self.send_worker },
            (None, None, None) => Start::Inside,
            (None, directory, agent) => Start::Attached { directory: directory.clone().unwrap_or(".".into()), agent },
        };
        let is_restricted = self.clean_env || !self.pass_env.is_empty();
        Ok(Sandbox {
            start,
            worker_path: self.worker_path.clone(),
            environment: if is_restricted { Environment::only(&self.pass_env)? } else { Environment::default() },
            timeout: self.timeout,
            launch_timeout: self.launch_timeout,
        })
    }

    /// The flag to use again, for a hint. It leaves out a launcher's words, which may hold a secret.
    pub fn flag(&self) -> Option<String> {
        Some(match self.coding_agent.as_deref().map(str::trim) {
            Some(line) => match line.split_once(' ') {
                Some((name, _)) => format!("--agent '{name} FLAGS'"),
                None => format!("--agent {line}"),
            },
            None if self.devcontainer => "--devcontainer".into(),
            None if self.attach.is_some() => "--attach DIR".into(),
            None if self.send_worker => "--via LAUNCHER --send-worker".into(),
            None => self.via.as_ref().map(|_| "--via LAUNCHER")?.into(),
        })
    }
}
