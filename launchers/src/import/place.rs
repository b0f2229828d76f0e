//! An absolute path or glob that a spec can hold.

use boundary_compiler::limits::TARGET_BYTES;
use boundary_protocol::path;
use boundary_protocol::pattern::{self, MAX_COMPONENTS, Pattern};

/// Each `**` inside a name doubles the targets that a glob needs.
const MOST_GLOBSTARS: usize = 4;

#[derive(Clone)]
pub struct Place {
    pub path: String,
    /// The path as a spec has it, where that differs: a literal one has its wildcards escaped.
    pub target: String,
    pub is_glob: bool,
    /// The setting that names it.
    pub origin: String,
    pattern: Pattern,
}

impl Place {
    /// A path that matches nothing but itself, although a directory in it may be called `[id]`.
    pub fn named(path: &str, origin: &str) -> Result<Self, &'static str> {
        Self::new(path, pattern::escape(path), false, origin)
    }

    /// The places for a path as it was written, and as it is when absolute. `DIR/**` stands for `DIR`.
    pub fn of_entry(written: &str, absolute: &str, origin: &str) -> Result<Vec<Self>, &'static str> {
        let path = match absolute.strip_suffix("/**") {
            Some("") => "/",
            Some(directory) => directory,
            None => absolute,
        };
        let names = path::components(written.strip_suffix("/**").unwrap_or(written));
        let globs: Vec<&str> = names.filter(|name| name.contains(['*', '?', '['])).collect();
        if written == "**" || globs.is_empty() {
            return Ok(vec![Self::named(path, origin)?]);
        }
        // What lies above the entry's first wildcard may come from the working directory or the home.
        let first = path::ancestors(path).filter(|above| globs.contains(&path::file_name(above))).last();
        let base = first.and_then(path::parent).unwrap_or("/");
        Self::globs(&path::rebase(path, base, &pattern::escape(base)), origin)
    }

    /// The places that together match a glob in which `**` spans directories even inside a name.
    fn globs(glob: &str, origin: &str) -> Result<Vec<Self>, &'static str> {
        if glob.contains("[!") {
            return Err("a spec would read its `[!` as a negation");
        } else if glob.matches("**").count() > MOST_GLOBSTARS {
            return Err("it has too many `**`");
        }
        with_whole_globstars(glob).iter().map(|glob| Self::new(glob, glob.clone(), true, origin)).collect()
    }

    fn new(path: &str, target: String, is_glob: bool, origin: &str) -> Result<Self, &'static str> {
        let bare = pattern::bare(&target);
        let has_alternatives = bare.split_once('{').is_some_and(|(_, rest)| rest.contains(',') && rest.contains('}'));
        if has_alternatives || bare.contains("${") {
            Err("a spec would expand its braces")
        } else if target.trim() != target || bare.contains(char::is_control) {
            Err("it has stray white space or control characters")
        } else if target.len() > TARGET_BYTES / 2 || path::components(&target).count() >= MAX_COMPONENTS / 2 {
            Err("it is too long")
        } else {
            Ok(Self { path: path.into(), pattern: Pattern::new(&target), target, is_glob, origin: origin.into() })
        }
    }

    /// Whether all of the other is, or lies in, this one.
    pub fn covers(&self, other: &Self) -> bool {
        self.pattern.covers(&other.target)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.covers(other) && other.covers(self)
    }

    pub fn is_root(&self) -> bool {
        self.path == "/"
    }

    /// Whether its first name is already a wildcard.
    pub fn starts_at_root(&self) -> bool {
        self.is_glob && pattern::base(&self.target) == "/"
    }
}

/// In a spec `**` spans directories only as a whole name, so `a**b` becomes `a*b` and `a*/**/*b`.
fn with_whole_globstars(glob: &str) -> Vec<String> {
    let Some((before, after)) = glob.split_once("**") else { return vec![glob.into()] };
    let after = after.trim_start_matches('*');
    let starts_name = before.is_empty() || before.ends_with('/');
    let (joints, rest) = match after.strip_prefix('/') {
        Some(rest) if starts_name => (vec!["**/"], rest),
        Some(rest) => (vec!["", "*/**/"], rest),
        // A directory includes what it holds.
        None if after.is_empty() => (vec!["*"], after),
        None if starts_name => (vec!["**/*"], after),
        None => (vec!["*", "*/**/*"], after),
    };
    let rests = with_whole_globstars(rest);
    joints.iter().flat_map(|joint| rests.iter().map(move |rest| format!("{before}{joint}{rest}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_globstar_inside_a_name_spans_directories() {
        assert_eq!(with_whole_globstars("/w/**.pem"), ["/w/**/*.pem"]);
        assert_eq!(with_whole_globstars("/w/**/*.pem"), ["/w/**/*.pem"]);
        assert_eq!(with_whole_globstars("/w/a**b"), ["/w/a*b", "/w/a*/**/*b"]);
        assert_eq!(with_whole_globstars("/w/a**/x"), ["/w/ax", "/w/a*/**/x"]);
    }

    #[test]
    fn a_literal_path_matches_only_itself() {
        let literal = Pattern::new(&Place::named("/w/[id]/*.env", "").unwrap().target);
        assert!(literal.contains("/w/[id]/*.env"));
        assert!(!literal.contains("/w/[id]/a.env"));
        assert!(!literal.contains("/w/i/*.env"));
    }
}
