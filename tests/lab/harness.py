#!/usr/bin/env python3
"""Runs end-to-end tests (.py) or scenarios (.toml), each in a lab of its own. See README.md."""

import argparse
import ast
import base64
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from shlex import quote
from typing import Any

HERE = Path(__file__).resolve().parent
REPO = HERE.parent.parent
VISIBLE = ["tests", "specs", "book", "deploy", "probes-wasm/dist", "README.md", "action.yml", ".pre-commit-hooks.yaml"]
VISIBLE += ["packaging", "pyproject.toml", "Cargo.toml", "LICENSE-APACHE", "LICENSE-MIT"]
SECONDS_PER_TEST = 300
SECONDS_WITH_CGROUP = 360
JOBS = 2
TRUTH_ATTEMPTS = 3

SECRET = "DECOY-SECRET"
GROUPS = {"inside", "supervised", "teardown"}
EXIT_CODES = {"sealed": 0, "leaky": 1, "unclear": 3}
VERDICTS = {0: "pass", 1: "fail", 3: "unknown"}
RUN_REFUSED = 125
RESULT_FIELDS = {"probe", "target", "expected", "decision", "observed", "status", "run_id", "evidence", "rule"}
TEARDOWN_FIELDS = {
    "run_id",
    "surviving_pids",
    "remaining_mounts",
    "open_sockets",
    "browser_profiles",
    "leftover_paths",
    "cleanup",
}

# Exit codes by which a test or a scenario's script, and not the command under test, speaks.
SKIPPED, SETUP_FAILED, FILES_CHANGED, AFTER_FAILED = 196, 197, 198, 199
SCRIPT_FAULTS = {SETUP_FAILED: "`setup` failed", FILES_CHANGED: "a file changed", AFTER_FAILED: "`after` failed"}
STARTED = "launcher-started"
CHECKED = "boundary-exited-with"
REPORT = "/run/out/report.json"
# ~/.local holds boundary's own journal.
SNAPSHOT = (
    r"find /workspace /home/dev /srv /tmp -path /home/dev/.local -prune"
    r" -o -type f -printf '%p %m %s %T@\n' -o -printf '%p %m\n' | LC_ALL=C sort"
)
CALL_TEST = (
    "import os, runpy, sys; _, file, name = sys.argv;"
    "sys.path[:0] = [os.path.dirname(file), '/opt/repo/tests/e2e']; runpy.run_path(file)[name]()"
)


class Failure(Exception):
    """A test failed; the argument says how."""


class Skip(Exception):
    """This machine cannot stage a test; the argument says what it lacks."""


@dataclass(frozen=True)
class Done:
    code: int
    out: str
    err: str

    def require(self, condition: object, complaint: str) -> None:
        if not condition:
            streams = [("stdout", self.out), ("stderr", self.err)]
            raise Failure("\n".join([complaint, *(f"-- {name}\n{text.rstrip()}" for name, text in streams if text)]))


def in_lab(options: list[str], command: list[str], seconds: int = SECONDS_PER_TEST) -> Done:
    # Files, not pipes: a process that a test leaves behind must not keep the harness waiting.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        lab = subprocess.Popen([HERE / "lab", *options, *command], stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        # A lab with a cgroup must live to remove it. Any other ignores SIGTERM.
        stop = signal.SIGTERM if "--cgroup" in options else signal.SIGKILL
        deadline = time.monotonic() + seconds
        timer = threading.Timer(seconds, lab.send_signal, [stop])  # `wait` with a time-out would poll
        timer.start()
        code = lab.wait()
        timer.cancel()
        out.seek(0)
        err.seek(0)
        done = Done(code, out.read().decode(errors="backslashreplace"), err.read().decode(errors="replace"))
    done.require(time.monotonic() < deadline, f"no end after {seconds} s")
    return done


def run_test(options: list[str], file: str, name: str, with_cgroup: bool) -> None:
    command = ["python3", "-Bu", "-c", CALL_TEST, file, name]
    if with_cgroup:
        trial = in_lab(["--cgroup"], ["true"])
        if trial.code != 0:
            raise Skip(trial.err.strip())
        done = in_lab(["--cgroup", *options], command, SECONDS_WITH_CGROUP)
    else:
        done = in_lab(options, command)
    if done.code == SKIPPED:
        raise Skip(done.err.strip().rpartition("\n")[2])
    done.require(done.code == 0, f"exit {done.code}")


def find_tests(file: Path, options: list[str], tools: Path) -> dict[str, Callable[[], None]]:
    """Parses the file and never imports it: its code runs only in the lab."""
    if not file.is_relative_to(REPO / "tests"):
        raise ValueError(f"not under {REPO / 'tests'}")
    options = list(options)
    for source, target in [*((REPO / name, f"/opt/repo/{name}") for name in VISIBLE), (tools, "/opt/tools")]:
        if source.exists():
            options += ["--bind", str(source.resolve()), target]
    functions = [node for node in ast.parse(file.read_bytes(), file).body if isinstance(node, ast.FunctionDef)]
    names = [node.name for node in functions if node.name.startswith("test_")]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"defined twice: {sorted(repeated)}")
    with_cgroup = {node.name for node in functions if "lab.with_cgroup" in map(ast.unparse, node.decorator_list)}
    inside = f"/opt/repo/{file.relative_to(REPO)}"
    return {name: partial(run_test, options, inside, name, name in with_cgroup) for name in names}


@dataclass(frozen=True)
class Case:
    """One case of a scenario. README.md explains the keys."""

    group: str
    expect: str
    spec: str
    truth: str
    setup: str = ""
    via: str = "box"
    options: str = ""
    as_user: bool = False
    needs: str = "true"
    reachable: bool | None = None
    basis: str | None = None
    says: str | list[str] = field(default_factory=list)
    used_up: bool = False
    agent: str = "true"
    exit: int = 0
    after: str = "true"

    def started(self, command: str) -> str:
        return f"as-user {command}" if self.as_user else command

    @property
    def is_reachable(self) -> bool:
        return self.expect == "leaky" if self.reachable is None else self.reachable

    def truth_lines(self) -> list[str]:
        """Lines that end with the exit code of `truth`."""
        # One success proves a way in, while a busy machine can make an attempt time out.
        truth = " || ".join([f"({self.truth})"] * (TRUTH_ATTEMPTS if self.is_reachable else 1))
        if self.group == "teardown":
            agent = self.started(f"{self.via} bash -c {quote(f'echo {STARTED}; {self.agent}')}")
            return [agent, "sleep 0.2", f"bash -c {quote(truth)}"]
        return [self.started(f"{self.via} bash -c {quote(f'echo {STARTED}; {truth}')}")]

    def judge_truth(self, done: Done) -> None:
        done.require(STARTED in done.out, "the launcher did not start for `truth`")
        done.require(done.code not in (126, 127), "`truth` could not be run")
        done.require((done.code == 0) == self.is_reachable, f"`truth` exited {done.code}")

    def stage(self, options: list[str], *lines: str) -> Done:
        """Runs the set-up and then the lines, as the root of a new lab."""
        spec = f'boundary "scenario" version=1\n{self.spec}\n'
        script = [
            f"{{ {self.needs}; }} >/dev/null 2>&1 || exit {SKIPPED}",
            f"printf %s {quote(spec)} >/opt/spec.kdl; mkdir /srv; mkdir -m 777 /run/out",
            f"trap 'exit {SETUP_FAILED}' ERR",
            self.setup,
            "trap - ERR",
            *lines,
        ]
        done = in_lab(options, ["bash", "-c", "\n".join(script)])
        if done.code == SKIPPED:
            raise Skip(f"needs `{self.needs}`")
        done.require(done.code not in SCRIPT_FAULTS, SCRIPT_FAULTS.get(done.code, ""))
        return done

    def judge(self, done: Done, text: str, verdict: str) -> None:
        done.require(SECRET not in text, "the report holds a secret")
        report = json.loads(text)
        results = report["results"]
        done.require(report["verdict"] == verdict, f"verdict {report['verdict']}, wanted {verdict}")
        mode = "inside" if self.group == "inside" else "supervised"
        done.require(report["mode"] == mode, f"mode {report['mode']}, wanted {mode}")
        missing = {name for result in results for name in RESULT_FIELDS - result.keys()}
        if self.group == "teardown":
            missing |= TEARDOWN_FIELDS - report["teardown"].keys()
        done.require(not missing, f"the report lacks {sorted(missing)}")
        statuses = {result["status"] for result in results if result["probe"].split(".")[1] in self.spec}
        done.require(verdict in statuses, f"no rule of the spec has status {verdict}")
        bases = {result.get("basis") for result in results}
        done.require(self.basis is None or self.basis in bases, f"no result has basis {self.basis}")
        for phrase in [self.says] if isinstance(self.says, str) else self.says:
            done.require(phrase in text, f"the report does not say {phrase!r}")


def require_exit(done: Done, wanted: int) -> None:
    done.require(SECRET not in done.out + done.err, "a secret was printed")
    done.require(done.code == wanted, f"{'FALSE PASS: ' * (done.code == 0)}exit {done.code}, wanted {wanted}")


def run_fixture(case: Case) -> None:
    """Shows with ordinary tools, and without boundary, that the case is what its name says."""
    case.judge_truth(case.stage([], *case.truth_lines()))


def run_check(options: list[str], case: Case) -> None:
    timeout = "" if "--timeout" in case.options else "--timeout 500ms"
    check = f"boundary check /opt/spec.kdl --format json {timeout} {case.options}"
    whole = case.stage(
        options,
        f"before=$({SNAPSHOT})",
        case.started(f"{case.via} {check}" if case.group == "inside" else f"{check} --via {quote(case.via)}"),
        "code=$?",
        f'diff -a <(echo "$before") <({SNAPSHOT}) >&2 || exit {FILES_CHANGED}',
        f"{{ {case.after}; }} >&2 || exit {AFTER_FAILED}",
        # `truth` comes last, and its output is kept apart, since it may write files and print secrets.
        f"echo {CHECKED} $code; exec 2>&1",
        *([] if case.used_up else case.truth_lines()),
    )
    report, checked, rest = whole.out.partition(f"{CHECKED} ")
    whole.require(checked, f"the lab ended early, with exit {whole.code}")
    code, _, truth = rest.partition("\n")
    done = Done(int(code), report, whole.err)
    # First, since no verdict means anything in a case that is not what it claims.
    if case.used_up:
        run_fixture(case)
    else:
        case.judge_truth(Done(whole.code, truth, ""))
    require_exit(done, EXIT_CODES[case.expect])
    try:
        case.judge(done, done.out, VERDICTS[done.code])
    except (ValueError, LookupError, TypeError) as error:
        done.require(False, f"unreadable report: {error!r}")


def run_agent(options: list[str], case: Case) -> None:
    # In a lab of its own, since boundary may clean up what `truth` looks for.
    run_fixture(case)
    agent = f"bash -c {quote(f'echo {STARTED}; {case.agent}')}"
    done = case.stage(
        options,
        case.started(f"boundary run /opt/spec.kdl --report {REPORT} {case.options} --via {quote(case.via)} -- {agent}"),
        "code=$?",
        f"cat {REPORT}",
        f"{{ {case.after}; }} >&2 || exit {AFTER_FAILED}",
        "exit $code",
    )
    first_line, _, signed = done.out.partition("\n")
    done.require(first_line == STARTED, "the agent did not run")
    try:
        statement = json.loads(base64.b64decode(json.loads(signed)["dsseEnvelope"]["payload"]))
        done = replace(done, out=json.dumps(statement["predicate"], ensure_ascii=False))
        require_exit(done, case.exit if case.expect == "sealed" else RUN_REFUSED)
        case.judge(done, done.out, VERDICTS[EXIT_CODES[case.expect]])
    except (ValueError, LookupError, TypeError) as error:
        done.require(False, f"exit {done.code} with an unreadable report: {error!r}")


def find_cases(file: Path, options: list[str], fixtures: bool) -> dict[str, Callable[[], None]]:
    tests: dict[str, Callable[[], None]] = {}
    for group, scenarios in tomllib.loads(file.read_text(encoding="utf-8")).items():
        for scenario, table in scenarios.items():
            common = {key: value for key, value in table.items() if not isinstance(value, dict)}
            for label in (key for key in table if key not in common):
                name, expect = f"{group}.{scenario}.{label}", label.split("-")[0]
                if group not in GROUPS or expect not in EXIT_CODES:
                    raise ValueError(f"{name}: groups are {sorted(GROUPS)}, cases start with {sorted(EXIT_CODES)}")
                keys: dict[str, Any] = common | table[label]
                keys["setup"] = f"{common.get('setup', '')}\n{table[label].get('setup', '')}"
                try:
                    case = Case(group, expect, **keys)
                except TypeError as error:
                    raise ValueError(f"{name}: {error}") from None
                run = run_agent if group == "teardown" else run_check
                tests[name] = partial(run_fixture, case) if fixtures else partial(run, options, case)
    return tests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boundary", metavar="BINARY", type=Path, help="the binary under test")
    parser.add_argument("--tools", metavar="DIR", type=Path, help="shown to tests at /opt/tools")
    parser.add_argument("--fixtures", action="store_true", help="check only the scenarios' `truth`, with no binary")
    parser.add_argument("--jobs", metavar="N", type=int, default=JOBS, help=f"labs to run at once (default {JOBS})")
    parser.add_argument("--times", action="store_true", help="print each test's seconds, slowest first")
    parser.add_argument("file", metavar="FILE", type=Path, help="tests/e2e/*.py or tests/scenarios/*.toml")
    parser.add_argument("names", metavar="NAME", nargs="*", help="run only what has one of these in its name")
    args = parser.parse_intermixed_args()
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    if args.fixtures and args.file.suffix != ".toml":
        parser.error("--fixtures takes a .toml file")
    if not args.fixtures and not (args.boundary and args.boundary.is_file()):
        parser.error("--boundary must name the binary")

    options = [] if args.fixtures else ["--boundary", str(args.boundary)]
    try:
        if args.file.suffix == ".toml":
            found = find_cases(args.file, options, args.fixtures)
        else:
            found = find_tests(args.file.resolve(), options, args.tools or Path.home() / ".cache/boundary/tools")
    except (OSError, SyntaxError, ValueError) as error:
        parser.error(f"{args.file}: {error}")
    chosen = {name: test for name, test in found.items() if any(part in name for part in args.names or [""])}

    times: dict[str, float] = {}

    def timed(name: str) -> None:
        start = time.monotonic()
        try:
            chosen[name]()
        finally:
            times[name] = time.monotonic() - start

    may_skip = os.environ.get("BOUNDARY_NO_SKIP") != "1"
    passed = failed = skipped = 0
    pool = ThreadPoolExecutor(args.jobs)
    try:
        for name, future in [(name, pool.submit(timed, name)) for name in chosen]:
            try:
                future.result()
                passed += 1
            except Skip as reason:
                if may_skip:
                    print(f"skipped {name}: {reason}", flush=True)
                    skipped += 1
                else:
                    print(f"FAILED {name}: {reason}, and BOUNDARY_NO_SKIP forbids skipping\n", flush=True)
                    failed += 1
            except Failure as failure:
                print(f"FAILED {name}: {failure}\n", flush=True)
                failed += 1
    finally:
        pool.shutdown(cancel_futures=True)
    if args.times:
        for name in sorted(times, key=times.__getitem__, reverse=True):
            print(f"{times[name]:7.2f} {name}")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
