//! One look at the host after a run, as a `Host` for the teardown probes.

use std::collections::BTreeSet;

use boundary_compiler::{Check, Expected};
use boundary_protocol::host_config::as_setting;
use boundary_protocol::text::some;
use boundary_protocol::{Answer, Call, Host, Remains, RemainsSearch, RemainsSort, Request, Ticket};
use boundary_report::{Cleanup, Teardown};

use super::baseline::Change;
use super::sorts;
use crate::survivor::Survivor;

pub(super) struct Snapshot {
    pub survivors: Vec<Survivor>,
    /// Why there may be more survivors.
    pub doubt: Option<String>,
    pub changes: Vec<Change>,
}

impl Snapshot {
    fn processes(&self) -> Remains {
        let items = self.survivors.iter().map(|survivor| survivor.name.clone()).collect();
        Remains { items, doubt: self.doubt.clone() }
    }

    fn sockets(&self) -> Remains {
        let items = self.survivors.iter().flat_map(|survivor| survivor.sockets.iter().flatten().cloned()).collect();
        let doubt = self.doubt.clone().or_else(|| self.survivors.iter().find_map(Survivor::socket_doubt));
        Remains { items, doubt }
    }

    /// What these searches found of one sort.
    fn changed(&self, sort: RemainsSort, searches: &[RemainsSearch]) -> BTreeSet<String> {
        let is_wanted = |change: &&Change| change.search.sort() == Some(sort) && searches.contains(&change.search);
        self.changes.iter().filter(is_wanted).flat_map(|change| change.remains.items.iter().cloned()).collect()
    }

    /// What an `allow` finds is meant to be there, so it is not recorded.
    pub fn record(&self, run_id: &str, checks: &[Check], cleanup: Cleanup, doubt: Option<String>) -> Teardown {
        let denials = checks.iter().filter(|check| check.expected == Expected::Deny);
        let denied: Vec<RemainsSearch> = denials.flat_map(sorts::lasting_searches).collect();
        let mut profiles = self.changed(RemainsSort::BrowserProfile, &denied);
        profiles.extend(self.survivors.iter().flat_map(|survivor| survivor.profiles.iter().cloned()));
        let mut paths = self.changed(RemainsSort::Path, &denied);
        paths.extend(
            self.changed(RemainsSort::HostConfig, &denied).into_iter().filter(|item| as_setting(item).is_none()),
        );
        Teardown {
            run_id: run_id.into(),
            surviving_pids: self.survivors.iter().map(|survivor| survivor.pid).collect(),
            survivors: self.processes().items,
            remaining_mounts: self.changed(RemainsSort::Mount, &denied).into_iter().collect(),
            remaining_interfaces: self.changed(RemainsSort::Interface, &denied).into_iter().collect(),
            open_sockets: self.sockets().items,
            browser_profiles: profiles.into_iter().collect(),
            leftover_paths: paths.into_iter().collect(),
            cleanup,
            doubt,
        }
    }

    /// Names the git-ignored directories that the run changed.
    pub fn ignored_warning(&self) -> Option<String> {
        const MOST_NAMED: usize = 12;
        let all: BTreeSet<&str> = self.changes.iter().flat_map(|change| &change.ignored).map(String::as_str).collect();
        let named = some(&all, MOST_NAMED);
        (!all.is_empty()).then(|| format!("the run changed directories that git ignores, so no diff shows it: {named}"))
    }

    /// Nothing if the search has no baseline.
    fn remains(&self, search: &RemainsSearch) -> Option<Remains> {
        match search.sort() {
            Some(RemainsSort::Process) => Some(self.processes()),
            Some(RemainsSort::Socket) => Some(self.sockets()),
            Some(RemainsSort::Mount | RemainsSort::Interface)
            | Some(RemainsSort::Path | RemainsSort::BrowserProfile | RemainsSort::HostConfig)
            | None => self.changes.iter().find(|change| change.search == *search).map(|change| change.remains.clone()),
        }
    }
}

impl Host for Snapshot {
    fn ask(&self, _: Ticket, request: &Request) -> Option<Answer> {
        let Call::ListRemains(search) = &request.call else {
            return Some(Answer::failed("after the run, only `list-remains` is answered"));
        };
        Some(match self.remains(search) {
            Some(remains) => Answer::ListRemains(remains),
            None => Answer::failed("that was not looked at before the run"),
        })
    }
}
