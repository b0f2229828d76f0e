"""Helpers for the end-to-end tests, which tests/lab/harness.py runs inside the lab."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any, NoReturn

if not Path("/etc/boundary-lab").exists():
    raise ImportError("these tests probe their surroundings, so they run only in the lab: use tests/lab/harness.py")

SECRET = "DECOY-SECRET"
REPO = Path("/opt/repo")
# The lab's root owns everything in it, so to boundary it is the host's.
WAIVE_ROOT = 'process { waive root reason="the lab" until="2999-01-01"; }'
PRESET = f'use "builtin:coding-agent"\n{WAIVE_ROOT}'
SKIPPED = 196  # as in harness.py
os.environ["PATH"] += ":/opt/tools/bin:/opt/tools/kubernetes/bin:/opt/tools/npm/node_modules/.bin"


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str


@dataclass(frozen=True)
class Checked(Result):
    report: dict[str, Any]
    """Empty if boundary printed none, as after a usage error."""


def with_cgroup(test: Callable[[], None]) -> Callable[[], None]:
    """Marks a test that runs Docker or Kubernetes. The harness looks for `@lab.with_cgroup` in the source."""
    return test


def skip(reason: str) -> NoReturn:
    """Ends the test, which the harness reports as skipped for this reason."""
    print(reason, file=sys.stderr)
    sys.exit(SKIPPED)


def needs(*programs: str) -> None:
    """Skips the test unless these programs, given by name or by path, are installed."""
    if missing := [program for program in programs if not shutil.which(program)]:
        skip(f"needs {', '.join(missing)} (see tests/install-tools)")


def start_docker(flags: str = "") -> None:
    """Starts Docker, with the image `agent`. The test must be marked `@lab.with_cgroup`."""
    needs("dockerd", "docker", "busybox", "iptables")
    assert sh(f"dockerd-up {flags}").code == 0


def start_kubernetes() -> None:
    """Starts a cluster of one node. The test must be marked `@lab.with_cgroup`."""
    needs("containerd", "runc", "/usr/lib/cni/bridge", "dnsmasq", "busybox", "iptables")
    needs("jq", "etcd", "kube-apiserver", "kubeadm", "kubelet", "kubectl")
    assert sh("kube-up", timeout=180).code == 0


def sh(script: str, input: str | bytes | None = None, timeout: float = 60, *, allow_secret: bool = False) -> Result:
    """Runs a bash script. It and its output are logged, for the harness to show if the test fails."""
    print(f"$ {script}", file=sys.stderr)
    # Files, not pipes: a process left in the background must not keep the test waiting.
    with tempfile.TemporaryFile("a+b") as out, tempfile.TemporaryFile("a+b") as err:
        # A timer, since waiting with a time-out polls, and that would add up over thousands of commands.
        with subprocess.Popen(["bash", "-c", script], stdin=subprocess.PIPE, stdout=out, stderr=err) as shell:
            timer = threading.Timer(timeout, shell.kill)
            started = time.monotonic()
            timer.start()
            shell.communicate(input.encode() if isinstance(input, str) else input)
        code = None if time.monotonic() - started >= timeout else shell.returncode
        timer.cancel()
        out.seek(0)
        err.seek(0)
        printed, complained = (stream.read().decode(errors="replace") for stream in (out, err))
    print(f"{printed}{complained}[exit {code}]", file=sys.stderr)
    assert code is not None, f"no end after {timeout} s"
    assert allow_secret or SECRET not in printed + complained, "a secret was printed"
    return Result(code, printed, complained)


def spec(body: str, name: str = "spec.kdl") -> str:
    """Writes a spec under /opt, where `box` sees it, and returns its path. The name selects KDL or YAML."""
    path = Path("/opt", name)
    header = "boundary: test\nversion: 1" if path.suffix in (".yaml", ".yml") else 'boundary "test" version=1'
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{header}\n{body}\n", encoding="utf-8")
    return str(path)


def check(body: str, via: str | None = None, launcher: str | None = None, options: str = "") -> Checked:
    """Runs `[LAUNCHER] boundary check SPEC --format json [--via VIA] OPTIONS`, with a short time-out by default."""
    words = [launcher or "", "boundary check", spec(body), "--format json"]
    if "--timeout" not in options:
        words.append("--timeout 500ms")
    if via is not None:
        words.append(f"--via {quote(via)}")
    done = sh(" ".join([*words, options]).strip())
    return Checked(done.code, done.out, done.err, json.loads(done.out) if done.out.strip() else {})
