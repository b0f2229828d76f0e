//! Re-checks runs that never finished or ended dirty, and closes those that are clean now.

use std::path::{Path, PathBuf};
use std::time::Duration;

use boundary_host::{Kernel, Role};
use boundary_report::{Cleanup, Teardown};
use serde::Serialize;

use crate::error::Error;
use crate::job::{Heading, Judge, Judged, Outcome};
use crate::journal::{self, Entry, EntryLock, Journal, PidScope};
use crate::keeper::Note;
use crate::process::{self, Process};

const UNTRACKED: &str = "nothing kept track of it to the end, so a process that detached can no longer be traced";

/// Given the makings of a run's report, just before the run is closed. If it fails, the run stays open.
pub type OnClose<'a> = &'a dyn Fn(Heading, Outcome) -> Result<(), Box<dyn std::error::Error>>;

#[derive(Default, Serialize)]
pub struct Recovered {
    pub run_id: String,
    pub spec: String,
    pub started_at: String,
    pub journal: PathBuf,
    pub closed: bool,
    /// Absent if it was forgotten, or its entry cannot be read.
    pub teardown: Option<Teardown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<String>,
    /// If it is not closed: what is in the way, and how to clear it.
    #[serde(skip)]
    pub obstacle: String,
    /// `OnClose` was given its report.
    #[serde(skip)]
    pub has_report: bool,
    #[serde(skip)]
    pub(crate) judged: Judged,
}

impl Recovered {
    fn obstacle(&self, journal: &Journal) -> String {
        let (run, recover) = (&self.run_id, &journal.recover_command);
        let forget = format!("`{recover} --forget {run}`");
        match &self.teardown {
            None => format!(
                "the journal entry {} cannot be read ({}). If that run left nothing, close it with {forget}",
                self.journal.display(),
                self.unreadable.as_deref().unwrap_or_default()
            ),
            Some(record) if record.cleanup == Cleanup::Dirty => {
                format!(
                    "run {run} left: {}. Undo that, then run `{recover}`; or accept it with {forget}",
                    record.remains().join(", ")
                )
            }
            Some(record) => format!(
                "run {run} cannot be shown to be clean: {}. Check by hand, then close it with {forget}",
                record.doubt.as_deref().unwrap_or_default()
            ),
        }
    }
}

/// Re-checks the open entries of one spec, or of all. Those named in `forget` are closed unseen.
/// `on_close` is told of each run that is closed after its agent was started.
pub fn recover(
    journal: &Journal,
    spec: Option<&Path>,
    forget: &[String],
    judge: Judge<'_>,
    on_close: OnClose<'_>,
) -> Result<Vec<Recovered>, Error> {
    let unusable = |error: std::io::Error| journal.unusable(&error);
    let directories = match spec {
        Some(spec) => vec![journal.directory(spec)],
        None => journal.directories().map_err(unusable)?,
    };
    let mut recovered = Vec::new();
    for directory in directories {
        let (locks, _turn) = journal::abandoned(&directory).map_err(unusable)?;
        for lock in locks {
            let mut run = one(&lock, forget, judge).map_err(unusable)?;
            let draft = complete_draft(&lock, &run).map_err(unusable)?;
            if run.closed {
                if let Some((heading, outcome)) = draft {
                    let stays_open = |cause| Error::Setup(format!("run {} stays open: {cause}", run.run_id));
                    on_close(heading, outcome).map_err(stays_open)?;
                    run.has_report = true;
                }
                lock.close().map_err(unusable)?;
            } else {
                run.obstacle = run.obstacle(journal);
            }
            recovered.push(run);
        }
    }
    Ok(recovered)
}

fn one(lock: &EntryLock, forget: &[String], judge: Judge<'_>) -> std::io::Result<Recovered> {
    let mut recovered = Recovered { journal: lock.file.clone(), ..Recovered::default() };
    let entry = Entry::read(&lock.file);
    match &entry {
        Ok(entry) => {
            recovered.run_id = entry.run_id.clone();
            recovered.spec = entry.spec.clone();
            recovered.started_at = entry.started_at.clone();
        }
        Err(error) => {
            recovered.run_id = lock.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            recovered.unreadable = Some(error.to_string());
        }
    }
    recovered.closed = forget.contains(&recovered.run_id);
    if let (Ok(mut entry), false) = (entry, recovered.closed) {
        let (record, judged) = recheck(&mut entry, lock, judge);
        // A doubt that the spec has no rule about is recorded, but blocks nothing.
        recovered.closed = record.cleanup <= Cleanup::Cleaned || (record.cleanup == Cleanup::Unknown && judged.holds());
        entry.teardown = Some((record.clone(), judged.clone()));
        lock.write(&entry)?;
        (recovered.teardown, recovered.judged) = (Some(record), judged);
    }
    Ok(recovered)
}

/// Adds the first look at the run's teardown to its draft, and returns the draft if it has one.
/// Later looks are left out: clearing up after a run must not take a finding out of its report.
fn complete_draft(lock: &EntryLock, run: &Recovered) -> std::io::Result<Option<(Heading, Outcome)>> {
    let Some((heading, mut outcome)) = lock.read_draft() else { return Ok(None) };
    if outcome.teardown.is_none() {
        let Some(record) = &run.teardown else { return Ok(None) };
        outcome.teardown = Some(record.clone());
        outcome.judged.extend(run.judged.clone());
        outcome.judged.warnings.push("the run was cut short, so its teardown was judged by a later re-check".into());
        lock.write_draft(&heading, &outcome)?;
    }
    Ok(Some((heading, outcome)))
}

fn recheck(entry: &mut Entry, lock: &EntryLock, judge: Judge<'_>) -> (Teardown, Judged) {
    log::debug!(target: "teardown", "re-checking the run {:?}", entry.run_id);
    let watch = &mut entry.watch;
    let (scope, scope_doubt) = Kernel::run(Role::Teardown, PidScope::read);
    let has_rebooted = entry.boot_id.is_some() && scope.boot_id.is_some() && entry.boot_id != scope.boot_id;
    let is_same_scope =
        entry.pid_namespace == scope.pid_namespace && (entry.boot_id.is_none() || entry.boot_id == scope.boot_id);
    if !is_same_scope {
        // The recorded PIDs could now be bystanders'.
        watch.keeper = None;
        watch.roots.clear();
        watch.is_contained = false;
        watch.add_doubt(scope_doubt);
    }
    if entry.gate.is_none() {
        watch.note_that_no_agent_started();
    }
    // The keeper may still be ending the run.
    process::wait_until(Duration::from_secs(8), || watch.keeper.is_none_or(Process::is_known_to_have_ended));
    let note: Option<Note> = std::fs::read(lock.note()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    // A PID namespace ends with its first process.
    let is_over = has_rebooted
        || entry.supervisor_pid == 1
        || entry.gate.is_none()
        || note.as_ref().is_some_and(|note| note.is_empty && !watch.is_guest);
    let mut killed = Vec::new();
    if entry.teardown.is_none() {
        if !is_over && !watch.is_contained {
            watch.add_doubt(Some(UNTRACKED.into()));
        }
        if let Some(note) = note {
            watch.add_doubt(note.doubt);
            killed = note.killed;
        }
    }
    watch.conclude(judge, &entry.run_id, None, &killed)
}
