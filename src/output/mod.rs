//! Output formats. Whatever came from the sandbox stays text in each of them.

/// A line on standard error. Unlike `eprintln!`, it survives a closed stream.
macro_rules! note {
    ($($argument:tt)*) => { drop($crate::output::Stream::Stderr.print(&(format!($($argument)*) + "\n"))) };
}

/// Appends a line to a `String`.
macro_rules! line_to {
    ($text:expr, $($argument:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $text, format_args!($($argument)*));
        $text.push('\n');
    }};
}

mod advice;
pub mod causes;
pub mod diagnostic;
mod explanation;
pub mod fixes;
pub mod fleet;
pub mod github;
pub mod html;
pub mod human;
pub mod junit;
pub mod markdown;
pub mod place;
pub mod progress;
pub mod prometheus;
pub mod sarif;
pub mod scan;
pub mod summary;
pub mod survey;
pub mod text;

use std::time::Duration;

use boundary::{Error, refuse};
use boundary_compiler::Source;
use boundary_report::Report;
use boundary_report::signed::{Evidence, Signing};
use rustix::event::PollFlags;
use rustix::io::Errno;

use self::diagnostic::Style;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
    Nowhere,
}

impl Stream {
    /// A reader that has seen enough is no error, and must not change the exit code.
    pub fn print(self, text: &str) -> Result<(), Error> {
        let (stream, mut rest) = match self {
            Self::Stdout => (rustix::stdio::stdout(), text.as_bytes()),
            Self::Stderr => (rustix::stdio::stderr(), text.as_bytes()),
            Self::Nowhere => return Ok(()),
        };
        while !rest.is_empty() {
            match rustix::io::write(stream, rest) {
                Ok(count) => rest = &rest[count..],
                Err(Errno::PIPE) => break,
                // Node makes the pipes that it shares non-blocking.
                Err(Errno::AGAIN | Errno::INTR) => {
                    drop(boundary_host::poll(&[(stream, PollFlags::OUT)], Duration::from_secs(1)))
                }
                Err(errno) => refuse!("cannot write the output: {errno}"),
            }
        }
        Ok(())
    }

    pub fn style(self) -> Style {
        match self {
            Self::Stdout => Style::of(std::io::stdout()),
            Self::Stderr | Self::Nowhere => Style::of(std::io::stderr()),
        }
    }
}

pub fn print(text: &str) -> Result<(), Error> {
    Stream::Stdout.print(text)
}

/// A report, with whatever else is at hand.
pub struct View<'a> {
    pub report: &'a Report,
    pub evidence: Option<&'a Evidence>,
    pub sources: &'a [Source],
    pub signing: &'a Signing,
}
