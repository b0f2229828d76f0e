"""`boundary run`: the gate, and the agent's streams, signals, terminal and end."""

import fcntl
import os
import random
import select
import shlex
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

from lab import Result, sh, spec
from runs import (
    BOTH_MODES,
    DETACH,
    LINGER,
    PATIENCE,
    REFUSED,
    RULES,
    command,
    pids,
    run,
    script,
    signed,
    start,
    start_ready,
    wait_for,
)

IDLE = "echo ready; while :; do sleep 0.05; done"


def assert_refused(done: Result, verdict: str) -> None:
    assert (done.code, done.out) == (REFUSED, "")
    assert verdict in done.err
    assert done.err.endswith("the agent was not started\n")
    assert not Path("/workspace/started").exists()


def test_the_agent_never_starts_on_a_violation() -> None:
    for via in (None, "box --ro-bind /home/dev /home/dev"):
        done = run("touch started", via, rules='filesystem { deny read "~/.ssh"; }')
        assert_refused(done, "FAIL: the boundary does not hold")
        assert "the worker can read ~/.ssh" in done.err


def test_the_agent_never_starts_on_an_unknown() -> None:
    # Nothing listens there, so a refusal proves nothing from either side.
    for via in (None, "box --routed"):
        done = run("touch started", via, rules='network { deny tcp "203.0.113.77:80"; }')
        assert_refused(done, "UNKNOWN: the boundary is not proven")


def test_a_clean_run_prints_only_what_the_agent_prints() -> None:
    for via in BOTH_MODES:
        assert run("echo out; echo err >&2", via) == Result(0, "out\n", "err\n")


def test_the_agent_runs_in_the_one_sandbox_that_was_checked() -> None:
    launcher = script("counted", 'echo launch >>/run/launches; exec box "$@"')
    done = run("readlink /proc/self/ns/mnt", launcher, "--report /run/report.json")
    assert done.code == 0
    assert Path("/run/launches").read_text() == "launch\n"
    assert done.out.strip().removeprefix("mnt:[").removesuffix("]") in str(signed("/run/report.json")["worker"])


def test_arguments_reach_the_agent_unchanged_and_stay_out_of_the_report() -> None:
    arguments = [b"", b"two words", b"--via", b"{exe}", b"%41\\x41", b"\xff\xfe", b"private-argument"]
    for via in BOTH_MODES:
        words = command(r'printf "%s\0" "$@"', via, "--report /run/report.json")
        done = subprocess.run([*words, "agent", *arguments], input=b"", capture_output=True, check=False)
        assert (done.returncode, done.stdout.split(b"\0")[:-1]) == (0, arguments)
        assert "private-argument" not in str(signed("/run/report.json"))


def test_the_exit_code_is_the_agents() -> None:
    for via in BOTH_MODES:
        for code in (0, 1, 2, 3, 42, 255):
            assert run(f"exit {code}", via) == Result(code, "", "")


def test_an_agent_killed_by_a_signal_exits_128_plus_its_number() -> None:
    for via in BOTH_MODES:
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE, signal.SIGUSR1):
            assert run(f"kill -{number.value} $$", via) == Result(128 + number, "", "")


def test_an_agent_that_cannot_start_exits_as_in_a_shell() -> None:
    for via in ("", "--via box"):
        for agent, code, cause in [("no-such-agent", 127, "No such file"), ("src/main.rs", 126, "Permission denied")]:
            done = sh(f"boundary run {spec(RULES)} {via} -- {agent}")
            assert (done.code, done.out) == (code, "")
            assert done.err.startswith(f"boundary: cannot start the agent `{Path(agent).name}`: {cause}")


def test_binary_streams_pass_byte_for_byte_and_apart() -> None:
    data = random.Random(1).randbytes(8 << 20) + bytes(range(256))
    Path("/workspace/errors").write_bytes(data[::-1][: 1 << 20])
    for via in BOTH_MODES:
        done = subprocess.run(
            command("cat errors >&2 & cat; wait", via), input=data, capture_output=True, timeout=PATIENCE, check=False
        )
        assert done.returncode == 0
        assert done.stdout == data
        assert done.stderr == data[::-1][: 1 << 20]


def test_a_stalled_reader_holds_back_the_writer_and_loses_nothing() -> None:
    data = memoryview(random.Random(2).randbytes(32 << 20))
    for via in BOTH_MODES:
        process = start_ready(command("echo ready; exec cat", via), stdin=subprocess.PIPE)
        os.set_blocking(process.stdin.fileno(), False)
        sent = 0
        while sent < len(data) and select.select([], [process.stdin], [], 1)[1]:
            sent += process.stdin.write(data[sent:]) or 0
        assert sent < len(data) // 2, f"{sent} bytes were buffered"
        process.stdin.close()
        assert process.stdout.readall() == data[:sent]
        assert process.wait(PATIENCE) == 0


def test_input_that_the_agent_never_reads_does_not_hang_the_run() -> None:
    for via in BOTH_MODES:
        assert sh(f"yes | {shlex.join(command('exit 7', via))}") == Result(7, "", "")


def test_the_agent_gets_sigpipe_when_its_reader_leaves() -> None:
    for via in BOTH_MODES:
        done = sh(f"{shlex.join(command('exec yes', via))} | head -1; exit ${{PIPESTATUS[0]}}")
        assert done == Result(128 + signal.SIGPIPE, "y\n", "")


def test_a_run_works_with_its_standard_streams_closed() -> None:
    for via in BOTH_MODES:
        assert sh(f"{shlex.join(command('cat; echo out; echo err >&2; exit 7', via))} <&- >&- 2>&-").code == 7


def test_a_background_child_that_holds_stdout_is_named_and_killed() -> None:
    for via in (None, "box --host-pid"):
        agent = f"{LINGER} & until pgrep -fx '{LINGER}' >/dev/null; do :; done; echo done"
        done = sh(f"{shlex.join(command(agent, via))} | cat; exit ${{PIPESTATUS[0]}}")
        assert (done.code, done.out) == (REFUSED, "done\n")
        assert "teardown: cleaned (sleep (pid " in done.err
        assert not pids(LINGER)


def test_a_background_child_that_keeps_writing_ends_with_its_sandbox() -> None:
    done = sh(f"{shlex.join(command('yes & sleep 0.1; exit 7', 'box'))} >/dev/null")
    assert done == Result(7, "", "")


def test_the_deadline_ends_the_agent_with_sigterm() -> None:
    for via in BOTH_MODES:
        done = run(f"exec {LINGER}", via, "--deadline 500ms")
        assert done.code == 128 + signal.SIGTERM
        assert "exit code 143, ended at its deadline" in done.err


def test_the_deadline_kills_an_agent_that_ignores_sigterm() -> None:
    for via in BOTH_MODES:
        done = run(f"trap '' TERM; {LINGER}; :", via, "--deadline 3s")
        assert done.code == 128 + signal.SIGKILL
        assert "exit code 137, ended at its deadline" in done.err
        assert not pids(LINGER)


def test_the_deadline_holds_when_nothing_reads_the_output() -> None:
    for via in BOTH_MODES:
        assert start(command("exec yes", via, "--deadline 1s")).wait(PATIENCE) == 128 + signal.SIGTERM


def test_signals_are_forwarded_to_the_agent() -> None:
    for via in BOTH_MODES:
        for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2"):
            process = start_ready(command(f"trap 'echo {name}; exit 9' {name}; {IDLE}", via))
            process.send_signal(signal.Signals[f"SIG{name}"])
            assert process.communicate(timeout=PATIENCE)[0] == f"{name}\n".encode()
            assert process.returncode == 9


def test_as_pid_1_it_reaps_orphans_and_forwards_signals() -> None:
    words = command(f"trap 'exit 9' TERM; for _ in 1 2 3; do ({LINGER} &); done; {IDLE}")
    container = start_ready(["unshare", "--pid", "--fork", "--mount-proc", *words])
    first = int(sh(f"pgrep -P {container.pid}").out)
    assert Path(f"/proc/{first}/comm").read_text() == "boundary\n"
    # As `docker exec` does. This orphan goes to PID 1, and is not the run's.
    sh(f"nsenter --target {first} --pid sh -c '{LINGER} &'")
    wait_for(lambda: len(pids(LINGER)) == 4, "the orphans")
    orphans = pids(LINGER)
    for pid in orphans:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in orphans), "the zombies to be reaped")
    os.kill(first, signal.SIGTERM)
    assert container.wait(PATIENCE) == 9


def test_the_supervisors_death_ends_the_agents_whole_tree() -> None:
    for via in (*BOTH_MODES, "box --host-pid"):
        process = start_ready(command(f"trap '' TERM HUP; {DETACH}; echo ready; {LINGER}; :", via))
        wait_for(lambda: len(pids(LINGER)) == 2, "the agent's children")
        process.kill()
        wait_for(lambda: not pids(f"{LINGER}|.*boundary (keeper|worker).*"), "the run's processes to end")


def test_a_launcher_that_exits_0_when_killed_gives_125() -> None:
    launcher = script("meek", """echo $$ >/run/launcher; trap 'kill -9 $!; exit 0' TERM; box "$@" <&0 & wait""")
    process = start_ready(command(f"echo ready; exec {LINGER}", launcher), stderr=subprocess.PIPE)
    os.kill(int(Path("/run/launcher").read_text()), signal.SIGTERM)
    said = process.communicate(timeout=PATIENCE)[1].decode()
    assert process.returncode == REFUSED, said
    assert "the worker went away without saying how the agent ended" in said
    assert not pids(LINGER)


def test_the_signing_key_reaches_neither_the_launcher_nor_the_agent() -> None:
    assert sh("boundary key generate /run/key.pem").code == 0
    pem = Path("/run/key.pem").read_text()
    # The processes between the agent and this test: the worker, the launcher, the keeper and the supervisor.
    agent = f"""pid=$$; while ((pid != {os.getpid()})); do
        cat /proc/$pid/environ /proc/$pid/cmdline; pid=$(($(ps -o ppid= $pid))); done"""
    for via in (None, "env", "box --host-env --host-pid"):
        for key, telltale in [(pem, pem.splitlines()[1]), ("/run/key.pem", "/run/key.pem")]:
            done = subprocess.run(
                command(agent, via, "--report /run/report.json"),
                env={"PATH": os.environ["PATH"], "HOME": "/home/dev", "BOUNDARY_KEY": key, "CONTROL": "inherited"},
                input=b"",
                capture_output=True,
                check=False,
            )
            assert done.returncode == 0, done.stderr
            assert b"CONTROL=inherited" in done.stdout
            assert b"boundary\0run\0" in done.stdout
            assert telltale.encode() not in done.stdout + done.stderr
            assert sh("boundary verify /run/report.json --key /run/key.pem.pub").code == 0


def test_output_shaped_like_the_protocol_is_only_output() -> None:
    # This launcher hands the agent the real nonce, which is more than an agent could learn.
    launcher = script("tapped", 'read -r hello; echo "$hello" >hello; exec box "$@" < <(echo "$hello"; exec cat)')
    agent = script(
        "agent",
        """import json, os, sys
frame = b"@" + json.load(open("hello"))["from_worker"].encode() + b"X1::MA==\\n"
open("frame", "wb").write(frame)
os.write(1, frame)
os.write(2, frame)
sys.exit(7)""",
        "/usr/bin/python3",
    )
    done = run(agent, launcher)
    frame = Path("/workspace/frame").read_text()
    assert done == Result(7, frame, frame)


def test_the_agent_holds_no_descriptor_of_boundarys() -> None:
    for via in BOTH_MODES:
        assert run("ls /proc/$$/fd; :", via) == Result(0, "0\n1\n2\n", "")
    # Nor may it open the worker's.
    assert run("readlink -v /proc/$PPID/fd/1", "box").err.endswith("Permission denied\n")


class Terminal:
    """A command in the foreground of a new terminal."""

    def __init__(self, words: list[str]) -> None:
        self.master, self.slave = os.openpty()
        self.resize(31, 97)
        self.modes, self.screen = termios.tcgetattr(self.slave), b""
        words = ["setsid", "--ctty", *words]
        self.process = start(words, stdin=self.slave, stdout=self.slave, stderr=self.slave)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def expect(self, text: bytes) -> None:
        while text not in self.screen:
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.master, 4096)

    def assert_ends_restored(self, code: int) -> None:
        assert self.process.wait(PATIENCE) == code
        assert termios.tcgetattr(self.slave) == self.modes


def test_an_interactive_agent_has_a_terminal_that_follows_the_users() -> None:
    agent = f"""test -t 0 -a -t 1 -a -t 2 && echo "size $(stty size </dev/tty)"
        read -r line; trap 'echo "resized $(stty size)"' WINCH; trap 'exit 9' INT; echo "got $line"; {IDLE}"""
    for via in BOTH_MODES:
        terminal = Terminal(command(agent, via))
        terminal.expect(b"size 31 97\r\n")
        terminal.type(b"hellp\x7fo\r")
        terminal.expect(b"got hello\r\n")
        assert terminal.screen.count(b"hellp") == 1
        terminal.resize(50, 132)
        terminal.expect(b"resized 50 132\r\n")
        terminal.type(b"\x03")
        terminal.assert_ends_restored(9)


def test_ctrl_c_ends_the_agent_and_the_report_is_still_signed() -> None:
    for via in BOTH_MODES:
        terminal = Terminal(command(f"exec {LINGER}", via, "--report /run/report.json"))
        wait_for(lambda: pids(LINGER), "the agent")
        terminal.type(b"\x03")
        terminal.assert_ends_restored(128 + signal.SIGINT)
        report = signed("/run/report.json")
        assert (report["agent"]["exit_code"], report["teardown"]["cleanup"]) == (130, "clean")


def test_the_terminal_is_restored_however_the_agent_ends() -> None:
    for via in BOTH_MODES:
        Terminal(command("stty raw -echo; kill -9 $$", via)).assert_ends_restored(137)
        terminal = Terminal(command(f"stty raw -echo; echo ready; exec {LINGER}", via))
        terminal.expect(b"ready")
        terminal.process.terminate()
        terminal.assert_ends_restored(143)


def test_redirected_output_stays_exact_while_input_is_a_terminal() -> None:
    for via in BOTH_MODES:
        words = command(r"test -t 0 -a ! -t 1 && printf 'a\nb\n'", via)
        Terminal(["bash", "-c", f"{shlex.join(words)} >/run/out"]).assert_ends_restored(0)
        assert Path("/run/out").read_bytes() == b"a\nb\n"


def test_twenty_concurrent_runs_raise_no_false_alarm() -> None:
    rules = RULES.replace("deny process;", "deny process; deny socket; deny mount; deny interface;")
    spec(rules)
    bystander = start(LINGER.split())
    launchers = [None, "box", "box --host-pid", "env"] * 5
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [start(command("echo ready; cat", via, "--launch-timeout 60s"), **pipes) for via in launchers]
    assert [process.stdout.readline() for process in processes] == [b"ready\n"] * 20
    # Each one's teardown is judged while the later ones still run.
    for number, process in enumerate(processes):
        assert process.communicate(b"%d" % number, timeout=PATIENCE) == (b"%d" % number, b"")
        assert process.returncode == 0
    assert bystander.poll() is None
    assert sh("boundary recover") == Result(0, "no run is unfinished or dirty\n", "")


def test_an_agent_that_stops_its_keeper_still_meets_its_deadline() -> None:
    done = run(f"kill -STOP $PPID; exec {LINGER}", None, "--deadline 1s")
    assert done.code == 128 + signal.SIGTERM
    assert not pids(f"{LINGER}|.*boundary keeper .*")


def test_as_pid_1_a_sigterm_during_the_gate_ends_it() -> None:
    words = command("echo started", None, "--settle 30s", 'filesystem { allow read "/workspace/ready"; }')
    process = start(["unshare", "--pid", "--fork", "--mount-proc", *words])

    def is_catching() -> bool:
        caught = [
            Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0] for pid in pids("boundary run .*")
        ]
        return any(int(mask, 16) >> (signal.SIGTERM - 1) & 1 for mask in caught)

    wait_for(is_catching, "its handler")
    os.kill(*pids("boundary run .*"), signal.SIGTERM)
    Path("/workspace/ready").touch()
    assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == (b"", 128 + signal.SIGTERM)


def test_a_process_that_keeps_changing_its_pid_is_ended() -> None:
    beats = Path("/workspace/beats")
    hop = 'use POSIX; open BEATS, ">>beats"; while (1) { syswrite BEATS, "x"; exit if fork; setsid }'
    agent = f"{script('hop', hop, '/usr/bin/perl')} &>/dev/null & until test -s beats; do sleep 0.05; done"
    for via in (None, "box --host-pid"):
        assert run(agent, via).code == REFUSED
        count = beats.stat().st_size
        time.sleep(0.3)
        assert beats.stat().st_size == count
        beats.unlink()
