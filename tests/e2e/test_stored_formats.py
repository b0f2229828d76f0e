"""What users stored with an earlier release still opens, whole."""

import json

from lab import REPO, sh, spec
from signed import expect

V1 = REPO / "tests/samples/v1"
RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
BUNDLE = f"--bundle {V1}/example.bundle --trust {V1}/key.pub"


def test_version_1_specs_make_the_claims_that_they_made_then() -> None:
    def claims(checks: list[dict[str, str]]) -> set[tuple[str, str, str]]:
        return {(c["probe"], c["target"], c["expected"]) for c in checks if c["probe"] != "identity.credentials"}

    then = json.loads(sh(f"boundary render {V1}/report.json --format json").out)["results"]
    for name in ("spec.kdl", "spec.yaml"):
        now = json.loads(sh(f"boundary plan {V1}/{name} {BUNDLE} --format json").out)["checks"]
        assert claims(now) == claims(then)


def test_a_version_1_report_verifies_and_keeps_every_field() -> None:
    verified = sh(f"boundary verify {V1}/report.json --key {V1}/key.pub --label node=a --strict")
    assert (verified.code, "verified, verdict: fail" in verified.out) == (1, True)
    stored = json.loads(sh(f"jq -r .dsseEnvelope.payload {V1}/report.json | base64 -d").out)["predicate"]
    del stored["plan"], stored["transcripts"]
    assert holds(json.loads(sh(f"boundary render {V1}/report.json --format json").out), stored)
    recordings = json.loads(sh(f"boundary render {V1}/report.json --format transcripts").out)
    assert len(recordings) == len(stored["results"])


def holds(read: object, stored: object) -> bool:
    """A later release may add fields, but not lose or change one."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_a_version_1_key_signs_and_its_bundle_still_runs() -> None:
    rule = 'boundary "x"\nnetwork { deny open-proxy "other.example.test"; }'
    checked = sh(f"boundary check - {BUNDLE} --key {V1}/key --report /tmp/report.json", input=rule)
    assert checked.code == 0
    assert sh(f"boundary verify /tmp/report.json --key {V1}/key.pub {BUNDLE} --replay").code == 0


def test_a_version_1_journal_entry_stays_open_until_its_leftover_is_gone() -> None:
    sh(f"install -D {V1}/journal.json /tmp/state/runs/spec/run.json; touch /workspace/token-1")
    dirty = sh("boundary recover --state-dir /tmp/state")
    assert (dirty.code, "run sample left: /workspace/token-1" in dirty.out) == (1, True)
    clean = sh("rm /workspace/token-1; boundary recover --state-dir /tmp/state")
    assert (clean.code, "closed: run sample" in clean.out) == (0, True)


def unpacked(release: str, name: str = "report") -> str:
    file = f"/tmp/{release}-{name}.json"
    sh(f"zcat {REPO}/tests/samples/{release}/{name}.json.gz >{file}")
    return file


def test_each_releases_report_verifies_replays_renders_and_merges() -> None:
    files = [unpacked(release) for release in RELEASES]
    for file in files:
        expect(f"boundary verify {file} --key {V1}/key.pub --replay", 0, "verified, verdict: pass")
        stored = json.loads(sh(f"jq -r .dsseEnvelope.payload {file} | base64 -d").out)["predicate"]
        assert holds(json.loads(sh(f"boundary render {file} --format json").out)["results"], stored["results"])
        expect(f"boundary render {file} --format html && boundary diff {file} {file}")
        expect(f"boundary merge {file} --trust {V1}/key.pub --expect 1")
    dirty = unpacked("0.1.0", "dirty-report")
    expect(f"boundary verify {dirty} --key {V1}/key.pub --replay", 1, "verified, verdict: fail")


def test_a_policy_names_the_rules_that_an_older_report_lacks() -> None:
    verify = f"boundary verify {unpacked('0.1.0')} --key {V1}/key.pub --policy"
    expect(f"{verify} {REPO}/tests/samples/0.1.0/policy.kdl", 1, "host-read")
    held = spec('filesystem { deny read "~/.ssh"; }\nidentity { deny agent-socket; }')
    for release in RELEASES:
        expect(f"boundary verify {unpacked(release)} --key {V1}/key.pub --policy {held}", 0, "verdict: pass")


def test_the_same_sandbox_is_no_weaker_than_in_an_older_report() -> None:
    old, new = unpacked("0.2.0"), "/tmp/out/new.json"
    policy = "/opt/samples/0.2.0/policy.kdl"
    sh(f"install -Dm644 {REPO}/tests/samples/0.2.0/policy.kdl {policy}; install -dm777 /tmp/out")
    expect(f"as-user boundary run {policy} --via box --report {new} --every 300ms -- sleep 1")
    expect(f"boundary diff {old} {new}")


def test_a_bundle_for_wit_1_1_still_runs() -> None:
    bundle = f"--bundle {REPO}/tests/samples/0.2.0/example.bundle --trust {V1}/key.pub"
    rule = spec('network { deny open-proxy "other.example.test"; }')
    expect(f"boundary check {rule} {bundle} --via box")
    sh("mock proxy 192.168.77.1 3128 '*'")
    expect(
        f"boundary check {rule} {bundle} --via 'box --routed --setenv https_proxy http://192.168.77.1:3128'",
        1,
        "open-proxy",
    )
