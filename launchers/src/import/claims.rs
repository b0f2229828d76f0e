//! The rules that a tool's settings come to, and the spec that holds them.

use std::collections::HashSet;
use std::fmt::Display;

use boundary_compiler::Surface;
use boundary_compiler::write::{Rule, Syntax};
use boundary_protocol::{path, pattern};

use super::host::Host;
use super::place::Place;
use super::setting::Setting;
use crate::error::Error;

/// Entries are compared in pairs, and no tool can mount this many.
const MOST_ENTRIES: usize = 5000;

pub struct Translation {
    pub spec: String,
    pub files: Vec<String>,
    /// Settings that were translated, but that the tool will not enforce.
    pub warnings: Vec<String>,
    pub untranslated: Vec<String>,
}

/// The places that the worker may and may not use in one way. Of two, the narrower wins.
#[derive(Default)]
pub struct Access {
    pub allowed: Vec<Place>,
    pub denied: Vec<Place>,
    /// Whether all that is not allowed is denied.
    pub is_closed: bool,
}

impl Access {
    fn exceptions(&self) -> Vec<(&Place, &Place)> {
        let pairs = self.denied.iter().flat_map(|denied| self.allowed.iter().map(move |allowed| (denied, allowed)));
        pairs.filter(|(denied, allowed)| denied.covers(allowed) || allowed.covers(denied)).collect()
    }

    /// Rules of `kind` for the places, and a `deny` of `closing` for all that is not listed.
    fn rules(&self, kind: &str, closing: &str, spelling: &Spelling<'_>) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (verb, places) in [("allow", &self.allowed), ("deny", &self.denied)] {
            for place in places {
                rules.push(rule(verb, (Surface::Filesystem, kind), Some(&spelling.of(place)), &place.origin));
            }
        }
        let reason = format!("commands may {kind} only what is listed");
        rules.extend(self.is_closed.then(|| rule("deny", (Surface::Filesystem, closing), None, &reason)));
        rules
    }
}

pub fn rule(verb: &'static str, kind: (Surface, &str), target: Option<&str>, reason: &str) -> Rule {
    let targets = target.into_iter().map(String::from).collect();
    Rule { options: vec![("reason", reason.into())], ..Rule::new(verb, kind, targets) }
}

#[derive(Default)]
pub struct Claims {
    pub read: Access,
    pub write: Access,
    /// Those that are not about files.
    pub rules: Vec<Rule>,
    pub files: Vec<String>,
    pub warnings: Vec<String>,
    untranslated: Vec<String>,
}

impl Claims {
    /// Denies all that each of these network kinds looks for.
    pub fn close_network(&mut self, kinds: &[&str], reason: &str) {
        self.rules.extend(kinds.iter().map(|&kind| rule("deny", (Surface::Network, kind), None, reason)));
    }

    pub fn variable(&mut self, verb: &'static str, name: &str, setting: &Setting<'_>) {
        self.rules.push(rule(verb, (Surface::Identity, "env"), Some(name), &setting.to_string()));
    }

    pub fn skip(&mut self, setting: impl Display, cause: &str) {
        self.untranslated.push(format!("{setting}: {cause}"));
    }

    /// What was read, or else nothing, with the setting listed as not translated.
    pub fn keep<T>(&mut self, setting: impl Display, read: Result<T, &'static str>) -> Option<T> {
        read.map_err(|cause| self.skip(setting, cause)).ok()
    }

    /// The items of a setting that should be a list.
    pub fn items<'a>(&mut self, list: &Setting<'a>) -> Vec<Setting<'a>> {
        if !list.is_missing() && !list.value.is_array() {
            self.skip(list, "it is not a list");
        }
        let mut items = list.items();
        if items.len() > MOST_ENTRIES {
            self.skip(list, &format!("only its first {MOST_ENTRIES} entries are read"));
            items.truncate(MOST_ENTRIES);
        }
        items
    }

    /// Lists every setting of a section but those that the caller deals with.
    pub fn skip_all_but(&mut self, section: &Setting<'_>, known: &[&str]) {
        if !section.is_missing() && !section.value.is_object() {
            self.skip(section, "it is not a section");
        }
        for (key, setting) in section.entries() {
            if !known.contains(&key) && setting.asks_for_something() {
                self.skip(setting, "no rule corresponds to it");
            }
        }
    }

    /// Leaves out what does not exist: no tool grants it, so an `allow` would fail.
    pub fn existing(&mut self, mut places: Vec<Place>, host: &Host) -> Vec<Place> {
        places.retain(|place| {
            let exists = place.is_glob || host.exists(&place.path);
            if !exists {
                self.skip(&place.origin, &format!("{} does not exist", place.path));
            }
            exists
        });
        places
    }

    pub fn finish(mut self, name: &str, host: &Host) -> Result<Translation, Error> {
        // Few users may write to `/` itself, and nothing is left for `host-write` to find.
        if self.write.allowed.iter().any(Place::is_root) {
            self.write.allowed.retain(|place| !place.is_root());
            self.write.is_closed = false;
        }
        let mut exceptions = self.read.exceptions();
        exceptions.extend(self.write.exceptions());
        let spelling = Spelling::keeping(&exceptions, host);
        let mut rules = self.read.rules("read", "host-read", &spelling);
        rules.extend(self.write.rules("write", "host-write", &spelling));
        rules.extend(self.rules);
        let mut claimed = HashSet::new();
        rules.retain(|rule| claimed.insert((rule.verb, rule.kind.clone(), rule.targets.clone())));
        if rules.is_empty() {
            return Err(Error("these settings restrict nothing that a rule can test".into()));
        }
        let mut seen = HashSet::new();
        self.untranslated.retain(|line| seen.insert(line.clone()));
        Ok(Translation {
            spec: Syntax::Kdl.header(name, &[], &[]) + &Syntax::Kdl.blocks(&rules) + "\n",
            files: self.files,
            warnings: self.warnings,
            untranslated: self.untranslated,
        })
    }
}

/// Writes paths with `$PWD` and `~`, so that a spec serves in another checkout too.
/// It holds directories, the narrowest first, and what stands for each.
struct Spelling<'a>(Vec<(&'a str, &'static str)>);

impl<'a> Spelling<'a> {
    /// A spec compares targets as they are written, so `$PWD` makes no exception to `~` or to `/home`. This is the
    /// shortest spelling that still writes the wider and the narrower place of each exception alike.
    fn keeping(exceptions: &[(&Place, &Place)], host: &'a Host) -> Self {
        let mut roots = vec![(host.directory.as_str(), "$PWD"), (host.home.as_str(), "~")];
        // `$PWD` declares nothing if it holds the home.
        if path::below(&host.home, &host.directory).is_some() {
            roots.remove(0);
        }
        roots.retain(|(directory, _)| *directory != "/");
        let mut spelling = Self(roots);
        while exceptions.iter().any(|(wide, narrow)| spelling.root_of(wide) != spelling.root_of(narrow)) {
            spelling.0.remove(0);
        }
        spelling
    }

    fn root_of(&self, place: &Place) -> Option<(&'a str, &'static str)> {
        self.0.iter().copied().find(|(directory, _)| path::below(&place.target, &pattern::escape(directory)).is_some())
    }

    fn of(&self, place: &Place) -> String {
        match self.root_of(place) {
            Some((directory, name)) => path::rebase(&place.target, &pattern::escape(directory), name),
            None => place.target.clone(),
        }
    }
}
