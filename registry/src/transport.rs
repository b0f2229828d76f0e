//! One HTTP exchange. Every URL passes through here, whether the user or the registry chose it.

use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::http::uri::Authority;
use ureq::http::{Method, Request, Uri, header};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use crate::error::Error;

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// The most that is read of a manifest or a token.
pub const DOCUMENT_BYTES: usize = 1 << 20;

const SYSTEM_ROOTS: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub type Response = ureq::http::Response<Body>;
/// A request's media type and body.
pub type Content<'a> = Option<(&'a str, &'a [u8])>;

pub struct Transport {
    agent: Agent,
    /// Whether the registry is on loopback.
    pub is_local: bool,
}

impl Transport {
    pub fn new(registry: &Authority) -> Result<Self, Error> {
        let is_local = is_loopback(registry.host());
        // The other provider adds post-quantum key exchange, but is far larger, and this binary is also the worker.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots(registry)?);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .user_agent(concat!("boundary/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_per_read(Some(Duration::from_secs(30)))
            .timeout_global(Some(Duration::from_secs(600)));
        Ok(Self { agent: config.build().new_agent(), is_local })
    }

    /// Follows no redirect.
    pub fn send(
        &self,
        method: &Method,
        url: &Uri,
        login: Option<&str>,
        content: Content<'_>,
    ) -> Result<Response, Error> {
        let host = url.host().unwrap_or_default();
        if url.scheme_str() != Some("https") && !(self.is_local && is_loopback(host)) {
            return Err(Error::PlainHttp(host.into()));
        }
        let mut request = Request::builder().method(method).uri(url);
        request = request.header(header::ACCEPT, format!("{MANIFEST_TYPE}, */*"));
        if let Some(login) = login {
            request = request.header(header::AUTHORIZATION, login);
        }
        let sent = match content {
            Some((of, bytes)) => {
                request.header(header::CONTENT_TYPE, of).body(bytes).map(|built| self.agent.run(built))
            }
            None => request.body(()).map(|built| self.agent.run(built)),
        };
        sent.map_err(|_| Error::Protocol("its token cannot be sent"))?.map_err(|error| failure(host, &error))
    }
}

fn failure(host: &str, error: &ureq::Error) -> Error {
    let (tls, cause) = match error {
        ureq::Error::Rustls(tls) => (Some(tls), tls.to_string()),
        ureq::Error::Io(io) => (io.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()), io.to_string()),
        other => (None, other.to_string()),
    };
    match tls {
        Some(rustls::Error::InvalidCertificate(_)) => Error::Certificate { host: host.into(), cause },
        _ => Error::Unreachable { host: host.into(), cause },
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The system's authorities, those in `SSL_CERT_FILE`, and Docker's for this registry. With none of them, Mozilla's.
fn roots(registry: &Authority) -> Result<RootCerts, Error> {
    let named = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()).map(PathBuf::from);
    let listed = Path::new("/etc/docker/certs.d").join(registry.as_str()).read_dir().into_iter().flatten().flatten();
    let dockers = listed.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|it| it == "crt"));
    let mut system = SYSTEM_ROOTS.into_iter().map(|file| certificates(Path::new(file)));
    let mut roots = system.find(|found| !found.is_empty()).unwrap_or_default();
    for file in named.into_iter().chain(dockers) {
        let found = certificates(&file);
        if found.is_empty() {
            return Err(Error::Authority(file));
        }
        roots.extend(found);
    }
    Ok(if roots.is_empty() { RootCerts::WebPki } else { RootCerts::Specific(Arc::new(roots)) })
}

fn certificates(file: &Path) -> Vec<Certificate<'static>> {
    let text = std::fs::read(file).unwrap_or_default();
    let mut found = Vec::new();
    for item in ureq::tls::parse_pem(&text).map_while(Result::ok) {
        if let PemItem::Certificate(certificate) = item {
            found.push(certificate);
        }
    }
    found
}

pub fn header_of<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn read(response: Response, most: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    response.into_body().into_reader().take(most as u64 + 1).read_to_end(&mut bytes).map_err(|_| Error::Cut)?;
    if bytes.len() > most {
        return Err(Error::Oversized(most));
    }
    Ok(bytes)
}
