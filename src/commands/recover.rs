//! `boundary recover`.

use std::path::Path;

use boundary::{Finished, Recovered, refuse};
use boundary_report::Cleanup;

use crate::exit::{Exit, UNKNOWN, VIOLATED};
use crate::late_reports::LateReports;
use crate::output::{Stream, text};
use crate::{args, keys};

pub fn perform(arguments: &args::Recover) -> Exit {
    let args::Recover { forget, state, listing, .. } = arguments;
    let (spec, report) = (arguments.spec.as_deref(), arguments.report.as_deref());
    let key = report.map(|_| keys::Source::find(arguments.key.as_deref()).load()).transpose()?;
    let reports = report.zip(key.as_ref()).map(|(file, key)| LateReports::new(file, key));
    let write = |finished: Finished| reports.iter().try_for_each(|reports| reports.write(&finished));
    let runs = boundary::recover(state.state_dir.clone(), spec, forget, key.as_ref(), &write)?;
    for run in runs.iter().filter(|run| report.is_some() && run.closed && !run.has_report) {
        let id = text::plain(&run.run_id);
        note!("run {id} gets no report: the journal has no results of its gate and its teardown");
    }
    if let Some(spec) = spec.filter(|spec| runs.is_empty() && !spec.exists() && !spec.to_string_lossy().contains(':')) {
        refuse!("there is no spec {}, and no open run of one by that name", spec.display());
    }
    let stream = if report == Some(Path::new("-")) { Stream::Stderr } else { Stream::Stdout };
    stream.print(&match (listing.is_json(), runs.is_empty()) {
        (true, _) => text::json(&serde_json::json!({"version": 1, "runs": runs})),
        (false, true) => "no run is unfinished or dirty\n".into(),
        (false, false) => runs.iter().map(|run| text::plain(&describe(run)) + "\n").collect(),
    })?;
    if let Some(unknown) = forget.iter().find(|id| !runs.iter().any(|run| run.run_id == **id)) {
        refuse!("no unfinished run has the ID {unknown}");
    }
    let is_dirty = |run: &Recovered| run.teardown.as_ref().is_some_and(|teardown| teardown.cleanup == Cleanup::Dirty);
    let codes = runs.iter().filter(|run| !run.closed).map(|run| if is_dirty(run) { VIOLATED } else { UNKNOWN });
    Ok(codes.min().unwrap_or(0))
}

fn describe(run: &Recovered) -> String {
    match (&run.teardown, run.closed) {
        (_, false) => format!("open: {}", run.obstacle),
        (None, true) => format!("closed: run {} is forgotten", run.run_id),
        (Some(record), true) => {
            let killed = if record.survivors.is_empty() { "" } else { "; killed " };
            let survivors = text::some(&record.survivors, 8);
            format!("closed: run {} of {} is {}{killed}{survivors}", run.run_id, run.spec, record.cleanup)
        }
    }
}
