//! `boundary drill`.

use std::ffi::OsString;
use std::time::Duration;

use boundary::{Agent, Error, refuse};
use boundary_supervisor::drill::Assignment;

use crate::exit::{self, Exit};
use crate::output::Stream;
use crate::probing::{self, Probing};
use crate::{args, destination};

pub fn perform(arguments: &args::Probing, deadline: Duration, words: &[OsString]) -> Exit {
    if ["-", "/dev/stdin", "/dev/fd"].iter().any(|stream| arguments.spec.starts_with(stream)) {
        refuse!("each run of a drill reads the spec again, so it must be a file");
    }
    let vacate = |_: &Error| destination::vacate_earlier_report(arguments.report.as_deref());
    let (probing, spec) = Probing::load(arguments).inspect_err(vacate)?;
    let (gate, outlets) = match Assignment::of_this_process() {
        None => probing.open(spec, true).inspect_err(vacate).map(|(gate, outlets)| (gate, Some(outlets)))?,
        // One run of a drill writes no report of its own.
        Some(_) => {
            let mut gate = probing.gate(spec)?;
            gate.sandbox = arguments.launching.sandbox()?;
            (gate, None)
        }
    };
    let agent = Agent { deadline: Some(deadline), ..Agent::new(words) };
    let finished = probing::with_progress(gate, |gate| gate.drill(&agent))?;
    let Some((finished, outlets)) = finished.zip(outlets) else { return Ok(0) };
    outlets.publish(&finished, Stream::Stdout)?;
    Ok(exit::code(finished.report.verdict))
}
