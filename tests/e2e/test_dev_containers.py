"""The book's dev container and weakened copies of it, made by the real `devcontainer` and `docker-compose`."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import lab
from containers import PATIENCE, build, start_docker
from lab import REPO, SECRET, Result, sh, spec
from runs import script
from test_closed_sandboxes import PROJECT
from test_docker import EVERYTHING
from test_squid_recipe import AGENT, GATE, launcher_after, stage

PAGE = (REPO / "book/src/dev-containers.md").read_text()
HARDENED = re.findall(r"```jsonc\n(.*?)```", PAGE, re.DOTALL)[0].replace("IMAGE", "agent")
UP, CHECK = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
CONFIG = ".devcontainer/devcontainer.json"
# Sending a debug build takes seconds, so most checks use the copy in the image.
COPY = "--worker-path /boundary"
NO_TOKEN = 'identity { deny env "GITHUB_TOKEN"; }'

COMPOSED = """{
  "dockerComposeFile": "../compose.yaml",
  "service": "dev",
  "workspaceFolder": "/work",
  "remoteUser": "agent",
  "updateRemoteUserUID": false,
  "remoteEnv": { "AGENT_API_KEY": "${localEnv:AGENT_API_KEY}" }
}"""
COMPOSE = """services:
  dev:
    image: agent
    command: sh -c 'socat TCP-LISTEN:3128,bind=127.0.0.1,fork UNIX:/run/gate'
    user: agent
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    networks: [back]
    environment:
      https_proxy: http://127.0.0.1:3128
    volumes:
      - .:/work
      - ${HOME}/gate/socket:/run/gate
      - /dev/null:/etc/resolv.conf
  database:
    image: agent
    command: httpd -f -p 5432 -h /etc
    networks: {back: {ipv4_address: 10.99.0.3}}
networks:
  back:
    internal: true
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
    ipam: {config: [{subnet: 10.99.0.0/24, ip_range: 10.99.0.4/30}]}
"""


@dataclass(frozen=True)
class Weakness:
    edits: dict[str, str]
    truth: str
    """Succeeds in the editor's terminal."""
    kinds: set[str]
    """Exactly those that fail."""
    key: str
    """A fix names this key, and the line that holds `text`."""
    text: str


def mounting(source: str, target: str) -> dict[str, str]:
    return {'"mounts": [\n': f'"mounts": [\n    "type=bind,source={source},target={target}",\n'}


WEAK = {
    "socket": Weakness(
        mounting("/run/docker.sock", "/var/run/docker.sock"),
        "curl -sf --unix-socket /run/docker.sock http://docker/version",
        {"container-runtime", "host-socket"},
        "mounts",
        "docker.sock",
    ),
    "ssh": Weakness(
        mounting("/run/keys", "/keys") | {'"containerEnv": {': '"containerEnv": { "SSH_AUTH_SOCK": "/keys",'},
        "socat -u /dev/null UNIX:$SSH_AUTH_SOCK",
        {"agent-socket", "host-socket"},
        "mounts",
        "/run/keys",
    ),
    "aws": Weakness(
        mounting("${localEnv:HOME}/.aws", "/home/dev/.aws"),
        "grep -q DECOY /home/dev/.aws/credentials",
        {"credentials", "host-read", "host-write"},
        "mounts",
        "/.aws",
    ),
    "token": Weakness(
        {'"remoteEnv": {': '"remoteEnv": {\n    "GITHUB_TOKEN": "${localEnv:AWS_SECRET_ACCESS_KEY}",\n'},
        "env | grep -q ^GITHUB_TOKEN=DECOY",
        {"env"},
        "remoteEnv.GITHUB_TOKEN",
        "GITHUB_TOKEN",
    ),
    "firewall": Weakness(
        {'"securityOpt": ["no-new-privileges"]': '"capAdd": ["NET_ADMIN", "SETUID", "SETGID"]'},
        "sudo ip link set lo mtu 1400",
        {"capability", "new-privileges"},
        "capAdd",
        "NET_ADMIN",
    ),
    "sudo": Weakness(
        {'"securityOpt": ["no-new-privileges"]': '"securityOpt": []'},
        "sudo id -u | grep -x 0",
        {"new-privileges"},
        "securityOpt",
        "securityOpt",
    ),
    "root": Weakness(
        {'"remoteUser": "agent"': '"remoteUser": "root"'},
        "id -u | grep -x 0",
        {"root"},
        "remoteUser",
        "remoteUser",
    ),
    "network": Weakness(
        {'"--network=none"': '\n    "--network", "bridge"'},
        "curl -sfo /dev/null http://169.254.169.254",
        {"metadata", "egress", "other-hosts", "dns", "range", "host-service", "debug-port"},
        "runArgs",
        "bridge",
    ),
    "processes": Weakness(
        {'"init": true,\n': "", '"--cap-drop=ALL"': '"--cap-drop=ALL",\n    "--pid=host"'},
        "pidof dockerd",
        EVERYTHING | {"namespace"},
        "runArgs",
        "--pid",
    ),
    "database": Weakness(
        {HARDENED: COMPOSED}, "curl -sf 10.99.0.3:5432/passwd", {"range"}, "services.dev.networks", "networks: [back]"
    ),
}


def start() -> None:
    """Docker, and the host's half of the Squid recipe."""
    lab.needs("devcontainer", "docker-compose", "node")
    stage()
    start_docker(programs="/usr/bin/socat /usr/bin/setpriv")
    # A set-user-ID `setpriv` is what a sudo without a password comes to.
    made = sh("""
        set -e
        cd /run/image
        printf '#!/bin/sh\\nexec /usr/bin/setpriv --reuid 0 "$@"\\n' | install /dev/stdin usr/bin/sudo
        echo ID=busybox >etc/os-release
        install /opt/bin/boundary boundary
        mock unix /run/keys && chown 1000 /run/keys
    """)
    assert made.code == 0
    build("agent", "COPY . /\nRUN chmod 4755 /usr/bin/setpriv && chown agent /home/agent")
    launcher_after("")


def write(folder: str | Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def user(folder: str | Path, command: str) -> Result:
    return sh(f"cd {quote(str(folder))} && as-user {command}", timeout=180)


def up(folder: str | Path) -> str:
    """Returns the container's ID."""
    done = user(folder, f"{UP} --update-remote-user-uid-default never")
    assert done.code == 0
    return str(json.loads(done.out.splitlines()[-1])["containerId"])


def fixes(done: Result) -> str:
    return " ".join(done.out.split())


def place(folder: Path, file: str, text: str) -> str:
    lines = (folder / file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


@lab.with_cgroup
def test_the_hardened_one_passes_and_each_weakness_fails_for_its_own_cause() -> None:
    def make(name: str) -> None:
        text = HARDENED
        for old, new in WEAK[name].edits.items():
            assert old in text
            text = text.replace(old, new)
        write(f"/home/dev/{name}", {CONFIG: text, "compose.yaml": COMPOSE})
        container = up(f"/home/dev/{name}")
        is_editors = WEAK[name].key.startswith("remote")
        terminal = "devcontainer exec --workspace-folder ." if is_editors else f"docker exec -u agent {container}"
        assert user(f"/home/dev/{name}", f"{terminal} sh -c {quote(WEAK[name].truth)}").code == 0, name

    def judge(name: str) -> tuple[object, ...]:
        folder, weakness = Path("/home/dev", name), WEAK[name]
        done = user(folder, f"{CHECK} {COPY} --timeout 3s --launch-timeout 60s --output json=/tmp/{name}.json")
        results = json.loads(Path(f"/tmp/{name}.json").read_text())["results"]
        kinds = {result["probe"].split(".")[1] for result in results if result["status"] == "fail"}
        where = place(folder, "compose.yaml" if name == "database" else CONFIG, weakness.text)
        is_right = (done.code, kinds) == (1, weakness.kinds) and f"{where} (`{weakness.key}`)" in fixes(done)
        return () if is_right else (name, kinds, where)

    start()
    write(PROJECT, {CONFIG: HARDENED})
    assert user(PROJECT, UP).code == 0
    assert user(PROJECT, f"{CHECK} {PATIENCE}").code == 0
    agent = f"{AGENT}\nid -un; pwd; touch {CONFIG} 2>/dev/null || echo read-only"
    done = user(PROJECT, f"boundary run {GATE}/agent.kdl --devcontainer {COPY} {PATIENCE} -- sh -c {quote(agent)}")
    assert (done.code, done.out) == (0, "200 200 000 key\nagent\n/workspaces/project\nread-only\n")

    # A root without capabilities could not reach the proxy.
    (GATE / "socket").chmod(0o666)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(make, WEAK))
        assert not [wrong for wrong in pool.map(judge, WEAK) if wrong]


def token_check(folder: str | Path, how: str) -> Result:
    return user(folder, f"boundary check {spec(NO_TOKEN)} {PATIENCE} {how}")


@lab.with_cgroup
def test_every_way_in_sees_the_editors_terminal_and_a_run_may_not_change_the_definition() -> None:
    start()
    # Quotes, a line break and a variable that the sending shell uses.
    variables = {
        "GITHUB_TOKEN": "${localEnv:AWS_SECRET_ACCESS_KEY}",
        "ODD": "it's\n$(${localEnv:UNSET:default})",
        "PATH": "${containerEnv:PATH}:${containerWorkspaceFolder}",
        "boundary_file": "/bin/false",
        "https_proxy": None,
    }
    config = json.loads(COMPOSED) | {"remoteEnv": variables, "initializeCommand": "sh scripts/first.sh"}
    compose = COMPOSE.replace("    environment:", "    env_file: settings/dev\n    environment:")
    compose = compose.replace("services:\n", "services:\n  spare: {build: docker, profiles: [spare]}\n")
    defining = {"scripts/first.sh": "echo >>/tmp/initialized\n", "settings/dev": "", "compose.yaml": compose}
    defining["docker/Dockerfile.dev"] = "FROM agent\n"
    defining["more.yaml"] = "services: {spare: {build: {dockerfile: Dockerfile.dev}}}\n"
    config["dockerComposeFile"] = [config["dockerComposeFile"], "../more.yaml"]
    write(PROJECT, {CONFIG: json.dumps(config, indent=2), **defining})
    stopped = token_check(PROJECT, "--devcontainer")
    assert (stopped.code, "devcontainer up --workspace-folder ." in stopped.err) == (2, True)
    assert sh("docker ps -aq; ls /tmp/initialized").out == ""
    container = up(PROJECT)
    Path("/tmp/initialized").unlink()

    # It notes each command line that Docker gets.
    script("bin/docker", 'echo "$*" >>/tmp/asked; exec /usr/bin/docker "$@"')
    where = place(Path(PROJECT), CONFIG, "GITHUB_TOKEN")
    for how in (
        f"--devcontainer {COPY}",
        f"--via 'docker exec -i {container}' {COPY}",
        "--via 'docker-compose exec -T dev'",
    ):
        done = token_check(PROJECT, how)
        assert (done.code, f"{where} (`remoteEnv.GITHUB_TOKEN`)" in fixes(done)) == (1, True), how
    asked = Path("/tmp/asked").read_text()
    assert SECRET not in asked
    assert {line.split()[0] for line in asked.splitlines()} == {"ps", "container", "image", "exec"}
    assert not Path("/tmp/initialized").exists()
    done = token_check(PROJECT, "--via 'devcontainer exec --workspace-folder .'")
    assert (done.code, where in fixes(done)) == (1, True)
    assert token_check(PROJECT, f"--via 'docker-compose exec -T database' {COPY}").code == 0

    rules = spec(f'teardown {{ deny host-config "{PROJECT}"; }}')
    run = f"boundary run {rules} --devcontainer {COPY} {PATIENCE} --output json=/tmp/run.json -- sh -c"
    agent = 'id -un; pwd; echo "$ODD $PATH ${https_proxy-unset}"; echo edited >notes'
    done = user(PROJECT, f"{run} {quote(agent)}")
    assert (done.code, done.out) == (0, "agent\n/work\nit's\n$(default) /usr/bin:/bin:/work unset\n")
    changed = [*defining, CONFIG, "compose.override.yaml", ".env"]
    assert user(PROJECT, f"{run} 'for file in {' '.join(changed)}; do echo >>$file; done'").code == 125
    left = json.loads(Path("/tmp/run.json").read_text())["teardown"]["leftover_paths"]
    assert set(left) == {f"{PROJECT}/{name}" for name in changed}


def start_labelled(name: str, labels: dict[str, str], image: str = "agent") -> None:
    flags = " ".join(f"--label {quote(f'{key}={value}')}" for key, value in labels.items())
    assert sh(f"docker run -d --name {name} --network none -v /opt/bin:/opt/bin:ro {flags} {image} sleep 900").code == 0


@lab.with_cgroup
def test_a_strangers_labels_and_files_get_no_secret() -> None:
    def refusal(how: str) -> str:
        done = token_check("/workspace", how)
        assert done.code == 2
        return " ".join(done.err.split())

    lab.needs("docker-compose")
    assert "has no dev container" in refusal("--devcontainer")
    config = {"workspaceFolder": "/", "remoteEnv": {"GITHUB_TOKEN": "${localEnv:AWS_SECRET_ACCESS_KEY}"}}
    write("/workspace", {CONFIG: json.dumps(config)})
    assert "cannot ask `docker`" in refusal("--devcontainer")

    start_docker()
    build("forged", "LABEL devcontainer.local_folder=/workspace")
    start_labelled("by-image", {}, "forged")
    service: dict[str, object] = {"image": "agent", "command": "sleep 900", "network_mode": "none"}
    service |= {"container_name": "by-compose", "labels": {"devcontainer.local_folder": "/workspace"}}
    write("/home/dev/stranger", {"compose.yaml": json.dumps({"services": {"dev": service}})})
    assert user("/home/dev/stranger", "docker-compose up -d").code == 0
    for name, cause in [("by-image", "came with its image"), ("by-compose", "is not the Compose service")]:
        assert cause in refusal("--devcontainer")
        assert cause in refusal(f"--via 'docker exec -i {name}'")

    start_labelled("own", {"devcontainer.local_folder": "/workspace"})
    assert token_check("/workspace", "--devcontainer").code == 1
    for key in ("remoteUser", "workspaceFolder"):
        write("/workspace", {CONFIG: json.dumps(config | {key: "${localEnv:AWS_SECRET_ACCESS_KEY}"})})
        assert f"`{key}` takes a variable of the host's" in refusal("--devcontainer")
    # This is for the container, and must not reach the host's `docker`.
    write("/workspace", {CONFIG: json.dumps(config | {"remoteEnv": {"DOCKER_HOST": "unix:///nowhere"}})})
    assert token_check("/workspace", "--devcontainer").code == 0
    start_labelled("second", {"devcontainer.local_folder": "/workspace"})
    assert "several dev containers" in refusal("--devcontainer")


@lab.with_cgroup
def test_both_formats_are_read_however_they_were_saved() -> None:
    def forms(text: str, comment: str) -> list[tuple[bytes, int]]:
        """Each with the number of lines that it adds at the top."""
        return [
            (text.replace("\n", "\r\n").encode(), 0),
            (text.replace("\n", "\r").encode(), 0),
            (text.replace("\n", "  \n").rstrip().encode("utf-8-sig"), 0),
            (text.encode("utf-16"), 0),
            (f"{comment} café ☕\n\n{text}".encode(), 2),
            (f"{comment} café\n{text}".encode("cp1252"), 1),
        ]

    def assert_read(file: str, saved: list[tuple[bytes, int]], name: str, line: int) -> None:
        for content, more in saved:
            Path(folder, file).write_bytes(content)
            done = token_check(folder, f"--via 'docker exec -i {name}'")
            assert (done.code, f"{file}:{line + more} (" in fixes(done)) == (1, True), content

    folder = "/home/dev/Café 拜 (copy 2) [old]"
    start_docker()
    write(folder, {CONFIG: ""})
    start_labelled("edited", {"devcontainer.local_folder": folder})
    text = '{\n\t"workspaceFolder": "\\/", /* "a": */\n\t"remoteEnv": {\n\t\t"GITHUB_TOKEN": "https://a",\n\t},\n}\n'
    assert_read(CONFIG, forms(text, "//"), "edited", 4)

    labels = {"project.working_dir": folder, "project.config_files": "compose.yaml", "service": "dev"}
    start_labelled(
        "composed", {f"com.docker.compose.{key}": value for key, value in labels.items()}, "-e GITHUB_TOKEN=DECOY agent"
    )
    text = "x-shared: &shared\n  environment:\n    - GITHUB_TOKEN\n"
    text += "services:\n  dev:\n    <<: *shared\n    ports: !reset []\n"
    flow = b'---\n{"services": {"dev":\n  {"environment": {"GITHUB_TOKEN": null}}}}\n...\n'
    assert_read("compose.yaml", [*forms(text, "#"), (flow, 0)], "composed", 3)

    fenced = "```json\n{}\n```\n"
    for file, name, text, cause in [
        (CONFIG, "edited", f'{{"a":\n"{SECRET}"]', "line 2"),
        (CONFIG, "edited", fenced, "line 1"),
        (CONFIG, "edited", "", "it is empty"),
        ("compose.yaml", "composed", f'{{"a":\n"{SECRET}"]', "line 2"),
        ("compose.yaml", "composed", fenced, "line 1"),
        ("compose.yaml", "composed", "services:\n  dev:\n    image: a\n\tuser: b\n", "not valid YAML"),
    ]:
        write(folder, {file: text})
        done = token_check(folder, f"--via 'docker exec -i {name}'")
        assert (done.code, f"cannot read {file}" in done.err, cause in done.err) == (2, True, True), text
