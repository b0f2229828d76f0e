//! The socket tables in `/proc`.

use std::net::{IpAddr, SocketAddr};

use super::handle::Seen;
use super::proc::{Proc, is_user_space_kernel};

/// One row of `/proc/net/tcp` and its like.
#[derive(Debug, PartialEq, Eq)]
pub struct Socket {
    pub local: SocketAddr,
    pub is_listening: bool,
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

/// The address in a row of `/proc/net/unix`, if the socket has one.
fn unix_address(row: &str) -> Option<&str> {
    let mut rest = row;
    for _ in 0..7 {
        rest = rest.trim_start().split_once(' ')?.1;
    }
    // The table shows each NUL of an abstract name as `@`.
    let unpadded = &rest[..rest.trim_end_matches('@').len().max(1).min(rest.len())];
    Some(if rest.starts_with('@') { unpadded } else { rest }).filter(|address| !address.is_empty())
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

    /// The addresses of the Unix sockets in a process's network namespace, each once.
    pub(crate) fn unix_addresses(self, process: &str) -> Seen<Vec<String>> {
        let parse = |text: &str| Some(rows(text, "Num")?.filter_map(unix_address).map(String::from).collect());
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
            unix_address(row).filter(|_| is_unconnected).map(|address| (address.to_owned(), inode))
        };
        let parse = |text: &str| Some(rows(text, "Num")?.filter_map(listener).collect());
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
        assert_eq!(address(" @name@@@@").as_deref(), Some("@name"));
        assert_eq!(address(""), None);
    }
}
