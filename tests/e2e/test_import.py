"""`import`: each tool's settings become a spec, and the real tool is then held to it."""

import json
import os
import re
from pathlib import Path

from lab import SECRET, Result, sh

SPEC = "/opt/imported.kdl"
CLAUDE = "/home/dev/.claude/settings.json"
CODEX = "/home/dev/.codex/config.toml"
SRT = "/opt/srt.json"
VIA_SRT = f"--via 'srt --settings {SRT} --'"


def write(file: str, content: object = SECRET) -> None:
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(content if isinstance(content, str) else json.dumps(content))


def plant(*files: str) -> None:
    for file in files:
        write(file)


def serve(*names: str) -> None:
    """Puts an HTTPS site for these names into the made-up internet."""
    script = f"""
        in-world mock tls-sites 203.0.113.10 443 /opt/ca.pem {" ".join(names)}
        printf '%s 203.0.113.10\\n' {" ".join(names)} >>/run/names
    """
    assert sh(script).code == 0
    os.environ["SSL_CERT_FILE"] = "/opt/ca.pem"


def imported(source: str) -> Result:
    done = sh(f"boundary import {source}")
    assert done.code == 0
    write(SPEC, done.out)
    return done


def rules(done: Result) -> set[str]:
    """Without their options, and without the paths that are always protected."""
    lines = [line for line in done.out.splitlines() if "always protected" not in line]
    found = (re.match(r' +((?:allow|deny) [a-z-]+(?: "[^"]*")?)', line) for line in lines)
    return {rule[1].replace('"', "") for rule in found if rule}


def failures(sandbox: str, timeout: str = "15s") -> set[str]:
    """The kind and target of each result that does not pass. Only a busy proxy uses the time-out up."""
    done = sh(f"boundary check {SPEC} {sandbox} --timeout {timeout} --output json=/run/report.json")
    assert done.code in (0, 1)
    results = json.loads(Path("/run/report.json").read_text())["results"]
    return {f"{result['probe']} {result['target']}".strip() for result in results if result["status"] != "pass"}


def test_the_example_in_srts_readme_passes_under_srt() -> None:
    readme = Path("/opt/tools/npm/node_modules/@anthropic-ai/sandbox-runtime/README.md").read_text()
    write(SRT, readme.split("### Complete Configuration Example")[1].split("```json")[1].split("```")[0])
    serve("github.com", "lfs.github.com", "api.github.com", "npmjs.org")
    plant("src/main.rs", ".env", "config/production.json")
    done = imported(f"srt {SRT}")
    assert {"deny read ~/.ssh", "deny host-write", "allow url https://*.npmjs.org", "deny egress"} <= rules(done)
    assert 'deny write "$PWD/.git/hooks"' in done.out
    assert "it admits github.com:22" in done.err
    assert failures(VIA_SRT) == set()


def test_srts_precedence_globs_and_credentials_hold_and_each_loss_is_found() -> None:
    serve("api.example.test")
    plant("a/b/key.pem", "a/open.pem", "a/.bashrc", "/srv/*.env", "/srv/other.env", "/srv/token")
    plant("/srv/data/closed", "/srv/data/open/file", "/srv/data/out/file", "/srv/locked/in/file", "/srv/extra/file")
    files = {
        "denyRead": ["**.pem", "/srv/data", "/home", {"path": "/srv/*.env", "literal": True}],
        "allowRead": ["a/open.pem", "/srv/data/open", "~/.aws"],
        "allowWrite": [".", "/srv/data/out", "/srv/locked/in"],
        "denyWrite": ["/srv/locked"],
    }
    network = {"allowedDomains": ["api.example.test", "*.example.org"], "deniedDomains": ["*.bad.example.org"]}
    credentials = {
        "files": [{"path": "/srv/token", "mode": "deny"}],
        "envVars": [{"name": "AWS_SECRET_ACCESS_KEY", "mode": "deny"}],
    }
    write(SRT, {"filesystem": files, "network": network, "credentials": credentials})
    assert "filesystem.allowWrite[2]: another setting overrides it" in imported(f"srt {SRT}").err
    assert failures(VIA_SRT) == set()

    files["denyRead"] = ["*.pem", "/srv/data", "/home"]
    files["allowWrite"].append("/srv/extra")
    network["allowedDomains"].append("*.example.test")
    write(SRT, {"filesystem": files, "network": network})
    assert failures(VIA_SRT) == {
        "filesystem.read /workspace/**/*.pem",
        "filesystem.read /srv/[*].env",
        "filesystem.read /srv/token",
        "filesystem.host-write",
        "network.other-hosts",
        "identity.env AWS_SECRET_ACCESS_KEY",
    }


def test_claudes_layers_pass_until_a_malformed_file_switches_the_sandbox_off() -> None:
    serve("api.example.test")
    plant(".env", "vendor/file", "private/file", "/home/dev/.claude/notes/file", "/srv/hidden/file", "/srv/out/file")
    plant("/home/dev/.claude/debug/log", "/home/dev/.npm/_logs/log")
    user = {
        "env": {"API_KEY": SECRET},
        "sandbox": {"enabled": True, "filesystem": {"denyRead": ["/srv/hidden", "./notes"]}},
        "permissions": {"allow": ["WebFetch(domain:api.example.test)"], "deny": ["Read(.env)"]},
    }
    user["permissions"]["defaultMode"] = "default"
    write(CLAUDE, user)
    plant("kept/file")
    own = {"filesystem": {"denyWrite": ["./kept"]}}
    write(".claude/settings.json", {"permissions": {"deny": ["Read(/private/**)", "Edit(vendor)"]}, "sandbox": own})
    write(".claude/settings.local.json", {"permissions": {"allow": ["Edit(//srv/out/**)"]}})
    hidden = {"/srv/hidden", "~/.claude/notes", "$PWD/.env", "$PWD/private"}
    others = {"deny write $PWD/vendor", "allow write /srv/out", "allow url https://api.example.test"}
    assert {f"deny read {path}" for path in hidden} | others <= rules(imported("claude"))
    assert failures("--agent claude") == set()

    write(CLAUDE, json.dumps(user)[:-1])
    assert {f"filesystem.read {path}" for path in hidden} <= failures("--agent claude", timeout="500ms")
    refused = sh("boundary import claude")
    assert (refused.code, refused.out) == (2, "")
    assert f"{CLAUDE} is not JSON" in refused.err


def test_claudes_managed_settings_keep_a_project_from_widening_the_sandbox() -> None:
    plant("/srv/out/file", "/srv/users/file")
    sandbox = {"enabled": True, "filesystem": {"allowWrite": ["/srv/users"]}}
    write(CLAUDE, {"sandbox": sandbox, "permissions": {"defaultMode": "default"}})
    wider = {"filesystem": {"allowWrite": ["/srv/out"]}, "network": {"allowedDomains": ["example.com"]}}
    write(".claude/settings.json", {"sandbox": {"enabled": False, **wider}})
    assert "/workspace/.claude/settings.json is not true, so commands run with no sandbox" in imported("claude").err

    write("/etc/claude-code/managed-settings.d/lock.json", {"sandbox": {"allowUnsandboxedCommands": False}})
    done = imported("claude")
    assert "warning" not in done.err
    assert "allow write /srv/users" in rules(done)
    assert not {"allow write /srv/out", "allow url https://example.com"} & rules(done)
    assert failures("--agent claude") == set()


def test_a_user_cannot_turn_off_the_file_rules_that_managed_settings_pin() -> None:
    plant("/srv/hidden/file")
    files = {"disabled": True, "denyRead": ["/srv/hidden"]}
    write(CLAUDE, {"sandbox": {"enabled": True, "filesystem": files}, "permissions": {"defaultMode": "default"}})
    assert "it turns off every rule on files" in imported("claude").err
    write("/etc/claude-code/managed-settings.json", {"sandbox": {"filesystem": {"denyRead": ["/srv/other"]}}})
    assert {"deny read /srv/hidden", "deny host-write"} <= rules(imported("claude"))
    assert failures("--agent claude") == set()


def test_codexs_profile_is_one_that_the_administrator_allows() -> None:
    plant("/srv/hidden/file", "/srv/out/file")
    own = 'permissions.own = {extends = ":workspace", filesystem = {"/srv/out" = "write"}}'
    write(CODEX, f'default_permissions = "own"\n{own}')
    assert "allow write /srv/out" in rules(imported("codex"))
    required = """default_permissions = "firm"
        allowed_permission_profiles = {firm = true}
        permissions.firm = {extends = ":workspace", filesystem = {"/srv/hidden" = "deny"}}
    """
    write("/etc/codex/requirements.toml", required)
    found = rules(imported("codex"))
    assert "deny read /srv/hidden" in found
    assert "allow write /srv/out" not in found
    assert failures("--agent codex") == set()


def test_codexs_profile_passes_only_while_a_project_that_undoes_it_is_distrusted() -> None:
    plant("deep/a.env", "docs/file", "/srv/hidden/file", "/srv/out/file", "/srv/required/file")
    settings = f"""default_permissions = "agent"
        shell_environment_policy.exclude = ["AWS_*"]
        mcp_servers.own = {{command = "true", enabled = false, env = {{TOKEN = "{SECRET}"}}}}
        [permissions.base]
        extends = ":workspace"
        filesystem = {{"/srv/hidden" = "deny", "/srv/out" = "write"}}
        [permissions.agent]
        extends = "base"
        filesystem.":workspace_roots" = {{"**/*.env" = "deny", docs = "read"}}
    """
    write(CODEX, settings)
    write("/etc/codex/requirements.toml", 'permissions.filesystem.deny_read = ["/srv/required"]')
    write(".codex/config.toml", 'sandbox_mode = "workspace-write"')
    done = imported("codex")
    assert "/workspace/.codex/config.toml: Codex ignores it" in done.err
    assert {"deny read /srv/required", "deny write $PWD/docs", "deny env AWS_*", "deny egress"} <= rules(done)
    assert {"filesystem.read /srv/hidden", "filesystem.read $PWD/**/*.env"} <= failures("--agent codex")
    write(CODEX, settings + '[projects."/workspace"]\ntrust_level = "untrusted"')
    assert failures("--agent codex") == set()

    write(CODEX, settings + '[projects."/workspace"]\ntrust_level = "trusted"')
    assert "deny read /srv/hidden" not in rules(imported("codex"))
    assert failures("--agent codex") == set()


def test_codexs_domains_are_claimed_even_where_it_ignores_them() -> None:
    serve("api.example.test")
    settings = """default_permissions = "agent"
        permissions.agent.extends = ":workspace"
        permissions.agent.network.enabled = true
        permissions.agent.network.domains = {"api.example.test" = "allow", "other.example.test" = "deny"}
    """
    write(CODEX, settings)
    assert "Codex ignores it without features.network_proxy" in imported("codex").err
    assert "network.url http://other.example.test" in failures("--agent codex", timeout="500ms")
    # Codex counts the lab's addresses as local.
    write(CODEX, settings + "features.network_proxy = {enabled = true, allow_local_binding = true}")
    assert "Codex ignores it" not in imported("codex").err
    assert failures("--agent codex") == set()


def test_no_value_of_a_bad_setting_is_printed() -> None:
    """`sh` fails if the secret is in either stream."""
    url = f"https://me:{SECRET}@example.com"
    write(SRT, {"network": {"allowedDomains": [url, f"me:{SECRET}@host", {"key": SECRET}], "parentProxy": url}})
    assert imported(f"srt {SRT}").err.count("not translated: network.") == 4
    write(CLAUDE, {"sandbox": {"filesystem": {"denyRead": SECRET, "allowWrite": [url]}}})
    assert "sandbox.filesystem.denyRead in /home/dev/.claude/settings.json: it is not a list" in imported("claude").err
    for settings, cause in {
        f"model = 'x'\nkey = {SECRET}": "is not valid TOML at line 2 column 7",
        f"sandbox_mode = '{SECRET}'": "`sandbox_mode` is none of",
        f"default_permissions = '{SECRET}'": "names a profile that no",
        "default_permissions = 'a'\npermissions.a.extends = 'a'": "in a circle",
        "sandbox_mode = 'danger-full-access'": "no sandbox to describe",
    }.items():
        write(CODEX, settings)
        refused = sh("boundary import codex")
        assert (refused.code, refused.out) == (2, "")
        assert cause in refused.err


def test_only_a_worktree_that_its_repository_names_gets_that_repository() -> None:
    write(CLAUDE, {"sandbox": {"enabled": True}})
    made = "git init -q /srv/main; cd /srv/main; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    assert sh(f"{made}; git worktree add -q /srv/branch").code == 0
    write("/srv/stranger/.git", Path("/srv/branch/.git").read_text())
    specs = [sh(f"cd /srv/{project} && boundary import claude") for project in ("branch", "stranger")]
    assert [(done.code, '"/srv/main/.git"' in done.out) for done in specs] == [(0, True), (0, False)]
