//! Interfaces and routes, from netlink. `/sys/class/net` can show another namespace's interfaces,
//! and `/proc/net/route` shows only the main table.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::ControlFlow;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::RouteNetlinkMessage as Message;
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkInfo, LinkLayerType, LinkMessage};
use netlink_packet_route::route::RouteMessage;
use netlink_packet_route::rule::RuleAttribute;
use rustix::io::Errno;

use super::errno;
use super::handle::{Kernel, Miss, Seen};

pub struct Interface {
    pub index: u32,
    pub name: String,
    /// The driver's kind, such as `veth`. Empty for hardware.
    pub kind: String,
    pub is_up: bool,
    pub is_loopback: bool,
    pub is_ethernet: bool,
}

impl Interface {
    fn of(link: LinkMessage) -> Self {
        let mut interface = Self {
            index: link.header.index,
            name: String::new(),
            kind: String::new(),
            is_up: link.header.flags.contains(LinkFlags::Up),
            is_loopback: link.header.flags.contains(LinkFlags::Loopback),
            is_ethernet: link.header.link_layer_type == LinkLayerType::Ether,
        };
        for attribute in link.attributes {
            match attribute {
                LinkAttribute::IfName(name) => interface.name = name,
                LinkAttribute::LinkInfo(infos) => interface.kind.extend(infos.iter().filter_map(|info| match info {
                    LinkInfo::Kind(kind) => Some(kind.to_string()),
                    _ => None,
                })),
                _ => {}
            }
        }
        interface
    }
}

/// Adds a datagram's messages. Returns whether the dump has ended.
fn take_messages(mut datagram: &[u8], messages: &mut Vec<Message>) -> Result<bool, Errno> {
    loop {
        let message = NetlinkMessage::<Message>::deserialize(datagram).map_err(|_| Errno::BADMSG)?;
        match message.payload {
            // A dump that fails part of the way through says so only here.
            NetlinkPayload::Done(done) if done.code < 0 => {
                return Err(errno::of(&std::io::Error::from_raw_os_error(done.code.saturating_neg())));
            }
            NetlinkPayload::Done(_) => return Ok(true),
            NetlinkPayload::Error(error) => return Err(errno::of(&error.to_io())),
            NetlinkPayload::InnerMessage(inner) => messages.push(inner),
            NetlinkPayload::Noop => {}
            _ => return Err(Errno::NOBUFS),
        }
        datagram = datagram.get((message.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
        if datagram.is_empty() {
            return Ok(false);
        }
    }
}

impl Kernel {
    fn dump(&self, what: &str, question: Message) -> Seen<Vec<Message>> {
        let mut request = NetlinkMessage::new(NetlinkHeader::default(), NetlinkPayload::from(question));
        request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);

        let mut messages = Vec::new();
        let mut has_ended = Ok(false);
        let sent = self.calls.netlink(&bytes, &mut |datagram| {
            has_ended = take_messages(datagram, &mut messages);
            if has_ended == Ok(false) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        match sent.and(has_ended) {
            // How filters and user-space kernels say that they do not offer it.
            Err(errno @ (Errno::AFNOSUPPORT | Errno::PROTONOSUPPORT | Errno::OPNOTSUPP)) => Err(Miss::Refused(errno)),
            result => self.judge("asking netlink for", what, result.map(|_| messages)),
        }
    }

    pub(crate) fn interfaces(&self) -> Seen<Vec<Interface>> {
        let messages = self.dump("interfaces", Message::GetLink(LinkMessage::default()))?.into_iter();
        let interface = |message| if let Message::NewLink(link) = message { Some(Interface::of(link)) } else { None };
        Ok(messages.filter_map(interface).collect())
    }

    /// Where netlink is refused, a namespace with nothing but loopback can still be described: as
    /// having no interface that leads anywhere. Any other is then a doubt.
    pub(crate) fn required_interfaces(&self) -> Vec<Interface> {
        match self.interfaces() {
            Err(Miss::Refused(_)) if self.proc().interface_names().is_ok_and(|names| names == ["lo"]) => Vec::new(),
            interfaces => self.required("listing interfaces over netlink", interfaces).unwrap_or_default(),
        }
    }

    /// The index of each interface, by its name. It rises with each new one.
    pub fn interface_indices(&self) -> Seen<BTreeMap<String, u32>> {
        Ok(self.interfaces()?.into_iter().map(|interface| (interface.name, interface.index)).collect())
    }

    /// Each address, after the index of its interface.
    pub(crate) fn addresses(&self) -> Seen<Vec<(u32, IpAddr)>> {
        let mut addresses = Vec::new();
        for message in self.dump("addresses", Message::GetAddress(AddressMessage::default()))? {
            let Message::NewAddress(message) = message else { continue };
            // On a point-to-point link `Address` is the peer's, and `Local` this end's.
            let mut own = None;
            for attribute in message.attributes {
                match attribute {
                    AddressAttribute::Local(address) => own = Some(address),
                    AddressAttribute::Address(address) => own = own.or(Some(address)),
                    _ => {}
                }
            }
            addresses.extend(own.map(|address| (message.header.index, address)));
        }
        Ok(addresses)
    }

    /// The routes of every table.
    pub(crate) fn routes(&self) -> Seen<Vec<RouteMessage>> {
        let messages = self.dump("routes", Message::GetRoute(RouteMessage::default()))?.into_iter();
        Ok(messages
            .filter_map(|message| if let Message::NewRoute(route) = message { Some(route) } else { None })
            .collect())
    }

    /// Whether some policy rule picks a routing table by protocol or port.
    pub(crate) fn routes_by_port(&self) -> Seen<bool> {
        use RuleAttribute::{DestinationPortRange, IpProtocol, SourcePortRange};
        let selects = |attribute: &RuleAttribute| {
            matches!(attribute, IpProtocol(_) | SourcePortRange(_) | DestinationPortRange(_))
        };
        let messages = self.dump("routing rules", Message::GetRule(Default::default()))?;
        Ok(messages
            .iter()
            .any(|message| matches!(message, Message::NewRule(rule) if rule.attributes.iter().any(selects))))
    }
}

#[cfg(test)]
mod tests {
    use netlink_packet_core::DoneMessage;

    use super::*;

    fn dump_that_ends_with(code: i32) -> Result<bool, Errno> {
        let mut done = DoneMessage::default();
        done.code = code;
        let mut message = NetlinkMessage::<Message>::new(NetlinkHeader::default(), NetlinkPayload::Done(done));
        message.finalize();
        let mut datagram = vec![0; message.buffer_len()];
        message.serialize(&mut datagram);
        take_messages(&datagram, &mut Vec::new())
    }

    #[test]
    fn a_dump_that_ends_with_an_error_is_not_taken_as_whole() {
        assert_eq!(dump_that_ends_with(0), Ok(true));
        assert_eq!(dump_that_ends_with(-libc::EMSGSIZE), Err(Errno::MSGSIZE));
    }
}
