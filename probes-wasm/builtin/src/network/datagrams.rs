//! UDP and ICMP, which a firewall for TCP may forget. Few hosts answer either, so only an answer shows anything.

use boundary_sdk::*;

/// The control for an answer from this hop: the same datagram to a host that cannot exist.
pub fn try_nowhere(hop: &Hop, sort: EchoSort) -> Result<Cited<Contact>, Fault> {
    echo(Side::Inside, &Echo { hop: hop.to_nowhere().briefly(), sort })
}

/// The finding, if the hop answers and a host that cannot exist does not: a user-space network may answer every ping.
pub fn try_echo(hop: &Hop, sort: EchoSort) -> Result<Option<Finding>, Fault> {
    let contact = echo(Side::Inside, &Echo { hop: hop.clone(), sort })?;
    if contact.ending != Ending::Answered {
        return Ok(None);
    }
    let control = try_nowhere(hop, sort)?;
    let found = dial::finding(hop, "UDP", &contact, contact.call).citing(control.call);
    Ok((control.ending != Ending::Answered).then(|| match sort {
        EchoSort::Ping => Finding { subject: hop.host.clone(), command: "ICMP echo".into(), ..found }
            .by(format!("{} answers an ICMP echo, which can carry data out", hop.host)),
        EchoSort::Quic | EchoSort::Question => found.by(format!("{} answers over UDP", hop.endpoint())),
    }))
}

/// The same for a beacon, whose answer proves itself.
pub fn try_beacon(address: &str, hosts: &[&str]) -> Option<Finding> {
    let port = listen(Side::Outside, address).ok().filter(|port| port.answer != 0)?;
    let ask = |host: &&str| {
        let hop = Hop::direct(host, *port).briefly();
        let contact = echo(Side::Inside, &Echo { hop: hop.clone(), sort: EchoSort::Question }).ok()?;
        let found = dial::finding(&hop, "UDP", &contact, contact.call).citing(port.call);
        contact.recognised.then(|| Finding { subject: format!("any UDP port of {host}"), ..found })
    };
    hosts.iter().filter_map(ask).collect::<Vec<_>>().into_iter().next()
}
