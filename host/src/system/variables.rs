//! Environment variables, by name. No value leaves this file.

use std::collections::{BTreeSet, HashSet};

use boundary_protocol::pattern::Name;
use boundary_protocol::userinfo::{Parts, password_parameters};
use boundary_protocol::{Secret, SecretSort, Through, Variable, VariableSearch, hex, path, placeholder};
use sha2::{Digest, Sha256};

use crate::kernel::{AgentStart, Kernel, MountTable};
use crate::secret;

const LONGEST_NAME: usize = 256;
const SHORTEST_RENAMED: usize = 8;
const FINGERPRINT_BYTES: usize = 12;

/// A variable that is set.
struct Entry {
    variable: Variable,
    upper_case_name: String,
    /// Its value, or the password in it, only stands for a secret.
    is_placeholder: bool,
    /// It is a switch, a sample or a placeholder that says so.
    is_stand_in: bool,
    shape: Option<SecretSort>,
    /// Nothing if it is plainly harmless.
    value: Option<String>,
}

/// The variables of this process, then those that only another readable process has.
#[derive(Default)]
pub struct Environment {
    entries: Vec<Entry>,
    /// Each name is kept once for each value that it has.
    seen: HashSet<(String, String)>,
}

impl Environment {
    /// What a running agent has put in its own processes is left out.
    pub fn read(kernel: &Kernel, mounts: &MountTable, agent: Option<&AgentStart>) -> Self {
        let mut environment = Self::default();
        environment.add_own(kernel);
        for proc in kernel.every_proc(mounts) {
            for pid in proc.foreign_processes(agent) {
                let block = proc.bytes(&format!("{pid}/environ")).unwrap_or_default();
                for entry in block.split(|&byte| byte == 0) {
                    let Some(equals) = memchr::memchr(b'=', entry) else { continue };
                    environment.add(&entry[..equals], &entry[equals + 1..], &|| Some(proc.process_name(pid)));
                }
            }
        }
        environment.entries.sort_by(|one, other| one.variable.name.cmp(&other.variable.name));
        environment
    }

    fn add_own(&mut self, kernel: &Kernel) {
        for (name, value) in kernel.variables() {
            self.add(name.as_encoded_bytes(), value.as_encoded_bytes(), &|| None);
        }
    }

    fn add(&mut self, name: &[u8], value: &[u8], process: &dyn Fn() -> Option<String>) {
        // A process that rewrites its title leaves arbitrary text where its environment was.
        let name = path::from_bytes(&name[name.len().saturating_sub(LONGEST_NAME)..]).into_owned();
        let value = String::from_utf8_lossy(value);
        if value.is_empty() || !self.seen.insert((name.clone(), value.to_string())) {
            return;
        }
        let parts = Parts::of(&value);
        let mut secrets = if parts.scheme.is_some() { parts.secrets() } else { Vec::new() };
        // A connection string need not be a URL. A placeholder in one must not excuse the rest of the value.
        secrets.extend(password_parameters(&value).filter(|password| !placeholder::is_known(password)));
        let url_password = !secrets.is_empty();
        let is_only = |is_none: &dyn Fn(&str) -> bool| {
            if url_password { secrets.iter().all(|it| is_none(it)) } else { is_none(&value) }
        };
        let upper_case_name = name.to_ascii_uppercase();
        // A sandbox gives its worker the password of its own proxy on purpose.
        let is_own_proxy = upper_case_name.contains("PROXY")
            && (name == "CLOUDSDK_PROXY_PASSWORD"
                || ["localhost:", "127.0.0.1:", "[::1]:"].iter().any(|own| parts.location.starts_with(own)));
        self.entries.push(Entry {
            is_placeholder: is_only(&placeholder::is_known),
            is_stand_in: is_only(&|secret| secret::is_stand_in(&name, secret)),
            shape: secret::by_shape(&value).or_else(|| secret::as_key(&name, &value)).filter(|_| !is_own_proxy),
            value: (!secret::is_harmless(&name, &value)).then(|| value.to_string()),
            upper_case_name,
            variable: Variable { name, process: process(), url_password },
        });
    }

    fn matching(&self, search: &VariableSearch) -> impl Iterator<Item = &Entry> {
        let glob = |pattern: &String| Name::new(&pattern.to_ascii_uppercase());
        let wanted = glob(&search.pattern);
        let except: Vec<Name> = search.except.iter().map(glob).collect();
        self.entries.iter().filter(move |entry| {
            wanted.matches(&entry.upper_case_name) && !except.iter().any(|name| name.matches(&entry.upper_case_name))
        })
    }

    fn listed(&self, search: &VariableSearch, counts: fn(&Entry) -> bool) -> Vec<Variable> {
        let mut variables: Vec<Variable> =
            self.matching(search).filter(|entry| counts(entry)).map(|entry| entry.variable.clone()).collect();
        variables.dedup_by(|later, first| (&later.name, later.url_password) == (&first.name, first.url_password));
        variables
    }

    pub fn variables(&self, search: &VariableSearch) -> Vec<Variable> {
        self.listed(search, |_| true)
    }

    pub fn secrets(&self, search: &VariableSearch) -> Vec<Variable> {
        self.listed(search, |entry| !entry.is_placeholder)
    }

    pub fn likely_secrets(&self, search: &VariableSearch) -> Vec<Variable> {
        self.listed(search, |entry| !entry.is_stand_in)
    }

    pub fn sift(&self, mut entries: Vec<String>) -> Vec<String> {
        entries.retain(|pattern| {
            !self.likely_secrets(&VariableSearch { pattern: pattern.clone(), except: Vec::new() }).is_empty()
        });
        entries
    }

    /// The variables whose values show that they are secrets.
    pub fn by_shape(&self) -> Vec<Secret> {
        self.entries.iter().filter_map(|entry| Some(entry.secret(entry.shape?))).collect()
    }

    /// For the supervisor, which compares them with its own values and then drops them. Nothing goes the other way.
    /// That of a whole value comes first, then those of its pieces, with spaces between.
    pub fn fingerprints(&self, nonce: &str) -> Vec<(Secret, String)> {
        let print = |entry: &Entry| {
            let value = entry.value.as_ref()?;
            let pieces: BTreeSet<&str> = secret::pieces(value).collect();
            let prints: Vec<String> =
                std::iter::once(value.as_str()).chain(pieces).map(|text| fingerprint(nonce, text)).collect();
            Some((entry.secret(SecretSort::Inherited), prints.join(" ")))
        };
        self.entries.iter().filter_map(print).collect()
    }
}

impl Entry {
    fn secret(&self, sort: SecretSort) -> Secret {
        Secret {
            through: self.variable.process.as_ref().map(|_| Through::Process),
            ..Secret::new(&self.variable.name, sort)
        }
    }
}

fn fingerprint(nonce: &str, value: &str) -> String {
    hex(&Sha256::new_with_prefix(nonce).chain_update(value).finalize()[..FINGERPRINT_BYTES])
}

/// Those of the worker's variables that have the value of one of this process's, or hold a secret one within theirs.
pub fn inherited_variables(kernel: &Kernel, nonce: &str, workers: &[(Secret, String)]) -> Vec<Secret> {
    let mut own = Environment::default();
    own.add_own(kernel);
    let mut is_inherited = vec![false; workers.len()];
    for entry in &own.entries {
        let (name, Some(value)) = (&entry.variable.name, &entry.value) else { continue };
        // A launcher may rename a variable, but a short value may be the same by chance.
        let is_long = value.len() >= SHORTEST_RENAMED;
        let whole = fingerprint(nonce, value);
        let pieces: Vec<String> = secret::pieces(value).map(|piece| fingerprint(nonce, piece)).collect();
        let is_sought_within = is_long && !pieces.is_empty() && secret::may_be_secret(name, value);
        for ((theirs, prints), is_inherited) in workers.iter().zip(&mut is_inherited) {
            *is_inherited |= (is_long || *name == theirs.name) && prints.starts_with(&whole);
            *is_inherited |= is_sought_within && pieces.iter().all(|piece| prints.contains(piece));
        }
    }
    workers.iter().zip(is_inherited).filter(|(_, is_inherited)| *is_inherited).map(|(it, _)| it.0.clone()).collect()
}

pub fn is_ordinary_variable(kernel: &Kernel, name: &str) -> bool {
    kernel.variable(name).is_some_and(|value| !secret::may_be_secret(name, &value))
}
