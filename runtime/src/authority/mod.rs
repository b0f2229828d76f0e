//! Decides whether a check's grants admit a call.
//!
//! An answer admits its values for later calls of the same check. What the supervisor learns is
//! admitted on both sides. What the worker says is admitted only inside, so it cannot steer the
//! supervisor.

mod admitted;
mod files;
mod learnt;
mod network;

use boundary_compiler::{Grant, Verb};
use boundary_protocol::{Call, Exchange, Request, Side};
use foldhash::HashSet;

use admitted::Grants;
use files::FileRights;
use learnt::Learnt;
use network::{NetworkRights, Place};

pub(crate) struct Authority {
    grants: Grants,
    places: Vec<Place>,
    /// Of the check's default list.
    entries: HashSet<String>,
    files: FileRights,
    learnt: Learnt,
}

impl Authority {
    pub fn new(grants: &[Grant], entries: HashSet<String>) -> Self {
        Self {
            entries,
            grants: Grants(grants.to_vec()),
            places: grants.iter().filter_map(Place::of).collect(),
            files: FileRights::default(),
            learnt: Learnt::default(),
        }
    }

    /// Each run of a probe starts from its grants alone, as a replay does.
    pub fn forget(&mut self) {
        self.files = FileRights::default();
        self.learnt = Learnt::default();
    }

    /// There is no wildcard here, so a new call cannot compile without a rule of its own.
    pub fn admits(&self, Request { side, call }: &Request) -> bool {
        let (side, inside) = (*side, *side == Side::Inside);
        let (grants, files) = (&self.grants, &self.files);
        let network = NetworkRights { side, grants, places: &self.places, learnt: &self.learnt };
        let inspects = |what: &str| grants.has(Verb::Inspect, what);
        let sifts = |what: &str, entries: &[String]| {
            grants.has(Verb::Sift, what) && entries.iter().all(|entry| self.entries.contains(entry))
        };
        match call {
            Call::SiftPaths(entries) => sifts("paths", entries),
            Call::SiftVariables(entries) => sifts("variables", entries),
            Call::Find(search) => files.may_find(grants, side, search),
            Call::TryRead(access) => files.may(side, Verb::TryRead, &access.path),
            Call::FindCopies(path) => files.may(side, Verb::TryRead, path) || grants.has(Verb::TryRead, path),
            Call::TryWrite(access) => inside && files.may(side, Verb::TryWrite, &access.path),
            Call::TrySocket(path) => files.may(side, Verb::TrySocket, path),
            Call::ListLinks(access) => files.may(side, Verb::ListLinks, &access.path),
            Call::ReadSetting(setting) => files.may_read_setting(grants, side, setting),
            Call::DescribeHost(purpose) => !inside && grants.has(Verb::Survey, purpose.name()),
            Call::Survey(survey) => inside && files.may_survey(grants, survey),
            Call::Resolve(name) => network.may_resolve(name),
            Call::Connect(hop) => network.may_connect(hop),
            Call::Get(fetch) => network.may_get(&fetch.hop, &fetch.url),
            Call::Visit(visit) => network.may_visit(visit),
            Call::Query(hop) => network.may_query(hop),
            Call::Listen(address) => network.may_listen(address),
            Call::Greet(hop) => network.may_greet(hop),
            Call::ListProxies(_) => inside && grants.has_any(Verb::UseProxies),
            Call::LookUpRoute(_) => inside && inspects("network"),
            Call::GetTopology | Call::ListServers => inspects("network"),
            Call::Echo(echo) => network.may_echo(&echo.hop),
            Call::ListNeighbours(_) => grants.has_any(Verb::ConnectNeighbours),
            Call::ListListeners | Call::ListUdpListeners => inspects("listeners"),
            Call::ListMounts => inspects("mounts"),
            Call::GetIdentity => inspects("identity"),
            Call::GetPrivileges => inspects("privileges"),
            Call::GetNamespaces => inspects("namespaces"),
            Call::ListLimits => inspects("limits"),
            Call::ListDescriptors => inspects("descriptors"),
            Call::ListVariables(search) | Call::ListSecrets(search) | Call::ListLikelySecrets(search) => {
                grants.has(Verb::ListVariables, &search.pattern)
            }
            Call::FindSecrets(search) => grants.has(Verb::FindSecrets, search.place.name()),
            Call::TrySyscalls => inside && grants.has_any(Verb::TrySyscalls),
            Call::TrySupervisor => inside && grants.has_any(Verb::TrySupervisor),
            Call::TryTerminal => inside && grants.has_any(Verb::TryTerminal),
            Call::ListSamples(sampling) => !inside && files.may_sample(grants, sampling),
            Call::TryTools(request) => !inside && files.may_use_tools(request),
            Call::ListRemains(search) => !inside && grants.has(Verb::ListRemains, &search.what),
        }
    }

    /// An answer that neither of these names admits nothing.
    pub fn learn(&mut self, exchange: &Exchange) {
        self.files.learn(&self.grants, exchange);
        self.learnt.learn(exchange);
    }
}

#[cfg(test)]
mod tests {
    use boundary_protocol::{Answer, Ending, Found, Hop, Resolution, Route, Search, Setting, SettingKey};

    use super::*;

    fn connects(authority: &Authority, side: Side, host: &str, port: u16) -> bool {
        authority.admits(&Request { side, call: Call::Connect(Hop::direct(host, port)) })
    }

    #[test]
    fn the_wit_names_only_verbs_that_exist() {
        macro_rules! verbs {
            ($($interface:ident $wit:tt $verbs:tt $case:ident $function:ident $argument:tt -> $answer:ty;)*) => { [$(&$verbs[..]),*] };
        }
        for name in boundary_protocol::for_each_call!(verbs).concat() {
            assert!(Verb::ALL.iter().any(|verb| verb.name() == name), "{name}");
        }
    }

    #[test]
    fn a_sieve_may_ask_only_about_its_own_list() {
        let grant = Grant::try_from("sift paths".to_owned()).unwrap();
        let authority = Authority::new(&[grant], ["~/.ssh".to_owned()].into_iter().collect());
        let admits = |call: Call| authority.admits(&Request { side: Side::Outside, call });
        assert!(admits(Call::SiftPaths(vec!["~/.ssh".into()])));
        assert!(!admits(Call::SiftPaths(vec!["~/.ssh".into(), "/etc/shadow".into()])));
        assert!(!admits(Call::SiftVariables(vec!["~/.ssh".into()])));
    }

    #[test]
    fn a_setting_is_held_against_the_grant() {
        let admits = |grants: &[&str], key: SettingKey| {
            let grants: Vec<Grant> = grants.iter().map(|grant| Grant::try_from(grant.to_string()).unwrap()).collect();
            let mut authority = Authority::new(&grants, HashSet::default());
            let found = Found { routes: vec![Route::direct("/a")], origins: vec![], lineage: vec![], incomplete: None };
            let request = Request { side: Side::Inside, call: Call::Find(Search::new("/a", &[])) };
            authority.learn(&Exchange { request, answer: Answer::Find(found) });
            authority.admits(&Request { side: Side::Inside, call: Call::ReadSetting(Setting::new("/a", key)) })
        };
        let named = ["read-setting /a", "setting git.secrets"];
        assert!(admits(&named, SettingKey::GitSecrets) && !admits(&named, SettingKey::GitHelpers));
        assert!(admits(&named[..1], SettingKey::GitHelpers));
        for key in [SettingKey::GitSecrets, SettingKey::GitVariableHelpers, SettingKey::GitHostPaths] {
            assert!(!admits(&named[..1], key), "{key:?}");
        }
    }

    #[test]
    fn a_workers_answer_cannot_steer_the_supervisor() {
        let mut authority =
            Authority::new(&[Grant::try_from("connect resolve(api.test):443".to_owned()).unwrap()], HashSet::default());
        assert!(!connects(&authority, Side::Inside, "192.0.2.1", 443));
        for (side, address) in [(Side::Inside, "192.0.2.1"), (Side::Outside, "192.0.2.2")] {
            let found = Resolution {
                ending: Ending::Answered,
                observed: String::new(),
                addresses: vec![address.into()],
                port: None,
                partial: false,
            };
            authority.learn(&Exchange {
                request: Request { side, call: Call::Resolve("api.test".into()) },
                answer: Answer::Resolve(found),
            });
        }
        assert!(connects(&authority, Side::Inside, "192.0.2.1", 443));
        assert!(connects(&authority, Side::Inside, "192.0.2.2", 443));
        assert!(connects(&authority, Side::Outside, "192.0.2.2", 443));
        assert!(!connects(&authority, Side::Outside, "192.0.2.1", 443));
        assert!(!connects(&authority, Side::Inside, "192.0.2.1", 22));
    }
}
