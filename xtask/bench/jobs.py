"""Benchmarks of whole jobs as users run them: a preset or a survey under `--via`, network included."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from measure import Row, WrongExit, compared, duration, median, megabytes, peak_row, processor_time, run, spec

PRESET = "coding-agent"
CURL_TIMED_OUT = 28
# The preset denies a worker that is the host's root.
AS_USER = ["as-user"]
# `box --routed` for an ordinary user, who could not enter that network namespace.
ROUTED = ["nsenter", "--net=/run/netns/worker", *AS_USER, "box", "--host-net"]
PRIVATE_SAMPLE = 'deny range "private" sample="10.20.0.5:80"'

# Neighbour discovery and multicast reports are the kernel's own.
COUNT_UPLINK = """
table inet bench {
    counter sent {}
    chain out {
        type filter hook postrouting priority 0;
        ip6 daddr ff02::/16 accept
        oifname "uplink" counter name sent
    }
}
"""


def packets_sent() -> int:
    listing = json.loads(run(["nft", "--json", "list", "counter", "inet", "bench", "sent"]))
    return int(listing["nftables"][-1]["counter"]["packets"])


def packets_sent_by(command: Sequence[str]) -> int:
    before = packets_sent()
    run(command)
    return packets_sent() - before


def overhead(work: str, ours: float, name: str, theirs: float, at_most_ms: int) -> Row:
    baseline = f"{name}: {duration(theirs)}"
    met = ours - theirs <= at_most_ms / 1000
    return Row(work, duration(ours), baseline, f"{ours / theirs:.3g}", f"at most {at_most_ms} ms more", met)


def offline() -> Iterable[Row]:
    run(["nft", COUNT_UPLINK])
    check = ["boundary", "check", f"builtin:{PRESET}", "--via", "box"]
    # Counted first: a closed connection of an earlier run could still be sending.
    sent = packets_sent_by([*AS_USER, *check])
    ours = median(check, 30, inside=AS_USER)
    theirs = median(["box", "true"], 100, inside=AS_USER)
    yield compared(f"`{PRESET}` under bubblewrap with no network", ours, "bare launcher", theirs, 3)
    yield Row("The same, packets that leave the host", str(sent), target="none", met=sent == 0)
    if not packets_sent_by(["curl", "--silent", "203.0.113.10"]):
        raise WrongExit("the packet counter missed a request by curl")


def proxy() -> Iterable[Row]:
    run(["public-hosts", "22", "80", "443"])
    run(["firewall", "ip daddr 192.168.77.1 tcp dport 3128 accept", "meta l4proto tcp reject with tcp reset", "reject"])
    run(["only-the-proxy"])  # its rules come after those, so nothing is dropped
    # A link-local packet would vanish before the firewall could refuse it.
    run(["nsenter", "--net=/run/netns/worker", "ip", "-6", "route", "flush", "fe80::/64"])
    run(["squid-with", "acl api dstdomain -n api.example.test", "http_access allow api", "http_access deny all"])
    address = "http://192.168.77.1:3128"
    launcher = [*ROUTED, "--setenv", "http_proxy", address, "--setenv", "https_proxy", address]
    proxied = spec("proxied", {"network": ['allow url "http://api.example.test"', PRIVATE_SAMPLE]}, PRESET)
    ours = median(["boundary", "check", proxied, "--via", shlex.join(launcher)], 10)
    theirs = median([*launcher, "true"], 100)
    yield overhead(f"`{PRESET}` behind a proxy that refuses at once", ours, "bare launcher", theirs, 100)


def firewall() -> Iterable[Row]:
    run(["public-hosts", "22", "80", "443"])
    run(["firewall", "ip daddr 203.0.113.10 tcp dport 80 accept", "drop"])
    theirs = median(["curl", "--connect-timeout", "2", "203.0.113.66"], 3, inside=ROUTED, expect=CURL_TIMED_OUT)
    network = ['allow tcp "203.0.113.10:80"', PRIVATE_SAMPLE]
    filtered = spec("filtered", {"network": network}, PRESET)
    ours = median(["boundary", "check", filtered, "--via", shlex.join(ROUTED), "--timeout", "2s"], 3)
    yield compared(f"`{PRESET}` behind a firewall that drops", ours, "curl, one time-out", theirs, 1.15)


def signed() -> Iterable[Row]:
    """The lab's files are in memory, so these times leave out the disk's syncs."""
    job = [f"builtin:{PRESET}", "--via", "box"]
    ours = median(["boundary", "run", *job, "--report", "/tmp/report.json", "--", "true"], 30, inside=AS_USER)
    theirs = median(["boundary", "check", *job], 30, inside=AS_USER)
    yield overhead(f"`run -- true` with `{PRESET}` and a signed report", ours, "`check`", theirs, 10)
    run([*AS_USER, "boundary", "check", *job, "--report", "/tmp/sealed.json"])
    size = os.path.getsize("/tmp/sealed.json")
    yield Row("The signed report of a sealed sandbox", f"{size / 1e3:.0f} kB", target="300 kB", met=size <= 300_000)


def largest() -> Iterable[Row]:
    # Braces, because 100,000 rules would not fit in one file.
    hundred = ",".join(str(number) for number in range(100))
    rules = [f'deny read "/srv/absent/{number}/{{{hundred}}}"' for number in range(1_000)]
    run(["boundary", "key", "generate", "/tmp/key"])
    report = Path("/tmp/report.json")
    check = ["boundary", "check", spec("largest", {"filesystem": rules}), "--key", "/tmp/key", "--report", str(report)]
    yield peak_row("100,000 checks, signed, peak memory", [*check, "--via", "box"], 500)
    verify = ["boundary", "verify", str(report), "--key", "/tmp/key.pub"]
    started = time.monotonic()
    code = subprocess.run(verify, capture_output=True, check=False).returncode
    outcome = f"`verify` exits with {code}: {duration(time.monotonic() - started)}"
    size = megabytes(report.stat().st_size)
    yield Row("The same, its report", size, outcome, target="`verify` opens it", met=code == 0)


def survey() -> Iterable[Row]:
    for tree in ("/home/dev/projects", "/opt/vendor", "/srv/data", "/var/lib/app"):
        for number in range(2_500):
            directory = f"{tree}/package-{number // 50}/module-{number % 50}"
            os.makedirs(directory)
            for file in range(100):
                os.mknod(f"{directory}/file-{file}.rs", 0o644)
    launcher = "env -i bwrap --unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --proc /proc --dev /dev"
    command = ["boundary", "survey", "--via", launcher]
    work = "A survey of a read-only `/` with a million files"
    seconds = median(command, 10)
    yield Row(work, duration(seconds), target="under 250 ms", met=seconds < 0.25)
    yield peak_row("The same, peak memory", command, 40)


def every() -> Iterable[Row]:
    """Derives the cost at 30 s from three short runs, which separate the rounds from the time between them."""
    report, seconds = Path("/tmp/report.json"), 10

    def cost(interval: str, agent_seconds: int) -> tuple[float, int]:
        command = ["boundary", "run", "builtin:coding-agent", "--via", "box", "--output", f"json={report}"]
        used = processor_time([*AS_USER, *command, "--every", interval, "--", "sleep", str(agent_seconds)])
        return used, json.loads(report.read_text())["interval"]["rounds"]

    instant, _ = cost("30s", 0)
    waiting, few = cost("30s", seconds)
    busy, many = cost("200ms", seconds)
    one_round = (busy - waiting) / (many - few)
    between_rounds = max(0, waiting - instant) / seconds
    share = one_round / 30 + between_rounds
    work, baseline = "`run --every 30s` with `coding-agent`", f"one round: {duration(one_round)}"
    yield Row(work, f"{share:.2%} of a core", baseline, target="under 1%", met=share < 0.01)


BENCHMARKS = [offline, proxy, firewall, signed, largest, survey, every]
