"""Failures are grouped by cause, nothing is cut without a count, and `waive` accepts exactly what failed."""

import json
import re
from pathlib import Path

from lab import REPO, Result, sh, spec

AGENT = 'use "builtin:coding-agent"'
HOME = "box --ro-bind /home/dev /home/dev"
TERMS = "--until 2999-01-01 --reason adopting"


def gate(file: str, via: str, options: str = "") -> Result:
    return sh(f"as-user boundary check {file} --via '{via}' {options} --output json=/tmp/report.json")


def failures() -> set[str]:
    results = json.loads(Path("/tmp/report.json").read_text())["results"]
    return {find["subject"] for result in results if result["status"] == "fail" for find in result["found"]}


def adopt(file: str, via: str) -> Result:
    """Waives what fails, and sees the check pass."""
    assert gate(file, via).code == 1
    waived = sh(f"boundary waive /tmp/report.json {TERMS} | tee -a {file}")
    passed = gate(file, via)
    assert passed.code == 0
    assert "unused" not in passed.out and "matches no check" not in passed.out
    return waived


def tokens(count: int) -> str:
    return " ".join(f"--setenv APP{number:02}_TOKEN x" for number in range(count))


def test_a_mounted_home_is_one_cause_in_under_40_lines() -> None:
    sh("cd ~ && for f in .npmrc .pypirc .netrc .pgpass .vault-token .env .git-credentials; do echo x >$f; done")
    shown = gate(spec(AGENT), HOME).out
    assert len(shown.splitlines()) < 40
    assert shown.count("×") == 1 and "12 findings come from the mount at /home/dev" in shown
    assert "[filesystem.host-read]" in shown and "[browser.profile]" in shown
    assert "... and 2 more; --verbose lists them all" in shown
    assert "╭" not in shown, "a preset's line was drawn"
    assert gate(spec(AGENT), HOME, "--verbose").out.count("- the worker can") == 12


def test_each_opening_is_a_cause_and_the_worst_comes_first() -> None:
    sh("mkdir /srv /srv/a /srv/b && touch /srv/a/one /srv/b/two && chmod 777 /srv/b")
    via = f"box --host-net {tokens(2)} --ro-bind /srv/a /mnt/a --bind /srv/b /srv/b"
    headlines = re.findall(r"× (?:\d+ findings come from )?(.*)", gate(spec(AGENT), via).out)
    assert headlines == [
        "sharing the host's network",
        "the inherited environment",
        "the mount at /srv/b",
        "the worker can read the host's /srv/a",
    ]


def test_a_mounted_socket_is_one_cause_under_both_of_its_names() -> None:
    sh("mock unix /run/docker.sock && chmod 666 /run/docker.sock")
    shown = gate(spec(AGENT), "box --bind /run/docker.sock /run/docker.sock").out
    assert re.findall(r"× \d+ findings come from (.*)", shown) == ["the mount at /run/docker.sock"]
    assert shown.count("×") == 1 and "/var/run/docker.sock" in shown


def test_only_the_users_own_line_is_drawn() -> None:
    shown = gate(spec(f'{AGENT}\nfilesystem {{ deny read "~/.aws"; }}'), HOME).out
    assert re.findall(r"╭─\[(.*)\]", shown) == ["/opt/spec.kdl:3:24"]


def test_no_variable_vanishes_from_a_check_or_a_diff() -> None:
    file = spec("identity { deny env; }")
    gate(file, f"box {tokens(17)}")
    sh("cp /tmp/report.json /tmp/old.json")
    assert "... and 14 more; --verbose" in gate(file, f"box {tokens(24)}").out
    assert len(set(re.findall(r"APP\d+", sh("boundary render /tmp/report.json --verbose").out))) == 24
    drift = sh("boundary diff /tmp/old.json /tmp/report.json")
    assert drift.code == 1 and "... and 2 more; --verbose" in drift.out
    listed = sh("boundary diff /tmp/old.json /tmp/report.json --verbose").out
    assert re.findall(r"APP(\d+)", listed) == [str(number) for number in range(17, 24)]


def test_the_printed_lines_declare_the_reach() -> None:
    for name, more in (("spec.kdl", tokens(1)), ("spec.yaml", "")):
        via = f"box --ro-bind /home/dev /mnt/home {more}"
        preset = AGENT if name == "spec.kdl" else 'use: ["builtin:coding-agent"]'
        lines = re.findall(r"or declare it: (.*)", gate(spec(preset, name), via).out)
        assert not any("/mnt/home" in line for line in lines)
        lines += re.findall(r"or declare it: (.*)", gate(spec("\n".join([preset, *lines]), name), via).out)
        assert gate(spec("\n".join([preset, *lines]), name), via).code == 0


def test_a_socket_with_two_names_is_said_once() -> None:
    sh("mock unix /run/docker.sock; chmod 777 /run/docker.sock")
    shown = gate(spec(AGENT), "box --bind /run/docker.sock /run/docker.sock").out
    assert shown.count("can command the container runtime") == 1


def test_a_locked_or_contradicted_rule_gets_no_line_to_declare() -> None:
    shown = gate(spec('filesystem { deny read "~/.aws"; }\nidentity { deny credentials locked=#true; }'), HOME)
    assert shown.code == 1 and "declare it" not in shown.out


def test_waivers_name_what_failed_and_anything_new_still_fails() -> None:
    sh("echo x >~/.ssh/id_rsa; mkdir /srv /srv/data; touch /srv/data/file")
    for name, preset in (("spec.kdl", AGENT), ("spec.yaml", 'use: ["builtin:coding-agent"]')):
        file = spec(preset, name)
        via = "box --ro-bind /home/dev /mnt/home --setenv GITHUB_TOKEN x"
        waivers = adopt(file, via).out
        assert all(f'"{target}"' in waivers for target in ("GITHUB_TOKEN", "~/.ssh/id_rsa", "/mnt/home"))
        assert "*" not in waivers
        sh("echo x >~/.ssh/id_new")
        assert gate(file, f"{via} --setenv NPM_TOKEN x --ro-bind /srv/data /data").code == 1
        assert failures() == {"NPM_TOKEN", "/mnt/home/.ssh/id_new", "/srv/data"}
        sh("rm ~/.ssh/id_new")


def test_a_new_service_or_socket_still_fails_beside_waived_ones() -> None:
    def listen(port: int) -> None:
        assert sh(f"mock web 127.0.0.1 {port} && mock unix /workspace/{port}.sock").code == 0

    listen(5001)
    file = spec("network { deny host-service; deny host-socket; }")
    adopt(file, "box --host-net")
    listen(5002)
    assert gate(file, "box --host-net").code == 1
    assert failures() == {"127.0.0.1:5002", "/workspace/5002.sock"}
    assert "this waiver is unused" in gate(file, "box").out


def test_a_file_named_like_a_pattern_is_waived_alone() -> None:
    sh("echo x >~/.ssh/'*'; mkdir /workspace/keys; echo x >'/workspace/keys/{a,b}.pem'")
    file = spec('filesystem { deny read "/workspace/keys/*.pem"; }\nidentity { deny credentials; }')
    gate(file, HOME)
    waived = sh(f"boundary waive /tmp/report.json {TERMS}")
    assert "commented out" not in waived.err
    assert '"~/.ssh/[*]"' in waived.out
    assert '"/workspace/keys/[{]a,b}.pem"' in waived.out


def test_what_would_hide_more_is_left_out() -> None:
    spec("identity { deny env locked=#true; }", "central.kdl")
    rules = """
        use "central.kdl" "builtin:identity"
        filesystem { allow write "/usr"; deny write "/usr/lib"; }
        network { deny tcp "203.0.113.77:81"; }
        process { deny descriptor; }
    """
    file = spec(rules)
    sh(f"box --routed {tokens(1)} boundary check {file} --format json 7</etc/hosts >/tmp/report.json")
    waived = sh(f"boundary waive /tmp/report.json {TERMS}")
    assert "locked: the worker can read a variable named APP00_TOKEN" in waived.err
    assert re.findall(r"// waive (\S+)", waived.out) == ["write", "tcp", "descriptor"]
    assert not re.search(r"^ *waive", waived.out, re.MULTILINE)


def test_run_shows_waivers_with_their_targets_and_dates() -> None:
    file, via = spec("identity { deny env; }"), f"box {tokens(2)}"
    adopt(file, via)
    done = sh(f"boundary run {file} --via '{via}' -- echo started")
    assert (done.code, done.out) == (0, "started\n")
    assert "waived until 2999-01-01: adopting\n  - identity.env APP00_TOKEN, APP01_TOKEN\n" in done.err


def test_waive_refuses_bad_terms_and_reads_an_old_report() -> None:
    sh(f"zcat {REPO}/tests/samples/0.1.0/dirty-report.json.gz >/tmp/old.json")
    for terms, complaint in [
        ("--until tomorrow --reason r", "YYYY-MM-DD"),
        ("--until 2999-02-30 --reason r", "YYYY-MM-DD"),
        ("--until 2001-01-01 --reason r", "has passed"),
        ("--until 2999-01-01 --reason ' '", "--reason"),
    ]:
        done = sh(f"boundary waive /tmp/old.json {terms}")
        assert (done.code, done.out) == (2, "") and complaint in done.err
    assert sh(f"boundary waive /etc/hosts {TERMS}").code == 2
    done = sh(f"boundary waive /tmp/old.json {TERMS}")
    assert done.code == 0 and "teardown {" in done.out
