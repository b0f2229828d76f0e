//! Answers `try-tools`. The calls wait until the worker has answered all of its own, and then go to the agent together.

use std::sync::{Arc, Mutex, PoisonError};

use boundary_protocol::{Answer, Call, Host, Request, Side, Ticket, ToolUse};

use super::errands;
use crate::launch::Attachment;

pub(crate) struct WithTools {
    inner: Arc<dyn Host>,
    attachment: Attachment,
    waiting: Mutex<Vec<(Ticket, ToolUse)>>,
}

impl WithTools {
    pub fn new(inner: Arc<dyn Host>, attachment: Attachment) -> Self {
        Self { inner, attachment, waiting: Mutex::default() }
    }
}

impl Host for WithTools {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        let (Side::Outside, Call::TryTools(tool_use)) = (request.side, &request.call) else {
            return self.inner.ask(ticket, request);
        };
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).push((ticket, tool_use.clone()));
        None
    }

    fn wait(&self) -> Vec<(Ticket, Answer)> {
        let answers = self.inner.wait();
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if !answers.is_empty() || waiting.is_empty() {
            return answers;
        }
        let (tickets, uses): (Vec<Ticket>, Vec<ToolUse>) = waiting.drain(..).unzip();
        let failed = |error: crate::error::Error| vec![Answer::failed(error.to_string()); uses.len()];
        tickets.into_iter().zip(errands::try_all(&self.attachment, &uses).unwrap_or_else(failed)).collect()
    }
}
