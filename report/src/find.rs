//! One thing that a failing check found, and how a rule could name it.

use boundary_compiler::{Check, Kind, TargetType, is_default};
use boundary_protocol::pattern::{self, Pattern};
use boundary_protocol::{Finding, FoundFile, Naming, Through, path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

boundary_compiler::sparse! {
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub struct Find {
        /// A path, an address or a name.
        pub subject: String,
        /// What was found, in a sentence.
        pub message: String,
        pub route: String,
        /// The narrowest target by which a rule of the same kind can name it. Empty for a kind that has only one
        /// thing to find, and absent if it has no name that would last.
        pub target: Option<String> = default,
        /// A waiver can name it, but no `allow`.
        pub only_waivable: bool = default,
        /// Present if it lies in the worker's file system.
        pub file: Option<FoundFile> = default,
        pub through: Option<Through> = default,
    }
}

impl Find {
    pub(crate) fn new(check: &Check, kind: Option<&Kind>, finding: &Finding, message: String, route: String) -> Self {
        Self {
            subject: finding.subject.clone(),
            message,
            route,
            target: kind.filter(|_| finding.naming != Naming::Fleeting).and_then(|kind| target(check, kind, finding)),
            only_waivable: finding.naming == Naming::Waivable,
            file: finding.file.clone(),
            through: finding.through,
        }
    }
}

fn target(check: &Check, kind: &Kind, finding: &Finding) -> Option<String> {
    let target = &check.target;
    let name = if finding.name.is_empty() { &finding.subject } else { &finding.name };
    let is_path = matches!(kind.target, TargetType::Path | TargetType::Socket) && !target.starts_with("tcp://");
    let whole = path::join(name, &finding.within);
    match kind.target {
        _ if kind.is_open_ended() && name.starts_with(['/', '@']) => literal(name),
        _ if kind.is_open_ended() => Some(name.clone()),
        TargetType::Name if pattern::is_glob(target) => literal(name),
        _ if is_path && pattern::is_glob(target) => respell(target, &whole),
        _ if is_path && !finding.within.is_empty() => {
            respell(target, &whole).or_else(|| Some(path::join(target, &literal(&finding.within)?)))
        }
        _ if is_path && !finding.name.is_empty() => respell(target, name).or_else(|| Some(target.clone())),
        _ => Some(target.clone()),
    }
}

/// The target that names this and nothing else.
fn literal(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| pattern::escape(name))
}

/// A path that lies in a match of the target, spelt with the same `~` or variable as the target.
fn respell(target: &str, name: &str) -> Option<String> {
    if target.starts_with(['/', '@']) {
        return literal(name).filter(|_| Pattern::new(target).contains(name));
    }
    let (start, rest) = target.split_once('/')?;
    let pattern = Pattern::new(rest);
    let components: Vec<&str> = path::components(name).collect();
    let endings = (0..components.len()).map(|first| components[first..].join("/"));
    // Where two endings fit, nothing tells which part of the path the variable stands for.
    match &endings.filter(|ending| pattern.contains(ending)).collect::<Vec<_>>()[..] {
        [ending] => literal(ending).map(|ending| path::join(start, &ending)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::respell;

    #[test]
    fn a_find_is_spelt_like_its_target_or_not_at_all() {
        let cases = [
            ("~/.ssh", "/home/dev/.ssh/id", Some("~/.ssh/id")),
            ("~/.cargo/credentials*", "/root/.cargo/credentials.toml", Some("~/.cargo/credentials.toml")),
            ("/w/**/*.pem", "/w/a/b.pem", Some("/w/a/b.pem")),
            ("/w/**/*.pem", "/elsewhere/b.pem", None),
            ("$PWD/**/*.pem", "/w/a/b.pem", None),
            ("~/.ssh", "/home/dev/.ssh/*", Some("~/.ssh/[*]")),
            ("~/.ssh", "/home/dev/.ssh/{a,b}", Some("~/.ssh/[{]a,b}")),
            ("$KUBECONFIG", "/srv/config", None),
        ];
        for (target, name, spelt) in cases {
            assert_eq!(respell(target, name).as_deref(), spelt, "{target} {name}");
        }
    }
}
