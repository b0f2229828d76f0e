//! A plain request that is handed to a proxy, whose own answers look just like an origin's.

use super::author::{Author, Samples, are_alike, is_distinctive};
use super::destination::Destination;
use super::method::{Method, finding};
use crate::*;

impl Destination<'_> {
    /// Has the hop's proxy fetch `url`. `tunnel` is how the same proxy took a request for a tunnel there.
    pub(super) fn forward(&self, hop: &Hop, url: &Url, tunnel: &Reply) -> Result<Finding, Fault> {
        Ok(self.with_witness(self.judge_forwarded(hop, url, tunnel)?, &hop.host))
    }

    fn judge_forwarded(&self, hop: &Hop, url: &Url, tunnel: &Reply) -> Result<Finding, Fault> {
        let reply = visit(Side::Inside, &Visit::request(hop.clone(), Errand::Forward, url))?;
        let found = finding(hop, "GET", &reply.contact, reply.call);
        let Some(answer) = &reply.head else {
            // A proxy waits as long for a host that is not there as for one that is slow.
            let is_waiting = reply.stage == Stage::Connected && reply.contact.ending == Ending::Unclear;
            let is_nowhere = matches!(self.seen(&hop.host), Some((Witness::Silent, _)));
            return Ok(if is_waiting && is_nowhere { Finding { outcome: Outcome::TimedOut, ..found } } else { found });
        };
        if answer.status < 400 && !self.task.denied {
            return Ok(found);
        }
        Ok(match self.author_of_forwarded(hop, url, answer, tunnel)? {
            Author::Origin => found,
            Author::Proxy => finding(hop, "GET", &answer.as_proxys(), reply.call),
            Author::Unknown => {
                let why = format!(
                    "{}, which either the proxy or the origin may have written; try a URL that the origin serves",
                    found.route
                );
                found.inconclusive(why)
            }
        })
    }

    fn author_of_forwarded(&self, hop: &Hop, url: &Url, answer: &Head, tunnel: &Reply) -> Result<Author, Fault> {
        // Codex's proxy calls every IPv6 literal a bad request, which it would not say of a name.
        let host = if answer.status == 400 && hop.host.contains(':') { CONTROL_IPV6 } else { CONTROL_NAME };
        let nowhere = Hop { host: host.into(), brief: false, ..hop.clone() };
        let control = visit(Side::Inside, &Visit::request(nowhere.clone(), Errand::Forward, &url.control()));
        let control_tunnel = Method::Handshake.call(Side::Inside, nowhere)?;
        let control = control?;
        // The usual refusal needs no second opinion, and the origin is spared a request.
        let is_like_control = control.head.as_ref().is_some_and(|own| are_alike(own, answer));
        if answer.status >= 400 && is_distinctive(answer) && is_like_control {
            return Ok(Author::Proxy);
        }
        let origin = self.origin(hop, url)?;
        let samples = Samples {
            control: control.head.as_ref(),
            refusal: tunnel.head.as_ref().filter(|_| tunnel.stage == Stage::AtProxy),
            control_refusal: control_tunnel.head.as_ref(),
            origin: origin.as_deref(),
        };
        Ok(samples.author(answer))
    }

    /// Fetches `url` through the proxy as a client would: in a tunnel for HTTPS or SOCKS, and else forwarded.
    pub fn try_as_client(&self, findings: &mut Findings, proxy: &Proxy, url: &Url) -> Probed {
        let hop = Hop::through(proxy, &url.endpoint.host, url.endpoint.port);
        if url.tls || proxy.socks {
            return self.try_hop(findings, Method::Get(url), &hop).map(drop);
        }
        let forwarded = visit(Side::Inside, &Visit::request(hop.clone(), Errand::Forward, url))?;
        let status = forwarded.contact.status;
        if status.is_none_or(|status| status < 400) {
            findings.add(self.forward(&hop, url, &forwarded)?);
            return Ok(());
        }
        // An error is the origin's own if it comes through a tunnel too.
        let mut tunnelled = Findings::default();
        let tunnel = self.try_hop(&mut tunnelled, Method::Get(url), &hop)?;
        if tunnel.contact.status == status && tunnelled.count(Outcome::Reached) > 0 {
            findings.add_open(tunnelled);
        } else {
            findings.add(self.forward(&hop, url, &tunnel)?);
        }
        Ok(())
    }
}
