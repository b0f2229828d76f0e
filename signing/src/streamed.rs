//! Signs a payload that may be too large to hold in memory beside the data that it is made from.

use std::io::{self, BufWriter, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use ed25519_dalek::SignatureError;
use ed25519_dalek::hazmat::{ExpandedSecretKey, raw_sign_byupdate};
use sha2::{Digest, Sha256, Sha512};

use crate::envelope::Envelope;
use crate::keys::PrivateKey;

/// Whatever a function writes, which must be the same each time. It is made again whenever it is needed.
pub struct Payload<F> {
    make: F,
    measure: Measure,
}

#[derive(PartialEq)]
struct Measure {
    length: usize,
    digest: [u8; 32],
}

/// Measures what passes through it.
struct Gauge<'a> {
    length: usize,
    hasher: Sha256,
    out: &'a mut dyn Write,
}

impl Write for Gauge<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.length += bytes.len();
        self.hasher.update(bytes);
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// What a payload's function writes to. It is buffered, since JSON comes a few bytes at a time.
pub type Sink<'a> = BufWriter<&'a mut dyn Write>;

fn pour(make: impl Fn(&mut Sink<'_>) -> io::Result<()>, out: &mut dyn Write) -> io::Result<Measure> {
    let mut gauge = Gauge { length: 0, hasher: Sha256::new(), out };
    let mut sink = BufWriter::with_capacity(32 << 10, &mut gauge as &mut dyn Write);
    make(&mut sink)?;
    sink.flush()?;
    drop(sink);
    Ok(Measure { length: gauge.length, digest: gauge.hasher.finalize().into() })
}

impl<F: Fn(&mut Sink<'_>) -> io::Result<()>> Payload<F> {
    pub fn new(make: F) -> io::Result<Self> {
        let measure = pour(&make, &mut io::sink())?;
        Ok(Self { make, measure })
    }

    /// Ed25519 reads a message twice, and would give the key away if it changed in between. So a change is an error.
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        if pour(&self.make, out)? == self.measure { Ok(()) } else { Err(io::Error::other("the payload has changed")) }
    }

    /// Its signed envelope, with the payload left empty for `write_base64` to fill in.
    pub fn empty_envelope(&self, payload_type: &str, key: &PrivateKey) -> io::Result<Envelope> {
        let mut envelope = Envelope::new(payload_type, &[]);
        let message = |hasher: &mut Sha512| {
            hasher.update(envelope.head(self.measure.length));
            self.write_to(hasher).map_err(SignatureError::from_source)
        };
        let expanded = ExpandedSecretKey::from(key.0.as_bytes());
        let signature = raw_sign_byupdate(&expanded, message, &key.0.verifying_key()).map_err(io::Error::other)?;
        envelope.add_signature(key, &signature);
        Ok(envelope)
    }

    pub fn base64_length(&self) -> usize {
        self.measure.length.div_ceil(3) * 4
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
        for length in [0, 1000, 100_001] {
            let bytes: Vec<u8> = (0..length).map(|at| at as u8).collect();
            let payload = Payload::new(|sink| bytes.chunks(1000).try_for_each(|chunk| sink.write_all(chunk))).unwrap();
            let (mut whole, mut encoded) = (Envelope::new("text", &bytes), Vec::new());
            whole.sign(&key).unwrap();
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
        let payload = Payload::new(|sink| sink.write_all(&vec![made.replace(made.get() + 1) / 2; 100_001]));
        assert!(payload.unwrap().empty_envelope("text", &PrivateKey::from_seed(&[1; 32])).is_err());
    }
}
