//! Builds `probes-wasm/dist`, which is committed so that users need no WASM toolchain.

use std::path::{Path, PathBuf};
use std::process::Command;

use boundary_compiler::{Kind, Manifest, Surface};
use boundary_protocol::git;
use serde_json::{Value, json};

use crate::repository::{Done, root, run};

/// Another compiler gives other bytes.
const RUST_VERSION: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";
const PACKAGES: [(&str, &str); 3] =
    [("builtin", "boundary-probes"), ("example", "boundary-example-probes"), ("rogue", "boundary-rogue-probes")];

fn directory_of(variable: &str, in_home: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| std::env::home_dir().unwrap_or_default().join(in_home), PathBuf::from)
}

/// `$BOUNDARY_WASM_RUST`, or the directory that `tests/install-tools lint` fills.
fn toolchain() -> Done<PathBuf> {
    let directory = directory_of("BOUNDARY_WASM_RUST", ".cache/boundary/wasm-rust");
    let output = Command::new(directory.join("bin/rustc")).arg("--version").output();
    let version = output.map(|output| output.stdout).unwrap_or_default();
    if !version.starts_with(format!("rustc {RUST_VERSION} ").as_bytes()) {
        let remedy = "run `tests/install-tools lint`, with micromamba on PATH";
        return Err(format!("{} holds no rustc {RUST_VERSION}; {remedy}", directory.display()).into());
    }
    Ok(directory)
}

pub fn component(module: &Path) -> Done<Vec<u8>> {
    let module = std::fs::read(module).map_err(|error| format!("cannot read {}: {error}", module.display()))?;
    Ok(wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?)
}

/// Panic messages hold source paths, so each registry's directory gets one fixed name.
fn rust_flags() -> Done<String> {
    let home = directory_of("CARGO_HOME", ".cargo");
    let mut flags = vec!["-Clink-arg=-zstack-size=131072".to_owned()];
    for registry in std::fs::read_dir(home.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=/crates", registry?.path().display()));
    }
    Ok(flags.join("\x1f"))
}

/// A list that several kinds, or the host too, go by.
fn shared_list(source: &Path, name: &str) -> std::io::Result<String> {
    // Its settings name further places.
    let in_project = |place: &str| match place {
        "config" => json!({"target": ".git/config", "follow": "git"}),
        _ => json!(format!(".git/{place}")),
    };
    match name {
        "git-shared-settings" => Ok(json!(git::SHARED_SETTINGS).to_string()),
        "git-repository-places" => Ok(Value::from_iter(git::REPOSITORY_PLACES.map(in_project)).to_string()),
        "project-places" => Ok(json!(boundary_protocol::host_config::PROJECT_PLACES.as_slice()).to_string()),
        "home-files" => Ok(json!(boundary_protocol::host_config::HOME_FILES).to_string()),
        file => std::fs::read_to_string(source.join("src").join(file)),
    }
}

fn builtin_manifest(source: &Path) -> Done<Manifest> {
    let read = |name: &str| shared_list(source, name);
    let mut manifest = Manifest::assemble(&std::fs::read_to_string(source.join("manifest.yaml"))?, &read)?;
    for surface in Surface::ALL {
        let directory = source.join("src").join(surface.name().replace('-', "_"));
        let mut files: Vec<PathBuf> = directory.read_dir()?.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "yaml"));
        files.sort_unstable();
        for file in files {
            let text = std::fs::read_to_string(&file)?;
            manifest.kinds.push(Kind::assemble(&file.display().to_string(), &text, &read)?);
        }
    }
    manifest.validate()?;
    Ok(manifest)
}

pub fn rebuild(only_compare: bool) -> Done {
    let (toolchain, out) = (toolchain()?, root().join("target/probes"));
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    cargo.args(["build", "--locked", "--profile", "probes", "--target", TARGET, "--target-dir"]).arg(&out);
    cargo
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", rust_flags()?)
        .env_remove("LD_LIBRARY_PATH");
    // conda-forge's rustc would look for its own C compiler on PATH to link build scripts.
    cargo.env(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", std::env::consts::ARCH.to_uppercase()), "cc");
    run(cargo.args(PACKAGES.iter().flat_map(|(_, package)| ["--package", package])))?;

    let mut files = Vec::new();
    for (name, package) in PACKAGES {
        let source = root().join("probes-wasm").join(name);
        let module = out.join(TARGET).join("probes").join(format!("{}.wasm", package.replace('-', "_")));
        files.push((format!("{name}/probes.wasm"), component(&module)?));
        if name == "builtin" {
            // JSON, with the lists written out, because it is read at every start.
            files.push(("builtin/manifest.json".into(), serde_json::to_vec(&builtin_manifest(&source)?)?));
            continue;
        }
        files.push((format!("{name}/manifest.yaml"), std::fs::read(source.join("manifest.yaml"))?));
        for policy in std::fs::read_dir(source.join("policies")).into_iter().flatten() {
            let policy = policy?;
            files.push((format!("{name}/policies/{}", policy.file_name().display()), std::fs::read(policy.path())?));
        }
    }
    for (name, bytes) in files {
        let file = root().join("probes-wasm/dist").join(&name);
        if std::fs::read(&file).is_ok_and(|committed| committed == bytes) {
            continue;
        } else if only_compare {
            return Err(format!("probes-wasm/dist/{name} differs from its source; run `cargo xtask probes`").into());
        }
        std::fs::create_dir_all(file.parent().unwrap_or(root()))?;
        std::fs::write(file, bytes)?;
    }
    Ok(())
}
