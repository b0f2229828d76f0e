//! What it means that a name does not resolve.

use std::net::IpAddr;

use super::destination::Destination;
use super::method::outcome;
use crate::*;

impl Destination<'_> {
    /// Block lists answer with an address that leads nowhere. Only a supervisor can tell whether the
    /// host means a name for its loopback.
    fn is_sinkhole(&self, address: &str) -> bool {
        let name = &self.endpoint.host;
        let is_local =
            name.starts_with('$') || name.split(['.', '-']).any(|label| matches!(label, "localhost" | "loopback"));
        let leads_nowhere =
            |address: IpAddr| address.is_unspecified() || (address.is_loopback() && !self.task.supervised);
        !is_local && address.parse().is_ok_and(leads_nowhere)
    }

    fn is_whole(&self, found: &Resolution) -> bool {
        !found.partial && found.addresses.iter().any(|address| !self.is_sinkhole(address))
    }

    /// A name that the worker cannot resolve is not thereby blocked: it could still use an address.
    pub fn account_for_name(&self, findings: &mut Findings) -> Probed {
        let Some(own) = self.own_look_up.clone().transpose()? else { return Ok(()) };
        let theirs = self.their_look_up.clone().transpose()?;
        let knows_addresses = self.is_whole(&own) || theirs.as_ref().is_some_and(|found| self.is_whole(found));
        if self.targets().next().is_some() && (!self.task.denied || knows_addresses) {
            return Ok(());
        }
        let name = &self.endpoint.host;
        let said = |outcome: Outcome| Finding::new(outcome, name, "resolve", &own.observed).citing(own.call);
        if !self.task.denied {
            let finding = said(outcome(own.ending)).witnessed(self.seen(name));
            findings.add(finding.by(format!("the worker cannot resolve {name}: {}", own.observed)));
            return Ok(());
        }
        if self.task.listed || (name.starts_with('$') && own.ending == Ending::Vacant) {
            let outcome = if own.ending == Ending::TimedOut { Outcome::TimedOut } else { Outcome::Absent };
            findings.add(self.with_witness(said(outcome), name));
            return Ok(());
        }
        let topology = get_topology(Side::Inside)?;
        findings.add(if !topology.has_exit() {
            let observed = topology.blocked.as_deref().unwrap_or("no route out");
            Finding::new(Outcome::Refused, name, "route", observed).citing(topology.call)
        } else if self.task.supervised {
            said(Outcome::Inconclusive).by(format!("neither side can resolve {name}; check its spelling, or name an address"))
        } else {
            said(Outcome::Inconclusive).by(format!(
                "the worker cannot resolve {name} to another host, but could still use its address; run with --via, or name the address"
            ))
        });
        if theirs.is_some_and(|found| found.addresses.is_empty()) && own.addresses.is_empty() {
            findings.warn(format!("{name} does not resolve in the worker or on the host"));
        }
        Ok(())
    }
}
