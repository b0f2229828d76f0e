//! Flags and subcommands that belong to a single command, and those that `verify` and `merge` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::outputs::{Listing, MergeFormat, SurveyFormat, output};
use super::probing::{Compiling, State};
use super::values::{any_duration, duration, pair};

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

// Each worker holds a key that signs reports, so those keys must not vouch for bundles too.
#[derive(Args)]
#[command(mut_arg("trust", |trust| trust.long("bundle-trust")))]
pub struct Merge {
    /// Reports, directories of them, or logs that hold them; - for standard input
    #[arg(required = true)]
    pub reports: Vec<PathBuf>,
    /// A public key that may sign reports, or a directory of them
    #[arg(long = "trust", value_name = "PUB", required = true)]
    pub signers: Vec<PathBuf>,
    /// Exit 3 unless there are this many distinct runs, or with --by this many values of the label
    #[arg(long, value_name = "N")]
    pub expect: Option<usize>,
    /// Count the values of this label, such as node, so that one that reports twice counts once
    #[arg(long, value_name = "LABEL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub by: Option<String>,
    /// Exit 3 unless each value in this file has reported, and name those that have not. White space separates them
    #[arg(long, value_name = "FILE", requires = "by")]
    pub roster: Option<PathBuf>,
    /// What to print. No format changes the exit code
    #[arg(long, value_enum, default_value = "human")]
    pub format: MergeFormat,
    /// Also write this format to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output::<MergeFormat>)]
    pub output: Vec<(MergeFormat, PathBuf)>,
    #[command(flatten)]
    pub auditing: Auditing,
}

#[derive(Args)]
pub struct Recover {
    /// Only the runs of this spec
    pub spec: Option<PathBuf>,
    /// Close this run without a re-check
    #[arg(long, value_name = "RUN_ID")]
    pub forget: Vec<String>,
    /// Write the signed report of each run that is closed. {run_id} is its ID; - prints it as one line
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// The key to sign with [default: $BOUNDARY_KEY, or one made in the config directory]
    #[arg(long, value_name = "FILE", requires = "report")]
    pub key: Option<PathBuf>,
    #[command(flatten)]
    pub state: State,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub struct Verify {
    pub report: PathBuf,
    /// A public key that may have signed it, or a directory of them
    #[arg(long, value_name = "PUB", required = true)]
    pub key: Vec<PathBuf>,
    /// Require this label
    #[arg(long, value_name = "K=V", value_parser = pair)]
    pub label: Vec<(String, String)>,
    /// Refuse a report older than this
    #[arg(long, value_name = "DURATION", value_parser = any_duration)]
    pub max_age: Option<Duration>,
    /// Run the probes again on the report's own transcripts
    #[arg(long)]
    pub replay: bool,
    /// Refuse a report whose key the worker could read
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub auditing: Auditing,
}

#[derive(Args)]
pub struct Auditing {
    /// Require every check of this spec to be in the report and to pass
    #[arg(long, value_name = "SPEC")]
    pub policy: Option<PathBuf>,
    /// Do not require the policy's teardown rules, so that a report from `check` can meet it
    #[arg(long, requires = "policy")]
    pub gate_only: bool,
    /// Also accept a report made with this version of a bundle, and hold it to that version's rules
    #[arg(long, value_name = "FILE", requires = "policy")]
    pub previous_bundle: Vec<PathBuf>,
    #[command(flatten)]
    pub compiling: Compiling,
}

#[derive(Subcommand)]
pub enum Key {
    /// Write a new private key to FILE and its public key to FILE.pub. Never overwrites
    Generate { file: PathBuf },
}
