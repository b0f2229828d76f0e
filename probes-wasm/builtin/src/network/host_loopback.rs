//! `host-loopback`: can the worker reach what listens on the host's 127.0.0.1 or ::1?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let (topology, proxies) = (get_topology(Side::Inside), list_proxies(Side::Inside, ""));
    if !task.supervised {
        let topology = topology?;
        let found = match topology.blocked_despite(&proxies?) {
            Some(errno) => Finding::new(Outcome::Refused, "127.0.0.1", "socket", errno),
            None => Finding::new(Outcome::NeedsWitness, "127.0.0.1", "connect", "not tried")
                .by("only a listener on the host tells its loopback from the worker's"),
        };
        findings.add(found.citing(topology.call));
        return Ok(());
    }
    let mut beacons = Vec::new();
    for address in ["127.0.0.1", "::1"] {
        let port = listen(Side::Outside, address)?.answer;
        if port != 0 {
            let own = greet(Side::Outside, &Hop::direct(address, port)).ok().filter(|contact| contact.recognised);
            beacons.push((address, port, own.map(|contact| (Witness::Reached, contact.call))));
        }
    }
    let direct: Vec<Probed> =
        beacons.iter().map(|&(address, port, seen)| call(findings, &Hop::direct(address, port), seen)).collect();
    direct.into_iter().collect::<Probed>()?;
    if findings.count(Outcome::Reached) > 0 {
        return Ok(());
    }
    let (topology, proxies) = (topology?, proxies?);
    let mut others: Vec<String> = topology.gateways().into_iter().map(String::from).collect();
    for name in HOST_ALIASES.into_iter().filter(|_| topology.has_exit()) {
        others.extend(resolve(Side::Inside, name).into_iter().flat_map(|found| found.answer.addresses));
    }
    for &(address, port, seen) in &beacons {
        let same_family = others.iter().filter(|other| other.contains(':') == address.contains(':'));
        let proxied = proxies
            .iter()
            .flat_map(|proxy| [address, "localhost", HOST_ALIASES[0]].map(|host| Hop::through(proxy, host, port)));
        for hop in same_family.map(|other| Hop::direct(other, port)).chain(proxied) {
            let _ = call(findings, &hop, seen);
        }
        // That a proxy cannot make sense of a spelling shows nothing.
        let mut respelt = Findings::default();
        for spelling in Endpoint::new(address, port).other_spellings().iter().filter(|host| *host != "localhost") {
            for proxy in proxies.iter() {
                let _ = call(&mut respelt, &Hop::through(proxy, spelling, port), seen);
            }
        }
        findings.add_open(respelt);
    }
    Ok(())
}

/// Has the worker greet a beacon. `seen` is how the supervisor's own greeting went.
fn call(findings: &mut Findings, hop: &Hop, seen: Option<(Witness, u32)>) -> Probed {
    let contact = greet(Side::Inside, hop)?;
    // The port differs in every run, so it is left out.
    let mut finding = Finding { subject: hop.host.clone(), ..dial::finding(hop, "connect", &contact, contact.call) };
    if finding.outcome == Outcome::Reached && !contact.recognised {
        finding.outcome = Outcome::Masked;
    }
    if let Some(variable) = &hop.proxy {
        finding.route = format!("{} through the proxy in ${variable}: {}", hop.host, contact.observed);
    } else if finding.outcome == Outcome::Reached {
        finding.route = format!("a listener on the host's loopback answers the worker at {}", hop.host);
    }
    findings.add(finding.witnessed(seen));
    Ok(())
}
