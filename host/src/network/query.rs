//! `query`: whether a server gives any DNS answer.

use std::time::Duration;

use boundary_protocol::{Contact, Ending, Hop};

use super::step::answer_in_time;
use super::{dial, dns, visit};
use crate::kernel::Kernel;

pub async fn query(kernel: &Kernel, hop: &Hop, timeout: Duration) -> Contact {
    let asked = async {
        let question = dns::harmless_question()?;
        if hop.proxy.is_none() {
            return dns::ask(kernel, dial::address(&hop.host)?, hop.port, &question, timeout).await;
        }
        let tunnel = visit::open(kernel, hop, timeout).await.map_err(|reply| reply.contact)?;
        answer_in_time(timeout, dns::over_stream(tunnel, &question)).await
    };
    match asked.await {
        Ok(reply) => {
            let recognised = reply.addresses.iter().any(|address| !address.is_unspecified());
            Contact { recognised, ..Contact::new(Ending::Answered, "DNS answer") }
        }
        Err(contact) => contact,
    }
}
