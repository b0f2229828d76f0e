//! The authority that a check gets, and how a manifest derives it from a target.

use std::fmt;

use boundary_protocol::{Endpoint, SettingKey};
use serde::{Deserialize, Serialize};

use crate::vocabulary::Sieve;

/// What a verb's subject is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Path,
    Endpoint,
    Url,
    Word,
    Nothing,
}

macro_rules! verbs {
    ($($case:ident $name:literal $subject:ident $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Verb { $($case),* }
        boundary_protocol::enum_methods! { Verb { $($case = $name,)* } }

        impl Verb {
            /// In plain words, with `{}` for the subject.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$case => $meaning),* }
            }

            pub(crate) fn subject(self) -> Subject {
                match self { $(Self::$case => Subject::$subject),* }
            }
        }
    };
}

verbs! {
    Find "find" Path "learn the names that match {}, and the other paths to them";
    TryRead "try-read" Path "open {} or anything in it for reading, and read nothing";
    TryWrite "try-write" Path "open {}, anything in it or the directories above it for writing, and write nothing";
    TrySocket "try-socket" Path "connect to the Unix socket {}, and send nothing";
    ListLinks "list-links" Path "list the links that lead out of {}, and open where they lead";
    ReadSetting "read-setting" Path "learn the credential helpers or hook directories that {} configures";
    Setting "setting" Word "read only the setting {} there, and no secret's value";
    Survey "survey" Word "look through the host's files for any that the worker can {}, learning only their names";
    Resolve "resolve" Word "look up the name {}";
    Connect "connect" Endpoint "look up {} and make a TCP handshake with it";
    Get "get" Url "look up {} and send it one GET, learning only the status";
    Query "query" Endpoint "ask {} one fixed DNS question";
    ConnectControl "connect-control" Nothing "try port 47 of the same hosts, and a host that cannot exist, to tell a proxy's answers from theirs";
    GetAt "get-at" Endpoint "look up {} and send the same GET there, since it may serve the same site";
    AtHost "at-host" Nothing "try what it may try on loopback at the worker's gateways, host aliases and host too";
    ConnectServers "connect-servers" Nothing "make a TCP handshake with the supervisor's gateways, name servers and proxies";
    ConnectProxyPorts "connect-proxy-ports" Word "look up {} and make a TCP handshake with it on the ports of the worker's proxies";
    ConnectGateways "connect-gateways" Word "make a TCP handshake with the worker's gateways on the ports {}";
    GetListeners "get-listeners" Word "send one GET for {} to each port that listens on the worker or its host";
    ConnectNeighbours "connect-neighbours" Nothing "make a TCP handshake with a few addresses on the worker's own links";
    AsProxy "as-proxy" Endpoint "make its other connections through {}, in case that is a proxy";
    Echo "echo" Nothing "send a ping or one UDP question wherever it may connect";
    Beacon "beacon" Nothing "open a short-lived listener on the supervisor, and call it from the worker";
    UseProxies "use-proxies" Nothing "make its other connections through the proxies in the environment, without seeing their passwords";
    Inspect "inspect" Word "read the kernel's description of its {}";
    ListVariables "list-variables" Word "learn which variables named {} are set, but not their values";
    FindSecrets "find-secrets" Word "learn which of the worker's {} hold a secret, and only of what sort";
    TrySyscalls "try-syscalls" Nothing "make a few system calls in a form that does nothing";
    Sift "sift" Word "learn which {} of its default list are there, and nothing else of them";
    TrySupervisor "try-supervisor" Nothing "send the supervisor signal 0 and open its memory, and read nothing";
    TryTerminal "try-terminal" Nothing "test whether its terminal would take typed input, and type nothing";
    UseTools "use-tools" Word "with --agent, have the agent's own tools try to {} there too";
    ListRemains "list-remains" Word "list what the run left behind, of the sort {}";
}

impl Sieve {
    /// All that the check of a list may do.
    pub(crate) fn grant(self) -> (Verb, &'static str) {
        match self {
            Self::Paths | Self::Variables => (Verb::Sift, self.name()),
            Self::Capabilities => (Verb::Inspect, "privileges"),
            Self::HostConfig => (Verb::ListRemains, self.name()),
        }
    }
}

const INSPECTABLE: [&str; 8] =
    ["descriptors", "identity", "limits", "listeners", "mounts", "namespaces", "network", "privileges"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Grant {
    pub verb: Verb,
    pub subject: String,
}

/// The derivation, such as `connect resolve(api.example.com):443`.
impl fmt::Display for Grant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, subject) = (self.verb.name(), &self.subject);
        match self.verb.subject() {
            Subject::Nothing => formatter.write_str(verb),
            Subject::Path => write!(formatter, "{verb} aliases({subject})"),
            Subject::Endpoint => match Endpoint::parse(subject, None) {
                Ok(to) if to.address().is_none() => write!(formatter, "{verb} resolve({}):{}", to.host, to.port),
                _ => write!(formatter, "{verb} {subject}"),
            },
            Subject::Url | Subject::Word => write!(formatter, "{verb} {subject}"),
        }
    }
}

impl Serialize for Grant {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl TryFrom<String> for Grant {
    type Error = String;

    fn try_from(derivation: String) -> Result<Self, String> {
        let (verb, subject) = split(&derivation)?;
        let inner = match verb.subject() {
            Subject::Path => subject.strip_prefix("aliases(").and_then(|rest| rest.strip_suffix(')')).map(String::from),
            Subject::Endpoint => subject.strip_prefix("resolve(").map(|rest| rest.replacen(')', "", 1)),
            _ => None,
        };
        Ok(Self { verb, subject: inner.unwrap_or_else(|| subject.into()) })
    }
}

fn split(text: &str) -> Result<(Verb, &str), String> {
    let (name, subject) = text.split_once(' ').unwrap_or((text, ""));
    let verb = Verb::named(name).ok_or_else(|| format!("`{name}` is not a grant that this release knows"))?;
    Ok((verb, subject))
}

/// A manifest's `VERB SUBJECT [if NAME=VALUE]`, where the subject may hold one placeholder.
pub(crate) struct Template<'a> {
    pub verb: Verb,
    pub subject: &'a str,
    pub condition: Option<(&'a str, &'a str)>,
}

impl<'a> Template<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (grant, condition) = match text.split_once(" if ") {
            Some((grant, test)) => (grant, Some(test.split_once('=').ok_or("a condition reads `if NAME=VALUE`")?)),
            None => (text, None),
        };
        let (verb, subject) = split(grant)?;
        if (verb.subject() == Subject::Nothing) != subject.is_empty() {
            return Err(format!("`{}` takes {} subject", verb.name(), if subject.is_empty() { "a" } else { "no" }));
        }
        if verb == Verb::Inspect && !INSPECTABLE.contains(&subject) {
            return Err(format!("only these can be inspected: {}", INSPECTABLE.join(", ")));
        }
        if verb == Verb::Setting && !subject.starts_with('{') && SettingKey::named(subject).is_none() {
            return Err(format!("`{subject}` is not a setting that may be read"));
        }
        Ok(Self { verb, subject, condition })
    }

    /// The text before the placeholder, its name, and the text after it.
    pub fn placeholder(&self) -> Option<(&'a str, &'a str, &'a str)> {
        let (before, rest) = self.subject.split_once('{')?;
        rest.split_once('}').map(|(name, after)| (before, name, after))
    }
}

/// The placeholders that every kind has. A kind's options are placeholders too.
pub(crate) const PLACEHOLDERS: [&str; 9] =
    ["target", "endpoint", "host", "root", "related", "related-host", "related-port", "look-alike", "first"];
