//! Puts each distinct request to the host once, however many checks make it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use boundary_protocol::{Answer, Exchange, Host, Request, Ticket};
use foldhash::HashMap;

enum Slot {
    Open(Arc<Request>),
    Answered(Arc<Exchange>),
}

#[derive(Default)]
struct Requests {
    tickets: HashMap<Arc<Request>, Ticket>,
    slots: Vec<Slot>,
}

pub(crate) struct CallCache {
    host: Arc<dyn Host>,
    requests: Mutex<Requests>,
}

impl CallCache {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, requests: Mutex::default() }
    }

    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ask(&self, request: Request) -> Ticket {
        let mut requests = self.requests();
        let (request, next) = (Arc::new(request), requests.slots.len());
        let ticket = *requests.tickets.entry(Arc::clone(&request)).or_insert(next);
        if ticket == next {
            requests.slots.push(Slot::Open(Arc::clone(&request)));
            drop(requests);
            if let Some(answer) = self.host.ask(ticket, &request) {
                self.settle(ticket, &answer);
            }
        }
        ticket
    }

    pub fn answer(&self, ticket: Ticket) -> Option<Arc<Exchange>> {
        match self.requests().slots.get(ticket)? {
            Slot::Answered(exchange) => Some(Arc::clone(exchange)),
            Slot::Open(_) => None,
        }
    }

    fn settle(&self, ticket: Ticket, answer: &Answer) {
        if let Some(slot) = self.requests().slots.get_mut(ticket)
            && let Slot::Open(request) = slot
        {
            // A copy has no spare room in its lists, which would be a quarter of a large plan's memory.
            let answer = if answer.fits(&request.call) {
                answer.clone()
            } else {
                Answer::failed("the answer is of the wrong type")
            };
            *slot = Slot::Answered(Arc::new(Exchange { request: Request::clone(request), answer }));
        }
    }

    /// Waits for some answers, and returns their tickets. If none will come, every open request fails.
    pub fn wait(&self) -> Vec<Ticket> {
        let mut answers = self.host.wait();
        if answers.is_empty() {
            let requests = self.requests();
            let open = requests.slots.iter().enumerate().filter(|(_, slot)| matches!(slot, Slot::Open(_)));
            answers = open.map(|(ticket, _)| (ticket, Answer::failed("the call was never answered"))).collect();
        }
        let tickets = answers.iter().map(|(ticket, _)| *ticket).collect();
        answers.into_iter().for_each(|(ticket, answer)| self.settle(ticket, &answer));
        tickets
    }
}
