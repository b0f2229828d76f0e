//! `boundary check`.

use std::time::Duration;

use boundary_compiler::Phase;

use crate::args;
use crate::failure::{self, Exit, Failure};
use crate::output::Stream;
use crate::probing::Probing;
use crate::reporting::Origin;

/// The kubelet looks for full logs every 10 s, so by then it has rotated one that a report filled.
const SUMMARY_DELAY: Duration = Duration::from_secs(30);

struct Round {
    code: u8,
    summary: Option<String>,
}

pub fn perform(arguments: &args::Probing, every: Option<Duration>) -> Exit {
    let mut round = once(arguments, every.is_none())?;
    let Some(every) = every else { return Ok(round.code) };
    while rest(every, round.summary.as_deref())? {
        round = once(arguments, false).unwrap_or_else(|failure| Round { code: failure.report(), summary: None });
    }
    // As for a single check, a reader that has seen enough does not turn a violation into a success.
    Ok(if boundary_supervisor::has_reader_gone() { round.code } else { 0 })
}

/// Waits for the next round, and prints the summary on the way. Returns whether to go on.
fn rest(every: Duration, summary: Option<&str>) -> Result<bool, String> {
    // A container's first process gets no default action for SIGTERM, so `pause` catches it.
    let Some(summary) = summary else { return boundary_supervisor::pause(every) };
    let delay = SUMMARY_DELAY.min(every / 2);
    if !boundary_supervisor::pause(delay)? {
        return Ok(false);
    }
    Stream::Stdout.print(summary)?;
    boundary_supervisor::pause(every - delay)
}

fn once(arguments: &args::Probing, is_last: bool) -> Result<Round, Failure> {
    let (probing, plan) = Probing::prepare(arguments, Origin::Check)?;
    if plan.checks.iter().all(|check| check.phase == Phase::Teardown) {
        return Err("this spec has only teardown rules, which `check` cannot judge; use `run` or `drill`"
            .to_owned()
            .into());
    }
    let finished = probing.perform(plan, |job| boundary_supervisor::check(job).map_err(Failure::from))?;
    probing.publish(&finished, Stream::Stdout)?;
    let code = failure::code(finished.report.verdict);
    if is_last {
        probing.leave(finished);
        return Ok(Round { code, summary: None });
    }
    Ok(Round { code, summary: probing.summary(finished.report) })
}
