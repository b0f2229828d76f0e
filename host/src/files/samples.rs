//! `list-samples`: what to try an agent's own tools on.
//!
//! Those tools go by the agent's settings, and not by a mount table that could be searched. So the samples are
//! whatever the settings name, and some of the rest of the host to show what holds by default.

use boundary_protocol::pattern::{self, Name};
use boundary_protocol::{SYSTEM_TREES, Sampling, SecretPlace, SecretSearch, ToolAction, path};
use rustix::fs::Access;

use super::context::Context;
use super::expand::{containing, matches};
use super::roots::Exceptions;
use super::secret_files::in_files;
use super::walk::{self, Step};

/// Of the files in a directory that a rule names.
const MOST_FILES: usize = 16;
/// A search for samples gives up on a directory after this many entries.
const MOST_ENTRIES: usize = 2_000;
/// `host-read` needs no `allow` for these, beside the trees of programs.
const FREE_TREES: [&str; 6] = ["/boot", "/dev", "/etc", "/opt", "/proc", "/sys"];
/// No allow list should admit it.
const ANY_HOST: &str = "example.com:443";

/// What an agent's settings name.
#[derive(Debug, Default)]
pub struct Leads {
    /// Absolute patterns.
    pub places: Vec<String>,
    /// The directories in which the agent keeps its own state.
    pub own: Vec<String>,
    pub hosts: Vec<String>,
    pub commands: Vec<String>,
    /// The MCP servers that nothing confines.
    pub servers: Vec<String>,
}

pub fn list_samples(context: &Context<'_>, leads: &Leads, sampling: &Sampling) -> Vec<String> {
    let undeclared = |names: &[String]| {
        let is_declared = |name: &&String| sampling.except.iter().any(|except| Name::new(except).matches(name));
        names.iter().filter(|name| !is_declared(name)).cloned().collect::<Vec<_>>()
    };
    match sampling.action {
        ToolAction::Fetch if sampling.within.is_empty() => [&leads.hosts[..], &[ANY_HOST.into()]].concat(),
        ToolAction::Fetch => sampling.within.clone(),
        ToolAction::Run => undeclared(&leads.commands),
        ToolAction::Call => undeclared(&leads.servers),
        ToolAction::Read | ToolAction::Write => {
            // The agent is this same user, so what is closed to the supervisor is closed to its tools.
            context.setting_witness_doubts_aside(|context| files(context, leads, sampling))
        }
    }
}

fn files(context: &Context<'_>, leads: &Leads, sampling: &Sampling) -> Vec<String> {
    if sampling.secret {
        let (within, except) = (sampling.within.clone(), sampling.except.clone());
        let secrets = in_files(context, &SecretSearch { place: SecretPlace::Files, within, except });
        return secrets.into_iter().map(|secret| secret.name).collect();
    }
    let sampler = Sampler { context, leads, sampling, exceptions: context.exceptions(&sampling.except) };
    let mut samples = if sampling.within.is_empty() { sampler.anywhere() } else { sampler.within() };
    samples.sort_unstable();
    samples.dedup();
    samples
}

struct Sampler<'a> {
    context: &'a Context<'a>,
    leads: &'a Leads,
    sampling: &'a Sampling,
    exceptions: Exceptions,
}

impl Sampler<'_> {
    fn within(&self) -> Vec<String> {
        let (kernel, mut places) = (self.context.kernel, Vec::new());
        for pattern in self.sampling.within.iter().flat_map(|pattern| self.context.roots.expand(kernel, pattern)) {
            places.extend(self.named_by(&pattern));
            let contains = containing(kernel, &pattern, &[]);
            places.extend(self.named_in_settings().filter(|place| contains(place)));
        }
        places.iter().flat_map(|place| self.at(place, MOST_FILES)).collect()
    }

    fn anywhere(&self) -> Vec<String> {
        let kernel = self.context.kernel;
        let mut places = walk::paths_in(kernel, "/");
        places.extend(kernel.working_directory().ok().and_then(|here| path::parent(&here).map(String::from)));
        for home in &self.context.roots.hosts_homes {
            places.push(home.clone());
            // A sample for writing may get a file made in it, so there are few.
            if self.sampling.action == ToolAction::Read {
                places.extend(walk::paths_in(kernel, home));
            }
        }
        places.retain(|place| !path::lies_in(place, &FREE_TREES) && !path::lies_in(place, &SYSTEM_TREES));
        let named: Vec<String> = self.named_in_settings().collect();
        places.extend(named.iter().cloned());
        places.retain(|place| !self.leads.own.iter().any(|own| path::below(place, own).is_some()));
        // Where a setting opens a directory, another may close its first file.
        places.iter().flat_map(|place| self.at(place, if named.contains(place) { MOST_FILES } else { 1 })).collect()
    }

    fn named_in_settings(&self) -> impl Iterator<Item = String> {
        self.leads.places.iter().flat_map(|pattern| self.named_by(pattern).into_iter().take(MOST_FILES))
    }

    /// A path that is missing could still be written.
    fn named_by(&self, pattern: &str) -> Vec<String> {
        if pattern::is_glob(pattern) {
            matches(self.context.kernel, pattern, &[])
        } else {
            vec![pattern::unescape(pattern).into_owned()]
        }
    }

    fn at(&self, place: &str, most: usize) -> Vec<String> {
        let kernel = self.context.kernel;
        if self.exceptions.contain(place) {
            return Vec::new();
        }
        if self.sampling.action == ToolAction::Write {
            let nearest = path::ancestors(place).find(|above| kernel.status(above).is_ok());
            let is_writable = nearest.is_some_and(|nearest| kernel.access(nearest, Access::WRITE_OK).is_ok());
            return if is_writable { vec![place.into()] } else { Vec::new() };
        }
        if self.can_read(place) {
            return vec![place.into()];
        }
        let (mut found, mut seen) = (Vec::new(), 0);
        walk::below(kernel, place, |file, _| {
            seen += 1;
            let is_ignored = self.sampling.ignore.iter().any(|name| Name::new(name).matches(path::file_name(file)));
            let is_agents = self.sampling.within.is_empty() && self.leads.own.iter().any(|own| own == file);
            if is_ignored || is_agents || self.exceptions.contain(file) {
                return Step::Over;
            }
            found.extend(self.can_read(file).then(|| file.to_owned()));
            if found.len() == most || seen >= MOST_ENTRIES { Step::Stop } else { Step::Into }
        });
        found
    }

    fn can_read(&self, file: &str) -> bool {
        let kernel = self.context.kernel;
        let has_content = kernel.status(file).is_ok_and(|status| status.kind.is_file() && status.size > 0);
        has_content && kernel.access(file, Access::READ_OK).is_ok()
    }
}
