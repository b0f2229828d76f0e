//! What has been learnt about one side that many calls need.

use std::sync::OnceLock;

use crate::files::{self, Context, Roots, View};
use crate::kernel::{Kernel, MountTable, Role};
use crate::network::AgentsPorts;
use crate::session::Session;
use crate::system::Environment;

/// A value, with the doubt that arose in making it. Each call that uses the value gets that doubt too.
type Cached<T> = OnceLock<(T, Option<String>)>;

fn get<'a, T>(cached: &'a Cached<T>, kernel: &Kernel, make: impl FnOnce(&Kernel) -> T) -> &'a T {
    let (value, doubt) = cached.get_or_init(|| kernel.apart(make));
    doubt.iter().for_each(|cause| kernel.doubt(cause));
    value
}

pub struct Cache {
    pub session: Session,
    mounts: Cached<MountTable>,
    roots: Cached<Roots>,
    views: Cached<Vec<View>>,
    environment: Cached<Environment>,
    worker: Cached<Option<u32>>,
    agents_ports: Cached<AgentsPorts>,
}

impl Cache {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            mounts: Cached::default(),
            roots: Cached::default(),
            views: Cached::default(),
            environment: Cached::default(),
            worker: Cached::default(),
            agents_ports: Cached::default(),
        }
    }

    pub fn mounts(&self, kernel: &Kernel) -> &MountTable {
        get(&self.mounts, kernel, Kernel::mounts)
    }

    pub fn files<'a>(&'a self, kernel: &'a Kernel) -> Context<'a> {
        Context {
            kernel,
            mounts: self.mounts(kernel),
            roots: get(&self.roots, kernel, |kernel| self.session.roots(kernel)),
            is_supervised: self.session.supervisor.is_some(),
            match_by_stamp: self.session.match_by_stamp,
            run_started: self.session.started,
            agent: self.session.agent.as_deref().filter(|_| kernel.role() == Role::Worker),
        }
    }

    pub fn views(&self, kernel: &Kernel) -> &[View] {
        get::<Vec<View>>(&self.views, kernel, |kernel| files::views(&self.files(kernel), self.session.timeout))
    }

    pub fn has_views(&self) -> bool {
        self.views.get().is_some()
    }

    pub fn environment(&self, kernel: &Kernel) -> &Environment {
        let agent = self.session.agent.as_deref().filter(|_| kernel.role() == Role::Worker);
        get(&self.environment, kernel, |kernel| Environment::read(kernel, self.mounts(kernel), agent))
    }

    pub fn agents_ports(&self, kernel: &Kernel) -> &AgentsPorts {
        get(&self.agents_ports, kernel, |kernel| match &self.session.agent {
            Some(agent) if kernel.role() == Role::Worker => {
                let reason = "a listener that is missed is tried like any other";
                kernel.setting_doubts_aside(reason, |kernel| AgentsPorts::read(kernel, agent))
            }
            _ => AgentsPorts::default(),
        })
    }

    /// Outside: the worker's PID.
    pub fn worker(&self, kernel: &Kernel) -> Option<u32> {
        *get(&self.worker, kernel, |kernel| self.session.find_worker(kernel))
    }
}
