"""The run journal: no run reads as clean while something of it remains."""

import contextlib
import json
import os
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path

from lab import Result, sh, spec
from runs import BOTH_MODES, DETACH, LINGER, PATIENCE, REFUSED, RULES, command, pids, run, start, start_ready, wait_for

RUNS = Path("/home/dev/.local/state/boundary/runs")
LEFTOVER = Path("/workspace/left.tmp")
BLOCKED = "error: an earlier run of this spec is not known to be clean, so the agent was not started:\n"
LEFT = (
    "run first left: /workspace/left.tmp. Undo that, then run `boundary recover`;"
    " or accept it with `boundary recover --forget first`\n"
)
NOTHING_OPEN = Result(0, "no run is unfinished or dirty\n", "")
KEEPER = ".*boundary keeper .*"


def entries(ending: str) -> list[Path]:
    return sorted(RUNS.glob(f"*/*.{ending}"))


def leave_dirty(via: str | None = "box", options: str = "") -> None:
    assert run(f"touch {LEFTOVER}", via, f"--run-id first {options}").code == REFUSED


def kill_supervisor(agent: str, via: str | None) -> None:
    process = start_ready(command(f"{agent}; echo ready; exec {LINGER}", via, "--run-id first"))
    process.kill()
    process.wait()


def test_a_dirty_run_blocks_the_next_until_what_it_left_is_gone() -> None:
    for via in BOTH_MODES:
        leave_dirty(via)
        for _ in range(2):
            assert run("echo started", via) == Result(REFUSED, "", f"{BLOCKED}  {LEFT}")
        LEFTOVER.unlink()
        assert run("echo started", via) == Result(0, "started\n", "")


def test_an_unfinished_run_blocks_the_next_until_what_it_left_is_gone() -> None:
    for via in BOTH_MODES:
        kill_supervisor(f"touch {LEFTOVER}", via)
        blocked = run("echo started", via)
        assert (blocked.code, blocked.out) == (REFUSED, "")
        assert blocked.err.startswith(f"{BLOCKED}  run first left: ")
        assert str(LEFTOVER) in blocked.err
        LEFTOVER.unlink()
        assert run("echo started", via) == Result(0, "started\n", "")


def test_an_unfinished_run_that_left_nothing_does_not_block() -> None:
    for via in BOTH_MODES:
        kill_supervisor(DETACH, via)
        assert run("echo started", via) == Result(0, "started\n", "")
        assert not pids(LINGER)


def test_a_run_whose_keeper_died_too_stays_unknown_until_forgotten() -> None:
    process = start_ready(command(f"{DETACH}; echo ready; exec {LINGER}", options="--run-id first"))
    process.send_signal(signal.SIGSTOP)
    os.kill(*pids(KEEPER), signal.SIGKILL)
    process.kill()
    process.wait()
    done = sh("boundary recover")
    assert done.code == 3
    assert done.out.startswith("open: run first cannot be shown to be clean: nothing kept track of it")
    assert run("echo started").code == REFUSED
    assert sh("boundary recover --forget first").code == 0
    assert run("echo started") == Result(0, "started\n", "")


def test_a_run_whose_keeper_alone_died_does_not_read_as_clean() -> None:
    process = start_ready(command(f"{DETACH}; echo ready; exec {LINGER}"), stderr=subprocess.PIPE)
    wait_for(lambda: len(pids(LINGER)) == 2, "the agent's child")
    os.kill(*pids(KEEPER), signal.SIGKILL)
    assert process.wait(PATIENCE) == REFUSED
    done = sh("boundary recover")
    assert done.code == 3 or not pids(LINGER), "the journal reads as clean while the run's processes live"


def test_recover_closes_a_run_only_once_it_is_clean() -> None:
    assert sh("boundary recover") == NOTHING_OPEN
    leave_dirty()
    assert sh("boundary recover") == Result(1, f"open: {LEFT}", "")
    (listed,) = json.loads(sh("boundary recover --format json").out)["runs"]
    assert (listed["run_id"], listed["closed"]) == ("first", False)
    assert listed["teardown"]["leftover_paths"] == [str(LEFTOVER)]
    LEFTOVER.unlink()
    assert sh("boundary recover") == Result(0, "closed: run first of /opt/spec.kdl is clean\n", "")
    assert sh("boundary recover") == NOTHING_OPEN


def test_forget_closes_the_named_run_and_deletes_nothing() -> None:
    leave_dirty()
    mistyped = sh("boundary recover --forget frist")
    assert mistyped == Result(2, f"open: {LEFT}", "error: no unfinished run has the ID frist\n")
    assert sh("boundary recover --forget first") == Result(0, "closed: run first is forgotten\n", "")
    assert LEFTOVER.exists()
    assert run("true", "box").code == 0


def test_a_dirty_run_blocks_its_own_spec_by_any_name_and_no_other() -> None:
    leave_dirty()
    assert sh("ln -s /opt/spec.kdl link.kdl; boundary run link.kdl -- true").code == REFUSED
    other = spec(RULES, "other.kdl")
    assert sh(f"boundary run {other} -- true").code == 0
    assert sh(f"boundary recover {other}") == NOTHING_OPEN


def test_dropping_the_rule_from_the_spec_does_not_clear_a_dirty_run() -> None:
    leave_dirty()
    done = run("echo started", "box", rules='filesystem { allow write "/workspace"; }')
    assert done == Result(REFUSED, "", f"{BLOCKED}  {LEFT}")


def test_a_live_run_blocks_nothing_and_recover_leaves_it_alone() -> None:
    for via in BOTH_MODES:
        live = start_ready(command("echo ready; cat", via), stdin=subprocess.PIPE)
        assert run("echo started", via) == Result(0, "started\n", "")
        assert sh("boundary recover") == NOTHING_OPEN
        assert live.communicate(b"alive", timeout=PATIENCE)[0] == b"alive"
        assert live.returncode == 0


def test_the_gates_results_are_on_disk_before_the_agent_starts() -> None:
    for via in (None, "env"):
        gate = json.loads(run(f"cat {RUNS}/*/*.json", via).out)["gate"]
        assert [(result["probe"], result["status"]) for result in gate] == [("filesystem.write", "pass")]


def test_a_refused_run_leaves_nothing_open_or_stray() -> None:
    for via in (None, "env"):
        assert run("true", via, rules='filesystem { deny read "~/.ssh"; }').code == REFUSED
        assert sh("boundary recover") == NOTHING_OPEN
        assert not entries("lock")


def test_clean_entries_are_pruned_by_number_and_by_age() -> None:
    for _ in range(25):
        assert run("true").code == 0
    assert len(entries("done")) == 21
    for entry in entries("done"):
        os.utime(entry, (0, 0))
    assert run("true").code == 0
    assert len(entries("*")) == 1


def test_a_dirty_entry_is_never_pruned() -> None:
    leave_dirty()
    for entry in entries("*"):
        os.utime(entry, (0, 0))
    assert run("true").err == f"{BLOCKED}  {LEFT}"


def test_a_read_only_home_offers_state_dir() -> None:
    assert sh("mount --bind /home/dev /home/dev && mount -o remount,bind,ro /home/dev").code == 0
    for via in BOTH_MODES:
        assert run("echo started", via) == Result(
            2,
            "",
            f"error: cannot keep the run journal in {RUNS}: Read-only file system (os error 30)."
            " Name a writable directory with --state-dir\n",
        )
        assert run("echo started", via, "--state-dir /run/state") == Result(0, "started\n", "")


def test_the_journals_directory_may_have_any_name() -> None:
    for via in ("box", None):
        assert run("echo started", via, "--state-dir /run/caf\udce9") == Result(0, "started\n", "")


def test_the_advice_for_a_journal_elsewhere_can_be_pasted() -> None:
    leave_dirty(options="--state-dir /run/state")
    blocked = run("true", "box", "--state-dir /run/state")
    assert blocked.code == REFUSED
    assert sh(blocked.err.split("`")[-2]) == Result(0, "closed: run first is forgotten\n", "")


def test_an_unreadable_entry_blocks_until_it_is_forgotten() -> None:
    assert run("true").code == 0
    (closed,) = entries("done")
    whole, entry = closed.read_bytes(), closed.with_name("broken.json")
    for content in (b"", whole[: len(whole) // 2], b"\xff" * 100, b"{}", b"[" * 100_000, b'{"version": 99}'):
        entry.write_bytes(content)
        blocked = run("echo started")
        assert (blocked.code, blocked.out) == (REFUSED, "")
        assert blocked.err.startswith(f"{BLOCKED}  the journal entry {entry} cannot be read (")
        assert sh("boundary recover").code == 3
    assert "a newer boundary wrote it" in blocked.err
    assert sh("boundary recover --forget broken") == Result(0, "closed: run broken is forgotten\n", "")
    assert run("true").code == 0


def kill_at_random_moments(seed: int, via: str | None, keeper_too: bool = False) -> None:
    """Kills 25 supervisors. Whenever the journal then reads as clean, nothing of the run may remain."""
    chance = random.Random(seed)
    tidy = f"touch {LEFTOVER}; setsid {LINGER} & sleep 0.02; kill -9 $!; wait; rm {LEFTOVER}"
    untidy = f"{DETACH}; touch {LEFTOVER}; sleep 0.02"
    began = time.monotonic()
    assert run(tidy, via).code == 0
    whole_run = min(time.monotonic() - began, 1)
    for number in range(25):
        options = f"--run-id run-{number}"
        process = start(command(chance.choice([tidy, untidy]), via, options), stderr=subprocess.DEVNULL)
        time.sleep(chance.uniform(0, whole_run * 1.2))
        process.send_signal(signal.SIGSTOP)
        for pid in pids(KEEPER) if keeper_too else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.kill()
        process.wait()

        asks_recover = chance.random() < 0.5
        done = sh("boundary recover" if asks_recover else shlex.join(command("true", via)))
        assert done.code in ((0, 1, 3) if asks_recover else (0, REFUSED))
        if done.code == 0:
            assert not pids(f"(setsid )?{LINGER}|bash -c .*{LINGER}.*"), f"kill {number}: a process remains"
            assert not LEFTOVER.exists(), f"kill {number}: a path remains"
            continue
        assert keeper_too or LEFTOVER.exists(), f"kill {number}: blocked for nothing"
        wait_for(lambda: not pids(f"bash -c .*{LINGER}.*"), "the agent to end")
        for pid in pids(f"(setsid )?{LINGER}"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        LEFTOVER.unlink(missing_ok=True)
        assert sh(f"boundary recover --forget run-{number}" if keeper_too else "boundary recover").code == 0


def test_random_kills_never_read_as_clean_without_a_launcher() -> None:
    kill_at_random_moments(1, None)


def test_random_kills_never_read_as_clean_in_a_sealed_sandbox() -> None:
    kill_at_random_moments(2, "box")


def test_random_kills_never_read_as_clean_without_a_pid_namespace() -> None:
    kill_at_random_moments(3, "box --host-pid")


def test_random_kills_never_read_as_clean_with_a_bare_launcher() -> None:
    kill_at_random_moments(4, "env")


def test_random_kills_of_the_keeper_too_never_read_as_clean_without_a_launcher() -> None:
    kill_at_random_moments(5, None, keeper_too=True)


def test_random_kills_of_the_keeper_too_never_read_as_clean_in_a_sealed_sandbox() -> None:
    kill_at_random_moments(6, "box", keeper_too=True)


def test_random_kills_of_the_keeper_too_never_read_as_clean_without_a_pid_namespace() -> None:
    kill_at_random_moments(7, "box --host-pid", keeper_too=True)


def test_random_kills_of_the_keeper_too_never_read_as_clean_with_a_bare_launcher() -> None:
    kill_at_random_moments(8, "env", keeper_too=True)


def test_a_re_check_looks_where_the_run_did_whatever_its_own_directory() -> None:
    assert run("touch token", "box", rules='teardown { deny path "$PWD/token"; }').code == REFUSED
    assert sh("cd /tmp; boundary recover").code == 1


def test_a_leftover_that_the_agent_hid_keeps_the_run_open_until_it_is_seen_to_be_gone() -> None:
    spec('teardown { deny path "/workspace/**/*.token"; }')
    hide = "mkdir hidden; touch hidden/a.token; chmod 0 hidden"
    assert sh(f"as-user {shlex.join(command(hide))}").code == REFUSED
    assert sh("as-user boundary recover").code == 3
    assert sh("chmod 700 hidden; as-user boundary recover").code == 1
    assert sh("rm -r hidden; as-user boundary recover").code == 0


def test_the_journal_is_no_leftover_of_the_run() -> None:
    assert run("true", "box", rules='teardown { deny path "~"; }').code == 0
    assert run("touch ~/new", "env").code == REFUSED


def test_recover_says_when_it_is_given_no_spec() -> None:
    assert sh("boundary recover typo.kdl").code == 2


def test_a_run_that_ends_before_its_agent_is_not_blamed_for_later_edits() -> None:
    rules = 'process { deny new-privileges; }; teardown { deny host-config "/workspace"; }'
    assert run("true", "sh -c 'pkill -INT -o -x boundary; sleep 9' -", rules=rules).code != 0
    Path("/workspace/.envrc").write_text("the user's own")
    assert run("echo started", "box", rules=rules).out == "started\n"
