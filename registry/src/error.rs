//! Why a file could not be pushed or pulled.

use std::path::PathBuf;

use ureq::http::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a reference is HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:DIGEST, with no scheme or password")]
    Reference,
    #[error("{host} cannot be reached: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the certificate of {host} is refused: {cause}. Name a private CA's file in SSL_CERT_FILE")]
    Certificate { host: String, cause: String },
    #[error("{} holds no certificate that can be read", .0.display())]
    Authority(PathBuf),
    #[error("the registry points to {0} without TLS; plain HTTP is only for loopback")]
    PlainHttp(String),
    #[error("the registry denies access; see that `docker login {0}` gives you the right to it")]
    Denied(String),
    #[error("Docker's credentials cannot be used: {0}")]
    Credentials(String),
    #[error("the registry has no such tag or digest")]
    NotFound,
    #[error("the registry answered {0}")]
    Status(StatusCode),
    #[error("the registry's answer makes no sense: {0}")]
    Protocol(&'static str),
    #[error("the download was cut short")]
    Cut,
    #[error("the download was altered: it does not match its digest")]
    Altered,
    #[error("the download is larger than the limit of {0} bytes")]
    Oversized(usize),
}
