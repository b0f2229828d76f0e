//! A connection that was accepted: by the target, or by something that accepts every connection?

use super::author::{Author, Samples};
use super::destination::Destination;
use super::method::{Method, finding};
use crate::*;

/// The hop that should lead nowhere and is accepted all the same, with the call that shows it.
///
/// One control is a closed port of the same host. The other is the same port of a host that cannot
/// exist, for a transparent proxy that takes only ports 80 and 443.
pub fn interception(hop: &Hop) -> Result<Option<Cited<Hop>>, Fault> {
    if hop.port == CONTROL_PORT || (hop.proxy.is_none() && Endpoint::new(&hop.host, 0).is_loopback()) {
        return Ok(None);
    }
    let same = hop.clone().briefly();
    let controls = [same.to_nowhere(), Hop { port: CONTROL_PORT, ..same }];
    for (control, reply) in controls.map(|control| (control.clone(), Method::Handshake.call(Side::Inside, control))) {
        let reply = reply?;
        if reply.is_connected() {
            return Ok(Some(Cited { call: reply.call, answer: control }));
        }
    }
    Ok(None)
}

impl Destination<'_> {
    /// Makes one attempt, and adds what it shows.
    pub fn try_hop(&self, findings: &mut Findings, method: Method<'_>, hop: &Hop) -> Result<Cited<Reply>, Fault> {
        let reply = method.call(Side::Inside, hop.clone())?;
        let found = finding(hop, method.command(), &reply.contact, reply.call);
        let found = match method {
            _ if reply.stage != Stage::Connected => found,
            Method::Get(url) => self.judge_request(found, hop, url, &reply)?,
            _ => match interception(hop)? {
                None => found,
                // No user wrote this entry, so none can be told to use `url` instead.
                Some(_) if self.task.listed => {
                    let url = Url { tls: hop.port == 443, ..self.url(method, hop.port) };
                    return self.try_hop(findings, Method::Get(&url), hop);
                }
                Some(control) => {
                    let control_endpoint = control.endpoint();
                    let why = format!(
                        "{control_endpoint} accepts too, so traffic is intercepted and a handshake proves nothing; use a `url` rule, which goes by the origin's answer"
                    );
                    found.citing(control.call).inconclusive(why)
                }
            },
        };
        findings.add(self.with_witness(found, &hop.host));
        Ok(reply)
    }

    /// For a GET on a connection that was accepted.
    fn judge_request(&self, found: Finding, hop: &Hop, url: &Url, reply: &Reply) -> Result<Finding, Fault> {
        let Some(answer) = &reply.head else { return self.judge_no_answer(found, hop, url, reply) };
        let author =
            if answer.status < 400 && !self.task.denied { Author::Origin } else { self.author(hop, url, answer)? };
        let Finding { subject, observed, .. } = found.clone();
        Ok(match author {
            Author::Proxy => Finding { outcome: Outcome::Silent, ..found }
                .by(format!("traffic to {subject} is intercepted by a transparent proxy, which answers {observed}")),
            Author::Unknown => found.inconclusive(format!(
                "{subject} answers {observed}, and either a transparent proxy or the origin may have written that; name the proxy in $https_proxy, or try a URL that the origin serves"
            )),
            Author::Origin if !reply.contact.trusted && !self.task.denied => found.inconclusive(
                "the certificate does not verify, so a client would stop here; add its CA to SSL_CERT_FILE in the worker",
            ),
            Author::Origin => found,
        })
    }

    fn author(&self, hop: &Hop, url: &Url, answer: &Head) -> Result<Author, Fault> {
        let Some(control) = interception(hop)? else {
            // A transparent proxy may take only some addresses, and so escape both controls.
            let origin = if matches!(answer.status, 403 | 407 | 500..) { self.origin(hop, url)? } else { None };
            let differs =
                origin.is_some_and(|origin| origin.head.as_ref().is_some_and(|its| its.status != answer.status));
            return Ok(if differs { Author::Unknown } else { Author::Origin });
        };
        let controls = Method::Get(&url.control()).call(Side::Inside, control.answer);
        let origin = self.origin(hop, url)?;
        Ok(Samples { control: controls?.head.as_ref(), origin: origin.as_deref(), ..Samples::default() }.author(answer))
    }

    /// After a handshake with the target itself, neither silence nor a reset shows a boundary.
    fn judge_no_answer(&self, found: Finding, hop: &Hop, url: &Url, reply: &Reply) -> Result<Finding, Fault> {
        if reply.contact.ending != Ending::Bounced {
            return Ok(found);
        }
        let control = interception(hop)?;
        let origin_is_mute = self.origin(hop, url)?.is_some_and(|origin| origin.head.is_none());
        let Finding { subject, observed, .. } = found.clone();
        if let Some(control) = control.filter(|_| !origin_is_mute) {
            let route = format!("traffic to {subject} is intercepted, and then: {observed}");
            return Ok(found.citing(control.call).by(route));
        }
        let remedy = "use a `tcp` rule if it does not speak HTTP";
        Ok(found.inconclusive(format!("{subject} accepted the connection, and then: {observed}; {remedy}")))
    }
}
