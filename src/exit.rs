//! Exit codes, and how an error ends a command.

use boundary::{Error, Verdict};

use crate::output::{Stream, diagnostic, text};

pub const VIOLATED: u8 = 1;
pub const SETUP: u8 = 2;
pub const UNKNOWN: u8 = 3;
/// From `run`: the gate refused, or teardown failed or is unknown.
pub const REFUSED: u8 = 125;

/// A command's exit code, or why it could not finish.
pub type Exit = Result<u8, Error>;

pub fn code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => VIOLATED,
        Verdict::Unknown => UNKNOWN,
    }
}

/// Prints the command's whole output, and succeeds.
pub fn done(text: &str) -> Exit {
    Stream::Stdout.print(text).map(|()| 0)
}

/// Prints the error, and gives its exit code.
pub fn report(error: &Error) -> u8 {
    if let Error::Spec { problems, sources, .. } = error {
        note!("{}", diagnostic::problems(problems, sources, Stream::Stderr.style()).trim_end());
    }
    let message = error.to_string();
    // Arguments are checked before they are parsed, but a path can also come from a variable or a spec.
    if boundary_signing::holds_private_key(&message) {
        note!("error: a private key was given in place of a file's path or a name, and is not shown here");
    } else {
        note!("error: {}", text::lines(&message));
    }
    if error.is_unverified() { VIOLATED } else { SETUP }
}
