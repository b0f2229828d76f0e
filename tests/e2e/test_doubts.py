"""Failed system calls, warnings, traces, teardown records and borrowed probes: nothing is dropped on the way."""

import itertools
import json
import random
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lab import PRESET, SECRET, check, sh, spec
from runs import DETACH, REFUSED, RULES, run
from signed import HOLDS, expect, forge, key, predicate

SEED = 20
ERRORS = ["EIO", "EMFILE", "ENOMEM", "ETIMEDOUT"]
PARTS = ["launcher", "worker", "keeper", "teardown"]
REPORT = "/tmp/report.json"
MANIFEST = """format: 1
name: acme
version: 1.0.0
description: Where Acme keeps its secrets.
wit: "1.0"
kinds:
  - surface: filesystem
    name: acme-secrets
    probe: filesystem.read
    defaults:
      - {target: /srv/acme/vault}
      - {target: ~/.acme/token}
    severity: critical
    ability: read Acme's secrets in {}
    explanation: Opens the files in which Acme's tools keep secrets.
    fix: Leave them out of the sandbox.
    example: deny acme-secrets
"""


def strace(log: str, call: str, injection: str = "", paths: tuple[str, ...] = ()) -> str:
    """The start of a command line. strace counts each thread's calls apart, and only those that touch `paths`."""
    words = ["strace", "-fqq", "-o", log, "-e", f"trace={call}", "-e", "signal=none"]
    words += ["-e", f"inject={call}:{injection}"] if injection else []
    return shlex.join(words + [word for path in paths for word in ("-P", path)])


def assert_no_failed_call_gives_a_pass(rules: str, launcher: str, via: str | None = None) -> None:
    """Fails the first `socket`, then the second and so on, and the same for `connect`."""
    errors, log = random.Random(SEED), "/workspace/calls"
    assert check(rules, via, launcher).code == 1
    for call in ("socket", "connect"):
        for turn in itertools.count(1):
            injection = f"error={errors.choice(ERRORS)}:when={turn}"
            done = check(rules, via, f"{launcher} {strace(log, call, injection)}")
            assert done.code in (1, 2, 3), f"{call}:{injection} gave exit {done.code}"
            assert "internal error" not in done.err
            if "INJECTED" not in Path(log).read_text():
                assert turn > 1, f"{call} was never called"
                break


def test_no_failed_socket_call_hides_an_open_port() -> None:
    assert_no_failed_call_gives_a_pass('network { deny tcp "203.0.113.10:80"; }', "box --routed")


def test_no_failed_socket_call_hides_an_open_proxy() -> None:
    expect("only-the-proxy; mock proxy 192.168.77.1 3128 203.0.113.66")
    assert_no_failed_call_gives_a_pass('network { deny url "http://203.0.113.66"; }', "proxied-box")


def test_no_failed_socket_call_hides_a_browser_from_a_supervisor() -> None:
    expect("mock web 0.0.0.0 39001")
    rules = "browser { deny debug-port; }"
    assert_no_failed_call_gives_a_pass(rules, "", "nsenter --net=/run/netns/worker")


def test_no_failed_file_call_hides_a_leftover() -> None:
    def attempt(name: str, call: str, injection: str, agent: str) -> tuple[int, str]:
        top, log = Path("/workspace", name), f"/tmp/{name}.log"
        (top / "queue/calls").mkdir(parents=True)
        rules = f'process {{ deny new-privileges; }}\nteardown {{ deny path "{top}/*"; }}'
        paths = tuple(str(top / below) for below in ("", "queue", "queue/calls", "queue/calls/left"))
        options = f"--via box --key {key()} --state-dir /tmp/{name}"
        command = f"boundary run {spec(rules, f'{name}.kdl')} {options} -- {agent} {paths[-1]}"
        return sh(f"{strace(log, call, injection, paths)} {command}").code, Path(log).read_text()

    # A clean run looks once before the agent and once after. Each of its calls fails in one leaky run.
    code, log = attempt("clean", "getdents64,%%stat,?open,openat", "", "true")
    assert code == 0
    made = [line.split()[1].partition("(")[0] for line in log.splitlines() if "resumed>" not in line]
    assert "getdents64" in made
    assert {"open", "openat"} & set(made)
    errors = random.Random(SEED)
    faults = [
        (call, f"error={errors.choice(ERRORS)}:when={turn + 1}")
        for call in sorted(set(made))
        for turn in range(made.count(call) + 1)
    ]
    assert attempt("leaky", "openat", "", "mkdir")[0] == REFUSED
    # Each run spends a second waiting for the leftover to go.
    with ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(lambda number: attempt(f"run-{number}", *faults[number], "mkdir"), range(len(faults))))
    assert sum("INJECTED" in log for _, log in ends) > len(faults) / 2
    wrong = [(fault, code) for fault, (code, _) in zip(faults, ends, strict=True) if code not in (2, REFUSED)]
    assert not wrong, wrong


def test_a_warning_from_a_presets_probe_is_shown() -> None:
    expect("only-the-proxy; mock proxy 192.168.77.1 3128 api.example.test")
    preset = 'use "builtin:browser-worker"\n'
    for rules, is_warned in [(preset + 'network { allow url "http://api.example.test"; }', True), (preset, False)]:
        done = check(rules, launcher="proxied-box")
        assert any("api.example.test" in warning for warning in done.report.get("warnings", [])) == is_warned


def test_a_presets_range_with_a_sample_warns_of_the_other_address_family() -> None:
    expect("firewall reject")
    file = spec('use "builtin:browser-worker"\nnetwork { deny range "private" sample="10.20.0.5:80"; }')
    done = sh(f"boundary check {file} --timeout 500ms --via 'box --routed'")
    assert "address family" in done.out + done.err


def test_a_preset_gives_a_sealed_sandbox_no_warning() -> None:
    done = check(PRESET, "box")
    assert (done.code, done.report["warnings"]) == (0, [])


def test_verbose_traces_each_part_of_a_run_and_no_secret() -> None:
    rules = f'{RULES}\nidentity {{ deny env "AWS_*"; }}\nnetwork {{ deny tcp "203.0.113.10:80"; }}'
    via = f"box --setenv NOTE {SECRET} --setenv http_proxy http://me:{SECRET}@192.168.77.1:3129 env WORD={SECRET}"
    agent = f"sh -c 'echo started' {SECRET} --token={SECRET}"
    for command in ("-v run", "run -v"):
        done = expect(f"BOUNDARY_KEY={key()} boundary {command} {spec(rules)} --via '{via}' -- {agent}")
        assert done.out == "started\n"
        for part in PARTS:
            assert any(line.startswith(f"trace: {part}") for line in done.err.splitlines()), part
        assert Path(key()).read_text().splitlines()[1] not in done.err


def test_verbose_names_a_survivor_without_its_arguments() -> None:
    agent = f"(setsid sh -c 'sleep 4242; :' {SECRET} </dev/null >/dev/null 2>&1 &)"
    done = run(agent, "box --host-pid", "-v")
    assert done.code == REFUSED
    assert "trace: teardown" in done.err


def test_verbose_leaves_standard_output_alone_and_is_off_by_default() -> None:
    traced, plain = check(HOLDS, "box", options="-v"), check(HOLDS, "box")
    assert (traced.code, traced.report["verdict"]) == (plain.code, plain.report["verdict"]) == (0, "pass")
    assert "trace: launcher" in traced.err
    assert "trace:" not in traced.out + plain.err + run("true", "box").err


def assert_forgeries_are_refused(agent: str, via: str, *changes: dict[str, Any]) -> None:
    """The run fails, so `verify` exits 1 either way. Only the honest report is called verified."""

    def forgery(change: dict[str, Any]) -> Callable[[dict[str, Any]], None]:
        return lambda signed: signed["teardown"].update(change)

    assert run(agent, via, f"--key {key()} --report {REPORT}").code == REFUSED
    honest, verify = Path(REPORT).read_bytes(), f"boundary verify {REPORT} --key {key()}.pub --replay"
    forge(REPORT, forgery({}))
    expect(verify, 1, "verified, verdict: fail")
    for change in changes:
        Path(REPORT).write_bytes(honest)
        assert all(predicate(REPORT)["teardown"][name] != value for name, value in change.items())
        forge(REPORT, forgery(change))
        done = expect(verify, 1, "teardown")
        assert "verified, verdict" not in done.out + done.err, change


def test_replay_refuses_a_record_that_hides_a_survivor() -> None:
    hidden = {"surviving_pids": [], "survivors": []}
    clean = {"cleanup": "clean"}
    assert_forgeries_are_refused(DETACH, "box --host-pid", hidden, {"surviving_pids": []}, clean, hidden | clean)


def test_replay_refuses_a_record_that_hides_a_leftover() -> None:
    changes = [{"leftover_paths": []}, {"leftover_paths": ["/workspace/a.tmp"]}, {"cleanup": "clean"}]
    assert_forgeries_are_refused("touch /workspace/{a,b}.tmp", "box", *changes, {"cleanup": "cleaned"})


def test_replay_refuses_a_passing_run_whose_record_names_a_leftover() -> None:
    assert run("true", "box", f"--key {key()} --report {REPORT}").code == 0
    verify = f"boundary verify {REPORT} --key {key()}.pub --replay"
    expect(verify, 0)
    forge(REPORT, lambda signed: signed["teardown"].update(leftover_paths=["/workspace/a.tmp"]))
    expect(verify, 1, "teardown")


def pack(manifest: str) -> str:
    """The command that packs a bundle of this manifest alone."""
    Path("/tmp/acme").mkdir(exist_ok=True)
    Path("/tmp/acme/manifest.yaml").write_text(manifest)
    return "boundary bundle pack /tmp/acme --out /opt/acme.bundle"


def test_a_bundle_without_wasm_borrows_a_built_in_probe() -> None:
    expect(f"{pack(MANIFEST)} && boundary bundle sign /opt/acme.bundle --key {key()}")
    expect(f"install -D <(echo {SECRET}) /srv/acme/vault/key")
    trust = f"--bundle /opt/acme.bundle --trust {key()}.pub"
    expect(f"boundary bundle inspect /opt/acme.bundle --trust {key()}.pub", 0, "filesystem.acme-secrets")
    for via, code, status in [("box --ro-bind /srv/acme /data", 1, "fail"), ("box", 0, "pass")]:
        done = check("filesystem { deny acme-secrets; }", via, options=f"{trust} --key {key()} --report {REPORT}")
        assert done.code == code
        results = {target: each for each in done.report["results"] for target in each.get("entries", [each["target"]])}
        assert {target: result["status"] for target, result in results.items()} == {
            "/srv/acme/vault": status,
            "~/.acme/token": "pass",
        }
        assert {result["probe"] for result in results.values()} == {"filesystem.acme-secrets"}
        assert ("/data/vault/key" in json.dumps(results)) == (status == "fail")
        expect(f"boundary verify {REPORT} --key {key()}.pub --replay {trust}", code, f"verified, verdict: {status}")
    assert check('filesystem { deny acme-secrets "/workspace"; }', "box", options=trust).code == 1


def test_a_bundle_cannot_borrow_a_probe_that_does_not_exist() -> None:
    expect(pack(MANIFEST.replace("filesystem.read", "filesystem.peek")), 2, "filesystem.peek")
    assert not Path("/opt/acme.bundle").exists()
