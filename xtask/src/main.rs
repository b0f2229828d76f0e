//! The repository's chores: `cargo xtask probes | component | dist | bench`.

mod dist;
mod probes;
mod repository;

use std::process::ExitCode;

const USAGE: &str = "usage: cargo xtask probes [--check]     rebuild probes-wasm/dist, or compare with it
       cargo xtask component IN OUT     wrap a probe's core module as a component
       cargo xtask dist                 build the static release archive, wheel and npm packages
       cargo xtask bench [NAME...]      measure the static build in the lab";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let done = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["probes"] => probes::rebuild(false),
        ["probes", "--check"] => probes::rebuild(true),
        ["component", module, out] => {
            probes::component(module.as_ref()).and_then(|bytes| Ok(std::fs::write(out, bytes)?))
        }
        ["dist"] => dist::release(),
        ["bench", ref names @ ..] => dist::bench(names),
        _ => Err(USAGE.into()),
    };
    let Err(error) = done else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}
