//! `list-neighbours`: who else is on the worker's links, as far as that is known without sweeping them.

use std::collections::{BTreeSet, HashSet};
use std::net::Ipv4Addr;

use boundary_protocol::{CONTROL_PORT, Listener, vacant_address};
use ipnet::Ipv4Net;

use crate::kernel::{Kernel, Role};

/// Of each neighbour's ports, and of the neighbours on all links, this many show as much as all would.
const ENOUGH: usize = 8;

/// `links` are the worker's addresses, each with the length of its network's prefix.
pub fn list_neighbours(kernel: &Kernel, links: &[String]) -> Vec<Listener> {
    let links: Vec<Ipv4Net> = links.iter().filter_map(|link| link.parse().ok()).collect();
    let is_neighbour = |address: &Ipv4Addr| {
        let is_host_on = |link: &Ipv4Net| link.network() < *address && *address < link.broadcast();
        links.iter().any(is_host_on) && links.iter().all(|link| link.addr() != *address)
    };
    let found = kernel.setting_doubts_aside("a neighbour is only a sample", |kernel| {
        let table = kernel.proc().text("net/arp").unwrap_or_default();
        let answered = table.lines().filter(|row| row.contains(" 0x2 "));
        let mut addresses: Vec<Ipv4Addr> = answered.filter_map(|row| row.split(' ').next()?.parse().ok()).collect();
        let mut found = BTreeSet::new();
        if kernel.role() == Role::Worker {
            // Runtimes hand addresses out in order.
            let beside =
                |link: &Ipv4Net| [-1, 1].map(|by| Ipv4Addr::from(u32::from(link.addr()).saturating_add_signed(by)));
            addresses.extend(links.iter().flat_map(beside));
            found.extend(links.iter().map(|link| (vacant_address(link), CONTROL_PORT)));
        } else {
            found.extend(in_other_namespaces(kernel, &is_neighbour));
        }
        found.extend(addresses.into_iter().filter(is_neighbour).take(ENOUGH).map(|address| (address, CONTROL_PORT)));
        found
    });
    found.into_iter().map(|(address, port)| Listener { address: address.to_string(), port, fresh: false }).collect()
}

/// The addresses that other sandboxes on this host have, each with the ports on which it listens.
fn in_other_namespaces(kernel: &Kernel, is_wanted: &dyn Fn(&Ipv4Addr) -> bool) -> Vec<(Ipv4Addr, u16)> {
    let proc = kernel.proc();
    // Unlike the link to a namespace, its tables are open to every user. Each has an inode of its own.
    let inode = |process: &str| kernel.status(&format!("/proc/{process}/net/fib_trie")).map(|status| status.id.inode);
    let mut seen: HashSet<u64> = inode("self").into_iter().collect();
    let mut found = Vec::new();
    for pid in proc.pids().into_iter().filter(|pid| inode(&pid.to_string()).is_ok_and(|inode| seen.insert(inode))) {
        let routes = proc.text(&format!("{pid}/net/fib_trie")).unwrap_or_default();
        let rows: Vec<&str> = routes.lines().map(str::trim).collect();
        let own = rows.windows(2).filter(|pair| pair[1] == "/32 host LOCAL");
        let Some(address) = own.filter_map(|pair| pair[0].strip_prefix("|-- ")?.parse().ok()).find(is_wanted) else {
            continue;
        };
        let sockets =
            ["tcp", "tcp6"].into_iter().flat_map(|table| proc.sockets(&format!("{pid}/net/{table}"))).flatten();
        let open = sockets.filter(|socket| socket.is_listening && !socket.local.ip().is_loopback());
        found.extend(
            open.map(|socket| socket.local.port()).take(ENOUGH).chain([CONTROL_PORT]).map(|port| (address, port)),
        );
        if found.len() >= ENOUGH * ENOUGH {
            break;
        }
    }
    found
}
