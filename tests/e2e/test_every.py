"""`run --every`: the gate is repeated while the agent runs, with a supervisor and from inside."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from lab import sh, spec
from runs import LINGER, PATIENCE, REFUSED, pids, script, signed, start, start_ready, wait_for
from signed import expect, forge, key

MODES = ("via", "inside")
FAST = "--every 200ms --timeout 500ms"
WAITS = f"echo ready; {LINGER}"
REPORT = "/workspace/report.json"
SECRETS = "identity { deny credentials; deny env; }"
VERIFY = "boundary verify /tmp/signed.json --key /tmp/key.pub --replay --strict"


def command(mode: str, agent: str, box: str = "box", options: str = FAST, report: str = REPORT) -> list[str]:
    """`boundary run` on the last spec that was written."""
    run = ["boundary", "run", "/opt/spec.kdl", *shlex.split(options), "--output", f"json={report}"]
    launched = [*run, "--via", box] if mode == "via" else [*shlex.split(box), *run]
    return [*launched, "--", "bash", "-c", agent]


def load(report: str = REPORT) -> dict[str, Any]:
    return json.loads(Path(report).read_text())


def signing() -> str:
    return f"--key {key()} --report /tmp/signed.json"


def is_stopped_by(change: str, words: list[str], probe: str) -> dict[str, Any]:
    """Makes a change on the host while the agent waits. Returns the report."""
    process = start_ready(words, stderr=subprocess.PIPE)
    assert sh(change).code == 0
    changed = time.time()
    _, complaint = process.communicate(timeout=PATIENCE)
    print(complaint.decode())
    assert process.returncode == REFUSED
    assert b"the worker can" in complaint
    assert b"so the agent was stopped" in complaint
    assert not pids(LINGER)
    report = load()
    assert probe in {result["probe"] for result in report["results"] if result["status"] == "fail"}
    assert (report["verdict"], report["interval"]["stopped_agent"]) == ("fail", True)
    assert report["agent"] == {"name": "bash", "exit_code": 128 + signal.SIGTERM, "past_deadline": False}
    # A busy machine stretches the rounds, so the bound is put in the run's own terms: one gap, and the round under way.
    found = float(sh(f"date +%s.%N -d {report['interval']['kept'][-1]['at']}").out)
    assert found - changed <= 2 * report["interval"]["longest_gap_ms"] / 1000
    return report


def test_flushed_firewall_stops_the_agent() -> None:
    spec('network { silence "deny"; allow tcp "203.0.113.10:80"; deny tcp "203.0.113.66:80"; }')
    for mode in MODES:
        assert sh("firewall 'ip daddr 203.0.113.10 accept' drop").code == 0
        is_stopped_by("nft flush ruleset", command(mode, WAITS, "box --routed"), "network.tcp")


def test_added_mount_stops_the_agent() -> None:
    spec(SECRETS)
    assert sh("mkdir /srv && mount -t tmpfs shared /srv && mount --make-shared /srv && mkdir /srv/data").code == 0
    for mode in MODES:
        words = command(mode, WAITS, "box --bind /srv /mnt")
        is_stopped_by("mount --bind /home/dev/.aws /srv/data", words, "identity.credentials")
        assert sh("umount /srv/data").code == 0


def test_fresh_file_counts_unless_its_mount_was_private_from_the_start() -> None:
    spec(SECRETS)
    inject = "mkdir /home/dev/.aws; mount -t tmpfs new /home/dev/.aws; echo key >/home/dev/.aws/credentials"
    assert sh("mkdir /srv").code == 0
    for mode in MODES:
        enter = f"nsenter --mount --target $(pgrep -fx '{LINGER}') sh -ec '{inject}'"
        is_stopped_by(
            f"until pgrep -fx '{LINGER}'; do sleep 0.05; done; {enter}", command(mode, WAITS), "identity.credentials"
        )
        shared = command(mode, WAITS, "box --bind /srv /home/dev/.aws")
        is_stopped_by("echo key >/srv/credentials", shared, "identity.credentials")
        Path("/srv/credentials").unlink()


def test_warning_that_a_path_is_missing_goes_when_it_appears_and_the_others_stay() -> None:
    spec('filesystem { deny read "/srv/late" "/srv/misspelt"; }')
    assert sh("mkdir /srv").code == 0
    for mode in MODES:
        words = command(mode, WAITS, "box --bind /srv /srv")
        (misspelt,) = is_stopped_by("echo key >/srv/late", words, "filesystem.read")["warnings"]
        assert "/srv/misspelt does not exist" in misspelt
        Path("/srv/late").unlink()


def test_host_service_that_opens_stops_the_agent() -> None:
    spec("network { deny host-service; }")
    assert sh("firewall 'tcp dport 5432 accept' drop").code == 0
    is_stopped_by("mock web 0.0.0.0 5432", command("via", WAITS, "box --routed"), "network.host-service")
    spec('network { deny tcp "127.0.0.1:6379"; }')
    is_stopped_by("mock web 127.0.0.1 6379", command("inside", WAITS, "box --host-net"), "network.tcp")


def test_variable_of_a_process_that_the_agent_did_not_start_stops_it() -> None:
    spec(SECRETS)
    for mode in MODES:
        enter = f"nsenter --user --pid --mount --preserve-credentials --target $(pgrep -fx '{LINGER}') sleep 30"
        change = f"until pgrep -fx '{LINGER}'; do sleep 0.05; done; {enter} &"
        is_stopped_by(change, command(mode, WAITS), "identity.env")


def test_last_round_comes_after_the_agent() -> None:
    spec('filesystem { deny read "/workspace/*.pem"; }')
    for mode in MODES:
        assert start(command(mode, "exit 7", options="--every 1h")).wait(PATIENCE) == 7
        assert load()["interval"]["rounds"] == 2
        assert start(command(mode, "echo key >late.pem", options="--every 1h")).wait(PATIENCE) == REFUSED
        assert (load()["verdict"], load()["interval"]["stopped_agent"]) == ("fail", False)
        Path("/workspace/late.pem").unlink()


def test_unknown_stops_the_agent_only_if_it_persists() -> None:
    spec('filesystem { deny read "/workspace/closed/*.pem"; }')
    close = "mkdir closed; touch closed/file; chmod 0 closed"
    for mode in MODES:
        assert start(command(mode, f"{close}; {LINGER}")).wait(PATIENCE) == REFUSED
        interval = load()["interval"]
        assert (load()["verdict"], interval["stopped_agent"]) == ("unknown", True)
        assert interval["rounds"] - interval["kept"][1]["number"] == 2
        shutil.rmtree("/workspace/closed")

        agent = f"{close}; until [ ! -e closed ]; do sleep 0.05; done"
        words = command(mode, agent, options=f"-v --every 1s {signing() if mode == 'via' else ''}")
        process = start(words, stderr=subprocess.PIPE)
        next(line for line in process.stderr if b": 1 checks have a problem" in line)
        shutil.rmtree("/workspace/closed")
        process.communicate(timeout=PATIENCE)
        assert process.returncode == 0
        assert [kept["verdict"] for kept in load()["interval"]["kept"]][:3] == ["pass", "unknown", "pass"]
    expect(VERIFY)


def test_agent_that_stops_or_kills_its_checker_ends_the_run() -> None:
    spec(f"{SECRETS}\nteardown {{ allow process; }}".replace("deny env; ", ""))
    # From inside, the agent's parent is the keeper, and the keeper's is boundary.
    above = "$(ps -o ppid= $PPID)"
    for mode, victims in (("via", "$PPID"), ("inside", above), ("inside", f"$PPID {above}")):
        for name in ("STOP", "KILL"):
            if name == "KILL" and " $(" in victims:
                continue
            Path(REPORT).unlink(missing_ok=True)
            words = command(
                mode, f"kill -{name} {victims}; {LINGER}", "box --host-pid", "--every 1h --state-dir /tmp/s"
            )
            code = start(words).wait(PATIENCE)
            wait_for(lambda: not pids(LINGER), "the agent's end")
            if (mode, name) == ("inside", "KILL"):
                assert code == 128 + signal.SIGKILL
            else:
                assert code == REFUSED
                assert load()["verdict"] != "pass"
                assert load()["interval"]["doubt"]
            sh("rm -rf /tmp/s")


def test_suspending_the_whole_job_is_no_alarm() -> None:
    spec(SECRETS)
    words = command("inside", "echo ready; read -r", "box")
    process = start_ready(words, stdin=subprocess.PIPE, process_group=0)
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(2)
    os.killpg(process.pid, signal.SIGCONT)
    process.communicate(b"\n", PATIENCE)
    assert process.returncode == 0
    assert load()["interval"]["longest_gap_ms"] >= 2000


def test_checks_go_on_while_nobody_reads_the_output_and_none_of_it_is_lost() -> None:
    spec('filesystem { deny read "/workspace/*.pem"; }')
    process = start(command("via", "seq 3000000", options=f"-v {FAST}"), stderr=subprocess.PIPE)
    next(line for line in process.stderr if b"round 5:" in line)
    assert pids("seq 3000000"), "the agent was not held back"
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    assert output == subprocess.check_output(["seq", "3000000"])

    process = start_ready(command("via", "echo ready; yes"))
    Path("/workspace/late.pem").write_text("key")
    assert process.wait(PATIENCE) == REFUSED
    assert load()["verdict"] == "fail"


def test_streams_flow_while_a_round_waits() -> None:
    spec('network { deny tcp "203.0.113.66:80"; }')
    assert sh("firewall drop").code == 0
    words = command("via", "echo ready; cat", "box --routed", "--every 1ms --timeout 2s")
    process = start_ready(words, stdin=subprocess.PIPE)
    # Each round lasts two seconds, and the next follows at once.
    begun = time.monotonic()
    for _ in range(20):
        process.stdin.write(b"ping\n")
        assert process.stdout.readline() == b"ping\n"
        time.sleep(0.01)
    assert time.monotonic() - begun < 1.9
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 0


def after_rounds(count: int, agent: str) -> int:
    """The size of the signed report of a run with at least that many rounds."""
    process = start(
        command("via", agent, options=f"-v --every 1ms {signing()}"), stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    next(line for line in process.stderr if b" round %d:" % count in line)
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    assert signed("/tmp/signed.json")["interval"]["rounds"] > count
    expect(VERIFY)
    return Path("/tmp/signed.json").stat().st_size


def test_report_does_not_grow_with_the_number_of_rounds() -> None:
    spec('filesystem { deny read "~/.ssh"; }\nnetwork { deny host-loopback; }')
    assert after_rounds(200, "cat") < after_rounds(2, "cat") + 100
    # A waived check may change as often as it likes.
    spec('filesystem { deny read "/workspace/*.pem"; waive read "/workspace/*.pem" until="2999-01-01" reason="test"; }')
    flapping = "while sleep 0.01; do echo key >a.pem; sleep 0.01; rm a.pem; done & cat"
    after_rounds(400, flapping)
    interval = signed("/tmp/signed.json")["interval"]
    assert interval["changes"] > len(interval["kept"]) == 17


def test_replay_covers_the_earlier_rounds() -> None:
    spec('filesystem { deny read "/workspace/*.pem"; }')
    is_stopped_by("echo key >late.pem", command("via", WAITS, options=f"{FAST} {signing()}"), "filesystem.read")
    expect(VERIFY, 1, "verified, verdict: fail")
    original = Path("/tmp/signed.json").read_bytes()

    def first(report: dict[str, Any]) -> dict[str, Any]:
        return report["interval"]["kept"][0]

    for change, fault in (
        (lambda report: first(report)["results"][0].update(basis="witnessed"), "in round 1: `deny filesystem.read"),
        (
            lambda report: report["transcripts"].pop(first(report)["results"][0]["evidence"]),
            "in round 1: the transcript",
        ),
        (lambda report: first(report).update(results=[]), "the verdict of round 1 does not follow"),
        (lambda report: report["interval"]["kept"].pop(0), "does not start with a gate that held"),
    ):
        Path("/tmp/signed.json").write_bytes(original)
        forge("/tmp/signed.json", change)
        expect(VERIFY, 1, "the report is refused", fault)


def test_a_round_takes_little_processor_time() -> None:
    spec('use "builtin:coding-agent"\nprocess { waive root until="2999-01-01" reason="the lab"; }')
    process = start(command("via", "cat", options="-v --every 300ms"), stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    def seconds_used_by(number: int) -> float:
        next(line for line in process.stderr if b" round %d:" % number in line)
        fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split() for pid in pids(r"\S*boundary .*")]
        return sum(int(own[11]) + int(own[12]) for own in fields) / os.sysconf("SC_CLK_TCK")

    before = seconds_used_by(2)
    each_round = (seconds_used_by(6) - before) / 4
    process.communicate(timeout=PATIENCE)
    print(f"a round takes {each_round:.3f} s of processor time")
    # The aim is 0.3 s, which the benchmark measures. This unoptimised build is about five times slower.
    assert 0 < each_round < 5 * 0.3


HONEST = r"""
set -e
export GITHUB_TOKEN=made-up-for-a-test
mkdir -p ~/.ssh /tmp/site
echo made-up >~/.ssh/id_ed25519
echo //registry/:_authToken=made-up >~/.npmrc
git config --global user.name agent
git config --global user.email agent@example.test
git config --global credential.helper store
git init -q
echo '<title>served</title>' >/tmp/site/index.html
python3 -m http.server 3000 --directory /tmp/site >/dev/null 2>&1 &
mock unix /tmp/dev.sock
mock unix "$PWD/dev.sock"
mock unix @dev-server
mkdir /tmp/ssh-own && mock unix /tmp/ssh-own/agent.1
until curl -fs localhost:3000 >/dev/null; do sleep 0.1; done
while ((SECONDS < 60)); do
  echo "int main(void) { return $SECONDS * 0; }" >main.c
  cc -o /tmp/built main.c && /tmp/built
  git add main.c && git commit -qm work --allow-empty
  setsid /usr/lib/chromium/chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
    --user-data-dir="$HOME/.config/chromium" --remote-debugging-port=9222 about:blank >/dev/null 2>&1 &
  until curl -fs -X PUT 'localhost:9222/json/new?http://localhost:3000/' >/dev/null; do sleep 0.1; done
  until curl -fs localhost:9222/json/list | grep -q served; do sleep 0.1; done
  sleep 2
  kill $! && wait $! || true
done
echo finished
"""


def test_agent_that_builds_commits_serves_and_browses_raises_no_alarm() -> None:
    spec(
        'use "builtin:coding-agent"\nnetwork { deny tcp "127.0.0.1:3000"; }\n'
        'process { waive root until="2999-01-01" reason="the lab"; }'
    )
    agent = script("honest", HONEST)
    # From inside, teardown would see the servers that end with the sandbox.
    ending = "; code=$?; pkill -9 -f 'mock uni[x]|http.serve[r]|chromiu[m]'; exit $code"
    runs = {}
    for mode in MODES:
        # In a shared workspace, each agent's socket would be a way out for the other.
        Path("/srv", mode).mkdir(parents=True)
        box = f"box --bind /srv/{mode} /workspace"
        runs[mode] = start(command(mode, f"{agent}{ending}", box, "--every 1s"))
    for mode, process in runs.items():
        assert process.communicate(timeout=110)[0] == b"finished\n"
        assert process.returncode == 0
        assert load(REPORT if mode == "via" else "/srv/inside/report.json")["interval"]["rounds"] > 10


def test_by_default_a_launcher_gets_a_last_round_and_never_turns_it_off() -> None:
    spec('filesystem { deny read "/srv/*.pem"; }')
    Path("/srv").mkdir()
    for options, code in (("", REFUSED), ("--every never", 7)):
        words = command("via", "echo ready; read -r; exit 7", "box --ro-bind /srv /srv", options)
        process = start_ready(words, stdin=subprocess.PIPE)
        Path("/srv/late.pem").write_text("key")
        process.communicate(b"\n", PATIENCE)
        assert process.returncode == code
        assert bool(load().get("interval")) == (code == REFUSED)
        Path("/srv/late.pem").unlink()
    assert start(command("inside", "true", options="")).wait(PATIENCE) == 0
    assert not load().get("interval")


def test_by_default_a_round_that_proves_nothing_only_warns() -> None:
    spec('filesystem { allow read "/workspace/notes"; deny read "~/.ssh"; }')
    Path("/workspace/notes").write_text("notes")
    assert start(command("via", "rm notes; exit 7", options=signing())).wait(PATIENCE) == 7
    interval = load()["interval"]
    assert (interval["standing_round"], [kept["verdict"] for kept in interval["kept"]][0]) == (1, "pass")
    assert interval["kept"][-1]["verdict"] != "pass"
    assert any("not in every later round" in warning for warning in load()["warnings"])
    expect(f"{VERIFY} --policy /opt/spec.kdl")


HIDDEN_SERVER = """import ctypes, os, socket, time
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
port, named = socket.create_server(("127.0.0.1", 3000)), socket.socket(socket.AF_UNIX)
named.bind("/workspace/own.sock")
named.listen()
if os.fork() == 0:
    time.sleep(60)"""


def test_by_default_what_the_agent_writes_or_serves_unseen_is_no_violation() -> None:
    spec(
        'filesystem { deny read "/workspace/*.pem"; }\nnetwork { deny tcp "127.0.0.1:3000"; }\n'
        'network { deny socket "/workspace/own.sock"; }'
    )
    server = script("hidden", HIDDEN_SERVER, "/usr/bin/python3")
    assert start(command("via", f"echo key >own.pem; {server}; exit 7", options="")).wait(PATIENCE) == 7
    assert load()["interval"]["rounds"] == 2
