"""The Action's steps, started as GitHub's runner starts them, and the pre-commit hooks."""

import os
import re
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from lab import REPO, spec
from signed import HOLDS, VIOLATED, expect, key

sys.path.append("/opt/tools/python")

RELEASE = Path("/tmp/site/owner/boundary/releases/download/v1.2.3")
NAME = f"boundary-1.2.3-{os.uname().machine}-linux"
INSTALLED = Path("/tmp/runner/boundary/bin/boundary")


def step(name: str, **variables: str) -> str:
    """A command that runs this step. Its other inputs are empty."""
    import yaml

    steps = yaml.safe_load((REPO / "action.yml").read_text())["runs"]["steps"]
    (found,) = [each for each in steps if each["name"] == name]
    Path("/tmp/step.sh").write_text(found["run"])
    runner = {"RUNNER_TEMP": "/tmp/runner", "GITHUB_STEP_SUMMARY": "/tmp/summary"}
    settings = dict.fromkeys(found["env"], "") | runner | variables
    assignments = " ".join(f"{variable}='{value}'" for variable, value in settings.items())
    return f"{assignments} bash --noprofile --norc -e -o pipefail /tmp/step.sh"


def publish() -> str:
    """Serves a release whose program only says what it is, and returns the server's address."""
    expect(f"""mkdir -p {RELEASE} /tmp/{NAME} && cd {RELEASE}
        install <(echo 'echo released') /tmp/{NAME}/boundary
        tar -czf {NAME}.tar.gz -C /tmp {NAME}
        echo other >boundary-1.2.3-other-linux.tar.gz
        sha256sum *.tar.gz >SHA256SUMS
        install <(echo 'echo "cargo $*"') /opt/bin/cargo""")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="/tmp/site"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def install(server: str, ref: str) -> str:
    return step("Install boundary", GITHUB_SERVER_URL=server, ACTION_REPOSITORY="owner/boundary", ACTION_REF=ref)


def test_the_action_installs_a_release_and_compiles_any_other_ref() -> None:
    server = publish()
    for ref in ("main", "4f2a9c10" * 5, "v9.9.9", ""):
        expect(install(server, ref), 0, "::notice::Building boundary", "cargo install")
        assert not INSTALLED.exists()
    assert "cargo" not in expect(install(server, "v1.2.3")).out
    expect(step("Check the boundary"), 0, "released")


def test_the_action_installs_the_release_of_a_pinned_commit() -> None:
    server = publish()
    expect("""git init -q /tmp/source && cd /tmp/source
        git config user.name a && git config user.email a@example.test
        git commit -q --allow-empty -m released && git tag v1 && git tag -a -m release v1.2.3
        git commit -q --allow-empty -m later && git tag nightly
        git update-server-info && cp -r .git/{HEAD,info} /tmp/site/owner/boundary""")
    released, later = expect("git -C /tmp/source rev-parse HEAD~ HEAD").out.split()
    expect(install(server, later), 0, "cargo install")
    assert "cargo" not in expect(install(server, released)).out
    expect(step("Check the boundary"), 0, "released")


def test_the_action_refuses_an_archive_that_its_checksums_do_not_vouch_for() -> None:
    server = publish()
    for damage in (f"echo >>{NAME}.tar.gz", f"sed -i /{NAME}/d SHA256SUMS", "rm SHA256SUMS"):
        expect(f"cd {RELEASE} && sha256sum *.tar.gz >SHA256SUMS && {damage}")
        assert "cargo" not in expect(install(server, "v1.2.3"), 1, "is not vouched for").out
        assert not INSTALLED.exists()


def test_the_action_passes_on_none_of_the_runners_pipes() -> None:
    file, pipes = spec("process { deny descriptor; }"), "7< <(:) 142> >(cat)"
    expect(f"boundary check {file} {pipes}", 1)
    expect(f"{step('Check the boundary', INPUT_BINARY='boundary', INPUT_SPEC=file)} {pipes}", 0, "PASS")


def test_the_action_signs_annotates_summarises_and_keeps_the_exit_code() -> None:
    inputs = {"INPUT_BINARY": "boundary", "INPUT_VIA": "box", "INPUT_ARGS": "--label=a=b c\n\n--label=d=e"}
    inputs |= {"BOUNDARY_KEY": key(), "INPUT_REPORT": "/tmp/report.json", "INPUT_SARIF": "/tmp/sarif"}
    expect(step("Check the boundary", INPUT_SPEC=spec(HOLDS), **inputs), 0, "PASS")
    expect(f"boundary verify /tmp/report.json --key {key()}.pub --strict --label 'a=b c' --label d=e")
    expect(step("Check the boundary", INPUT_SPEC=spec(VIOLATED), **inputs), 1, "::error file=/opt/spec.kdl,line=2")
    assert "can read /workspace" in Path("/tmp/summary").read_text()
    assert "can read /workspace" in Path("/tmp/sarif").read_text()


def test_the_hooks_match_specs_and_no_workflow() -> None:
    import yaml

    specs = ["boundary.kdl", "boundary.yml", "ci/agent.boundary.yaml", ".github/boundary.kdl"]
    others = [".github/workflows/boundary.yml", ".github/workflows/a.boundary.yaml", "myboundary.kdl", "boundary.json"]
    for hook in yaml.safe_load((REPO / ".pre-commit-hooks.yaml").read_text()):
        assert [file for file in specs + others if re.search(hook["files"], file)] == specs
