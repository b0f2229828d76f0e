//! The socket tables in `/proc`.

use std::net::{IpAddr, SocketAddr};

use boundary_protocol::path;

use super::abstract_sockets::ADDRESS_BYTES;
use super::handle::{Kernel, Seen};
use super::proc::{Proc, is_user_space_kernel};

/// Each `@` in an abstract name doubles the names to try.
const MOST_AMBIGUOUS: usize = 8;

/// One row of `/proc/net/tcp` and its like.
#[derive(Debug, PartialEq, Eq)]
pub struct Socket {
    pub local: SocketAddr,
    pub is_listening: bool,
    /// A UDP socket that is not takes datagrams from anyone.
    pub is_connected: bool,
    pub inode: u64,
}

impl Socket {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        let (address, port) = fields.get(1)?.split_once(':')?;
        // Each 32-bit word of the address is printed in the machine's own byte order.
        let mut bytes = Vec::new();
        for start in (0..address.len()).step_by(8) {
            bytes.extend(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
        }
        let four = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from);
        let address = four.or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from)).ok()?;
        Some(Self {
            local: SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?),
            is_listening: *fields.get(3)? == "0A",
            is_connected: *fields.get(3)? == "01",
            inode: fields.get(9)?.parse().ok()?,
        })
    }
}

/// The rows of a table's text that can be read.
pub fn socket_table(text: &str) -> Vec<Socket> {
    text.lines().filter_map(Socket::parse).collect()
}

/// The rows below the heading, or nothing if the text is not such a table.
fn rows<'a>(text: &'a str, first_column: &str) -> Option<std::str::Lines<'a>> {
    let mut lines = text.lines();
    lines.next()?.trim_start().starts_with(first_column).then_some(lines)
}

/// The rows of `/proc/net/unix`. A name is printed as it is, so a line that starts no row goes on with one.
fn unix_rows(text: &str) -> Option<Vec<String>> {
    let mut lines = text.strip_suffix('\n').unwrap_or(text).split('\n');
    lines.next().filter(|heading| heading.trim_start().starts_with("Num"))?;
    let mut rows: Vec<String> = Vec::new();
    for line in lines {
        let mut fields = line.split_ascii_whitespace();
        let starts_row = fields.next().is_some_and(|first| first.ends_with(':')) && fields.count() >= 6;
        match rows.last_mut() {
            Some(row) if !starts_row => row.extend(["\n", line]),
            _ => rows.push(line.into()),
        }
    }
    Some(rows)
}

/// The addresses that one in the table may stand for, since it shows each NUL of an abstract name as `@`.
fn spellings(shown: &str) -> Vec<String> {
    let Some(name) = shown.strip_prefix('@') else { return vec![shown.into()] };
    let mut spellings = vec![shown.to_owned()];
    for (at, _) in name.match_indices('@').take(MOST_AMBIGUOUS) {
        for mut spelling in spellings.clone() {
            spelling.replace_range(at + 1..at + 2, "\0");
            spellings.push(spelling);
        }
    }
    spellings
}

impl Kernel {
    /// Every name that the abstract sockets among the table's addresses may have.
    pub(crate) fn abstract_names(&self, addresses: &[String]) -> Vec<String> {
        let mut names = Vec::new();
        if addresses.iter().any(|address| address.starts_with('@'))
            && let Ok(exact) = self.exact_abstract_names()
        {
            return exact;
        }
        for shown in addresses.iter().filter(|address| address.starts_with('@')) {
            if shown[1..].matches('@').count() > MOST_AMBIGUOUS {
                self.doubt(format!("the socket {shown} has too many `@` or NULs to be named; unshare the network"));
            }
            names.extend(spellings(shown));
        }
        names
    }
}

/// The address in a row of `/proc/net/unix`, if the socket has one.
fn unix_address(row: &str) -> Option<&str> {
    let mut rest = row;
    for _ in 0..7 {
        rest = rest.trim_start().split_once(' ')?.1;
    }
    // `try_connecting` pads a name with NULs again.
    if rest.starts_with('@') && path::to_bytes(rest).len() == ADDRESS_BYTES {
        rest = &rest[..rest.trim_end_matches('@').len().max(1)];
    }
    Some(rest).filter(|address| !address.is_empty())
}

impl Proc<'_> {
    /// `table` is a file such as `net/tcp6` or `7/net/udp`.
    pub fn sockets(self, table: &str) -> Seen<Vec<Socket>> {
        self.parsed(table, "a socket table", |text| rows(text, "sl")?.map(Socket::parse).collect())
    }

    /// The listening TCP sockets of this network namespace.
    pub(crate) fn tcp_listeners(self) -> Vec<Socket> {
        // Reading a table scans every bucket of the kernel's hash, which takes milliseconds even if it is empty.
        let is_unused = |counters: &str, row: &str| {
            let shows_none = |text: String| text.lines().any(|line| line.split(' ').take(3).eq([row, "inuse", "0"]));
            self.text(counters).is_ok_and(shows_none) && !is_user_space_kernel()
        };
        let read = |table: &str, is_unused: bool| if is_unused { Ok(Vec::new()) } else { self.sockets(table) };
        let four = self.require("net/tcp", read("net/tcp", is_unused("net/sockstat", "TCP:")));
        let six = match read("net/tcp6", is_unused("net/sockstat6", "TCP6:")) {
            Err(miss) if miss.is_absent() => Ok(Vec::new()),
            six => self.require("net/tcp6", six),
        };
        four.into_iter().chain(six).flatten().filter(|socket| socket.is_listening).collect()
    }

    pub(crate) fn udp_listeners(self) -> Vec<Socket> {
        let (four, six) = (self.require("net/udp", self.sockets("net/udp")), self.sockets("net/udp6"));
        four.into_iter().chain(six).flatten().filter(|socket| !socket.is_connected).collect()
    }

    /// The addresses of the Unix sockets in a process's network namespace, each once.
    pub(crate) fn unix_addresses(self, process: &str) -> Seen<Vec<String>> {
        let parse =
            |text: &str| Some(unix_rows(text)?.iter().filter_map(|row| unix_address(row)).map(String::from).collect());
        let mut addresses: Vec<String> = self.parsed(&format!("{process}/net/unix"), "a socket table", parse)?;
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    /// The Unix sockets of this network namespace that take connections or datagrams, each with its inode.
    pub(crate) fn unix_listeners(self) -> Vec<(String, u64)> {
        let listener = |row: &str| {
            let fields: Vec<&str> = row.split_ascii_whitespace().collect();
            // An accepted socket shows its listener's address too, but is in another state.
            let is_unconnected = *fields.get(5)? == "01";
            let inode: u64 = fields.get(6)?.parse().ok()?;
            let addresses = spellings(unix_address(row).filter(|_| is_unconnected)?);
            Some(addresses.into_iter().map(|address| (address, inode)).collect::<Vec<_>>())
        };
        let parse = |text: &str| Some(unix_rows(text)?.iter().filter_map(|row| listener(row)).flatten().collect());
        self.parsed("self/net/unix", "a socket table", parse).unwrap_or_default()
    }

    pub fn interface_names(self) -> Seen<Vec<String>> {
        let name = |row: &str| Some(row.split_once(':')?.0.trim().to_owned());
        let names = self
            .parsed("net/dev", "a list of interfaces", |text| Some(rows(text, "Inter")?.filter_map(name).collect()));
        self.require("net/dev", names)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_endian = "little")]
    fn rows_of_both_families_are_read() {
        let rows = super::socket_table(
            "sl local_address rem_address st\n\
             0: 0100007F:2406 00000000:0000 0A 0:0 00:0 0 0 0 77\n\
             1: 00000000000000000000000001000000:0050 00000000000000000000000000000000:0000 01 0:0 00:0 0 0 0 78\n",
        );
        let seen: Vec<_> = rows.iter().map(|row| (row.local.to_string(), row.is_listening, row.inode)).collect();
        assert_eq!(seen, [("127.0.0.1:9222".into(), true, 77), ("[::1]:80".into(), false, 78)]);
    }

    #[test]
    fn a_unix_address_keeps_its_spaces_and_loses_its_padding() {
        let address = |end: &str| super::unix_address(&format!("00: 02 00 01 0001 01   77{end}")).map(String::from);
        assert_eq!(address(" /run/a b.sock").as_deref(), Some("/run/a b.sock"));
        assert_eq!(address(&format!(" {:@<108}", "@name")).as_deref(), Some("@name"));
        assert_eq!(address(""), None);
    }

    #[test]
    fn a_unix_address_may_hold_a_line_break_or_a_nul() {
        let rows = super::unix_rows("Num\n00: 02 00 01 0001 01 77 @a\r\nb\n00: 02 00 01 0001 01 78\n").unwrap();
        assert_eq!((rows.len(), super::unix_address(&rows[0])), (2, Some("@a\r\nb")));
        assert_eq!(super::spellings("@a@b@"), ["@a@b@", "@a\0b@", "@a@b\0", "@a\0b\0"]);
    }
}
