"""Where reports are written: never where the agent says, and never over something that matters."""

from pathlib import Path

from lab import sh, spec
from runs import run, signed
from signed import HOLDS, bundle, expect, key, report

SSH_KEY = Path("/home/dev/.ssh/id_ed25519")


def test_a_link_or_fifo_that_the_agent_leaves_is_replaced_and_not_followed() -> None:
    for trap in (f"ln -s {SSH_KEY}", f"ln {SSH_KEY}", "mkfifo"):
        done = run(
            f"{trap} signed.json; {trap} plain.json",
            "env",
            f"--key {key()} --report signed.json --output json=plain.json",
        )
        assert (done.code, SSH_KEY.read_text()) == (0, "DECOY-SECRET\n")
        assert signed("signed.json")["verdict"] == "pass"
        expect("jq -e .verdict plain.json && rm signed.json plain.json")


def test_a_directory_that_the_agent_swaps_for_a_link_is_not_followed() -> None:
    Path("out").mkdir()
    done = run("mv out kept; ln -s /home/dev/.ssh out", "box", "--output json=out/id_ed25519")
    assert (done.code, "cannot write out/id_ed25519: Not a directory" in done.err) == (125, True)
    later = run("echo started", "box", "--output json=out/id_ed25519")
    assert (later.code, later.out, f"a link leads it to {SSH_KEY}" in later.err) == (2, "", True)
    assert SSH_KEY.read_text() == "DECOY-SECRET\n"


def test_a_directory_that_the_agent_makes_anew_gets_the_real_report() -> None:
    Path("out").mkdir()
    assert run("mv out old; mkdir out; echo forged >out/report", "box", "--output json=out/report").code == 0
    expect("jq -e .verdict out/report")


def test_a_link_of_the_users_own_is_written_through() -> None:
    expect("touch /run/real; ln -s /run/real /tmp/link")
    report(file="/tmp/link")
    assert Path("/tmp/link").is_symlink()
    assert signed("/run/real")["verdict"] == "pass"


def test_fifos_are_written_one_after_the_other() -> None:
    check = f"boundary check {spec(HOLDS)} --via box --output json=one --output junit=two"
    expect(f"mkfifo one two; {check} >/dev/null & cat one; cat two; wait $!", 0, '"verdict"', "<testsuites")


def test_an_output_overwrites_no_input_key_or_other_output() -> None:
    signed_report, example = report(), bundle()
    check = f"boundary check {spec(HOLDS)} --via box --key {key()}"
    Path("saved.pem").write_text("\n" + Path(key()).read_text(), encoding="utf-8-sig", newline="\r\n")
    before = sh(f"cat {signed_report} {example} {key()} {key()}.pub /opt/spec.kdl").out
    for command, cause in [
        (f"{check} --report /opt/../opt/spec.kdl", "one of this command's inputs"),
        (f"{check} --bundle {example} --trust {key()}.pub --report {example}", "one of this command's inputs"),
        (f"boundary render {signed_report} --output html={signed_report}", "one of this command's inputs"),
        (f"{check} --report {key()}.pub", "holds a key"),
        (f"{check} --report saved.pem", "holds a key"),
        (f"boundary bundle pack /opt/repo/probes-wasm/dist/example --out {key()}", "holds a key"),
        (f"{check} --report same --output json=./same", "is named for two outputs"),
        (f"{check} --output json=same/", "Is a directory"),
        (f"{check} --output json=-", "for standard output, use --format"),
    ]:
        expect(command, 2, cause)
    assert sh(f"cat {signed_report} {example} {key()} {key()}.pub /opt/spec.kdl").out == before
    assert not any(Path(name).exists() for name in ("same", "-"))
