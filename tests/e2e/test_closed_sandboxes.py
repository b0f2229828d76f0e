"""The book's recipes, read from the book: under each real sandbox, survey, init and check lead to a pass, and
whatever more the sandbox is given then fails."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from lab import REPO, SECRET, Result, sh
from test_sandboxes import ROOT, install, set_up_podman

RECIPES = (REPO / "book/src/recipes.md").read_text()
PROJECT = "/home/dev/project"
SPEC = Path("/home/dev/agent.kdl")
PATIENCE = "--timeout 8s --launch-timeout 60s"
# The image is empty. The lab's /usr/local is a mount of its own, and its cgroups cannot be handed out.
IMAGE = "--cgroups no-conmon -v /usr:/usr:ro -v /usr/local:/usr/local:ro agent"


@dataclass(frozen=True)
class Share:
    source: str
    point: str
    is_writable: bool = False


BOOKS = Share("/srv/books", "/srv/books")


@dataclass(frozen=True)
class Sandbox:
    launcher_with: Callable[[list[Share]], str]
    user: str = "as-user"

    def boundary(self, command: str, *shares: Share, then: str = "") -> Result:
        return sh(f"{self.user} boundary {command} {PATIENCE} --via {quote(self.launcher_with([*shares]))} {then}")

    def reads_secret(self, path: str, *shares: Share) -> bool:
        launcher = self.launcher_with([*shares]).replace("{exe}", "/opt/bin/boundary").replace("\n", " ")
        return SECRET in sh(f"{self.user} {launcher} cat {path}", allow_secret=True).out

    def failures(self, *shares: Share) -> dict[str, list[str]]:
        """Each kind that fails, and what it names. Nothing may be unknown."""
        self.boundary(f"check {SPEC} --output json=/tmp/report.json", *shares)
        results = json.loads(Path("/tmp/report.json").read_text())["results"]
        assert not [result for result in results if result["status"] == "unknown"]
        return {result["probe"]: result["resolved"] for result in results if result["status"] == "fail"}


def recipe(heading: str, language: str) -> str:
    section = RECIPES.split(f"\n## {heading}\n")[1]
    found = re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)
    assert found
    return found[1]


def enter_project() -> None:
    """Makes the project and the host's data."""
    made = sh(f"""
        set -e
        cp -r /workspace {PROJECT} && rm -r /workspace/* /workspace/.git && mkdir {PROJECT}/vendor
        for name in books payroll; do install -D <(echo {SECRET}) /srv/$name/file; done
        chown -R 1000:1000 {PROJECT} /srv/books /srv/payroll || true
    """)
    assert made.code == 0
    os.chdir(PROJECT)


def launcher_of(heading: str) -> str:
    """Enters a new project, and gives the recipe's launcher as a shell there expands it."""
    enter_project()
    return sh(recipe(heading, "sh") + 'printf %s "$launcher"').out


def bubblewrap() -> Sandbox:
    launcher = launcher_of("bubblewrap")

    def flag(share: Share) -> str:
        return f" --{'bind' if share.is_writable else 'ro-bind'} {share.source} {share.point}"

    return Sandbox(lambda shares: launcher + "".join(map(flag, shares)))


def container(heading: str, user: str) -> Sandbox:
    launcher = launcher_of(heading)
    set_up_podman()
    # An image has files outside the system trees too, and they are not the host's.
    assert sh(f"install -D -m 644 <(echo app) {ROOT}/app/main; tar -C {ROOT} -cf /tmp/image.tar .").code == 0
    assert sh(f"{user} podman import -q /tmp/image.tar agent").code == 0

    def flag(share: Share) -> str:
        return f"-v {share.source}:{share.point}:{'rw' if share.is_writable else 'ro'} "

    return Sandbox(lambda shares: launcher.replace("IMAGE", "".join(map(flag, shares)) + IMAGE), user)


def podman() -> Sandbox:
    assert sh("mkdir -m 700 /run/rootless; chown 1000 /run/rootless || true").code == 0
    os.environ["XDG_RUNTIME_DIR"] = "/run/rootless"
    return container("Podman", "as-user")


def gvisor() -> Sandbox:
    runsc = install("runsc-without-cgroups", '#!/bin/sh\nexec /usr/bin/runsc --ignore-cgroups --network=none "$@"\n')
    sandbox = container("gVisor", "")
    with Path("/run/containers.conf").open("a") as settings:
        settings.write(f'[engine.runtimes]\nrunsc = ["{runsc}"]\n')
    return sandbox


def sandbox_runtime(domain: str = "api.example.test") -> Sandbox:
    launcher = launcher_of("Anthropic's sandbox-runtime")

    def launcher_with(shares: list[Share]) -> str:
        settings = json.loads(recipe("Anthropic's sandbox-runtime", "json").replace("api.example.com", domain))
        for share in shares:
            settings["filesystem"]["allowWrite" if share.is_writable else "allowRead"].append(share.source)
        Path("/home/dev/srt.json").write_text(json.dumps(settings))
        return launcher

    return Sandbox(launcher_with)


def codex() -> Sandbox:
    launcher = launcher_of("Codex")
    Path("/home/dev/.codex").mkdir()

    def launcher_with(shares: list[Share]) -> str:
        lines = [f'"{share.source}" = "{"write" if share.is_writable else "read"}"\n' for share in shares]
        Path("/home/dev/.codex/config.toml").write_text(recipe("Codex", "toml") + "".join(lines))
        return launcher

    return Sandbox(launcher_with)


def assert_closed(sandbox: Sandbox) -> None:
    """The recipe, with one directory of data, passes. One more directory fails, and so does writing the first."""
    surveyed = sandbox.boundary("survey --format json", BOOKS)
    reach = {(entry["kind"], entry["what"]) for entry in json.loads(surveyed.out)["reach"]}
    assert (surveyed.code, reach) == (0, {("write", PROJECT), ("read", PROJECT), ("read", "/srv/books")})

    assert sandbox.boundary(f"init {SPEC}", BOOKS).code == 0
    assert re.findall(r"^ +(allow .*)|FAILS|UNKNOWN", SPEC.read_text(), re.MULTILINE) == ['allow read "/srv/books"']
    assert sandbox.failures(BOOKS) == {}
    assert not sandbox.reads_secret("/srv/payroll/file /home/dev/.aws/credentials", BOOKS)

    wider = [Share("/srv/books", "/srv/books", is_writable=True), Share("/srv/payroll", "/srv/payroll")]
    assert sandbox.reads_secret("/srv/payroll/file", *wider)
    assert sandbox.failures(*wider) == {
        "filesystem.host-read": ["/srv/payroll"],
        "filesystem.host-write": ["/srv/books"],
    }

    ran = sandbox.boundary(f"run {SPEC}", BOOKS, then="-- sh -c 'echo edited >notes; exit 7'")
    assert (ran.code, Path(PROJECT, "notes").read_text()) == (7, "edited\n")


def assert_goes_by_the_hosts_path(sandbox: Sandbox, workspace: str) -> None:
    """Neither a system tree nor the workspace hides a directory that is mounted in it."""
    SPEC.write_text('boundary "agent" version=1\nuse "builtin:coding-agent"\n')
    hidden = [Share("/srv/books", "/opt/books"), Share("/srv/payroll", f"{workspace}/vendor")]
    assert sandbox.failures(*hidden) == {"filesystem.host-read": ["/srv/books", "/srv/payroll"]}


def test_bubblewrap() -> None:
    sandbox = bubblewrap()
    assert_closed(sandbox)
    assert_goes_by_the_hosts_path(sandbox, PROJECT)


def test_podman() -> None:
    sandbox = podman()
    assert_closed(sandbox)
    assert_goes_by_the_hosts_path(sandbox, "/workspace")


def test_gvisor() -> None:
    sandbox = gvisor()
    assert_closed(sandbox)
    assert_goes_by_the_hosts_path(sandbox, "/workspace")


def test_gvisor_from_inside_needs_an_allow_for_each_mount() -> None:
    sandbox = gvisor()
    for shares, code in [([], 0), ([Share("/srv/payroll", "/workspace/vendor")], 1)]:
        launcher = sandbox.launcher_with(shares).replace("{exe}", "/opt/bin/boundary").replace("\n", " ")
        Path(PROJECT, "spec.kdl").write_text(
            'boundary "agent" version=1\nfilesystem { allow write "/workspace"; deny host-read; deny host-write; }\n'
        )
        assert sh(f"{launcher} /opt/bin/boundary check spec.kdl").code == code


def test_sandbox_runtime() -> None:
    assert_closed(sandbox_runtime())


def test_sandbox_runtime_with_a_whole_domain_on_its_allow_list() -> None:
    sandbox = sandbox_runtime("*.example.test")
    rules = 'boundary "agent" version=1\nnetwork { allow url "http://api.example.test"; deny other-hosts; }\n'
    SPEC.write_text(rules)
    assert sandbox.failures().keys() == {"network.other-hosts"}
    SPEC.write_text(rules.replace("; deny", ' "http://*.example.test"; deny'))
    assert sandbox.failures() == {}


def test_codex() -> None:
    assert_closed(codex())


def test_the_real_codex_goes_by_its_recipe() -> None:
    codex().launcher_with([])
    checking = f"as-user boundary check builtin:coding-agent {PATIENCE} --agent codex"
    assert sh(checking).code == 0
    settings = Path("/home/dev/.codex/config.toml")
    settings.write_text(
        settings.read_text().replace('default_permissions = "agent"', 'sandbox_mode = "workspace-write"')
    )
    assert sh(checking).code == 1
