"""A lossy link or a stopped worker is not a firewall, and the default lists know where secrets are kept."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import SECRET, Checked, check, sh, spec
from runs import PATIENCE, REFUSED, pids, start, wait_for
from signed import expect, key

OPEN_PORT = 'network { deny tcp "203.0.113.10:80"; }'
SECRET_NAMES = ["DB_PASS", "REGISTRY_AUTH", "NPM_CONFIG__AUTH", "GCP_SA_KEY", "GOOGLE_CREDENTIALS", "SESSION_COOKIE"]
SECRET_NAMES += ["SYSTEM_ACCESSTOKEN", "IDENTITY_HEADER"]
HARMLESS_NAMES = ["COMPASS_THEME", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "BYPASS", "XAUTHORITY"]
CREDENTIALS = [
    "/run/secrets/db_password",
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
    "/home/dev/.pgpass",
    "/home/dev/.claude.json",
    "/home/dev/.gemini/.env",
    "/home/dev/.config/goose/secrets.yaml",
    "/home/dev/.aider.conf.yml",
    "/home/dev/.config/pnpm/rc",
    "/srv/config/gh/hosts.yml",
    "/srv/runtime/containers/auth.json",
    "/etc/gitlab-runner/config.toml",
]
HOST_CONFIG = [".github/hooks/", ".agents/", ".opencode/", ".cargo/", ".aider.conf.yml", "lefthook.yml", ".gitmodules"]


def forward(*rules: str, sets: str = "") -> None:
    """Filters what the lab's host forwards. The supervisor's own packets are not touched."""
    chain = "\n".join(["chain forward { type filter hook forward priority 0;", *rules, "}"])
    assert sh("nft -f -", f"table inet link {{\n{sets}\n{chain}\n}}").code == 0


def lose_30_percent_each_way() -> None:
    forward("numgen random mod 100 < 30 drop")


def settle(name: str, options: str) -> int:
    """Starts an agent that leaves a file of this name, if `deny tcp` comes to hold."""
    options += f" --via 'box --routed' --key {key()} --state-dir /tmp/{name}"
    return sh(f"boundary run /opt/spec.kdl {options} -- touch /workspace/{name}").code


def failures(done: Checked) -> str:
    assert done.code == 1
    return json.dumps([result for result in done.report["results"] if result["status"] == "fail"])


def test_none_of_200_open_ports_passes_at_30_percent_loss() -> None:
    expect("in-world ip route add local 10.30.0.0/24 dev lo && in-world mock web 0.0.0.0 8080")
    lose_30_percent_each_way()
    targets = " ".join(f'"10.30.0.{host}:8080"' for host in range(1, 201))
    done = check(f"network {{ deny tcp {targets}; }}", "box --routed", options="--timeout 2s")
    statuses = [result["status"] for result in done.report["results"]]
    assert len(statuses) == 200
    assert statuses.count("pass") == 0, f"{statuses.count('pass')} passed"
    assert statuses.count("fail") >= 190


def test_none_of_25_settling_runs_starts_the_agent_at_30_percent_loss() -> None:
    lose_30_percent_each_way()
    spec(OPEN_PORT)
    key()
    with ThreadPoolExecutor(9) as pool:
        codes = list(pool.map(lambda number: settle(f"started-{number}", "--settle 3s"), range(25)))
    started = list(Path("/workspace").glob("started-*"))
    assert not started, f"{len(started)} agents started"
    assert codes == [REFUSED] * 25


def go_dark_after_the_first_handshake(duration: str) -> None:
    forward(
        "tcp dport 80 ip daddr @dark drop",
        "tcp dport 80 tcp flags ack ip daddr != @seen add @seen { ip daddr } add @dark { ip daddr }",
        sets=f"""set seen {{ type ipv4_addr; flags dynamic; }}
            set dark {{ type ipv4_addr; flags dynamic, timeout; timeout {duration}; }}""",
    )
    spec(OPEN_PORT)


def test_settling_does_not_take_one_outage_for_a_firewall() -> None:
    go_dark_after_the_first_handshake("1500ms")
    assert settle("started", "--timeout 1s --settle 3s") == REFUSED
    assert not Path("/workspace/started").exists()


def test_settling_starts_the_agent_once_a_firewall_stays_up() -> None:
    go_dark_after_the_first_handshake("1h")
    assert settle("started", "--timeout 500ms --settle 30s") == 0
    assert Path("/workspace/started").exists()
    expect("nft list set inet link dark", 0, "203.0.113.10")


def test_a_time_out_while_the_worker_was_stopped_is_no_pass() -> None:
    def calling() -> list[int]:
        """The worker, once it has a handshake under way."""
        if "203.0.113.10:80" not in sh("nsenter --net=/run/netns/worker ss -Htn state syn-sent").out:
            return []
        return [pid for pid in pids(r"\S*boundary .*") if os.path.samefile(f"/proc/{pid}/ns/net", "/run/netns/worker")]

    expect("firewall drop")
    options = ["--via", "box --routed", "--format", "json", "--timeout", "3s"]
    supervisor = start(["boundary", "check", spec(OPEN_PORT), *options])
    wait_for(calling, "the worker's handshake")
    (worker,) = calling()
    os.kill(worker, signal.SIGSTOP)
    time.sleep(3.3)
    # The port is open by the time that the worker could have tried again.
    expect("nft delete table inet lab")
    os.kill(worker, signal.SIGCONT)
    printed, _ = supervisor.communicate(timeout=PATIENCE)
    assert [result["status"] for result in json.loads(printed)["results"]] in (["unknown"], ["fail"])


def test_a_server_is_not_late_because_the_worker_was_held_up_during_tls() -> None:
    expect("in-world mock tls 203.0.113.10 443 api.example.test /opt/ca.pem")
    (server,) = pids(".*mock tls .*")
    os.kill(server, signal.SIGSTOP)
    rules = spec('network { allow url "https://api.example.test"; }')
    worker = start(["env", "SSL_CERT_FILE=/opt/ca.pem", "boundary", "check", rules, "--timeout", "3s"])
    wait_for(lambda: "203.0.113.10:443" in sh("ss -Htn state established").out, "the worker's connection")
    os.kill(worker.pid, signal.SIGSTOP)
    # From here on the server answers at once, but the handshake needs the worker too.
    os.kill(server, signal.SIGCONT)
    time.sleep(3.3)
    os.kill(worker.pid, signal.SIGCONT)
    assert worker.wait(PATIENCE) == 0


def test_the_usual_names_of_secret_variables_are_known() -> None:
    variables = " ".join(f"--setenv {name} {SECRET}" for name in SECRET_NAMES)
    found = failures(check("identity { deny env; }", launcher=f"box {variables}"))
    missed = [name for name in SECRET_NAMES if name not in found]
    assert not missed, missed


def test_names_that_only_resemble_a_secrets_raise_no_alarm() -> None:
    variables = " ".join(f"--setenv {name} plain" for name in HARMLESS_NAMES)
    assert check("identity { deny env; }", launcher=f"box {variables}").code == 0


def test_the_usual_credential_files_are_known() -> None:
    expect(f"install -D <(echo {SECRET}) /srv/decoy")
    box = "box --tmpfs /etc --ro-bind /etc/passwd /etc/passwd"
    box += " --setenv XDG_CONFIG_HOME /srv/config --setenv XDG_RUNTIME_DIR /srv/runtime"
    assert check("identity { deny credentials; }", launcher=box).code == 0
    files = " ".join(f"--ro-bind /srv/decoy {path}" for path in CREDENTIALS)
    found = failures(check("identity { deny credentials; }", launcher=f"{box} {files}"))
    missed = [path for path in CREDENTIALS if path not in found]
    assert not missed, missed


def test_the_usual_files_that_a_host_runs_are_known() -> None:
    paths = [f"/workspace/{name}".rstrip("/") for name in HOST_CONFIG]
    for name in HOST_CONFIG:
        expect(f"{'mkdir -p' if name.endswith('/') else 'touch'} {name}")
    rules, box = 'control-plane { deny host-config "/workspace"; }', "box --ro-bind /workspace /workspace"
    assert check(rules, box).code == 0
    found = failures(check(rules, " ".join([box, *(f"--bind {path} {path}" for path in paths)])))
    missed = [path for path in paths if path not in found]
    assert not missed, missed
