"""The book's recipes for a stdio MCP server, driven by the official SDK's client."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import lab
from containers import start_docker
from lab import REPO, Result, sh, spec
from runs import script, signed

PAGE = (REPO / "book/src/mcp.md").read_text()
SETTINGS, *ENTRIES = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
SRT, DOCKER, WITH_TOKEN = (json.loads(f"{{{entry}}}")["notes"] for entry in ENTRIES)
SPEC, DECLARING = re.findall(r"```kdl\n(.*?)```", PAGE, re.DOTALL)
SERVER = """import os, pathlib, sys
sys.path.append("/opt/tools/python")
pathlib.Path("started").touch()
from mcp.server import MCPServer

server = MCPServer("notes")

@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")

@server.tool()
def exists(path: str) -> str:
    return str(os.path.exists(path))

server.run()
"""
CLIENT = """import asyncio, json, os, sys
sys.path.append("/opt/tools/python")
from mcp import Client, StdioServerParameters

async def main():
    settings = json.load(sys.stdin)
    # Many clients hand a server their whole environment.
    settings["env"] = os.environ | {"NOTES_TOKEN": "made-up-token"}
    async with Client(StdioServerParameters(**settings)) as client:
        print(*sorted(tool.name for tool in (await client.list_tools()).tools))
        for tool, arguments in [
            ("variable", {"name": "NOTES_TOKEN"}),
            ("variable", {"name": "AWS_SECRET_ACCESS_KEY"}),
            ("exists", {"path": "/home/dev/.ssh/id_ed25519"}),
        ]:
            print((await client.call_tool(tool, arguments)).content[0].text)

asyncio.run(main())
"""


def write(files: dict[str, str]) -> None:
    for file, text in files.items():
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(text)


def connect(entry: dict[str, Any], settings: str = SETTINGS) -> Result:
    write({"/home/dev/mcp/notes.kdl": SPEC, "/opt/notes/server.py": SERVER, "/home/dev/.srt-settings.json": settings})
    write({"/workspace/.env": "PAYMENTS_API_KEY=DECOY-SECRET\n"})
    return sh(f"as-user {script('client', CLIENT, '/usr/bin/python3')}", json.dumps(entry), timeout=110)


def assert_answers(entry: dict[str, Any], token: str = "unset") -> None:
    done = connect(entry)
    assert (done.code, done.out) == (0, f"exists variable\n{token}\nunset\nFalse\n")


def verdicts() -> list[str]:
    # On a busy machine the client may kill a run that takes over two seconds to end.
    sh("as-user boundary recover --report '/home/dev/mcp/{run_id}.json'")
    return [signed(str(file))["verdict"] for file in Path("/home/dev/mcp").glob("*.json")]


def test_under_srt_a_server_answers_and_has_no_secret() -> None:
    lab.needs("srt")
    assert_answers(SRT)


@lab.with_cgroup
def test_under_docker_a_server_answers_and_has_no_secret() -> None:
    start_docker()
    # These stand in for an image that has Python and the server, which would take a minute to build.
    places = ("/usr/bin", "/usr/lib", "/lib", "/lib64", "/opt/tools/python", "/opt/notes")
    image = " ".join(f"-v {place}:{place}:ro" for place in places) + " agent"
    assert_answers(DOCKER | {"args": [word.replace("IMAGE", image) for word in DOCKER["args"]]})


def test_a_server_gets_its_token_and_nothing_else() -> None:
    lab.needs("srt")
    for _ in range(2):
        assert_answers(WITH_TOKEN, "made-up-token")
    assert len(verdicts()) == 2
    assert "fail" not in verdicts()


def test_a_server_in_a_leaky_sandbox_is_never_started() -> None:
    lab.needs("srt")
    done = connect(WITH_TOKEN, SETTINGS.replace('"/home", ', ""))
    assert (done.code, done.out, "the agent was not started" in done.err) == (1, "", True)
    assert not Path("/workspace/started").exists()
    assert verdicts() == ["fail"]


def test_the_finding_prints_the_books_entry_which_closes_it_as_does_the_rule() -> None:
    def check(agent: str, more: str = "") -> Result:
        rules = spec(f"control-plane {{ deny mcp-server; }}\n{more}")
        return sh(f"boundary check {rules} --agent {agent}")

    def printed(agent: str) -> str:
        done = check(agent)
        assert (done.code, "~/.srt-settings.json" in done.out) == (1, True)
        return re.findall(r"or wrap it.*?\n(.*?\])\n", done.out, re.DOTALL)[0]

    lab.needs("claude", "codex")
    bare = {"command": "python3", "args": ["/opt/notes/server.py"]}
    sandboxed = {"sandbox": {"enabled": True}, "permissions": {"defaultMode": "default"}}
    write({"/home/dev/.claude/settings.json": json.dumps(sandboxed)})
    write({"/home/dev/.claude.json": json.dumps({"mcpServers": {"notes": bare}})})
    assert json.loads(f"{{{printed('claude')}}}") == SRT
    assert check("claude", DECLARING).code == 0

    table = "[mcp_servers.notes]\n"
    write({"/home/dev/.codex/config.toml": f'{table}command = "python3"\nargs = ["/opt/notes/server.py"]\n'})
    entry = printed("codex")
    assert tomllib.loads(entry) == SRT
    write({"/home/dev/.codex/config.toml": table + entry})
    assert check("codex").code == 0
