//! A report's wrapping, its statement, and what reads a report once it is open.
#![no_main]

use boundary_report::merge::{Digest, Merger};
use boundary_report::signed::{MEDIA_TYPE, Opened};
use boundary_report::{audit, diff, policy};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let envelope = boundary_signing::Envelope::new("application/vnd.in-toto+json", bytes);
    let wrapped =
        serde_json::json!({"mediaType": MEDIA_TYPE, "verificationMaterial": {}, "dsseEnvelope": envelope}).to_string();
    assert!(Opened::verify(bytes, &[]).is_err());
    for opened in [bytes, wrapped.as_bytes()].into_iter().filter_map(|bytes| Opened::unverified(bytes).ok()) {
        assert!(diff::between(&opened.report, &opened.report).is_empty());
        if let Ok(evidence) = opened.evidence() {
            audit::structure(&opened.report, &evidence.plan);
            policy::compare(&opened.report, &evidence.plan, &evidence.plan, false);
        }
        let mut merger = Merger::default();
        merger.add(Digest::of(opened.report));
        merger.finish(None);
    }
});
