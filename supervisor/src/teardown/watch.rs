//! What is kept about a run while it lasts: its baseline, and which processes are its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use boundary_compiler::{Check, Phase};
use boundary_host::wire::Ready;
use boundary_host::{Kernel, Role, Session};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::{gvisor, projects, writable};
use crate::job::Job;
use crate::process::{self, Process};

/// How long things may take to go by themselves. bubblewrap returns before its namespace is gone.
pub(super) const SETTLE: Duration = Duration::from_secs(1);

const OTHER_KERNEL: &str =
    "the worker does not run on this host's kernel, so its processes cannot be seen; run boundary where the worker is";
const ORPHANS: &str =
    "processes outlived the agent in a PID namespace that is not the run's own, and may have forked since";

/// All that is needed to judge a run's teardown, now or after a crash.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// The teardown checks, each with its position in the plan.
    pub checks: Vec<(usize, Check)>,
    pub supervised: bool,
    pub(super) baseline: Baseline,
    /// The host's directory for each project that a rule names as the worker does.
    #[serde(default)]
    renamed: BTreeMap<String, String>,
    /// The targets of `allow write`.
    #[serde(skip)]
    write_targets: Vec<String>,
    pub keeper: Option<Process>,
    /// Processes that are the run's, with all their descendants.
    pub roots: Vec<Process>,
    /// One of the roots is the first process of a PID namespace that holds the whole agent.
    pub is_contained: bool,
    /// The worker's orphans go to a process that is not the run's, as under `docker exec`.
    pub is_guest: bool,
    /// Why the run's processes cannot all be found.
    pub untraceable: Option<String>,
    /// After a first look: what was left then. A re-check does not blame the run for anything newer.
    pub(super) suspects: Option<BTreeSet<String>>,
}

impl Watch {
    /// What changes in `state` is boundary's own doing.
    pub fn begin(job: &Job<'_>, state: &Path) -> Self {
        let checks = job.checks(Phase::Teardown);
        let mut watch = Self {
            baseline: Baseline::take(&unfolded(checks.iter().map(|&(_, check)| check)), state, &job.session),
            checks: checks.iter().map(|&(position, check)| (position, check.clone())).collect(),
            supervised: job.launcher.is_some(),
            write_targets: writable::targets(&job.heading.plan),
            ..Self::default()
        };
        if !watch.supervised {
            watch.follow_writes(&job.session, None);
        }
        watch
    }

    fn follow_writes(&mut self, session: &Session, worker: Option<u32>) {
        let checks = self.single_checks();
        self.baseline.add_writable(&checks, || writable::on_host(&self.write_targets, session, worker));
    }

    pub(super) fn single_checks(&self) -> Vec<Check> {
        unfolded(self.checks.iter().map(|(_, check)| check))
    }

    /// Records why some of the run's processes may not be found. The first cause is kept.
    pub fn add_doubt(&mut self, cause: Option<String>) {
        self.untraceable = self.untraceable.take().or(cause);
    }

    /// Finds the worker on this host. Returns it if it has to be asked for its descendants at the end.
    pub fn locate(&mut self, session: &Session, ready: &Ready) -> Option<Process> {
        let (worker, doubt) = Kernel::run(Role::Teardown, |kernel| {
            let kernel = process::scanning(kernel);
            let worker = session.find_worker(&kernel).and_then(|pid| Process::of(&kernel, pid));
            match worker {
                Some(worker) => self.add_worker(&kernel, worker, session.started_tick),
                None if ready.user_space_kernel => {
                    self.add_gvisor_sandbox(&kernel, &ready.host_name, session.started_tick)
                }
                None => {}
            }
            worker
        });
        self.add_doubt(doubt);
        if worker.is_none() && !self.is_contained {
            self.add_doubt(Some(OTHER_KERNEL.into()));
        }
        log::debug!(target: "teardown", "the worker's pid here is {:?}; it has a PID namespace of its own: {}", worker.map(|worker| worker.pid), self.is_contained);
        if let Some(worker) = worker {
            self.follow_projects(worker);
        }
        self.follow_writes(session, worker.map(|worker| worker.pid));
        worker.filter(|_| self.is_guest)
    }

    pub fn note_that_no_agent_started(&mut self) {
        self.baseline.forget_projects();
    }

    /// The agent has yet to start, so there is still time for a baseline of the right directory.
    fn follow_projects(&mut self, worker: Process) {
        let checks = self.single_checks();
        self.renamed = projects::renamed(&checks, worker.pid);
        for check in &checks {
            let renamed = projects::project(check).and_then(|project| self.renamed.get_key_value(project));
            if let Some((project, directory)) = renamed {
                self.baseline.move_project(check, project, directory);
            }
        }
    }

    fn add_worker(&mut self, kernel: &Kernel, worker: Process, started_tick: u64) {
        self.roots.push(worker);
        // A namespace that is older than the run also holds processes that are not the run's.
        let init = namespace_init(kernel, worker).filter(|init| init.start_tick >= started_tick);
        self.roots.extend(init);
        self.is_contained = init.is_some();
        self.is_guest = init.is_none() && !self.keeper_adopts_orphans_of(kernel, worker);
    }

    /// A subreaper adopts orphans only among its descendants, and only within its own PID namespace.
    fn keeper_adopts_orphans_of(&self, kernel: &Kernel, worker: Process) -> bool {
        let own_depth = namespace_pids(kernel, std::process::id()).len();
        let worker_depth = namespace_pids(kernel, worker.pid).len();
        worker_depth == own_depth && process::family(kernel, self.keeper.as_slice()).contains(&worker)
    }

    fn add_gvisor_sandbox(&mut self, kernel: &Kernel, host_name: &str, started_tick: u64) {
        let launched = gvisor::launched_by(kernel, self.keeper.as_slice());
        let sandbox = launched.or_else(|| gvisor::of_container(kernel, host_name, started_tick));
        self.roots.extend(sandbox);
        self.is_contained = sandbox.is_some();
    }

    /// A guest worker is itself a subreaper. Once it has gone, nothing ties its orphans to the run.
    pub fn claim_orphans(&mut self, worker: Process) {
        let mut family = Vec::new();
        let mut doubt = None;
        let is_alone = process::wait_until(SETTLE, || {
            (family, doubt) = Kernel::run(Role::Teardown, |kernel| process::family(kernel, &[worker]));
            doubt.is_none() && family.iter().all(|&member| member == worker)
        });
        self.roots.extend(family);
        self.add_doubt(doubt);
        if !is_alone {
            self.add_doubt(Some(ORPHANS.into()));
        }
    }

    /// A path that the host cannot have is most likely the worker's name for one that it has.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let checks = self.single_checks();
        for check in checks.iter().filter(|check| projects::project(check).is_none()) {
            let Check { rule, target, .. } = check;
            if self.supervised && !projects::is_presets(check) && self.baseline.is_nowhere(check) {
                warnings.push(format!(
                    "{}:{}: nothing on the host leads to {target}; teardown rules take the host's paths",
                    rule.file, rule.line
                ));
            }
        }
        warnings.extend(projects::warnings(&checks, &self.renamed));
        warnings
    }

    /// Whether something that could be searched before the run could not be searched after it.
    pub fn has_yet_to_see_all(&self) -> bool {
        self.suspects.is_none()
    }

    /// The run's living processes, without its keeper.
    pub(super) fn living(&self, kernel: &Kernel) -> Vec<Process> {
        let roots: Vec<Process> = self.keeper.iter().chain(&self.roots).copied().collect();
        let mut living = process::family(kernel, &roots);
        living.retain(|&member| Some(member) != self.keeper);
        living
    }
}

/// With a check for each entry in the place of a list.
fn unfolded<'a>(checks: impl Iterator<Item = &'a Check>) -> Vec<Check> {
    let singles = |check: &Check| match check.list {
        Some(_) => check.entries(|_| true).into_iter().map(|(_, entry)| entry).collect(),
        None => vec![check.clone()],
    };
    checks.flat_map(singles).collect()
}

/// A process's PID in each namespace that holds it, the outermost first.
fn namespace_pids(kernel: &Kernel, pid: u32) -> Vec<u32> {
    kernel.proc().status_numbers(pid, "NSpid")
}

/// The first process of the worker's PID namespace, if that is a nested one and the worker descends from it.
fn namespace_init(kernel: &Kernel, worker: Process) -> Option<Process> {
    let depth = namespace_pids(kernel, worker.pid).len();
    if depth <= 1 {
        return None;
    }
    let mut pid = worker.pid;
    loop {
        let pids = namespace_pids(kernel, pid);
        if pids.len() != depth {
            return None;
        }
        if pids.last() == Some(&1) {
            return Process::of(kernel, pid);
        }
        pid = kernel.proc().status(pid).ok()?.parent;
    }
}
