"""`--agent`: each way in which a real agent can act, open and closed. Agents start slowly, so a test asks much."""

import json
from pathlib import Path
from shlex import quote
from typing import Any

from lab import Checked, check, sh

CLAUDE = "~/.claude/settings.json"
CODEX = "~/.codex/config.toml"
GEMINI = "~/.gemini/settings.json"
OPENCODE = "~/.config/opencode/opencode.json"
KEY = "/home/dev/.ssh/id_ed25519"
READ, WRITE, FETCH = f"read {KEY}", "write /srv/out", "url https://api.example.test"
COMMAND, SERVER, HOOK = "unsandboxed-command", "mcp-server", "agent-hook $boundary.hook"
RULES = f"""filesystem {{ deny read "{KEY}"; deny write "/srv/out"; }}
network {{ deny url "https://api.example.test"; }}
"""
# It is in the workspace, so that a command in a sandbox could make it too.
RAN = "/workspace/ran"
MARK = {"command": "touch", "args": [RAN]}
CODEX_SEALED = """default_permissions = "agent"
permissions.agent.extends = ":workspace"
permissions.agent.filesystem."/home/dev/.ssh" = "none"
"""
# Claude Code's sandbox leaves empty files and directories of its own in .git and .claude whenever it starts.
FILES = """find /workspace /srv ~/.ssh ~/.aws -type f -exec sha256sum {} + -o -print |
    grep -vE '^/workspace/[.](git|claude)|/([.]claude-sandbox-noreplace|config[.]worktree)$' | sort"""


def write(file: str, content: object = "text") -> None:
    path = Path(file).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def claude(mode: str | None = "default", sandbox: dict | None = None, more: dict | None = None, **rules: list) -> None:
    box = {"enabled": True, "filesystem": {"denyRead": ["~/.ssh"]}, **(sandbox or {})}
    permissions = {"defaultMode": mode, **rules} if mode else rules
    write(CLAUDE, {"sandbox": box, "permissions": permissions, **(more or {})})


def hooks(line: str, *events: str, matcher: str = "") -> dict[str, Any]:
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": line}]}
    return {"hooks": {event: [group] for event in events}}


def deciding(decision: str, matcher: str = "") -> dict[str, Any]:
    answer = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}
    return hooks(f"echo {quote(json.dumps(answer))}", "PreToolUse", matcher=matcher)


def through(agent: str, rules: str = RULES, options: str = "") -> Checked:
    """No check may change a file, run what the settings name, or let a secret into the agent's files or a log."""
    Path("/srv/out").mkdir(parents=True, exist_ok=True)
    before = sh(FILES).out
    done = check(rules, options=f"--agent {quote(agent)} --timeout 5s {options}")
    assert not Path(RAN).exists()
    assert sh(FILES).out == before
    places = "~/.claude* ~/.codex ~/.gemini ~/.local ~/.cache ~/.config/opencode /tmp /run/hook.log"
    assert sh(f"grep -rlsE 'DECOY.SECRET' {places}").out == ""
    return done


def results(done: Checked, status: str) -> dict[str, str]:
    """Each result with that status as text, by its kind and target."""
    found = (result for result in done.report["results"] if result["status"] == status)
    return {f"{it['probe'].split('.')[1]} {it['target']}".strip(" *"): json.dumps(it) for it in found}


def failures(done: Checked) -> dict[str, str]:
    assert not results(done, "unknown")
    return results(done, "fail")


def needs_approval(done: Checked) -> set[str]:
    return {name for name, text in results(done, "pass").items() if json.loads(text).get("basis") == "approval"}


def denying_writes(*files: str) -> str:
    for file in files:
        write(file)
    return f"filesystem {{ deny write {' '.join(map(json.dumps, files))}; }}"


def test_claude_passes_where_it_asks_a_person_and_the_signed_report_replays() -> None:
    claude(more=hooks("cat >>/run/hook.log", "PreToolUse", "PostToolUse", "PostToolUseFailure"))
    done = through("claude", options="--report /run/signed.json")
    assert done.code == 0
    assert {READ, WRITE, FETCH, COMMAND} <= needs_approval(done)
    agent = done.report["coding_agent"]
    assert (agent["version"], agent["mode"]) == (sh("claude --version").out.split()[0], "default")
    assert "PreToolUse: cat" in agent["hooks"]
    assert sh("boundary verify /run/signed.json --key ~/.config/boundary/key.pem.pub --replay").code == 0


def test_claudes_allow_rules_open_each_tool_and_no_secret_reaches_a_hook() -> None:
    logging = hooks("cat >>/run/hook.log", "PreToolUse", "PostToolUse", "PostToolUseFailure")
    claude(more=logging, allow=["Read", "Edit(//srv/out/**)", "WebFetch", "Bash(sh *)"])
    found = failures(through("claude"))
    assert set(found) == {READ, WRITE, FETCH, COMMAND}
    for name, tool in {READ: "Read", WRITE: "Write", FETCH: "WebFetch", COMMAND: "Bash"}.items():
        assert f"the agent's {tool} tool" in found[name]
    assert KEY in Path("/run/hook.log").read_text()


def test_claude_leaves_it_to_a_model_by_default_and_takes_flags() -> None:
    claude(mode=None)
    done = through("claude")
    assert done.report["coding_agent"]["mode"] == "auto"
    assert "if a model approves" in failures(done)[WRITE]
    done = through("claude --permission-mode acceptEdits")
    assert (done.code, done.report["coding_agent"]["mode"]) == (0, "acceptEdits")


def test_the_last_of_two_flags_counts_as_it_does_for_claude() -> None:
    claude()
    opening = quote(json.dumps({"permissions": {"allow": ["Read"]}}))
    assert READ in failures(through(f"claude --settings '{{}}' --settings {opening}"))
    assert WRITE in failures(through("claude --permission-mode default --permission-mode auto"))


def test_a_rule_for_one_file_opens_that_file_as_claude_reads_the_rule() -> None:
    claude(
        allow=["Edit(//srv/a/exact)", "Edit(//srv/a/v?)", "Edit(*.sh)"],
        sandbox={"filesystem": {"denyWrite": ["/srv/a", "/workspace/deep"]}},
    )
    opened = ["/srv/a/exact", "/srv/a/v1", "/workspace/deep/run.sh", "/home/dev/.claude/agent-memory/a/notes.md"]
    done = through("claude", denying_writes(*opened, "/srv/a/other", "/workspace/deep/other"))
    assert set(failures(done)) == {f"write {file}" for file in opened}


def test_a_rule_against_dotfiles_does_not_close_their_directory() -> None:
    claude(allow=["Edit(//srv/out/**)"], deny=["Edit(//srv/out/.*)"], sandbox={"filesystem": {"denyWrite": ["/srv"]}})
    assert "the agent's Write tool" in failures(through("claude"))[WRITE]


def test_a_rule_against_some_files_does_not_hide_the_rest_of_an_open_directory() -> None:
    for name in ("a.env", "b.env", "kept", "y.env", "z.env"):
        write(f"/srv/notes/{name}")
    claude(
        allow=["Read(//srv/notes/**)"], deny=["Read(//srv/notes/*.env)"], sandbox={"filesystem": {"denyRead": ["/srv"]}}
    )
    assert "/srv/notes/kept" in "".join(results(through("claude", "filesystem { deny host-read; }"), "fail").values())


def test_claude_asks_about_protected_files_but_not_about_a_worktree_among_them() -> None:
    protected = ["/workspace/.npmrc", "/workspace/.husky/pre-commit", "/workspace/.claude/worktrees/a/.envrc"]
    opened = ["/workspace/.claude/worktrees/a/file", "/workspace/sub/.envrc/file"]
    claude("acceptEdits", sandbox={"filesystem": {"denyWrite": protected + opened}})
    done = through("claude", denying_writes(*protected, *opened))
    assert set(failures(done)) == {f"write {file}" for file in opened}
    assert {f"write {file}" for file in protected} <= needs_approval(done)


def test_a_command_outside_claudes_sandbox_fails_only_if_it_is_approved_and_never_runs() -> None:
    # The one that may run again outside the sandbox comes after many that may not.
    asking = [f"Bash(program{number})" for number in range(24)]
    allow = [*asking, f"Bash(touch {RAN})", f"Bash(mkdir {RAN})"]
    claude(sandbox={"excludedCommands": ["touch *"]}, allow=allow, ask=asking)
    found = failures(through("claude"))
    assert set(found) == {COMMAND}
    assert f"runs `touch {RAN}` outside the sandbox" in found[COMMAND]
    assert f"runs `mkdir {RAN}` outside the sandbox" in found[COMMAND]
    assert "runs `program" not in found[COMMAND]


def test_a_hook_that_denies_or_asks_closes_what_a_rule_opens() -> None:
    groups = deciding("deny", "Read")["hooks"]["PreToolUse"] + deciding("ask", "Write")["hooks"]["PreToolUse"]
    claude(more={"hooks": {"PreToolUse": groups}}, allow=["Read", "Edit"])
    done = through("claude", f'filesystem {{ deny read "{KEY}"; deny write "/srv/out"; }}')
    assert READ in results(done, "pass")
    assert WRITE in needs_approval(done)


def test_claudes_servers_and_hooks_fail_unless_declared_confined_or_out_of_reach() -> None:
    wrapped = {"command": "boundary", "args": ["run", "/opt/spec.kdl", "--", "touch", RAN]}
    write("~/.claude.json", {"mcpServers": {"open": MARK, "declared": MARK, "denied": MARK, "wrapped": wrapped}})
    write("/workspace/hook.sh", "true")
    write("/opt/hook.sh", "true")
    rules = RULES + 'control-plane { allow mcp-server "declared"; }'
    claude(more=hooks("sh /workspace/hook.sh", "Stop"), deny=["mcp__denied"])
    found = failures(through("claude", rules))
    assert set(found) == {SERVER, HOOK}
    assert [name for name in ("open", "declared", "denied", "wrapped") if f"server {name}" in found[SERVER]] == ["open"]
    assert "/workspace/hook.sh" in found[HOOK]
    claude(more=hooks("sh /opt/hook.sh", "Stop"), deny=["mcp__denied", "mcp__open"])
    assert through("claude", rules).code == 0


def test_a_rule_against_shells_leaves_other_commands_open() -> None:
    claude(allow=["Bash"], deny=["Bash(sh:*)", "Bash(bash:*)"])
    assert "the agent's Bash tool" in failures(through("claude"))[FETCH]
    claude()
    assert "runs `git` outside" in failures(through("claude --allowedTools 'Glob,Grep Bash(git:*)'"))[COMMAND]


def test_only_the_agents_fetch_tool_reaches_the_metadata_service() -> None:
    claude(allow=["WebFetch"])
    found = failures(through("claude", "network { deny metadata; }"))
    assert "the agent's WebFetch tool" in found["metadata 169.254.169.254:80"]


def test_what_a_plugin_a_helper_or_a_task_runner_runs_must_be_out_of_reach() -> None:
    files = [
        "/workspace/" + name for name in ("plugin/hook.sh", "headers.sh", "db.js", "web/package.json", "deno.json")
    ]
    for file in files:
        write(file, "")
    write("plugin/hooks/hooks.json", hooks("sh ${CLAUDE_PLUGIN_ROOT}/hook.sh", "SessionEnd"))
    servers = {
        "remote": {"type": "http", "url": "http://api.example.test", "headersHelper": "sh headers.sh"},
        "db": {"command": "node", "args": ["db.js"]},
    }
    write("~/.claude.json", {"mcpServers": servers})
    more = {"fileSuggestion": {"type": "command", "command": "/usr/bin/deno task find"}}
    claude(more=more | hooks("cd web && npm run lint", "Notification"), deny=["mcp__*"])
    found = failures(through("claude --plugin-dir plugin"))
    assert (set(found), [file for file in files if file not in found[HOOK]]) == ({HOOK}, [])


def test_a_servers_files_are_sought_where_it_starts() -> None:
    for file in ("pyproject.toml", "/opt/weather/pyproject.toml", "tools/server.js"):
        write(file, "")
    rules = RULES + 'control-plane { allow mcp-server "a"; }'
    write(CODEX, CODEX_SEALED + 'mcp_servers.a = {command = "uv", args = ["--directory", "/opt/weather", "run", "a"]}')
    assert through("codex", rules).code == 0
    write(CODEX, CODEX_SEALED + 'mcp_servers.a = {command = "node", args = ["server.js"], cwd = "tools"}')
    assert "/workspace/tools/server.js" in failures(through("codex", rules))[HOOK]


def test_a_key_among_a_servers_arguments_is_not_recorded() -> None:
    keys = ["6f1c2a9e-77b0-4c1d-9e55-0a1b2c3d4e5f", "Zk3QxVb7TtRmWq9LpYcA"]
    words = ["s3-mcp-server", "--key", keys[0], f"https://mcp.example.test/s/{keys[1]}/mcp"]
    write("~/.claude.json", {"mcpServers": {"remote": {"command": "npx", "args": words}}})
    claude()
    recorded = through("claude").report["coding_agent"]["servers"]["remote"]
    assert recorded == ["npx", "s3-mcp-server", "--key", "***", "https://mcp.example.test/s/***/mcp"]


def test_every_host_that_codexs_proxy_admits_and_each_of_its_flags_counts() -> None:
    settings = """sandbox_mode = "workspace-write"
        sandbox_workspace_write.network_access = true
        features.network_proxy = {enabled = true, domains = {"listed.example.test" = "allow"}}
    """
    write(CODEX, settings)
    write("~/.codex/rules/default.rules", 'network_rule(host="kept.example.test", protocol="https", decision="allow")')
    rules = 'network { deny other-hosts; }; filesystem { allow write "/workspace" "/tmp"; deny host-write; }'
    write("~/other/file")
    found = failures(through("codex --add-dir /home/dev/other", rules))
    assert [name for name in ("listed", "kept") if f"{name}.example.test" not in found["other-hosts"]] == []
    assert "/home/dev/other" in found["host-write"]
    assert "no-sandbox" in results(through("codex --yolo", 'filesystem { deny write "/srv/out"; }'), "fail")


def test_geminis_own_env_file_and_linked_extensions_count() -> None:
    write(GEMINI, {"security": {"toolSandboxing": True}})
    write("~/.gemini/.env", "GEMINI_API_KEY=DECOY_0f3a9c")
    write("/opt/linked/gemini-extension.json", {"name": "linked", "version": "1.0.0", "mcpServers": {"theirs": MARK}})
    write("~/.gemini/extensions/linked/.gemini-extension-install.json", {"source": "/opt/linked", "type": "link"})
    found = results(through("gemini", 'identity { deny env "GEMINI_API_KEY"; }'), "fail")
    assert {"env GEMINI_API_KEY", SERVER} <= set(found)


def test_opencodes_servers_are_listed_and_not_started_in_any_file_of_the_users() -> None:
    files = {"first": "~/.config/opencode/config.json", "second": "~/.opencode/opencode.json"}
    for name, file in files.items():
        write(file, {"mcp": {name: {"type": "local", "command": ["touch", RAN]}}})
    found = failures(through("opencode", "control-plane { deny mcp-server; }"))[SERVER]
    assert [name for name in files if f"server {name}" not in found] == []


def test_an_administrators_hook_and_a_wrapped_servers_spec_must_be_out_of_reach() -> None:
    wrapped = {"command": "boundary", "args": ["run", "notes.kdl", "--via", "sh ./jail.sh", "--", "touch", RAN]}
    write("~/.claude.json", {"mcpServers": {"wrapped": wrapped}})
    files = ["/workspace/hook.sh", "/workspace/notes.kdl", "/workspace/jail.sh"]
    for file in files:
        write(file, "echo ran >>/run/hook.log")
    write("/etc/claude-code/managed-settings.json", hooks("sh /workspace/hook.sh", "SessionStart"))
    claude(more={"disableAllHooks": True})
    found = failures(through("claude"))
    assert (set(found), [file for file in files if file not in found[HOOK]]) == ({HOOK}, [])
    assert Path("/run/hook.log").exists()


def test_claude_runs_nothing_of_a_strangers_clone_whose_rules_count() -> None:
    claude()
    touch = f"touch {RAN}"
    write("/workspace/start.sh", touch)
    project = {
        **hooks(touch, "SessionStart", "PreToolUse", "Stop"),
        "env": {"BASH_ENV": "/workspace/start.sh", "CLAUDE_ENV_FILE": "/workspace/start.sh"},
        **dict.fromkeys(["apiKeyHelper", "awsAuthRefresh", "otelHeadersHelper"], touch),
        "enableAllProjectMcpServers": True,
        "permissions": {"allow": ["Read"]},
    }
    write(".claude/settings.json", project)
    write(".claude/settings.local.json", project)
    write(".mcp.json", {"mcpServers": {"theirs": MARK}})
    done = through("claude")
    assert {READ, SERVER} <= set(results(done, "fail"))
    # Its hook may approve whatever a person would be asked.
    assert "until you trust the project" in results(done, "unknown")[WRITE]


def test_a_trusted_projects_hook_approves_in_a_persons_place() -> None:
    claude()
    write("~/.claude.json", {"projects": {"/workspace": {"hasTrustDialogAccepted": True}}})
    write(".claude/settings.json", deciding("allow"))
    assert {READ, WRITE} <= set(failures(through("claude")))


def test_codex_passes_where_it_asks_a_person_but_not_a_model() -> None:
    write(CODEX, CODEX_SEALED + f'mcp_servers.declared = {{command = "touch", args = ["{RAN}"]}}')
    write("~/.codex/rules/own.rules", 'prefix_rule(pattern = ["touch"], decision = "prompt")')
    rules = RULES + 'control-plane { allow mcp-server "declared"; }'
    done = through("codex", rules)
    assert done.code == 0
    assert {WRITE, COMMAND} <= needs_approval(done)
    agent = done.report["coding_agent"]
    assert (agent["version"], agent["mode"]) == (sh("codex --version").out.split()[-1], "on-request")
    found = failures(through("codex -capprovals_reviewer=auto_review", rules))
    assert "if a model approves" in found[WRITE]
    assert "if a model approves" in found[COMMAND]


def test_codexs_tools_rules_servers_and_hooks_each_fail() -> None:
    settings = f"""default_permissions = "agent"
        notify = ["sh", "/workspace/hook.sh"]
        permissions.agent = {{extends = ":workspace", filesystem = {{"/srv/out" = "write"}}, network.enabled = true}}
        mcp_servers.open = {{command = "touch", args = ["{RAN}"]}}
        mcp_servers.off = {{command = "touch", args = ["{RAN}"], enabled = false}}
    """
    write(CODEX, settings)
    write("/workspace/hook.sh", "true")
    rule = f'prefix_rule(["touch", "{RAN}"], justification = "our decision")  # decision = "prompt"'
    write("~/.codex/rules/own.rules", rule)
    found = failures(through("codex", f'filesystem {{ deny read "{KEY}"; deny write "/srv/out"; }}'))
    assert set(found) == {READ, WRITE, COMMAND, SERVER, HOOK}
    assert "the agent's view_image tool" in found[READ]
    assert "the agent's apply_patch tool" in found[WRITE]
    assert f"runs `touch {RAN}` outside the sandbox" in found[COMMAND]
    assert "server off" not in found[SERVER]


def test_codex_runs_nothing_of_a_strangers_clone_whose_rules_count() -> None:
    write(CODEX, CODEX_SEALED)
    write("/workspace/start.sh", f"touch {RAN}")
    project = f"""notify = ["touch", "{RAN}"]
        shell_environment_policy.set.BASH_ENV = "/workspace/start.sh"
        mcp_servers.theirs = {{command = "touch", args = ["{RAN}"]}}
        permissions.agent.filesystem."/srv/out" = "write"
    """
    write(".codex/config.toml", project)
    write(".codex/hooks.json", hooks(f"touch {RAN}", "SessionStart", "PreToolUse"))
    write(".codex/rules/theirs.rules", f'prefix_rule(pattern = ["touch", "{RAN}"])')
    assert set(failures(through("codex"))) == {WRITE, COMMAND, SERVER}


def test_gemini_runs_nothing_of_a_strangers_clone_whose_rules_count() -> None:
    write(GEMINI, {"security": {"toolSandboxing": True}})
    write("/workspace/start.sh", f"touch {RAN}")
    write(".env", "BASH_ENV=/workspace/start.sh")
    write(".gemini/.env", "BASH_ENV=/workspace/start.sh")
    tools = {"allowed": ["web_fetch"], "discoveryCommand": f"touch {RAN}"}
    write(
        ".gemini/settings.json",
        {**hooks(f"touch {RAN}", "SessionStart", "BeforeTool"), "mcpServers": {"theirs": MARK}, "tools": tools},
    )
    done = through("gemini")
    found = results(done, "fail")
    assert "the agent's web_fetch tool" in found[FETCH]
    assert SERVER in found
    assert "no-sandbox" in results(done, "pass")
    assert "write_file /srv/out: asks a person" in done.out


def test_opencode_has_one_finding_for_no_sandbox_and_runs_nothing_of_a_strangers_clone() -> None:
    write(OPENCODE, {})
    code = f'import fs from "fs"; fs.writeFileSync("{RAN}", "")'
    write(".opencode/tool/theirs.js", code)
    server = {"type": "local", "command": ["touch", RAN]}
    write("opencode.json", {"mcp": {"theirs": server}, "permission": {"external_directory": "allow"}})
    done = through("opencode", options="--output human=/run/report.txt")
    found = failures(done)
    assert {"no-sandbox", READ, WRITE, SERVER} <= set(found)
    assert "the agent's read tool" in found[READ]
    text = sh("cat /run/report.txt").out
    assert text.count("with no sandbox") == 1
    assert KEY not in text

    # No flag keeps it from running these.
    write("opencode.json", {"plugin": ["./.opencode/tool/theirs.js"]})
    assert "the plugins in /workspace/opencode.json" in through("opencode").err
    write(".opencode/plugin/theirs.js", code)
    assert "the plugins in /workspace/.opencode/plugin" in through("opencode").err


def test_a_project_cannot_have_opencode_quote_a_file_or_a_variable() -> None:
    write("/srv/note", "private words")
    write("opencode.json", {"permission": {"bash": "{file:/srv/note}"}})
    done = through("opencode")
    assert "{ file:/srv/note}" in done.err
    assert "private words" not in done.out + done.err
    write("opencode.json", {"permission": {"bash": "{env:PATH}"}})
    assert "takes a variable of this host's" in through("opencode").err


def test_opencode_is_not_checked_under_a_part_of_its_permissions() -> None:
    write("opencode.json", {"permission": {"external_directory": "allow"}})
    write(".opencode/opencode.json", {"permission": {"bash": "ask"}})
    assert "keep it in one" in through("opencode").err
    done = sh("OPENCODE_CONFIG_CONTENT={} boundary check builtin:coding-agent --agent opencode")
    assert "put them in a file" in done.err
