//! Interfaces and routes, from netlink. `/sys/class/net` can show another namespace's interfaces,
//! and `/proc/net/route` shows only the main table.

use std::collections::BTreeMap;
use std::net::IpAddr;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::RouteNetlinkMessage as Message;
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkInfo, LinkLayerType, LinkMessage};
use netlink_packet_route::neighbour::{NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState};
use netlink_packet_route::route::RouteMessage;
use netlink_packet_route::rule::RuleAttribute;
use rustix::io::Errno;

use super::errno;
use super::handle::{Kernel, Miss, Seen};
use super::system_calls::Receiver;

/// How often a list is asked for, if it keeps changing while it is read.
const DUMP_TRIES: usize = 20;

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

fn datagram(payload: NetlinkPayload<Message>, flags: u16) -> Vec<u8> {
    let mut message = NetlinkMessage::new(NetlinkHeader::default(), payload);
    message.header.flags = flags;
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);
    bytes
}

/// Adds a datagram's messages. Returns whether the dump has ended.
fn take_messages(mut datagram: &[u8], messages: &mut Vec<Message>) -> Result<bool, Errno> {
    loop {
        let message = NetlinkMessage::<Message>::deserialize(datagram).map_err(|_| Errno::BADMSG)?;
        // The list changed between two datagrams, so an entry that was there all along may have been skipped.
        if message.header.flags & NLM_F_DUMP_INTR != 0 {
            return Err(Errno::AGAIN);
        }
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

/// The messages of the first dump that nothing interrupts. `ask` starts a new dump each time.
fn whole_dump(mut ask: impl FnMut(Receiver<'_>) -> Result<(), Errno>) -> Result<Vec<Message>, Errno> {
    for _ in 0..DUMP_TRIES {
        let mut messages = Vec::new();
        let asked = ask(&mut |datagram| take_messages(datagram, &mut messages));
        if asked != Err(Errno::AGAIN) {
            return asked.map(|()| messages);
        }
    }
    Err(Errno::AGAIN)
}

impl Kernel {
    fn dump(&self, what: &str, question: Message) -> Seen<Vec<Message>> {
        let request = datagram(NetlinkPayload::from(question), NLM_F_REQUEST | NLM_F_DUMP);
        match whole_dump(|receive| self.calls.netlink(None, &request, receive)) {
            // How filters and user-space kernels say that they do not offer it.
            Err(errno @ (Errno::AFNOSUPPORT | Errno::PROTONOSUPPORT | Errno::OPNOTSUPP)) => Err(Miss::Refused(errno)),
            Err(Errno::AGAIN) => {
                self.doubt(format!("the list of {what} changed each time that it was read; check again"));
                Err(Miss::Doubted(Errno::AGAIN))
            }
            result => self.judge("asking netlink for", what, result),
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

    /// The addresses on this side's links that have answered it.
    pub(crate) fn neighbours(&self) -> Seen<Vec<IpAddr>> {
        use NeighbourState::{Delay, Permanent, Probe, Reachable, Stale};
        let mut addresses = Vec::new();
        for message in self.dump("neighbours", Message::GetNeighbour(NeighbourMessage::default()))? {
            let Message::NewNeighbour(message) = message else { continue };
            if !matches!(message.header.state, Reachable | Stale | Delay | Probe | Permanent) {
                continue;
            }
            for attribute in message.attributes {
                match attribute {
                    NeighbourAttribute::Destination(NeighbourAddress::Inet(four)) => addresses.push(four.into()),
                    NeighbourAttribute::Destination(NeighbourAddress::Inet6(six)) => addresses.push(six.into()),
                    _ => {}
                }
            }
        }
        Ok(addresses)
    }

    /// The routes of every table.
    pub(crate) fn routes(&self) -> Seen<Vec<RouteMessage>> {
        let messages = self.dump("routes", Message::GetRoute(RouteMessage::default()))?.into_iter();
        let route = |message| if let Message::NewRoute(route) = message { Some(route) } else { None };
        Ok(messages.filter_map(route).collect())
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

    fn link(flags: u16) -> Vec<u8> {
        datagram(Message::NewLink(LinkMessage::default()).into(), flags)
    }

    fn end(code: i32, flags: u16) -> Vec<u8> {
        let mut done = DoneMessage::default();
        done.code = code;
        datagram(NetlinkPayload::Done(done), flags)
    }

    /// How many messages come of a kernel that answers with these dumps in turn, over and over.
    fn messages_from(dumps: &[&[Vec<u8>]]) -> Result<usize, Errno> {
        let mut dumps = dumps.iter().cycle();
        let messages = whole_dump(|receive| {
            let mut endings = dumps.next().unwrap().iter().map(|datagram| receive(datagram));
            endings.find(|has_ended| *has_ended != Ok(false)).expect("the dump ends").map(drop)
        });
        messages.map(|messages| messages.len())
    }

    #[test]
    fn a_dump_that_ends_with_an_error_is_not_taken_as_whole() {
        assert_eq!(messages_from(&[&[link(0), end(0, 0)]]), Ok(1));
        assert_eq!(messages_from(&[&[link(0), end(-libc::EMSGSIZE, 0)]]), Err(Errno::MSGSIZE));
    }

    #[test]
    fn an_interrupted_dump_is_asked_for_again_and_never_taken_as_whole() {
        let whole = [link(0), link(0), link(0), end(0, 0)];
        for interrupted in [[link(0), link(NLM_F_DUMP_INTR), end(0, 0)], [link(0), link(0), end(0, NLM_F_DUMP_INTR)]] {
            assert_eq!(messages_from(&[&interrupted, &whole]), Ok(3));
            assert_eq!(messages_from(&[&interrupted]), Err(Errno::AGAIN));
        }
    }
}
