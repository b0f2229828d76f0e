//! The supervisor's host: inside calls go to the worker, and outside calls are made here.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use boundary_protocol::{Answer, Call, Host, Request, Side, Ticket};

use crate::live::Live;
use crate::session::Session;
use crate::survey_rounds::SurveyRounds;
use crate::wire::{Channel, Kind};

/// Calls go out in frames of this many, so the worker starts before the supervisor has finished.
const BATCH: usize = 64;
/// Silence is counted in waits of at most this long, so time that the supervisor spends suspended is not held against the worker.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct Remote {
    outside: Live,
    /// How long the worker may go without answering anything.
    patience: Duration,
    state: Mutex<State>,
}

struct State {
    channel: Channel,
    unsent: Vec<Ticket>,
    awaited: HashMap<Ticket, Call>,
    surveys: HashMap<Ticket, SurveyRounds>,
    failure: Option<String>,
}

impl State {
    fn send(&mut self) {
        if !self.unsent.is_empty() {
            let calls: Vec<(Ticket, &Call)> =
                self.unsent.drain(..).map(|ticket| (ticket, &self.awaited[&ticket])).collect();
            self.channel.send_json(Kind::Calls, &calls);
        }
        self.channel.flush();
    }

    /// The worker's answers are untrusted: each must be of the right type, to a call that is open.
    fn receive(&mut self, answers: &mut Vec<(Ticket, Answer)>) -> Result<(), String> {
        let garbled = |cause: String| format!("the worker's answer is garbled: {cause}");
        while let Some((kind, payload)) =
            self.channel.decoder.next_frame().map_err(|cause| garbled(cause.to_string()))?
        {
            let batch = (kind == Kind::Answers).then(|| serde_json::from_slice::<Vec<(Ticket, Answer)>>(payload).ok());
            for (ticket, answer) in batch.flatten().ok_or_else(|| garbled("a frame holds no answers".into()))? {
                if !self.awaited.get(&ticket).is_some_and(|call| answer.fits(call)) {
                    return Err(garbled("it answers a call that was not made".into()));
                }
                self.awaited.remove(&ticket);
                answers.push((ticket, answer));
            }
        }
        if self.channel.has_ended() && !self.awaited.is_empty() {
            return Err("the worker went away before it had answered".into());
        }
        Ok(())
    }
}

impl Remote {
    pub fn new(mut channel: Channel, session: &Session, patience: Duration) -> Self {
        channel.send(Kind::Again, &[]);
        let state =
            State { channel, unsent: Vec::new(), awaited: HashMap::new(), surveys: HashMap::new(), failure: None };
        Self { outside: Live::new(Side::Outside, session), patience, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The answer to hand on, or nothing if it was only one round of a survey.
    fn conclude(&self, state: &mut State, ticket: Ticket, answer: Answer) -> Option<Answer> {
        let Answer::Survey(exposures) = answer else { return Some(answer) };
        let Some(mut rounds) = state.surveys.remove(&ticket) else { return Some(Answer::Survey(exposures)) };
        let (next, doubt) = self.outside.with_worker(|kernel, worker| rounds.next(kernel, worker, exposures));
        rounds.note_doubt(doubt);
        let Some(next) = next else { return Some(Answer::Survey(rounds.finish())) };
        state.surveys.insert(ticket, rounds);
        state.awaited.insert(ticket, Call::Survey(next));
        state.unsent.push(ticket);
        state.send();
        None
    }

    /// The channel, and why the conversation on it broke down, if it did.
    pub fn finish(self) -> (Channel, Option<String>) {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        (state.channel, state.failure)
    }
}

impl Host for Remote {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        if request.side == Side::Outside {
            // These take a while, in which the worker can answer its own calls.
            if matches!(request.call, Call::ListListeners | Call::SiftPaths(_)) {
                self.state().send();
            }
            return self.outside.ask(ticket, request);
        }
        let mut state = self.state();
        if let Some(failure) = &state.failure {
            return Some(Answer::failed(failure));
        }
        if let Call::Survey(survey) = &request.call {
            state.surveys.insert(ticket, SurveyRounds::new(survey.clone()));
        }
        state.unsent.push(ticket);
        state.awaited.insert(ticket, request.call.clone());
        if state.unsent.len() >= BATCH {
            state.send();
        }
        None
    }

    fn wait(&self) -> Vec<(Ticket, Answer)> {
        let mut state = self.state();
        let mut patience_left = self.patience;
        let mut answers = Vec::new();
        state.send();
        while answers.is_empty() && !state.awaited.is_empty() {
            let start = Instant::now();
            answers = self.outside.reactor.wait(&state.channel.watched(), patience_left.min(LONGEST_WAIT));
            state.channel.pump();
            let mut received = Vec::new();
            state.failure = state.receive(&mut received).err();
            patience_left = patience_left.saturating_sub(start.elapsed().min(LONGEST_WAIT));
            for (ticket, answer) in received {
                answers.extend(self.conclude(&mut state, ticket, answer).map(|answer| (ticket, answer)));
                patience_left = self.patience;
            }
            if answers.is_empty() && patience_left.is_zero() {
                let silence = format!(
                    "the worker hung: no answer for {:?}. If it is only slow, raise --launch-timeout",
                    self.patience
                );
                state.failure.get_or_insert(silence);
            }
            if let Some(failure) = state.failure.clone() {
                answers.extend(state.awaited.drain().map(|(ticket, _)| (ticket, Answer::failed(&failure))));
            }
        }
        if answers.is_empty() { self.outside.wait() } else { answers }
    }
}
