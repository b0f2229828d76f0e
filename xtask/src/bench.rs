//! Runs the benchmarks against the static build.

use std::process::Command;

use crate::{Done, dist, root, run};

pub fn measure(names: &[&str]) -> Done {
    // First, so that a tool which cannot be installed is not found out after the long build.
    run(&mut Command::new(root().join("tests/install-tools")))?;
    let mut bench = Command::new(root().join("xtask/bench/bench.py"));
    run(bench.arg("--boundary").arg(dist::binary()?).args(names))
}
