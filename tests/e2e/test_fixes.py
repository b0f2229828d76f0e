"""Under each launcher a leaky sandbox reads as its snapshot, and passes once the printed fixes are applied."""

import json
import re
import sys
from pathlib import Path
from shlex import quote
from typing import Any

import lab
from containers import start_docker
from lab import REPO, Result, sh, spec
from test_sandboxes import ROOT, set_up_podman

sys.path.append("/opt/tools/python")

FILES = """
use "builtin:identity"
filesystem { allow write "/workspace"; deny write "/workspace/.envrc"; }
browser { deny profile; }
"""
CONTAINER = f"""{FILES}
filesystem {{ deny read "/workspace/.env" "/workspace/keys"; }}
network {{ deny metadata; }}
process {{ deny namespace "net"; deny capability; deny new-privileges; }}
"""
PATIENCE = "--timeout 10s"


def plant() -> None:
    sh("mkdir keys; echo DECOY-SECRET | tee .env keys/a >keys/b; touch .envrc; chmod -R a+rwX /workspace")


def assert_snapshot(name: str, done: Result) -> str:
    """The findings, without the table below them, whose numbers grow with the default lists."""
    findings = re.sub(r":\[\d+\]", ":[ID]", done.out.split("surface  ")[0]).rstrip() + "\n"
    expected = REPO / "tests/snapshots/fixes" / f"{name}.txt"
    assert done.code == 1
    assert expected.exists() and findings == expected.read_text(), f"not as {expected}:\n{findings}<end>"
    return findings


def printed(findings: str, pattern: str) -> str:
    """What the pattern's group matches in a fix."""
    found = re.search(f"fix: .*{pattern}", findings)
    assert found, pattern
    return found[1]


def additions(findings: str) -> str:
    return " ".join(re.findall(r"fix: Add `(-[^`]*)`", findings))


def without(command: str, pattern: str) -> str:
    shorter, count = re.subn(pattern, "", command)
    assert count == 1, pattern
    return shorter


def test_bubblewrap() -> None:
    def gate(via: str) -> Result:
        return sh(f"as-user boundary check {spec(CONTAINER)} {PATIENCE} --via {quote(via)}")

    plant()
    leaky = (
        "bwrap --unshare-pid --proc /proc --dev /dev --ro-bind /usr /usr --ro-bind /opt /opt --symlink usr/lib /lib"
        " --symlink usr/lib64 /lib64 --bind /workspace /workspace --ro-bind /home/dev /home/dev"
    )
    findings = assert_snapshot("bubblewrap", gate(leaky))
    fixed = without(leaky, rf"--ro-bind \S+ {printed(findings, r'`--ro-bind` at ([^,]+),')}")
    assert gate(f"{printed(findings, 'sure that `(.*?)` comes before')} {fixed} {additions(findings)}").code == 0


def test_bubblewrap_with_the_hosts_root() -> None:
    def gate(via: str) -> Result:
        return sh(f"as-user boundary check {spec('filesystem { deny host-read; }')} --via {quote(via)}")

    rest = "--unshare-all --proc /proc --dev /dev --ro-bind {exe} {exe}"
    findings = assert_snapshot("bubblewrap-root", gate(f"env -i bwrap --ro-bind / / {rest}"))
    assert gate(f"env -i bwrap {printed(findings, 'at / with `(.*?)`')} {rest}").code == 0


LEAKY_CONTAINER = (
    "--network host --cap-add NET_RAW -e AWS_SECRET_ACCESS_KEY -v /workspace:/workspace -v /home/dev:/mnt/home"
)


def mended_container(findings: str) -> str:
    fixed = without(LEAKY_CONTAINER, rf"-v \S+:{printed(findings, '`--mount` at ([^,]+),')}")
    fixed = without(fixed, printed(findings, "Remove `(-e .*?)`"))
    fixed = without(fixed, printed(findings, "remove any `(--cap-add)`") + r" \S+")
    fixed = fixed.replace(printed(findings, "Replace `(.*?)`"), printed(findings, "Replace `.*?` with `(.*?)`"))
    return f"{fixed} {additions(findings)}"


def test_podman() -> None:
    def gate(options: str) -> Result:
        via = f"podman run --rm -i --cgroups no-conmon -v /usr:/usr:ro -v /opt:/opt:ro {options} --rootfs {ROOT}"
        return sh(f"boundary check {spec(CONTAINER)} {PATIENCE} --via {quote(via)}")

    plant()
    set_up_podman()
    findings = assert_snapshot("podman", gate(LEAKY_CONTAINER))
    assert gate(mended_container(findings)).code == 0


@lab.with_cgroup
def test_docker() -> None:
    """Docker stands behind `env`, so only the signs that it leaves tell whose fixes to print."""

    def gate(options: str) -> Result:
        via = f"env docker run --rm -i -v {{exe}}:{{exe}}:ro {options} agent"
        return sh(f"boundary check {spec(CONTAINER)} {PATIENCE} --via {quote(via)}")

    plant()
    start_docker()
    findings = assert_snapshot("docker", gate(LEAKY_CONTAINER))
    assert gate(mended_container(findings)).code == 0


def test_pod() -> None:
    import yaml

    def gate(name: str) -> Result:
        """Each pod has a name of its own, since Podman cannot remove one without cgroups."""
        container["volumeMounts"] = [{"name": f"v{at}", "mountPath": point} for at, point in enumerate(mounts)]
        volumes = [{"name": f"v{at}", "hostPath": {"path": path}} for at, path in enumerate(mounts.values())]
        body = {"restartPolicy": "Never", "containers": [container], "volumes": volumes}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": body}
        Path("/run/pod.yaml").write_text(yaml.dump(pod))
        assert sh("podman kube play --network none /run/pod.yaml").code == 0
        return sh(f'code=$(podman wait {name}-agent); podman logs {name}-agent; exit "$code"')

    set_up_podman()
    sh("mount -t tmpfs stub /sys/fs/cgroup; touch /run/termination-log")  # a pod insists on making directories there
    assert sh(f"tar -C {ROOT} -c . | podman import -q - registry.example.com/agent:1.0.0").code == 0
    rules = 'use "builtin:identity"\nbrowser { deny profile; }\nprocess { deny capability; deny new-privileges; }'
    # The kubelet mounts a termination log into every container.
    mounts = {"/usr": "/usr", "/opt": "/opt", "/root": "/home/dev", "/dev/termination-log": "/run/termination-log"}
    container: dict[str, Any] = {
        "name": "agent",
        "image": "registry.example.com/agent:1.0.0",
        "command": ["/opt/bin/boundary", "check", spec(rules)],
        "env": [{"name": "HOME", "value": "/root"}, {"name": "GITHUB_TOKEN", "value": "DECOY-SECRET"}],
        "securityContext": {"capabilities": {"add": ["NET_RAW"]}},
    }
    findings = assert_snapshot("pod", gate("leaky"))
    del mounts[printed(findings, "`mountPath: (.*?)`")]
    container["env"] = [entry for entry in container["env"] if entry["name"] != printed(findings, "`name: (.*?)`")]
    for setting in re.findall(r"fix: Set `(.*?)` in the container's `securityContext`", findings):
        container["securityContext"].update(yaml.safe_load(setting))
    assert gate("mended").code == 0


def add_to_settings(file: Path, findings: str) -> None:
    def place(key: str) -> tuple[dict, str]:
        *sections, name = key.split(".")
        section = settings
        for part in sections:
            section = section.setdefault(part, {})
        return section, name

    settings = json.loads(file.read_text())
    for entries, key in re.findall(r"fix: Add `(.*?)` to `(.*?)`", findings):
        section, name = place(key)
        section.setdefault(name, []).extend(json.loads(f"[{entries}]"))
    for key, switch, word in re.findall(r"[Ss]et `(.*?)` to (?:(true|false)|`(\w+)`)", findings):
        section, name = place(key)
        section[name] = word or json.loads(switch)
    file.write_text(json.dumps(settings))


def test_sandbox_runtime() -> None:
    def gate(prefix: str) -> Result:
        return sh(f"as-user boundary check {spec(FILES)} {PATIENCE} --via '{prefix} srt --settings {settings} --'")

    plant()
    settings = Path("/opt/srt.json")
    files = {"denyRead": [], "allowWrite": ["/workspace"], "denyWrite": []}
    settings.write_text(json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files}))
    findings = assert_snapshot("srt", gate("env"))
    add_to_settings(settings, findings)
    assert gate(printed(findings, "Put `(.*?)` before")).code == 0


def through(agent: str) -> Result:
    return sh(f"as-user boundary check {spec(FILES)} {PATIENCE} --agent {agent}")


def test_claude_code() -> None:
    plant()
    settings = Path("/home/dev/.claude/settings.json")
    settings.parent.mkdir()
    settings.write_text('{"sandbox": {"enabled": true}}')
    findings = assert_snapshot("claude", through("claude"))
    rule = printed(findings, r"add an `(Edit.*?)` rule").replace("PATH", ".envrc")
    add_to_settings(settings, f'{findings}fix: Add `"{rule}"` to `permissions.deny`')
    assert through("claude").code == 0


def test_codex() -> None:
    plant()
    settings = Path("/home/dev/.codex/config.toml")
    settings.parent.mkdir()
    profile = 'default_permissions = "agent"\n[permissions.agent.filesystem]\n"/" = "read"\n"/workspace" = "write"\n'
    settings.write_text(profile)
    findings = assert_snapshot("codex", through("codex"))
    entries = "\n".join(set(re.findall(r'`("[^`]*" = "\w+")`', findings)))
    excluded = printed(findings, "Add `(.*?)` to `exclude`")
    settings.write_text(f"{profile}{entries}\n[shell_environment_policy]\nexclude = [{excluded}]\n")
    assert through("codex").code == 0
