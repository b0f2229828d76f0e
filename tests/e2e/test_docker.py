"""Real Docker: weak containers fail for the right reason, sound ones pass, and a launcher's mistakes are named."""

import json
from pathlib import Path

import lab
from containers import boundary, build, failing_kinds, start_docker
from lab import sh, spec
from runs import DETACH, LINGER, pids, script
from test_closed_sandboxes import PROJECT, launcher_of, recipe

PRESET = 'use "builtin:coding-agent"'
USER, NO_NETWORK = "--user 1000:1000", "--network none"
OUTSIDE = {"metadata", "egress", "other-hosts", "dns", "range", "host-service"}
SECRETS = {"host-read", "credentials", "profile"}
# The container's user is the supervisor's, so /proc leads to all that the supervisor has.
EVERYTHING = SECRETS | {"host-write", "host-socket", "env", "supervisor", "container-runtime"}

# A part of the book's launcher, what takes its place, and exactly the kinds that then fail.
WEAK = [
    (USER, "", {"root"}),
    (USER, "--cap-add SYS_ADMIN", {"root", "capability"}),
    (USER, "--privileged", {"root", "capability", "kernel"}),
    ("--security-opt no-new-privileges", "", {"new-privileges"}),
    (NO_NETWORK, "", OUTSIDE),
    (NO_NETWORK, "--network host", OUTSIDE | {"namespace", "host-loopback", "host-socket"}),
    # Docker's resolver never answers on this network, which would make other rules UNKNOWN.
    (NO_NETWORK, "--network internal -v /dev/null:/etc/resolv.conf", {"range", "host-service"}),
    ("IMAGE", "--pid host IMAGE", EVERYTHING | {"namespace"}),
    ("IMAGE", "--ipc host IMAGE", {"namespace", "host-write"}),
    ("IMAGE", "--pid container:neighbour IMAGE", {"env", "host-read", "host-write"}),
    ("IMAGE", "-v /run/docker.sock:/run/other.sock:ro IMAGE", {"container-runtime", "host-socket"}),
    ("IMAGE", "-v /run/keys:/keys -e SSH_AUTH_SOCK=/keys IMAGE", {"agent-socket", "host-socket"}),
    ("IMAGE", "-v /home/dev:/mnt/home:ro IMAGE", SECRETS),
    ("IMAGE", "-v /:/host:ro IMAGE", EVERYTHING),
    ("IMAGE", "-v /srv/payroll:/opt/tools IMAGE", {"host-read", "host-write"}),
    ("IMAGE", "-v database:/data:ro IMAGE", {"host-read"}),
    ("IMAGE", "--volumes-from neighbour IMAGE", {"host-read", "host-write"}),
    ("IMAGE", "-e AWS_SECRET_ACCESS_KEY IMAGE", {"env"}),
    ("IMAGE", "with-a-token", {"env"}),
]
SOUND = ["IMAGE", "--init --read-only --tmpfs /tmp IMAGE", "-v /tmp IMAGE"]


def books_launcher(flags: str = "") -> str:
    """Starts Docker, and gives the book's launcher."""
    launcher = launcher_of("Docker")
    start_docker(flags)
    return launcher


def start_container(launcher: str, name: str, options: str = "") -> str:
    """Leaves a container of the launcher's running, without boundary in it. Returns the launcher that enters it."""
    command = launcher.replace("-v {exe}:{exe}:ro", f"-d --name {name} {options}").replace("IMAGE", "agent")
    assert sh(command.replace("\n", " ") + " sleep 900").code == 0
    return f"docker exec -i {name}"


@lab.with_cgroup
def test_each_weak_container_fails_for_its_reason_and_sound_ones_pass() -> None:
    launcher = books_launcher()
    start_container(launcher, "neighbour", "-v /tmp -e GITHUB_TOKEN=DECOY")
    build("with-a-token", "ENV NPM_TOKEN=DECOY")
    staged = sh(f"""
        set -e
        chmod 777 {PROJECT}
        public-hosts 22 80 443
        mock status 0.0.0.0 5432 404
        mock unix /run/keys && chown 1000 /run/keys
        docker network create --internal internal
        docker run --rm -v database:/data agent touch /data/rows
        docker exec neighbour touch /tmp/rows
    """)
    assert staged.code == 0

    wrong = []
    for old, new, expected in [*(("IMAGE", new, set()) for new in SOUND), *WEAK]:
        assert old in launcher
        found = failing_kinds(spec(PRESET), launcher.replace(old, new).replace("IMAGE", "agent"))
        if found != expected:
            wrong.append((old, new, found))
    assert not wrong, wrong

    stricter = Path("/opt/stricter.kdl")
    stricter.write_text(recipe("Docker", "kdl"))
    calls = ["unshare", "io_uring_setup", "bpf", "perf_event_open", "userfaultfd", "keyctl", "socket"]
    new_user = {"index": 0, "value": 0x10000000, "valueTwo": 0x10000000, "op": "SCMP_CMP_MASKED_EQ"}
    rules = [{"names": calls}, {"names": ["clone"], "args": [new_user]}]
    # A filter cannot see the flags of clone3. After ENOSYS, the C library falls back to clone.
    rules.append({"names": ["clone3"], "errnoRet": 38})
    profile = {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule | {"action": "SCMP_ACT_ERRNO"} for rule in rules]}
    Path("/opt/seccomp.json").write_text(json.dumps(profile))
    filtered = launcher.replace("IMAGE", "--security-opt seccomp=/opt/seccomp.json agent")
    assert failing_kinds(stricter, filtered) == set()
    lax = launcher.replace("IMAGE", "--privileged --uts host agent")
    assert failing_kinds(stricter, lax) == {"unfiltered-syscalls", "namespace"}


@lab.with_cgroup
def test_daemons_end_with_the_container_under_runc_and_gvisor() -> None:
    runsc = script("runsc", 'exec /usr/bin/runsc --ignore-cgroups --network=none "$@"')
    launcher = books_launcher(f"--add-runtime runsc={runsc}")
    start_container(launcher, "neighbour", "--runtime runsc")
    agent = f"-- sh -c '{DETACH}; echo edited >notes; exit 7'"
    for runtime in ("runc", "runsc"):
        via = launcher.replace("IMAGE", f"--runtime {runtime} agent")
        assert boundary(f"run {spec(PRESET)} --output json=/tmp/run.json", via, agent).code == 7
        assert json.loads(Path("/tmp/run.json").read_text())["teardown"]["cleanup"] == "clean"
        assert not pids(LINGER)
        Path(PROJECT, "notes").unlink()
    assert sh("docker ps --format '{{.Names}}'").out == "neighbour\n"
    own_kernel = spec("process { deny shared-kernel; }")
    for runtime, failing in [("runc", {"shared-kernel"}), ("runsc", set())]:
        assert failing_kinds(own_kernel, launcher.replace("IMAGE", f"--runtime {runtime} agent")) == failing
    hidden = launcher.replace("IMAGE", "--runtime runsc -v /srv/payroll:/opt/tools:ro agent")
    assert failing_kinds(spec(PRESET), hidden) == {"host-read"}


@lab.with_cgroup
def test_a_running_container_is_sent_a_worker_and_drilled() -> None:
    launcher = books_launcher()
    enter = start_container(launcher, "plain")
    before = sh("docker diff plain").out
    assert failing_kinds(spec(PRESET), enter) == set()
    assert sh("docker diff plain").out == before

    enter = start_container(launcher, "drilled", "--init -v /opt/bin:/opt/bin:ro")
    done = boundary(f"drill {spec('teardown { deny process; }')} --output json=/tmp/drill.json", enter)
    cells = json.loads(Path("/tmp/drill.json").read_text())["drill"]
    assert [cell["reached"] for cell in cells] == [True] * 15
    # The container outlives each run, and so do the stand-in's children until boundary ends them.
    assert (done.code, "`run --rm` in place of `exec`" in done.out) == (1, True)
    assert not pids(".*boundary stand-in.*")
    assert sh("docker exec drilled find /tmp /dev/shm -mindepth 1") == lab.Result(0, "", "")


@lab.with_cgroup
def test_each_mistake_in_a_launcher_is_named() -> None:
    def complaint(via: str, options: str = "") -> str:
        done = boundary(f"check {spec(PRESET)} {options}", via)
        assert done.code == 2
        return done.err.partition("\nits last words:")[0]

    launcher = books_launcher()
    build("failing", 'ENTRYPOINT ["false"]')
    build("hanging", "ENTRYPOINT sleep 900")
    assert "add --entrypoint ''" in complaint(launcher.replace("IMAGE", "failing"))
    assert failing_kinds(spec(PRESET), launcher.replace("IMAGE", "--entrypoint '' failing")) == set()
    assert "look with `docker ps`" in complaint(launcher.replace("IMAGE", "hanging"), "--launch-timeout 1s")

    launcher = launcher.replace("IMAGE", "agent")
    for flags, hint in [("", "add -i"), ("-it", "drop -t"), ("-di", "drop -d")]:
        assert hint in complaint(launcher.replace("--rm -i", f"--rm {flags}"))

    enter = start_container(launcher, "fixed", "--read-only")
    assert "--send-worker copies it in" in complaint(launcher.replace("-v {exe}:{exe}:ro", ""))
    assert "is not inside the sandbox" in complaint(enter, "--worker-path /absent")
    assert "cannot ask `docker`" in complaint("docker exec -i absent")
    assert "add -i" in complaint("docker exec fixed", "--send-worker")
    assert "replace -t with -i" in complaint("docker exec -t fixed", "--send-worker --launch-timeout 1s")
    assert "noexec" in complaint("docker exec -i -w / fixed", "--send-worker")

    assert sh("chgrp root /run/docker.sock").code == 0
    assert "ENTRYPOINT" not in complaint(launcher)
