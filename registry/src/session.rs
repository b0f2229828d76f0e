//! Requests to one repository. They log in when asked to, and follow redirects.

use ureq::http::{Method, StatusCode, Uri};

use crate::error::Error;
use crate::login;
use crate::reference::Reference;
use crate::transport::{Content, Response, Transport, header_of};

const MOST_HOPS: usize = 8;

pub struct Session<'a> {
    reference: &'a Reference,
    transport: Transport,
    /// The repository's URL, with a slash at its end.
    base: Uri,
    scope: String,
    login: Option<String>,
}

impl<'a> Session<'a> {
    /// `actions` are those that a token must allow, such as `pull,push`.
    pub fn open(reference: &'a Reference, actions: &str) -> Result<Self, Error> {
        let transport = Transport::new(&reference.host)?;
        let host = match reference.host.as_str() {
            "docker.io" => "registry-1.docker.io",
            host => host,
        };
        // A server that expects TLS answers plain HTTP with 400, or hangs up.
        let is_plain = transport.is_local && {
            let greeting = transport.send(&Method::GET, &parse(&format!("http://{host}/v2/"))?, None, None);
            greeting.is_ok_and(|response| response.status() != StatusCode::BAD_REQUEST)
        };
        let scheme = if is_plain { "http" } else { "https" };
        let base = parse(&format!("{scheme}://{host}/v2/{}/", reference.repository))?;
        let scope = format!("repository:{}:{actions}", reference.repository);
        Ok(Self { reference, transport, base, scope, login: None })
    }

    /// `location` is a URL, a path from the root, or one below the repository. Only a success is returned.
    pub fn request(&mut self, method: &Method, location: &str, content: Content<'_>) -> Result<Response, Error> {
        let host = self.reference.host.as_str();
        let mut url = resolve(&self.base, location)?;
        let mut has_logged_in = false;
        for _ in 0..MOST_HOPS {
            // Blobs often lie with a third party, which gets no credential and may not ask for one.
            let is_registry = origin(&url) == origin(&self.base);
            let response = self.transport.send(method, &url, self.login.as_deref().filter(|_| is_registry), content)?;
            match response.status().as_u16() {
                200..=299 => return Ok(response),
                301 | 302 | 303 | 307 | 308 => url = resolve(&url, location_in(&response)?)?,
                401 if is_registry && !has_logged_in => {
                    let challenges = header_of(&response, "www-authenticate").unwrap_or_default();
                    self.login = Some(login::answer(&self.transport, host, &self.scope, challenges)?);
                    has_logged_in = true;
                }
                401 | 403 if is_registry => return Err(Error::Denied(host.into())),
                _ => return Err(Error::Status(response.status())),
            }
        }
        Err(Error::Protocol("it redirects without end"))
    }
}

pub fn location_in(response: &Response) -> Result<&str, Error> {
    header_of(response, "location").ok_or(Error::Protocol("it names no location"))
}

fn parse(url: &str) -> Result<Uri, Error> {
    url.parse().map_err(|_| Error::Protocol("its location is no URL"))
}

fn origin(url: &Uri) -> String {
    let scheme = url.scheme_str().unwrap_or_default();
    let port = url.port_u16().filter(|&port| (scheme, port) != ("https", 443));
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{}{port}", url.host().unwrap_or_default().to_ascii_lowercase())
}

fn resolve(base: &Uri, location: &str) -> Result<Uri, Error> {
    if location.starts_with("https://") || location.starts_with("http://") {
        return parse(location);
    }
    if location.starts_with('/') {
        return parse(&(origin(base) + location));
    }
    let directory = base.path().rsplit_once('/').map_or("", |(directory, _)| directory);
    parse(&format!("{}{directory}/{location}", origin(base)))
}
