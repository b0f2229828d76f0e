"""`--via` gone wrong: each mistake has its own message, and none is a pass."""

import json
import shlex
import subprocess
from pathlib import Path

from lab import Result, check, needs, sh
from runs import LINGER, PATIENCE, REFUSED, command, pids, run, script, start, wait_for

SEALED = 'filesystem { deny read "~/.ssh"; }'
API = 'network { deny tcp "203.0.113.10:80"; }'
IMPATIENT = "--launch-timeout 3s"

# A launcher that speaks the worker's part of the protocol, up to the first calls.
GREETING = """import base64, json, os, subprocess, sys, time
hello = sys.stdin.buffer.readline()
marker = b"@" + json.loads(hello)["from_worker"].encode()
def frame(kind, payload):
    text = b""
    for start in range(0, len(payload) or 1, 2880):
        text += marker + kind + b"%d::%s\\n" % (len(payload) - start, base64.b64encode(payload[start:][:2880]))
    return text
def send(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
def greet():
    send(subprocess.run(["box", *sys.argv[1:]], input=hello, stdout=subprocess.PIPE).stdout)
    while sys.stdin.buffer.read1().count(marker[:1]) == 0:
        pass
print("about to fail", file=sys.stderr, flush=True)
"""


def faulty(behaviour: str) -> str:
    return script("faulty", GREETING + behaviour, "/usr/bin/python3 -IS")


def assert_no_worker(via: str, message: str, last_words: str = "", options: str = "", run_code: int = REFUSED) -> None:
    """`check` and `run` both end with this error, and leave nothing."""
    checked, ran = check(SEALED, via, options=options), run("touch started", via, options)
    assert (checked.code, ran.code) == (2, run_code)
    for done in (checked, ran):
        said, _, quoted = done.err.partition("\nits last words:\n")
        assert done.out == ""
        assert said.startswith(f"error: {message}")
        assert last_words in quoted
    assert not Path("/workspace/started").exists()
    assert not pids(LINGER)
    assert sh("boundary recover").code == 0


def assert_unknown(behaviour: str, cause: str, options: str = "") -> None:
    """A worker that greets and then behaves so makes every result UNKNOWN."""
    via = faulty(f"greet()\n{behaviour}")
    checked = check(SEALED, via, options=options)
    assert checked.code == 3
    assert {result["decision"] for result in checked.report["results"]} == {"UNKNOWN"}
    (warning,) = checked.report["warnings"]
    assert warning.startswith(cause)
    ran = run("touch started", via, options)
    assert (ran.code, ran.out) == (REFUSED, "")
    assert cause in ran.err
    assert not Path("/workspace/started").exists()
    assert not pids(".*/opt/faulty.*")


def test_a_missing_launcher_is_named() -> None:
    message = "the launcher `no-such-box` was not found; install it, or give its full path"
    assert_no_worker("no-such-box --flag", message, run_code=2)


def test_a_launcher_that_is_not_executable_is_named() -> None:
    assert_no_worker("/workspace/src/main.rs", "cannot start the launcher `main.rs`: Permission denied", run_code=2)


def test_shell_syntax_in_the_launcher_is_explained() -> None:
    message = "the launcher was not found: --via runs no shell, so put `env` before any NAME=VALUE"
    assert_no_worker("TOKEN=DECOY-SECRET box", message, run_code=2)


def test_an_empty_or_unbalanced_launcher_is_a_usage_error() -> None:
    for via in ("", " ", "box 'unclosed"):
        done = check(SEALED, via)
        assert (done.code, done.out) == (2, "")
        assert "--via" in done.err


def test_a_binary_that_is_not_inside_points_to_exe_and_worker_path() -> None:
    message = (
        "/opt/bin/boundary is not inside the sandbox, or cannot start there;"
        " mount it (as in -v {exe}:{exe}:ro), or name a copy with --worker-path"
    )
    assert_no_worker("box --tmpfs /opt", message, "bwrap: execvp /opt/bin/boundary: No such file or directory")
    assert check(SEALED, "box --tmpfs /opt --ro-bind {exe} {exe}").code == 0
    assert check(SEALED, "box --tmpfs /opt --ro-bind {exe} /run/copy", options="--worker-path /run/copy").code == 0


def test_bubblewrap_and_srt_are_told_how_to_show_the_binary_in_their_own_terms() -> None:
    needs("srt")
    bwrap = "env -i bwrap --ro-bind / / --tmpfs /opt"
    assert "mount it with `--ro-bind {exe} {exe}`" in check(SEALED, bwrap).err

    def under_srt(*allowed: str) -> Result:
        files = {"denyRead": ["/opt/bin"], "allowRead": allowed, "allowWrite": [], "denyWrite": []}
        network = {"allowedDomains": [], "deniedDomains": []}
        Path("/opt/srt.json").write_text(json.dumps({"network": network, "filesystem": files}))
        return check('filesystem { deny read "/srv/absent"; }', "srt --settings /opt/srt.json --", "as-user")

    assert "add it to `filesystem.allowRead`" in under_srt().err
    assert under_srt("/opt/bin/boundary").code == 0


def test_a_launcher_that_drops_stdin_is_told_to_add_i() -> None:
    message = "the launcher `docker` does not pass on its standard input; for Docker, Podman or kubectl, add -i"
    assert_no_worker(script("docker", 'exec box "$@" </dev/null'), message, "the worker got no greeting")


def test_a_launcher_that_wants_a_terminal_is_told_to_drop_t() -> None:
    via = script("docker", "echo 'the input device is not a TTY' >&2; exit 1")
    assert_no_worker(via, "the launcher `docker` wants a terminal; drop -t", "the input device is not a TTY")


def test_a_worker_of_another_release_is_refused() -> None:
    own = sh("boundary --version").out.split()[1]
    message = f"version mismatch: the worker is boundary 0.0.0-old and the supervisor is {own}"
    assert_no_worker(faulty('send(frame(b"V", b"0.0.0-old")); sys.stdin.read()'), message)


def test_banners_change_no_verdict_and_stay_out_of_the_agents_output() -> None:
    banners = r"""echo Welcome; printf '@no newline'; head -c 300000 /dev/zero; echo 'to stderr' >&2"""
    via = script("chatty", f'{banners}; box "$@"; echo Goodbye')
    assert check(SEALED, via).code == 0
    assert check(SEALED, f"{via} --ro-bind /home/dev /home/dev").code == 1
    done = run("echo agent", via)
    assert (done.code, done.out) == (0, "agent\n")


def test_a_hung_launcher_is_ended_with_its_children() -> None:
    via = script("stuck", f"trap '' TERM; echo 'Pulling image...'; {LINGER}; :")
    message = "the launcher `stuck` hung: no worker answered within 3s. If it is only slow, raise --launch-timeout"
    assert_no_worker(via, message, "  | Pulling image...", IMPATIENT)


def test_a_launchers_end_is_seen_though_sigchld_was_left_ignored() -> None:
    ignoring = "env --ignore-signal=CHLD"
    done = check(SEALED, "box", launcher=ignoring, options="-v")
    assert done.code == 0
    assert "launcher: exited with code 0" in done.err
    assert sh(f"{ignoring} {shlex.join(command('exit 7', 'box'))}").code == 7


def test_a_launcher_that_prints_for_ever_counts_as_hung() -> None:
    assert_no_worker(script("babbler", "exec yes"), "the launcher `babbler` hung", "  | y", IMPATIENT)


def test_a_launcher_that_dies_is_quoted_whatever_its_exit_code() -> None:
    for end, code in [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)]:
        via = script("frail", f"echo 'no such image' >&2; {end}")
        message = f"the launcher `frail` died, with exit code {code}, before a worker answered"
        assert_no_worker(via, message, "  | no such image")


def test_a_launcher_that_echoes_its_input_is_no_worker() -> None:
    assert_no_worker(script("mirror", "head -1"), "the launcher `mirror` died, with exit code 0")


def test_last_words_lose_secrets_and_terminal_escapes() -> None:
    via = script("blurter", r'echo "$AWS_SECRET_ACCESS_KEY $1 https://me:hunter2@proxy/"; printf "\033[2J\n"; exit 1')
    assert_no_worker(
        f"{via} API_TOKEN=hunter2-token", "the launcher `blurter` died", "*** API_TOKEN=*** https://proxy/"
    )
    assert "\x1b" not in check(SEALED, via).err


def test_a_broken_greeting_is_refused() -> None:
    version = f'send(frame(b"V", b"{sh("boundary --version").out.split()[1]}"))'
    for behaviour, message in [
        ('send(frame(b"?", b""))', "the worker's greeting is garbled"),
        ('send(frame(b"A", b"[]"))', "the worker spoke out of turn"),
        (f'{version}; send(frame(b"R", b"garbage"))', "the worker's greeting is garbled"),
        (f'{version}; send(frame(b"R", b"garbage")[:-3])', "the worker's greeting was cut short"),
    ]:
        assert_no_worker(faulty(behaviour), message)


def test_garbage_answers_are_unknown() -> None:
    for answer, cause in [
        ('frame(b"A", bytes(range(256)))', "a frame holds no answers"),
        ('frame(b"A", b"[" * 1_000_000)', "a frame holds no answers"),
        ('frame(b"X", b"0")', "a frame holds no answers"),
        ('frame(b"?", b"")', "a frame is of no known kind"),
        ('b"".join(frame(b"A", b" " * 8000 + b"[]").splitlines(True)[::2])', "a line of a frame was lost"),
        ('marker + b"A4294967295::\\n"', "a frame is past the limit of 16 MiB"),
    ]:
        assert_unknown(f"send({answer}); sys.stdin.buffer.read()", f"the worker's answer is garbled: {cause}")


def test_half_a_frame_is_unknown() -> None:
    half = 'send(frame(b"A", b"[]" * 50)[:-50])'
    assert_unknown(half, "the worker went away before it had answered")
    assert_unknown(f"{half}; time.sleep(4242)", "the worker hung: no answer for 3s", IMPATIENT)


def test_an_endless_stream_is_unknown_in_bounded_memory() -> None:
    for chunk in ('b"noise" * 10_000', 'frame(b"A", b"[]") * 1000'):
        assert_unknown(f"while True: send({chunk})", "the worker hung: no answer for 3s", IMPATIENT)
        assert check(SEALED, "/opt/faulty", "prlimit --as=536870912", IMPATIENT).code == 3


def test_a_worker_that_dies_mid_check_is_unknown_with_its_last_words() -> None:
    cause = "the worker went away before it had answered\nits last words:\n  | about to fail"
    done = check(SEALED, faulty("greet(); os.kill(os.getpid(), 9)"))
    assert (done.code, done.report["warnings"]) == (3, [cause])


def test_a_real_worker_killed_while_it_waits_never_starts_the_agent() -> None:
    assert sh("firewall drop").code == 0
    process = start(command("touch started", "box --routed", "--timeout 30s", API), stderr=subprocess.PIPE)
    wait_for(lambda: sh("nsenter --net=/run/netns/worker ss -Htn state syn-sent").out, "the worker's attempt")
    assert sh(f"kill -9 {pids('/opt/bin/boundary worker')[0]}").code == 0
    said = process.communicate(timeout=PATIENCE)[1].decode()
    assert process.returncode == REFUSED
    assert "the worker went away before it had answered" in said
    assert not Path("/workspace/started").exists()


def test_settle_waits_for_a_firewall_that_applies_late() -> None:
    assert check(API, "box --routed").code == 1
    process = start(command("echo started", "box --routed", "--settle 60s --output json=/run/report.json", API))
    # The firewall comes only after an attempt of this run has got through.
    opened = "nsenter --net=/run/netns/worker nstat -asz TcpActiveOpens"
    before = int(sh(opened).out.split()[2])
    wait_for(lambda: int(sh(opened).out.split()[2]) > before + 4, "several attempts")
    assert sh("firewall drop").code == 0
    assert process.communicate(timeout=PATIENCE)[0] == b"started\n"
    assert process.returncode == 0
    assert json.loads(Path("/run/report.json").read_text())["settle"]["attempts"] > 1


def test_settle_gives_up_on_a_boundary_that_never_holds() -> None:
    done = check(API, "box --routed", options="--settle 1s")
    assert done.code == 1
    assert done.report["settle"]["waited_ms"] >= 1000


def test_settle_does_not_wait_for_a_boundary_that_holds_or_a_dead_worker() -> None:
    for via, code in [("box", 0), (faulty("greet()"), 3)]:
        done = check(API, via, options="--settle 1h")
        assert (done.code, done.report.get("settle")) == (code, None)


def test_a_failing_launcher_gives_no_secret_away() -> None:
    Path("/tmp/fails").write_text('echo "$*" $GH_PAT $MYSQL_PWD $BW_SESSION $ACME in $HOME >&2; exit 1')
    variables = "GH_PAT=/DECOY-1 MYSQL_PWD=DECOY-2 BW_SESSION=DECOY-3== ACME=DECOY-4"
    via = "sh /tmp/fails -e API_TOKEN=DECOY-5== --password /DECOY-6"
    done = sh(f"{variables} boundary check builtin:process --via '{via}'")
    assert ("in /home/dev" in done.err, "DECOY" in done.out + done.err) == (True, False)
