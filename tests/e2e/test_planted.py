"""What a run plants for the host: the presets, the report, and closing the run once it is undone."""

import hashlib
import json
from pathlib import Path

from lab import sh, spec
from runs import BOTH_MODES, REFUSED, command, run, signed, start_ready

GATE = 'filesystem { allow write "/workspace"; }\n'
HOST_CONFIG = GATE + 'teardown { deny host-config "/workspace"; }'


def recover() -> int:
    return sh("boundary recover").code


def test_the_presets_with_a_workspace_watch_it() -> None:
    for preset in ("coding-agent", "ci-runner"):
        checks = json.loads(sh(f"boundary plan builtin:{preset} --var workspace=/w --format json").out)["checks"]
        assert "/w/.git/hooks" in [check["target"] for check in checks if check["probe"] == "teardown.host-config"]


def test_a_preset_watches_the_directory_that_the_worker_has_as_its_workspace() -> None:
    sh("mkdir -p /srv/project")
    file = spec('use "builtin:coding-agent"\nprocess { waive root reason="the lab" until="2999-01-01"; }')
    for variable in ("", "--var workspace=/workspace"):
        start = f"boundary run {file} {variable} --via 'box --bind /srv/project /workspace' --"
        assert sh(f"{start} touch main.rs").code == 0
        done = sh(f"{start} touch .envrc")
        assert (done.code, "/srv/project/.envrc" in done.err) == (REFUSED, True)
        sh("rm /srv/project/.envrc")


def test_both_host_config_kinds_have_one_list() -> None:
    file = spec('control-plane { deny host-config "/w"; }\nteardown { deny host-config "/w"; }')
    checks = json.loads(sh(f"boundary plan {file} --format json").out)["checks"]
    gate, teardown = (
        {check["target"] for check in checks if check["probe"] == f"{surface}.host-config" and "list" not in check}
        for surface in ("control-plane", "teardown")
    )
    assert gate == teardown != set()


def test_a_run_stays_open_until_each_file_is_as_it_was() -> None:
    sh("git init -q .; echo original >.envrc")
    for via in BOTH_MODES:
        agent = "echo planted | tee .envrc >.git/hooks/pre-commit; git config core.editor x; git config user.name a"
        done = run(agent, via, rules=HOST_CONFIG)
        assert done.code == REFUSED
        for name in (".envrc", ".git/hooks/pre-commit", ".git/config"):
            assert f"/workspace/{name}" in done.err
        assert "is not known to be clean" in run("true", via).err
        for undo in ("echo original >.envrc", "rm .git/hooks/pre-commit", "git config --unset core.editor"):
            assert recover() == 1
            sh(undo)
        assert recover() == 0
        assert run("true", via).code == 0


def test_putting_a_setting_back_does_not_excuse_a_hook_that_it_led_to() -> None:
    sh("git init -q .; mkdir hooks; git config core.hooksPath hooks")
    agent = "git config core.hooksPath other; echo planted >hooks/pre-commit"
    assert run(agent, "box", rules=HOST_CONFIG).code == REFUSED
    sh("git config core.hooksPath hooks")
    assert "left: /workspace/hooks/pre-commit." in sh("boundary recover").out


def test_what_a_killed_run_planted_is_found_by_recover() -> None:
    supervisor = start_ready(command("echo planted >.envrc; echo ready; sleep 60", "box", rules=HOST_CONFIG))
    supervisor.kill()
    supervisor.wait()
    done = sh("boundary recover")
    assert (done.code, "left: /workspace/.envrc." in done.out) == (1, True)


def test_old_content_closes_a_run_that_changed_a_watched_path() -> None:
    sh("mkdir queue; echo one >queue/call; echo one >token")
    rules = GATE + 'teardown { deny path "/workspace/queue" "/workspace/token"; }'
    assert run("echo two | tee queue/call queue/more >token; chmod 666 token", "box", rules=rules).code == REFUSED
    for undo in ("echo one >token", "echo one >queue/call", "rm queue/more", "chmod 644 token"):
        assert recover() == 1
        sh(undo)
    assert recover() == 0
    # A launcher that leaves the same token every time is still caught.
    assert run("echo one >token", "box").code == REFUSED


def test_the_report_replays_and_holds_no_digest() -> None:
    sh("boundary key generate /run/key.pem; git init -q .; echo original >.envrc")
    options = "--report /run/report.json --key /run/key.pem"
    assert run("echo planted >.envrc; git config core.editor hunter2", "box", options, HOST_CONFIG).code == REFUSED
    report = signed("/run/report.json")
    assert report["teardown"]["leftover_paths"] == ["/workspace/.envrc", "/workspace/.git/config"]
    verified = sh("boundary verify /run/report.json --key /run/key.pem.pub --replay")
    assert (verified.code, "verified, verdict: fail" in verified.out + verified.err) == (1, True)

    (entry,) = Path("/home/dev/.local/state/boundary/runs").glob("*/*.json")
    old, new = (hashlib.sha256(text).hexdigest() for text in (b"original\n", b"planted\n"))
    assert (old in entry.read_text(), entry.stat().st_mode & 0o777) == (True, 0o600)
    for private in (old, new, "hunter2"):
        assert private not in json.dumps(report) + sh("boundary recover --format json").out
