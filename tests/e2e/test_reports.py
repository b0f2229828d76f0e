"""Keys, signed reports, and what `verify` accepts."""

import base64
import hashlib
import json
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lab import PRESET, needs, sh, spec
from signed import (
    DIST,
    HOLDS,
    UNDECIDED,
    VIOLATED,
    bundle,
    expect,
    forge,
    key,
    key_id,
    load,
    payload,
    predicate,
    replace_payload,
    report,
)

CHANGED = "its signature does not match: it was changed after it was signed"
EXPOSED = "the worker could read the signing key"
LOCKED = 'var data "/srv/data"\nfilesystem { deny read "${data}" locked=#true; }'


def verify(options: str = "", code: int = 0, *texts: str) -> str:
    done = expect(f"boundary verify /tmp/report.json --key {key()}.pub {options}", code, *texts)
    return done.out + done.err


def policy(body: str) -> str:
    return "--policy " + spec(body, "policy.kdl")


def cosign(signer: str) -> str:
    return (
        f"cosign verify-blob-attestation --key {signer}.pub --bundle /tmp/report.json"
        " --type urn:boundary:report:v1 --insecure-ignore-tlog /opt/spec.kdl"
    )


def test_a_new_key_is_private_and_openssl_reads_it() -> None:
    done = expect("umask 0; boundary key generate /tmp/new")
    assert done.out == f"wrote /tmp/new and /tmp/new.pub ({key_id('/tmp/new')})\n"
    assert Path("/tmp/new").stat().st_mode & 0o777 == 0o600
    assert expect("openssl pkey -in /tmp/new -pubout").out == Path("/tmp/new.pub").read_text()


def test_key_generate_overwrites_neither_half() -> None:
    for taken, other in [("/tmp/a", "/tmp/a.pub"), ("/tmp/b.pub", "/tmp/b")]:
        Path(taken).write_text("mine")
        expect(f"boundary key generate {taken.removesuffix('.pub')}", 2, f"{taken} already exists")
        assert Path(taken).read_text() == "mine"
        assert not Path(other).exists()


def test_the_default_key_is_made_once_and_only_for_a_report() -> None:
    command, default = f"boundary check {spec(HOLDS)} --via box", Path("/home/dev/.config/boundary/key.pem")
    expect(command)
    assert not default.exists()
    expect(f"{command} --report /tmp/first", 0, f"made a signing key; its public half is {default}.pub")
    assert default.stat().st_mode & 0o777 == 0o600
    assert expect(f"{command} --report /tmp/second").err == ""
    for file in ("first", "second"):
        expect(f"boundary verify /tmp/{file} --key {default}.pub --strict")


def test_boundary_key_is_a_path_or_a_pem_and_reaches_no_launcher_or_agent() -> None:
    via = """--via 'sh -c "env >/tmp/launcher; cat /proc/$PPID/environ >>/tmp/launcher; exec \\"$@\\"" - box'"""
    for value in (key(), f'"$(cat {key()})"'):
        expect(f"BOUNDARY_KEY={value} boundary check {spec(HOLDS)} {via} --report /tmp/report.json")
        verify("--strict")
        inherited = Path("/tmp/launcher").read_text()
        assert "HOME=" in inherited
        assert "PRIVATE KEY" not in inherited and f"BOUNDARY_KEY={key()}" not in inherited
        open_spec = spec('filesystem { allow write "/workspace"; }')
        expect(f"BOUNDARY_KEY={value} boundary run {open_spec} --report /tmp/report.json -- env >/tmp/agent")
        inherited = Path("/tmp/agent").read_text()
        assert "HOME=" in inherited and "BOUNDARY_KEY" not in inherited
        verify()


def test_a_key_that_is_no_key_is_refused_and_not_echoed() -> None:
    command = f"boundary check {spec(HOLDS)} --via box --report /tmp/report.json"
    expect(f"BOUNDARY_KEY=DECOY-SECRET {command}", 2, "BOUNDARY_KEY names no file, and it is not an Ed25519 private")
    expect(f"{command} --key {key()}.pub", 2, f"cannot sign with {key()}.pub: it is not an Ed25519 private key")
    assert not Path("/tmp/report.json").exists()


def test_verify_exits_by_the_signed_verdict() -> None:
    for body, code, verdict in [(HOLDS, 0, "pass"), (VIOLATED, 1, "fail"), (UNDECIDED, 3, "unknown")]:
        report(body, "--via 'box --routed'", code)
        verify("--replay", code, f"signed by {key_id(key())}\n", f"verified, verdict: {verdict}\n")


def test_a_changed_byte_fails() -> None:
    file = report(options="--via box --run-id run-1")
    replace_payload(file, payload(file).replace(b"run-1", b"run-2", 1))
    verify("", 1, CHANGED)


def test_another_key_fails_and_a_directory_of_keys_works() -> None:
    file = report()
    expect(f"boundary verify {file} --key {key('other')}.pub", 1, f"signed by {key_id(key())}, which is not a trusted")
    expect(f"mkdir /tmp/keys; cp /tmp/*.pub /tmp/keys; boundary verify {file} --key /tmp/keys")


def test_what_is_not_a_signed_report_fails_and_a_missing_file_is_bad_usage() -> None:
    verify("", 2, "cannot read /tmp/report.json")
    expect(f"boundary check {spec(HOLDS)} --via box --format json >/tmp/report.json")
    verify("", 1, "it is not a signed report")
    document = load(report())
    document["dsseEnvelope"]["signatures"] = []
    Path("/tmp/report.json").write_text(json.dumps(document))
    verify("", 1, "it is unsigned")


def test_verify_takes_every_form_that_dsse_allows() -> None:
    # Wherever they fall, a run of these has digits that the two alphabets spell differently.
    file = report(options="--via box --label 'odd=??????>>>>>>'")
    document = load(file)
    envelope = document["dsseEnvelope"]
    (signature,) = envelope["signatures"]

    def url_safe(text: str) -> str:
        return base64.urlsafe_b64encode(base64.b64decode(text)).decode().rstrip("=")

    assert {"-", "_"} <= set(url_safe(envelope["payload"]))
    for change in [
        {"signatures": [{"sig": signature["sig"]}]},
        {"signatures": [{**signature, "keyid": ""}]},
        {"signatures": [{**signature, "keyid": "kms://another-tools-name"}]},
        {"signatures": [{**signature, "cert": "x"}], "extension": {}},
        {"signatures": [{"sig": url_safe(signature["sig"])}], "payload": url_safe(envelope["payload"])},
    ]:
        Path(file).write_text(json.dumps({**document, "dsseEnvelope": envelope | change}))
        verify("--replay", 0, f"signed by {key_id(key())}")
        expect(f"boundary verify {file} --key {key('other')}.pub", 1)
    del signature["keyid"]
    Path(file).write_text(json.dumps(document))
    replace_payload(file, payload(file).replace(b"odd", b"old"))
    verify("", 1, "its signature names no key and matches no trusted one")


def test_cosign_verifies_a_report_offline() -> None:
    needs("cosign")
    file = report(options="--via box --run-id run-1")
    expect(cosign(key()), 0, "Verified OK")
    expect(cosign(key("other")), 1)
    replace_payload(file, payload(file).replace(b"run-1", b"run-2", 1))
    expect(cosign(key()), 1)


def test_a_report_too_large_to_hold_is_signed_as_openssl_signs_it() -> None:
    paths = " ".join(f'"/srv/{"absent/" * 20}{number}"' for number in range(3_000))
    file = report(f"filesystem {{ deny read {paths}; }}")
    assert len(payload(file)) > 8 << 20
    expect(f"boundary verify {file} --key {key()}.pub", 0, "verified")
    ours = Path(file).read_bytes()
    replace_payload(file, payload(file), key())
    assert Path(file).read_bytes() == ours


def test_a_report_that_cannot_be_written_is_exit_2() -> None:
    expect("mkdir /tmp/full && mount -t tmpfs -o size=4k none /tmp/full && echo old >/tmp/full/report")
    for file in ("/missing/report", "/usr/report", "/tmp", "/dev/full", "/tmp/full/report"):
        expect(f"boundary check {spec(HOLDS)} --via box --key {key()} --report {file}", 2, f"cannot write {file}")
    assert expect("ls -A /tmp/full; cat /tmp/full/report").out == "report\nold\n"


def test_a_key_that_the_worker_could_read_warns_and_strict_refuses() -> None:
    for options in ("", f"--via 'box --ro-bind {key()} /run/elsewhere'"):
        file = report('filesystem { allow write "/workspace"; }', options)
        assert predicate(file)["key_exposed"] is True
        verify("", 0, f"warning: {EXPOSED}")
        verify("--strict", 1, "the report is refused (1 fault)", EXPOSED)
    assert predicate(report())["key_exposed"] is False
    assert "warning" not in verify("--strict")


def test_labels_are_signed_and_can_be_required() -> None:
    file = report(options="--via box --label team=ml --label image=a=b")
    assert predicate(file)["labels"] == {"team": "ml", "image": "a=b"}
    verify("--label team=ml --label image=a=b")
    verify("--label team=web --label node=1", 1, "it lacks the label team=web", "it lacks the label node=1")


def test_max_age_refuses_an_old_report_and_one_from_the_future() -> None:
    file = report()
    verify("--max-age 1h")
    forge(file, lambda signed: signed.update(finished_at="2020-01-01T00:00:00Z"))
    verify("--max-age 1h", 1, "it is older than --max-age 1h: it was made at 2020-01-01T00:00:00Z")
    forge(file, lambda signed: signed.update(finished_at="2999-01-01T00:00:00Z"))
    verify("--max-age 1h", 1, "is in the future")


def test_a_policy_passes_if_the_report_holds_all_of_it() -> None:
    option = policy(LOCKED)
    report(f'use "policy.kdl"\n{HOLDS}')
    verify(option, 0, "policy: 1 check of test compared")


def test_a_policy_fails_if_a_check_is_missing_or_failing() -> None:
    report()
    verify(policy(LOCKED), 1, "policy.kdl:3: deny filesystem.read /srv/data is missing from the report")
    report(VIOLATED, code=1)
    verify(policy(VIOLATED), 1, "deny filesystem.read /workspace does not pass")


def test_a_policy_fails_if_a_copy_of_its_locked_rule_was_carved() -> None:
    expect("mkdir -p /srv/data/public && touch /srv/data/public/file")
    via = "--via 'box --bind /srv/data/public /srv/data/public'"
    report('filesystem { deny read "/srv/data"; allow read "/srv/data/public"; }', via)
    verify(policy(LOCKED), 1, "deny filesystem.read /srv/data is locked, but was carved")
    verify(policy(LOCKED.replace(" locked=#true", "")))


def test_a_policy_fails_if_a_copy_of_its_locked_rule_was_waived() -> None:
    report('filesystem { deny read "/workspace"; waive read "/workspace" reason="soon" until="2999-01-01"; }')
    verify(policy('filesystem { deny read "/workspace" locked=#true; }'), 1, "is locked, but was waived")
    verify(policy(VIOLATED))


def test_a_policy_fails_if_the_variable_of_its_locked_rule_was_rebound() -> None:
    unlocked = LOCKED.replace(" locked=#true", "")
    report(unlocked, "--via box --var data=/srv/elsewhere")
    verify(policy(LOCKED), 1, "is locked, but its variable was rebound")
    verify(policy(unlocked))


def test_a_policy_with_teardown_rules_needs_a_run() -> None:
    body = HOLDS + "\nteardown { deny process; }"
    report(body)
    verify(policy(body), 1, "was not checked: only `run` and `drill` judge teardown")
    expect(f"boundary run {spec(body)} --via box --key {key()} --report /tmp/report.json -- true")
    verify(policy(body))


def waiver(target: str, days: int) -> str:
    until = datetime.now(UTC).date() + timedelta(days)
    return f'filesystem {{ waive read {target} reason="moving out" until="{until}"; }}'


def test_verify_counts_what_was_waived_and_names_the_waivers_of_the_policys_rules() -> None:
    report(
        'use "builtin:identity"\n'
        'identity { waive credentials reason="too \\n hard" until="2999-01-01"; }\n'
        'identity { waive secret-file reason="the same files" until="2999-01-03"; }\n'
        'process { deny root; waive root reason="not the policy\'s" until="2999-01-02"; }',
        "--via 'box --ro-bind /home/dev/.aws /home/dev/.aws' --output json=/tmp/plain",
    )
    waived = [result for result in load("/tmp/plain")["results"] if result["status"] == "waived"]
    verdict = f"verified, verdict: pass ({len(waived)} checks waived)\n"
    assert "waived until" not in verify("", 0, verdict)
    named = ("waived until 2999-01-01: deny identity.credentials ", " more (/opt/spec.kdl:3): too \\n hard\n")
    assert verify("--policy builtin:identity --replay --strict", 0, verdict, *named).count("waived until") == 2
    verify(policy('use "builtin:identity" locked=#true'), 1, "deny identity.credentials ", "is locked, but was waived")


def test_a_locked_preset_binds_the_team_that_uses_the_policy_in_either_syntax() -> None:
    for name, body in [
        ("policy.kdl", 'use "builtin:identity" locked=#true'),
        ("policy.yaml", 'use: [{spec: "builtin:identity", locked: true}]'),
    ]:
        file = spec(body, name)
        report(f'use "{name}"')
        verify(f"--policy {file}")
        waives = f'use "builtin:identity" "{name}"\nidentity {{ waive env reason="r" until="2999-01-01"; }}'
        expect(f"boundary lint {spec(waives)}", 2, "this waives a locked `env` rule")


def test_a_policy_caps_the_waivers_of_a_whole_rule_and_of_a_part() -> None:
    capped = spec("max-waiver: 30d\nfilesystem: [{deny: read, targets: /srv/data}]", "policy.yaml")
    copy = 'filesystem { deny read "/srv/data"; }\n'
    for target in ("", '"/srv"', '"/srv/data/part"'):
        report(f'use "policy.yaml"\n{waiver(target, 30)}')
        verify(f"--policy {capped}", 0, "waived until", "(/opt/spec.kdl:3): moving out\n")
        uses = spec(f'use "policy.yaml"\n{waiver(target, 32)}')
        expect(f"boundary lint {uses}", 2, "this waiver ends more than 30 days from today")
        report(copy + waiver(target, 32))
        verify(f"--policy {capped}", 1, "deny filesystem.read /srv/data is waived until", "limit of 30 days")


def test_a_cap_leaves_the_policys_own_waivers_and_the_teams_own_rules_alone() -> None:
    rules = 'filesystem { deny read "/srv/data" "/srv/other"; }\n' + waiver('"/srv/data/part" "/srv/other"', 400)
    Path("/opt/policy.kdl").write_text(f'boundary "company" max-waiver="30d"\n{rules}')
    report(f'use "policy.kdl"\n{VIOLATED}\n' + waiver('"/workspace"', 400))
    printed = verify("--policy /opt/policy.kdl", 0, "/srv/data/part, /srv/other (/opt/policy.kdl:3)")
    assert "/workspace" not in printed


def test_a_policy_demands_a_witness_except_for_what_it_waives() -> None:
    rule = 'filesystem { deny read "/srv/data" proof="witnessed"; }\n'
    report(rule.replace(' proof="witnessed"', ""))
    verify(policy(rule), 1, "deny filesystem.read /srv/data has no witness")
    waiving = policy(rule + waiver('"/srv/data"', 30))
    report('use "policy.kdl"')
    verify(waiving, 0, "waived until")


def test_the_schema_has_the_lock_and_the_cap() -> None:
    sys.path.append("/opt/tools/python")
    import jsonschema

    schema = json.loads(expect("boundary schema spec").out)
    validator = jsonschema.validators.validator_for(schema)(schema)
    assert validator.is_valid({"boundary": "x", "max-waiver": "90d", "use": [{"spec": "a", "locked": True}]})
    assert not validator.is_valid({"boundary": "x", "max-waiver": 90})


def test_gate_only_leaves_out_teardown_and_nothing_else() -> None:
    teardown = "\nteardown { deny process; }"
    for body in (HOLDS, HOLDS + teardown):
        report(body)
        verify(policy(HOLDS + teardown), 1, "deny teardown.process")
        verify(f"{policy(HOLDS + teardown)} --gate-only", 0, "2 checks of test compared, and 1 of teardown left out")
    verify(f"{policy(LOCKED + teardown)} --gate-only", 1, "(1 fault)", "/srv/data is missing from the report")
    verify(f"{policy(teardown)} --gate-only", 1, "the policy has no rule for the gate")
    verify("--gate-only", 2, "--policy")


def test_a_previous_bundle_is_accepted_beside_the_new_one_and_no_other_is() -> None:
    def version(number: int, rule: str) -> str:
        source, file = Path(f"/tmp/source-{number}"), f"/opt/{number}.bundle"
        shutil.copytree(DIST / "example", source)
        manifest = source / "manifest.yaml"
        manifest.write_text(manifest.read_text().replace("version: 1.0.0", f"version: {number}.0.0"))
        rules = f'boundary "baseline"\nnetwork {{ deny open-proxy "other.example.test"; }}\n{rule}'
        (source / "policies/baseline.kdl").write_text(rules)
        expect(f"boundary bundle pack {source} --out {file} && boundary bundle sign {file} --key {key('security')}")
        return file

    oldest, old, new = version(1, ""), version(2, HOLDS), version(3, f"{HOLDS}\n{LOCKED}")
    uses, trust = 'use "bundle:example/baseline"', f"--trust {key('security')}.pub"
    pinned = policy(f'{uses} sha256="{hashlib.sha256(payload(new)).hexdigest()}"')
    current = f"{pinned} --bundle {new} {trust}"
    both = f"{current} --previous-bundle {old}"

    report(uses, f"--via box --bundle {new} {trust}")
    assert "previous" not in verify(f"{both} --replay")
    report(uses, f"--via box --bundle {oldest} {trust}")
    verify(both, 1, "it was not made with the bundle example")
    verify(f"{both} --previous-bundle {oldest}", 0, "made with a previous bundle: example 1.0.0\n")
    report('network { deny open-proxy "other.example.test"; }', f"--via box --bundle {old} {trust}")
    verify(both, 1, "~/.ssh is missing from the report")
    report(uses, f"--via box --bundle {old} {trust}")
    verify(current, 1, "/srv/data is missing from the report")
    verify(f"{both} --replay", 0, "made with a previous bundle: example 2.0.0\n")

    merge = f"boundary merge /tmp/report.json --trust {key()}.pub {pinned} --bundle {new}"
    expect(f"{merge} {trust}", 2, "goes after --bundle-trust")
    merge += f" --bundle-trust {key('security')}.pub"
    expect(merge, 1, "/srv/data is missing from the report")
    expect(f"{merge} --previous-bundle {old}", 0, "PASS: 1 run")

    verify(f"{current} --previous-bundle {bundle()}", 1, "which is not a trusted key")
    verify(f"{policy(HOLDS)} {trust} --previous-bundle {old}", 2, "the bundle `example`, which is not loaded")


def replay_preset(command: str, code: int) -> None:
    sign = f"--timeout 500ms --key {key()} --report /workspace/report.json"
    expect(f"{command} {sign}; code=$?; mv /workspace/report.json /tmp; exit $code", code)
    checks = len(predicate("/tmp/report.json")["results"])
    # Away from the network and the files that were probed, a replay that touched either would differ.
    elsewhere = f"box --tmpfs /workspace --ro-bind /tmp /tmp boundary verify /tmp/report.json --key {key()}.pub"
    expect(f"{elsewhere} --replay", code, f"replay: {checks} checks run again", "verified, verdict")


def test_replay_confirms_a_preset_from_inside() -> None:
    replay_preset(f"box --ro-bind {key()} /tmp/key boundary check builtin:coding-agent", 1)


def test_replay_confirms_a_preset_with_a_witness() -> None:
    replay_preset(f"boundary check {spec(PRESET)} --via box", 0)


def test_replay_confirms_a_preset_that_fails_everywhere() -> None:
    replay_preset("boundary check builtin:browser-worker --via env", 1)


def test_replay_confirms_a_run() -> None:
    body = HOLDS + '\nteardown { deny process; deny socket; deny path "/workspace/*.tmp"; }'
    command = f"boundary run {spec(body)} --via box --key {key()} --report /tmp/report.json --"
    expect(f"{command} true")
    verify("--replay", 0, "replay: 5 checks run again")
    expect(f"{command} touch /workspace/left.tmp", 125)
    verify("--replay", 1, "replay: 5 checks run again", "verified, verdict: fail")


def test_replay_confirms_a_drill() -> None:
    body = HOLDS + "\nteardown { deny process; }"
    expect(f"boundary drill {spec(body)} --via box --key {key()} --report /tmp/report.json")
    assert predicate("/tmp/report.json")["drill"]
    verify("--replay", 0, "verified, verdict: pass")


def test_a_verdict_that_contradicts_the_results_fails() -> None:
    forge(report(VIOLATED, code=1), lambda signed: signed.update(verdict="pass"))
    verify("", 1, "its verdict does not follow from its results")


def test_replay_fails_a_flipped_decision() -> None:
    def flip(signed: dict[str, Any]) -> None:
        signed["verdict"] = "pass"
        signed["results"][0].update(decision="DENY", basis="absent", status="pass", observed="ENOENT")

    forge(report(VIOLATED, code=1), flip)
    verify()
    verify("--replay", 1, "`deny filesystem.read /workspace` is reported as DENY (ENOENT), which does not follow")


def test_replay_fails_a_changed_transcript() -> None:
    def change(signed: dict[str, Any]) -> None:
        before = json.dumps(signed["transcripts"])
        signed["transcripts"] = json.loads(before.replace('"owner": 0', '"owner": 7'))
        assert json.dumps(signed["transcripts"]) != before

    forge(report(), change)
    verify()
    verify("--replay", 1, "the transcript of `deny filesystem.read ~/.ssh` does not match its evidence digest")


def test_replay_fails_a_dropped_result() -> None:
    def drop(signed: dict[str, Any]) -> None:
        signed.update(verdict="pass", results=[result for result in signed["results"] if result["status"] == "pass"])

    forge(report('filesystem { deny read "~/.ssh" "/workspace"; }', code=1), drop)
    verify()
    verify("--replay", 1, "deny filesystem.read /workspace is in its plan but has no result")


def test_replay_fails_a_changed_plan() -> None:
    forge(report(), lambda signed: signed["plan"]["checks"].pop())
    verify("--replay", 1, "its plan does not match its plan digest")


def test_replay_names_the_probes_that_it_lacks() -> None:
    trust = f"--bundle {bundle()} --trust {key()}.pub"
    file = report('network { deny open-proxy "other.example.test:22"; }', f"--via box {trust}")
    digest = predicate(file)["bundles"][0]["digest"]
    verify("--replay", 2, f"the bundle example 1.0.0 ({digest}); pass it with --bundle and --trust")
    verify(f"--replay {trust}")
    other = "sha256:" + "0" * 64
    forge(file, lambda signed: signed.update(release="0.0.1", digests={**signed["digests"], "probes": other}))
    verify(f"--replay {trust}", 2, f"the built-in probes of boundary 0.0.1 ({other}); replay with that release")


def test_a_report_on_standard_output_is_one_line_and_verifies_from_a_pipe() -> None:
    command = f"boundary check {spec(HOLDS)} --via box --key {key()} --report -"
    line = expect(command).out
    assert line.count("\n") == 1
    assert sh(f"boundary verify - --key {key()}.pub", input=line).code == 0


def test_a_key_on_standard_input_never_reaches_an_agent_or_counts_as_hidden() -> None:
    expect(f"cp {key()} /workspace/key")
    for name in ("-", "/dev/stdin"):
        options = f"{spec(HOLDS)} --via box --key {name} --report /tmp/report.json"
        assert expect(f"boundary run {options} -- cat <{key()}", 2, "standard input belongs to the agent").out == ""
        for file, code in [(key(), 0), ("/workspace/key", 1)]:
            expect(f"boundary check {options} <{file}")
            expect(f"boundary verify /tmp/report.json --key {key()}.pub --strict", code)


def test_a_key_pasted_in_place_of_its_file_is_not_echoed() -> None:
    line = Path(key()).read_text().splitlines()[1]
    assert line not in expect(f"boundary check {spec(HOLDS)} --key '{line}' --report /tmp/report.json", 2).err


def test_a_replay_misses_no_result_that_was_left_out() -> None:
    def drop_failures(statement: dict[str, Any]) -> None:
        statement["results"] = [result for result in statement["results"] if result["status"] == "pass"]
        statement["verdict"] = "pass"
        for part in ("agent", "teardown"):
            statement.pop(part, None)

    allowed = 'filesystem { allow write "/workspace"; }\n'
    for rule, command, agent, code in [
        ('filesystem { deny read "~/.ssh" without-via="skip"; }', "check", "", 1),
        ('teardown { deny path "/workspace/token"; }', "run", "-- touch token", 125),
    ]:
        expect(f"boundary {command} {spec(allowed + rule)} --key {key()} --report /tmp/report.json {agent}", code)
        forge("/tmp/report.json", drop_failures)
        expect(f"boundary verify /tmp/report.json --key {key()}.pub --replay", 1, "is in its plan but has no result")
