//! Runs each file of end-to-end tests in the lab, so that no test probes the machine that it is on.

use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Writes past the test runner's capture, so that a skip is never mistaken for a pass.
fn announce(notice: &str) {
    std::io::stderr().write_all(format!("{notice}\n").as_bytes()).unwrap();
}

fn in_lab(file: &str) {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let tools = Path::new(&std::env::var_os("HOME").unwrap_or_default()).join(".cache/boundary/tools");
    let has_lab =
        Command::new(tests.join("lab/lab")).args(["box", "true"]).output().is_ok_and(|lab| lab.status.success());
    if !has_lab || (file.ends_with(".py") && !tools.exists()) {
        assert!(
            std::env::var_os("CI").is_none() && std::env::var_os("BOUNDARY_NO_SKIP").is_none_or(|value| value != "1"),
            "the lab cannot start, or its tools are missing; run tests/install-tools"
        );
        return announce(&format!("SKIPPED {file}: the lab is not set up here; tests/run sets it up"));
    }
    let mut harness = Command::new(tests.join("lab/harness.py"));
    let ran = harness.args(["--boundary", env!("CARGO_BIN_EXE_boundary")]).arg(tests.join(file)).output().unwrap();
    assert!(ran.status.success(), "{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    for line in String::from_utf8_lossy(&ran.stdout).lines().filter(|line| line.starts_with("skipped ")) {
        announce(&format!("{file}: {line}"));
    }
}

macro_rules! files {
    ($($name:ident $file:literal)*) => {
        /// A module, so that tests/quick can leave these out by name.
        mod lab {
            $(#[test]
            fn $name() {
                super::in_lab($file);
            })*
        }

        #[test]
        fn no_file_of_tests_is_left_out() {
            for directory in ["e2e", "scenarios"] {
                for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(directory).read_dir().unwrap() {
                    let file = format!("{directory}/{}", entry.unwrap().file_name().display());
                    assert!([$($file),*].contains(&&*file) || !(file.contains("/test_") || file.ends_with(".toml")), "{file}");
                }
            }
        }
    };
}

files! {
    filesystem_scenarios "scenarios/filesystem.toml"
    network_scenarios "scenarios/network.toml"
    process_scenarios "scenarios/process.toml"
    identity_scenarios "scenarios/identity.toml"
    browser_scenarios "scenarios/browser.toml"
    control_plane_scenarios "scenarios/control-plane.toml"
    teardown_scenarios "scenarios/teardown.toml"
    planted_scenarios "scenarios/planted.toml"
    doubt_scenarios "scenarios/doubts.toml"
    evidence_scenarios "scenarios/evidence.toml"
    list_scenarios "scenarios/lists.toml"
    proxy_scenarios "scenarios/proxies.toml"
    closed_world_scenarios "scenarios/closed-world.toml"
        secret_scenarios "scenarios/secrets.toml"
    side_door_scenarios "scenarios/side-doors.toml"
    doubts "e2e/test_doubts.py"
    evidence "e2e/test_evidence.py"
    slips "e2e/test_slips.py"
    agents "e2e/test_agents.py"
    attach "e2e/test_attach.py"
    channels "e2e/test_channels.py"
    closed_sandboxes "e2e/test_closed_sandboxes.py"
    random_sandboxes "e2e/test_random_sandboxes.py"
    surveys "e2e/test_survey.py"
    authoring "e2e/test_authoring.py"
    bundles "e2e/test_bundles.py"
    chromium "e2e/test_chromium.py"
    dev_containers "e2e/test_dev_containers.py"
    docker "e2e/test_docker.py"
    drills "e2e/test_drill.py"
    every "e2e/test_every.py"
    environments "e2e/test_environment.py"
    findings "e2e/test_findings.py"
    fix "e2e/test_fix.py"
    fixes "e2e/test_fixes.py"
    fleets "e2e/test_fleet.py"
    formats "e2e/test_formats.py"
    gvisor_daemon "e2e/test_gvisor_daemon.py"
    imports "e2e/test_import.py"
    invariants "e2e/test_invariants.py"
    journal "e2e/test_journal.py"
    kubernetes "e2e/test_kubernetes.py"
        lists "e2e/test_lists.py"
    bundle_kinds "e2e/test_bundle_kinds.py"
    launchers "e2e/test_launchers.py"
    lost_evidence "e2e/test_lost_evidence.py"
    mcp "e2e/test_mcp.py"
    outputs "e2e/test_outputs.py"
    packages "e2e/test_packages.py"
    pins "e2e/test_pins.py"
    pipelines "e2e/test_pipelines.py"
    planted_files "e2e/test_planted.py"
    reports "e2e/test_reports.py"
    runs "e2e/test_run.py"
    sandboxes "e2e/test_sandboxes.py"
    scan "e2e/test_scan.py"
    send_worker "e2e/test_send_worker.py"
    squid_recipe "e2e/test_squid_recipe.py"
    stored_formats "e2e/test_stored_formats.py"
    tight_places "e2e/test_tight_places.py"
}
