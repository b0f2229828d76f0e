//! One check's calls as the runtime saw them, and its findings held against them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use boundary_compiler::{Check, digest};
use boundary_protocol::{
    Answer, Assessment, Call, Exchange, Fault, Finding, Observation, Outcome, Request, Side, Ticket, Vantage, Witness,
};
use foldhash::HashMap;

use crate::authority::Authority;
use crate::call_cache::CallCache;
use crate::limits::{CALLS, FUEL, REFUSED_BYTES};

/// A check in progress. Its probe runs again each time that an answer comes in.
pub(crate) struct CheckState {
    cache: Arc<CallCache>,
    authority: Authority,
    pub fuel: u64,
    /// The answered calls of the current run, in order. Findings cite positions in it.
    transcript: Vec<Arc<Exchange>>,
    positions: HashMap<Ticket, u32>,
    calls: usize,
    refused_bytes: usize,
    /// Every call that any run has made.
    tickets: BTreeSet<Ticket>,
    /// Calls that the last run may not repeat, but that belong in the transcript all the same.
    earlier: Vec<Arc<Exchange>>,
}

fn json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("plain data serialises")
}

impl CheckState {
    /// For a replay, `recorded` is the transcript.
    pub fn new(check: &Check, cache: Arc<CallCache>, recorded: &[Arc<Exchange>]) -> Self {
        Self {
            cache,
            authority: Authority::new(&check.grants, check.listed_targets().cloned().collect()),
            fuel: FUEL,
            transcript: Vec::new(),
            positions: HashMap::default(),
            calls: 0,
            refused_bytes: 0,
            tickets: BTreeSet::new(),
            earlier: recorded.to_vec(),
        }
    }

    pub fn begin_run(&mut self) {
        let refused = self.transcript.drain(..).filter(|exchange| exchange.answer == Answer::Fault(Fault::NotGranted));
        self.earlier.extend(refused);
        self.positions.clear();
        self.authority.forget();
        self.calls = 0;
    }

    /// The number to cite and the exchange, or nothing while the answer is awaited.
    pub fn call(&mut self, request: Request) -> wasmtime::Result<Option<(u32, &Exchange)>> {
        self.calls += 1;
        wasmtime::ensure!(self.calls.max(self.tickets.len()) <= CALLS, "it made more calls than the limit of {CALLS}");
        let mut position = self.transcript.len() as u32;
        if self.authority.admits(&request) {
            let ticket = self.cache.ask(request);
            self.tickets.insert(ticket);
            let Some(exchange) = self.cache.answer(ticket) else {
                self.positions.insert(ticket, u32::MAX);
                return Ok(None);
            };
            match *self.positions.entry(ticket).or_insert(position) {
                // It was pending earlier in this run, so the run is void already.
                u32::MAX => return Ok(None),
                first if first != position => position = first,
                _ => {
                    self.authority.learn(&exchange);
                    let abridged = exchange
                        .request
                        .abridged()
                        .map(|request| Exchange { request, answer: exchange.answer.clone() });
                    self.transcript.push(abridged.map_or(exchange, Arc::new));
                }
            }
        } else {
            self.refused_bytes += json(&request).len();
            wasmtime::ensure!(self.refused_bytes <= REFUSED_BYTES, "it kept asking for things outside its grant");
            self.transcript.push(Arc::new(Exchange { request, answer: Answer::Fault(Fault::NotGranted) }));
        }
        Ok(Some((position, &self.transcript[position as usize])))
    }

    /// The calls that this check is still waiting for. If there are any, the run's findings are void.
    pub fn awaited(&self) -> Vec<Ticket> {
        let is_awaited = |ticket: &Ticket| match self.positions.get(ticket) {
            Some(&position) => position == u32::MAX,
            None => self.cache.answer(*ticket).is_none(),
        };
        self.tickets.iter().copied().filter(is_awaited).collect()
    }

    pub fn seal(mut self, check: &Check, vantage: Vantage, assessed: Result<Assessment, String>) -> Observation {
        let (mut assessment, crash) = match assessed {
            Ok(assessment) => (assessment, None),
            Err(cause) => (Assessment { findings: Vec::new(), warnings: Vec::new() }, Some(cause)),
        };
        assessment.findings.iter_mut().for_each(|finding| hold_to_evidence(finding, &self.transcript, vantage));
        let dropped = self.tickets.iter().filter(|ticket| !self.positions.contains_key(ticket));
        self.earlier.extend(dropped.filter_map(|&ticket| self.cache.answer(ticket)));
        if !self.earlier.is_empty() {
            let repeated: BTreeSet<Vec<u8>> = self.transcript.iter().map(json).collect();
            let earlier = self.earlier.into_iter().map(|exchange| (json(&exchange), exchange));
            let others: BTreeMap<_, _> = earlier.filter(|(text, _)| !repeated.contains(text)).collect();
            self.transcript.extend(others.into_values());
        }
        let doubt = crash.or_else(|| self.transcript.iter().find_map(|exchange| exchange.answer.doubt()));
        let Assessment { mut findings, warnings } = assessment;
        let apart = if check.list.is_some() { single_out(check, &mut findings, doubt.is_some()) } else { Vec::new() };
        Observation {
            apart,
            findings,
            warnings,
            doubt,
            evidence: digest(&json(&self.transcript)),
            transcript: self.transcript,
        }
    }
}

/// Takes out the findings on single entries of a list, and returns those entries. After a doubt, that is all of them.
fn single_out(check: &Check, findings: &mut Vec<Finding>, has_doubt: bool) -> Vec<String> {
    let (absent, named): (Vec<Finding>, Vec<Finding>) =
        findings.drain(..).partition(|finding| finding.outcome == Outcome::Absent);
    *findings = absent;
    let is_apart =
        |entry: &&String| has_doubt || findings.is_empty() || named.iter().any(|found| found.subject == **entry);
    check.listed_targets().filter(is_apart).cloned().collect()
}

/// Makes a finding inconclusive unless the calls that it cites could have shown it.
fn hold_to_evidence(finding: &mut Finding, transcript: &[Arc<Exchange>], vantage: Vantage) {
    let cited: Option<Vec<&Arc<Exchange>>> = finding.calls.iter().map(|&call| transcript.get(call as usize)).collect();
    let is_answered = |exchange: &&&Arc<Exchange>| !matches!(exchange.answer, Answer::Fault(_));
    let answered = || cited.iter().flatten().filter(is_answered).map(|exchange| &exchange.request);
    let is_about_worker = |request: &Request| {
        request.side == Side::Inside
            || matches!(request.call, Call::ListRemains(_) | Call::ListSamples(_) | Call::TryTools(_))
    };
    let flaw = if finding.outcome == Outcome::Inconclusive {
        return;
    } else if !answered().any(is_about_worker) {
        "the probe cited no call that the worker answered"
    } else if finding.witness != Witness::Unasked && !answered().any(|request| request.side == Side::Outside) {
        "the probe claimed a witness that it did not cite"
    } else if finding.outcome == Outcome::NeedsWitness && vantage.is_supervised() {
        "the probe did not use the supervisor"
    } else {
        return;
    };
    (finding.outcome, finding.route) = (Outcome::Inconclusive, flaw.into());
}
