"""`--attach`: whatever runs the printed command becomes the worker, and nothing is left in the directory."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

from lab import Result, check, sh, skip, spec
from runs import PATIENCE, signed, start

HIDDEN = 'filesystem { deny read "~/.ssh"; }'
PLACE = Path("/workspace/meet here")


class Waiting:
    """A supervisor that has printed its command."""

    def __init__(self, arguments: str = "", place: Path = PLACE) -> None:
        place.mkdir(exist_ok=True)
        arguments = arguments or f"check {spec(HIDDEN)} --format json"
        words = shlex.split(f"boundary {arguments} --timeout 500ms --attach '{place}'")
        self.process = start(words, stderr=subprocess.PIPE)
        self.command = next(line for line in self.process.stderr if b" worker " in line).decode().strip()

    def end(self) -> Result:
        out, err = self.process.communicate(timeout=PATIENCE)
        print(out.decode()[:5000], err.decode())
        return Result(self.process.returncode, out.decode(), err.decode())

    def run_in(self, sandbox: str) -> Result:
        assert sh(f"{sandbox} {self.command}").code == 0
        return self.end()


def test_a_sealed_sandbox_passes_as_witnessed_and_the_report_says_attached() -> None:
    done = Waiting(f"check {spec(HIDDEN)} --format json --report /run/signed.json").run_in("box")
    report = json.loads(done.out)
    assert (done.code, report["mode"], report["attached"]) == (0, "supervised", True)
    assert {result["basis"] for result in report["results"]} == {"witnessed"}
    assert signed("/run/signed.json")["attached"]
    assert sh("boundary verify /run/signed.json --key ~/.config/boundary/key.pem.pub --replay").code == 0
    assert "attached: " in sh("boundary render /run/signed.json").out
    assert not os.listdir(PLACE)
    assert "attached" not in check(HIDDEN, "box").report


def test_a_leaky_sandbox_fails() -> None:
    assert Waiting().run_in("box --ro-bind /home/dev /mnt/home").code == 1
    assert not os.listdir(PLACE)


def test_the_channel_is_no_finding_of_its_own() -> None:
    def verdicts(report: str) -> set[tuple[str, str, str]]:
        return {(found["probe"], found["target"], found["status"]) for found in json.loads(report)["results"]}

    arguments = "check builtin:coding-agent --format json"
    attached = Waiting(arguments).run_in("box")
    launched = sh(f"boundary {arguments} --timeout 500ms --via box --output json=/run/via.json >/dev/null")
    assert attached.code == launched.code
    assert verdicts(attached.out) == verdicts(Path("/run/via.json").read_text())


def test_survey_and_init_attach_too() -> None:
    survey = json.loads(Waiting("survey --format json").run_in("box --ro-bind /home/dev/.aws /mnt/aws").out)
    assert survey["attached"]
    assert any(reach["what"].startswith("/home/dev/.aws") for reach in survey["reach"])
    assert "--attach DIR" in Waiting("init /run/new.kdl").run_in("box").out
    assert sh("boundary lint /run/new.kdl").code == 0


def test_the_directory_may_be_read_only_and_at_another_path() -> None:
    waiting = Waiting(place=Path("/run/meet"))
    lost = sh(f"box {waiting.command}")
    assert (lost.code, "at another path" in lost.err) == (2, True)
    waiting.command = waiting.command.replace("/run/meet", "/mnt")
    assert waiting.run_in("box --ro-bind /run/meet /mnt").code == 0


def test_only_who_may_write_to_the_directory_can_attach() -> None:
    stranger = "setpriv --reuid 1000 --regid 1000 --clear-groups"
    if sh(f"{stranger} true").code != 0:
        skip("needs a second user in the lab")
    waiting = Waiting()
    refused = sh(f"{stranger} {waiting.command}")
    assert (refused.code, "cannot attach" in refused.err) == (2, True)
    assert waiting.run_in("box").code == 0

    PLACE.chmod(0o777)
    waiting = Waiting()
    assert sh(f"{stranger} ls '{PLACE}'/.boundary-*").code != 0, "the name is the secret"
    assert waiting.run_in(stranger).code == 0

    PLACE.chmod(0o700)
    os.chown(PLACE, 1000, 1000)
    assert Waiting().run_in(stranger).code == 0


def test_a_command_works_once() -> None:
    waiting = Waiting()
    waiting.process.send_signal(signal.SIGSTOP)
    first = start(["box", *shlex.split(waiting.command)], stderr=subprocess.PIPE)
    assert b"attached" in first.stderr.readline()
    assert "another worker has attached" in sh(waiting.command).err
    waiting.process.send_signal(signal.SIGCONT)
    assert waiting.end().code == 0
    assert first.wait(PATIENCE) == 0
    assert "has been used" in sh(waiting.command).err


def test_nothing_is_left_after_a_time_out_or_a_signal() -> None:
    done = Waiting(f"check {spec(HIDDEN)} --launch-timeout 200ms").end()
    assert (done.code, "no worker attached within 200ms" in done.err) == (2, True)
    assert not os.listdir(PLACE)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        waiting = Waiting()
        waiting.process.send_signal(number)
        assert waiting.end().code == -number
        assert not os.listdir(PLACE)


def test_a_worker_does_not_wait_for_a_supervisor_that_was_killed() -> None:
    waiting = Waiting()
    waiting.process.kill()
    waiting.end()
    assert "no supervisor is waiting" in sh(waiting.command).err


def test_something_that_is_no_worker_is_never_a_pass() -> None:
    waiting = Waiting()
    fifos = shlex.split(waiting.command)[-1]
    assert sh(f"echo PASS >'{fifos}.out'").code == 0
    done = waiting.end()
    assert (done.code, done.out, "went away" in done.err) == (2, "", True)


def test_mistakes_are_named() -> None:
    file = spec(HIDDEN)
    for arguments, message in [
        (f"check {file} --attach /nowhere", "cannot make FIFOs in /nowhere: No such file"),
        (f"check {file} --attach /usr", "cannot make FIFOs in /usr: Read-only"),
        (f"check {file} --attach /etc/passwd", "cannot make FIFOs in /etc/passwd: Not a directory"),
        (f"check {file} --attach . --via box", "cannot be used with"),
        (f"check {file} --attach . --send-worker", "cannot be used with"),
        (f"check {file} --attach . --clean-env", "nothing else is started"),
        (f"check {file} --agent emacs", "claude, codex"),
        (f"run {file} --attach . -- true", "are for check, survey and init"),
        (f"drill {file} --agent codex", "--via <LAUNCHER>"),
    ]:
        done = sh(f"boundary {arguments}")
        assert (done.code, done.out) == (2, "")
        assert message in done.err
