//! `list-neighbours`: who else is on the worker's links, as far as that is known without sweeping them.

use std::collections::{BTreeSet, HashSet};
use std::net::{IpAddr, Ipv6Addr};

use boundary_protocol::{CONTROL_PORT, Listener, offset_address, vacant_address};
use ipnet::IpNet;

use crate::kernel::{Kernel, Role, is_user_space_kernel};

/// Of each neighbour's ports, and of the neighbours on one link, this many show as much as all would.
const ENOUGH: usize = 8;

/// `links` are the worker's addresses, each with the length of its network's prefix.
pub fn list_neighbours(kernel: &Kernel, links: &[String]) -> Vec<Listener> {
    let links: Vec<IpNet> = links.iter().filter_map(|link| link.parse().ok()).collect();
    let is_worker = kernel.role() == Role::Worker;
    // gVisor does not show its table.
    let table = if is_user_space_kernel() { Ok(Vec::new()) } else { kernel.neighbours() };
    let table = kernel.required("listing neighbours over netlink", table).unwrap_or_default();
    let reason = "sandboxes come and go while they are listed";
    let sandboxes = if is_worker { Vec::new() } else { kernel.setting_doubts_aside(reason, other_namespaces) };
    let mut found = BTreeSet::new();
    for link in &links {
        let is_neighbour = |address: &IpAddr| {
            link.network() < *address && *address < link.broadcast() && links.iter().all(|own| own.addr() != *address)
        };
        let mut addresses: Vec<IpAddr> = table.iter().copied().filter(is_neighbour).take(ENOUGH).collect();
        if is_worker {
            // Runtimes hand addresses out in order.
            addresses.extend([-1, 1].map(|by| offset_address(link.addr(), by)).into_iter().filter(is_neighbour));
            addresses.push(vacant_address(link));
        }
        found.extend(addresses.into_iter().map(|address| (address, CONTROL_PORT)));
        let on_link = sandboxes.iter().filter_map(|(pid, own)| Some((*pid, own.iter().copied().find(is_neighbour)?)));
        let listeners = on_link.flat_map(|(pid, address)| {
            let ports = kernel.setting_doubts_aside(reason, |kernel| open_ports(kernel, pid));
            ports.into_iter().map(move |port| (address, port))
        });
        found.extend(listeners.take(ENOUGH * ENOUGH));
    }
    found.into_iter().map(|(address, port)| Listener { address: address.to_string(), port, fresh: false }).collect()
}

/// A process in each other network namespace on this host, with the addresses that it has there.
fn other_namespaces(kernel: &Kernel) -> Vec<(u32, Vec<IpAddr>)> {
    let proc = kernel.proc();
    // Unlike the link to a namespace, its tables are open to every user. Each has an inode of its own.
    let inode = |process: &str| kernel.status(&format!("/proc/{process}/net/fib_trie")).map(|status| status.id.inode);
    let mut seen: HashSet<u64> = inode("self").into_iter().collect();
    let mut found = Vec::new();
    for pid in proc.pids().into_iter().filter(|pid| inode(&pid.to_string()).is_ok_and(|inode| seen.insert(inode))) {
        let routes = proc.text(&format!("{pid}/net/fib_trie")).unwrap_or_default();
        let rows: Vec<&str> = routes.lines().map(str::trim).collect();
        let own = rows.windows(2).filter(|pair| pair[1] == "/32 host LOCAL");
        let mut addresses: Vec<IpAddr> = own.filter_map(|pair| pair[0].strip_prefix("|-- ")?.parse().ok()).collect();
        let sixes = proc.text(&format!("{pid}/net/if_inet6")).unwrap_or_default();
        let sixes = sixes.lines().filter_map(|row| u128::from_str_radix(row.split(' ').next()?, 16).ok());
        addresses.extend(sixes.map(|bits| IpAddr::V6(Ipv6Addr::from(bits))));
        found.push((pid, addresses));
    }
    found
}

/// Some of the ports on which that process's namespace listens, and one that it would reset.
fn open_ports(kernel: &Kernel, pid: u32) -> Vec<u16> {
    let proc = kernel.proc();
    let sockets = ["tcp", "tcp6"].into_iter().flat_map(|table| proc.sockets(&format!("{pid}/net/{table}"))).flatten();
    let open = sockets.filter(|socket| socket.is_listening && !socket.local.ip().is_loopback());
    open.map(|socket| socket.local.port()).take(ENOUGH).chain([CONTROL_PORT]).collect()
}
