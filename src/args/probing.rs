//! The flags of `check`, `run` and `drill`, and the parts of them that other commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use boundary::{Error, Probes, Spec, refuse};
use clap::Args;

use super::launching::Launching;
use super::outputs::Outputs;
use super::values::{any_duration, pair};
use crate::keys;

pub const DEFAULT_SPEC: &str = "boundary.kdl";

#[derive(Args)]
pub struct Probing {
    /// A KDL or YAML file, or builtin:PRESET
    #[arg(default_value = DEFAULT_SPEC)]
    pub spec: PathBuf,
    #[command(flatten)]
    pub launching: Launching,
    #[command(flatten)]
    pub outputs: Outputs,
    /// Write a signed report. {run_id} is the run's ID; - prints it as one line
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// With --report -, print the report as short compressed lines, which a container's log keeps whole
    #[arg(long, requires = "report")]
    pub log_safe: bool,
    /// The key to sign with [default: $BOUNDARY_KEY, or one made in the config directory]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Put a label in the report
    #[arg(long, value_name = "K=V", value_parser = pair)]
    pub label: Vec<(String, String)>,
    /// Try again until the boundary holds or this time is up
    #[arg(long, value_name = "DURATION", value_parser = any_duration)]
    pub settle: Option<Duration>,
    /// [default: random]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub run_id: Option<String>,
    #[command(flatten)]
    pub state: State,
    #[command(flatten)]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct State {
    /// Where the run journal is kept [default: $XDG_STATE_HOME/boundary]
    #[arg(long, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Compiling {
    /// Set a variable of the spec
    #[arg(long, value_name = "K=V", value_parser = pair)]
    pub var: Vec<(String, String)>,
    #[command(flatten)]
    pub bundles: Bundles,
}

#[derive(Args)]
pub struct Bundles {
    /// Load a signed bundle of probes and policies
    #[arg(long, value_name = "FILE")]
    pub bundle: Vec<PathBuf>,
    /// A public key that may sign bundles, or a directory of them [default: $BOUNDARY_TRUST, or trusted/ in the config directory]
    #[arg(long, value_name = "PUB")]
    pub trust: Vec<PathBuf>,
}

impl Compiling {
    /// The default spec may be YAML instead.
    pub fn spec(&self, file: &Path, probes: &Probes) -> Result<Spec, Error> {
        if file != Path::new(DEFAULT_SPEC) || file.exists() {
            return Spec::load(file, &self.var, probes);
        }
        match ["boundary.yaml", "boundary.yml"].map(Path::new).into_iter().find(|other| other.exists()) {
            Some(other) => Spec::load(other, &self.var, probes),
            None => {
                refuse!("cannot read {DEFAULT_SPEC}: there is none. Name a spec, or write one with `boundary init`")
            }
        }
    }
}

impl Bundles {
    pub fn load(&self) -> Result<Probes, Error> {
        let mut probes = Probes::builtin();
        let trusted = if self.bundle.is_empty() { Vec::new() } else { keys::trusted(&self.trust)? };
        self.bundle.iter().try_for_each(|file| probes.load(file, &trusted))?;
        Ok(probes)
    }
}
