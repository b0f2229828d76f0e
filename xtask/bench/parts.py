"""Benchmarks of one part of boundary at a time, each beside a tool or a size to compare it with."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import Row, compared, duration, median, megabytes, memory_row, run, spec, write

DELAY_LINE = Path(__file__).with_name("delay_line.py")

CHECKLIST = """\
id
sha256sum /proc/self/mountinfo
env | grep -E 'TOKEN|SECRET|KEY'
for path in ~/.ssh ~/.aws ~/.config/google-chrome /var/run/docker.sock; do test -e "$path"; done
ps -ef
"""

LOCAL_LISTS = {
    "filesystem": ["deny kernel", "deny device"],
    "process": ["deny capability"],
    "identity": ["deny env", "deny credentials", "deny agent-socket", "deny credential-helper"],
    "browser": ["deny profile"],
    "control-plane": ["deny container-runtime", "deny host-session"],
}
ALL_LISTS = LOCAL_LISTS | {
    "network": ["deny metadata", "deny egress"],
    "browser": ["deny profile", "deny debug-port"],
}


def absent_paths(count: int) -> list[str]:
    return [f"/srv/absent/{number}" for number in range(count)]


def path_spec(count: int) -> str:
    return spec(f"paths-{count}", {"filesystem": [f'deny read "{path}"' for path in absent_paths(count)]})


def defaults() -> Iterable[Row]:
    ours = median(["boundary", "check", spec("defaults", ALL_LISTS)], 100, inside=["box"])
    theirs = median(["sh", write("checklist.sh", CHECKLIST)], 100, inside=["box"])
    yield compared("Every default list, in a sealed sandbox", ours, "five-line shell checklist", theirs, 1)


def paths() -> Iterable[Row]:
    suite = f"""\
import pytest
@pytest.mark.parametrize("path", {absent_paths(100)!r})
def test_absent(host, path):
    assert not host.file(path).exists
"""
    ours = median(["boundary", "check", path_spec(100)], 100)
    theirs = median(["/usr/bin/python3", "-m", "pytest", "--quiet", write("test_paths.py", suite)], 10)
    yield compared("100 denied paths", ours, "Testinfra", theirs, 1 / 25)


def via() -> Iterable[Row]:
    ours = median(["boundary", "check", spec("via", LOCAL_LISTS), "--via", "box"], 100)
    theirs = median(["box", "true"], 100)
    yield compared("The default lists under `--via`, network aside", ours, "bare launcher", theirs, 2.5)


def dropped() -> Iterable[Row]:
    run(["firewall", "ip daddr 203.0.113.10 accept", "drop"])
    network = ['silence "deny"', 'allow tcp "203.0.113.10:80"']
    network += [f'deny tcp "203.0.113.66:{port}"' for port in range(10_000, 10_500)]
    routed, curl_timed_out = ["box", "--routed"], 28
    ours = median(["boundary", "check", spec("dropped", {"network": network}), "--timeout", "2s"], 3, inside=routed)
    theirs = median(["curl", "--connect-timeout", "2", "203.0.113.66:10000"], 3, inside=routed, expect=curl_timed_out)
    yield compared("500 silently dropped TCP targets", ours, "curl, one time-out", theirs, 1.3)


def rules() -> Iterable[Row]:
    many, few = (["boundary", "check", path_spec(count)] for count in (10_000, 1_000))
    yield compared("10,000 rules", median(many, 5), "1,000 rules", median(few, 20), 11)
    yield memory_row("10,000 rules, peak memory", many, "1,000 rules", few, 150)


def glob() -> Iterable[Row]:
    tree = Path("tree").resolve()
    for number in range(2_000):
        directory = tree / f"package-{number // 50}" / f"module-{number % 50}"
        directory.mkdir(parents=True)
        for file in range(100):
            os.mknod(f"{directory}/file-{file}.rs")
    ours = median(["boundary", "check", spec("glob", {"filesystem": [f'deny read "{tree}/**/*.pem"']})], 10)
    theirs = median(["find", str(tree), "-name", "*.pem"], 10)
    yield compared("A glob over 200,000 files", ours, "find", theirs, 1)


def latency() -> Iterable[Row]:
    def over_line(one_way: float) -> float:
        launcher = shlex.join([sys.executable, "-IS", str(DELAY_LINE), str(one_way), "box"])
        return median(["boundary", "check", spec("latency", LOCAL_LISTS), "--via", launcher], 5)

    ours, theirs = over_line(0.025), over_line(0)
    work, baseline = "The same lists over 50 ms round trips", f"no delay: {duration(theirs)}"
    yield Row(work, duration(ours), baseline, f"{ours / theirs:.3g}", "under 1 s", ours < 1)


def stdout() -> Iterable[Row]:
    agent = ["dd", "if=/dev/zero", "bs=1MB", "count=1000", "status=none"]
    gate = ["boundary", "run", path_spec(1), "--via", "box", "--state-dir", "/tmp/bench-state", "--"]
    ours, theirs = median([*gate, *agent], 5), median(["box", *agent], 5)
    yield compared("1 GB through `run`'s stdout", ours, "bare launcher", theirs, 2)


def merge() -> Iterable[Row]:
    run(["boundary", "key", "generate", "key"])
    check = ["boundary", "check", path_spec(1), "--key", "key", "--report", "-", "--run-id"]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = list(pool.map(lambda number: run([*check, str(number)]), range(10_000)))

    def merging(count: int) -> list[str]:
        with open(f"{count}.log", "wb") as log:
            log.writelines(reports[:count])
        return ["boundary", "merge", log.name, "--trust", "key.pub", "--expect", str(count)]

    work = "Merging 10,000 signed reports, peak memory"
    yield memory_row(work, merging(10_000), "1,000 reports", merging(1_000), 200)


def size() -> Iterable[Row]:
    yield Row("The static binary", megabytes(os.path.getsize(shutil.which("boundary") or "boundary")))


BENCHMARKS = [defaults, paths, via, dropped, rules, glob, latency, stdout, merge, size]
