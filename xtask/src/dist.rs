//! The static release binary, its archive, its packages and its benchmarks.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::repository::{Done, root, run};

fn target() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

/// Static, so that it starts in any image. At a fixed address, since relocating it would be a
/// tenth of a check's time. Optimised as a whole, which is too slow for an everyday build.
fn binary() -> Done<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--locked", "--target", &target(), "--target-dir", "target"]);
    cargo.args(["--config", "profile.release.lto=true", "--config", "profile.release.codegen-units=1"]);
    cargo.args(["--config", "profile.release.package.wasmtime.opt-level=3"]);
    run(cargo.env("RUSTFLAGS", "-C target-feature=+crt-static -C relocation-model=static"))?;
    Ok(root().join("target").join(target()).join("release/boundary"))
}

pub fn release() -> Done {
    let binary = binary()?;
    let dist = root().join("target/dist");
    archive(&binary, &dist)?;
    run(Command::new(root().join("packaging/packages.py")).arg(binary).arg(dist))
}

fn archive(binary: &Path, dist: &Path) -> Done {
    let name = format!("boundary-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let archive = format!("{name}.tar.gz");
    let staged = dist.join(&name);
    if staged.exists() {
        std::fs::remove_dir_all(&staged)?;
    }
    std::fs::create_dir_all(staged.join("specs"))?;
    std::fs::copy(binary, staged.join("boundary"))?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "specs/quickstart.kdl"] {
        std::fs::copy(root().join(file), staged.join(file))?;
    }
    let generated: [(&str, &[&str]); 4] = [
        ("boundary.1", &["man"]),
        ("boundary.bash", &["completions", "bash"]),
        ("_boundary", &["completions", "zsh"]),
        ("boundary.fish", &["completions", "fish"]),
    ];
    for (file, arguments) in generated {
        run(Command::new(binary).args(arguments).stdout(std::fs::File::create(staged.join(file))?))?;
    }
    let reproducible = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"];
    run(Command::new("tar").args(reproducible).arg("-czf").arg(dist.join(&archive)).arg("-C").arg(dist).arg(&name))?;
    let digest = boundary_compiler::digest(&std::fs::read(dist.join(&archive))?);
    std::fs::write(dist.join("SHA256SUMS"), format!("{}  {archive}\n", digest.trim_start_matches("sha256:")))?;
    println!("{}", dist.join(archive).display());
    Ok(())
}

pub fn bench(names: &[&str]) -> Done {
    // First, so that a tool which cannot be installed is not found out after the long build.
    run(&mut Command::new(root().join("tests/install-tools")))?;
    let mut bench = Command::new(root().join("xtask/bench/bench.py"));
    run(bench.arg("--boundary").arg(binary()?).args(names))
}
