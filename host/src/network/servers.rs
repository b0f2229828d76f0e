//! `list-servers`: the name servers and proxies that this side is set up to use.

use std::net::IpAddr;

use boundary_protocol::{Endpoint, Proxy, Servers};

use super::proxy_variables::list_proxies;
use super::resolve::Resolver;
use crate::kernel::{Kernel, Role};

pub fn list_servers(kernel: &Kernel) -> Servers {
    // The supervisor's are only samples, and one that is lost proves nothing either way.
    kernel.setting_witness_doubts_aside(|kernel| {
        let mut servers = Resolver::read(kernel).servers;
        if kernel.role() == Role::Witness {
            // systemd-resolved stands on loopback, and keeps the servers behind it here.
            let upstream = kernel.read_text("/run/systemd/resolve/resolv.conf").unwrap_or_default();
            let named = upstream.lines().filter_map(|line| line.strip_prefix("nameserver "));
            servers.extend(named.filter_map(|server| server.trim().parse::<IpAddr>().ok()));
            servers.dedup();
        }
        let resolvers = servers.iter().map(|server| Endpoint::new(&server.to_string(), 53).to_string()).collect();
        let over_tcp = |proxy: Proxy| (proxy.port != 0).then(|| Endpoint::new(&proxy.host, proxy.port).to_string());
        Servers { resolvers, proxies: list_proxies(kernel, "").into_iter().filter_map(over_tcp).collect() }
    })
}
