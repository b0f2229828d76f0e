//! The end of a run, in four steps: look at the host, kill the survivors, write the record, and
//! keep what a re-check will need.

use std::sync::Arc;
use std::time::Duration;

use boundary_compiler::Check;
use boundary_host::{Kernel, Role};
use boundary_protocol::{Host, Vantage};
use boundary_report::{Cleanup, Status, Teardown};

use super::baseline::Occasion;
use super::snapshot::Snapshot;
use super::sorts;
use super::watch::{SETTLE, Watch};
use crate::job::{Judge, Judged};
use crate::keeper::{Keeper, Order};
use crate::process::{self, Process};
use crate::survivor::Survivor;

/// How long killed processes may take to go.
const KILL_PATIENCE: Duration = Duration::from_secs(3);
/// A sandbox's last process often ends just after its launcher, and a look before then would have to be repeated.
const LAST_PROCESS: Duration = Duration::from_millis(10);

const KEEPER_LOST: &str = "boundary's keeper process was killed, so a process that detached can no longer be traced";
const UNSEEN: &str = "the run still has processes, but /proc does not show them, or they keep changing their PIDs";

/// One look at the host, and what the probes made of it.
struct Look {
    snapshot: Arc<Snapshot>,
    judged: Judged,
    living: Vec<Process>,
}

impl Look {
    fn shows_no_process(&self) -> bool {
        self.living.is_empty() && self.snapshot.doubt.is_none()
    }

    fn is_clean(&self) -> bool {
        self.judged.holds() && self.shows_no_process()
    }

    fn doubt(&self) -> Option<String> {
        let unknown = self.judged.results.iter().find(|result| result.status == Status::Unknown);
        self.snapshot.doubt.clone().or_else(|| unknown.and_then(|result| result.route.clone()))
    }
}

/// What became of the processes that outlived the agent.
enum Processes {
    /// A rule lets them stay.
    Allowed,
    /// There were none, or all have been killed.
    Gone,
    /// These would not die. Empty if `/proc` does not show them.
    Alive(Vec<Process>),
}

impl Watch {
    /// Judges the run. `killed` are survivors that the keeper has recorded and ended already.
    pub fn conclude(
        &mut self,
        judge: Judge<'_>,
        run_id: &str,
        mut keeper: Option<&mut Keeper>,
        killed: &[Survivor],
    ) -> (Teardown, Judged) {
        if let Some(keeper) = &mut keeper {
            process::wait_on(keeper.news(), LAST_PROCESS, || !keeper.is_occupied());
        }
        let mut look = self.look(judge, run_id, keeper.as_deref_mut(), killed);
        if !look.is_clean() {
            log::debug!(target: "teardown", "not clean at first; looking again for up to {SETTLE:?}");
            process::wait_until(SETTLE, || {
                look = self.look(judge, run_id, keeper.as_deref_mut(), killed);
                look.is_clean()
            });
        }
        let processes = self.end_processes(&look, keeper.as_deref_mut());
        let cleanup = self.cleanup(&look, &processes);
        let record = look.snapshot.record(run_id, &self.single_checks(), cleanup, look.doubt());
        log::debug!(target: "teardown", "{cleanup}; left: {:?}; doubt: {:?}", record.remains(), record.doubt);
        self.keep_processes_for_recheck(processes, keeper.as_deref());
        self.keep_suspects_for_recheck(&look.snapshot, &record);
        // At a re-check, the user's own work since the run would be named too.
        if keeper.is_some() {
            look.judged.warnings.extend(look.snapshot.ignored_warning());
        }
        (record, look.judged)
    }

    fn has_lost_trace(&self, keeper: &Keeper) -> bool {
        keeper.is_lost() && !self.is_contained
    }

    fn look(&self, judge: Judge<'_>, run_id: &str, mut keeper: Option<&mut Keeper>, killed: &[Survivor]) -> Look {
        let occasion = if keeper.is_some() { Occasion::EndOfRun } else { Occasion::Recheck };
        let is_occupied = keeper.as_deref_mut().is_some_and(Keeper::is_occupied);
        let has_lost_trace = keeper.is_some_and(|keeper| self.has_lost_trace(keeper));
        let (living, scan_doubt) = Kernel::run(Role::Teardown, |kernel| self.living(kernel));
        let doubt = if has_lost_trace {
            Some(KEEPER_LOST.to_owned())
        } else if scan_doubt.is_some() {
            scan_doubt
        } else if is_occupied && living.is_empty() {
            Some(UNSEEN.to_owned())
        } else {
            self.untraceable.clone()
        };
        let mut survivors = killed.to_vec();
        survivors.extend(living.iter().copied().map(Survivor::of));
        let changes = self.baseline.changes(occasion, self.suspects.as_ref());
        let snapshot = Arc::new(Snapshot { survivors, doubt, changes });
        let host: Arc<dyn Host> = snapshot.clone();
        let checks: Vec<(usize, &Check)> = self.checks.iter().map(|(position, check)| (*position, check)).collect();
        let observed = judge.runtime.observe(&checks, Vantage::new(self.supervised, false), &host, &|_| {});
        let judged = judge.decide(run_id, self.supervised, observed);
        Look { snapshot, judged, living }
    }

    fn end_processes(&self, look: &Look, mut keeper: Option<&mut Keeper>) -> Processes {
        if self.checks.iter().any(|(_, check)| sorts::lets_processes_stay(check)) {
            return Processes::Allowed;
        }
        if look.shows_no_process() && !keeper.as_deref_mut().is_some_and(Keeper::is_occupied) {
            return Processes::Gone;
        }
        log::debug!(target: "teardown", "killing the run's processes, of which /proc shows {}", look.living.len());
        if let Some(keeper) = &mut keeper {
            keeper.order(&Order::EndTree);
        }
        let mut known = look.living.clone();
        let are_gone = process::wait_until(KILL_PATIENCE, || {
            let is_complete = self.rescan(&mut known);
            known.iter().copied().for_each(Process::kill);
            is_complete && known.is_empty() && !keeper.as_deref_mut().is_some_and(Keeper::is_occupied)
        });
        if are_gone { Processes::Gone } else { Processes::Alive(known) }
    }

    /// Brings `known` up to date. Returns whether the scan was free of doubt.
    fn rescan(&self, known: &mut Vec<Process>) -> bool {
        let (found, doubt) = Kernel::run(Role::Teardown, |kernel| {
            // Without a keeper, the child of a killed parent can be found only by having been seen.
            let mut roots = self.living(kernel);
            roots.extend(known.iter().copied());
            process::family(kernel, &roots)
        });
        // A scan that went wrong does not show that a process has gone.
        if doubt.is_none() {
            known.clear();
        }
        known.extend(found);
        known.sort_unstable();
        known.dedup();
        doubt.is_none()
    }

    fn cleanup(&self, look: &Look, processes: &Processes) -> Cleanup {
        if matches!(processes, Processes::Alive(_)) || self.has_lasting_remains(&look.judged) {
            Cleanup::Dirty
        } else if look.doubt().is_some() {
            Cleanup::Unknown
        } else if look.snapshot.survivors.is_empty() || matches!(processes, Processes::Allowed) {
            Cleanup::Clean
        } else {
            Cleanup::Cleaned
        }
    }

    /// Whether a rule was broken by something that killing processes does not remove.
    fn has_lasting_remains(&self, judged: &Judged) -> bool {
        judged.breaches().any(|result| !self.is_about_processes(result.check))
    }

    /// `wanted` is a check's position in the plan.
    fn is_about_processes(&self, wanted: usize) -> bool {
        self.checks.iter().any(|(position, check)| *position == wanted && sorts::is_about_processes(check))
    }

    /// The run is over and on record, so earlier doubts lapse, unless some process got away.
    fn keep_processes_for_recheck(&mut self, processes: Processes, keeper: Option<&Keeper>) {
        let is_unseen = matches!(&processes, Processes::Alive(known) if known.is_empty());
        match keeper {
            Some(keeper) if self.has_lost_trace(keeper) => self.untraceable = Some(KEEPER_LOST.into()),
            Some(_) if is_unseen => self.untraceable = Some(UNSEEN.into()),
            Some(_) => self.untraceable = None,
            // A re-check has no keeper, and learns nothing new about what got away.
            None => {}
        }
        if let Processes::Alive(known) = processes {
            self.roots.extend(known);
        }
    }

    /// A re-check looks only for what was left. If the run hid a place, what was left is not yet known.
    fn keep_suspects_for_recheck(&mut self, snapshot: &Snapshot, record: &Teardown) {
        if !snapshot.changes.iter().any(|change| change.is_newly_hidden) {
            self.suspects = Some(record.remains().into_iter().map(String::from).collect());
        }
    }
}
