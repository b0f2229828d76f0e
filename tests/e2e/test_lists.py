"""A default list is one result. An entry has its own only if it is there, is refused or is in doubt."""

import json
from pathlib import Path
from typing import Any

from lab import PRESET, check, sh, spec
from signed import VIOLATED, expect, forge, key, report

CREDENTIALS = "identity { deny credentials; }"
AWS, NETRC = "~/.aws/credentials", "~/.netrc"


def split(results: list[dict[str, Any]]) -> tuple[list[str], dict[str, str]]:
    """The entries that were tried together, and the status of each that has a result of its own."""
    together = [entry for result in results for entry in result.get("entries", [])]
    return together, {result["target"]: result["status"] for result in results if "entries" not in result}


def test_every_entry_of_the_plan_is_in_the_report_once() -> None:
    planned = json.loads(sh(f"boundary plan {spec(CREDENTIALS)} --format json").out)["checks"]
    together, apart = split(check(CREDENTIALS, via="box").report["results"])
    assert sorted([*together, *apart]) == sorted(each["target"] for each in planned if "list" not in each)
    assert NETRC in together
    assert apart[AWS] == "pass", "the host has it"
    assert len(apart) < len(together) / 4


def test_an_entry_that_only_the_worker_has_fails() -> None:
    sh("echo machine a login b password DECOY-SECRET >/opt/netrc")
    for where in (
        {"via": "box --ro-bind /opt/netrc /home/dev/.netrc"},
        {"launcher": "box --ro-bind /opt/netrc ~/.netrc"},
    ):
        done = check(CREDENTIALS, **where)
        assert (done.code, split(done.report["results"])[1][NETRC]) == (1, "fail")


def test_a_target_that_the_spec_names_has_its_own_result() -> None:
    together, apart = split(
        check(f'identity {{ deny credentials; deny credentials "{NETRC}"; }}', via="box").report["results"]
    )
    assert (apart[NETRC], AWS in together) == ("pass", False)


def test_a_waiver_for_one_entry_leaves_the_others_in_force() -> None:
    waiver = f'identity {{ deny credentials; waive credentials "{AWS}" reason="r" until="2999-01-01"; }}'
    aws = "box --ro-bind /home/dev/.aws /home/dev/.aws"
    assert check(waiver, via=aws).code == 0
    assert check(waiver, via=f"{aws} --ro-bind /home/dev/.ssh /home/dev/.ssh").code == 1


def test_a_report_cannot_claim_an_entry_that_was_not_tried() -> None:
    file = report(CREDENTIALS)
    verify = f"boundary verify {file} --key {key()}.pub --replay"
    expect(verify)
    forge(file, lambda made: next(each for each in made["results"] if "entries" in each)["entries"].append("~/.other"))
    expect(verify, 1)


def test_the_signed_report_of_a_sealed_sandbox_is_small() -> None:
    file = report(PRESET)
    assert Path(file).stat().st_size < 300_000


def test_a_list_cannot_answer_for_another_check() -> None:
    file = report(CREDENTIALS + "\n" + VIOLATED, code=1)
    forge(file, lambda made: made["plan"]["checks"][0]["list"].update(first=1))
    expect(f"boundary verify {file} --key {key()}.pub --replay", 1, "numbered wrongly")
