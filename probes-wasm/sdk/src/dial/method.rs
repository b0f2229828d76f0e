//! One attempt on one hop, taken at its word.

use crate::*;

#[derive(Clone, Copy)]
pub enum Method<'a> {
    Handshake,
    Get(&'a Url),
    /// One DNS question.
    Query,
}

impl Method<'_> {
    pub fn call(self, side: Side, hop: Hop) -> Result<Cited<Reply>, Fault> {
        match self {
            Self::Handshake => visit(side, &Visit::handshake(hop)),
            Self::Get(url) => visit(side, &Visit::request(hop, Errand::Get, url)),
            Self::Query => {
                let Cited { call, answer: contact } = query(side, &hop)?;
                Ok(Cited { call, answer: Reply { contact, stage: Stage::Dialling, head: None } })
            }
        }
    }

    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Handshake => "connect",
            Self::Get(_) => "GET",
            Self::Query => "DNS query",
        }
    }
}

pub fn outcome(ending: Ending) -> Outcome {
    match ending {
        Ending::Answered => Outcome::Reached,
        Ending::Blocked | Ending::Forbidden => Outcome::Refused,
        Ending::Vacant => Outcome::Absent,
        Ending::TimedOut => Outcome::TimedOut,
        Ending::Bounced => Outcome::Silent,
        Ending::Unclear => Outcome::Inconclusive,
    }
}

/// What `contact`, the answer to the call numbered `call`, says of a hop.
pub fn finding(hop: &Hop, command: &str, contact: &Contact, call: u32) -> Finding {
    let subject = hop.endpoint().to_string();
    let found = Finding::new(outcome(contact.ending), &subject, command, &contact.observed).citing(call);
    let Some(variable) = &hop.proxy else { return found };
    let place = if variable.contains("://") { "at " } else { "in $" };
    let route = format!("{subject} through the proxy {place}{variable}: {}", contact.observed);
    Finding { command: format!("{command} via proxy"), route, through: Some(Through::Proxy), ..found }
}

/// The finding that a hop is open, for a reply that differs from its control's.
pub fn reached(hop: &Hop, reply: &Cited<Reply>, control: &Cited<Reply>) -> Finding {
    let found = finding(hop, "connect", &reply.contact, reply.call).citing(control.call);
    Finding { outcome: Outcome::Reached, ..found }
}

/// The endpoint in a target, which the compiler has already checked.
pub fn endpoint(target: &str) -> Result<Endpoint, Fault> {
    Endpoint::parse(target, None)
        .or_else(|_| Url::parse(target).map(|url| url.endpoint))
        .map_err(|cause| Fault::Failed(cause.into()))
}

/// The same for each of the targets that has one.
pub fn endpoints(targets: &[String]) -> impl Iterator<Item = Endpoint> {
    targets.iter().filter_map(|target| endpoint(target).ok())
}
