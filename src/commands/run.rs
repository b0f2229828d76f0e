//! `boundary run`. Standard output belongs to the agent, so everything here goes to standard error.

use boundary::{Agent, Error, Finished, Gate, Report, Start, Verdict, refuse};

use crate::exit::{self, Exit, REFUSED};
use crate::late_reports::LateReports;
use crate::output::{Stream, text};
use crate::{args, keys, probing};

pub fn perform(arguments: &args::Probing, agent: Agent<'_>) -> Exit {
    match run(arguments, agent) {
        // Exit code 1 would pass for the agent's own.
        Err(error) if error.is_unverified() || matches!(error, Error::Blocked(_)) => Ok(refused(&error)),
        exit => exit,
    }
}

fn refused(error: &Error) -> u8 {
    exit::report(error);
    REFUSED
}

fn start(gate: Gate<'_>, arguments: &args::Probing, agent: Agent<'_>) -> Result<Finished, Error> {
    // An agent would get the rest of it, and could read a file again from its start.
    if gate.key_files.iter().any(|file| keys::is_stdin(file)) {
        refuse!("standard input belongs to the agent, so the key cannot come from it; use BOUNDARY_KEY");
    }
    if matches!(gate.sandbox.start, Start::Inside) {
        // SAFETY: other threads read the environment only to answer a check, and none has run yet.
        unsafe { gate.sandbox.environment.erase_the_rest() };
    }
    let reports = arguments.report.as_deref().zip(gate.key).map(|(file, key)| LateReports::new(file, key));
    let late_reports = |earlier: Finished| match &reports {
        // An earlier run with this run's ID has no file of its own.
        Some(reports) if arguments.run_id.as_ref() != Some(&earlier.report.run_id) => reports.fill_gap(&earlier),
        _ => Ok(()),
    };
    let on_start = |checks: usize| {
        if arguments.outputs.format == args::Format::Human && Stream::Stderr.style().width.is_some() {
            note!("boundary: {} hold; starting the agent", text::count(checks, "check"));
        }
    };
    gate.run(&Agent { on_start: &on_start, late_reports: &late_reports, ..agent })
}

fn run(arguments: &args::Probing, agent: Agent<'_>) -> Exit {
    let (finished, outlets) = probing::perform(arguments, true, |gate| start(gate, arguments, agent))?;
    let is_human = arguments.outputs.format == args::Format::Human;
    let report = &finished.report;
    match outlets.publish(&finished, if is_human && is_uneventful(report) { Stream::Nowhere } else { Stream::Stderr }) {
        // Exit code 2 would say that nothing has run.
        Err(error) if report.agent.is_some() || !report.lost.is_empty() => return Ok(refused(&error)),
        published => published?,
    }
    if report.agent.is_none() && is_human {
        note!("the agent was not started");
    }
    let exit_code = report.agents_exit_code();
    probing::leave(finished);
    Ok(exit_code.unwrap_or(REFUSED))
}

fn is_uneventful(report: &Report) -> bool {
    report.verdict == Verdict::Pass
        && report.warnings.is_empty()
        && report.results.iter().all(|result| result.waiver.is_none())
        && report.agent.as_ref().is_some_and(|agent| !agent.past_deadline)
        && report.teardown.as_ref().is_some_and(|teardown| teardown.remains().is_empty())
}
