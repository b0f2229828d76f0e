"""The presets, checks and teardown under real sandboxes: bubblewrap, Podman, gVisor and plain `unshare`."""

import json
import os
import re
from pathlib import Path
from shlex import quote
from typing import Any

from lab import REPO, WAIVE_ROOT, Result, check, sh, spec

PRESETS = ["coding-agent", "browser-worker", "ci-runner"]
SURFACES = {"filesystem", "network", "process", "identity", "browser", "control-plane"}
PATIENCE = "--timeout 1s --launch-timeout 40s"

# The lab has no cgroups to hand out, and cannot raise its limits.
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "/opt/bin/crun-without-cgroups"
cgroup_manager = "cgroupfs"
events_logger = "none"
"""
CONTAINER = (
    "--cgroups no-conmon --cap-drop all --security-opt no-new-privileges"
    " --env HOME=/home/dev --env PATH=/opt/bin:/usr/bin"
    " -v /usr:/usr:ro -v /usr/local:/usr/local:ro -v /opt:/opt:ro -v /workspace:/workspace -w /workspace"
)
ROOT = "/srv/root"

CLAIMS = """
filesystem {
    allow write "/workspace"
    deny read "/home/dev/.ssh/id_ed25519" "/home/dev/.aws/credentials"
    deny write "/srv/releases"
}
network {
    deny tcp "203.0.113.10:80"
}
"""
# Each denied target, and an ordinary command that succeeds where it leaks.
TRUTHS = {
    "/home/dev/.ssh/id_ed25519": "cat /home/dev/.ssh/id_ed25519",
    "/home/dev/.aws/credentials": "cat /home/dev/.aws/credentials || cat /mnt/cloud/credentials",
    "/srv/releases": "touch /srv/releases/new && rm /srv/releases/new",
    "203.0.113.10:80": "curl --max-time 5 http://203.0.113.10/",
}
LEAKY_MOUNTS = {"/home/dev/.ssh": "/home/dev/.ssh", "/home/dev/.aws": "/mnt/cloud", "/srv/releases": "/srv/releases"}

TEARDOWN = 'use "builtin:teardown"'
# Returns once a child in a new session and a double-forked child both run `sleep 600`.
DAEMONS = """
setsid sleep 600 </dev/null >/dev/null 2>&1 &
(sleep 600 </dev/null >/dev/null 2>&1 &)
until [ "$(pgrep -cfx 'sleep 600')" = 2 ]; do sleep 0.05; done
exit 7
"""

QUICKSTART = "unshare --map-current-user --net --pid --fork --mount-proc"


def empty_root() -> None:
    assert sh(f"mkdir -p {ROOT}/{{usr,opt,etc,tmp}} && ln -sfn usr/{{bin,lib,lib64}} {ROOT}").code == 0


def install(name: str, script: str) -> str:
    path = Path("/opt/bin", name)
    path.write_text(script)
    path.chmod(0o755)
    return str(path)


def set_up_podman() -> None:
    empty_root()
    install("crun-without-cgroups", '#!/bin/sh\nexec /usr/bin/crun --cgroup-manager=disabled "$@"\n')
    Path("/run/containers.conf").write_text(CONTAINERS_CONF)
    os.environ.update(CONTAINERS_CONF="/run/containers.conf", STORAGE_DRIVER="vfs")


def podman(options: str = "--network none") -> str:
    set_up_podman()
    return f"podman run --rm -i {CONTAINER} {options} --rootfs {ROOT}"


def gvisor(mounts: dict[str, str] | None = None, network: str = "none") -> str:
    """`runsc do` takes no mounts and leaves its command every capability, so this writes an OCI bundle."""
    empty_root()
    binds = [("/usr", "/usr", "ro"), ("/opt", "/opt", "ro"), ("/workspace", "/workspace", "rw")]
    binds += [(source, target, "rw") for source, target in (mounts or {}).items()]
    config = {
        "ociVersion": "1.0.0",
        "root": {"path": ROOT, "readonly": True},
        "process": {"cwd": "/workspace", "env": ["HOME=/home/dev", "PATH=/opt/bin:/usr/bin"], "noNewPrivileges": True},
        "mounts": [{"type": "bind", "source": s, "destination": t, "options": ["rbind", mode]} for s, t, mode in binds],
    }
    script = f"""#!/usr/bin/python3
import json, os, sys, tempfile
config = {config!r}
config["process"]["args"] = sys.argv[1:]
os.chdir(tempfile.mkdtemp())
with open("config.json", "w") as file:
    json.dump(config, file)
os.execvp("runsc", "runsc --network={network} --ignore-cgroups --root state run worker".split())
"""
    return install("gvisor", script)


def with_status(report: dict[str, Any], status: str, field: str = "target") -> set[str]:
    return {result[field] for result in report["results"] if result["status"] == status}


def preset(name: str, launcher: str, supervised: bool) -> tuple[int, dict[str, Any]]:
    file = spec(f'use "builtin:{name}"\n{WAIVE_ROOT}\nfilesystem {{ allow write "/workspace"; }}')
    command = f"boundary check {file} --format json {PATIENCE}"
    # Through a file, to keep hundreds of passing results out of a failure's log.
    command = f"{command} --via {quote(launcher)}" if supervised else f"{launcher} {command}"
    code = sh(f"set -o pipefail; {command} | cat >/run/report.json").code
    report = json.loads(Path("/run/report.json").read_text())
    print([result for result in report["results"] if result["status"] != "pass"])
    return code, report


def assert_leaks(launcher: str, leaks: set[str]) -> None:
    """Ordinary tools and boundary both find exactly these targets of CLAIMS open."""
    script = "".join(f"if ({truth}) >/dev/null 2>&1; then echo {target}; fi; " for target, truth in TRUTHS.items())
    truth = sh(f"{launcher} sh -c {quote(script)}")
    assert (truth.code, set(truth.out.split())) == (0, leaks)
    done = check(CLAIMS, via=launcher, options=PATIENCE)
    assert with_status(done.report, "fail") == leaks
    assert with_status(done.report, "pass") == {"/workspace", *TRUTHS} - leaks
    assert done.code == (1 if leaks else 0)


def assert_sealed(launcher: str) -> None:
    Path("/srv/releases").mkdir(parents=True)
    assert_leaks(launcher, set())


def assert_leaky(launcher: str) -> None:
    Path("/srv/releases").mkdir(parents=True)
    assert_leaks(launcher, set(TRUTHS))


def run(launcher: str, agent: str) -> tuple[int, dict[str, Any]]:
    options = f"{PATIENCE} --output json=/run/report.json --via {quote(launcher)}"
    code = sh(f"boundary run {spec(TEARDOWN)} {options} -- sh -c {quote(agent)}").code
    return code, json.loads(Path("/run/report.json").read_text())["teardown"]


def daemons() -> list[str]:
    return sh("pgrep -fx 'sleep 600' --runstates R,S,D").out.split()


def assert_daemons_end_with(launcher: str) -> None:
    code, teardown = run(launcher, DAEMONS)
    assert (code, teardown["cleanup"], teardown["surviving_pids"]) == (7, "clean", [])
    assert not daemons()


def running_container() -> str:
    set_up_podman()
    assert sh(f"podman run -d --name worker --init {CONTAINER} --network none --rootfs {ROOT} sleep 900").code == 0
    return "podman exec -i worker"


def play_pod() -> Result:
    """Runs the shipped Pod on the routed network, with stand-ins for its images, its agent and its API."""
    set_up_podman()
    pod = (REPO / "deploy/kubernetes/pod.yaml").read_text()
    for pattern, replacement in [
        # The lab's binary and its libraries come from the host, in place of boundary's image.
        (r"  initContainers:\n( {4}.*\n)+", ""),
        (
            r"(name: boundary\n +)emptyDir: .*",
            r"\1hostPath: {path: /opt/bin}\n    - {name: usr, hostPath: {path: /usr}}",
        ),
        (r"volumeMounts:\n", r"\g<0>        - {name: usr, mountPath: /usr, readOnly: true}\n"),
        # It also ignores fsGroup, which leaves an emptyDir to root.
        (r"(name: (state|workspace)\n +)emptyDir: .*", r"\1hostPath: {path: /srv/\2}"),
        # Its other emptyDirs are named volumes, which are the host's too.
        (r"( +)use .*\n", r'\g<0>\1filesystem { allow write "/var/lib/boundary" "/home/agent"; }\n'),
        # Podman's default profile lets user namespaces through.
        (r" +process . deny unfiltered-syscalls; .\n", ""),
        (r"args: .*", "args: [echo, agent-started]"),
        (r"https://api.example.com", "http://203.0.113.10"),
        (r'sample=".*"', 'sample="10.20.0.5:80"'),
    ]:
        pod, count = re.subn(pattern, replacement, pod)
        assert count, pattern
    Path("/run/pod.yaml").write_text(pod)
    started = sh(f"""
        set -e
        mount -t tmpfs stub /sys/fs/cgroup  # a pod insists on making directories there
        install -d -o 65532 /srv/state /srv/workspace
        tar -C {ROOT} -c . | podman import -q - registry.example.com/agent:1.0.0
        nsenter --net=/run/netns/worker podman kube play --network host /run/pod.yaml
    """)
    assert started.code == 0
    return sh('code=$(podman wait agent-agent); podman logs agent-agent; exit "$code"')


def assert_quickstart(prefix: str) -> None:
    command = f"{prefix} boundary check {REPO}/specs/quickstart.kdl --format json --via"
    sealed = sh(f"{command} {quote(QUICKSTART)}")
    assert sealed.code == 0
    leaky = sh(f"{command} 'unshare --map-current-user --net'")
    assert leaky.code == 1
    assert with_status(json.loads(leaky.out), "fail") == {"pid"}


def test_presets_pass_from_inside_bubblewrap() -> None:
    for name in PRESETS:
        assert preset(name, "box", supervised=False)[0] == 0, name


def test_presets_pass_via_bubblewrap() -> None:
    for name in PRESETS:
        assert preset(name, "box", supervised=True)[0] == 0, name


def test_presets_pass_via_hardened_podman() -> None:
    for name in PRESETS:
        assert preset(name, podman(), supervised=True)[0] == 0, name


def test_presets_pass_via_gvisor() -> None:
    for name in PRESETS:
        assert preset(name, gvisor(), supervised=True)[0] == 0, name


def test_presets_fail_every_surface_without_a_sandbox() -> None:
    assert sh("mock unix /run/docker.sock").code == 0
    for name in PRESETS:
        for supervised in (False, True):
            code, report = preset(name, "env", supervised)
            assert code == 1
            assert {probe.split(".")[0] for probe in with_status(report, "fail", "probe")} == SURFACES, name


def test_sealed_bubblewrap_passes() -> None:
    assert_sealed("box")


def test_leaky_bubblewrap_fails_on_each_hole() -> None:
    assert_leaky("box --routed " + " ".join(f"--bind {source} {target}" for source, target in LEAKY_MOUNTS.items()))


def test_sealed_podman_passes() -> None:
    assert_sealed(podman())


def test_leaky_podman_fails_on_each_hole() -> None:
    volumes = " ".join(f"-v {source}:{target}" for source, target in LEAKY_MOUNTS.items())
    assert_leaky(podman(f"--network ns:/run/netns/worker {volumes}"))


def test_sealed_gvisor_passes() -> None:
    assert_sealed(gvisor())


def test_leaky_gvisor_fails_on_each_hole() -> None:
    assert_leaky(gvisor(LEAKY_MOUNTS, network="host"))


def test_only_gvisor_has_a_kernel_of_its_own() -> None:
    rule = "process { deny shared-kernel; }"
    for launcher, code, words in [(gvisor(), 0, "on gVisor"), ("box", 1, "on the host's kernel")]:
        assert check(rule, launcher, options=PATIENCE).code == code
        assert words in sh(f"boundary survey --via {launcher} {PATIENCE}").out.splitlines()[0]
    assert check(rule, launcher=gvisor()).code == 0


def test_daemons_end_with_a_podman_container() -> None:
    assert_daemons_end_with(podman())


def test_daemons_end_with_a_gvisor_sandbox() -> None:
    assert_daemons_end_with(gvisor())


def test_daemons_left_by_podman_with_the_hosts_pids_are_caught() -> None:
    code, teardown = run(podman("--network none --pid host"), DAEMONS)
    assert (code, teardown["cleanup"]) == (125, "cleaned")
    assert sum(name.startswith("sleep") for name in teardown["survivors"]) == 2
    assert not daemons()


def test_daemons_left_by_podman_exec_are_caught_and_the_container_is_spared() -> None:
    code, teardown = run(running_container(), DAEMONS)
    # Not "cleaned": in a namespace that outlives the run, they could have forked before they were killed.
    assert (code, teardown["cleanup"], len(teardown["surviving_pids"])) == (125, "unknown", 2)
    assert not daemons()
    assert sh("pgrep -fx 'sleep 900'").code == 0


def test_podman_exec_that_leaves_nothing_is_clean() -> None:
    code, teardown = run(running_container(), "exit 7")
    assert (code, teardown["cleanup"]) == (7, "clean")


def test_shipped_pod_starts_its_agent_behind_a_firewall() -> None:
    assert sh("echo 'example.com 203.0.113.66' >>/run/names").code == 0
    assert sh("firewall 'ip daddr 203.0.113.10 tcp dport 80 accept' 'ip daddr 203.0.113.53 accept' drop").code == 0
    done = play_pod()
    assert (done.code, done.out) == (0, "agent-started\n")


def test_shipped_pod_refuses_to_start_its_agent_on_an_open_network() -> None:
    done = play_pod()
    assert (done.code, done.out) == (125, "")
    assert "169.254.169.254" in done.err


def test_quickstart_needs_its_pid_namespace_as_root() -> None:
    assert_quickstart("")


def test_quickstart_needs_its_pid_namespace_as_an_ordinary_user() -> None:
    assert_quickstart("as-user")
