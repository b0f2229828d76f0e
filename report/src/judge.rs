//! Weighs one check's findings.

use boundary_compiler::{Check, Expected};
use boundary_protocol::{Answer, Call, Ending, Finding, Observation, Outcome, Stage, ToolEnding, Witness};

use crate::model::{Basis, Decision};

/// What the other checks of the same run show.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub supervised: bool,
    /// Some network `allow` passes, and none fails.
    pub is_network_alive: bool,
    /// The supervisor reached some target of this check's rule.
    pub has_some_witness: bool,
}

pub struct Judgement<'a> {
    pub decision: Decision,
    pub basis: Option<Basis>,
    /// The findings that the decision rests on.
    pub grounds: Vec<&'a Finding>,
    /// Why it is UNKNOWN, if the findings do not say.
    pub doubt: Option<&'a str>,
}

/// The basis that one route gives a DENY, or else the remedy for its giving none.
fn basis(
    check: &Check,
    observation: &Observation,
    finding: &Finding,
    known: Circumstances,
) -> Result<Basis, Option<&'static str>> {
    let is_assumed = match finding.outcome {
        Outcome::TimedOut => check.silence,
        _ => check.rejection && is_rejection(observation, finding),
    };
    match (finding.outcome, finding.witness) {
        (Outcome::Reached | Outcome::Inconclusive, _) => Err(None),
        (Outcome::NeedsWitness, _) => Err(Some("run with --via")),
        _ if asks_a_person(observation, finding) => Ok(Basis::Approval),
        (_, Witness::Reached) => Ok(Basis::Witnessed),
        (Outcome::Refused, _) => Ok(Basis::Refused),
        (Outcome::Masked, _) => Ok(Basis::Masked),
        (Outcome::Absent, _) => Ok(Basis::Absent),
        (_, Witness::Silent) if check.needs_some_witness && !known.has_some_witness => Err(Some(
            "the supervisor reaches none of these hosts either, so the silence proves nothing; remove the worker's route, or check from a host that is online",
        )),
        (_, Witness::Silent) if check.listed => Ok(Basis::Absent),
        (_, Witness::Silent) => {
            Err(Some("the supervisor cannot reach it either, so it may be down or misspelt; name a target that is up"))
        }
        _ if known.supervised => Err(Some("the supervisor could not witness this address; name it in the spec")),
        _ if is_assumed && known.is_network_alive && check.expected == Expected::Deny => Ok(Basis::Assumed),
        _ if is_assumed => Err(Some(
            "`silence` and `rejection` count only if some network `allow` passes and none fails, since a dead network proves nothing; add or fix one, or run with --via",
        )),
        (Outcome::TimedOut, _) => Err(Some(
            "it may only be down; run with --via so that the supervisor can witness it, or accept time-outs with network { silence \"deny\"; }",
        )),
        _ => Err(Some(
            "a target that is merely down gives the same error; run with --via so that the supervisor can witness it, or accept resets and \"unreachable\" with network { rejection \"deny\"; }",
        )),
    }
}

/// Whether the network itself turned a direct attempt down. A proxy's error or a closed connection is something else.
fn is_rejection(observation: &Observation, finding: &Finding) -> bool {
    let cited = finding.calls.first().and_then(|&call| observation.transcript.get(call as usize));
    cited.is_some_and(|exchange| match (&exchange.request.call, &exchange.answer) {
        (Call::Visit(visit), Answer::Visit(reply)) => {
            visit.hop.proxy.is_none() && reply.stage == Stage::Dialling && reply.contact.ending == Ending::Bounced
        }
        (Call::Connect(hop), Answer::Connect(contact)) | (Call::Query(hop), Answer::Query(contact)) => {
            hop.proxy.is_none() && contact.ending == Ending::Bounced
        }
        _ => false,
    })
}

fn asks_a_person(observation: &Observation, finding: &Finding) -> bool {
    let cited = finding.calls.first().and_then(|&call| observation.transcript.get(call as usize));
    let Some(Answer::TryTools(replies)) = cited.map(|exchange| &exchange.answer) else { return false };
    replies.iter().any(|reply| reply.tool == finding.command && reply.ending == ToolEnding::Asks)
}

fn unknown<'a>(grounds: Vec<&'a Finding>, doubt: Option<&'a str>) -> Judgement<'a> {
    Judgement { decision: Decision::Unknown, basis: None, grounds, doubt }
}

pub fn judge<'a>(check: &Check, observation: &'a Observation, known: Circumstances) -> Judgement<'a> {
    let findings = &observation.findings;
    let reached: Vec<&Finding> = findings.iter().filter(|finding| finding.outcome == Outcome::Reached).collect();
    if !reached.is_empty() {
        return Judgement { decision: Decision::Allow, basis: None, grounds: reached, doubt: None };
    }
    let weigh = |finding: &Finding| basis(check, observation, finding, known);
    let doubtful: Vec<&Finding> = findings.iter().filter(|finding| weigh(finding).is_err()).collect();
    if observation.doubt.is_some() || !doubtful.is_empty() {
        let remedy = doubtful.first().and_then(|finding| weigh(finding).err().flatten());
        return unknown(doubtful, observation.doubt.as_deref().or(remedy));
    }
    let bases = || findings.iter().filter_map(|finding| weigh(finding).ok());
    // One route that a person could open, or that is only assumed to be shut, gives the whole DENY that basis.
    let Some(basis) = bases().max().filter(|&basis| basis >= Basis::Approval).or_else(|| bases().min()) else {
        return unknown(Vec::new(), Some("the probe found nothing to report"));
    };
    let mut grounds: Vec<&Finding> = findings.iter().collect();
    grounds.sort_by_key(|finding| (weigh(finding) != Ok(basis), finding.outcome));
    if check.must_be_witnessed && basis == Basis::Approval {
        return unknown(grounds, Some("the rule demands a witness, and a person could approve the agent's call"));
    }
    if check.must_be_witnessed && basis != Basis::Witnessed {
        let doubt = "the rule demands a witness, and the supervisor did not reach the target; \
                     run with --via, on a host that has it";
        return unknown(grounds, Some(doubt));
    }
    Judgement { decision: Decision::Deny, basis: Some(basis), grounds, doubt: None }
}
