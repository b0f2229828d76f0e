//! The command line: arguments, files, and output formats. The work is done by the library.

#[macro_use]
mod output;

mod args;
mod auditor;
mod commands;
mod destination;
mod exit;
mod keys;
mod late_reports;
mod lock;
mod logs;
mod needs;
mod outlets;
mod probing;
mod slips;
mod trace;

use std::process::ExitCode;

fn main() -> ExitCode {
    // A crash must never look like a verdict.
    std::panic::set_hook(Box::new(|info| {
        note!("boundary: internal error, please report it: {info}");
        std::process::exit(exit::SETUP.into());
    }));
    // A worker keeps a signing key that its launcher gave it, so that the checks find it.
    boundary::serve_if_helper();
    keys::take_from_environment();
    boundary_supervisor::end_on_signals_as_init();
    ExitCode::from(perform().unwrap_or_else(|error| exit::report(&error)))
}

fn perform() -> exit::Exit {
    let cli = slips::parse()?;
    if cli.trace {
        trace::start();
    }
    commands::perform(cli.command)
}
