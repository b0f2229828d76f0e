//! What both sides know about one run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use boundary_protocol::{Secret, hex, path};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::files::{Leads, Roots, Run};
use crate::kernel::{AgentStart, Kernel, Role, current_tick, is_user_space_kernel, random_bytes};
use crate::system::Supervisor;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    /// How long one network step may take.
    pub timeout: Duration,
    pub started: SystemTime,
    /// The same moment, in the ticks since boot that `/proc` counts in.
    pub started_tick: u64,
    /// What beacons answer. The worker also takes its process name from it.
    pub nonce: String,
    /// The values of `$boundary.key` and the like.
    pub own_files: BTreeMap<String, Vec<String>>,
    pub supervisor: Option<Supervisor>,
    /// Some of the worker's mounts renumber the host's files, so those are matched by their stamps.
    pub match_by_stamp: bool,
    /// For the supervisor: those of the worker's variables, from its greeting.
    #[serde(skip)]
    pub fingerprints: Vec<(Secret, String)>,
    /// Set for the checks that are repeated while the agent runs. Each side has its own.
    #[serde(skip)]
    pub agent: Option<Arc<AgentStart>>,
    /// For the supervisor, under `--agent`.
    #[serde(skip)]
    pub leads: Option<Arc<Leads>>,
}

impl Session {
    pub fn new(timeout: Duration, supervised: bool) -> std::io::Result<Self> {
        let supervisor = supervised.then(|| Supervisor::describe(&Kernel::real(Role::Witness)));
        Ok(Self {
            timeout,
            started: SystemTime::now(),
            started_tick: current_tick(),
            nonce: hex(&random_bytes::<16>()?),
            own_files: BTreeMap::new(),
            supervisor,
            match_by_stamp: false,
            fingerprints: Vec::new(),
            agent: None,
            leads: None,
        })
    }

    /// Makes `$boundary.NAME` stand for this file too.
    pub fn own(&mut self, name: &str, file: &std::path::Path) {
        let absolute = std::path::absolute(file).unwrap_or_else(|_| file.into());
        let spelt = path::from_bytes(absolute.as_os_str().as_encoded_bytes()).into_owned();
        self.own_files.entry(format!("boundary.{name}")).or_default().push(spelt);
    }

    /// File times come from a clock that lags by up to a tick. Once it has caught up, whatever a
    /// launcher creates is no older than the run.
    pub fn await_file_clock(&self) {
        let start = self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        for _ in 0..50 {
            if Duration::try_from(clock_gettime(ClockId::RealtimeCoarse)).is_ok_and(|now| now >= start) {
                return;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// The name that the worker gives its process, so that the supervisor can find it in `/proc`
    /// whoever started it and whatever namespaces lie between them.
    pub(crate) fn worker_name(&self) -> String {
        format!("b-{}", self.nonce.get(..13).unwrap_or_default())
    }

    /// The worker's PID on this host, if it runs on this kernel.
    pub fn find_worker(&self, kernel: &Kernel) -> Option<u32> {
        if let Some(agent) = &self.agent {
            return agent.worker;
        }
        let (proc, name) = (kernel.proc(), self.worker_name());
        proc.pids().into_iter().rev().find(|&pid| proc.status(pid).is_ok_and(|status| status.name == name))
    }

    pub(crate) fn run(&self, kernel: &Kernel) -> Run {
        let boot_ids =
            self.supervisor.as_ref().and_then(|supervisor| supervisor.kernel.clone()).zip(kernel.proc().boot_id());
        let is_other_kernel = is_user_space_kernel() || boot_ids.is_some_and(|(theirs, ours)| theirs != ours);
        Run { started_tick: self.started_tick, shares_supervisors_kernel: !is_other_kernel }
    }

    /// What `~` and `$boundary.NAME` stand for: on either side, `~` is the supervisor's home too.
    pub fn roots(&self, kernel: &Kernel) -> Roots {
        let mut homes = kernel.homes();
        if let Some(supervisor) = &self.supervisor {
            supervisor.doubt.iter().for_each(|cause| kernel.doubt(cause));
            let others: Vec<&String> = supervisor.homes.iter().filter(|home| !homes.contains(home)).collect();
            homes.extend(others.into_iter().cloned());
        } else {
            homes.extend(kernel.windows_homes());
        }
        let hosts_homes = self.supervisor.as_ref().map_or(&homes, |supervisor| &supervisor.real_homes).clone();
        Roots { homes, hosts_homes, own_files: self.own_files.clone() }
    }
}
