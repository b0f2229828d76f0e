//! The host for a rehearsal, before there is a worker.

use boundary_protocol::{Answer, Call, Host, Request, Side, Ticket};

use crate::live::Live;
use crate::session::Session;

/// Answers the supervisor's calls that only look, and are quick enough to be made twice. It makes no other.
pub struct Preview(Live);

impl Preview {
    /// Nothing if a mount may hang, since the wait for it would then be doubled.
    pub fn new(session: &Session) -> Option<Self> {
        let live = Live::new(Side::Outside, session);
        (!live.may_hang()).then_some(Self(live))
    }
}

impl Host for Preview {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        let is_quick = match &request.call {
            Call::Find(search) => !search.pattern.contains("**"),
            Call::ListVariables(_) | Call::ListSecrets(_) => true,
            _ => false,
        };
        if is_quick && request.side == Side::Outside { self.0.ask(ticket, request) } else { None }
    }
}
