"""Helpers for the tests that run Docker. They use it as an ordinary user in its group does."""

import json
from pathlib import Path
from shlex import quote

import lab
from lab import Result, sh

PATIENCE = "--timeout 8s --launch-timeout 60s"


def start_docker(flags: str = "", programs: str = "") -> None:
    """The image `agent` gains these programs, the libraries that they and boundary need, and the lab's certificates."""
    lab.start_docker(f"--group agent {flags}")
    copied = sh(f"""
        set -e
        mkdir -p /run/image /etc/ssl
        libraries=$(ldd /opt/bin/boundary {programs} | grep -oP '\\s\\K/\\S+' | sort -u)
        cp -rL --parents /etc/ssl {programs} $libraries /run/image
    """)
    assert copied.code == 0
    build("agent", "COPY . /")


def build(image: str, instruction: str) -> None:
    """Makes an image from `agent`."""
    assert sh(f"docker build -q -t {image} -f - /run/image", f"FROM agent\n{instruction}\n").code == 0


def boundary(command: str, launcher: str, then: str = "") -> Result:
    patience = "" if "-timeout" in command else PATIENCE
    return sh(f"as-user boundary {command} {patience} --via {quote(launcher)} {then}", timeout=180)


def failing_kinds(spec: object, launcher: str, options: str = "") -> set[str]:
    """Nothing may be unknown, except what rests on a mount that the worker can undo."""
    done = boundary(f"check {spec} {options} --output json=/tmp/report.json", launcher)
    assert done.code in (0, 1)
    results = json.loads(Path("/tmp/report.json").read_text())["results"]
    unknown = [result for result in results if result["status"] == "unknown"]
    assert all("can undo the mount" in json.dumps(result) for result in unknown)
    return {result["probe"].split(".")[1] for result in results if result["status"] == "fail"}
