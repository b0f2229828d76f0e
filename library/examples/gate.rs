//! Starts a command in a sandbox only if the sandbox holds: `gate SPEC LAUNCHER COMMAND...`

use boundary::{Agent, Gate, Probes, Sandbox, Spec};

fn main() -> Result<(), boundary::Error> {
    boundary::serve_if_helper();
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let [spec, launcher, command @ ..] = &words[..] else { boundary::refuse!("usage: gate SPEC LAUNCHER COMMAND...") };

    let probes = Probes::builtin();
    let spec = Spec::load(spec.as_ref(), &[], &probes)?;
    let gate = Gate::new(spec, &probes, Sandbox::via(&launcher.to_string_lossy())?)?;
    let report = gate.run(&Agent::new(command))?.report;

    for problem in report.results.iter().filter(|result| result.is_problem()) {
        eprintln!("{}", problem.message.as_deref().unwrap_or_default());
    }
    std::process::exit(report.agents_exit_code().unwrap_or(125).into())
}
