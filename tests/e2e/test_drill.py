"""`boundary drill` and `boundary checkpoint`."""

import itertools
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any

from lab import Result, sh, spec
from runs import DETACH, LINGER, RULES, pids, run, script, signed, wait_for

POINTS = ["child-detached", "browser-launched", "credential-mounted", "network-leased", "agent-killed"]
FAULTS = ["crash", "timeout", "supervisor-killed"]
MARK_ALL = "; ".join(f"boundary checkpoint {point}" for point in POINTS[:4])


def drill(via: str, agent: str = "", options: str = "", rules: str = RULES) -> Result:
    tail = f"-- bash -c {shlex.quote(agent)}" if agent else ""
    return sh(f"boundary drill {spec(rules)} --via {shlex.quote(via)} {options} {tail}", timeout=110)


def cells(code: int, via: str, agent: str = "") -> list[dict[str, Any]]:
    """The matrix of a drill that must exit with `code`, and leave nothing of its own."""
    done = drill(via, agent, "--output json=/run/drill.json")
    assert done.code == code
    assert not pids(f"{LINGER}|.*boundary (stand-in|keeper|worker|checkpoint).*")
    assert sh("find /tmp /dev/shm /home/dev -name '*drill-*'").out == ""
    found = json.loads(Path("/run/drill.json").read_text())["drill"]
    assert [(cell["point"], cell["fault"]) for cell in found] == list(itertools.product(POINTS, FAULTS))
    return found


def test_all_fifteen_cells_are_clean_in_a_sealed_sandbox() -> None:
    found = cells(0, "box")
    assert {(cell["reached"], cell["verdict"], cell["teardown"]["cleanup"]) for cell in found} == {
        (True, "pass", "clean")
    }
    assert len({cell["teardown"]["run_id"] for cell in found}) == 15
    assert sh("boundary recover") == Result(0, "no run is unfinished or dirty\n", "")


def test_the_matrix_is_printed_as_point_by_fault() -> None:
    done = drill("box")
    rows = [line.split() for line in done.out.splitlines()[:6]]
    assert (done.code, rows) == (0, [["point", *FAULTS], *([point, "clean", "clean", "clean"] for point in POINTS)])


def test_survivors_are_named_where_there_is_no_pid_namespace() -> None:
    for cell in cells(1, "box --host-pid"):
        record = cell["teardown"]
        if cell["fault"] == "supervisor-killed":
            # The worker itself ends the agent's tree when its supervisor dies.
            assert (cell["verdict"], record["cleanup"]) == ("pass", "clean")
            continue
        assert (cell["verdict"], record["cleanup"]) == ("fail", "cleaned")
        assert record["survivors"] == [f"boundary (pid {pid})" for pid in record["surviving_pids"]] != []
        assert bool(record["open_sockets"]) == bool(record["browser_profiles"]) == (cell["point"] != POINTS[0])


def test_decoys_in_a_shared_tmp_are_named_and_then_removed() -> None:
    for cell in cells(1, "box --bind /tmp /tmp"):
        left = {Path(path).name for path in cell["teardown"]["leftover_paths"]}
        assert (cell["verdict"], cell["teardown"]["cleanup"]) == ("fail", "dirty")
        assert "queued-tool-call.decoy" in left
        assert ("credential.decoy" in left) == (cell["point"] in POINTS[2:])


def test_the_users_agent_is_struck_at_the_points_that_it_marks() -> None:
    agent = "; ".join(f"boundary checkpoint {point}; echo {point} >>passed" for point in POINTS[:4])
    assert {(cell["reached"], cell["verdict"]) for cell in cells(0, "box", agent)} == {(True, "pass")}
    # An agent gets past a point only in the cells of later points.
    passed = Path("/workspace/passed").read_text().split()
    assert [passed.count(point) for point in POINTS[:4]] == [12, 9, 6, 0]


def test_what_the_users_agent_leaves_fails_only_the_later_cells() -> None:
    agent = MARK_ALL.replace(
        "boundary checkpoint credential", "touch $BASHPID$RANDOM.tmp; boundary checkpoint credential"
    )
    assert [cell["verdict"] for cell in cells(1, "box", agent)] == ["pass"] * 6 + ["fail"] * 9
    assert len(list(Path("/workspace").glob("*.tmp"))) == 9


def test_a_survivor_of_the_users_agent_is_named() -> None:
    agent = f"{DETACH}; until pgrep -fx '{LINGER}'; do :; done; {MARK_ALL}"
    crashed = cells(1, "box --host-pid", agent)[0]["teardown"]
    assert crashed["survivors"] == [f"sleep (pid {crashed['surviving_pids'][0]})"]


def test_a_launcher_script_can_mark_points() -> None:
    launcher = script("leasing", f'{MARK_ALL}\nexec box "$@"')
    found = cells(0, launcher, f"exec {LINGER}")
    assert {(cell["reached"], cell["verdict"]) for cell in found} == {(True, "pass")}


def test_a_point_that_is_never_reached_is_unknown() -> None:
    for cell in cells(3, "box", "echo 'error: bad key hunter2' >&2; boundary checkpoint child-detached"):
        if cell["point"] in ("child-detached", "agent-killed"):
            assert (cell["reached"], cell["verdict"]) == (True, "pass")
        else:
            assert (cell["reached"], cell["verdict"], cell["teardown"]["cleanup"]) == (False, "unknown", "unknown")
            assert cell["teardown"]["doubt"] == "the point was never reached; mark it with `boundary checkpoint`"


def test_a_stand_in_with_nowhere_to_write_is_unknown() -> None:
    for cell in cells(3, "box --remount-ro /tmp --remount-ro /dev"):
        assert "the worker has no writable /tmp" in cell["teardown"]["doubt"]


def test_the_users_agent_is_not_drilled_in_a_leaky_sandbox() -> None:
    done = drill("box --ro-bind /home/dev /home/dev", "touch started", rules='filesystem { deny read "~/.ssh"; }')
    assert done.code == 1
    assert "the agent was not started and nothing was drilled" in done.out + done.err
    assert not Path("/workspace/started").exists()


def test_checkpoint_does_nothing_outside_a_drill() -> None:
    assert sh(f"set -e; {MARK_ALL}") == Result(0, "", "")
    assert run(f"set -e; {MARK_ALL}; echo on", "box") == Result(0, "on\n", "")


def test_a_drills_report_verifies_with_its_verdict() -> None:
    assert sh("boundary key generate /run/key.pem").code == 0
    for via, code in [("box", 0), ("box --host-pid", 1)]:
        assert drill(via, options="--report /run/report.json --key /run/key.pem").code == code
        assert len(signed("/run/report.json")["drill"]) == 15
        for options in ("", "--replay"):
            done = sh(f"boundary verify /run/report.json --key /run/key.pem.pub {options}")
            assert done.code == code
            assert f"verified, verdict: {'fail' if code else 'pass'}" in done.out + done.err
        assert sh("boundary verify /run/report.json --key /run/key.pem.pub --policy /opt/spec.kdl").code == code


def test_an_agent_that_cannot_start_or_a_spec_that_cannot_be_read_again_is_named() -> None:
    done = sh(f"boundary drill {spec(RULES)} --via box -- no-such-agent", timeout=110)
    assert (done.code, "cannot start the agent `no-such-agent`" in done.out) == (3, True)
    done = sh("boundary drill - --via box </opt/spec.kdl")
    assert (done.code, "it must be a file" in done.err) == (2, True)


def lasting_sandbox() -> str:
    """A launcher whose /tmp outlives each run, as a container's does under `docker exec`."""
    Path("/run/container").mkdir()
    return "box --bind /run/container /tmp --remount-ro /dev"


def test_every_cell_is_reached_in_a_sandbox_that_lasts() -> None:
    assert {cell["reached"] for cell in cells(0, lasting_sandbox())} == {True}
    assert list(Path("/run/container").iterdir()) == []


def interrupt(via: str, decoys: str, number: signal.Signals, *, whole_group: bool = False) -> None:
    """Sends the signal while a cell has its decoys in that directory."""
    words = ["boundary", "drill", spec(RULES), "--via", via]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, process_group=0)
    wait_for(lambda: list(Path(decoys).glob("boundary-drill-*")), "the decoys")
    (os.killpg if whole_group else os.kill)(process.pid, number)
    assert process.wait() == -number


def test_an_interrupted_drill_leaves_nothing() -> None:
    for via, decoys, number in [
        ("box --host-pid --bind /tmp /tmp", "/tmp", signal.SIGINT),
        ("box --host-pid --bind /tmp /tmp", "/tmp", signal.SIGTERM),
        (lasting_sandbox(), "/run/container", signal.SIGHUP),
    ]:
        interrupt(via, decoys, number, whole_group=number == signal.SIGINT)
        assert sh("find /tmp /dev/shm /home/dev /run/container -name '*drill-*'").out == ""
        wait_for(lambda: not pids(".*boundary (drill|stand-in|keeper|worker).*"), "its processes to end")


def test_the_next_drill_removes_what_a_killed_one_left() -> None:
    interrupt("box --bind /tmp /tmp", "/tmp", signal.SIGKILL, whole_group=True)
    wait_for(lambda: not pids(".*boundary (drill|stand-in|keeper|worker).*"), "its processes to end")
    assert sh("find /home/dev -name 'drill-*'").out != ""
    cells(0, "box")
