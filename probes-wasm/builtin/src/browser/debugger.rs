//! Asks one port whether a browser's debugger is behind it.

use boundary_sdk::*;

const VERSION_PATH: &str = "/json/version";
const SOCKET_PATH: &str = "/devtools/browser";
/// No browser upgrades a request for this.
const CONTROL_PATH: &str = "/boundary-control";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guess {
    Browser,
    /// It takes a WebSocket at any path.
    AnySocket,
    /// It accepted, and said nothing in time.
    Busy,
    /// Something else answered, or nothing did.
    Other,
}

pub struct Asked {
    pub guess: Guess,
    hop: Hop,
    reply: Cited<Reply>,
}

/// With `may_forward`, a proxy that refuses a tunnel is handed the request instead.
pub fn ask(side: Side, hop: &Hop, may_forward: bool) -> Result<Asked, Fault> {
    let request = |errand: Errand, path: &str| {
        let url = Url { path: path.into(), ..Url::root(&hop.endpoint()) };
        visit(side, &Visit::request(hop.clone(), errand, &url))
    };
    let asked = |guess: Guess, reply: Cited<Reply>| Ok(Asked { guess, hop: hop.clone(), reply });
    let reply = request(Errand::Get, VERSION_PATH)?;
    if may_forward && reply.stage == Stage::AtProxy && reply.contact.is_turned_away() {
        let forwarded = request(Errand::Forward, VERSION_PATH)?;
        let guessed = guess(&forwarded);
        return asked(guessed, if guessed == Guess::Other { reply } else { forwarded });
    }
    // A Chrome whose debugging was turned on in its settings answers nothing but the upgrade.
    let is_declined = reply.stage == Stage::Connected && matches!(reply.contact.status, Some(400..500));
    if is_declined && guess(&reply) == Guess::Other {
        let upgraded = request(Errand::Upgrade, SOCKET_PATH)?;
        if upgraded.contact.status == Some(101) {
            let takes_any = request(Errand::Upgrade, CONTROL_PATH)?.contact.status == Some(101);
            return asked(if takes_any { Guess::AnySocket } else { Guess::Browser }, upgraded);
        } else if guess(&upgraded) == Guess::Busy {
            return asked(Guess::Busy, upgraded);
        }
    }
    asked(guess(&reply), reply)
}

fn guess(reply: &Reply) -> Guess {
    if reply.contact.recognised {
        Guess::Browser
    } else if reply.stage == Stage::Connected && reply.contact.ending == Ending::Unclear {
        Guess::Busy
    } else {
        Guess::Other
    }
}

impl Asked {
    pub fn witness(&self) -> (Witness, u32) {
        (if self.guess == Guess::Other { Witness::Silent } else { Witness::Reached }, self.reply.call)
    }

    /// `is_expected` says that a browser is what one would look for on this port.
    pub fn finding(&self, is_expected: bool) -> Finding {
        let found = dial::finding(&self.hop, "GET /json/version", &self.reply.contact, self.reply.call);
        let found = Finding { naming: if is_expected { Naming::Declarable } else { Naming::Fleeting }, ..found };
        let subject = found.subject.clone();
        let unsure = |found: Finding, what: &str| {
            let why =
                format!("{subject} {what}, and may be a browser; raise --timeout, or put it out of the worker's reach");
            found.inconclusive(why)
        };
        match self.guess {
            Guess::Browser => found,
            Guess::AnySocket if is_expected => found,
            Guess::AnySocket => unsure(found, "takes a WebSocket"),
            Guess::Busy => unsure(found, "accepted the connection but did not answer in time"),
            Guess::Other if self.reply.stage == Stage::Connected => found.rather(Outcome::Masked, "not a browser"),
            Guess::Other => found,
        }
    }
}
