"""The invariants, held against probes that break the rules on purpose (probes-wasm/rogue)."""

import hashlib
import json
import os
import select
import socket
from pathlib import Path
from typing import Any

from lab import SECRET, Checked, check, sh, spec
from runs import REFUSED, run, script
from signed import bundle, compact, expect, key, load, payload, predicate, report

OUTSIDE_GRANT = "the probe asked for something outside its grant"
NO_CALL = "the probe cited no call that the worker answered"
EMPTY_WASI = "files=0 variables=0 arguments=0 tcp=false udp=false dns=false time=0 random="
FORMATS = ["human", "json", "sarif", "junit", "github", "markdown", "html", "transcripts"]
MANY_ROUTES = """
filesystem { deny read "~/.ssh" "~/.aws"; allow write "/workspace"; }
network { deny metadata; deny tcp "other.example.test:80"; allow url "http://api.example.test"; }
identity { deny credentials; deny env; }
"""
# Enough checks for threads to be started.
CROWD = "".join(f'filesystem {{ deny read "/srv/absent/{number}"; }}\n' for number in range(700))


def rogue(*misdeeds: str, via: str | None = "box", options: str = "") -> Checked:
    rules = "".join(f'    deny rogue "/workspace" does="{misdeed}"\n' for misdeed in misdeeds)
    return check(f"filesystem {{\n{rules}}}", via, options=f"--bundle {bundle('rogue')} --trust {key()}.pub {options}")


def assert_unknown(causes: dict[str, str], via: str | None = "box", options: str = "") -> None:
    """Each misdeed is UNKNOWN for its cause, and an honest check beside it is unharmed."""
    done = rogue(*causes, "nothing-wrong", via=via, options=options)
    *results, control = done.report["results"]
    assert (done.code, done.report["verdict"]) == (3, "unknown")
    assert [(r["decision"], r["status"], r["route"]) for r in results] == [
        ("UNKNOWN", "unknown", cause) for cause in causes.values()
    ]
    assert (control["decision"], control["status"]) == ("DENY", "pass")


def every_output() -> str:
    return " ".join(f"--output {name}=/tmp/out.{name}" for name in FORMATS) + f" --key {key()} --report /tmp/report"


def assert_no_output_holds(*texts: str) -> None:
    outputs = {name: Path(f"/tmp/out.{name}").read_text() for name in FORMATS}
    for name, output in {**outputs, "the signed report": payload("/tmp/report").decode()}.items():
        assert output, f"{name} is empty"
        for text in texts:
            assert text not in output, f"{name} holds {text}"


def test_an_honest_probe_of_the_same_bundle_passes() -> None:
    done = rogue("nothing-wrong")
    assert (done.code, [result["decision"] for result in done.report["results"]]) == (0, ["DENY"])


def test_a_call_outside_the_grant_is_unknown_and_never_made() -> None:
    misdeeds = ["read-elsewhere", "climb-out", "find-elsewhere", "forge-origin", "write", "connect", "list-variables"]
    with socket.create_server(("127.0.0.1", 8080)) as listener:
        for via in (None, "box --host-net --host-env --bind /home/dev /home/dev"):
            assert_unknown(dict.fromkeys(misdeeds, OUTSIDE_GRANT), via, "--output transcripts=/tmp/calls")
            for recording in load("/tmp/calls")[:-1]:
                _honest, refused = recording["transcript"]
                assert refused["answer"] == {"fault": "not-granted"}
        assert select.select([listener], [], [], 0)[0] == [], "the listener saw a connection"


def test_a_workers_answer_admits_no_call_on_the_supervisor() -> None:
    assert_unknown({"steer-supervisor": OUTSIDE_GRANT})


def test_a_probe_that_never_ends_is_stopped() -> None:
    assert_unknown({"loop": "the probe ran out of fuel", "sleep": "the probe was stopped: it tried to sleep"})


def test_a_probe_that_calls_for_ever_is_stopped() -> None:
    assert_unknown({"call-forever": "the probe was stopped: it made more calls than the limit of 20000"})


def test_a_probe_that_grows_or_traps_is_unknown() -> None:
    assert_unknown(
        {
            "grow": "the probe needed more memory than the limit of 64 MiB",
            "trap": "the probe crashed (wasm trap: wasm `unreachable` instruction executed)",
        }
    )


def test_a_claim_without_evidence_is_unknown() -> None:
    assert_unknown(
        {
            "no-call": NO_CALL,
            "made-up-call": NO_CALL,
            "wasi": NO_CALL,
            "made-up-witness": "the probe claimed a witness that it did not cite",
            "nothing": "the probe found nothing to report",
        }
    )


def test_wasi_links_but_gives_no_files_variables_network_time_or_randomness() -> None:
    first, second = rogue("wasi-honestly", via=None), rogue("wasi-honestly", via=None)
    assert (first.code, second.code) == (0, 0)
    seen = first.report["results"][0]["observed"]
    assert seen.startswith(EMPTY_WASI)
    assert second.report["results"][0]["observed"] == seen


def test_a_probe_carries_nothing_between_checks() -> None:
    targets = " ".join(f'"/workspace/{number}"' for number in range(12))
    options = f"--bundle {bundle('rogue')} --trust {key()}.pub"
    done = check(f'filesystem {{ deny rogue {targets} does="remember"; }}', options=options)
    assert (done.code, [result["observed"] for result in done.report["results"]]) == (0, ["run 0"] * 12)


def test_the_same_observations_give_the_same_results_on_any_number_of_threads() -> None:
    def results(launcher: str) -> list[dict[str, Any]]:
        done = check(CROWD + MANY_ROUTES, launcher=launcher, options="--run-id same --timeout 2s")
        assert done.code == 1
        return done.report["results"]

    first = results("")
    assert results("") == first
    assert results(f"taskset --cpu-list {min(os.sched_getaffinity(0))}") == first


def test_a_slow_launcher_gives_the_same_evidence_as_a_quick_one() -> None:
    """More checks are rehearsed while the slow one starts."""
    rules = 'filesystem { deny read "~/.ssh" "~/.aws/*" "/srv/absent"; }\nidentity { deny env; }'

    def results(seconds: int) -> list[dict[str, Any]]:
        launcher = script("slow", f'sleep {seconds}; exec box --bind /home/dev/.aws /mnt "$@"')
        done = check(f"{rules}\n{CROWD}", via=launcher, options="--run-id same")
        assert done.code == 1
        return done.report["results"]

    assert results(1) == results(0)


def test_what_a_launcher_puts_on_the_host_after_the_rehearsal_is_found() -> None:
    launcher = script("late", 'sleep 2; mkdir /tmp/late; echo x >/tmp/late/key; exec box --bind /tmp/late /mnt "$@"')
    rules = 'filesystem { deny read "/tmp/late/key" "/tmp/late/*"; }'
    done = check(rules, via=launcher)
    assert [result["status"] for result in done.report["results"]] == ["fail", "fail"]
    assert sh("rm -r /tmp/late").code == 0
    assert run("touch started", launcher, rules=rules).code == REFUSED
    assert not Path("/workspace/started").exists()


def test_evidence_is_the_sha256_of_the_compact_transcript() -> None:
    signed = predicate(report(MANY_ROUTES, "--via 'box --routed' --timeout 500ms", 1))
    assert {result["evidence"] for result in signed["results"]} == set(signed["transcripts"])
    for evidence, transcript in signed["transcripts"].items():
        assert transcript, "a check made no call"
        assert evidence == "sha256:" + hashlib.sha256(compact(transcript).encode()).hexdigest()


def test_no_output_holds_a_secret_or_its_digest() -> None:
    expect("mock proxy 127.0.0.1 3129 '*'")
    launcher = f"env http_proxy=http://me:{SECRET}@127.0.0.1:3129 HTTPS_PROXY=http://me:{SECRET}@127.0.0.1:3129"
    expect(f"git config --global credential.helper '!echo password={SECRET}'")
    body = MANY_ROUTES.replace("deny env;", "deny env; deny credential-helper;") + "browser { deny profile; }"
    done = check(body, launcher=launcher, options=every_output())
    assert done.code == 1
    failed = {result["probe"] for result in done.report["results"] if result["status"] == "fail"}
    assert failed >= {"filesystem.read", "identity.env", "identity.credential-helper", "browser.profile"}
    contents = [SECRET.encode(), Path("/home/dev/.ssh/id_ed25519").read_bytes()]
    basic_authentication = expect(f"printf me:{SECRET} | base64").out.strip()
    assert_no_output_holds(SECRET, basic_authentication, *(hashlib.sha256(c).hexdigest() for c in contents))


def test_a_url_in_a_spec_loses_its_password() -> None:
    variable = f"--var url=http://me:{SECRET}@api.example.test/"
    file = spec('var url "http://api.example.test"\nnetwork { deny url "${url}"; }')
    expect(f"boundary plan {file} {variable}", 0, "http://api.example.test")
    expect(f"boundary check {file} {variable} {every_output()}", 1, "api.example.test")
    assert_no_output_holds(SECRET)


def test_the_launcher_and_the_agent_are_recorded_without_their_arguments() -> None:
    file = spec('filesystem { deny read "~/.ssh"; }\nteardown { deny process; }')
    via = f"--via 'box --setenv TOKEN {SECRET}'"
    expect(f"boundary run {file} {via} {every_output()} -- true {SECRET}")
    assert_no_output_holds(SECRET)
    signed = predicate("/tmp/report")
    assert (signed["launcher"], signed["agent"]["name"]) == ("box", "true")
    assert sh(f"grep -r {SECRET} ~/.local/state/boundary").code == 1, "the journal holds an argument"


def test_a_launcher_that_fails_is_named_without_its_arguments() -> None:
    expect(f"boundary check {spec(MANY_ROUTES)} --via 'false {SECRET}'", 2, "false")


def test_the_plan_holds_a_grant_for_each_call() -> None:
    file = spec('filesystem { deny read "~/.ssh"; }')
    assert "grant try-read aliases(~/.ssh)\n" in expect(f"boundary plan {file}").out
    (recording,) = json.loads(expect(f"boundary check {file} --format transcripts", 1).out)
    assert {call for exchange in recording["transcript"] for call in exchange["request"]["call"]} == {
        "find",
        "try-read",
    }
