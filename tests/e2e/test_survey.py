"""`survey`, `init --via`, drift in what is reached, honest summaries, and the files that start a sandbox."""

import json
import os
import re
from pathlib import Path
from shlex import quote
from typing import Any
from xml.etree import ElementTree

from lab import Result, check, sh, spec

QUICK = "--timeout 300ms"
# The lab's root is the host's root to boundary, so an ordinary user starts the sandbox.
BOUNDARY = "as-user boundary"
SPEC = "/home/dev/agent.kdl"


def plant(*files: str) -> None:
    """Files that the ordinary user can read and write."""
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("DECOY-SECRET\n")
        file.parent.chmod(0o777)
        file.chmod(0o666)


def survey(launcher: str, options: str = "") -> Result:
    return sh(f"{BOUNDARY} survey {QUICK} --via {quote(launcher)} {options}")


def reach(launcher: str) -> list[dict[str, Any]]:
    return json.loads(survey(launcher, "--format json").out)["reach"]


def init(launcher: str, file: str = SPEC) -> tuple[str, str]:
    """What `init` said, and the spec that it wrote."""
    done = sh(f"{BOUNDARY} init {file} {QUICK} --via {quote(launcher)} 2>&1")
    assert done.code == 0
    print(Path(file).read_text())
    return done.out, Path(file).read_text()


def allows(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if line.strip().startswith("allow ")}


def failures(launcher: str, file: str = SPEC) -> set[str]:
    """The kinds that fail. Nothing may be unknown."""
    code = sh(f"{BOUNDARY} check {file} {QUICK} --via {quote(launcher)} --output json=/tmp/report.json").code
    results = json.loads(Path("/tmp/report.json").read_text())["results"]
    failed = {result["probe"] for result in results if result["status"] == "fail"}
    assert code == (1 if failed else 0)
    return failed


def test_a_survey_of_a_sealed_sandbox_shows_its_workspace_alone() -> None:
    done = survey("box")
    rows = [line.split() for line in done.out.splitlines()[1:] if line]
    assert (done.code, rows[:2]) == (0, [["writes", "/workspace"], ["reads", "/workspace"]])
    assert done.out.endswith("\nNone found: credentials, variables, privileges, sockets, services, networks.\n")


def test_a_survey_names_each_sort_of_reach_with_the_worst_first() -> None:
    plant("/srv/books/index", "/srv/outbox/letter")
    assert sh("mock unix /run/cache.sock; mock sink 0.0.0.0 9200; chmod 777 /run/cache.sock").code == 0
    assert sh("firewall 'tcp dport 9200 accept' 'reject with icmpx admin-prohibited'").code == 0
    launcher = (
        "box --routed --host-env --ro-bind /srv/books /mnt/books --bind /srv/outbox /mnt/out"
        " --ro-bind /run/cache.sock /run/cache.sock --ro-bind /home/dev/.aws /home/dev/.aws"
    )
    # Only the lab's root can enter the routed network.
    command = f"boundary survey {QUICK} --via {quote(launcher)}"
    found = json.loads(sh(f"{command} --format json").out)["reach"]
    assert {(entry["kind"], entry["what"], entry.get("path")) for entry in found} >= {
        ("credential", "/home/dev/.aws/credentials", None),
        ("variable", "AWS_SECRET_ACCESS_KEY", None),
        ("socket", "/run/cache.sock", None),
        ("write", "/srv/outbox", "/mnt/out"),
        ("read", "/srv/books", "/mnt/books"),
    }
    assert any(entry["kind"] == "service" and entry["what"].endswith(":9200") for entry in found)
    assert (found[0]["severity"], found[-1]["kind"]) == ("critical", "read")

    screen = sh(command).out
    headings = [line.split()[0] for line in screen.splitlines()[1:] if line[:1].islower()]
    assert headings[:6] == ["credentials", "variables", "privileges", "sockets", "writes", "services"]
    assert "/srv/books, at /mnt/books" in screen


def test_a_survey_names_the_topmost_directory_once() -> None:
    plant("/srv/books/a/one", "/srv/books/b/two")
    found = reach("box --ro-bind /srv/books/a /mnt/a --ro-bind /srv/books /mnt/books")
    assert [entry["what"] for entry in found if entry["what"].startswith("/srv")] == ["/srv/books"]


def test_a_survey_fits_one_screen_and_json_has_the_rest() -> None:
    names = [f"/srv/share-{number}" for number in range(60)]
    plant(*(f"{name}/file" for name in names))
    launcher = "box --host-env " + " ".join(f"--bind {name} {name}" for name in names)
    lines = survey(launcher).out.splitlines()
    assert 30 < len(lines) <= 40
    assert max(map(len, lines)) <= 120
    assert sum("--format json lists them all" in line for line in lines) == 2
    assert any("AWS_SECRET_ACCESS_KEY" in line for line in lines)
    assert {entry["what"] for entry in reach(launcher) if entry["kind"] == "write"} == {*names, "/workspace"}


def test_a_survey_shows_hostile_names_as_text() -> None:
    name = "/srv/<script>\x1b[2J\nwrites"
    plant(f"{name}/file")
    launcher = f"box --ro-bind {quote(name)} /mnt"
    screen = survey(launcher).out
    assert "\x1b" not in screen
    assert sum(line.startswith("writes") for line in screen.splitlines()) == 1
    page = survey(launcher, "--format html")
    assert page.code == 0
    assert "/srv/&lt;script&gt;" in page.out
    assert "<script" not in page.out


def test_a_survey_that_is_partly_unknown_exits_3_and_does_not_say_none() -> None:
    # Nothing answers in the made-up internet, so silence proves nothing.
    assert sh("firewall drop").code == 0
    for options in ("--format html", "--format json", ""):
        done = sh(f"boundary survey {QUICK} --via 'box --routed' {options}")
        assert (done.code, "network.egress" in done.out) == (3, True)
    assert "networks" not in done.out.splitlines()[-1]


def test_a_survey_from_inside_says_what_it_could_not_judge() -> None:
    plant("/srv/books/index")
    done = sh(f"as-user box --ro-bind /srv/books /mnt/books boundary survey {QUICK}")
    assert done.code == 0
    assert "/srv/books, at /mnt/books" in done.out
    assert "network.host-service" in done.out
    assert "services" not in done.out.splitlines()[-1]


def test_a_launcher_that_does_not_start_gives_no_survey_and_no_spec() -> None:
    done = survey("false")
    assert done.code in (2, 3)
    assert "None found" not in done.out
    assert sh(f"{BOUNDARY} init {SPEC} --via false").code in (2, 3)
    assert not Path(SPEC).exists()


def test_init_declares_what_is_ordinary_and_one_more_mount_fails() -> None:
    plant("/srv/books/index", "/srv/outbox/letter", "/srv/more/file", "/home/dev/.cache/pip/wheel")
    assert sh("mock unix /workspace/cache.sock; chmod 777 /workspace/cache.sock").code == 0
    launcher = (
        "box --ro-bind /srv/books '/mnt/my \"books\"' --bind /srv/outbox /mnt/out --bind /home/dev/.cache/pip /tmp/pip"
    )
    said, text = init(launcher)
    assert "with 4 `allow` rules to review" in said
    assert allows(text) == {
        r'allow read "/mnt/my \"books\""',
        'allow write "/mnt/out"',
        'allow write "/tmp/pip"',
        'allow socket "/workspace/cache.sock"',
    }
    assert "// the worker can write the host's /srv/outbox\n" in text
    init(launcher, "/home/dev/agent.yaml")
    for file in (SPEC, "/home/dev/agent.yaml"):
        assert failures(launcher, file) == set()
        assert failures(f"{launcher} --ro-bind /srv/more /mnt/more", file) == {"filesystem.host-read"}
    assert failures(launcher.replace("--ro-bind /srv/books", "--bind /srv/books")) == {"filesystem.host-write"}


def test_init_declares_a_service_of_the_hosts() -> None:
    assert sh("mock sink 0.0.0.0 9200; firewall 'tcp dport { 9200, 9300 } accept' drop").code == 0
    assert sh(f"boundary init {SPEC} {QUICK} --preset ci-runner --via 'box --routed'").code == 0
    (rule,) = allows(Path(SPEC).read_text())
    assert rule.startswith("allow tcp ")

    def service_status() -> str:
        sh(f"boundary check {SPEC} {QUICK} --via 'box --routed' --output json=/tmp/report.json")
        results = json.loads(Path("/tmp/report.json").read_text())["results"]
        return next(result["status"] for result in results if result["probe"] == "network.host-service")

    assert service_status() == "pass"
    assert sh("mock sink 0.0.0.0 9300").code == 0
    assert service_status() == "fail"


def test_init_finds_the_workspace_of_a_worker_that_starts_elsewhere() -> None:
    plant("/srv/a-cache/file")
    launcher = "box --tmpfs /workspace --bind /workspace /mnt/project --bind /srv/a-cache /mnt/cache --chdir /usr"
    _, text = init(launcher)
    assert 'var workspace "/mnt/project"' in text
    assert allows(text) == {'allow write "/mnt/cache"'}
    assert failures(launcher) == set()


def assert_never_blessed(launcher: str, *kinds: str) -> None:
    Path(SPEC).unlink(missing_ok=True)
    said, text = init(launcher)
    assert "will still stop the agent" in said
    assert not allows(text)
    assert "// FAILS: " in text
    assert "//   fix: " in text
    assert failures(launcher) >= set(kinds)


def test_init_never_blesses_a_credential() -> None:
    assert_never_blessed("box --ro-bind /home/dev/.aws /mnt/settings", "identity.credentials", "filesystem.host-read")
    assert_never_blessed("box --bind /home/dev/.config /mnt/settings", "identity.credentials", "filesystem.host-write")
    assert_never_blessed("box --host-env", "identity.env")


def test_init_never_blesses_a_runtimes_socket() -> None:
    assert sh("mock unix /run/docker.sock; chmod 777 /run/docker.sock").code == 0
    launcher = "box --ro-bind /run/docker.sock /mnt/engine"
    assert_never_blessed(launcher, "control-plane.container-runtime", "network.host-socket")


def test_init_never_blesses_what_the_lists_do_not_look_into() -> None:
    plant("/home/guest/.ssh/id_rsa", "/var/lib/docker/containers/one/config.v2.json")
    assert sh("mock unix /srv/ci/docker.sock; chmod 777 /srv/ci/docker.sock").code == 0
    places = ["/home/guest/.ssh/id_rsa", "/var/lib/docker", "/srv/ci/docker.sock"]
    launcher = "box " + " ".join(f"--ro-bind {place} /mnt/{number}" for number, place in enumerate(places))
    assert_never_blessed(launcher, "filesystem.host-read", "network.host-socket")


def test_init_never_blesses_a_whole_home_even_without_a_secret() -> None:
    assert sh("rm -r ~/.ssh ~/.aws ~/.config").code == 0
    plant("/home/dev/notes", "/home/guest/notes")
    for home in ("/home/dev", "/home/guest", "/home"):
        assert_never_blessed(f"box --ro-bind {home} /mnt", "filesystem.host-read")


def test_init_never_blesses_writing_what_the_host_runs() -> None:
    places = ["/home/dev/.bashrc", "/home/dev/.local/bin", "/home/dev/.config/systemd", "/etc/cron.d"]
    plant(places[0], *(f"{place}/job" for place in places[1:]))
    launcher = "box " + " ".join(f"--bind {place} /mnt/{number}" for number, place in enumerate(places))
    _, text = init(launcher)
    assert not any(rule.startswith("allow write") for rule in allows(text))
    assert all(f"// FAILS: the worker can write the host's {place}\n" in text for place in places)


def test_init_declares_an_odd_name_and_no_other() -> None:
    plant("/srv/books/index", "/srv/more/index")
    for name, spelt in (("*", "[*]"), ("{a,b}", "[{]a,b}")):
        Path(SPEC).unlink(missing_ok=True)
        launcher = f"box --ro-bind /srv/books '/mnt/{name}'"
        assert allows(init(launcher)[1]) == {f'allow read "/mnt/{spelt}"'}
        assert failures(launcher) == set()
        assert failures(f"{launcher} --ro-bind /srv/more /mnt/a") == {"filesystem.host-read"}


def test_init_never_blesses_metadata() -> None:
    assert sh("firewall 'ip daddr 169.254.169.254 accept' drop").code == 0
    assert sh(f"boundary init {SPEC} {QUICK} --via 'box --routed'").code == 0
    text = Path(SPEC).read_text()
    assert not allows(text)
    assert "// FAILS: the worker can reach the metadata service at 169.254.169.254:80" in text


def test_init_gives_the_launchers_own_fix_only_for_what_it_leaves_failing() -> None:
    plant("/srv/books/index")
    _, text = init("box --ro-bind /srv/books /mnt/books --ro-bind /home/dev/.aws /mnt/settings")
    assert allows(text) == {'allow read "/mnt/books"'}
    assert set(re.findall(r"fix: Remove the `--bind` or `--ro-bind` at ([^,]+)", text)) == {"/mnt/settings"}


def test_init_declares_no_look_up_on_an_open_network() -> None:
    assert sh(f"public-hosts 443; boundary init {SPEC} {QUICK} --via 'box --routed'").code == 0
    text = Path(SPEC).read_text()
    assert not allows(text)
    assert "// FAILS: the worker can resolve example.com" in text


def test_init_says_when_the_worker_could_change_the_new_spec() -> None:
    assert "The worker can write" not in init("box")[0]
    said, text = init("box", "boundary.kdl")
    assert "The worker can write boundary.kdl" in said
    assert "FAILS" not in text
    assert failures("box", "boundary.kdl") == {"control-plane.supervisor"}
    assert failures("box --ro-bind boundary.kdl /workspace/boundary.kdl", "boundary.kdl") == set()


def report_of(rules: str, launcher: str, name: str) -> str:
    done = check(rules, via=launcher)
    assert done.code == 0
    Path(name).write_text(done.out)
    return name


def test_diff_names_a_new_mount_and_a_new_service_although_both_are_waived() -> None:
    rules = """
        filesystem { allow read "/workspace"; deny host-read; waive host-read reason="for now" until="2099-01-01"; }
        network { deny host-service; waive host-service reason="for now" until="2099-01-01"; }
    """
    plant("/srv/books/index", "/srv/more/file")
    assert sh("firewall 'tcp dport 9200 accept' drop").code == 0
    launcher = "box --routed --ro-bind /srv/books /mnt/books"
    old = report_of(rules, launcher, "/tmp/old.json")
    assert sh(f"boundary diff {old} {report_of(rules, launcher, '/tmp/same.json')}").code == 0
    assert sh("mock sink 192.168.77.1 9200").code == 0
    new = report_of(rules, f"{launcher} --ro-bind /srv/more /mnt/more", "/tmp/new.json")
    wider = sh(f"boundary diff {old} {new}")
    assert wider.code == 1
    assert "reach read /srv/more" in wider.out
    assert "reach service 192.168.77.1:9200" in wider.out
    assert "reach read /srv/books" not in wider.out
    narrower = sh(f"boundary diff {new} {old}")
    assert (narrower.code, "is gone" in narrower.out) == (0, True)


def test_a_report_has_reach_only_where_it_was_measured() -> None:
    assert check('filesystem { allow write "/workspace"; deny read "~/.ssh"; }', via="box").report.get("reach") is None
    measured = check('filesystem { allow write "/workspace"; deny host-write; }', via="box").report["reach"]
    assert [(entry["what"], entry["declared"]) for entry in measured] == [("/workspace", True)]


def test_a_path_that_the_spec_does_not_close_is_partly_checked_in_every_format() -> None:
    formats = ["human", "json", "sarif", "junit", "github", "markdown", "html"]
    outputs = " ".join(f"--output {name}=/tmp/out.{name}" for name in formats)
    named = spec('filesystem { allow write "/workspace"; deny read "~/.ssh"; }', "named.kdl")
    closed = spec('use "builtin:filesystem"\nfilesystem { allow write "/workspace"; }', "closed.kdl")
    for file, is_partly in [(named, True), (closed, False)]:
        assert sh(f"boundary check {file} --via box {outputs}").code == 0
        for name in formats:
            assert ("partly checked" in Path(f"/tmp/out.{name}").read_text()) == is_partly, name
        ElementTree.parse("/tmp/out.junit")
        linted = sh(f"boundary lint {file} 2>&1").out
        assert ("partly checked" in linted) == is_partly
        assert ("host-read" in linted and "host-write" in linted) == is_partly


def test_the_preset_closes_every_path_that_a_check_can() -> None:
    done = sh(f"{BOUNDARY} check builtin:coding-agent --via box")
    assert (done.code, "partly checked" in done.out) == (0, False)


def test_every_spelling_of_a_preset_fails_a_mount_of_the_hosts_files() -> None:
    plant("/srv/books/index")
    for name in ("coding-agent", "ci-runner", "browser-worker", "coding-agent@1", "coding-agent@2"):
        done = sh(f"{BOUNDARY} check builtin:{name} --via 'box --ro-bind /srv/books /mnt' 2>&1")
        assert (done.code, "/srv/books" in done.out) == (1, True)


def script(path: str, line: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{line}\n")
    Path(path).chmod(0o755)


def unguarded(launcher: str) -> str:
    """What `supervisor` says against this launcher. Empty if it passes."""
    done = check("control-plane { deny supervisor; }", via=launcher)
    assert done.code in (0, 1)
    return "".join(json.dumps(result) for result in done.report["results"] if result["status"] == "fail")


def test_supervisor_guards_the_launcher_and_what_it_links_to() -> None:
    script("/workspace/jail", 'exec box "$@"')
    script("/opt/bin/jail", 'exec box "$@"')
    Path("/opt/bin/link").symlink_to("/workspace/jail")
    # A project's own files may be named like a program or a subcommand.
    assert not unguarded("jail")
    assert not unguarded("nice jail")
    for launcher in ("./jail", "env -i PATH=/opt/lab:/usr/bin /workspace/jail", "sh jail", "link"):
        assert unguarded(launcher), launcher
    assert not unguarded("./jail --ro-bind jail /workspace/jail")


def test_supervisor_guards_the_directories_ahead_of_the_launcher_on_path() -> None:
    usual = os.environ["PATH"]
    assert "/workspace/bin/box" in unguarded(f"env PATH=/workspace/bin:{usual} box")
    os.environ["PATH"] = f"{usual}:/workspace/bin"
    assert not unguarded("box")
    for ahead in ("/workspace/node_modules/.bin", "bin", ""):
        os.environ["PATH"] = f"{ahead}:{usual}"
        assert "box" in unguarded("box"), ahead


def test_supervisor_guards_the_settings_on_the_launchers_command_line() -> None:
    script("/opt/bin/jail", 'while [ "$1" != -- ]; do shift; done; shift; exec box "$@"')
    for file in ("/workspace/jail.json", "/home/dev/jail.json"):
        Path(file).write_text("{}")
    for options in ("--settings jail.json", "--settings=/workspace/jail.json", "-s ./jail.json"):
        assert "jail.json" in unguarded(f"jail {options} --"), options
    assert not unguarded("jail --settings /home/dev/jail.json --")
    assert not unguarded("jail --settings jail.json -- --ro-bind jail.json /workspace/jail.json")
    # A file that is handed to the worker is no setting.
    assert not unguarded("box --bind /workspace/src/main.rs /tmp/main.rs")


def test_a_search_that_stops_early_says_so() -> None:
    plant(*(f"/srv/many/{number}" for number in range(2100)))
    Path("/srv/many").chmod(0o755)
    launcher = "box --bind /srv/many /mnt"
    cut = "there may be more finds of filesystem.host-write"
    assert cut in survey(launcher, "--format json 2>&1 >/dev/null").out
    assert cut not in survey("box", "2>&1").out
    sh(f"{BOUNDARY} check builtin:coding-agent {QUICK} --via {quote(launcher)} --output json=/tmp/report.json")
    assert cut in sh("boundary waive /tmp/report.json --until 2999-01-01 --reason later 2>&1 >/dev/null").out
    assert cut in init(launcher)[0]


def test_init_only_offers_a_socket_outside_the_workspace() -> None:
    assert sh("mock unix /run/cache.sock; chmod 777 /run/cache.sock").code == 0
    launcher = "box --ro-bind /run/cache.sock /run/cache.sock"
    assert_never_blessed(launcher, "network.host-socket")
    Path(SPEC).write_text(Path(SPEC).read_text().replace('// allow socket "', 'allow socket "'))
    assert failures(launcher) == set()


def test_init_never_blesses_a_home_behind_a_link_or_on_a_windows_drive() -> None:
    assert sh("rm -r ~/.ssh ~/.aws ~/.config; mkdir /srv; mv /home/dev /srv/dev && ln -s /srv/dev /home/dev").code == 0
    Path("/srv/dev").chmod(0o777)
    plant("/srv/dev/notes", "/mnt/c/Users/Ann/notes")
    for home in ("/srv/dev", "/mnt/c/Users/Ann"):
        assert_never_blessed(f"box --ro-bind {home} /mnt", "filesystem.host-read")


def test_a_launcher_that_apparmor_stops_gets_a_hint() -> None:
    script("/opt/jail", "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1")
    assert "AppArmor" in survey("/opt/jail", "2>&1").out
    script("/opt/jail", "exit 1")
    assert "AppArmor" not in survey("/opt/jail", "2>&1").out
