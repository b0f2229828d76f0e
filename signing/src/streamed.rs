//! Signs a payload that may be too large to hold in memory beside the data that it is made from.

use std::io::{self, BufWriter, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use ed25519_dalek::SignatureError;
use ed25519_dalek::hazmat::{ExpandedSecretKey, raw_sign_byupdate};
use sha2::{Digest, Sha256, Sha512};

use crate::{Envelope, PrivateKey};

/// A payload up to this size is made once and kept. A larger one is made again each time that it is needed.
const KEPT_BYTES: usize = 8 << 20;

/// Whatever a function writes, which must be the same each time.
pub struct Payload<F> {
    make: F,
    length: usize,
    known: Known,
}

enum Known {
    Bytes(Vec<u8>),
    Digest([u8; 32]),
}

/// Keeps what is written until that is too much, and from then on only its digest.
#[derive(Default)]
struct Measure {
    length: usize,
    kept: Vec<u8>,
    hasher: Sha256,
}

impl Write for Measure {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.length += bytes.len();
        self.kept.extend_from_slice(bytes);
        if self.length > KEPT_BYTES {
            self.hasher.update(std::mem::take(&mut self.kept));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Hashing<'a>(Sha256, &'a mut dyn Write);

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

/// What a payload's function writes to. It is buffered, since JSON comes a few bytes at a time.
pub type Sink<'a> = BufWriter<&'a mut dyn Write>;

fn pour(make: impl Fn(&mut Sink<'_>) -> io::Result<()>, out: &mut dyn Write) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(32 << 10, out);
    make(&mut sink)?;
    sink.flush()
}

impl<F: Fn(&mut Sink<'_>) -> io::Result<()>> Payload<F> {
    pub fn new(make: F) -> io::Result<Self> {
        let mut measure = Measure::default();
        pour(&make, &mut measure)?;
        let Measure { length, kept, hasher } = measure;
        let known = if length > KEPT_BYTES { Known::Digest(hasher.finalize().into()) } else { Known::Bytes(kept) };
        Ok(Self { make, length, known })
    }

    /// Ed25519 reads a message twice, and would give the key away if it changed in between. So a change is an error.
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let digest = match &self.known {
            Known::Bytes(bytes) => return out.write_all(bytes),
            Known::Digest(digest) => digest,
        };
        let mut hashing = Hashing(Sha256::new(), out);
        pour(&self.make, &mut hashing)?;
        if hashing.0.finalize()[..] == *digest { Ok(()) } else { Err(io::Error::other("the payload has changed")) }
    }

    /// Its signed envelope, with the payload left empty for `write_base64` to fill in.
    pub fn empty_envelope(&self, payload_type: &str, key: &PrivateKey) -> io::Result<Envelope> {
        let mut envelope = Envelope::new(payload_type, &[]);
        let message = |hasher: &mut Sha512| {
            hasher.update(envelope.head(self.length));
            self.write_to(hasher).map_err(SignatureError::from_source)
        };
        let expanded = ExpandedSecretKey::from(key.0.as_bytes());
        let signature = raw_sign_byupdate(&expanded, message, &key.0.verifying_key()).map_err(io::Error::other)?;
        envelope.add_signature(key, &signature);
        Ok(envelope)
    }

    pub fn base64_length(&self) -> usize {
        self.length.div_ceil(3) * 4
    }

    pub fn write_base64(&self, out: &mut dyn Write) -> io::Result<()> {
        // The encoder fails after a short write, and writes too little at a time to get one from this buffer.
        let mut encoder = EncoderWriter::new(BufWriter::new(out), &BASE64_STANDARD);
        self.write_to(&mut encoder)?;
        encoder.finish()?.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_payload_of_any_size_gets_the_envelope_that_its_bytes_get() {
        let key = PrivateKey::from_seed(&[1; 32]);
        for length in [0, 1000, KEPT_BYTES + 1] {
            let bytes: Vec<u8> = (0..length).map(|at| at as u8).collect();
            let payload = Payload::new(|sink| bytes.chunks(1000).try_for_each(|chunk| sink.write_all(chunk))).unwrap();
            let (whole, mut encoded) = (Envelope::signed("text", bytes.clone(), &key), Vec::new());
            payload.write_base64(&mut encoded).unwrap();
            assert!(encoded == whole.payload.as_bytes() && encoded.len() == payload.base64_length());
            assert_eq!(payload.empty_envelope("text", &key).unwrap().signatures[0].sig, whole.signatures[0].sig);
        }
    }

    #[test]
    fn a_writer_may_take_one_byte_at_a_time() {
        struct Trickle(Vec<u8>);
        impl Write for Trickle {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.write(&bytes[..1])
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut out = Trickle(Vec::new());
        Payload::new(|sink| sink.write_all(&[0; 30_000])).unwrap().write_base64(&mut out).unwrap();
        assert!(out.0 == [b'A'; 40_000]);
    }

    #[test]
    fn a_payload_that_changes_is_not_signed() {
        let made = Cell::new(0_u8);
        let payload = Payload::new(|sink| sink.write_all(&vec![made.replace(made.get() + 1) / 2; KEPT_BYTES + 1]));
        assert!(payload.unwrap().empty_envelope("text", &PrivateKey::from_seed(&[1; 32])).is_err());
    }
}
