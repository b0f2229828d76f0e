//! `boundary run`. Standard output belongs to the agent, so everything here goes to standard error.

use std::ffi::OsString;
use std::time::Duration;

use boundary_report::Verdict;
use boundary_supervisor::{Agent, Error, Heading, Outcome};

use crate::failure::{Exit, Failure, REFUSED, VIOLATED};
use crate::output::{Stream, text};
use crate::probing::Probing;
use crate::reporting::Origin;
use crate::{args, destination, files, specs};

pub fn perform(
    arguments: &args::Probing,
    deadline: Option<Duration>,
    every: Option<Duration>,
    words: &[OsString],
) -> Exit {
    // Exit code 1 would pass for the agent's own.
    let refuse =
        |failure: Failure| if failure.code == VIOLATED { Failure { code: REFUSED, ..failure } } else { failure };
    let (probing, plan) = Probing::prepare(arguments, Origin::Run)
        .inspect_err(|_| destination::vacate_earlier_report(arguments.report.as_deref()))
        .map_err(refuse)?;
    if probing.has_key_on_stdin() {
        return Err("standard input belongs to the agent, so the key cannot come from it; use BOUNDARY_KEY"
            .to_owned()
            .into());
    }
    let journal = files::journal(&arguments.state)?;
    let late_reports = probing.late_reports();
    let on_close = |heading: Heading, outcome: Outcome| match &late_reports {
        // An earlier run with this run's ID has no file of its own.
        Some(reports) if arguments.run_id.as_ref() != Some(&heading.run_id) => reports.fill_gap(heading, outcome),
        _ => Ok(()),
    };
    let finished = probing.perform(plan, |job| {
        if job.launcher.is_none() {
            // SAFETY: other threads read the environment only to answer a check, and none has run yet.
            unsafe { job.environment.erase_the_rest() };
        }
        let on_gate = |outcome: &Outcome| {
            (job.on_wait)("");
            if outcome.judged.holds()
                && arguments.outputs.format == args::Format::Human
                && Stream::Stderr.style().width.is_some()
            {
                note!("boundary: {} hold; starting the agent", text::count(outcome.judged.results.len(), "check"));
            }
        };
        let agent = Agent {
            words,
            deadline,
            every,
            spec: &specs::identity(&arguments.spec),
            journal: &journal,
            on_gate: &on_gate,
            on_close: &on_close,
        };
        boundary_supervisor::run(job, &agent).map_err(|error| match error {
            Error::Refused(message) => Failure { code: REFUSED, message },
            setup => setup.into(),
        })
    })?;
    let report = &finished.report;
    let is_uneventful = report.verdict == Verdict::Pass
        && report.warnings.is_empty()
        && report.results.iter().all(|result| result.waiver.is_none())
        && report.agent.as_ref().is_some_and(|agent| !agent.past_deadline)
        && report.teardown.as_ref().is_some_and(|teardown| teardown.remains().is_empty());
    let is_silent = is_uneventful && arguments.outputs.format == args::Format::Human;
    match probing.publish(&finished, if is_silent { Stream::Nowhere } else { Stream::Stderr }) {
        // The disk that filled during the run may hold the report too.
        Err(failure) if !report.lost.is_empty() => return Err(Failure { code: REFUSED, ..failure }),
        published => published?,
    }
    if report.agent.is_none() && arguments.outputs.format == args::Format::Human {
        note!("the agent was not started");
    }
    let exit_code = report.agent.as_ref().and_then(|agent| agent.exit_code).filter(|_| report.verdict == Verdict::Pass);
    probing.leave(finished);
    Ok(exit_code.unwrap_or(REFUSED))
}
