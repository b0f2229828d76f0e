//! The flags of `scan` and `fix`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::outputs::{SurveyFormat, output};
use super::probing::Compiling;
use super::values::duration;

#[derive(Args)]
pub struct Scan {
    /// What to print. No format changes the exit code
    #[arg(long, value_enum, default_value = "human")]
    pub format: SurveyFormat,
    /// Also write this format to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output::<SurveyFormat>)]
    pub output: Vec<(SurveyFormat, PathBuf)>,
    /// Write a signed report for each sandbox: one on each line, or with {run_id} one in each file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// The key to sign with [default: $BOUNDARY_KEY, or one made in the config directory]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// List every secret and its route, however many there are
    #[arg(long)]
    pub verbose: bool,
    /// How long a network attempt may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "2s")]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Fix {
    /// What the agent may reach [default: boundary.kdl if there is one, or else builtin:coding-agent]
    pub spec: Option<PathBuf>,
    /// claude, codex, gemini or opencode, with any flags of its own
    #[arg(long, value_name = "NAME")]
    pub agent: String,
    /// Make the change, and keep each file's old text in $XDG_STATE_HOME/boundary/settings
    #[arg(long)]
    pub write: bool,
    /// How long a network attempt may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "2s")]
    pub timeout: Duration,
    #[command(flatten)]
    pub compiling: Compiling,
}
