"""Sandboxes that are running already or far away: `--send-worker`, channels that carry only text, and ssh."""

import os
import subprocess
from pathlib import Path

from lab import Checked, check, sh, spec
from runs import PATIENCE, pids, run, script, start, wait_for
from test_sandboxes import CONTAINER, ROOT, set_up_podman

HIDDEN = 'filesystem { deny read "~/.ssh"; }'
SEND = "--send-worker --launch-timeout 40s"
# It has no copy of boundary, and its /tmp is the host's /run/tmp.
BARE = "box --tmpfs /opt --bind /run/tmp /tmp"

# Carries what a platform for text would: short, whole lines of printable ASCII. It adds a carriage return to output.
TEXT_ONLY = """import os, re, subprocess, sys, threading
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def carry(source, sink, ending):
    for line in source:
        if not re.fullmatch(rb"[ -~]{0,4095}\\n", line):
            print("not text:", line[:80], file=sys.stderr, flush=True)
            os._exit(9)
        sink.write(line[:-1] + ending)
        sink.flush()
    sink.close()
threading.Thread(target=carry, args=(sys.stdin.buffer, child.stdin, b"\\n"), daemon=True).start()
carry(child.stdout, sys.stdout.buffer, b"\\r\\n")
os._exit(child.wait())"""

Path("/run/tmp").mkdir(exist_ok=True)


def send(via: str, rules: str = HIDDEN) -> Checked:
    done = check(rules, via, options=SEND)
    assert not os.listdir("/run/tmp")
    return done


def assert_refused(done: Checked, message: str) -> None:
    assert (done.code, done.out) == (2, "")
    assert message in done.err.partition("\nits last words:")[0]


def only_tools(shell: str, *names: str) -> str:
    """Options for `box` that leave this shell and these tools on PATH, and no others."""
    Path("/run/tools").mkdir()
    Path("/run/tools/sh").symlink_to(f"/usr/bin/{shell}")
    for name in names:
        Path("/run/tools", name).symlink_to(f"/usr/bin/{name}")
    return "--ro-bind /run/tools /tools --setenv PATH /tools"


def ssh(flags: str = "") -> str:
    """A launcher for a real server in the made-up internet, whose sessions have no ~/.aws."""
    if not Path("/run/ssh-key").exists():
        keys = "ssh-keygen -qt ed25519 -N '' -f /run/ssh-key && dropbearkey -t ed25519 -f /run/host-key"
        assert sh(f"{keys} && cp /run/ssh-key.pub ~/.ssh/authorized_keys && echo /bin/sh >/etc/shells").code == 0
        hide = "mount -t tmpfs none /home/dev/.aws && mount --bind /run/tmp /tmp"
        # With CAP_SYS_ADMIN, a session could undo the mask.
        serve = "exec setpriv --bounding-set -sys_admin --inh-caps -sys_admin"
        serve += " dropbear -F -r /run/host-key -p 203.0.113.10:22 -P /run/dropbear.pid"
        start(["in-world", "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", f"{hide} && {serve}"])
        wait_for(lambda: sh("in-world ss -Htl sport = 22").out, "the server")
    options = "-F none -i /run/ssh-key -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    return f"ssh {options} -o LogLevel=error {flags} 203.0.113.10"


def test_a_worker_that_was_sent_judges_a_sealed_sandbox_and_adds_no_finding() -> None:
    assert_refused(check(HIDDEN, BARE), "--send-worker copies it in")
    done = send(BARE, HIDDEN + "\nprocess { deny descriptor; }")
    assert (done.code, done.report["results"][0]["basis"]) == (0, "witnessed")


def test_a_leaked_descriptor_survives_the_sending() -> None:
    done = send(script("leaker", f'exec {BARE} "$@" 3</home/dev/.ssh'), "process { deny descriptor; }")
    assert (done.code, "/home/dev/.ssh" in done.out) == (1, True)


def test_it_is_sent_over_ssh() -> None:
    done = send(ssh(), 'filesystem { deny read "~/.aws/credentials" "~/.ssh/id_ed25519"; }')
    found = {result["target"]: result["status"] for result in done.report["results"]}
    assert found == {"~/.aws/credentials": "pass", "~/.ssh/id_ed25519": "fail"}


def test_it_is_sent_into_a_running_container() -> None:
    set_up_podman()
    container = CONTAINER.replace("-v /opt:/opt:ro", "")
    assert sh(f"podman run -d --name up {container} --network none --rootfs {ROOT} sleep 4242").code == 0
    assert check(HIDDEN, "podman exec -i up", options="--launch-timeout 40s").code == 0
    assert sh("podman exec up find /tmp /dev/shm -type f").out == ""
    assert_refused(send("podman exec up"), "add -i")


def test_busybox_takes_it_as_text_and_runs_an_agent() -> None:
    # Its shell has the other tools built in.
    tools = only_tools("busybox", "echo")
    via = f"{script('text-only', TEXT_ONLY, '/usr/bin/python3 -IS')} {BARE} {tools}"
    done = sh(f"boundary run {spec(HIDDEN)} --via '{via}' {SEND} -- echo sent")
    assert (done.code, done.out) == (0, "sent\n")


def test_a_shell_with_only_chmod_and_rm_takes_it() -> None:
    tools = only_tools("dash", "chmod", "rm")
    assert send(f"{BARE} {tools}").code == 0


def test_nothing_is_left_if_the_copy_is_killed_half_way() -> None:
    stalling = script("stalling", f'sed -u "500 {{ e sleep 4242\n}}" | {BARE} "$@"')
    process = start(["boundary", "check", spec(HIDDEN), "--via", stalling, *SEND.split()], stderr=subprocess.DEVNULL)
    wait_for(lambda: pids("sleep 4242") and pids("base64 -d"), "the copy to stall")
    for pid in pids("sh") + pids("/bin/bash /opt/stalling sh"):
        os.kill(pid, 9)
    assert process.wait(PATIENCE) == 2
    assert not os.listdir("/run/tmp")


def test_each_obstacle_has_its_own_message() -> None:
    read_only = "--remount-ro /dev --remount-ro / --ro-bind /workspace /workspace"
    assert_refused(send(f"{BARE} setarch i686"), "the sandbox is Linux i686, and this binary is for Linux x86_64")
    assert_refused(send(f"{BARE} --setenv PATH /nowhere"), "the sandbox has no `sh`")
    assert_refused(send(f"{BARE} {only_tools('dash', 'rm')}"), "the sandbox lacks chmod")
    assert_refused(send(f"{BARE} --tmpfs /proc"), "the sandbox lacks /proc")
    assert_refused(send(f"box --ro-bind /run/tmp /tmp {read_only}"), "no place to write the worker to")
    assert_refused(send("box --size 100000 --tmpfs /tmp"), "could not be written to /tmp")
    assert sh("mount -t tmpfs -o noexec none /run/tmp").code == 0
    assert_refused(send(f"{BARE} {read_only}"), "every place that the sandbox can write to is noexec (/tmp)")


def test_every_byte_crosses_a_channel_that_carries_only_text() -> None:
    text_only = script("text-only", TEXT_ONLY, "/usr/bin/python3 -IS")
    rules = spec(HIDDEN, "spéc-🙂.kdl")
    Path("/run/bytes").write_bytes(os.urandom(1 << 20))
    done = sh(f"boundary run {rules} --via '{text_only} box' -- tee /dev/stderr </run/bytes >/run/out 2>/run/err")
    assert done.code == 0
    assert Path("/run/bytes").read_bytes() == Path("/run/out").read_bytes() == Path("/run/err").read_bytes()
    assert run("true", f"{text_only} box --ro-bind /home/dev /mnt", rules=HIDDEN).code == 125


def test_sshs_own_flags_are_named() -> None:
    for options in ("", SEND):
        assert_refused(check(HIDDEN, ssh("-n"), options=options), "drop -n")
        assert_refused(check(HIDDEN, f"env A=1 {ssh('-tt')}", options=options), "replace -t or -tt with -T")


def test_an_entry_point_and_a_container_left_up_are_named() -> None:
    script("bin/docker", "echo 'unknown command'; exit 1")
    assert_refused(check(HIDDEN, "docker run -i image"), "If the image has an ENTRYPOINT")
    assert "ENTRYPOINT" not in check(HIDDEN, "docker run -i --entrypoint= image").err
    assert "ENTRYPOINT" not in check(HIDDEN, "docker exec -i container").err
    script("bin/docker", "sleep 4242")
    hung = check(HIDDEN, "docker run -i image", options="--launch-timeout 300ms")
    assert_refused(hung, "its container may still be up; look with `docker ps`")
