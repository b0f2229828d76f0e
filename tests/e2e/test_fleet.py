"""Drift between reports, and many reports as one answer."""

import gzip
import json
import re
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from lab import PRESET, REPO, needs, sh, spec
from signed import HOLDS, UNDECIDED, expect, forge, key, load, payload, replace_payload, report

LEAKY = "--via 'box --bind /home/dev/.ssh /home/dev/.ssh'"
MARK = "boundary-report-1:"
CLAIM = "deny filesystem.read ~/.ssh"
LAST_CHECK = "boundary_last_check_timestamp_seconds"
ALERTS = REPO / "deploy/prometheus"


def node(name: str, via: str = "--via box", code: int = 0, body: str = HOLDS) -> str:
    Path("/tmp/fleet").mkdir(exist_ok=True)
    return report(body, f"{via} --label node={name} --run-id run-{name}", code, f"/tmp/fleet/{name}.json")


def logged(name: str, via: str = "box", code: int = 0) -> list[str]:
    """The lines of a report that is large enough to have several."""
    rules = spec('use "builtin:identity"')
    command = f"boundary check {rules} --via '{via}' --key {key()} --label node={name} --report - --log-safe"
    done = expect(f"{command} >/tmp/printed", code)
    assert done.err == ""
    lines = [line for line in Path("/tmp/printed").read_text().splitlines() if line.startswith(MARK)]
    assert len(lines) > 3
    assert max(map(len, lines)) < 1900
    return lines


def log_of(lines: list[str], file: str = "/tmp/log") -> str:
    Path(file).write_text("".join(f"{line}\n" for line in lines))
    return file


def merge(arguments: str, code: int = 0, *texts: str) -> str:
    return expect(f"boundary merge {arguments} --trust {key()}.pub", code, *texts).out


def test_two_runs_of_one_sandbox_show_no_drift() -> None:
    for via, code in [("box", 0), ("env", 1)]:
        options = f"--via {via} --timeout 500ms >/dev/null"
        old, new = (report(PRESET, options, code, f"/tmp/{name}") for name in ("old", "new"))
        assert expect(f"boundary diff {old} {new} --key {key()}.pub").out == "no drift\n"


def test_what_became_reachable_is_weaker_and_the_reverse_is_not() -> None:
    sealed, leaky = node("sealed"), node("leaky", LEAKY, 1)
    expect(
        f"boundary diff {sealed} {leaky}",
        1,
        f"weaker   {CLAIM}: became reachable (DENY -> ALLOW)\n",
        "the boundary got weaker: 1 of 1 change\n",
    )
    assert expect(f"boundary diff {leaky} {sealed}").out == (
        f"changed  {CLAIM}: became unreachable (ALLOW -> DENY)\n1 change, none for the worse\n"
    )
    listed = json.loads(expect(f"boundary diff {sealed} {leaky} --format json", 1).out)
    assert listed["weaker"] is True
    assert [(change["claim"], change["before"], change["after"]) for change in listed["changes"]] == [
        (CLAIM, "DENY", "ALLOW")
    ]


def test_what_became_unknown_is_weaker() -> None:
    old, new = node("old", body=UNDECIDED), node("new", "--via 'box --routed'", 3, UNDECIDED)
    expect(f"boundary diff {old} {new}", 1, "deny network.tcp 203.0.113.77:80: became unknown (DENY -> UNKNOWN)")


def test_a_dropped_or_waived_denial_is_weaker() -> None:
    old = node("old")
    dropped = node("dropped", body='filesystem { allow write "/workspace"; }')
    waived = node("waived", body=HOLDS.replace("}", 'waive read "~/.ssh" reason="soon" until="2999-01-01"\n}'))
    expect(f"boundary diff {old} {dropped}", 1, f"{CLAIM}: no longer checked (DENY -> unchecked)")
    expect(f"boundary diff {dropped} {old}", 0, f"{CLAIM}: newly checked (unchecked -> DENY)")
    expect(f"boundary diff {old} {waived}", 1, f"{CLAIM}: newly waived")


def test_diff_reads_unsigned_json_unless_it_is_given_a_key() -> None:
    signed = report(options="--via box --output json=/tmp/plain")
    expect(f"boundary diff {signed} /tmp/plain", 0, "no drift")
    expect(f"boundary diff {signed} /tmp/plain --key {key()}.pub", 1, "/tmp/plain does not verify")
    expect(f"boundary diff {signed} /missing", 2, "cannot read /missing")


def test_merge_takes_files_directories_and_standard_input() -> None:
    files = [node(name) for name in "abc"]
    Path(files[0]).write_text(json.dumps(load(files[0]), indent=2))
    for arguments in (" ".join(files), "/tmp/fleet", f"{files[0]} - < <(cat {files[1]} {files[2]})"):
        assert merge(f"{arguments} --expect 3") == "PASS: 3 runs, 3 pass\n"


def test_merge_finds_reports_in_logs() -> None:
    kubectl, cri, docker = (Path(node(name)).read_text() for name in "abc")
    stamp = "2026-01-01T00:00:00.000000000Z"
    Path("/tmp/log").write_text(
        f"starting\n[pod/boundary-x/check] {stamp} {kubectl}PASS: the boundary holds\n"
        f"{stamp} stdout P {cri[:1000]}\n{stamp} stderr F PASS\n{stamp} stdout F {cri[1000:]}"
        + "".join(json.dumps({"log": piece, "stream": "stdout"}) + "\n" for piece in (docker[:1000], docker[1000:]))
    )
    assert merge("/tmp/log --expect 3") == "PASS: 3 runs, 3 pass\n"


def test_merge_groups_equal_findings_and_names_the_outliers() -> None:
    for name in "abc":
        node(name)
    for name in "de":
        node(name, LEAKY, 1)
    assert merge("/tmp/fleet", 1) == (
        f"fail: the worker can read ~/.ssh ({CLAIM})\n"
        "    in 2 of 5 runs: node=d, node=e\n"
        "outliers: node=d, node=e\n"
        "FAIL: 5 runs, 3 pass, 2 fail\n"
    )
    merged = json.loads(merge("/tmp/fleet --format json", 1))
    assert (merged["verdict"], merged["runs"], merged["outliers"]) == ("fail", 5, ["node=d", "node=e"])


def test_an_unknown_report_makes_the_fleet_unknown() -> None:
    node("a")
    node("b", "--via 'box --routed'", 3, UNDECIDED)
    merge("/tmp/fleet", 3, "UNKNOWN: 2 runs, 1 pass, 1 unknown")


def test_a_changed_cut_or_untrusted_report_fails_the_merge() -> None:
    _, changed, cut = (node(name) for name in "abc")
    replace_payload(changed, payload(changed).replace(b"run-b", b"run-x"))
    expect(f"truncate --size 500 {cut}")
    expect(f"boundary check {spec(HOLDS)} --via box --key {key('other')} --report /tmp/fleet/d.json")
    merge(
        "/tmp/fleet",
        1,
        f"rejected {changed}:1: its signature does not match",
        f"rejected {cut}:1: it is not a signed report",
        "which is not a trusted key",
        "FAIL: 1 run, 1 pass, 3 rejected\n",
    )


def test_a_copy_of_a_report_is_no_further_run() -> None:
    first, _ = node("a"), node("b")
    expect(f"cp {first} /tmp/fleet/copy.json")
    merge("/tmp/fleet --expect 2", 0, "PASS: 2 runs, 2 pass, 1 duplicate\n")
    merge("/tmp/fleet --expect 3", 3, "expected 3 distinct runs, and found 2\n")


def test_no_report_is_no_pass() -> None:
    expect("mkdir /tmp/empty; echo 'exec format error' >/tmp/log")
    merge("/tmp/empty", 3, "UNKNOWN: 0 runs")
    merge(f"{node('a')} /tmp/log", 3, "no report in /tmp/log")
    merge("/missing", 2, "cannot read /missing")


def test_check_every_logs_a_report_each_time_and_ends_on_sigterm() -> None:
    log, file = Path("/tmp/log"), spec('filesystem { deny read "/workspace/planted"; }')
    command = ["boundary", "check", file, "--via", "box", "--every", "200ms", "--key", key(), "--report", "-"]

    def wait_for_reports(more: int) -> None:
        wanted, deadline = log.read_text().count("\n") + more, time.monotonic() + 50
        while log.read_text().count("\n") < wanted:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)

    with log.open("w") as stream:
        process = subprocess.Popen(command, stdout=stream)
    wait_for_reports(2)
    Path("/workspace/planted").write_text("x")
    wait_for_reports(2)
    process.terminate()
    assert process.wait(30) == 0
    lines = log.read_text().splitlines()
    assert sh(f"boundary merge - --trust {key()}.pub --expect 2", input="\n".join(lines[:2])).code == 0
    merge(str(log), 1, f"FAIL: {len(lines)} runs", "the worker can read /workspace/planted")


def test_a_rule_on_looser_terms_is_weaker() -> None:
    expect("touch /workspace/token")
    age, links = (
        'identity { deny stale-credential "/workspace/token" max-age="%s"; }',
        'deny symlink-escape "/workspace"',
    )
    for strict, loose, change in [
        (age % "1h", age % "100d", "looser terms"),
        ('filesystem { deny read "~/.ssh" proof="witnessed"; }', 'filesystem { deny read "~/.ssh"; }', "looser terms"),
        (f"filesystem {{ {links}; }}", f'filesystem {{ {links}; allow read "/etc"; }}', "has a new exception"),
    ]:
        old, new = node("old", body=strict), node("new", body=loose)
        expect(f"boundary diff {old} {new}", 1, change)
        expect(f"boundary diff {new} {old}", 0)


def test_a_broken_report_in_a_directory_is_not_passed_over() -> None:
    whole = Path(node("a")).read_bytes()
    expect(f"cp {key()}.pub /tmp/fleet")
    merge("/tmp/fleet", 0)
    for content in (b"", whole[:30]):
        Path("/tmp/fleet/b.json").write_bytes(content)
        merge("/tmp/fleet", 3, "no report in /tmp/fleet/b.json")


def test_a_node_that_reports_twice_does_not_hide_a_silent_one() -> None:
    node("a")
    report(options="--via box --label node=a", file="/tmp/fleet/again.json")
    report(file="/tmp/fleet/unlabelled.json")
    merge("/tmp/fleet --expect 2", 0)
    merge("/tmp/fleet --by node --expect 2", 3, "without the label node: 1 report\nby node: 1 of 2 reported\n")
    merge("/tmp/fleet --by mode", 3, "without the label mode: 3 reports\n")
    Path("/tmp/roster").write_text("\ufeffa\r\nb\r\n")
    merge("/tmp/fleet --by node --roster /tmp/roster", 3, "silent: b\n")
    node("b")
    census = json.loads(merge("/tmp/fleet --by node --roster /tmp/roster --expect 2 --format json"))["census"]
    assert census == {"label": "node", "reported": {"a": 2, "b": 1}, "silent": [], "unlabelled": 1}
    merge("/tmp/fleet --by node --roster /dev/null", 2, "the roster /dev/null names nobody")


def test_log_safe_reports_survive_mixing_wrapping_and_rotation() -> None:
    first, second = logged("a"), logged("b")
    passed = "PASS: 2 runs, 2 pass\n"
    mixed = sorted([*first, *second, "noise"], key=lambda line: line[-9:])
    assert merge(log_of(mixed)) == passed
    assert merge(log_of([json.dumps({"pod": "x", "message": line}) for line in mixed])) == passed
    assert merge(log_of([*first[:2], *first, *second, *second[2:]])) == passed

    records = []
    for line in [*first, *second]:
        records += [f"T stdout P {line[:700]}\n", "T stderr F a warning\n", f"T stdout F {line[700:]}\n"]
    expect("mkdir /tmp/pod")
    Path("/tmp/pod/0.log.20260101-000000.gz").write_bytes(gzip.compress("".join(records[:6]).encode()))
    Path("/tmp/pod/0.log").write_text("".join(records[6:]))
    assert merge("/tmp/pod") == passed


def test_a_report_with_missing_or_changed_lines_is_no_pass() -> None:
    old, new = logged("a", "box --host-env", 1), logged("a")
    merge(log_of([*old, *new]), 1, "FAIL: 2 runs")
    # Rotation took the start of an older report. That is harmless only if no node can be missing.
    merge(log_of([*old[2:], *new]), 3, f"incomplete /tmp/log:1: only the last {len(old) - 2} of a report's")
    merge("/tmp/log --by node", 3)
    merge("/tmp/log --by node --expect 1", 0, "incomplete")
    for damaged in (old[:-1], [old[0], *old[2:]], [line[:1000] for line in old]):
        merge(f"{log_of([*new, *damaged])} --by node --expect 1", 3, "incomplete")
    changed = new[1][:100] + new[1][100:110].swapcase() + new[1][110:]
    merge(log_of([new[0], changed, *new[2:]]), 1, "its lines do not fit together")


def test_other_commands_read_a_log_of_one_report() -> None:
    first, second = logged("a"), logged("b")
    verify = f"boundary verify --key {key()}.pub"
    expect(f"{verify} --replay {log_of(first)}")
    expect(f"{verify} {log_of(first + second)}", 2, "is a log of 2 reports")
    expect(f"{verify} {log_of(first[1:])}", 2, f"holds only {len(first) - 1} of a report's {len(first)} lines")
    expect(f"boundary check {spec(HOLDS)} --log-safe --report /tmp/file", 2, "it needs `--report -`")


def test_a_summary_stands_in_for_a_lost_report_and_keeps_its_findings() -> None:
    rules = spec(HOLDS)
    command = f"exec boundary check {rules} {LEAKY} --key {key()} --label node=a --every 1s --report - --log-safe"
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, text=True) as process:
        whole = []
        while not (whole and whole[-1].startswith("FAIL: ")):
            whole.append(next(process.stdout).rstrip())
        summary = next(process.stdout).rstrip()
        process.terminate()
    merge(log_of([summary]), 1, "known only from a signed summary: 1 report", "the worker can read ~/.ssh")
    expect(f"boundary merge /tmp/log --trust {key('other')}.pub", 1, "which is not a trusted key")
    expect(f"boundary verify /tmp/log --key {key()}.pub", 2, "holds only summaries")
    both = merge(log_of([summary, *whole]), 1)
    assert both.endswith("FAIL: 1 run, 1 fail\n")
    assert "summary" not in both


def test_merge_counts_what_was_waived() -> None:
    node("a")
    for name in "bc":
        node(name, LEAKY, body=HOLDS.replace("}", 'waive read reason="soon" until="2999-01-01"\n}'))
    merge("/tmp/fleet", 0, "PASS: 3 runs, 3 pass (2 checks waived)\n")
    assert json.loads(merge("/tmp/fleet --format json"))["waived"] == 2


def test_merge_holds_each_report_to_the_policy() -> None:
    policy = "--policy " + spec(HOLDS + "\nteardown { deny process; }", "policy.kdl")
    node("a")
    merge(f"/tmp/fleet {policy}", 1, "deny teardown.process is missing from the report")
    assert merge(f"/tmp/fleet {policy} --gate-only") == "PASS: 1 run, 1 pass\n"
    node("b", body='filesystem { allow write "/workspace"; }')
    merge("/tmp/fleet", 0)
    merge(
        f"/tmp/fleet /tmp/fleet/b.json {policy} --gate-only",
        1,
        f"fail: the report is not accepted (/opt/policy.kdl:3: {CLAIM} is missing from the report)\n"
        "    in 1 of 2 runs: node=b\n",
        "FAIL: 2 runs, 1 pass, 1 fail, 1 duplicate\n",
    )


def test_a_summary_cannot_meet_a_policy_but_does_no_harm_beside_its_report() -> None:
    rules = spec(HOLDS)
    command = f"exec boundary check {rules} --via box --key {key()} --every 1s --report - --log-safe"
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, text=True) as process:
        whole = []
        while not (whole and whole[-1].startswith("PASS: ")):
            whole.append(next(process.stdout).rstrip())
        summary = next(process.stdout).rstrip()
        process.terminate()
    merge(log_of([summary]), 0)
    merge(f"/tmp/log --policy {rules}", 3, "the report cannot be held to the policy")
    assert merge(f"{log_of([summary, *whole])} --policy {rules}") == "PASS: 1 run, 1 pass\n"
    stricter = spec('filesystem { deny read "/srv"; }', "policy.kdl")
    merge(f"/tmp/log --policy {stricter}", 1, "FAIL: 1 run, 1 fail\n")


def metrics(text: str, labels: str) -> dict[str, int]:
    """The series of a page that promtool accepts, without the labels that all of them have."""
    needs("promtool")
    assert sh("promtool check metrics", input=text).code == 0
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert all(labels in series for series, _ in samples)
    return {series.replace(labels, "").replace("{,", "{").removesuffix("{}"): int(value) for series, value in samples}


def test_a_check_replaces_its_metrics_and_always_has_the_same_series() -> None:
    file, labels = Path("/tmp/boundary.prom"), 'scope="worker",spec="test"'
    node("a", f"--via box --output prometheus={file}")
    with file.open() as reader:
        node("a", f"{LEAKY} --output prometheus={file}", 1)
        sealed, leaky = metrics(reader.read(), labels), metrics(file.read_text(), labels)
    assert sealed.keys() == leaky.keys()
    assert abs(leaky.pop(LAST_CHECK) - time.time()) < 100
    assert {series for series, value in sealed.items() if value} == {'boundary_verdict{verdict="pass"}', LAST_CHECK}
    assert {series: value for series, value in leaky.items() if value} == {
        'boundary_verdict{verdict="fail"}': 1,
        'boundary_failing_checks{surface="filesystem"}': 1,
    }
    # A check that cannot start must not renew the time of the last one.
    before = file.read_text()
    expect(f"boundary check {spec(HOLDS)} --via false --output prometheus={file}", 2)
    assert file.read_text() == before


def test_a_specs_name_stays_one_short_label() -> None:
    name = json.dumps('a"b\\\n} 1' + "x" * 5000)
    Path("/opt/odd.yaml").write_text(f"boundary: {name}\nfilesystem: [{{deny: read, targets: /srv/absent}}]")
    printed = expect("boundary check /opt/odd.yaml --via box --label commit=4f2a --format prometheus").out
    assert metrics(printed, 'scope="worker",spec="a\\"b\\\\\\\\n} 1' + "x" * 91 + '"')
    assert "4f2a" not in printed


def test_a_fleets_metrics_have_its_silent_nodes_and_its_stalest_check() -> None:
    def dated(file: str, year: int) -> None:
        forge(file, lambda signed: signed.update(finished_at=f"{year}-01-01T00:00:00.000Z"))

    labels = 'scope="fleet",spec=""'
    dated(report(options="--via box --label node=a", file="/tmp/earlier.json"), 2001)
    node("a")
    dated(node("b", LEAKY, 1), 2002)
    node("c", LEAKY, 1)
    Path("/tmp/roster").write_text("a b c d e")
    arguments = "/tmp/fleet /tmp/earlier.json --by node --roster /tmp/roster"
    printed = merge(f"{arguments} --format prometheus --output prometheus=/tmp/fleet.prom", 1)
    assert Path("/tmp/fleet.prom").read_text() == printed
    fleet = metrics(printed, labels)
    assert {series: value for series, value in fleet.items() if value} == {
        'boundary_verdict{verdict="fail"}': 1,
        'boundary_failing_checks{surface="filesystem"}': 2,
        'boundary_reports{verdict="pass"}': 2,
        'boundary_reports{verdict="fail"}': 2,
        "boundary_silent_nodes": 2,
        LAST_CHECK: datetime(2002, 1, 1, tzinfo=UTC).timestamp(),
    }
    empty = metrics(merge("/dev/null --expect 3 --format prometheus", 3), labels)
    assert empty.keys() == fleet.keys()
    assert (empty['boundary_verdict{verdict="unknown"}'], empty["boundary_silent_nodes"], empty[LAST_CHECK]) == (
        1,
        3,
        0,
    )
    merge(f"{arguments} --output json=/tmp/roster", 2, "one of this command's inputs")
    merge(f"{arguments} --output html=/tmp/page", 2, "`html` is none of human, json, prometheus")
    in_alerts = set(re.findall(r"boundary_\w+", (ALERTS / "alerts.yaml").read_text()))
    assert in_alerts <= {series.split("{")[0] for series in fleet}


def test_the_alerts_fire_when_they_should_and_only_then() -> None:
    needs("promtool")
    expect(f"promtool check rules {ALERTS}/alerts.yaml && promtool test rules {ALERTS}/alerts-test.yaml")


def test_install_copies_the_binary_again_and_again() -> None:
    expect("boundary install /tmp && boundary install /tmp && /tmp/boundary --version")
    expect("boundary install /missing", 2, "cannot write /missing/boundary")


def test_an_unsigned_report_in_a_directory_is_not_passed_over() -> None:
    check = f"mkdir -p /tmp/all && boundary check {spec(HOLDS)}"
    expect(f"{check} --via box --key {key()} --report /tmp/all/a.json")
    expect(f"{check} {LEAKY} --output json=/tmp/all/b.json", 1)
    merge("/tmp/all", 3, "/tmp/all/b.json")
