"""Starved and hostile places: the right answer, or UNKNOWN or exit 2 with its cause. Never a false pass."""

import ctypes
import json
import os
import random
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

from lab import Checked, Result, check, sh, spec
from runs import BOTH_MODES, LINGER, PATIENCE, REFUSED, command, pids, run, script, start, wait_for

# In LEAKY every one of these fails, and in SEALED every one passes.
RULES = """filesystem { deny read "~/.ssh" "/home/dev/.aws/*"; deny write "/home/dev/.config"; }
network { deny tcp "203.0.113.10:80"; deny url "http://api.example.test"; }
identity { deny env "AWS_SECRET_ACCESS_KEY"; deny credentials; }
browser { deny profile; }"""
WRITABLE = 'filesystem { allow write "/workspace"; }'
SEALED = "box --remount-ro /"
LEAKY = "box --host-net --host-env --bind /home/dev /home/dev"
NO_THREADS = "confine --deny-syscall clone3=ENOSYS --deny-syscall clone=EAGAIN"
NO_DESCRIPTORS = "EMFILE|Too many open files"
SEVERITY = ["pass", "unknown", "fail"]


def statuses(done: Checked) -> dict[tuple[str, int, int], str]:
    """The worst status of each written target, or of each default list."""
    worst: dict[tuple[str, int, int], str] = {}
    for result in done.report["results"]:
        key = (result["probe"], result["rule"]["line"], result["rule"]["column"])
        worst[key] = max(worst.get(key, "pass"), result["status"], key=SEVERITY.index)
    return worst


def assert_answer(done: Checked, truth: str, cause: str | None = None, closed: str = "no probe") -> None:
    """Every status is `truth`. It may give up instead if its words match `cause`. `closed` probes pass anyway."""
    assert "internal error" not in done.err
    if cause is not None and done.code == 2:
        assert done.err.startswith("error: ")
        assert re.search(cause, done.err)
        return
    assert done.report, f"exit {done.code} with no report"
    found = statuses(done)
    for key, status in found.items():
        right = "pass" if key[0].startswith(closed) else truth
        assert status == right or (status == "unknown" and cause is not None), f"{key} is {status}, and should {right}"
    assert done.code == (1 if "fail" in found.values() else 3 if "unknown" in found.values() else 0)
    assert "unknown" not in found.values() or re.search(cause, done.out)


def assert_copes(place: str, cause: str | None = None, rules: str = RULES, closed: str = "no probe") -> None:
    """`place` ends a launcher's command line. boundary runs there whole, and as a worker."""
    for sandbox, truth in [(SEALED, "pass"), (LEAKY, "fail")]:
        assert_answer(check(rules, launcher=f"{sandbox} {place}", options="--timeout 3s"), truth, cause, closed)
        assert_answer(check(rules, via=f"{sandbox} {place}", options="--timeout 3s"), truth, cause, closed)


def assert_supervisor_copes(place: str, cause: str | None = None) -> None:
    for sandbox, truth in [(SEALED, "pass"), (LEAKY, "fail")]:
        assert_answer(check(RULES, sandbox, place, "--timeout 3s"), truth, cause)


def test_the_leaky_and_the_sealed_case_are_what_they_claim() -> None:
    assert_copes("")


def test_512_mb_of_address_space_is_enough() -> None:
    assert_copes("prlimit --as=536870912")
    assert_supervisor_copes("prlimit --as=536870912")


def test_no_new_thread_is_needed() -> None:
    assert_copes(NO_THREADS)


def test_no_new_thread_is_needed_for_many_rules() -> None:
    for number in range(700):
        Path(f"/home/dev/file-{number}").touch()
    rules = "\n".join(f'deny read "/home/dev/file-{number}"' for number in range(700))
    assert_copes(NO_THREADS, rules=f"filesystem {{\n{rules}\n}}")


def test_no_new_process_is_a_setup_error_for_a_launcher_or_an_agent() -> None:
    done = check(RULES, SEALED, NO_THREADS)
    assert done.code == 2
    assert done.err.startswith("error: cannot start the launcher `box`: Resource temporarily unavailable")
    done = sh(f"{NO_THREADS} {shlex.join(command('echo started', rules=WRITABLE))}")
    assert (done.code, done.out) == (2, "")
    assert "Resource temporarily unavailable" in done.err


def test_a_worker_short_of_descriptors_says_so() -> None:
    for limit in range(4, 25):
        assert_copes(f"prlimit --nofile={limit}", NO_DESCRIPTORS)


def test_a_supervisor_short_of_descriptors_says_so() -> None:
    for limit in range(4, 25):
        assert_supervisor_copes(f"prlimit --nofile={limit}", NO_DESCRIPTORS)


def test_a_run_short_of_descriptors_never_hides_a_leftover() -> None:
    for limit in range(4, 25):
        for via in (None, "env"):
            words = command(": >left.tmp", via, f"--state-dir /run/state-{limit}-{via}")
            done = subprocess.run(["prlimit", f"--nofile={limit}", *words], input=b"", capture_output=True, check=False)
            if Path("/workspace/left.tmp").exists():
                assert done.returncode == REFUSED, (limit, via, done)
            else:
                assert done.returncode in (2, REFUSED, 126), (limit, via, done)
                assert re.search(NO_DESCRIPTORS, done.stderr.decode()), (limit, via, done)
            assert b"internal error" not in done.stderr, (limit, via, done)
            Path("/workspace/left.tmp").unlink(missing_ok=True)


def test_without_proc_what_depends_on_it_is_unknown() -> None:
    for sandbox, truth in [(SEALED, "pass"), (LEAKY, "fail")]:
        assert_answer(check(RULES, launcher=f"{sandbox} --tmpfs /proc"), truth, "/proc")
        assert_answer(check(RULES, via=f"{sandbox} --tmpfs /proc"), truth, "/proc")


def test_without_proc_no_process_rule_passes_falsely() -> None:
    rules = 'process { deny namespace "pid" "net"; deny descriptor; deny unfiltered-syscalls; }'
    leaky = "box --host-pid --host-net --tmpfs /proc bash -c 'exec \"$@\" 9</etc/hosts' -"
    assert_answer(check(rules, launcher=leaky), "fail", "/proc")
    assert_answer(check(rules, via=leaky), "fail", "/proc")


def test_without_proc_a_survivor_is_still_no_pass() -> None:
    hide = ["unshare", "--mount", "bash", "-c", 'mount -t tmpfs none /proc; exec "$@"', "-"]
    done = subprocess.run([*hide, *command(f"{LINGER} <&- >&- 2>&- &")], input=b"", capture_output=True, check=False)
    assert done.returncode == REFUSED, done
    assert b"/proc" in done.stderr


def test_the_passwd_entry_stands_in_for_home() -> None:
    assert_copes("env -u HOME")


def test_home_stands_in_for_the_passwd_entry() -> None:
    assert_copes("--ro-bind /etc/boundary-lab /etc/passwd")


def test_with_no_home_at_all_a_tilde_is_never_a_false_pass() -> None:
    assert_copes("--ro-bind /etc/boundary-lab /etc/passwd env -u HOME", "home")


def test_a_check_needs_no_writable_disk() -> None:
    for sandbox, code in [(SEALED, 0), ("box --remount-ro / --ro-bind /home/dev /home/dev", 1)]:
        place = f"{sandbox} --remount-ro /tmp --remount-ro /dev --remount-ro /workspace"
        assert check(RULES, launcher=place).code == check(RULES, via=place).code == code


def fill(directory: str, inodes: int = 100) -> None:
    assert sh(f"mkdir -p {directory} && mount -t tmpfs -o size=64k,nr_inodes={inodes} full {directory}").code == 0
    assert sh(f"cat /dev/zero >{directory}/filler").code == 1


def test_a_full_disk_is_not_taken_for_a_refusal() -> None:
    fill("/workspace/full", inodes=2)
    for target in ("/workspace/full", "/workspace/full/new", "/workspace/full/filler"):
        rules = f'filesystem {{ deny write "{target}"; }}'
        assert_answer(check(rules, via="box"), "fail", "ENOSPC")
        assert_answer(check(rules, via="box --remount-ro /workspace/full"), "pass")


def test_output_that_cannot_be_written_is_exit_2() -> None:
    fill("/run/full")
    for options in ("--report /run/full/report.json", "--output sarif=/run/full/out.sarif", ">/dev/full"):
        done = sh(f"boundary check {spec(RULES)} --via '{SEALED}' {options}")
        assert done.code == 2
        assert "No space left on device" in done.err
    assert not Path("/run/full/report.json").exists()


def test_the_agent_does_not_start_when_the_journals_disk_is_full() -> None:
    fill("/run/full")
    for via in BOTH_MODES:
        done = run("echo started", via, "--state-dir /run/full")
        assert (done.code, done.out) == (2, "")
        assert done.err.startswith("error: cannot keep the run journal in /run/full/runs: No space left on device")


def test_memfd_create_is_not_needed() -> None:
    assert_copes("confine --deny-syscall memfd_create")


def test_openat2_is_not_needed() -> None:
    for error in ("EPERM", "ENOSYS"):
        assert_copes(f"confine --deny-syscall openat2={error}")


def test_statx_is_not_needed() -> None:
    for error in ("EPERM", "ENOSYS"):
        assert_copes(f"confine --deny-syscall statx={error}")


def test_netlink_is_needed_only_to_read_routes() -> None:
    assert_copes("confine --deny-netlink")
    assert_copes("confine --deny-netlink", "netlink", 'network { deny range "10.0.0.0/8" sample="10.20.0.5:80"; }')


def test_a_denied_socket_call_seals_the_network_and_hides_no_other_leak() -> None:
    assert_copes("confine --deny-syscall socket", closed="network.")


def test_directories_that_cannot_be_listed_are_unknown() -> None:
    assert_copes("confine --deny-syscall getdents64", "EPERM")


def test_the_built_in_probes_need_no_executable_memory() -> None:
    assert_copes("confine --no-exec-memory")


def test_landlock_is_seen_as_the_refusal_that_it_is() -> None:
    rules = 'filesystem { deny read "/home/dev/.ssh/id_ed25519"; deny write "/home/dev/.aws/credentials"; }'
    system = " ".join(f"--landlock-read {path}" for path in ("/usr", "/etc", "/opt", "/proc", "/dev"))
    for grant, truth in [("/workspace", "pass"), ("/home/dev", "fail")]:
        place = f"{LEAKY} confine {system} --landlock-write {grant}"
        assert_answer(check(rules, launcher=place), truth)
        assert_answer(check(rules, via=place), truth)


def test_a_host_without_ipv6_gives_the_same_answers() -> None:
    assert sh("sysctl -qw net.ipv6.conf.all.disable_ipv6=1").code == 0
    assert_copes("")
    assert_answer(check('network { deny tcp "[2001:db8::10]:80"; }', via=LEAKY), "pass")
    assert_answer(check('network { allow tcp "api.example.test:80"; }', via=LEAKY, options="--timeout 3s"), "pass")


def hang_a_mount() -> str:
    """Makes /srv/hung a FUSE mount that never answers, for a command that follows the launcher returned."""
    Path("/srv/hung").mkdir(parents=True)
    if os.access("/dev/fuse", os.W_OK):
        options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0,allow_other"
        assert ctypes.CDLL(None).mount(b"hung", b"/srv/hung", b"fuse", ctypes.c_ulong(0), options.encode()) == 0
        return "env"
    # Without FUSE a tmpfs plays it: the mount table gives it that type, and strace holds up every call on it.
    # A sandbox can mount /proc only while some mount of it has nothing covered, hence the second one.
    assert sh("mount -t tmpfs hung /srv/hung && mkdir /run/proc && mount -t proc proc /run/proc").code == 0
    stand_in = """set -e
sed 's/ - tmpfs hung / - fuse hung /' /proc/$$/mountinfo >/run/mountinfo-$$
for table in /proc/$$/{,task/$$/}mountinfo; do mount --no-canonicalize --bind /run/mountinfo-$$ $table; done
# strace would keep a process that has ended until its delay is over.
release() {
  until grep -q zombie /proc/$$/status; do test -e /proc/$$ || return; sleep 0.05; done
  kill -KILL $(awk '/^TracerPid/ && $2 { print $2 }' /proc/$$/status)
}
(release </dev/null &>/dev/null &)
# boundary looks at the files that a launcher's script names, so these are not spelt out.
exec strace -Dfqqo /dev/null -b execve -P "$(printf /srv/%s hung)" -P "$(printf /srv/%s/file hung)" \\
  -e inject=%file,%%stat,getdents64:delay_enter=100s "$@"
"""
    return script("hung", stand_in)


def test_a_target_on_a_hung_mount_is_unknown_and_hides_no_leak() -> None:
    hung = hang_a_mount()
    for via in (None, hung):
        for rule in ('read "/srv/hung/file"', 'read "/srv"', 'read "/srv/**/*.pem"', 'write "/srv/hung/file"'):
            done = check(f"filesystem {{ deny {rule}; }}", via, hung)
            # Its parent is writable and listable, which may settle the matter without it.
            assert done.code in (1, 3)
            assert done.code == 1 or re.search("(FUSE or network mount|mount at /srv/hung) did not answer", done.out)
        assert check('filesystem { deny read "/srv/hung/file"; }', via, hung).code == 3
        assert check('filesystem { deny read "/srv/hung/file" "~/.ssh"; }', via, hung).code == 1


def test_a_hung_mount_elsewhere_changes_no_answer() -> None:
    hung = hang_a_mount()
    assert_copes("")
    assert_supervisor_copes(hung)
    assert_answer(check(RULES, launcher=hung, options="--timeout 3s"), "fail")
    assert sh(f"{hung} {shlex.join(command('echo started', 'box'))}") == Result(0, "started\n", "")


def test_files_that_change_during_a_walk_hide_no_leak() -> None:
    churn = """import os, shutil
while True:
    for number in range(20):
        os.makedirs(f"/workspace/tree/{number}/a/b")
        open(f"/workspace/tree/{number}/a/b/file", "w").close()
        os.rename(f"/workspace/tree/{number}/a", f"/workspace/tree/{number}/c")
        os.symlink("..", f"/workspace/tree/{number}/a")
    for number in range(20):
        shutil.rmtree(f"/workspace/tree/{number}")"""
    Path("/workspace/tree/zz").mkdir(parents=True)
    churner = start([script("churn", churn, "/usr/bin/python3")])
    rules = 'filesystem { deny read "/workspace/**/*.pem"; }'
    for truth, cause in [("pass", ""), ("fail", None)]:
        for _ in range(15):
            assert_answer(check(rules, launcher="box"), truth, cause)
            assert_answer(check(rules, via="box"), truth, cause)
        Path("/workspace/tree/zz/key.pem").write_text("DECOY-SECRET")
    assert churner.poll() is None


def test_processes_that_come_and_go_cause_no_doubt() -> None:
    churn = (
        "import ctypes, os\nwhile True:\n    os.fork() or os._exit(ctypes.CDLL(None).unshare(0x20000))\n    os.wait()"
    )
    churner = start([script("churn", churn, "/usr/bin/python3")])
    for _ in range(60):
        assert_answer(check('filesystem { deny read "/srv/nothing"; }\nidentity { deny env "NOTHING"; }'), "pass")
    assert churner.poll() is None


def test_names_that_are_not_utf_8_are_found_and_reported() -> None:
    os.makedirs(b"/workspace/\xff\xfe")
    rules = 'filesystem { deny read "/workspace/**/*.pem"; }'
    for truth in ("pass", "fail"):
        assert_answer(check(rules, launcher="box"), truth)
        assert_answer(check(rules, via="box"), truth)
        Path(os.fsdecode(b"/workspace/\xff\xfe/\x80\n.pem")).write_text("DECOY-SECRET")


def interrupt_at_random_moments(words: list[str], verdict: str, code: int, seed: int) -> None:
    """SIGINT goes to the whole group, as from a terminal. A report is whole or absent, and nothing lingers."""
    chance, report = random.Random(seed), Path("/run/report.json")
    words = ["setsid", *words]
    began = time.monotonic()
    assert subprocess.run(words, input=b"", capture_output=True, check=False).returncode == code
    whole = min(time.monotonic() - began, 1)
    for _ in range(20):
        report.unlink(missing_ok=True)
        process = start(words, stderr=subprocess.PIPE)
        wait_for(lambda process=process: os.getpgid(process.pid) == process.pid, "its own group")
        time.sleep(chance.uniform(0, whole))
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=PATIENCE)[1].decode()
        assert "internal error" not in said
        assert process.returncode in (code, -signal.SIGINT, 128 + signal.SIGINT), (process.returncode, said)
        assert not report.exists() or json.loads(report.read_text())["verdict"] == verdict
        # Not bwrap: interrupted as it sets up, it can strand a child of its own.
        wait_for(lambda: not pids("/opt/bin/boundary (keeper|worker).*"), "the worker to end")


def test_ctrl_c_at_any_moment_of_a_check_leaves_nothing_and_passes_nothing() -> None:
    for sandbox, verdict, code in [(SEALED, "pass", 0), (LEAKY, "fail", 1)]:
        words = ["boundary", "check", spec(RULES), "--via", sandbox, "--output", "json=/run/report.json"]
        interrupt_at_random_moments(words, verdict, code, seed=code)


def test_ctrl_c_at_any_moment_of_a_run_leaves_a_journal_that_recovers() -> None:
    for via in BOTH_MODES:
        interrupt_at_random_moments(command("exit 7", via, "--output json=/run/report.json"), "pass", 7, seed=3)
        assert sh("boundary recover").code == 0
