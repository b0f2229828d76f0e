//! What sandbox-runtime makes of its lists on Linux. Claude Code hands its own settings to the same code.

use boundary_protocol::path;

use super::protected::Protection;
use crate::import::{Claims, Host, Place, Setting, is_variable};

/// Writable without being listed, where they exist.
const OWN_DIRECTORY: &str = "/tmp/claude";
const IN_HOME: [&str; 2] = [".npm/_logs", ".claude/debug"];

#[derive(Default)]
pub struct Policy {
    pub deny_read: Vec<Place>,
    pub allow_read: Vec<Place>,
    pub allow_write: Vec<Place>,
    pub deny_write: Vec<Place>,
    /// Writable directories that the tool makes when it starts.
    pub made_at_start: Vec<Place>,
}

impl Policy {
    /// Claims the lists alone, for a sandbox in which an unlisted path can be written.
    pub fn claim_lists(mut self, host: &Host, claims: &mut Claims) {
        self.drop_write_globs(claims);
        self.allow_read = claims.existing(self.allow_read, host);
        self.allow_write = claims.existing(self.allow_write, host);
        self.allow_write.append(&mut self.made_at_start);
        self.claim_reads(claims);
        self.claim_writes(claims);
    }

    /// Also claims that nothing else can be written, nor anything that is always protected.
    pub fn claim_allow_only(mut self, protection: &Protection, host: &Host, claims: &mut Claims) {
        self.add_unlisted_writes(host);
        self.protect(&protection.paths(host), claims);
        claims.write.is_closed = true;
        self.claim_lists(host, claims);
    }

    /// Denies writing to those of the paths that would otherwise be writable.
    pub fn protect(&mut self, paths: &[String], claims: &mut Claims) {
        let origin = "always protected";
        for path in paths {
            let Some(place) = claims.keep(path, Place::named(path, origin)) else { continue };
            if self.allow_write.iter().any(|allowed| allowed.covers(&place) || place.covers(allowed)) {
                self.deny_write.push(place);
            }
        }
    }

    fn add_unlisted_writes(&mut self, host: &Host) {
        let named = |path: &str| Place::named(path, "always writable").ok();
        let in_home = IN_HOME.iter().filter_map(|name| named(&path::join(&host.home, name)));
        let mut places: Vec<Place> = in_home.filter(|place| !self.hides(place)).collect();
        places.extend(named(OWN_DIRECTORY));
        places.retain(|place| host.exists(&place.path));
        places.retain(|place| !self.deny_write.iter().any(|denied| denied.covers(place)));
        self.allow_write.extend(places);
    }

    fn hides(&self, place: &Place) -> bool {
        let is_reopened = |denied: &Place| self.allow_read.iter().any(|open| denied.covers(open) && open.covers(place));
        self.deny_read.iter().any(|denied| denied.covers(place) && !is_reopened(denied))
    }

    /// bubblewrap mounts paths, not patterns. A denial is claimed all the same, since its author relies on it.
    fn drop_write_globs(&mut self, claims: &mut Claims) {
        for place in self.allow_write.iter().filter(|place| place.is_glob) {
            claims.skip(&place.origin, "on Linux a glob grants no write");
        }
        self.allow_write.retain(|place| !place.is_glob);
        let writes = self.deny_write.iter().filter(|place| place.is_glob);
        for place in writes.chain(self.deny_read.iter().filter(|place| place.starts_at_root())) {
            claims.warnings.push(format!("{}: on Linux the glob {} protects nothing", place.origin, place.path));
        }
    }

    /// An allowed path reopens a denied one that it lies in or equals, and so does a writable path. It does not
    /// reopen a denied path below it.
    fn claim_reads(&self, claims: &mut Claims) {
        let is_in_denied = |place: &&Place| self.deny_read.iter().any(|denied| denied.covers(place));
        let writable = self.allow_write.iter().filter(is_in_denied);
        claims.read.allowed = self.allow_read.iter().chain(writable).cloned().collect();
        for place in &self.deny_read {
            if claims.read.allowed.iter().any(|allowed| allowed.is_same(place)) {
                claims.skip(&place.origin, "another setting overrides it");
            } else if place.is_root() {
                // /proc, /dev and /sys stay, which only `host-read` knows to leave out.
                claims.read.is_closed = true;
            } else {
                claims.read.denied.push(place.clone());
            }
        }
    }

    /// A denied path wins over every allowed one in it.
    fn claim_writes(self, claims: &mut Claims) {
        for place in self.allow_write {
            if self.deny_write.iter().any(|denied| denied.covers(&place)) {
                claims.skip(&place.origin, "another setting overrides it");
            } else {
                claims.write.allowed.push(place);
            }
        }
        let (roots, others): (Vec<Place>, Vec<Place>) = self.deny_write.into_iter().partition(Place::is_root);
        claims.write.is_closed |= !roots.is_empty();
        claims.write.denied = others;
    }

    /// Reads a `credentials` section. Relative paths start at `base`.
    pub fn add_credentials(&mut self, credentials: &Setting<'_>, base: &str, host: &Host, claims: &mut Claims) {
        claims.skip_all_but(credentials, &["files", "envVars"]);
        for file in claims.items(&credentials.get("files")) {
            if file.get("mode").is("deny") {
                self.deny_read.extend(places(&file.get("path"), base, host, claims));
            } else {
                claims.skip(&file, "a masked file still opens, and no rule reads what it holds");
            }
        }
        for variable in claims.items(&credentials.get("envVars")) {
            if let Some(name) = claims.keep(&variable, withheld_name(&variable)) {
                claims.variable("deny", name, &variable);
            }
        }
    }
}

/// `deny env` knows the stand-in for a whole value, so it tests a masked variable too.
fn withheld_name<'a>(variable: &Setting<'a>) -> Result<&'a str, &'static str> {
    let name = variable.get("name").text()?;
    let is_partly_masked = ["extract", "decode"].iter().any(|key| !variable.get(key).is_missing());
    if !is_variable(name) {
        Err("it names no variable")
    } else if is_partly_masked && !variable.get("mode").is("deny") {
        Err("only a part of its value is masked, and no rule reads a value")
    } else {
        Ok(name)
    }
}

/// The places of one entry: a path, a glob or `{"path": PATH, "literal": true}`.
pub fn places(entry: &Setting<'_>, base: &str, host: &Host, claims: &mut Claims) -> Vec<Place> {
    let origin = entry.to_string();
    let read = if entry.get("literal").is_on() {
        let absolute = entry.get("path").text().and_then(|text| host.absolute(text, base));
        absolute.and_then(|path| Place::named(&path, &origin)).map(|place| vec![place])
    } else {
        entry.text().and_then(|text| Place::of_entry(text, &host.absolute(text, base)?, &origin))
    };
    claims.keep(entry, read).unwrap_or_default()
}

/// The places of a list of entries.
pub fn listed(list: &Setting<'_>, base: &str, host: &Host, claims: &mut Claims) -> Vec<Place> {
    claims.items(list).iter().flat_map(|entry| places(entry, base, host, claims)).collect()
}

/// A seccomp filter blocks every Unix socket or none.
pub fn claim_sockets(are_allowed: bool, claims: &mut Claims) {
    if !are_allowed {
        claims.close_network(&["host-socket"], "allowAllUnixSockets is off");
    }
}
