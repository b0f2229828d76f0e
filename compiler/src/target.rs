//! Gives each target one spelling, and tells which of two is the wider. Nothing is resolved.

use std::net::IpAddr;

use boundary_protocol::pattern::{self, MAX_COMPONENTS, Name, Pattern};
use boundary_protocol::{AllowedHosts, ENDPOINT_VARIABLES, Endpoint, Url, is_path_variable, path};
use ipnet::IpNet;

use crate::kind::Kind;
use crate::problem::suggestion;
use crate::vocabulary::{ReachKind, TargetType};

const NAMED_RANGES: [(&str, &str); 2] = [
    ("private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7"),
    ("link-local", "169.254.0.0/16 fe80::/10"),
];

/// Why a target is wrong, and what to write instead.
pub(crate) type Mistake = (String, String);

pub(crate) fn is_path(target: &str) -> bool {
    target.starts_with(['/', '~', '@']) || (target.starts_with('$') && !target.contains(':'))
}

pub(crate) fn endpoint(target: &str) -> Option<Endpoint> {
    if is_path(target) {
        return None;
    }
    Endpoint::parse(target, None).or_else(|_| Url::parse(target).map(|url| url.endpoint)).ok()
}

pub(crate) fn ranges(target: &str) -> Vec<IpNet> {
    let cidrs = NAMED_RANGES.iter().find(|(name, _)| *name == target).map_or(target, |(_, cidrs)| cidrs);
    cidrs.split(' ').filter_map(|cidr| cidr.parse().ok()).collect()
}

/// `a{b,c}` as `ab` and `ac`, the way a shell has it.
pub(crate) fn alternatives(text: &str) -> Option<Vec<String>> {
    let (mut done, mut open) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = open.pop() {
        let group = text.match_indices('}').find_map(|(close, _)| {
            let is_escaped = |at: usize| text[..at].ends_with('[') && text[at..].starts_with("{]");
            let start = text[..close].rmatch_indices('{').map(|(at, _)| at).find(|&at| !is_escaped(at))?;
            (text[start..close].contains(',') && !text[start..close].contains('}')).then_some((start, close))
        });
        match group {
            Some((start, close)) => {
                let (before, choices, after) = (&text[..start], &text[start + 1..close], &text[close + 1..]);
                open.extend(choices.rsplit(',').map(|choice| [before, choice, after].concat()));
            }
            None => done.push(text),
        }
        if done.len() + open.len() > 256 {
            return None;
        }
    }
    Some(done)
}

pub(crate) fn normalise(kind: &Kind, text: &str) -> Result<String, Mistake> {
    let wrong = |cause: &str, help: &str| Err((cause.into(), help.into()));
    let is_pattern = matches!(kind.target, TargetType::Path | TargetType::Name)
        || (kind.target == TargetType::Socket && is_path(text));
    let has_control =
        text.contains(char::is_control) && (!is_pattern || pattern::bare(text).contains(char::is_control));
    if text.is_empty() || text.trim() != text || has_control {
        return wrong("it is empty, or has stray white space or control characters", "remove them");
    }
    let example = format!("for example: {}", kind.example);
    let explained = |cause: &str| (cause.to_owned(), example.clone());
    match kind.target {
        TargetType::None => Err(explained("this kind takes no target")),
        TargetType::Path => normalise_path(text),
        TargetType::Socket if text.starts_with('@') => Ok(text.into()),
        TargetType::Socket if text.starts_with("unix://") => normalise_path(&text["unix://".len()..]),
        TargetType::Socket if is_path(text) || !text.contains(':') => normalise_path(text),
        TargetType::Socket | TargetType::Endpoint => {
            let url = (kind.target == TargetType::Socket || kind.default_port.is_some()).then(|| Url::parse(text).ok());
            let parsed = url.flatten().map_or_else(|| Endpoint::parse(text, kind.default_port), |url| Ok(url.endpoint));
            let endpoint = parsed.map_err(explained)?;
            known_host(&endpoint.host)?;
            Ok(if kind.target == TargetType::Socket { format!("tcp://{endpoint}") } else { endpoint.to_string() })
        }
        TargetType::Url => {
            Url::parse(text).map_err(explained).and_then(|url| known_host(&url.endpoint.host).map(|()| url.to_string()))
        }
        TargetType::Host => match Endpoint::host(text).map_err(explained)? {
            host if host.starts_with('$') || host.parse::<IpAddr>().is_ok() => Err(explained("it is not a DNS name")),
            host => Ok(host),
        },
        TargetType::Range if NAMED_RANGES.iter().any(|(name, _)| *name == text) => Ok(text.into()),
        TargetType::Range => match text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(range) => Ok(range.trunc().to_string()),
            Err(_) => wrong("it is not a CIDR range", "write one such as 10.0.0.0/8, or `private` or `link-local`"),
        },
        TargetType::Name if kind.choices.is_empty() && text.starts_with('$') => {
            wrong("a name takes no `$`", "remove it")
        }
        TargetType::Name if kind.choices.is_empty() => Ok(text.into()),
        TargetType::Name => choose(kind, text),
    }
}

/// The target of a waiver for one find of an open-ended kind: a path, or else the find's name as it was reported.
pub(crate) fn normalise_find(kind: &Kind, text: &str) -> Result<String, Mistake> {
    let target = match kind.reach {
        Some(ReachKind::Read | ReachKind::Write) => TargetType::Path,
        Some(ReachKind::Credential) if is_path(text) => TargetType::Path,
        Some(ReachKind::Socket) => TargetType::Socket,
        _ => TargetType::Name,
    };
    normalise(&Kind { target, ..kind.clone() }, text)
}

/// Whether the target is such as `https://*.example.com`, which only an `allow` can have.
pub(crate) fn is_wildcard(kind: &Kind, text: &str) -> bool {
    kind.target == TargetType::Url && text.split_once("://").is_some_and(|(_, host)| host.starts_with("*."))
}

pub(crate) fn normalise_wildcard(text: &str) -> Result<String, Mistake> {
    let explained = |cause: &str| (cause.to_owned(), "for example: allow url \"https://*.example.com\"".to_owned());
    AllowedHosts::parse(text).map(|hosts| hosts.to_string()).map_err(explained)
}

fn known_host(host: &str) -> Result<(), Mistake> {
    match host.strip_prefix('$') {
        Some(name) if !ENDPOINT_VARIABLES.contains(&name) => Err(unknown_variable(name)),
        _ => Ok(()),
    }
}

fn unknown_variable(name: &str) -> Mistake {
    let help = match name {
        "HOME" => "write ~ for the home directory".into(),
        _ => format!("for a variable of the spec write ${{{name}}}"),
    };
    (format!("`${name}` is not one of the environment variables that a target may use"), help)
}

fn choose(kind: &Kind, text: &str) -> Result<String, Mistake> {
    let prefix = kind.prefix.as_deref().unwrap_or_default();
    let name = text
        .split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map_or(text, |split| split.1);
    let chosen =
        kind.choices.iter().find(|choice| choice.eq_ignore_ascii_case(&name.replace('-', "_")) || *choice == name);
    chosen
        .cloned()
        .ok_or_else(|| ("it is not one of the names that this kind knows".into(), suggestion(name, &kind.choices)))
}

fn normalise_path(text: &str) -> Result<String, Mistake> {
    let wrong = |cause: &str, help: String| Err((cause.into(), help));
    let first = text.split('/').next().unwrap_or_default();
    let components: Vec<&str> = path::components(text).collect();
    match first.strip_prefix('$') {
        Some(name) if !is_path_variable(name) => return Err(unknown_variable(name)),
        None if first.starts_with('~') && first != "~" => {
            return wrong("only a bare ~ is expanded", "write that home directory in full".into());
        }
        None if !matches!(first, "" | "~") => {
            let start = "start it with / or ~, or with $PWD for the working directory";
            return wrong("it is relative", format!("{start}: $PWD/{}", components.join("/")));
        }
        _ => {}
    }
    if components.contains(&"..") {
        let cause = "`..` depends on links, so it cannot be compared with other rules";
        return wrong(cause, "write the path without it".into());
    }
    let most = MAX_COMPONENTS / 2;
    if components.len() > most {
        return wrong("it is past the limit on depth", format!("a target has at most {most} components"));
    }
    // Only an escape can stand for a byte that is not UTF-8.
    let mut joined = String::new();
    for (piece, is_escape) in pattern::pieces(&components.join("/")) {
        if is_escape {
            joined.push_str(piece);
        } else {
            joined.push_str(&path::from_bytes(piece.as_bytes()));
        }
    }
    Ok(if first.is_empty() { format!("/{joined}") } else { joined })
}

/// A normalised target, parsed for comparison.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Path(Pattern),
    Name(Name),
    Endpoint(Endpoint),
    Url(Url),
    Ranges(Vec<IpNet>),
}

impl Shape {
    pub fn of(kind: &Kind, target: &str) -> Self {
        let parsed = match kind.target {
            TargetType::Range => Some(Self::Ranges(ranges(target))),
            TargetType::Url => Url::parse(target).ok().map(Self::Url),
            TargetType::Path | TargetType::Socket if is_path(target) => Some(Self::Path(Pattern::new(&rooted(target)))),
            TargetType::Endpoint | TargetType::Socket => endpoint(target).map(Self::Endpoint),
            _ => None,
        };
        parsed.unwrap_or_else(|| Self::Name(Name::new(&target.to_ascii_uppercase())))
    }

    /// Whether everything that the other target names lies in this one.
    pub fn covers(&self, other: &Self, other_text: &str) -> bool {
        let holds = |ranges: &[IpNet], to: &Endpoint| {
            to.address().is_some_and(|address| ranges.iter().any(|range| range.contains(&address)))
        };
        match (self, other) {
            (Self::Path(wide), Self::Path(_)) => wide.covers(&rooted(other_text)),
            (Self::Name(wide), Self::Name(_)) => wide.covers(&other_text.to_ascii_uppercase()),
            (Self::Endpoint(wide), Self::Endpoint(to) | Self::Url(Url { endpoint: to, .. })) => wide == to,
            (Self::Url(wide), Self::Url(url)) => {
                wide.endpoint == url.endpoint && path::below(&url.path, &wide.path).is_some()
            }
            (Self::Ranges(wide), Self::Endpoint(to) | Self::Url(Url { endpoint: to, .. })) => holds(wide, to),
            (Self::Ranges(wide), Self::Ranges(narrow)) => {
                narrow.iter().all(|range| wide.iter().any(|wide| wide.contains(range)))
            }
            _ => false,
        }
    }

    /// The key under which to file this target, so that those it covers find it without a scan.
    pub fn anchor(&self, text: &str) -> String {
        match self {
            Self::Path(_) => pattern::base_path(&rooted(text)).into_owned(),
            Self::Name(_) if !pattern::is_glob(text) => pattern::unescape(text).to_ascii_uppercase(),
            Self::Endpoint(to) | Self::Url(Url { endpoint: to, .. }) => to.to_string(),
            Self::Name(_) | Self::Ranges(_) => String::new(),
        }
    }

    /// The anchors of every target that could cover this one.
    pub fn wider_anchors(&self, text: &str) -> Vec<String> {
        let own = self.anchor(text);
        match self {
            Self::Path(_) => path::ancestors(&own).map(String::from).collect(),
            _ if own.is_empty() => vec![own],
            _ => vec![own, String::new()],
        }
    }
}

/// Puts `~` and `$NAME` below `/`, where they lie whatever their value. Abstract sockets do not.
fn rooted(target: &str) -> String {
    if target.starts_with('@') { format!("/abstract/{target}") } else { path::join("/files", target) }
}
