//! `boundary check`.

use std::time::Duration;

use boundary::Error;
use boundary_report::merge::Digest;
use boundary_report::pieces;

use crate::exit::{self, Exit};
use crate::output::Stream;
use crate::{args, probing};

/// The kubelet looks for full logs every 10 s, so by then it has rotated one that a report filled.
const SUMMARY_DELAY: Duration = Duration::from_secs(30);

struct Round {
    code: u8,
    /// With `--log-safe`, the lines of a signed summary of the report.
    summary: Option<String>,
}

pub fn perform(arguments: &args::Probing, every: Option<Duration>) -> Exit {
    let mut round = once(arguments, every.is_none())?;
    let Some(every) = every else { return Ok(round.code) };
    while rest(every, round.summary.as_deref())? {
        round = once(arguments, false).unwrap_or_else(|error| Round { code: exit::report(&error), summary: None });
    }
    // As for a single check, a reader that has seen enough does not turn a violation into a success.
    Ok(if boundary_supervisor::has_reader_gone() { round.code } else { 0 })
}

/// Waits for the next round, and prints the summary on the way. Returns whether to go on.
fn rest(every: Duration, summary: Option<&str>) -> Result<bool, Error> {
    // A container's first process gets no default action for SIGTERM, so `pause` catches it.
    let Some(summary) = summary else { return Ok(boundary_supervisor::pause(every)?) };
    let delay = SUMMARY_DELAY.min(every / 2);
    if !boundary_supervisor::pause(delay)? {
        return Ok(false);
    }
    Stream::Stdout.print(summary)?;
    Ok(boundary_supervisor::pause(every - delay)?)
}

fn once(arguments: &args::Probing, is_last: bool) -> Result<Round, Error> {
    let (finished, outlets) = probing::perform(arguments, false, |gate| gate.check())?;
    outlets.publish(&finished, Stream::Stdout)?;
    let code = exit::code(finished.report.verdict);
    if is_last {
        probing::leave(finished);
        return Ok(Round { code, summary: None });
    }
    let key = outlets.key.as_ref().filter(|_| arguments.log_safe);
    Ok(Round { code, summary: key.map(|key| pieces::split(&Digest::of(finished.report).sign(key))) })
}
