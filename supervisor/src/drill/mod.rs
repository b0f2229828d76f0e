//! `boundary drill`: one run for each fault at each point, with teardown judged after each.

mod cell;
mod scratch;
mod stand_in;

use std::ffi::OsString;

use boundary_report::{Cell, Teardown, Verdict};

use cell::{Drilled, Interruption};
use scratch::Scratch;
pub use stand_in::{decoy_rules, stand_in};

use crate::error::Error;
use crate::job::{Job, Judged, Outcome};
use crate::journal::Journal;
use crate::run::{self, Agent};
pub use crate::trigger::{Assignment, POINTS, checkpoint};
use crate::trigger::{FAULTS, Fault, Trigger};
use crate::{gate, signals};

impl Assignment {
    /// Runs the cell, whose ID the job must have. With no words, the agent is the stand-in, which needs no gate.
    pub fn perform(self, job: &Job<'_>, agent: &Agent<'_>) -> Result<(), Error> {
        let stand_in = self.stand_in_words(job);
        let journal = Journal::new(&self.state);
        let agent = Agent {
            words: if agent.words.is_empty() { &stand_in } else { agent.words },
            journal: &journal,
            on_gate: &|_| {},
            // A drill is about teardown, and its faults would cut rounds short.
            every: agent.every.asked().map_or(crate::Every::Never, crate::Every::Strictly),
            ..*agent
        };
        let job = Job { is_gated: agent.words != stand_in, ..job.clone() };
        let record = self.failure_record();
        let mut trigger = (!self.is_tidying).then(|| Trigger::new(self));
        let performed = run::perform(&job, &agent, trigger.as_mut()).map(drop);
        performed.inspect_err(|error| drop(std::fs::write(record, format!("error: {error}"))))
    }

    fn stand_in_words(&self, job: &Job<'_>) -> Vec<OsString> {
        let Some(launcher) = &job.launcher else { return Vec::new() };
        let mut words: Vec<OsString> = vec![launcher.worker().into(), "stand-in".into()];
        if self.is_tidying {
            words.push(stand_in::TIDY.into());
        }
        words.push(self.drill.clone().into());
        words
    }
}

/// `name` is what `decoy_rules` was given. With no words, the agent is the stand-in.
///
/// At a signal it clears up, and then ends the process by that signal.
pub fn drill(job: &Job<'_>, agent: &Agent<'_>, name: &str) -> Result<Outcome, Error> {
    let mut outcome = gate::check(job)?;
    if !agent.words.is_empty() && !outcome.judged.holds() {
        let warning = "the boundary does not hold, so the agent was not started and nothing was drilled";
        outcome.judged.warnings.push(warning.into());
        return Ok(outcome);
    }
    let interruption = Interruption::catch()?;
    let scratch = Scratch::create(agent.journal, name).map_err(|error| agent.journal.unusable(&error))?;
    let (cells, judged) = (Vec::new(), Judged::default());
    let mut drill = Drill { job, agent, name, interruption, scratch, sandbox_lasts: false, cells, judged };
    let performed = drill.perform_cells().and_then(|()| drill.tidy_sandbox());
    let Drill { mut interruption, scratch, cells, mut judged, .. } = drill;
    drop(scratch);
    interruption.has_just_come();
    if let Some(signal) = interruption.signal {
        (job.on_wait)("");
        signals::end_by(signal);
    }
    performed?;
    judged.warnings.dedup();
    outcome.judged.extend(judged);
    Ok(Outcome { drill: Some(cells), ..outcome })
}

struct Drill<'a> {
    job: &'a Job<'a>,
    agent: &'a Agent<'a>,
    name: &'a str,
    interruption: Interruption,
    scratch: Scratch,
    /// As under `docker exec`, where the decoys stay out of the host's sight.
    sandbox_lasts: bool,
    cells: Vec<Cell>,
    judged: Judged,
}

impl Drill<'_> {
    fn perform_cells(&mut self) -> Result<(), Error> {
        let mut last_reached = None;
        for point in POINTS {
            let is_late = point == POINTS[4];
            // The user's agent need not mark its own death: it is killed at the last point that it reaches.
            let checkpoint = if is_late && !self.agent.words.is_empty() { last_reached } else { Some(point) };
            for fault in FAULTS {
                (self.job.on_wait)(&format!("drilling {point}, {}", fault.name()));
                let checkpoint = checkpoint.map(String::from);
                let drilled = self.perform(&Assignment { checkpoint, is_late, ..self.assignment(point, fault) })?;
                if self.interruption.signal.is_some() {
                    return Ok(());
                }
                if drilled.reached && !is_late {
                    last_reached = Some(point);
                }
                self.record(point, fault, drilled);
            }
        }
        Ok(())
    }

    /// Only a launch can remove the decoys in a sandbox that lasts. It takes two cells to learn that it does.
    fn tidy_sandbox(&mut self) -> Result<(), Error> {
        let may_last = self.sandbox_lasts || self.cells.len() < 2;
        if may_last && self.agent.words.is_empty() {
            (self.job.on_wait)("removing the decoys");
            self.perform(&Assignment { is_tidying: true, ..self.assignment(stand_in::TIDY, Fault::Crash) })?;
        }
        Ok(())
    }

    fn assignment(&self, point: &str, fault: Fault) -> Assignment {
        Assignment {
            drill: self.name.into(),
            run_id: format!("{}/{point}/{}", self.job.heading.run_id, fault.name()),
            checkpoint: None,
            fault,
            is_late: false,
            is_tidying: false,
            state: self.scratch.cell_state(),
        }
    }

    fn perform(&mut self, assignment: &Assignment) -> Result<Drilled, Error> {
        let drilled = cell::perform(self.job, self.agent.spec, assignment, &mut self.interruption)?;
        self.scratch.clear();
        self.sandbox_lasts |= drilled.sandbox_lasts;
        Ok(drilled)
    }

    fn record(&mut self, point: &str, fault: Fault, drilled: Drilled) {
        let Drilled { teardown, mut judged, reached, .. } = drilled;
        for result in &mut judged.results {
            result.cell = Some(format!("{point}/{}", fault.name()));
        }
        let is_sure = reached && !judged.results.is_empty();
        let verdict = Verdict::of(&judged.results).max(if is_sure { Verdict::Pass } else { Verdict::Unknown });
        if let Some(left) = left_in_place(&teardown, self.name) {
            let warning = format!("{left} was left in place, so a later cell that would leave it too may look clean");
            self.judged.warnings.push(warning);
        }
        self.cells.push(Cell { point: point.into(), fault: fault.name().into(), reached, verdict, teardown });
        self.judged.extend(judged);
    }
}

/// The first thing that a cell left, other than the decoys of the drill called `name`.
fn left_in_place<'a>(teardown: &'a Teardown, name: &str) -> Option<&'a String> {
    let lasting = [&teardown.leftover_paths, &teardown.remaining_mounts, &teardown.remaining_interfaces];
    lasting.into_iter().flatten().find(|left| !left.contains(name))
}
