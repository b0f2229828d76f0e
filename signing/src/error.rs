//! Why a key cannot be used, or a signature does not hold.

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not an Ed25519 private key in PEM (PKCS#8); make one with `boundary key generate FILE`")]
    PrivateKey,
    #[error("it is not an Ed25519 public key in PEM (SPKI); `boundary key generate FILE` writes one as FILE.pub")]
    PublicKey,
    #[error("it is not an Ed25519 private key but a public key; use its private half, which is FILE beside FILE.pub")]
    PublicForPrivate,
    #[error(
        "it is not an Ed25519 public key but a private key; use its public half, which is FILE.pub or the output of `openssl pkey -in FILE -pubout`"
    )]
    PrivateForPublic,
    #[error(
        "it is in OpenSSH's format, and boundary reads only PKCS#8 and SPKI; make a pair with `boundary key generate FILE`"
    )]
    OpenSsh,
    #[error(
        "it is encrypted, and boundary asks for no passphrase; decrypt it with `openssl pkey -in FILE`, into a file or into BOUNDARY_KEY"
    )]
    Encrypted,
    #[error("it is a key for {0}, and boundary uses only Ed25519; make a pair with `boundary key generate FILE`")]
    OtherAlgorithm(&'static str),
    #[error("it is unsigned")]
    Unsigned,
    #[error("it is signed by {0}, which is not a trusted key")]
    Untrusted(String),
    #[error("its signature does not match: it was changed after it was signed")]
    Changed,
    #[error("its signature names no key and matches no trusted one: another key made it, or it was changed")]
    Unmatched,
}
