//! The run journal: `STATE/runs/SPEC/RUN.json` for each run that is not known to have ended clean.
//!
//! An entry is on disk before anything is launched, and is only ever replaced whole. It is renamed
//! to `RUN.done` as the last step of a clean run, so a kill at any moment leaves it open. While
//! its supervisor lives, it holds a lock on `RUN.lock`. `RUN.draft` has the makings of its report.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use boundary_host::Kernel;
use boundary_report::Teardown;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::durable;
use crate::error::Error;
use crate::job::{Heading, Judged, Outcome};
use crate::teardown::Watch;

/// How many closed entries are kept for each spec, and for how long.
const KEPT: usize = 20;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const STRAY_AFTER: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub version: u32,
    pub run_id: String,
    pub spec: String,
    pub started_at: String,
    /// PIDs mean something only within one boot and one namespace.
    pub boot_id: Option<String>,
    pub pid_namespace: Option<String>,
    pub supervisor_pid: u32,
    pub watch: Watch,
    /// The gate's results. The agent starts only after these are on disk. They are kept as JSON, since no re-check
    /// reads them and each save writes them again.
    pub gate: Option<Box<RawValue>>,
    pub teardown: Option<(Teardown, Judged)>,
}

impl Entry {
    const VERSION: u32 = 1;

    pub fn new(run_id: &str, spec: &Path, watch: Watch) -> Self {
        let scope =
            Kernel::run_setting_doubts_aside("a re-check never takes a missing ID for a reboot", PidScope::read);
        Self {
            version: Self::VERSION,
            run_id: run_id.into(),
            spec: spec.display().to_string(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            boot_id: scope.boot_id,
            pid_namespace: scope.pid_namespace,
            supervisor_pid: std::process::id(),
            watch,
            gate: None,
            teardown: None,
        }
    }

    pub fn read(file: &Path) -> io::Result<Self> {
        let bytes = std::fs::read(file)?;
        match serde_json::from_slice::<serde_json::Value>(&bytes)?["version"].as_u64() {
            Some(version) if version > Self::VERSION.into() => Err(io::Error::other("a newer boundary wrote it")),
            _ => Ok(serde_json::from_slice(&bytes)?),
        }
    }
}

/// The boot and the namespace within which this process's PIDs have a meaning.
pub(crate) struct PidScope {
    pub boot_id: Option<String>,
    pub pid_namespace: Option<String>,
}

impl PidScope {
    pub fn read(kernel: &Kernel) -> Self {
        let kernel = kernel.setting_refusals_aside("a sandbox that hides these hides them from the re-check too");
        let proc = kernel.proc();
        Self { boot_id: proc.boot_id(), pid_namespace: proc.link("self/ns/pid").ok() }
    }
}

pub struct Journal {
    runs: PathBuf,
    /// How a user re-checks this journal.
    pub recover_command: String,
}

/// The right to change one entry.
pub(crate) struct EntryLock {
    pub file: PathBuf,
    _held: File,
}

fn files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = match directory.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listing => listing?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    files.sort_unstable();
    Ok(files)
}

impl Journal {
    pub fn new(state: &Path) -> Self {
        Self {
            runs: std::path::absolute(state).unwrap_or_else(|_| state.into()).join("runs"),
            recover_command: "boundary recover".into(),
        }
    }

    pub(crate) fn unusable(&self, error: &io::Error) -> Error {
        Error::Setup(format!(
            "cannot keep the run journal in {}: {error}. Name a writable directory with --state-dir",
            self.runs.display()
        ))
    }

    /// For a failure when there is already something to report.
    pub(crate) fn loss(&self, error: &io::Error) -> String {
        format!("the run's end could not be recorded in the journal in {}: {error}", self.runs.display())
    }

    pub(crate) fn directory(&self, spec: &Path) -> PathBuf {
        self.runs.join(&boundary_compiler::digest(spec.as_os_str().as_encoded_bytes())["sha256:".len()..][..16])
    }

    /// The state directory.
    pub(crate) fn root(&self) -> &Path {
        self.runs.parent().unwrap_or(&self.runs)
    }

    pub(crate) fn directories(&self) -> io::Result<Vec<PathBuf>> {
        Ok(files(&self.runs)?.into_iter().filter(|directory| directory.is_dir()).collect())
    }

    /// A lock for a new run. `name` is unique, which a run ID need not be.
    pub(crate) fn open(&self, spec: &Path, name: &str) -> io::Result<EntryLock> {
        let directory = self.directory(spec);
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        prune(&directory);
        EntryLock::take(&directory.join(name).with_extension("json"))?
            .ok_or_else(|| io::Error::other("another run has this name"))
    }
}

/// The entries of one spec whose supervisors are gone, and a lock that makes other re-checks wait.
pub(crate) fn abandoned(directory: &Path) -> io::Result<(Vec<EntryLock>, Option<File>)> {
    let open: Vec<PathBuf> =
        files(directory)?.into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "json")).collect();
    if open.is_empty() {
        return Ok((Vec::new(), None));
    }
    let turn = File::open(directory)?;
    rustix::io::retry_on_intr(|| flock(&turn, FlockOperation::LockExclusive))?;
    let mut locks = Vec::new();
    for file in open {
        locks.extend(EntryLock::take(&file)?.filter(|_| file.exists()));
    }
    Ok((locks, Some(turn)))
}

fn prune(directory: &Path) {
    let age = |file: &PathBuf| file.symlink_metadata().and_then(|found| found.modified()).ok()?.elapsed().ok();
    let all = files(directory).unwrap_or_default();
    let (mut closed, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|file| file.extension().is_some_and(|ending| ending == "done"));
    closed.sort_by_cached_key(age);
    let is_old = |(rank, file): &(usize, &PathBuf)| *rank >= KEPT || age(file) > Some(KEPT_FOR);
    let is_stray = |file: &&PathBuf| !file.with_extension("json").exists() && age(file) > Some(STRAY_AFTER);
    let old = closed.iter().enumerate().filter(is_old).map(|(_, file)| file);
    old.chain(others.iter().filter(is_stray)).for_each(|file| drop(std::fs::remove_file(file)));
}

impl EntryLock {
    /// Nothing if a live supervisor holds it.
    fn take(file: &Path) -> io::Result<Option<Self>> {
        let lock = File::options().write(true).create(true).truncate(false).open(file.with_extension("lock"))?;
        match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => Ok(None),
            locked => locked.map(|()| Some(Self { file: file.into(), _held: lock })).map_err(Into::into),
        }
    }

    /// Where the keeper leaves its note.
    pub fn note(&self) -> PathBuf {
        self.file.with_extension("note")
    }

    /// Keeps what a report is made from, so that a run that is cut short still gets one.
    pub fn write_draft(&self, heading: &Heading, outcome: &Outcome) -> io::Result<()> {
        durable::replace_with_json(&self.file.with_extension("draft"), &(heading, outcome))
    }

    /// Nothing if the agent was never started, or another release wrote the run's entry.
    pub fn read_draft(&self) -> Option<(Heading, Outcome)> {
        serde_json::from_slice(&std::fs::read(self.file.with_extension("draft")).ok()?).ok()
    }

    pub fn write(&self, entry: &Entry) -> io::Result<()> {
        durable::replace_with_json(&self.file, entry)
    }

    pub fn close(self) -> io::Result<()> {
        std::fs::rename(&self.file, self.file.with_extension("done"))
    }
}

impl Drop for EntryLock {
    fn drop(&mut self) {
        if !self.file.exists() {
            for ending in ["note", "draft", "lock"] {
                drop(std::fs::remove_file(self.file.with_extension(ending)));
            }
        }
    }
}
