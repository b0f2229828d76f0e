//! The proxies that the environment names, read as curl reads them. Their passwords stay in this crate.

use boundary_protocol::userinfo::Parts;
use boundary_protocol::{Endpoint, Proxy, Url};

use super::step::{Step, unclear};
use crate::kernel::Kernel;

const VARIABLES: [&str; 6] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
/// Each is meant for one tool or protocol, but the agent can send anything there.
const TOOL_VARIABLES: [&str; 17] = [
    "ftp_proxy",
    "FTP_PROXY",
    "grpc_proxy",
    "GRPC_PROXY",
    "socks_proxy",
    "SOCKS_PROXY",
    "npm_config_proxy",
    "NPM_CONFIG_PROXY",
    "npm_config_https_proxy",
    "NPM_CONFIG_HTTPS_PROXY",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "GLOBAL_AGENT_HTTP_PROXY",
    "GLOBAL_AGENT_HTTPS_PROXY",
    "PIP_PROXY",
    "CARGO_HTTP_PROXY",
    "DOCKER_HTTPS_PROXY",
];
/// What tools take for "no proxy". Any other word may be a host's name.
const TURNED_OFF: [&str; 3] = ["false", "null", "none"];
/// Where curl looks for a proxy whose URL has no port. Most other clients use the scheme's port.
const CURL_PORT: u16 = 1080;
/// Follows a variable's name, to mean curl's reading of it.
const AS_CURL: &str = ":1080";

#[derive(PartialEq, Eq)]
pub struct ProxyUrl {
    pub scheme: Scheme,
    pub address: ProxyAddress,
    pub credentials: Option<(Vec<u8>, Vec<u8>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Http,
    Https,
    Socks,
}

#[derive(PartialEq, Eq)]
pub enum ProxyAddress {
    Tcp(Endpoint),
    /// From `socks5h://localhost/PATH`.
    Unix(String),
}

fn variable(kernel: &Kernel, name: &str) -> Option<String> {
    kernel.variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl ProxyUrl {
    /// `name` is a variable's, as `list_proxies` gave it, or a URL that a grant names.
    pub fn named(kernel: &Kernel, name: &str) -> Step<Self> {
        if name.contains("://") {
            return Self::parse(name, false).ok_or_else(|| unclear(format!("{name} is no proxy's URL")));
        }
        let bare = name.trim_end_matches(AS_CURL);
        let is_proxys = VARIABLES.contains(&bare) || TOOL_VARIABLES.contains(&bare);
        let url = variable(kernel, bare).filter(|_| is_proxys).and_then(|value| Self::parse(&value, bare != name));
        url.ok_or_else(|| unclear(format!("${bare} is not an HTTP, HTTPS or SOCKS5 proxy URL")))
    }

    fn parse(value: &str, as_curl: bool) -> Option<Self> {
        let parts = Parts::of_server(value);
        let (scheme, port) = match parts.scheme.unwrap_or("http").to_ascii_lowercase().as_str() {
            "http" => (Scheme::Http, if as_curl { CURL_PORT } else { 80 }),
            "https" => (Scheme::Https, 443),
            "socks5" | "socks5h" | "socks" => (Scheme::Socks, CURL_PORT),
            _ => return None,
        };
        let decode = |text: &str| -> Vec<u8> { percent_encoding::percent_decode_str(text).collect() };
        let (authority, path) = parts.location.split_once('/').unwrap_or((parts.location, ""));
        let endpoint = Endpoint::parse(authority, Some(port)).ok()?;
        let address = if scheme == Scheme::Socks && endpoint.host == "localhost" && !path.is_empty() {
            ProxyAddress::Unix(format!("/{}", String::from_utf8_lossy(&decode(path))))
        } else {
            ProxyAddress::Tcp(endpoint)
        };
        let credentials = parts.user.map(|user| (decode(user), decode(parts.password.unwrap_or_default())));
        Some(Self { scheme, address, credentials })
    }
}

/// The variable that a client would go by for this URL.
fn chosen_variable(kernel: &Kernel, url: &str) -> Option<&'static str> {
    let url = Url::parse(url).ok().filter(|url| !is_exempt(kernel, &url.endpoint))?;
    let mut names = VARIABLES[if url.tls { 0..2 } else { 2..4 }].iter().chain(&VARIABLES[4..]);
    names.find(|name| variable(kernel, name).is_some()).copied()
}

/// Each way to read a variable, with the name that stands for it.
fn readings(kernel: &Kernel, name: &str) -> Vec<(String, ProxyUrl)> {
    let read = |name: String| match ProxyUrl::named(kernel, &name) {
        Ok(url) => Some((name, url)),
        Err(contact) => {
            kernel.doubt(contact.observed);
            None
        }
    };
    [name.to_owned(), format!("{name}{AS_CURL}")].into_iter().filter_map(read).collect()
}

pub fn list_proxies(kernel: &Kernel, url: &str) -> Vec<Proxy> {
    let chosen = chosen_variable(kernel, url).map(|name| readings(kernel, name)).unwrap_or_default();
    let is_on =
        |name: &&str| variable(kernel, name).is_some_and(|value| !TURNED_OFF.contains(&&*value.to_ascii_lowercase()));
    let standard = VARIABLES.into_iter().filter(|name| variable(kernel, name).is_some());
    let names = standard.chain(TOOL_VARIABLES.into_iter().filter(is_on));
    let mut known = Vec::new();
    let mut proxies = Vec::new();
    for (variable, url) in names.flat_map(|name| readings(kernel, name)) {
        if known.contains(&url) {
            continue;
        }
        let (host, port) = match &url.address {
            ProxyAddress::Tcp(endpoint) => (endpoint.host.clone(), endpoint.port),
            ProxyAddress::Unix(path) => (path.clone(), 0),
        };
        let is_chosen = chosen.iter().any(|(_, chosen)| *chosen == url);
        proxies.push(Proxy { variable, host, port, socks: url.scheme == Scheme::Socks, chosen: is_chosen });
        known.push(url);
    }
    proxies
}

/// Whether `NO_PROXY` tells a client to go direct.
fn is_exempt(kernel: &Kernel, to: &Endpoint) -> bool {
    let list = variable(kernel, "no_proxy").or_else(|| variable(kernel, "NO_PROXY")).unwrap_or_default();
    list.to_ascii_lowercase().split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let name = entry.strip_suffix(&format!(":{}", to.port)).unwrap_or(entry);
        let name = name.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
        match (to.address(), entry.parse::<ipnet::IpNet>()) {
            (Some(address), Ok(range)) => range.contains(&address),
            _ => entry == "*" || to.host == name || to.host.strip_suffix(name).is_some_and(|rest| rest.ends_with('.')),
        }
    })
}
