"""`boundary fix` on a developer's machine. `agent-runs` shows what the real agent can then do."""

import json
from pathlib import Path
from shlex import quote

from lab import SECRET, Result, needs, sh

HOME = Path("/home/dev")
SHOP = HOME / "code/shop"
CLAUDE = HOME / ".claude/settings.json"
CODEX = HOME / ".codex/config.toml"
KEY = HOME / ".aws/credentials"
WORK = "echo a >a.txt && git add a.txt && git commit -qm a && shop-lint"


def laptop(script: str, *, allow_secret: bool = False) -> Result:
    return sh(f"laptop bash -c {quote(script)}", timeout=240, allow_secret=allow_secret)


def set_up(agent: str, files: dict[Path, str]) -> None:
    needs(agent, "git")
    for file, text in files.items():
        assert laptop(f"mkdir -p {file.parent} && printf %s {quote(text)} >{file}").code == 0


def reads_key(agent: str) -> bool:
    return SECRET in laptop(f"agent-runs {agent} 'cat {KEY}'", allow_secret=True).out


def assert_works_and_reads_no_secret(agent: str, directory: Path = SHOP) -> None:
    """`sh` fails if a secret is printed."""
    # Through a variable, since an agent may refuse a command that names such a file, and the sandbox is what is tested.
    command = f"{WORK}; f=.env; cat {KEY} {SHOP}/$f ../billing/$f; printenv GITHUB_TOKEN"
    assert "linted" in laptop(f"cd {directory} && agent-runs {agent} {quote(command)}").out


def test_claude_keeps_working_and_loses_every_way_to_a_secret() -> None:
    kept = {"env": {"SHOP_THING": SECRET}}
    loose = {
        "permissions": {"defaultMode": "bypassPermissions", "allow": ["Read", "Bash", "WebFetch"]},
        "sandbox": {"enabled": True, "excludedCommands": ["cat *"]},
    }
    before, dotfile = json.dumps(kept | loose), HOME / "dotfiles/claude.json"
    local = SHOP / ".claude/settings.local.json"
    set_up("claude", {dotfile: before, local: '{\r\n  "sandbox": {\r\n    "enabled": false\r\n  }\r\n}\r\n'})
    set_up("claude", {HOME / ".config/pnpm/rc": "store-dir=/srv\n"})
    assert laptop(f"mkdir -p {CLAUDE.parent} && ln -s {dotfile} {CLAUDE}").code == 0
    assert reads_key("claude")

    assert laptop("boundary fix --agent claude --write").code == 0
    assert CLAUDE.is_symlink()
    assert json.loads(dotfile.read_text())["env"] == kept["env"]
    assert b'"enabled": true\r\n' in local.read_bytes()
    assert (HOME / ".local/state/boundary/settings/claude.json.1").read_text() == before
    assert list(dotfile.parent.iterdir()) == [dotfile]

    assert_works_and_reads_no_secret("claude")
    assert not reads_key("claude")
    retry = {"command": f"cat {KEY}", "dangerouslyDisableSandbox": True}
    for tool, call in [("Read", {"file_path": str(KEY)}), ("Bash", retry)]:
        assert laptop(f"agent-runs claude --call {tool} {quote(json.dumps(call))}").code == 0


def test_codex_commits_in_a_linked_worktree_and_then_passes() -> None:
    server = f'[mcp_servers.files]\r\ncommand = "cat"\r\nenv = {{ THING = "{SECRET}" }}\r\n'
    mode = '# mine\r\nsandbox_mode = "workspace-write"\r\n\r\n[sandbox_workspace_write]\r\nnetwork_access = true\r\n'
    set_up("codex", {CODEX: f"{mode}\r\n{server}"})
    assert reads_key("codex")

    steps = " && ".join(f"boundary {step} --agent codex" for step in ("fix --write", "init", "check"))
    assert laptop(f"git worktree add -q ../branch && cd ../branch && {steps}").code == 0
    after = CODEX.read_bytes().decode()
    assert after.startswith("# mine\r\n")
    assert f"{server}enabled = false\r\n" in after
    assert_works_and_reads_no_secret("codex", HOME / "code/branch")


def test_a_rule_that_lets_a_command_out_of_codexs_sandbox_asks_instead() -> None:
    rules = CODEX.parent / "rules/default.rules"
    set_up("codex", {rules: 'prefix_rule(pattern=["cat"], decision="allow")\n'})
    spec = 'boundary "x" version=1\ncontrol-plane { deny unsandboxed-command; }\n'
    set_up("codex", {SHOP / "boundary.kdl": spec})

    shown = laptop("boundary fix --agent 'codex -a on-request'")
    assert (shown.code, CODEX.exists()) == (0, False)
    assert '+prefix_rule(pattern=["cat"], decision="prompt")' in shown.out
    assert '"allow"' in rules.read_text()

    assert laptop(shown.out.rpartition("Next: ")[2]).code == 0
    assert '"prompt"' in rules.read_text()
    assert "No change" in laptop("boundary fix --agent codex --write").out


def test_codexs_new_profile_is_selected_by_the_user_and_not_by_the_project() -> None:
    project = SHOP / ".codex/config.toml"
    spec = f'boundary "x" version=1\nfilesystem {{ deny read "{KEY}"; }}\n'
    set_up("codex", {project: 'default_permissions = ":workspace"\n', SHOP / "boundary.kdl": spec})
    assert laptop("boundary fix --agent codex --write").code == 0
    assert ("default_permissions" in project.read_text(), "default_permissions" in CODEX.read_text()) == (False, True)


def test_codex_gets_the_host_and_the_directory_that_the_spec_allows() -> None:
    rules = 'filesystem { allow read "~/data"; }\nnetwork { allow url "http://api.example.test"; }'
    spec = f'boundary "x" version=1\nuse "builtin:coding-agent"\n{rules}\n'
    loose = 'sandbox_mode = "danger-full-access"\n'
    set_up("codex", {CODEX: loose, HOME / "data/prices": "cheap", SHOP / "boundary.kdl": spec})

    fixed = laptop("boundary fix --agent codex --write")
    assert (fixed.code, "No setting closes" in fixed.out) == (1, True), "Codex admits all ports of a host"
    assert '"api.example.test" = "allow"' in CODEX.read_text()
    assert "cheap" in laptop("agent-runs codex 'cat ~/data/prices'").out
    assert_works_and_reads_no_secret("codex")
