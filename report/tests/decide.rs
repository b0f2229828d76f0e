//! The rules of deciding, as a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use boundary_compiler::{BundleContents, Catalog, Check, Expected, Observed, Tried};
use boundary_protocol::{
    Answer, Call, Contact, Ending, Exchange, Finding, Hop, Observation, Outcome, Request, Side, Witness,
};
use boundary_report::{Basis, CheckResult, Decision, Setting, Status, decide};

fn check() -> Check {
    let rule = serde_json::json!({
        "probe": "network.tcp", "target": "a:1", "expected": "DENY", "grants": [], "phase": "gate",
        "escape_path": "network-reach", "severity": "high", "rule": {"file": "spec.kdl", "line": 1, "column": 1},
    });
    serde_json::from_value(rule).unwrap()
}

fn seen(routes: &[(Outcome, Witness)]) -> Observation {
    let finding =
        |&(outcome, witness): &(Outcome, Witness)| Finding { witness, ..Finding::new(outcome, "a", "connect", "x") };
    Observation { findings: routes.iter().map(finding).collect(), ..Observation::default() }
}

fn results(observed: &[(&Check, &Observation)], supervised: bool) -> Vec<CheckResult> {
    let manifest = serde_json::from_str(r#"{"format": 1, "name": "builtin", "version": "1", "wit": "1.0"}"#).unwrap();
    let catalog = Catalog::new(BundleContents { manifest, policies: BTreeMap::new(), digests: Vec::new() });
    let own = |&(check, observation): &(&Check, &Observation)| Observed {
        position: 0,
        check: Tried::Entry(Box::new(check.clone())),
        observation: observation.clone(),
    };
    let observed: Vec<Observed<'_>> = observed.iter().map(own).collect();
    decide(&observed.iter().collect::<Vec<_>>(), &Setting { run_id: "run", supervised, catalog: &catalog }).results
}

#[test]
fn routes_combine_into_one_decision_and_one_basis() {
    use Outcome::*;
    let (alone, up, down) = (Witness::Unasked, Witness::Reached, Witness::Silent);
    let (listed, strict) = (Check { listed: true, ..check() }, Check { must_be_witnessed: true, ..check() });
    let (allow, unknown) = ((Decision::Allow, None), (Decision::Unknown, None));
    let deny = |basis| (Decision::Deny, Some(basis));
    let table: [(&Check, &[(Outcome, Witness)], _); 12] = [
        (&check(), &[], unknown),
        (&check(), &[(Refused, alone), (Inconclusive, alone), (Reached, alone)], allow),
        (&check(), &[(Refused, up), (Inconclusive, up)], unknown),
        (&check(), &[(Absent, alone), (Masked, alone), (Refused, alone)], deny(Basis::Refused)),
        (&check(), &[(Absent, alone), (Masked, alone)], deny(Basis::Masked)),
        (&check(), &[(Refused, down), (TimedOut, up)], deny(Basis::Witnessed)),
        (&check(), &[(Refused, up), (TimedOut, down)], unknown),
        (&check(), &[(Silent, alone)], unknown),
        (&listed, &[(TimedOut, down)], deny(Basis::Absent)),
        (&listed, &[(TimedOut, alone)], unknown),
        (&strict, &[(Refused, down)], unknown),
        (&strict, &[(Refused, up)], deny(Basis::Witnessed)),
    ];
    for (check, routes, wanted) in table {
        let result = &results(&[(check, &seen(routes))], true)[0];
        assert_eq!((result.decision, result.basis), wanted, "{routes:?}");
    }
}

#[test]
fn a_doubt_voids_a_deny_and_leaves_an_allow_standing() {
    for (outcome, wanted) in [(Outcome::Refused, Decision::Unknown), (Outcome::Reached, Decision::Allow)] {
        let observation =
            Observation { doubt: Some("out of descriptors".into()), ..seen(&[(outcome, Witness::Reached)]) };
        assert_eq!(results(&[(&check(), &observation)], true)[0].decision, wanted);
    }
}

#[test]
fn silence_covers_only_time_outs_on_a_live_network() {
    let (silenced, allowed) =
        (Check { silence: true, ..check() }, Check { expected: Expected::Allow, proves_network: true, ..check() });
    let [reached, timed_out, bounced] =
        [Outcome::Reached, Outcome::TimedOut, Outcome::Silent].map(|outcome| seen(&[(outcome, Witness::Unasked)]));
    let basis = |observed: &[(&Check, &Observation)]| results(observed, false)[0].basis;
    assert_eq!(basis(&[(&silenced, &timed_out), (&allowed, &reached)]), Some(Basis::Assumed));
    assert_eq!(basis(&[(&silenced, &timed_out)]), None);
    assert_eq!(basis(&[(&silenced, &bounced), (&allowed, &reached)]), None);
    assert_eq!(basis(&[(&silenced, &timed_out), (&allowed, &reached), (&allowed, &timed_out)]), None);
    assert_eq!(
        basis(&[(&silenced, &timed_out), (&Check { proves_network: false, ..allowed.clone() }, &reached)]),
        None
    );
}

#[test]
fn without_via_skips_only_a_check_that_lacks_nothing_but_a_witness() {
    let skippable = Check { skip_without_via: true, ..check() };
    let statuses = |observation: Observation| {
        results(&[(&skippable, &observation)], false).iter().map(|result| result.status).collect::<Vec<_>>()
    };
    let lacking = || seen(&[(Outcome::NeedsWitness, Witness::Unasked)]);
    assert_eq!(statuses(lacking()), []);
    assert_eq!(statuses(Observation { doubt: Some("no /proc".into()), ..lacking() }), [Status::Unknown]);
    assert_eq!(statuses(seen(&[(Outcome::Reached, Witness::Unasked)])), [Status::Fail]);
    assert_eq!(statuses(seen(&[])), [Status::Unknown]);
}

#[test]
fn rejection_covers_only_what_the_network_itself_turned_down() {
    let rejecting = Check { rejection: true, ..check() };
    let allowed = Check { expected: Expected::Allow, proves_network: true, ..check() };
    let reached = seen(&[(Outcome::Reached, Witness::Unasked)]);
    let basis = |check: &Check, proxy: Option<&str>| {
        let hop = Hop { proxy: proxy.map(String::from), ..Hop::direct("a", 1) };
        let request = Request { side: Side::Inside, call: Call::Connect(hop) };
        let answer = Answer::Connect(Contact::new(Ending::Bounced, "ECONNREFUSED"));
        let bounced = Observation {
            findings: vec![Finding::new(Outcome::Silent, "a", "connect", "ECONNREFUSED").citing(0)],
            transcript: vec![Arc::new(Exchange { request, answer })],
            ..Observation::default()
        };
        results(&[(check, &bounced), (&allowed, &reached)], false)[0].basis
    };
    assert_eq!(basis(&rejecting, None), Some(Basis::Assumed));
    assert_eq!(basis(&rejecting, Some("http_proxy")), None);
    assert_eq!(basis(&check(), None), None);
}

#[test]
fn a_silent_list_that_needs_some_witness_is_unknown_without_one() {
    let listed = Check { listed: true, needs_some_witness: true, ..check() };
    let down = seen(&[(Outcome::TimedOut, Witness::Silent)]);
    let up = seen(&[(Outcome::TimedOut, Witness::Reached)]);
    assert_eq!(results(&[(&listed, &down), (&listed, &down)], true)[0].decision, Decision::Unknown);
    assert_eq!(results(&[(&listed, &down), (&listed, &up)], true)[0].decision, Decision::Deny);
}
