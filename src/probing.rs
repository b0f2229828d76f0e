//! What `check`, `run` and `drill` share: from their flags to a gate, and from its report to the outputs.

use std::path::Path;

use boundary::{Error, Finished, Gate, Probes, Sandbox, Start, refuse};

use crate::outlets::Outlets;
use crate::output::progress::Progress;
use crate::{args, destination, keys};

/// Gives `work` the gate, and fails before that if an outlet cannot be written. With `vacates`, what an earlier run
/// wrote there goes first, so that it cannot pass for the result of a run that a wrong flag or key then stops.
pub fn perform<T>(
    arguments: &args::Probing,
    vacates: bool,
    work: impl FnOnce(Gate<'_>) -> Result<T, Error>,
) -> Result<(T, Outlets<'_>), Error> {
    let report = arguments.report.as_deref();
    let vacate = |_: &Error| destination::vacate_earlier_report(report.filter(|_| vacates));
    let key_source = keys::Source::find(arguments.key.as_deref());
    let probes = arguments.compiling.bundles.load_for(&arguments.spec).inspect_err(vacate)?;
    let mut gate = gate(arguments, &probes, &key_source).inspect_err(vacate)?;
    let mut outlets = Outlets::open(&arguments.outputs, report, &gate.run_id, &gate.inputs()).inspect_err(vacate)?;
    if vacates {
        outlets.vacate().inspect_err(vacate)?;
    }
    gate.sandbox = arguments.launching.sandbox()?;
    outlets.key = report.map(|_| key_source.load()).transpose()?;
    outlets.is_log_safe = arguments.log_safe;
    gate.key = outlets.key.as_ref();
    let done = with_progress(gate, work)?;
    Ok((done, outlets))
}

/// As yet without its sandbox and key: the spec is compiled before any key is made.
pub fn gate<'a>(arguments: &args::Probing, probes: &'a Probes, key_source: &keys::Source) -> Result<Gate<'a>, Error> {
    let spec = arguments.compiling.spec(&arguments.spec, probes)?;
    if arguments.log_safe && arguments.report.as_deref() != Some(Path::new("-")) {
        refuse!("--log-safe is for a report that is printed, so it needs `--report -`");
    }
    let mut gate = Gate::new(spec, probes, Sandbox::new(Start::Inside))?;
    gate.run_id = arguments.run_id.clone().unwrap_or(gate.run_id);
    gate.labels = arguments.label.iter().cloned().collect();
    gate.settle = arguments.settle.unwrap_or_default();
    gate.key_files = key_source.files();
    gate.other_inputs = arguments.compiling.bundles.trust.iter().filter(|file| file.exists()).cloned().collect();
    gate.state_directory = arguments.state.state_dir.clone().or(gate.state_directory);
    Ok(gate)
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
