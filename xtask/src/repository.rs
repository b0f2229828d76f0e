//! Runs commands at the top of the repository.

use std::path::Path;
use std::process::Command;

pub type Done<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the repository")
}

pub fn run(command: &mut Command) -> Done {
    let program = command.get_program().display().to_string();
    let status = command.current_dir(root()).status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} ended with {status}").into()) }
}
