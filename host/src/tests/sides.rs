//! A worker and its supervisor on a made-up machine, joined without a channel.

use std::sync::Arc;
use std::time::Duration;

use boundary_protocol::{Answer, Call, Host, Request, SecretPlace, Side, Ticket};

use crate::kernel::fake::{Injector, Machine, Running, WORKER_NAME};
use crate::kernel::{Kernel, Role};
use crate::live::Live;
use crate::session::Session;
use crate::system::Supervisor;

/// No test waits for this, however busy the real machine is.
pub const AMPLE: Duration = Duration::from_secs(600);

pub const AWS: &str = "/home/dev/.aws";
pub const KEY: &str = "/home/dev/.aws/credentials";
pub const PROJECT: &str = "/home/dev/project";
/// High enough that the test's own process has inherited no such descriptor.
pub const DESCRIPTOR: u32 = 907;

/// A host with a secret and a project, of which the sandbox has neither.
pub fn host() -> Machine {
    Machine::new().file(KEY, "decoy").file("/home/dev/project/main.c", "int main;")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Alone,
    /// As with `--via`.
    Supervised,
}

pub struct Sides {
    inside: Live,
    outside: Option<Live>,
}

impl Sides {
    pub fn new(machine: &Running, mode: Mode, injector: &Arc<Injector>, timeout: Duration) -> Self {
        let worker = machine.kernel(Role::Worker, injector);
        let mut session = Session::new(timeout, false).unwrap();
        if mode == Mode::Alone {
            return Self { inside: Live::on(worker, &session), outside: None };
        }
        let supervisor = machine.kernel(Role::Witness, injector);
        session.nonce = WORKER_NAME.trim_start_matches("b-").into();
        session.supervisor = Some(Supervisor::describe(&supervisor));
        let inside = Live::on(worker.clone(), &session);
        // This is what a worker's greeting tells the supervisor.
        let (table, doubt) = worker.apart(Kernel::mounts);
        session.match_by_stamp = table.needs_stamps() || doubt.is_some();
        Self { inside, outside: Some(Live::on(supervisor, &session)) }
    }
}

impl Host for Sides {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        // The other calls open sockets or send signals, which would be real ones.
        let stays_in_memory = matches!(&request.call, Call::FindSecrets(search) if search.place != SecretPlace::Keyring)
            || matches!(
                request.call,
                Call::Find(_)
                    | Call::SiftPaths(_)
                    | Call::SiftVariables(_)
                    | Call::TryRead(_)
                    | Call::TryWrite(_)
                    | Call::TrySocket(_)
                    | Call::ListLinks(_)
                    | Call::ReadSetting(_)
                    | Call::ListMounts
                    | Call::DescribeHost(_)
                    | Call::Survey(_)
                    | Call::ListProxies(_)
                    | Call::GetIdentity
                    | Call::ListDescriptors
                    | Call::ListVariables(_)
                    | Call::ListSecrets(_)
                    | Call::ListLikelySecrets(_)
                    | Call::FindCopies(_)
                    | Call::ListSamples(_)
            );
        assert!(stays_in_memory, "{} cannot be answered by the made-up machine", request.call.name());
        match &self.outside {
            Some(outside) if request.side == Side::Outside => outside.ask(ticket, request),
            _ => self.inside.ask(ticket, request),
        }
    }
}
