//! The flags of `check`, `run` and `drill`, and the parts of them that other commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use boundary::{DEFAULT_SPEC, DEFAULT_SPECS, Error, Probes, Spec, refuse};
use clap::Args;

use super::launching::Launching;
use super::outputs::Outputs;
use super::values::{any_duration, pair};
use crate::keys;
use crate::lock::Lock;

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
    /// Load a signed bundle of probes and policies, beside those that boundary.lock pins
    #[arg(long, value_name = "FILE")]
    pub bundle: Vec<PathBuf>,
    /// A public key that may sign bundles, or a directory of them [default: $BOUNDARY_TRUST, or those in the config directory]
    #[arg(long, value_name = "PUB")]
    pub trust: Vec<PathBuf>,
}

impl Compiling {
    /// The default spec may be YAML instead.
    pub fn spec(&self, file: &Path, probes: &Probes) -> Result<Spec, Error> {
        let is_given = file.exists() && std::env::args_os().any(|word| word == DEFAULT_SPEC);
        if file != Path::new(DEFAULT_SPEC) || is_given {
            return Spec::load(file, &self.var, probes);
        }
        match DEFAULT_SPECS.into_iter().filter(|name| Path::new(name).exists()).collect::<Vec<_>>()[..] {
            [] => refuse!("cannot read {DEFAULT_SPEC}: there is none. Name a spec, or write one with `boundary init`"),
            [only] => Spec::load(Path::new(only), &self.var, probes),
            // An agent that cannot change the one could have made the other.
            [one, other, ..] => refuse!("both {one} and {other} are here. Name the spec, or remove one"),
        }
    }
}

fn is_named(spec: &Path, prefix: &str) -> bool {
    spec.to_string_lossy().starts_with(prefix)
}

impl Bundles {
    /// For a command without a spec: with the lock file of the working directory.
    pub fn load(&self) -> Result<Probes, Error> {
        self.load_for(Path::new(DEFAULT_SPEC))
    }

    /// With the lock file beside the spec. A preset needs none.
    pub fn load_for(&self, spec: &Path) -> Result<Probes, Error> {
        let mut probes = self.without_lock()?;
        if is_named(spec, "builtin:") {
            return Ok(probes);
        }
        let directory = spec.parent().filter(|_| !is_named(spec, "bundle:"));
        let lock = Lock::read(directory.unwrap_or(Path::new("")))?;
        for (name, pin) in &lock.bundles {
            let given = probes.catalog().bundle(name).map(|contents| contents.digests[0] == pin.digest);
            match given {
                Some(true) => {}
                Some(false) => {
                    note!("warning: --bundle takes the place of the {name} that {} pins", lock.file.display())
                }
                None => {
                    let paths = keys::trust_paths(&self.trust, Some(name));
                    probes.add(&pin.cache_file()?, pin.open(name, &keys::public(&paths)?)?)?;
                    probes.rest_on(paths);
                }
            }
        }
        probes.rest_on(vec![lock.file]);
        Ok(probes)
    }

    /// A report's signature can be checked without any bundle.
    pub fn load_for_audit(&self, policy: Option<&Path>, replays: bool) -> Result<Probes, Error> {
        match policy.filter(|policy| !is_named(policy, "builtin:")) {
            Some(policy) => self.load_for(policy),
            None if replays => self.load(),
            None => self.without_lock(),
        }
    }

    fn without_lock(&self) -> Result<Probes, Error> {
        let mut probes = Probes::builtin();
        let trusted = if self.bundle.is_empty() { Vec::new() } else { keys::trusted(&self.trust)? };
        self.bundle.iter().try_for_each(|file| probes.load(file, &trusted))?;
        Ok(probes)
    }
}
