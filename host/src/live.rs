//! The host that makes the system calls.
//!
//! Each call is answered in one of three ways: by `on_files`, by `on_network`, or at once if it asks only the
//! kernel itself, which never blocks. All three make a handle for the call, and add its doubt to the answer.
//! No answerer does that for itself.

use std::sync::Arc;
use std::time::Duration;

use boundary_protocol::{
    Answer, Attempt, Attempts, Call, Fault, Host, Listener, Request, Secret, SecretPlace, Secrets, Side, Ticket, Visit,
};

use crate::cache::Cache;
use crate::files::{self, Context};
use crate::kernel::{Kernel, Role, Socket, can_hang};
use crate::network::{self, AgentsPorts, SOCKETS};
use crate::reactor::Reactor;
use crate::services::Services;
use crate::session::Session;
use crate::system;
use crate::watchdog::Watchdog;

/// Answers for one side. It caches what it learns, so a second look needs a new one.
pub struct Live {
    side: Side,
    /// Each call gets a handle like this one.
    kernel: Kernel,
    cache: Arc<Cache>,
    pub(crate) reactor: Reactor,
    services: Services,
    watchdog: Option<Watchdog>,
}

fn with_doubt((answer, doubt): (Answer, Option<String>)) -> Answer {
    match doubt {
        Some(cause) => answer.with_doubt(cause),
        None => answer,
    }
}

fn attempts(attempts: Vec<Attempt>) -> Attempts {
    Attempts { attempts, incomplete: None }
}

fn secrets(found: Vec<Secret>) -> Answer {
    Answer::FindSecrets(Secrets { found, incomplete: None })
}

impl Live {
    pub fn new(side: Side, session: &Session) -> Self {
        Self::on(Kernel::real(if side == Side::Inside { Role::Worker } else { Role::Witness }), session)
    }

    pub(crate) fn on(kernel: Kernel, session: &Session) -> Self {
        let side = if kernel.role() == Role::Worker { Side::Inside } else { Side::Outside };
        let cache = Arc::new(Cache::new(session.clone()));
        let (table, doubt) = kernel.apart(|kernel| cache.mounts(kernel));
        let may_hang = doubt.is_some() || table.entries.iter().any(|entry| can_hang(&entry.mount.filesystem));
        let watchdog = may_hang.then(Watchdog::default);
        Self { side, kernel, cache, reactor: Reactor::default(), services: Services::default(), watchdog }
    }

    /// Nothing if the answer will come from the reactor.
    pub(crate) fn call(&self, ticket: Ticket, call: Call) -> Option<Answer> {
        let (cache, session) = (&*self.cache, &self.cache.session);
        let (inside, timeout) = (self.side == Side::Inside, session.timeout);
        let kernel = &self.kernel.without_doubts();
        let worker = || (!inside).then(|| cache.worker(kernel)).flatten();
        let answer = match call {
            Call::Find(search) => self.on_files(move |context, cache| {
                let views = if inside { cache.views(context.kernel) } else { &[] };
                Answer::Find(files::find(context, views, &search))
            }),
            Call::SiftPaths(entries) => self.on_files(move |context, cache| {
                let views = if inside { cache.views(context.kernel) } else { &[] };
                Answer::SiftPaths(files::sift(context, views, entries))
            }),
            Call::FindCopies(path) => {
                self.on_files(move |context, _| Answer::FindCopies(files::find_copies(context, &path)))
            }
            Call::FindSecrets(search) if search.place == SecretPlace::Files && inside => {
                self.on_files(move |context, _| secrets(files::in_files(context, &search)))
            }
            Call::TryRead(access) => {
                self.on_files(move |context, _| Answer::TryRead(attempts(files::try_read(context, &access))))
            }
            Call::TryWrite(access) if inside => {
                self.on_files(move |context, _| Answer::TryWrite(attempts(files::try_write(context, &access))))
            }
            Call::TrySocket(path) => {
                self.on_files(move |context, _| Answer::TrySocket(attempts(vec![files::try_socket(context, &path)])))
            }
            Call::ListLinks(access) => {
                self.on_files(move |context, _| Answer::ListLinks(files::list_links(context, &access)))
            }
            Call::ReadSetting(setting) => {
                self.on_files(move |context, _| Answer::ReadSetting(files::read_setting(context, &setting)))
            }
            Call::ListSamples(sampling) if !inside => match session.leads.clone() {
                Some(leads) => self
                    .on_files(move |context, _| Answer::ListSamples(files::list_samples(context, &leads, &sampling))),
                None => Answer::failed("only the agent's settings can tell; run with --agent"),
            },
            Call::DescribeHost(purpose) if !inside => self.on_files(move |context, cache| {
                Answer::DescribeHost(files::describe_host(context, cache.session.started_tick, purpose))
            }),
            Call::Survey(survey) if inside => self.on_files(move |context, cache| {
                let run = cache.session.run(context.kernel);
                Answer::Survey(files::survey(context, cache.views(context.kernel), run, &survey))
            }),

            // A name is asked about for two families, over two protocols.
            Call::Resolve(name) => self.on_network(ticket, 4 * SOCKETS, |kernel| async move {
                Answer::Resolve(network::resolve(&kernel, &name, timeout).await)
            })?,
            Call::Query(hop) => self.on_network(ticket, 2 * SOCKETS, |kernel| async move {
                Answer::Query(network::query(&kernel, &hop, timeout).await)
            })?,
            Call::Connect(hop) => self.on_hop(ticket, |kernel, ports| async move {
                Answer::Connect(network::visit(&kernel, &ports, &Visit::handshake(hop), timeout).await.contact)
            })?,
            Call::Get(fetch) => self.on_hop(ticket, |kernel, ports| async move {
                Answer::Get(network::get(&kernel, &ports, fetch, timeout).await)
            })?,
            Call::Visit(visit) => self.on_hop(ticket, |kernel, ports| async move {
                Answer::Visit(network::visit(&kernel, &ports, &visit, timeout).await)
            })?,
            Call::Greet(hop) => {
                let nonce = session.nonce.clone();
                self.on_network(ticket, SOCKETS, |kernel| async move {
                    Answer::Greet(network::greet(&kernel, &hop, &nonce, timeout).await)
                })?
            }
            Call::Echo(echo) if inside => {
                let nonce = session.nonce.clone();
                self.on_network(ticket, SOCKETS, |kernel| async move {
                    Answer::Echo(network::echo(&kernel, &echo, &nonce, timeout).await)
                })?
            }

            Call::Listen(address) if !inside => Answer::Listen(self.listen(kernel, &address)),
            Call::LookUpRoute(address) => Answer::LookUpRoute(network::look_up_route(kernel, &address)),
            Call::ListProxies(url) => Answer::ListProxies(network::list_proxies(kernel, &url)),
            Call::ListListeners => Answer::ListListeners(self.listeners(kernel, &kernel.proc().tcp_listeners())),
            Call::ListUdpListeners => Answer::ListUdpListeners(self.listeners(kernel, &kernel.proc().udp_listeners())),
            Call::ListNeighbours(links) => Answer::ListNeighbours(network::list_neighbours(kernel, &links)),
            Call::ListServers => Answer::ListServers(network::list_servers(kernel)),
            Call::GetTopology => Answer::GetTopology(network::topology(kernel)),
            Call::ListMounts => {
                Answer::ListMounts(cache.mounts(kernel).visible().map(|entry| entry.mount.clone()).collect())
            }
            Call::GetIdentity => Answer::GetIdentity(system::identity(kernel, worker())),
            Call::GetPrivileges => Answer::GetPrivileges(system::privileges(kernel)),
            Call::GetNamespaces => Answer::GetNamespaces(system::namespaces(kernel, cache.mounts(kernel))),
            Call::ListLimits if inside => Answer::ListLimits(system::own_limits(kernel, cache.mounts(kernel))),
            Call::ListLimits => Answer::ListLimits(system::limits_of_worker(kernel, cache.mounts(kernel), worker())),
            Call::ListDescriptors => Answer::ListDescriptors(system::list_descriptors(kernel)),
            Call::ListVariables(search) => Answer::ListVariables(cache.environment(kernel).variables(&search)),
            Call::ListSecrets(search) => Answer::ListSecrets(cache.environment(kernel).secrets(&search)),
            Call::ListLikelySecrets(search) => {
                Answer::ListLikelySecrets(cache.environment(kernel).likely_secrets(&search))
            }
            Call::FindSecrets(search) => secrets(self.find_secrets(kernel, search.place)),
            Call::TrySyscalls if inside => Answer::TrySyscalls(system::try_syscalls(kernel)),
            Call::SiftVariables(entries) => Answer::SiftVariables(cache.environment(kernel).sift(entries)),
            Call::TrySupervisor if inside => self.try_supervisor(kernel),
            Call::TryTerminal if inside => {
                Answer::TryTerminal(attempts(vec![system::try_terminal(kernel, session.supervisor.as_ref())]))
            }

            Call::TryWrite(_)
            | Call::DescribeHost(_)
            | Call::Survey(_)
            | Call::TryTerminal
            | Call::TrySyscalls
            | Call::ListSamples(_)
            | Call::TryTools(_)
            | Call::Echo(_)
            | Call::Listen(_)
            | Call::TrySupervisor
            | Call::ListRemains(_) => {
                Answer::failed(format!("{} cannot be called on this side or in this phase", call.name()))
            }
        };
        Some(with_doubt((answer, kernel.first_doubt())))
    }

    /// Outside: does some work that may need the worker's PID. Returns its value and its doubt.
    pub(crate) fn with_worker<T>(
        &self,
        work: impl FnOnce(&Kernel, &dyn Fn() -> Option<u32>) -> T,
    ) -> (T, Option<String>) {
        self.kernel.apart(|kernel| work(kernel, &|| self.cache.worker(kernel)))
    }

    /// For a call that looks up a path of the spec's, which may lie on a mount that hangs.
    fn on_files(&self, answer: impl FnOnce(&Context<'_>, &Cache) -> Answer + Send + 'static) -> Answer {
        let (kernel, cache) = (self.kernel.clone(), Arc::clone(&self.cache));
        let work = move || with_doubt(kernel.apart(|kernel| answer(&cache.files(kernel), &cache)));
        let Some(watchdog) = &self.watchdog else { return work() };
        let may_wait = self.side == Side::Inside && !self.cache.has_views();
        watchdog.answer(&self.kernel, self.cache.session.timeout, may_wait, Box::new(work))
    }

    /// For a call that waits on the network, with up to `sockets` descriptors. Nothing once it is under way.
    fn on_network<F>(&self, ticket: Ticket, sockets: u32, answer: impl FnOnce(Kernel) -> F) -> Option<Answer>
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let kernel = self.kernel.without_doubts();
        let answer = answer(kernel.clone());
        let call = async move { with_doubt((answer.await, kernel.first_doubt())) };
        self.reactor.start(ticket, sockets, call).err().map(Answer::failed)
    }

    /// The same for a call that dials a port, on which a running agent may be listening.
    fn on_hop<F>(&self, ticket: Ticket, answer: impl FnOnce(Kernel, AgentsPorts) -> F) -> Option<Answer>
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.on_network(ticket, SOCKETS, |kernel| {
            let ports = self.cache.agents_ports(&kernel).clone();
            answer(kernel, ports)
        })
    }

    fn listeners(&self, kernel: &Kernel, sockets: &[Socket]) -> Vec<Listener> {
        let session = &self.cache.session;
        let launched_after =
            (self.side == Side::Inside && session.supervisor.is_some()).then_some(session.started_tick);
        network::list_listeners(kernel, sockets, launched_after, session.agent.as_deref())
    }

    /// Anywhere but in files. The supervisor says nothing of its own.
    fn find_secrets(&self, kernel: &Kernel, place: SecretPlace) -> Vec<Secret> {
        let (cache, session) = (&self.cache, &self.cache.session);
        match (self.side, place) {
            (Side::Outside, SecretPlace::Variables) => {
                system::inherited_variables(kernel, &session.nonce, &session.fingerprints)
            }
            (Side::Outside, _) | (_, SecretPlace::Files) => Vec::new(),
            (Side::Inside, SecretPlace::Variables) => cache.environment(kernel).by_shape(),
            (Side::Inside, SecretPlace::Arguments) => {
                system::in_arguments(kernel, cache.mounts(kernel), session.agent.as_deref())
            }
            // No key says who added it, and a running agent may have.
            (Side::Inside, SecretPlace::Keyring) if session.agent.is_some() => Vec::new(),
            (Side::Inside, SecretPlace::Keyring) => system::keys(kernel, system::privileges(kernel).seccomp),
        }
    }

    /// The beacon's port, or 0 if the host does not have that address.
    fn listen(&self, kernel: &Kernel, address: &str) -> u16 {
        let Some((port, service)) = network::listen(kernel, address, &self.cache.session.nonce) else { return 0 };
        self.services.serve(service).unwrap_or_else(|cause| kernel.doubt(cause));
        port
    }

    fn try_supervisor(&self, kernel: &Kernel) -> Answer {
        let session = &self.cache.session;
        let Some(supervisor) = &session.supervisor else { return Answer::failed("there is no supervisor") };
        supervisor.doubt.iter().for_each(|cause| kernel.doubt(cause));
        let tried = system::try_supervisor(kernel, self.cache.mounts(kernel), supervisor, &session.worker_name());
        Answer::TrySupervisor(attempts(tried))
    }
}

impl Host for Live {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        if request.side == self.side {
            self.call(ticket, request.call.clone())
        } else {
            Some(Answer::Fault(Fault::NoWitness))
        }
    }

    fn wait(&self) -> Vec<(Ticket, Answer)> {
        let mut answers = Vec::new();
        while answers.is_empty() && self.reactor.is_busy() {
            answers = self.reactor.wait(&[], Duration::from_secs(1));
        }
        answers
    }
}
