//! The `filesystem` table of a Codex permission profile. The narrowest entry wins, and what has none cannot be read.

use boundary_protocol::path;

use crate::import::{Claims, Host, Place, Setting};

/// Kept read-only in every writable directory, unless an entry names them.
const PROTECTED: [&str; 3] = [".git", ".agents", ".codex"];

/// Of two entries for one path, the later here wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Mode {
    Read,
    Write,
    Deny,
}

#[derive(Default)]
pub struct Entries(Vec<(Place, Mode)>);

impl Entries {
    pub fn add_profile(&mut self, profile: &Setting<'_>, host: &Host, claims: &mut Claims) {
        let mut roots = vec![host.directory.clone()];
        for (root, setting) in profile.get("workspace_roots").entries() {
            if setting.is_on() {
                roots.extend(claims.keep(&setting, host.absolute(root, &host.directory)));
            }
        }
        for (key, setting) in profile.get("filesystem").entries() {
            // A base, and the entry that is read from it.
            let starts: Vec<(String, &str)> = match key {
                // The system's own directories, which `host-read` lets through.
                ":minimal" => continue,
                ":root" => vec![("/".into(), ".")],
                ":slash_tmp" => vec![("/tmp".into(), ".")],
                ":tmpdir" => host.directory_in("TMPDIR").map(|directory| (directory, ".")).into_iter().collect(),
                ":workspace_roots" | ":project_roots" => roots.iter().map(|root| (root.clone(), ".")).collect(),
                _ if key.starts_with(['/', '~']) => vec![("/".into(), key)],
                _ => {
                    claims.skip(&setting, "no rule corresponds to it");
                    continue;
                }
            };
            for (base, written) in starts {
                if !setting.value.is_object() {
                    self.add_entry(written, &base, &setting, host, claims);
                } else if let Some(base) = claims.keep(&setting, host.absolute(written, &base)) {
                    for (written, entry) in setting.entries() {
                        self.add_entry(written, &base, &entry, host, claims);
                    }
                }
            }
        }
    }

    fn add_entry(&mut self, written: &str, base: &str, entry: &Setting<'_>, host: &Host, claims: &mut Claims) {
        let mode = match entry.text() {
            Ok("read") => Mode::Read,
            Ok("write") => Mode::Write,
            Ok("deny" | "none") => Mode::Deny,
            _ => return claims.skip(entry, "it is none of \"read\", \"write\" and \"deny\""),
        };
        self.add(written, base, mode, entry, host, claims);
    }

    /// Adds the paths that the administrator hides, in which no entry of the user's counts.
    pub fn add_required(&mut self, list: &Setting<'_>, host: &Host, claims: &mut Claims) {
        let mut required = Self::default();
        required.add_list(list, "/etc/codex", Mode::Deny, host, claims);
        self.0.retain(|(place, _)| {
            let is_hidden = required.0.iter().any(|(hidden, _)| hidden.covers(place));
            if is_hidden {
                claims.skip(&place.origin, "the administrator's requirements override it");
            }
            !is_hidden
        });
        self.0.extend(required.0);
    }

    pub fn add_list(&mut self, list: &Setting<'_>, base: &str, mode: Mode, host: &Host, claims: &mut Claims) {
        for item in claims.items(list) {
            if let Some(written) = claims.keep(&item, item.text()) {
                self.add(written, base, mode, &item, host, claims);
            }
        }
    }

    fn add(&mut self, written: &str, base: &str, mode: Mode, setting: &Setting<'_>, host: &Host, claims: &mut Claims) {
        let places =
            host.absolute(written, base).and_then(|path| Place::of_entry(written, &path, &setting.to_string()));
        let mut places = claims.keep(setting, places).unwrap_or_default();
        if mode != Mode::Deny && places.iter().any(|place| place.is_glob) {
            return claims.skip(setting, "Codex takes a glob only to deny");
        } else if mode == Mode::Write {
            places = claims.existing(places, host);
        }
        self.0.extend(places.into_iter().map(|place| (place, mode)));
    }

    pub fn claim(mut self, host: &Host, claims: &mut Claims) {
        self.protect();
        claims.write.is_closed = true;
        claims.read.is_closed = true;
        for (place, mode) in &self.0 {
            if self.0.iter().any(|(other, stronger)| stronger > mode && other.is_same(place)) {
                claims.skip(&place.origin, "another setting overrides it");
                continue;
            }
            let lies_in = |wanted: Mode| self.0.iter().any(|(wide, mode)| *mode == wanted && wide.covers(place));
            if *mode == Mode::Write {
                claims.write.allowed.push(place.clone());
            } else if lies_in(Mode::Write) && !place.is_glob {
                claims.write.denied.push(place.clone());
            }
            match mode {
                Mode::Deny if place.is_root() => {}
                Mode::Deny => claims.read.denied.push(place.clone()),
                _ if place.is_root() => claims.read.is_closed = false,
                Mode::Write if !lies_in(Mode::Deny) => {}
                _ if host.exists(&place.path) => claims.read.allowed.push(place.clone()),
                _ => {}
            }
        }
    }

    fn protect(&mut self) {
        let mut protected: Vec<Place> = Vec::new();
        for (root, _) in self.0.iter().filter(|(root, mode)| *mode == Mode::Write && !root.is_root()) {
            let paths = PROTECTED.map(|name| path::join(&root.path, name));
            protected.extend(paths.iter().filter_map(|path| Place::named(path, "always protected").ok()));
        }
        protected.retain(|place| !self.0.iter().any(|(named, _)| named.is_same(place)));
        self.0.extend(protected.into_iter().map(|place| (place, Mode::Read)));
    }
}
