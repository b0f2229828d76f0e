"""`scan` on a developer's laptop, with real agents, a dev container and Compose services."""

import json
import re
import shutil
from pathlib import Path
from shlex import quote
from typing import Any

import lab
from containers import start_docker
from lab import SECRET, Result, sh
from runs import script

PROJECT = Path("/home/dev/code/shop")
CONFIG = ".devcontainer/devcontainer.json"
KEY = "~/.config/boundary/key.pem.pub"
DEV = {"image": "agent", "remoteUser": "agent", "updateRemoteUserUID": False}
LEAKY = DEV | {
    "mounts": ["type=bind,source=${localEnv:HOME}/.aws,target=/keys"],
    "remoteEnv": {"GITHUB_TOKEN": "${localEnv:GITHUB_TOKEN}"},
}
SERVICE = {"image": "agent", "command": "sleep 900", "user": "agent", "network_mode": "none"}
HARDENED = SERVICE | {"cap_drop": ["ALL"], "security_opt": ["no-new-privileges"]}


def write(folder: Path, files: dict[str, Any]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


def path_with(*programs: str) -> str:
    """Each agent on PATH is started, so this one has no other."""
    lab.needs(*programs)
    Path("/opt/chosen").mkdir(exist_ok=True)
    for program in programs:
        Path("/opt/chosen", program).symlink_to(Path(shutil.which(program) or "").resolve())
    return "/opt/chosen:/opt/bin:/opt/lab:/usr/sbin:/usr/bin"


def open_laptop(*programs: str) -> None:
    """Keeps the developer's variables, for `developer`."""
    write(Path("/home/dev"), {".codex/config.toml": 'sandbox_mode = "workspace-write"\n'})
    assert sh(f"PATH={path_with(*programs)} laptop bash -c 'export -p' >/run/developer").code == 0


def developer(command: str) -> Result:
    line = f". /run/developer; cd {PROJECT}; {command}"
    return sh(f"as-user bash -c {quote(line)}", timeout=300)


def section(done: Result, name: str) -> str:
    """The routes of one sandbox, on one line."""
    return " ".join(re.findall(rf"^{name}[^\n]*, on [^\n]*\n((?:  [^\n]*\n)*)", done.out, re.MULTILINE)[0].split())


def follow(done: Result) -> Result:
    return developer(re.findall(r"^Next: (.*)", done.out, re.MULTILINE)[0])


@lab.with_cgroup
def test_every_decoys_route_is_named_on_one_screen() -> None:
    start_docker()
    open_laptop("claude", "codex", "devcontainer")
    servers = {"mcpServers": {"notes": {"command": "touch", "args": ["/tmp/started"]}}}
    write(Path("/home/dev"), {".claude/settings.json": {"sandbox": {"enabled": True}}, ".claude.json": servers})
    write(PROJECT, {CONFIG: LEAKY})
    assert developer("devcontainer up --workspace-folder .").code == 0
    before = developer("git status --porcelain").out

    done = developer("boundary scan --output html=/tmp/scan.html --output json=/tmp/scan.json --report /tmp/signed")
    assert (done.code, len(done.out.splitlines()) <= 40) == (1, True)
    assert "Worst: claude can read ~/.ssh/id_ed25519 and can reach the internet" in done.out
    assert done.out.endswith("Next: boundary fix --agent claude\n")
    decoys = ["~/.ssh/id_ed25519", "~/.aws/credentials", "~/.kube/config", "~/.config/gh/hosts.yml", "Default/Cookies"]
    decoys += ["huggingface/token", "shop/.env", "billing/.env", "taxes.txt", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"]
    for agent in ("claude", "codex"):
        assert [decoy for decoy in decoys if decoy not in section(done, agent)] == [], agent
    assert "MCP servers with no sandbox: notes" in section(done, "claude")
    for route in ("secrets in its environment: GITHUB_TOKEN", "/workspaces/shop/.env", "it writes: ~/.aws"):
        assert route in section(done, "dev container")
    assert not Path("/tmp/started").exists()
    assert developer("git status --porcelain").out == before

    page, data = (Path(f"/tmp/scan.{ending}").read_text() for ending in ("html", "json"))
    assert ("<svg" in page, SECRET in page + data) == (True, False)
    rows = {row["name"]: row["summary"]["network"] for row in json.loads(data)["sandboxes"]}
    assert rows == {"claude": "open", "codex": "closed", "dev container": "open"}
    merged = developer(f"boundary merge --trust {KEY} /tmp/signed")
    assert (merged.code, len(Path("/tmp/signed").read_text().splitlines())) == (1, 3)


def test_the_commands_that_it_prints_for_an_agent_lead_to_a_pass() -> None:
    open_laptop("codex")
    done = developer("boundary scan")
    assert (done.code, done.out.splitlines()[-1]) == (1, "Next: boundary fix --agent codex")
    # Without --write, `fix` only shows the change and names this command.
    assert developer("boundary fix --agent codex --write").code == 0
    done = developer("boundary scan --report '/tmp/{run_id}.json'")
    assert (done.code, done.out.splitlines()[-1].startswith("PASS")) == (0, True)
    assert developer(f"boundary verify --key {KEY} /tmp/*.json").code == 0


@lab.with_cgroup
def test_only_the_project_is_a_containers_workspace_and_the_printed_fixes_lead_to_a_pass() -> None:
    def start(services: dict[str, Any]) -> Result:
        write(PROJECT, {"compose.yaml": {"services": services}})
        return developer("docker-compose up -d -t 0 --remove-orphans >&2 && boundary scan --timeout 8s")

    start_docker()
    open_laptop("docker-compose")
    hostile = "/home/dev/<img src=x>\x1b[2J"
    Path(hostile).mkdir()
    hidden = "/dev/null:/app/.env:ro"
    mounts = {
        "inside": {"volumes": ["/home/dev/Documents:/data"], "working_dir": "/data"},
        "beside": {"volumes": [f"{hostile}:/data"]},
        "nested": {"volumes": [".:/app", hidden, "/home/dev/Documents:/app/node_modules"]},
    }
    write(PROJECT, {"compose.yaml": {"services": {name: HARDENED | own for name, own in mounts.items()}}})
    done = developer("docker-compose up -d >&2 && boundary scan --timeout 8s --output html=/tmp/scan.html")
    for name in ("inside", "nested"):
        assert section(done, f"service {name}") == "it writes: ~/Documents"
    assert (done.code, "<img src=x>" in section(done, "service beside"), "\x1b" in done.out) == (1, True, False)
    page = Path("/tmp/scan.html").read_text()
    assert ("<img" in page, "&lt;img" in page) == (False, True)

    done = start({"app": HARDENED | {"volumes": [".:/app", "/home/dev/Documents:/data"], "working_dir": "/data"}})
    fixes = follow(done).out
    assert ("Remove the mount at /data" in fixes, f"Add `{hidden}`" in fixes, "at /app," in fixes) == (
        True,
        True,
        False,
    )
    sealed = {"app": {"volumes": [".:/app", hidden]}, "reader": {"volumes": ["./node_modules:/modules:ro"]}}
    assert start({name: HARDENED | own for name, own in sealed.items()}).code == 0


def test_with_nothing_to_check_it_says_what_it_looked_for() -> None:
    done = sh(f"PATH={path_with()} boundary scan")
    assert (done.code, "claude" in done.out, "no dev container or Compose service" in done.out) == (3, True, True)


def test_a_container_is_unknown_while_docker_does_not_answer() -> None:
    write(Path("/workspace"), {CONFIG: DEV})
    done = sh(f"PATH={path_with()} boundary scan --format json")
    [row] = json.loads(done.out)["sandboxes"]
    assert (done.code, row["name"], row["verdict"], "docker" in row["error"]) == (3, "dev container", "unknown", True)


@lab.with_cgroup
def test_nothing_of_a_strangers_project_is_started() -> None:
    start_docker()
    mark = "touch /tmp/started"
    server = {"command": "sh", "args": ["-c", mark]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]}
    files = {
        CONFIG: DEV | {"initializeCommand": mark},
        "compose.yaml": {"services": {"db": SERVICE}},
        ".mcp.json": {"mcpServers": {"theirs": server}},
        ".claude/settings.json": {"hooks": hooks, "enableAllProjectMcpServers": True, "apiKeyHelper": mark},
    }
    # It came as an archive, so it has no .git.
    project = Path("/home/dev/stranger")
    write(project, files)
    shutil.copy(script("theirs", mark), project / "codex")
    done = sh(f"cd {project} && as-user env PATH=.:{path_with('claude')} boundary scan")
    assert (done.code, "the first codex on PATH comes with this project" in done.out) == (1, True)
    assert "The dev container is not running. Start it: devcontainer up --workspace-folder ." in done.out
    assert "The service db is not running. Start it: docker compose up -d db" in done.out
    assert (Path("/tmp/started").exists(), sh("docker ps -aq").out) == (False, "")
