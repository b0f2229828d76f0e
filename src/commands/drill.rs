//! `boundary drill`.

use std::ffi::OsString;
use std::time::Duration;

use boundary::{Agent, refuse};
use boundary_supervisor::drill::Assignment;

use crate::exit::{self, Exit};
use crate::output::Stream;
use crate::{args, keys, probing};

pub fn perform(arguments: &args::Probing, deadline: Duration, words: &[OsString]) -> Exit {
    if ["-", "/dev/stdin", "/dev/fd"].iter().any(|stream| arguments.spec.starts_with(stream)) {
        refuse!("each run of a drill reads the spec again, so it must be a file");
    }
    let agent = Agent { deadline: Some(deadline), ..Agent::new(words) };
    // One run of a drill writes no report of its own.
    if Assignment::of_this_process().is_some() {
        let probes = arguments.compiling.bundles.load_for(&arguments.spec)?;
        let mut gate = probing::gate(arguments, &probes, &keys::Source::find(arguments.key.as_deref()))?;
        gate.sandbox = arguments.launching.sandbox()?;
        return probing::with_progress(gate, |gate| gate.drill(&agent)).map(|_| 0);
    }
    let (Some(finished), outlets) = probing::perform(arguments, true, |gate| gate.drill(&agent))? else { return Ok(0) };
    outlets.publish(&finished, Stream::Stdout)?;
    Ok(exit::code(finished.report.verdict))
}
