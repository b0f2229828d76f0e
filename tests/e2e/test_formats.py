"""Output formats, held against parsers and schemas that are not ours, and against hostile names."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path

from lab import spec
from signed import HOLDS, UNDECIDED, VIOLATED, expect, key, key_id, load, report

sys.path.append("/opt/tools/python")

FORMATS = ["human", "json", "sarif", "junit", "github", "markdown", "html", "transcripts"]
# One result of each status, outside any sandbox. The header is line 1.
MIXED = """filesystem {
    deny read "~/.ssh"
    allow write "/workspace"
    deny read "~/.aws"
    waive read "~/.aws" reason="moving to a role" until="2999-01-01"
}
network {
    deny tcp "203.0.113.77:80"
}"""
VERDICT = "FAIL: the boundary does not hold"
# File names, and how each is shown.
HOSTILE = {
    b"a\n::error::injected\r::add-mask::x": r"a\n::error::injected\r::add-mask::x",
    b"b\x1b[2J\x07\xc2\x9b\xff\xfe": r"b\u{1b}[2J\u{7}\u{9b}\xff\xfe",
    b'c<img src=x><script>"]]>&x; | [link](x) `': 'c<img src=x><script>"]]>&x; | [link](x) `',
    b"d##[error]injected\xe2\x80\xae": r"d##\[error]injected\u{202e}",
}


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.attributes: list[tuple[str, str | None]] = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data: str) -> None:
        self.text += data


def mixed(name: str) -> str:
    spec(MIXED)
    return expect(f"cd /opt && boundary check spec.kdl --format {name}", 1).out


def validate(document: object, schema: object) -> None:
    import jsonschema

    jsonschema.validate(document, schema)


def assert_valid(directory: str) -> None:
    import junitparser

    validate(load(f"{directory}/sarif"), load("/opt/tools/share/sarif-schema-2.1.0.json"))
    validate(load(f"{directory}/json"), json.loads(expect("boundary schema report").out))
    assert junitparser.JUnitXml.fromfile(f"{directory}/junit").tests > 0


def outputs(directory: str) -> str:
    Path(directory).mkdir(exist_ok=True)
    return " ".join(f"--output {name}={directory}/{name}" for name in FORMATS)


def on_terminal(script: str, columns: int = 100) -> tuple[int, str]:
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(["bash", "-c", script], stdout=slave, stderr=slave, env={**os.environ, "TERM": "xterm"})
    os.close(slave)
    shown = b""
    with suppress(OSError):  # EIO is a terminal's end of file
        while piece := os.read(master, 4096):
            shown += piece
    print(repr(shown.decode()), file=sys.stderr)
    return process.wait(), shown.decode()


def test_no_format_changes_the_exit_code() -> None:
    for body, code in [(HOLDS, 0), (VIOLATED, 1), (UNDECIDED, 3)]:
        for name in FORMATS:
            assert expect(f"box --routed boundary check {spec(body)} --format {name}", code).out


def test_sarif_fits_its_schema_and_points_at_the_rule() -> None:
    sarif = json.loads(mixed("sarif"))
    validate(sarif, load("/opt/tools/share/sarif-schema-2.1.0.json"))
    (run,) = sarif["runs"]
    found = []
    for result in run["results"]:
        rule, place = run["tool"]["driver"]["rules"][result["ruleIndex"]], result["locations"][0]["physicalLocation"]
        assert rule["id"] == result["ruleId"]
        # GitHub's code scanning requires these, though the schema does not.
        assert all(rule[field]["text"] for field in ("shortDescription", "fullDescription", "help"))
        assert result["partialFingerprints"]["primaryLocationLineHash"]
        found.append((rule["id"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]))
    assert found == [("filesystem.read", "error", "spec.kdl", 3), ("network.tcp", "warning", "spec.kdl", 9)]
    # Code scanning would open an alert for a suppressed result, and prefer this category to the upload's.
    assert "~/.aws is waived until 2999-01-01: moving to a role" in json.dumps(run["invocations"])
    assert "automationDetails" not in run


def test_a_presets_findings_point_at_the_use_line_or_at_no_file() -> None:
    spec('// A comment.\nuse "builtin:identity"')
    expect(f"cd /opt && boundary check spec.kdl {outputs('/tmp/used')}", 1)
    places = [result["locations"][0]["physicalLocation"] for result in load("/tmp/used/sarif")["runs"][0]["results"]]
    assert {(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places} == {("spec.kdl", 3)}
    assert "::error file=spec.kdl,line=3," in Path("/tmp/used/github").read_text()
    assert "At spec.kdl:3." in Path("/tmp/used/markdown").read_text()
    expect(f"boundary check builtin:identity {outputs('/tmp/alone')}", 1)
    for name in ("sarif", "junit", "github", "markdown", "html"):
        assert not re.search("the.{1,3}command.{1,3}line", Path("/tmp/alone", name).read_text()), name
    assert "From builtin:identity." in Path("/tmp/alone/markdown").read_text()


def test_junit_makes_a_violation_a_failure_and_unknown_an_error() -> None:
    import junitparser

    suites = junitparser.JUnitXml.fromstring(mixed("junit").encode())
    assert (suites.tests, suites.failures, suites.errors, suites.skipped) == (4, 1, 1, 1)
    assert {case.name: [type(result).__name__ for result in case.result] for suite in suites for case in suite} == {
        "deny filesystem.read ~/.ssh": ["Failure"],
        "allow filesystem.write /workspace": [],
        "deny filesystem.read ~/.aws": ["Skipped"],
        "deny network.tcp 203.0.113.77:80": ["Error"],
    }


def test_github_annotates_the_rules_line() -> None:
    violation, unknown, verdict = mixed("github").splitlines()
    assert violation.startswith("::error file=spec.kdl,line=3,col=15,title=filesystem.read is ALLOW::the worker can")
    assert unknown.startswith("::error file=spec.kdl,line=9,col=14,title=network.tcp is UNKNOWN::cannot tell")
    assert verdict.startswith(VERDICT)


def test_markdown_has_the_verdict_a_table_and_each_finding() -> None:
    markdown = mixed("markdown")
    for text in (VERDICT, "| filesystem | 1 | 1 | 0 | 1 |", "### fail: the worker can read", "At spec.kdl:9."):
        assert text in markdown, text


def test_html_is_one_file_with_the_verdict_and_the_evidence() -> None:
    html = mixed("html")
    page = Page(html)
    for text in ("the boundary does not hold", "~/.ssh", "203.0.113.77:80", "moving to a role", "evidence loss"):
        assert text in page.text.lower(), text
    assert all(value.startswith(("#", "data:")) for name, value in page.attributes if name in ("src", "href"))
    assert "@import" not in html and "url(" not in html


def words(html: str, pattern: str) -> str:
    """The text of the first part of a page that matches, with a space for each tag."""
    found = re.search(pattern, html, re.DOTALL)
    assert found, pattern
    return " ".join(Page(found[0].replace("<", " <")).text.split())


def answer(html: str, name: str) -> str:
    return words(html, f'<dd id="{name}">.*?</dd>')


def test_html_says_whether_the_agent_started_where_and_who_signed() -> None:
    signing = f"--via box --key {key()} --report /tmp/report.json --output html=/tmp/page"
    expect(f"boundary run {spec(HOLDS)} {signing} -- false", 1)
    html = Path("/tmp/page").read_text()
    assert answer(html, "agent") == "Started: false It exited with code 1."
    assert answer(html, "host").startswith("lab ") and answer(html, "launcher").startswith("box ")
    assert answer(html, "signature") == f"Verified Signed by {key_id(key())}."
    unverified = expect("boundary render /tmp/report.json --format html").out
    assert answer(unverified, "signature") == f"Not verified It claims to be signed by {key_id(key())}."
    expect(f"boundary run {spec(VIOLATED)} {signing} -- true", 125)
    assert answer(Path("/tmp/page").read_text(), "agent") == "Not started The gate refused to start it."
    assert answer(mixed("html"), "signature").startswith("Not signed")


def test_the_pages_filter_works_in_chromium() -> None:
    typing = 'text.value = "AWS"; form.dispatchEvent(new Event("input"));'
    Path("/tmp/page.html").write_text(f"{mixed('html')}<script>{typing}</script>")
    browser = "/usr/lib/chromium/chromium --headless --no-sandbox --disable-gpu --disable-background-networking"
    filtered = expect(f"{browser} --user-data-dir=/tmp/profile --dump-dom file:///tmp/page.html 2>/dev/null").out
    assert re.findall(r'<tr data-status="(\w+)">', filtered) == ["waived"]


def test_html_draws_what_is_declared_waived_and_neither_and_counts_failures() -> None:
    expect("mkdir -p /srv/{old,new} && touch /srv/{old,new}/file")
    file = spec("""filesystem {
        allow write "/workspace"
        deny host-write
        deny write "/srv/old"
        waive write "/srv/old" reason="soon" until="2999-01-01"
        waive host-write "/srv/old" reason="soon" until="2999-01-01"
    }""")
    via = "--via 'box --bind /srv/old /srv/old --bind /srv/new /srv/new'"
    html = expect(f"boundary check {file} {via} --format html", 1).out
    files = re.findall('data-area="Files">.*?</svg>', html)[0]
    drawn = re.findall(r'<g class="(\w+)">.*?class="row name"[^>]*>([^<]*)', files)
    assert drawn == [("undeclared", "/srv/new"), ("accepted", "/srv/old"), ("declared", "/workspace")]
    # No rule looked there, so the area must not look closed.
    assert words(html, '<svg[^>]*data-area="Sockets">.*?</svg>') == "Sockets not checked"
    assert words(html, '<span class="capital">filesystem reach.*?</b>') == "filesystem reach 1 failed"


def test_one_run_feeds_every_format_and_render_gives_the_same() -> None:
    file = report(MIXED, outputs("/tmp/checked"), 1)
    assert_valid("/tmp/checked")
    expect(f"boundary render {file} --key {key()}.pub {outputs('/tmp/rendered')}", 1, VERDICT, "can read ~/.ssh")
    for name in set(FORMATS) - {"human"}:  # only `check` has the spec's text to draw on
        assert Path("/tmp/rendered", name).read_text() == Path("/tmp/checked", name).read_text(), name
    assert expect("boundary render /tmp/checked/json --format junit", 1).out == Path("/tmp/checked/junit").read_text()


def test_render_refuses_what_it_cannot_verify_or_read() -> None:
    expect(f"boundary render {report()} --key {key('other')}.pub", 1, "which is not a trusted key")
    expect("boundary render /opt/spec.kdl", 2, "cannot read /opt/spec.kdl: it is not a signed report")


def test_a_bad_output_is_exit_2() -> None:
    command = f"boundary check {spec(HOLDS)} --via box --output"
    expect(f"{command} pdf=/tmp/x", 2, "`pdf` is none of human, json")
    expect(f"{command} sarif", 2, "write FORMAT=FILE")
    expect(f"{command} sarif=/missing/x", 2, "cannot write /missing/x")


def test_reports_of_a_preset_a_run_and_a_drill_fit_the_schemas() -> None:
    file = spec(HOLDS + '\nteardown { deny process; deny path "/workspace/*.tmp"; }')
    expect(f"boundary check builtin:coding-agent --via env --timeout 500ms {outputs('/tmp/check')} >/dev/null", 1)
    expect(f"boundary drill {file} --via box {outputs('/tmp/drill')}")
    expect(f"boundary run {file} --via box {outputs('/tmp/run')} -- touch left.tmp", 125)
    for directory in ("check", "drill", "run"):
        assert_valid(f"/tmp/{directory}")


def hostile_outputs(name: bytes) -> dict[str, str]:
    """Everything that boundary prints about a readable file of that name. Each format must still parse."""
    planted = Path(os.fsdecode(b"/srv/data/" + name))
    planted.parent.mkdir(parents=True, exist_ok=True)
    planted.write_text("x")
    file = report('filesystem { deny read "/srv/data/*"; }', outputs("/tmp/out"), 1)
    planted.unlink()
    assert_valid("/tmp/out")
    expect(f"boundary verify {file} --key {key()}.pub --replay", 1, "verified, verdict: fail")
    texts = {name: Path("/tmp/out", name).read_bytes().decode() for name in FORMATS}
    texts["merge"] = expect(f"boundary merge {file} --trust {key()}.pub", 1).out
    texts["render"] = expect(f"boundary render {file}", 1).out
    sealed = report('filesystem { deny read "/srv/data/*"; }', "", file="/tmp/sealed")
    texts["diff"] = expect(f"boundary diff {sealed} {file}", 1).out
    return texts


def test_hostile_file_names_stay_text_in_every_format() -> None:
    for hostile, spelt in HOSTILE.items():
        texts = hostile_outputs(hostile)
        for name, text in texts.items():
            assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]|##\\[", text), name
            commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
            assert len(commands) == (name == "github"), name
        page = Page(texts["html"])
        assert spelt in texts["human"] and spelt in texts["github"] and spelt in page.text
        assert "img" not in page.tags and page.tags.count("script") == 1
        assert not re.search(r"<img|<script|\[link\]\(", texts["markdown"])


def test_colour_is_for_terminals_and_no_color_turns_it_off() -> None:
    command, colour = f"boundary check {spec(MIXED)}", re.compile("\x1b\\[[0-9;]*m")
    assert "\x1b" not in expect(command, 1).out
    for prefix, wanted in [("", True), ("NO_COLOR=1", False), ("NO_COLOR=", True), ("TERM=dumb", False)]:
        code, shown = on_terminal(f"{prefix} {command}")
        assert (code, bool(colour.search(shown))) == (1, wanted), prefix


def test_messages_advice_and_the_table_fit_a_narrow_terminal() -> None:
    code, shown = on_terminal(f"NO_COLOR=1 boundary check {spec(UNDECIDED)} 2>/dev/null", 50)
    assert code == 3
    headline, rest = shown.split("╭")[0], shown.split("╰────")[-1]
    assert all(part in rest for part in ("help:", "surface", "escape paths", "UNKNOWN:"))
    assert [line for line in (headline + rest).splitlines() if len(line) > 50] == []
    assert on_terminal(f"boundary check {spec(MIXED)}", 1)[0] == 1


def test_a_closed_pipe_changes_no_exit_code() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    for arguments, code in [(["check", spec(MIXED)], 1), (["plan", "builtin:coding-agent"], 0), (["man"], 0)]:
        done = subprocess.run(["boundary", *arguments], stdout=writer, stderr=subprocess.PIPE, check=False)
        assert (done.returncode, done.stderr) == (code, b""), arguments
    assert subprocess.run(["boundary", "check", "/missing"], stderr=writer, check=False).returncode == 2
    expect("boundary completions bash >/dev/full", 2, "cannot write the output")


def test_progress_shows_on_a_terminal_and_is_cleared() -> None:
    expect("firewall drop")
    command = f"box --routed boundary check {spec(UNDECIDED)} --timeout 2s --format json"
    code, shown = on_terminal(f"{command} >/tmp/json")
    assert code == 3
    assert "waiting on 1 check" in shown and shown.endswith("\r\x1b[K")
    assert load("/tmp/json")["verdict"] == "unknown"
    assert expect(command, 3).err == ""
