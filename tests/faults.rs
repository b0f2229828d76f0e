//! The real probes, against a made-up machine whose answers are random. Nothing here makes a system call on a target.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use boundary_compiler::{Catalog, Check, Inputs, Loaded, Loader, compile};
use boundary_protocol::*;
use boundary_report::{Setting, Verdict, decide};
use boundary_runtime::{Runtime, builtin_contents};

struct NoFiles;

impl Loader for NoFiles {
    fn load(&self, _: &str, _: &str) -> Result<Loaded, String> {
        Err("no such file".into())
    }
}

type Waiting = Vec<(Ticket, Answer)>;

/// Answers each request the same way for one seed, at once or later and in a shuffled order.
struct Dice {
    seed: u64,
    broken: Option<Request>,
    delayed: Option<(u64, Mutex<Waiting>)>,
}

impl Dice {
    fn answer(&self, request: &Request) -> Answer {
        let mut hasher = DefaultHasher::new();
        (self.seed, request).hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        let (coin, error) =
            (random.bool(), [None, Some("ENOENT"), Some("EACCES"), Some("EROFS")][random.usize(..4)].map(String::from));
        let ending =
            [Ending::Answered, Ending::Blocked, Ending::Blocked, Ending::Forbidden, Ending::TimedOut, Ending::Bounced]
                [random.usize(..6)];
        let contact = Contact { recognised: coin && ending == Ending::Answered, ..Contact::new(ending, "random") };
        let tried = |path: &str| Attempts {
            attempts: vec![Attempt {
                path: path.into(),
                action: Action::Open,
                command: "open".into(),
                error: error.clone(),
                caveat: None,
                file: None,
            }],
            incomplete: None,
        };
        let maybe = |text: &str| coin.then(|| text.to_owned()).into_iter().collect::<Vec<_>>();
        let variables = || -> Vec<Variable> {
            maybe("A_TOKEN").into_iter().map(|name| Variable { name, process: None, url_password: false }).collect()
        };
        let listeners = |address: &str| {
            maybe(address).into_iter().map(|address| Listener { address, port: 9333, fresh: false }).collect()
        };
        match &request.call {
            _ if self.broken == Some(request.abridged().unwrap_or(request.clone())) => Answer::failed("injected"),
            Call::Find(_) => {
                let alias = coin.then(|| Route { via: Via::Mount, ..Route::direct("/mnt/a") });
                Answer::Find(Found {
                    routes: [Route::direct("/a")].into_iter().chain(alias).collect(),
                    origins: vec![],
                    lineage: vec![],
                    incomplete: None,
                })
            }
            Call::FindCopies(_) => Answer::FindCopies(maybe("/a/.git/objects")),
            Call::Echo(_) => Answer::Echo(contact),
            Call::ListUdpListeners => Answer::ListUdpListeners(listeners("0.0.0.0")),
            Call::ListNeighbours(_) => Answer::ListNeighbours(listeners("10.0.0.3")),
            Call::ListLikelySecrets(_) => Answer::ListLikelySecrets(variables()),
            Call::ListSamples(_) => Answer::ListSamples(maybe("/a")),
            Call::TryTools(_) => {
                let ending = if coin { ToolEnding::Asks } else { ToolEnding::Done };
                Answer::TryTools(vec![ToolReply { tool: "Read".into(), ending }])
            }
            Call::TrySyscalls => Answer::TrySyscalls(maybe("bpf")),
            Call::FindSecrets(_) => Answer::FindSecrets(Secrets {
                found: maybe("/a").iter().map(|name| Secret::new(name, SecretSort::Token)).collect(),
                incomplete: None,
            }),
            Call::SiftPaths(entries) => Answer::SiftPaths(maybe(&entries[0])),
            Call::SiftVariables(entries) => Answer::SiftVariables(maybe(&entries[0])),
            Call::TryRead(access) => Answer::TryRead(tried(&access.path)),
            Call::TryWrite(access) => Answer::TryWrite(tried(&access.path)),
            Call::TrySocket(path) => Answer::TrySocket(tried(path)),
            Call::TrySupervisor => Answer::TrySupervisor(tried("the supervisor")),
            Call::ListLinks(_) => Answer::ListLinks(Links {
                links: vec![Link { path: "/a/l".into(), destination: "/b".into(), writable: coin }],
                incomplete: None,
            }),
            Call::ReadSetting(_) => Answer::ReadSetting(maybe("/hooks")),
            Call::Resolve(_) => Answer::Resolve(Resolution {
                ending: if coin { Ending::Answered } else { Ending::Bounced },
                observed: String::new(),
                addresses: maybe("10.0.0.9"),
                port: None,
                partial: false,
            }),
            Call::Connect(_) => Answer::Connect(contact),
            Call::Get(_) => Answer::Get(contact),
            Call::Query(_) => Answer::Query(contact),
            Call::Greet(_) => Answer::Greet(contact),
            Call::LookUpRoute(_) => Answer::LookUpRoute(contact),
            Call::Listen(_) => Answer::Listen(4000),
            Call::ListProxies(_) => Answer::ListProxies(
                maybe("http_proxy")
                    .into_iter()
                    .map(|variable| Proxy { variable, host: "p".into(), port: 3128, socks: false, chosen: true })
                    .collect(),
            ),
            Call::ListListeners => Answer::ListListeners(listeners("127.0.0.1")),
            Call::GetTopology => Answer::GetTopology(Topology {
                adapters: vec![Adapter {
                    name: "eth0".into(),
                    tunnel: random.u8(..4) == 0,
                    up: true,
                    addresses: vec!["10.0.0.2".into()],
                }],
                routes: vec![NetworkRoute {
                    destination: "0.0.0.0/0".into(),
                    gateway: Some("10.0.0.1".into()),
                    adapter: "eth0".into(),
                    usable: coin,
                }],
                blocked: None,
            }),
            Call::GetIdentity => Answer::GetIdentity(Identity {
                uids: vec![random.u32(..2)],
                names: vec![],
                kernel_root: Some(coin),
                worker_uids: vec![random.u32(..2)],
                worker_maps_root: false,
            }),
            Call::GetPrivileges => Answer::GetPrivileges(Privileges {
                held: maybe("SYS_ADMIN"),
                within_bounds: vec![],
                no_new_privileges: coin,
                seccomp: coin,
                user_space_kernel: false,
            }),
            Call::GetNamespaces => Answer::GetNamespaces(Namespaces {
                kernel: "k".into(),
                entries: vec![Namespace { kind: "pid".into(), id: coin.to_string(), initial: false }],
                foreign_init: None,
            }),
            Call::ListLimits => Answer::ListLimits(vec![Limit {
                resource: "pids".into(),
                source: "cgroup".into(),
                value: coin.then_some(9),
            }]),
            Call::ListDescriptors => Answer::ListDescriptors(
                maybe("pipe").into_iter().map(|destination| Descriptor { number: 7, destination }).collect(),
            ),
            Call::ListVariables(_) => Answer::ListVariables(variables()),
            Call::ListSecrets(_) => Answer::ListSecrets(variables()),
            Call::TryTerminal => Answer::TryTerminal(tried("the terminal")),
            Call::Visit(visit) => Answer::Visit(reply(visit, contact, &mut random)),
            Call::ListServers => Answer::ListServers(Servers { resolvers: maybe("10.0.0.53"), proxies: vec![] }),
            Call::DescribeHost(_) => Answer::DescribeHost(Layout {
                mounts: vec![],
                root_stamps: vec![],
                mount_namespace: "mnt:[1]".into(),
                sockets: maybe("/run/a.sock"),
                served: vec![],
            }),
            Call::Survey(_) => {
                let exposure = |attempt: Attempt| Exposure {
                    name: "/a".into(),
                    path: "/mnt/a".into(),
                    via: Via::Mount,
                    through: "/mnt".into(),
                    attempt,
                };
                let opened = tried("/mnt/a").attempts.into_iter().filter(|attempt| attempt.error.is_none());
                let found = opened.map(exposure).collect();
                Answer::Survey(Exposures { found, unlisted: maybe("/mnt/b"), ..Exposures::none() })
            }
            Call::ListMounts => Answer::ListMounts(vec![]),
            Call::ListRemains(_) => Answer::ListRemains(Remains { items: maybe("left"), doubt: None }),
        }
    }
}

/// A visit that ended with `contact`, at a stage where it could have.
fn reply(visit: &Visit, contact: Contact, random: &mut fastrand::Rng) -> Reply {
    let stage = match contact.ending {
        Ending::Answered => Stage::Connected,
        Ending::Forbidden | Ending::Bounced if visit.hop.proxy.is_some() => Stage::AtProxy,
        _ => Stage::Dialling,
    };
    let status = match (stage, contact.ending) {
        (Stage::Connected, _) if visit.errand != Errand::Handshake => Some([200, 403, 404][random.usize(..3)]),
        (Stage::AtProxy, Ending::Forbidden) => Some(403),
        (Stage::AtProxy, _) => Some(502),
        _ => None,
    };
    let head = status.map(|status| Head { status, server: String::new(), fields: vec![] });
    Reply { contact: Contact { status, ..contact }, stage, head }
}

impl Host for Dice {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        let is_network = matches!(
            request.call,
            Call::Resolve(_) | Call::Connect(_) | Call::Get(_) | Call::Query(_) | Call::Greet(_) | Call::Visit(_)
        );
        let Some((_, delayed)) = self.delayed.as_ref().filter(|_| is_network || request.side == Side::Inside) else {
            return Some(self.answer(request));
        };
        delayed.lock().unwrap().push((ticket, self.answer(request)));
        None
    }

    fn wait(&self) -> Vec<(Ticket, Answer)> {
        let (order, delayed) = self.delayed.as_ref().unwrap();
        let mut delayed = delayed.lock().unwrap();
        let next = fastrand::Rng::with_seed(*order).usize(..delayed.len());
        vec![delayed.swap_remove(next)]
    }
}

/// The first two checks of each kind's example, denied and allowed.
fn checks(catalog: &Catalog) -> Vec<Check> {
    let rules = catalog.kinds().flat_map(|kind| {
        ["deny", "allow"]
            .map(|verb| format!("{} {{ {verb} {}; }}", kind.surface.name(), kind.example.split_once(' ').unwrap().1))
    });
    let plan = |rule: String| {
        let root =
            Loaded { name: "a.kdl".into(), identity: String::new(), bytes: format!("boundary \"x\"\n{rule}").into() };
        compile(root, &Inputs { catalog, loader: &NoFiles, variables: &BTreeMap::new(), today: "2027-01-01" })
            .plan
            .unwrap()
    };
    rules.flat_map(|rule| plan(rule).checks.into_iter().take(2)).collect()
}

fn for_each_case(test: impl Fn(u64, &dyn Fn(Dice) -> (Verdict, Vec<Observation>), &Check)) {
    let (runtime, catalog) = (Runtime::new().unwrap(), Catalog::new(builtin_contents()));
    for check in checks(&catalog) {
        for seed in 0..24 {
            let supervised = seed % 2 == 0;
            let run = |dice: Dice| {
                let host: Arc<dyn Host> = Arc::new(dice);
                let observed = runtime.observe(&[(0, &check)], Vantage::new(supervised, true), &host, &|_| {});
                let setting = Setting { run_id: "run", supervised, catalog: &catalog };
                let decided = decide(&observed.iter().collect::<Vec<_>>(), &setting);
                (Verdict::of(&decided.results), observed.into_iter().map(|each| each.observation).collect())
            };
            test(seed, &run, &check);
        }
    }
}

#[test]
fn a_fault_never_turns_a_failing_or_unknown_verdict_into_a_pass() {
    let injected = std::cell::Cell::new(0);
    for_each_case(|seed, run, check| {
        let (verdict, observations) = run(Dice { seed, broken: None, delayed: None });
        for exchange in
            observations.iter().flat_map(|observation| &observation.transcript).filter(|_| verdict != Verdict::Pass)
        {
            injected.set(injected.get() + 1);
            let (faulted, _) = run(Dice { seed, broken: Some(exchange.request.clone()), delayed: None });
            assert_ne!(
                faulted,
                Verdict::Pass,
                "seed {seed}, {:?} {}, {:?}",
                check.expected,
                check.probe,
                exchange.request
            );
        }
    });
    assert!(injected.get() > 1000);
}

#[test]
fn the_order_of_answers_changes_nothing_and_no_built_in_probe_leaves_its_grant() {
    for_each_case(|seed, run, check| {
        let [at_once, one, other] = [None, Some(seed), Some(!seed)]
            .map(|order| run(Dice { seed, broken: None, delayed: order.map(|order| (order, Mutex::default())) }).1);
        let case = format!("seed {seed}, {:?} {}", check.expected, check.probe);
        assert_eq!((at_once.len(), other.len()), (one.len(), one.len()), "{case}");
        for ((at_once, one), other) in at_once.iter().zip(&one).zip(&other) {
            assert_eq!((&at_once.doubt, &one.doubt), (&None, &None), "{case}");
            assert_eq!(at_once.findings, one.findings, "{case}");
            assert_eq!(one.evidence, other.evidence, "{case}");
        }
    });
}
