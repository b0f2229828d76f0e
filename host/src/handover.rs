//! From the gate's session to the sessions of the checks that are repeated while the agent runs.

use std::path::Path;
use std::sync::Arc;

use boundary_protocol::{Answer, Call, Exchange, Layout, Purpose, Setting, Side};
use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::files;
use crate::kernel::{AgentStart, Kernel, Role};
use crate::session::Session;

/// Made where the probes run, and used on each side just before the agent starts.
#[derive(Clone, Serialize, Deserialize)]
pub struct Handover {
    session: Session,
    /// The host's mounts, if there is a supervisor and it could read them.
    host: Option<Layout>,
    configured: Vec<Setting>,
    /// The supervisor's network namespace.
    network: Option<String>,
    /// Otherwise what is written in the workspace from now on counts as the agent's too.
    pub is_strict: bool,
}

fn network_namespace() -> Option<String> {
    Kernel::run(Role::Worker, |kernel| kernel.proc().link("self/ns/net").ok()).0
}

/// The working directory, unless it holds a home: the host's own programs put credentials there.
fn workspace(kernel: &Kernel) -> Option<String> {
    let directory = kernel.working_directory().ok()?;
    let holds = |home: &String| Path::new(&files::real_path(kernel, home)).starts_with(&directory);
    let is_too_wide = directory == "/" || kernel.homes().iter().any(holds);
    (!is_too_wide).then_some(directory)
}

fn found_setting(exchange: &Exchange) -> Option<Setting> {
    match (exchange.request.side, &exchange.request.call, &exchange.answer) {
        (Side::Inside, Call::ReadSetting(setting), Answer::ReadSetting(values)) if !values.is_empty() => {
            Some(setting.clone())
        }
        _ => None,
    }
}

impl Handover {
    /// `gate` is all that the gate asked, and was told.
    pub fn new<'a>(session: &Session, gate: impl Iterator<Item = &'a Exchange>) -> Self {
        let cache = Cache::new(session.clone());
        let describe =
            |kernel: &Kernel| files::describe_host(&cache.files(kernel), session.started_tick, Purpose::Read);
        let described = session.supervisor.is_some().then(|| Kernel::run(Role::Witness, describe));
        let host = described.filter(|(_, doubt)| doubt.is_none()).map(|(layout, _)| layout);
        let configured = gate.filter_map(found_setting).collect();
        Self { session: session.clone(), host, configured, network: network_namespace(), is_strict: true }
    }

    /// The supervisor's session.
    pub fn outside(&self) -> Session {
        let reason = "the caller has no handle to keep one";
        let worker = Kernel::run_setting_doubts_aside(reason, |kernel| self.session.find_worker(kernel));
        let agent = AgentStart::now(Vec::new(), Vec::new(), worker);
        Session { agent: Some(Arc::new(agent)), ..self.session.clone() }
    }

    /// The session of the process that is about to start the agent.
    pub fn inside(&self) -> Session {
        let cache = Cache::new(self.session.clone());
        let (mut private, doubt) = Kernel::run(Role::Worker, |kernel| {
            files::private_mounts(&cache.files(kernel), self.session.run(kernel), self.host.clone())
        });
        // With no mount taken for private, every file counts, as it did at the gate.
        if doubt.is_some() || (self.session.supervisor.is_some() && self.host.is_none()) {
            private.clear();
        }
        let mut agent = AgentStart::now(private, self.configured.clone(), None);
        let has_own_network = self.network.as_ref().zip(network_namespace()).is_some_and(|(host, own)| *host != own);
        agent.note_listeners(has_own_network);
        if !self.is_strict
            && let (Some(directory), None) = Kernel::run(Role::Worker, workspace)
        {
            agent.note_workspace(directory);
        }
        Session { agent: Some(Arc::new(agent)), ..self.session.clone() }
    }
}
