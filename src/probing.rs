//! What `check`, `run` and `drill` share: from their flags to a gate, and from its report to the outputs.

use std::cell::OnceCell;
use std::path::Path;

use boundary::{Error, Finished, Gate, Probes, Sandbox, Spec, Start, refuse};
use boundary_signing::PrivateKey;

use crate::outlets::Outlets;
use crate::output::progress::Progress;
use crate::{args, keys};

pub struct Probing<'a> {
    arguments: &'a args::Probing,
    probes: Probes,
    pub key_source: keys::Source,
    /// Nothing without `--report`.
    key: OnceCell<PrivateKey>,
}

impl<'a> Probing<'a> {
    /// With the spec, which is compiled before any key is made.
    pub fn load(arguments: &'a args::Probing) -> Result<(Self, Spec), Error> {
        let probes = arguments.compiling.bundles.load_for(&arguments.spec)?;
        let spec = arguments.compiling.spec(&arguments.spec, &probes)?;
        if arguments.log_safe && arguments.report.as_deref() != Some(Path::new("-")) {
            refuse!("--log-safe is for a report that is printed, so it needs `--report -`");
        }
        let key_source = keys::Source::find(arguments.key.as_deref());

        Ok((Self { arguments, probes, key_source, key: OnceCell::new() }, spec))
    }

    /// Fails before anything is launched if an outlet cannot be written. With `vacates`, what an earlier run wrote
    /// there goes first, so that it cannot pass for the result of a run that a wrong flag or key then stops.
    pub fn open(&self, spec: Spec, vacates: bool) -> Result<(Gate<'_>, Outlets<'_>), Error> {
        let (arguments, mut gate) = (self.arguments, self.gate(spec)?);
        let mut outlets = Outlets::open(&arguments.outputs, arguments.report.as_deref(), &gate.run_id, &gate.inputs())?;
        if vacates {
            outlets.vacate()?;
        }
        gate.sandbox = arguments.launching.sandbox()?;
        if arguments.report.is_some() {
            let key = self.key_source.load()?;
            gate.key = Some(self.key.get_or_init(|| key));
        }
        (outlets.key, outlets.is_log_safe) = (gate.key, arguments.log_safe);
        Ok((gate, outlets))
    }

    /// As yet without its sandbox and key.
    pub fn gate(&self, spec: Spec) -> Result<Gate<'_>, Error> {
        let arguments = self.arguments;
        let mut gate = Gate::new(spec, &self.probes, Sandbox::new(Start::Inside))?;
        gate.run_id = arguments.run_id.clone().unwrap_or(gate.run_id);
        gate.labels = arguments.label.iter().cloned().collect();
        gate.settle = arguments.settle.unwrap_or_default();

        gate.key_files = self.key_source.files();
        gate.other_inputs = arguments.compiling.bundles.trust.iter().filter(|file| file.exists()).cloned().collect();
        gate.state_directory = arguments.state.state_dir.clone().or(gate.state_directory);
        Ok(gate)
    }
}

/// Shows on a terminal what the gate waits for, while `work` uses it.
pub fn with_progress<T>(gate: Gate<'_>, work: impl FnOnce(Gate<'_>) -> T) -> T {
    let progress = Progress::new();
    let show = |what: &str| progress.show(what);
    let mut gate = gate;
    gate.on_wait = &show;
    work(gate)
}

/// For a process that is about to end, which freeing each check's strings would only delay.
pub fn leave(finished: Finished) {
    std::mem::forget(finished);
}
