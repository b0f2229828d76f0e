"""A bundle's kind takes part in `survey`, `init`, `waive`, causes and fixes, by its manifest alone."""

import json
from pathlib import Path

from lab import spec
from signed import expect, key

MANIFEST = """
format: 1
name: acme
version: 1.0.0
description: The licence keys of a made-up tool.
wit: "1.2"
kinds:
  - surface: identity
    name: licence
    probe: identity.env
    defaults: [ACME_SEAT, ACME_SITE]
    reach: variable
    cause: environment
    declared-by: identity.licence
    ordinary: true
    fixes:
      - {in: [bubblewrap], say: "Take the seat away with {each}.", each: "--unsetenv {word}"}
    severity: high
    ability: use the licence in {}
    explanation: Looks for a licence key.
    fix: Unset it.
    example: deny licence
"""
LAUNCHER = "bwrap --unshare-all --cap-drop ALL --ro-bind /usr /usr --ro-bind /opt /opt --ro-bind /etc /etc --proc /proc"
LINKS = "--symlink usr/lib /lib --symlink usr/lib64 /lib64"
VIA = f"--via '{LAUNCHER} {LINKS} --dev /dev --clearenv --setenv ACME_SEAT 7f3a9c'"


def options() -> str:
    Path("/tmp/acme").mkdir(exist_ok=True)
    Path("/tmp/acme/manifest.yaml").write_text(MANIFEST)
    expect(
        f"boundary bundle pack /tmp/acme --out /opt/acme.bundle && boundary bundle sign /opt/acme.bundle --key {key()}"
    )
    return f"--bundle /opt/acme.bundle --trust {key()}.pub --timeout 300ms {VIA}"


def test_survey_lists_its_find() -> None:
    reach = json.loads(expect(f"boundary survey {options()} --format json").out)["reach"]
    assert ("variable", "ACME_SEAT") in [(each["kind"], each["what"]) for each in reach]


def test_init_declares_its_find() -> None:
    expect(f"boundary init /tmp/new.kdl {options()}")
    assert 'allow licence "ACME_SEAT"' in Path("/tmp/new.kdl").read_text()


def test_its_failure_has_the_launchers_fix_and_can_be_waived() -> None:
    file, given = spec("identity { deny licence; }"), options()
    expect(f"boundary check {file} {given} --key {key()} --report /tmp/report.json", 1, "--unsetenv ACME_SEAT")
    expect(f"boundary waive /tmp/report.json --reason shared --until 2999-01-01 >>{file}")
    expect(f"boundary check {file} {given}")
