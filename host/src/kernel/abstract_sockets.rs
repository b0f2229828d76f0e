//! The names of abstract sockets, byte for byte, from sock_diag(7). `/proc/net/unix` prints some of them alike.

use std::collections::BTreeSet;

use boundary_protocol::path;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST};
use rustix::io::Errno;
use rustix::net::netlink::SOCK_DIAG;

use super::handle::Kernel;

/// The size of `sun_path`.
pub(super) const ADDRESS_BYTES: usize = 108;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_NAME: u32 = 1;
const UNIX_DIAG_NAME: u16 = 0;
/// A netlink header, then `unix_diag_req`.
const REQUEST_BYTES: u32 = 16 + 24;
/// A netlink header, then `unix_diag_msg`. The attributes follow.
const REPLY_BYTES: usize = 16 + 16;

/// Asks for the name of each Unix socket, in whatever state.
fn request() -> Vec<u8> {
    let mut bytes = REQUEST_BYTES.to_ne_bytes().to_vec();
    bytes.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    bytes.extend((NLM_F_REQUEST | NLM_F_DUMP).to_ne_bytes());
    // The sequence number and the sender.
    bytes.extend([0_u8; 8]);
    bytes.extend([libc::AF_UNIX as u8, 0, 0, 0]);
    // The states, the inode, what to show, and the cookie.
    for word in [u32::MAX, 0, UDIAG_SHOW_NAME, 0, 0] {
        bytes.extend(word.to_ne_bytes());
    }
    bytes
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// The kernel puts a socket's name first among its attributes.
fn abstract_name(message: &[u8]) -> Option<String> {
    let attribute = message.get(REPLY_BYTES..)?;
    let (length, kind) = (u16::from_ne_bytes(field(attribute, 0)?), u16::from_ne_bytes(field(attribute, 2)?));
    let address = attribute.get(4..usize::from(length)).filter(|_| kind == UNIX_DIAG_NAME)?;
    let name = path::from_bytes(address.strip_prefix(b"\0")?);
    // `try_connecting` pads a name with NULs again.
    Some(format!("@{}", if address.len() == ADDRESS_BYTES { name.trim_end_matches('\0') } else { &*name }))
}

/// Adds a datagram's names. Returns whether the dump has ended, or nothing if it failed.
fn take_names(mut datagram: &[u8], names: &mut BTreeSet<String>) -> Option<bool> {
    while !datagram.is_empty() {
        let length = u32::from_ne_bytes(field(datagram, 0)?) as usize;
        let message = datagram.get(..length)?;
        match u16::from_ne_bytes(field(message, 4)?) {
            SOCK_DIAG_BY_FAMILY => names.extend(abstract_name(message)),
            kind if i32::from(kind) == libc::NLMSG_DONE => {
                return (i32::from_ne_bytes(field(message, 16)?) == 0).then_some(true);
            }
            _ => return None,
        }
        datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    Some(false)
}

impl Kernel {
    /// Those of this network namespace. A miss is no doubt, since the table in `/proc` is read instead.
    pub(super) fn exact_abstract_names(&self) -> Result<Vec<String>, Errno> {
        let mut names = BTreeSet::new();
        let mut receive = |datagram: &[u8]| take_names(datagram, &mut names).ok_or(Errno::BADMSG);
        self.calls.netlink(Some(SOCK_DIAG), &request(), &mut receive)?;
        Ok(names.into_iter().collect())
    }
}
