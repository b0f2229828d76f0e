"""The wheel and the npm packages, built from the binary under test and installed as users install them."""

import json
import os
import shutil
import signal
import subprocess
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from lab import REPO, needs, spec
from signed import VIOLATED, expect

DIST = Path("/tmp/dist")
PACK = f"{REPO}/packaging/packages.py --level 0"
PYTHON_TOOLS = "PYTHONPATH=/opt/tools/python PATH=$PATH:/opt/tools/python/bin"
UNSHARE = "unshare --map-current-user --net --pid --fork --mount-proc"
MOUNTED = "box --ro-bind {exe} {exe}"
QUICKSTART = f"check {REPO}/specs/quickstart.kdl"
ARCH = os.uname().machine
CPU, OTHER_CPU, OTHER_MACHINE = ("x64", "arm64", 183) if ARCH == "x86_64" else ("arm64", "x64", 62)

os.environ |= {
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
}


def pack(binary: str = "/opt/bin/boundary") -> None:
    """Afterwards the only `boundary` that works is one that a package brings."""
    expect(f"{PACK} {binary} {DIST} && mount --bind /dev/null /opt/bin/boundary")


def foreign_binary() -> str:
    needs("busybox")
    content = bytearray(Path("/usr/bin/busybox").read_bytes())
    content[18] = OTHER_MACHINE
    Path("/tmp/foreign").write_bytes(content)
    return "/tmp/foreign"


def serve_npm_packages() -> str:
    """Starts a registry of the packages in DIST, and returns its address."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=DIST))
    address = f"http://127.0.0.1:{server.server_port}"
    for package in DIST.glob("*.tgz"):
        with tarfile.open(package) as archive:
            manifest = json.load(archive.extractfile(archive.next()))
        manifest["dist"] = {"tarball": f"{address}/{package.name}"}
        name, version = manifest["name"], manifest["version"]
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
        (DIST / name).write_text(json.dumps(listing))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return address


def install_with_npm() -> str:
    needs("npm")
    pack()
    expect(f"npm install --offline --ignore-scripts --global --prefix /tmp/npm {DIST}/*.tgz")
    return "/tmp/npm/lib/node_modules/boundary-cli/bin/boundary"


def assert_works(boundary: str) -> None:
    """Nothing of the install is in `box`, so only a mount of `{exe}` or `--send-worker` can bring the worker."""
    expect(f"{boundary} {QUICKSTART} --via '{UNSHARE}'", 0, "PASS")
    expect(f"{boundary} check {spec(VIOLATED)} --via '{MOUNTED}'", 1, "can read /workspace")
    expect(f"{boundary} {QUICKSTART} --via box --send-worker --launch-timeout 40s", 0, "PASS")


def test_pipx_installs_the_wheel() -> None:
    needs("/opt/tools/python/bin/pipx", "/opt/tools/python/bin/uv")
    pack()
    expect(f"{PYTHON_TOOLS} pipx install --backend uv {DIST}/*.whl")
    assert_works("~/.local/bin/boundary")


def test_uvx_runs_the_wheel() -> None:
    needs("/opt/tools/python/bin/uvx")
    pack()
    assert_works(f"/opt/tools/python/bin/uvx --no-index --find-links {DIST} --from boundary-cli boundary")


def test_npm_installs_the_packages_from_their_files() -> None:
    install_with_npm()
    assert_works("/tmp/npm/bin/boundary")


def test_npx_fetches_and_runs_only_this_machines_binary() -> None:
    needs("npx")
    expect(f"{PACK} {foreign_binary()} {DIST}")
    pack()
    assert_works(f"npx --yes --registry {serve_npm_packages()} boundary-cli")
    fetched = sorted(path.name for path in Path.home().glob(".npm/_npx/*/node_modules/boundary-*"))
    assert fetched == ["boundary-cli", f"boundary-cli-linux-{CPU}"]


def test_the_npm_command_neither_hides_nor_adds_a_leak() -> None:
    command = install_with_npm()
    file = spec('process { deny descriptor; }\nidentity { deny env "api-token" "binary" "npm_*" "NODE*"; }')
    Path("/tmp/npm/startup").write_text("exit 9")
    inside, check = "box --ro-bind /tmp/npm /tmp/npm env -i", f"{command} check {file}"
    expect(f"{inside} BASH_ENV=/tmp/npm/startup {check}", 0, "PASS")
    expect(f"{inside} {check} 7</etc/passwd", 1, "descriptor 7")
    for name in ("api-token", "binary"):
        expect(f"{inside} {name}=DECOY-SECRET {check}", 1)


def test_the_npm_command_becomes_the_binary() -> None:
    command = [install_with_npm(), "run", f"{REPO}/specs/quickstart.kdl", "--via", MOUNTED, "--", "sh", "-c"]
    agent = 'cat; echo "$0" >&2; exit 7'
    done = subprocess.run([*command, agent, "a  *"], input="typed", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "typed") and "a  *\n" in done.stderr, done

    agent = "trap 'exit 8' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*command, agent], stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        assert Path(f"/proc/{running.pid}/exe").resolve().match(f"boundary-cli-linux-{CPU}/bin/boundary")
        running.send_signal(signal.SIGTERM)
        assert running.wait(30) == 8


def test_the_npm_command_runs_no_binary_from_outside_its_install() -> None:
    command = install_with_npm()
    expect(f"mkdir /tmp/node_modules && mv /tmp/npm/lib/node_modules/boundary-cli-linux-{CPU} /tmp/node_modules")
    expect(f"{command} --version", 2, f"boundary-cli-linux-{CPU} is missing")


def test_the_hook_installs_the_wheel_and_lints() -> None:
    needs("/opt/tools/python/bin/pre-commit", "git")
    pack()
    shutil.copytree(REPO, "/tmp/hooks", ignore=shutil.ignore_patterns("tests", "book", "probes-wasm"))
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.test commit -qm all"
    revision = expect(f"cd /tmp/hooks && {commit} && git rev-parse HEAD").out.strip()
    settings = {"repos": [{"repo": "/tmp/hooks", "rev": revision, "hooks": [{"id": "boundary-lint"}]}]}
    Path(".pre-commit-config.yaml").write_text(json.dumps(settings))
    shutil.copy(REPO / "specs/quickstart.kdl", "boundary.kdl")
    hook = f"{PYTHON_TOOLS} PIP_FIND_LINKS={DIST} pre-commit run --files boundary.kdl"
    expect(f"{commit} && {hook}", 0, "Passed")
    expect(f"sed -i s/host-loopback/host-lopback/ boundary.kdl && {hook}", 1, "host-lopback")


def test_the_same_binary_gives_the_same_packages() -> None:
    expect(f"{PACK} {foreign_binary()} /tmp/first")
    # A zip file's times are in steps of two seconds.
    expect(f"sleep 2; umask 077; cp /tmp/foreign /tmp/copy; TZ=UTC-9 {PACK} /tmp/copy /tmp/second")
    expect("diff -r /tmp/first /tmp/second")


def test_a_package_is_named_for_what_its_binary_can_run_on() -> None:
    static = expect(f"{PACK} {foreign_binary()} {DIST}", 0, "manylinux_2_17", "musllinux", f"linux-{OTHER_CPU}-")
    assert ARCH not in static.out
    expect(f"{PACK} /usr/bin/true {DIST}", 0, f"-none-linux_{ARCH}.whl", f"linux-{CPU}-")
    for file in ("/etc/passwd", "/tmp/missing"):
        expect(f"{PACK} {file} {DIST}", 2, "is not a program")
