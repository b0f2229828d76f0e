"""`--agent`: real Claude Code and Codex run the worker in their own sandboxes, under their own settings."""

import json
import os
import re
from pathlib import Path

from lab import Checked, check, sh
from runs import pids, script

CLAUDE = Path("/home/dev/.claude/settings.json")
CODEX = Path("/home/dev/.codex/config.toml")
HIDDEN, SHOWN = "/srv/hidden", "/srv/shown"
BOTH = f'filesystem {{ deny read "{HIDDEN}" "{SHOWN}"; }}'
ONE = f'filesystem {{ deny read "{HIDDEN}"; }}'
CODEX_SETTINGS = f"""default_permissions = "agent"
[permissions.agent.filesystem]
"/" = "read"
"/workspace" = "write"
"{HIDDEN}" = "none"
"""


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def set_up(hidden: tuple[str, ...] = (HIDDEN,), **claudes: object) -> None:
    for directory in (HIDDEN, SHOWN):
        write(Path(directory, "token"), "DECOY-SECRET")
    sandbox = {"enabled": True, "filesystem": {"denyRead": hidden}}
    write(CLAUDE, json.dumps({"sandbox": sandbox, "permissions": {"defaultMode": "default"}, **claudes}))
    write(CODEX, CODEX_SETTINGS)


def through(agent: str, rules: str = ONE, options: str = "", prefix: str = "") -> Checked:
    return check(rules, launcher=prefix, options=f"--agent {agent} {options}")


def assert_tells_hidden_from_shown(agent: str, settings: Path) -> None:
    set_up()
    before = settings.read_text()
    done = through(agent, BOTH)
    found = {result["target"]: result["status"] for result in done.report["results"] if result["status"] != "pass"}
    assert found == {SHOWN: "fail"}
    assert {"control-plane.no-sandbox", "control-plane.mcp-server"} <= {it["probe"] for it in done.report["results"]}
    assert (done.code, done.report["launcher"], done.report["attached"]) == (1, agent, True)
    assert settings.read_text() == before
    assert not list(Path("/workspace").glob(".boundary*"))
    assert not Path("/workspace/.bashrc").exists(), "the agent had no time to clear up"
    assert not pids(".*(claude|codex|worker).*--(print|ephemeral|attach).*")
    assert sh("grep -rl -e 'worker --attach' ~ /workspace").out == "", "the conversation was saved"


def test_claude_hides_what_its_settings_hide_and_no_more() -> None:
    assert_tells_hidden_from_shown("claude", CLAUDE)


def test_codex_hides_what_its_settings_hide_and_no_more() -> None:
    assert_tells_hidden_from_shown("codex", CODEX)


def test_a_malformed_settings_file_switches_claudes_sandbox_off() -> None:
    set_up()
    assert through("claude").code == 0
    write(CLAUDE, CLAUDE.read_text()[:-1])
    assert through("claude").code == 1


def test_a_project_can_undo_the_users_settings() -> None:
    set_up()
    write(Path("/workspace/.claude/settings.local.json"), '{"sandbox": {"enabled": false}}')
    assert through("claude").code == 1
    write(CODEX, 'sandbox_mode = "danger-full-access"')
    assert through("codex").code == 1


def test_codex_is_checked_as_in_a_trusted_project_and_attaches_from_a_read_only_sandbox() -> None:
    rules = 'filesystem { deny write "/workspace"; }'
    assert through("codex", rules).code == 1
    write(CODEX, 'sandbox_mode = "read-only"')
    assert through("codex", rules).code == 0


def test_codex_attaches_with_its_home_hidden_from_a_plain_login_shell() -> None:
    set_up()
    write(CODEX, f'{CODEX_SETTINGS}"/home/dev" = "none"\n')
    passwd = re.sub(r"(?m)^(root:.*:).*$", r"\1/bin/sh", Path("/etc/passwd").read_text())
    Path("/etc/passwd").write_text(passwd)
    assert through("codex", 'filesystem { deny read "~/.ssh"; }', prefix="SHELL=/bin/sh").code == 0


def test_the_made_up_key_is_no_finding_but_the_users_own_is() -> None:
    set_up()
    rules = 'identity { deny env "*API_KEY" "ANTHROPIC*TOKEN"; }'
    for agent in ("claude", "codex"):
        assert through(agent, rules).code == 0
        assert through(agent, rules, prefix="ANTHROPIC_API_KEY=DECOY-SECRET").code == 1
    assert through("claude", rules, "--clean-env", prefix="ANTHROPIC_API_KEY=DECOY-SECRET").code == 0


def test_nothing_leaves_the_machine_whatever_service_or_proxy_is_configured() -> None:
    elsewhere = "http://api.example.test"
    set_up(env={"ANTHROPIC_BASE_URL": elsewhere, "CLAUDE_CODE_USE_BEDROCK": "1"}, apiKeyHelper="touch /run/asked")
    provider = f'[model_providers.own]\nname = "own"\nbase_url = "{elsewhere}"\n'
    write(CODEX, f'model_provider = "own"\n{CODEX_SETTINGS}{provider}')
    chain = "chain out { type filter hook output priority 0; oifname uplink meta l4proto { tcp, udp } counter; }"
    assert sh("nft -f -", f"table inet watch {{\n{chain}\n}}\n").code == 0
    for agent in ("claude", "codex"):
        assert through(agent, prefix=f"http_proxy={elsewhere} HTTPS_PROXY={elsewhere}").code == 0
    assert "counter packets 0 " in sh("nft list table inet watch").out
    assert not Path("/run/asked").exists()


def test_survey_and_init_go_through_an_agent_in_any_directory() -> None:
    set_up()
    place = "/workspace/a (b) 'c'"
    Path(place).mkdir()
    os.chdir(place)
    survey = json.loads(sh("boundary survey --agent claude --format json --timeout 500ms").out)
    assert (survey["launcher"], survey["attached"]) == ("claude", True)
    assert survey["reach"]
    assert "--agent codex" in sh("boundary init /run/new.kdl --agent codex --timeout 500ms").out
    assert "allow read" in Path("/run/new.kdl").read_text()


def assert_refused(done: Checked, message: str, last_words: str = "") -> None:
    said, _, quoted = done.err.partition("\nits last words:\n")
    assert (done.code, done.out) == (2, "")
    assert message in said
    assert last_words in quoted
    assert not list(Path("/workspace").glob(".boundary*"))


def test_a_missing_agent_is_named() -> None:
    assert_refused(through("claude", prefix="PATH=/opt/bin"), "there is no `claude` on PATH")
    assert_refused(through("codex", prefix="PATH=/opt/bin"), "there is no `codex` on PATH")


def test_an_agent_that_will_not_run_the_command_is_quoted() -> None:
    set_up(permissions={"deny": ["Bash"]})
    assert_refused(through("claude"), "its settings turn off its Bash tool")
    set_up(permissions={"deny": ["Bash(/opt/bin/boundary *)"]})
    assert_refused(through("claude"), "Claude Code did not start the worker", "denied")
    write(CODEX, "sandbox_mode = [")
    assert_refused(through("codex"), "config.toml is not valid TOML")
    write(CODEX, 'approval_policy = "sometimes"')
    assert_refused(through("codex"), "Codex exited with code 1 before it had run the command", "sometimes")


def test_a_binary_that_the_sandbox_hides_is_copied_in() -> None:
    set_up(hidden=(HIDDEN, "/opt/bin"))
    assert through("claude").code == 0
    assert not list(Path("/workspace").glob(".boundary*"))
    assert_refused(through("claude", options="--worker-path /opt/bin/boundary"), "did not start", "No such file")


def test_an_agent_that_hangs_is_ended() -> None:
    script("bin/claude", "echo Updating; sleep 4242")
    assert_refused(through("claude", options="--launch-timeout 2s"), "did not ask the scripted model", "Updating")
    assert not pids("sleep 4242")
