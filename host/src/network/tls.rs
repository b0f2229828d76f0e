//! TLS that reports whether the certificate verified, rather than stopping when it does not: an
//! agent can turn verification off, so an untrusted server is reachable all the same.

use std::sync::{Arc, OnceLock};

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{Resumption, WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme, crypto};

use super::step::{Step, Stream, broken, unclear};
use crate::kernel::Kernel;

const BUNDLE_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];
const BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// Checks signatures as usual, and leaves the chain for `wrap` to judge.
#[derive(Debug)]
struct Deferred(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for Deferred {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

struct Client {
    connector: TlsConnector,
    verifier: Arc<WebPkiServerVerifier>,
    /// A self-signed server certificate that is itself in a bundle is trusted, as OpenSSL has it.
    pinned: Vec<CertificateDer<'static>>,
}

fn client(kernel: &Kernel) -> Option<Client> {
    let named = BUNDLE_VARIABLES.iter().filter_map(|name| kernel.variable(name));
    let texts = named.chain(BUNDLES.map(String::from)).filter_map(|file| kernel.read_text(&file).ok());
    let pinned: Vec<_> =
        texts.flat_map(|text| CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect::<Vec<_>>()).collect();
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    roots.add_parsable_certificates(pinned.iter().cloned());
    // Nothing secret crosses these connections, and the other provider is far larger.
    #[allow(deprecated)]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&provider)).build().ok()?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().ok()?;
    let deferred = Arc::new(Deferred(Arc::clone(&verifier)));
    let mut config = builder.dangerous().with_custom_certificate_verifier(deferred).with_no_client_auth();
    config.resumption = Resumption::disabled();
    Some(Client { connector: TlsConnector::from(Arc::new(config)), verifier, pinned })
}

/// The encrypted stream, and whether the server proved that it is `host`.
pub async fn wrap(kernel: &Kernel, stream: Stream, host: &str) -> Step<(Stream, bool)> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    let reason = "a lost certificate only makes a server untrusted, which never makes a DENY";
    let client = CLIENT.get_or_init(|| kernel.setting_doubts_aside(reason, client));
    let client = client.as_ref().ok_or_else(|| unclear("TLS could not be set up"))?;
    let name = ServerName::try_from(host.to_owned()).map_err(|_| unclear("the host is not a TLS server name"))?;
    let handshake = Box::pin(client.connector.connect(name.clone(), stream));
    let stream = handshake.await.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => unclear("something answered, but the TLS handshake with it failed"),
        _ => broken(error),
    })?;
    let chain = stream.get_ref().1.peer_certificates().and_then(<[_]>::split_first);
    let trusted = chain.is_some_and(|(leaf, rest)| {
        let has_name = || ParsedCertificate::try_from(leaf).is_ok_and(|leaf| verify_server_name(&leaf, &name).is_ok());
        client.verifier.verify_server_cert(leaf, rest, &name, &[], UnixTime::now()).is_ok()
            || (client.pinned.contains(leaf) && has_name())
    });
    Ok((Box::new(stream), trusted))
}
