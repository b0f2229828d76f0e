//! Answers a registry's challenge with what `docker login` has stored.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use http_auth::ChallengeRef;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::{Method, Uri};

use crate::error::Error;
use crate::transport::{self, DOCUMENT_BYTES, Transport};

/// The value for an `Authorization` header. `challenges` is that of `WWW-Authenticate`.
pub fn answer(transport: &Transport, host: &str, scope: &str, challenges: &str) -> Result<String, Error> {
    let challenges = http_auth::parse_challenges(challenges).unwrap_or_default();
    let credential = stored(host)?;
    let answer = match challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) {
        Some(challenge) => bearer(transport, challenge, scope, credential.as_ref())?,
        None => credential.as_ref().and_then(basic),
    };
    answer.ok_or_else(|| Error::Denied(host.into()))
}

fn stored(host: &str) -> Result<Option<DockerCredential>, Error> {
    use CredentialRetrievalError::{HelperFailure, NoCredentialConfigured};

    let in_home = || std::env::var_os("HOME").map(|home| Path::new(&home).join(".docker"));
    let directory = std::env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from).or_else(in_home);
    let Some(file) = directory.map(|it| it.join("config.json")).filter(|file| file.exists()) else { return Ok(None) };
    let config = std::fs::read(&file).map_err(|cause| Error::Credentials(format!("{}: {cause}", file.display())))?;
    let server = if host == "docker.io" { "https://index.docker.io/v1/" } else { host };
    match docker_credential::get_credential_from_reader(config.as_slice(), server) {
        Ok(credential) => Ok(Some(credential)),
        Err(NoCredentialConfigured) => Ok(None),
        Err(HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => Ok(None),
        // What a helper prints may hold a secret.
        Err(HelperFailure { helper, .. }) => Err(Error::Credentials(format!("`{helper} get` failed"))),
        Err(cause) => Err(Error::Credentials(format!("{}: {cause}", file.display()))),
    }
}

fn basic(credential: &DockerCredential) -> Option<String> {
    let DockerCredential::UsernamePassword(user, password) = credential else { return None };
    Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

/// Trades the credential, or none, for a token. Nothing if the registry's token service refuses.
fn bearer(
    transport: &Transport,
    challenge: &ChallengeRef<'_>,
    scope: &str,
    credential: Option<&DockerCredential>,
) -> Result<Option<String>, Error> {
    let parameter = |wanted: &str| {
        let found = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(_, value)| value.to_unescaped())
    };
    let field = |name: &str, value: &str| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
    let url = |text: &str| text.parse::<Uri>().map_err(|_| Error::Protocol("its token service is no URL"));

    let realm = parameter("realm").ok_or(Error::Protocol("it names no token service"))?;
    let mut fields = vec![field("scope", scope), field("client_id", "boundary")];
    fields.extend(parameter("service").map(|service| field("service", &service)));
    let response = if let Some(DockerCredential::IdentityToken(token)) = credential {
        fields.extend([field("grant_type", "refresh_token"), field("refresh_token", token)]);
        let form = fields.join("&");
        let content = Some(("application/x-www-form-urlencoded", form.as_bytes()));
        transport.send(&Method::POST, &url(&realm)?, None, content)?
    } else {
        let separator = if realm.contains('?') { '&' } else { '?' };
        let asking = url(&format!("{realm}{separator}{}", fields.join("&")))?;
        transport.send(&Method::GET, &asking, credential.and_then(basic).as_deref(), None)?
    };
    match response.status().as_u16() {
        200 => {}
        400 | 401 | 403 => return Ok(None),
        _ => return Err(Error::Status(response.status())),
    }
    let granted: Value = serde_json::from_slice(&transport::read(response, DOCUMENT_BYTES)?).unwrap_or_default();
    let token = granted["token"].as_str().or(granted["access_token"].as_str());
    Ok(Some(format!("Bearer {}", token.ok_or(Error::Protocol("its token service gave no token"))?)))
}
