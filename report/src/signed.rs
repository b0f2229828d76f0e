//! A signed report: an in-toto Statement in a DSSE envelope in a Sigstore bundle, on one line.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use boundary_compiler::Plan;
use boundary_protocol::Exchange;
use boundary_signing::{Envelope, Payload, PrivateKey, PublicKey, Sink};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::Report;

/// The most bytes in a report's file.
pub const FILE_BYTES: usize = 512 << 20;
pub const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const PREDICATE_TYPE: &str = "urn:boundary:report:v1";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Signature(#[from] boundary_signing::Error),
    #[error("it is not a signed report, or was changed ({0})")]
    Malformed(String),
    #[error("it is a report of type `{0}`, which needs a newer boundary")]
    Newer(String),
    #[error("its verdict does not follow from its results")]
    Inconsistent,
}

/// What an auditor needs to run the probes again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub plan: Plan,
    /// By their digests.
    pub transcripts: BTreeMap<String, Vec<Arc<Exchange>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Bundle {
    media_type: String,
    verification_material: serde_json::Value,
    dsse_envelope: Envelope,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement<P> {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: serde_json::Value,
    predicate_type: String,
    predicate: P,
}

type Make<'a> = Box<dyn Fn(&mut Sink<'_>) -> io::Result<()> + 'a>;

/// A signed report that is yet to be written. It may be hundreds of megabytes, so it is never held as a whole.
pub struct Signed<'a> {
    payload: Payload<Make<'a>>,
    /// The file without its payload, and where that belongs.
    wrapping: String,
    gap: usize,
}

impl<'a> Signed<'a> {
    pub fn new(report: &'a Report, evidence: &'a Evidence, key: &PrivateKey) -> Self {
        #[derive(Serialize)]
        struct Predicate<'a> {
            #[serde(flatten)]
            report: &'a Report,
            #[serde(flatten)]
            evidence: &'a Evidence,
        }
        const PLAIN: &str = "plain data serialises, and always to the same bytes";
        const BEFORE_GAP: &str = r#""payload":""#;
        let name = report.sources.first().map(|source| &source.name);
        let statement = Statement {
            statement_type: "https://in-toto.io/Statement/v1".into(),
            subject: json!([{"name": name, "digest": {"sha256": report.digests.spec.trim_start_matches("sha256:")}}]),
            predicate_type: PREDICATE_TYPE.into(),
            predicate: Predicate { report, evidence },
        };
        let make: Make<'a> = Box::new(move |sink| Ok(serde_json::to_writer(sink, &statement)?));
        let payload = Payload::new(make).expect(PLAIN);
        let bundle = Bundle {
            media_type: MEDIA_TYPE.into(),
            verification_material: json!({"publicKey": {"hint": key.public().id()}}),
            dsse_envelope: payload.empty_envelope(PAYLOAD_TYPE, key).expect(PLAIN),
        };
        let wrapping = serde_json::to_string(&bundle).expect(PLAIN) + "\n";
        let gap = wrapping.find(BEFORE_GAP).expect("an envelope has a payload") + BEFORE_GAP.len();
        Self { payload, wrapping, gap }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.wrapping.len() + self.payload.base64_length()
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let (before, after) = self.wrapping.as_bytes().split_at(self.gap);
        out.write_all(before)?;
        self.payload.write_base64(out)?;
        out.write_all(after)
    }

    pub fn text(&self) -> String {
        let mut bytes = Vec::with_capacity(self.size());
        self.write_to(&mut bytes).expect("memory can be written");
        String::from_utf8(bytes).expect("JSON and base64 are text")
    }
}

pub(crate) fn malformed(error: impl std::fmt::Display) -> Error {
    Error::Malformed(error.to_string().chars().take(200).collect())
}

/// What is known of a report's signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signing {
    Unsigned,
    /// The keys that its signatures name, which anyone could have written there.
    Unverified(Vec<String>),
    Verified(Vec<String>),
}

pub struct Opened {
    pub report: Report,
    pub signing: Signing,
    statement: Vec<u8>,
}

impl Opened {
    pub fn verify(bytes: &[u8], trusted: &[PublicKey]) -> Result<Self, Error> {
        let (statement, signers) = envelope(bytes)?.verify(trusted)?;
        Self::read(statement, Signing::Verified(signers))
    }

    /// Reads a signed report without checking who signed it, or the output of `--format json`.
    pub fn unverified(bytes: &[u8]) -> Result<Self, Error> {
        if let Ok(report) = serde_json::from_slice::<Report>(bytes) {
            return Self { report, signing: Signing::Unsigned, statement: Vec::new() }.consistent();
        }
        let envelope = envelope(bytes)?;
        let claimed = envelope.key_ids().into_iter().map(String::from).collect();
        let signing = if envelope.is_signed() { Signing::Unverified(claimed) } else { Signing::Unsigned };
        Self::read(envelope.unverified()?, signing)
    }

    fn read(statement: Vec<u8>, signing: Signing) -> Result<Self, Error> {
        Self { report: predicate(&statement)?, signing, statement }.consistent()
    }

    fn consistent(self) -> Result<Self, Error> {
        match self.report.version {
            Report::VERSION if self.report.verdict == self.report.derived_verdict() => Ok(self),
            Report::VERSION => Err(Error::Inconsistent),
            newer => Err(Error::Newer(format!("version {newer}"))),
        }
    }

    pub fn evidence(&self) -> Result<Evidence, Error> {
        predicate(&self.statement)
    }
}

fn envelope(bytes: &[u8]) -> Result<Envelope, Error> {
    let bundle: Bundle =
        serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)).map_err(unquoted)?;
    // The key's hint is not held against the envelope: nothing signs either, and DSSE lets a signer leave its own out.
    if bundle.media_type != MEDIA_TYPE || bundle.dsse_envelope.payload_type != PAYLOAD_TYPE {
        return Err(malformed("its wrapping is not boundary's"));
    }
    Ok(bundle.dsse_envelope)
}

/// serde quotes a name or a value that does not fit, and the file may be a secret that was named by mistake.
fn unquoted(error: serde_json::Error) -> Error {
    let message = error.to_string();
    if !error.is_data() || message.starts_with("missing field") || message.starts_with("duplicate field") {
        return malformed(error);
    }
    let what = if message.starts_with("unknown field") { "unknown field" } else { "unexpected value" };
    malformed(format!("{what} at line {} column {}", error.line(), error.column()))
}

fn predicate<P: DeserializeOwned>(statement: &[u8]) -> Result<P, Error> {
    let read = serde_json::from_slice::<Statement<P>>(statement).map_err(malformed);
    let declared = match &read {
        Ok(statement) => statement.predicate_type.clone(),
        Err(_) => serde_json::from_slice::<Statement<IgnoredAny>>(statement).map_err(malformed)?.predicate_type,
    };
    match declared {
        ours if ours == PREDICATE_TYPE => read.map(|statement| statement.predicate),
        newer if newer.starts_with("urn:boundary:report:") => Err(Error::Newer(newer)),
        _ => Err(malformed("it attests something else")),
    }
}
