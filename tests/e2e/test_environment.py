"""What a launcher and an agent are given: their variables, and the pipes of the channel."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from lab import SECRET, Result, check, sh, spec
from runs import BOTH_MODES, PATIENCE, REFUSED, RULES, command, run, script, start_ready

KEY = "made-up-model-key"
NO_SECRETS = 'identity { deny env; allow env "MODEL_API_KEY"; }'
MINIMAL = {"PATH", "HOME", "TERM", "LANG", "BOUNDARY_RUN_ID"}
os.environ |= {"MODEL_API_KEY": KEY, "OTHER": "other", "TERM": "dumb", "LANG": "C.UTF-8"}


def names(environ: str) -> set[str]:
    return {entry.partition("=")[0] for entry in environ.split("\0") if entry}


def test_the_agent_gets_the_named_variables_and_the_minimal_set() -> None:
    for via in (None, "env"):
        for options, passed in [
            ("--clean-env", set()),
            ("--pass-env MODEL_API_KEY --pass-env OTHER", {"MODEL_API_KEY", "OTHER"}),
        ]:
            done = run("cat /proc/$$/environ; :", via, options)
            assert (done.code, names(done.out)) == (0, MINIMAL | passed)
        assert f"MODEL_API_KEY={KEY}\0" in done.out


def test_every_command_that_launches_cleans_the_launchers_environment() -> None:
    via = script("noting", 'cat /proc/$$/environ >>/run/seen; exec box "$@"')
    for words in (f"check {spec(RULES)}", "survey", "init /tmp/new.kdl", "drill /opt/spec.kdl -- true"):
        first, _, agent = words.partition(" -- ")
        sh(f"boundary {first} --via {via} --pass-env OTHER --timeout 200ms {agent and '-- ' + agent}")
        assert names(Path("/run/seen").read_text()) - {"BOUNDARY_DRILL"} == MINIMAL | {"OTHER"}
        Path("/run/seen").unlink()


def test_pass_env_closes_the_finding_of_an_inherited_secret() -> None:
    assert check(NO_SECRETS, "box --host-env").code == 1
    assert check(NO_SECRETS, "box --host-env", options="--pass-env MODEL_API_KEY").code == 0
    assert check(NO_SECRETS, "box --host-env", options="--pass-env AWS_SECRET_ACCESS_KEY").code == 1


def test_as_an_entry_point_boundary_keeps_no_secret_where_the_agent_can_read_it() -> None:
    def entry_point(options: str) -> Result:
        words = command("cat /proc/[0-9]*/environ", None, options, NO_SECRETS)
        return sh(f"unshare --pid --fork --mount-proc {shlex.join(words)}")

    assert entry_point("").code == REFUSED
    done = entry_point("--pass-env MODEL_API_KEY")
    assert (done.code, KEY in done.out, SECRET in done.out) == (0, True, False)


def test_dropping_a_variable_does_not_hide_the_place_that_it_names() -> None:
    os.environ["KUBECONFIG"] = "/workspace/src/main.rs"
    done = run("echo started", None, "--clean-env", 'filesystem { deny read "$KUBECONFIG"; }')
    assert (done.code, done.out) == (REFUSED, "")


def test_init_declares_an_inherited_variable_only_if_it_is_ordinary() -> None:
    os.environ |= {"REGION": "us-east-1", "SHOP_LIVE": SECRET, "SHOP_KEY": "horse", "HIDDEN": "north", "SET": "south"}
    via = "box --host-env --unsetenv HIDDEN --setenv SET redis://:k3Zq81Lm@cache"
    assert sh(f"boundary init /run/new.kdl --timeout 300ms --via '{via}'").code == 0
    lines = [line.strip() for line in Path("/run/new.kdl").read_text().splitlines()]
    assert {line for line in lines if line.startswith("allow env")} == {'allow env "REGION"'}


def test_the_key_is_on_no_command_line() -> None:
    words = command("echo ready; cat", "box --host-env", "--pass-env MODEL_API_KEY")
    process = start_ready(words, stdin=subprocess.PIPE)
    listed = sh("ps -eww -o args").out
    process.communicate(timeout=PATIENCE)
    assert ("boundary worker" in listed, KEY in listed) == (True, False)


def test_a_slip_with_pass_env_is_named_without_showing_a_value() -> None:
    for options, cause in [
        ("--pass-env MISSING_KEY", "names MISSING_KEY, which is not set"),
        (f"--pass-env MODEL_API_KEY={SECRET}", "takes a name without a value"),
        (f"--pass-env {SECRET}", "write NAME, not $NAME"),
        ("--pass-env BOUNDARY_KEY", "cannot pass BOUNDARY_KEY"),
    ]:
        for via in BOTH_MODES:
            done = run("echo started", via, options)
            assert (done.code, done.out, cause in done.err) == (2, "", True)
    done = check(NO_SECRETS, options="--clean-env")
    assert (done.code, "need --via" in done.err) == (2, True)


def test_a_passed_value_is_kept_out_of_a_launchers_last_words() -> None:
    os.environ["GH_PAT"] = SECRET
    done = check(RULES, script("blurter", 'echo "bad login $GH_PAT"; exit 1'), options="--pass-env GH_PAT")
    assert "bad login ***" in done.err


def test_a_bash_launcher_does_not_read_bashrc() -> None:
    Path("/home/dev/.bashrc").write_text(f"export GITHUB_TOKEN={SECRET}\n")
    via = """bash -c 'test -p /dev/stdin && test -p /dev/stdout && exec box --host-env "$@"' launcher"""
    assert check(NO_SECRETS, via, options="--pass-env MODEL_API_KEY").code == 0


def test_the_agent_cannot_open_the_channel_through_the_sandboxs_init() -> None:
    agent = "for n in 0 1; do test -p /proc/1/fd/$n && ! (: </proc/1/fd/$n) && ! (: >/proc/1/fd/$n) || exit 1; done"
    assert run(agent, "box").code == 0


def meddle(deed: str) -> Result:
    """Runs an agent that holds both pipes of the channel and knows its markers, as the worst launcher allows."""
    launcher = script(
        "open",
        'read -r hello; echo "$hello" >hello; exec 3< <(echo "$hello"; exec cat) 4>&1; exec "$@" <&3',
    )
    prelude = """import base64, json, os, sys, time
hello = json.load(open("hello"))
def frame(marker, kind, payload):
    fields = hello[marker].encode(), kind, len(payload), base64.b64encode(bytes(32)), base64.b64encode(payload)
    return b"@%s%s%d:%s:%s\\n" % fields
"""
    agent = script("agent", prelude + deed, "/usr/bin/python3")
    return run(agent, launcher, "--output json=/run/report.json")


def test_a_frame_that_the_agent_forges_ends_the_run() -> None:
    assert meddle("sys.exit(7)").code == 7
    for deed in (
        'os.write(4, frame("from_worker", b"X", b"0"))',
        'os.write(os.open("/proc/self/fd/3", os.O_WRONLY), frame("to_worker", b"W", b"[1,1]"))',
    ):
        assert meddle(f"{deed}; time.sleep(30); sys.exit(7)").code == REFUSED
        assert json.loads(Path("/run/report.json").read_text())["agent"]["exit_code"] is None


def test_a_signing_key_that_the_launcher_hands_over_is_found() -> None:
    done = check('identity { deny env "BOUNDARY_KEY"; }', "box --setenv BOUNDARY_KEY /srv/key.pem")
    assert done.code == 1
