//! Runs a probe natively against recorded answers, so that its tests need no sandbox.

use std::cell::RefCell;

use boundary_protocol::{Answer, Assessment, Exchange, Request, Task};

thread_local!(static TRANSCRIPT: RefCell<Vec<Exchange>> = const { RefCell::new(Vec::new()) });

/// One check, as `boundary check --format transcripts` prints it.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Recording {
    pub task: Task,
    pub transcript: Vec<Exchange>,
}

impl Recording {
    pub fn parse(json: &str) -> Result<Vec<Self>, serde_json::Error> {
        serde_json::from_str(json)
    }

    /// Runs `assess`, which `probes!` defines. A call that was not recorded panics.
    pub fn replay(&self, assess: fn(&Task) -> Assessment) -> Assessment {
        TRANSCRIPT.set(self.transcript.clone());
        assess(&self.task)
    }
}

pub(crate) fn ask(request: Request) -> (u32, Answer) {
    TRANSCRIPT.with_borrow(|transcript| {
        let recorded = (0..).zip(transcript).find(|(_, exchange)| exchange.request == request);
        let (call, exchange) = recorded.unwrap_or_else(|| panic!("this call is not in the recording: {request:?}"));
        (call, exchange.answer.clone())
    })
}
