//! What a report is made from. The journal keeps it, so that a run that is cut short still gets its report.

use std::io;
use std::path::Path;

use crate::durable;
use crate::job::{Heading, Outcome};

pub(crate) fn write(file: &Path, heading: &Heading, outcome: &Outcome) -> io::Result<()> {
    durable::replace_with_json(file, &(heading, outcome))
}

/// Nothing if the agent was never started, or another release wrote the run's entry.
pub(crate) fn read(file: &Path) -> Option<(Heading, Outcome)> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
