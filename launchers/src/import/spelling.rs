//! Writes paths with `$PWD` and `~`, so that a spec serves in another checkout too.

use boundary_protocol::{path, pattern};

use super::host::Host;
use super::place::Place;

/// Directories, the narrowest first, and what stands for each.
pub struct Spelling<'a>(Vec<(&'a str, &'static str)>);

impl<'a> Spelling<'a> {
    /// A spec compares targets as they are written, so `$PWD` makes no exception to `~` or to `/home`. This is the
    /// shortest spelling that still writes the wider and the narrower place of each exception alike.
    pub fn keeping(exceptions: &[(&Place, &Place)], host: &'a Host<'_>) -> Self {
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

    pub fn of(&self, place: &Place) -> String {
        match self.root_of(place) {
            Some((directory, name)) => path::rebase(&place.target, &pattern::escape(directory), name),
            None => place.target.clone(),
        }
    }
}
