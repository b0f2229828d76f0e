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
    keys::take_from_environment();
    boundary::serve_if_helper();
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
