"""A user's slip gets a clear error, and never puts a secret on the screen or in a report."""

import base64
import json
from pathlib import Path

from lab import SECRET, sh, spec
from runs import BOTH_MODES, RULES
from signed import HOLDS, bundle, expect, key, report

# `check` and `run` take each of these.
OPTIONS = ["--key", "--trust", "--bundle", "--label", "--var", "--via", "--worker-path", "--run-id", "--report"]
OPTIONS += ["--output", "--format", "--timeout", "--settle"]


def assert_key_is_not_printed(*commands: str) -> None:
    """In each command, $KEY is the text of a private key."""
    body = Path(key()).read_text().splitlines()[1]
    shown = []
    for command in commands:
        done = sh(f'KEY=$(cat {key()}); cd "$(mktemp -d)"; boundary {command}')
        assert "internal error" not in done.err
        # The first 21 characters are the same in every Ed25519 key.
        if any(body[start : start + 10] in done.out + done.err for start in range(21, len(body) - 10)):
            shown.append(command)
    assert not shown, shown


def assert_syntax_error(text: str) -> None:
    file = spec(text)
    for command in ("lint", "plan"):
        # Only the ends of the output, which a failed test would show.
        done = sh(
            f"boundary {command} {file} &>/tmp/out; code=$?; head -c 2000 /tmp/out; tail -c 500 /tmp/out; exit $code"
        )
        assert done.code == 2
        assert "syntax" in done.out
        assert "overflow" not in done.out
        assert Path("/tmp/out").stat().st_size < 1 << 20


def openssh_key() -> str:
    """Writes a made-up Ed25519 key in OpenSSH's format."""

    def strings(*parts: bytes) -> bytes:
        return b"".join(len(part).to_bytes(4) + part for part in parts)

    public = strings(b"ssh-ed25519", bytes(32))
    private = bytes(8) + public + strings(bytes(64), b"") + bytes([1, 2, 3, 4, 5])
    whole = b"openssh-key-v1\0" + strings(b"none", b"none", b"") + (1).to_bytes(4) + strings(public, private)
    armour = "-----{} OPENSSH PRIVATE KEY-----\n".format
    Path("/tmp/id").write_text(armour("BEGIN") + base64.encodebytes(whole).decode() + armour("END"))
    Path("/tmp/id").chmod(0o600)
    return "/tmp/id"


def assert_key_is_refused(file: str, word: str) -> None:
    for command in (f"check {spec(HOLDS)} --via box --report /tmp/report.json", f"bundle sign {bundle()}"):
        done = expect(f"boundary {command} --key {file}", 2, file)
        assert word in done.err
        assert Path(file).read_text().splitlines()[1] not in done.err


def test_an_assignment_in_the_agents_place_is_a_usage_error_that_hides_its_value() -> None:
    for via in BOTH_MODES:
        options = f"--key {key()} --report /tmp/report.json --state-dir /tmp/state {'--via box' if via else ''}"
        done = sh(f"boundary run {spec(RULES)} {options} -- API_KEY={SECRET} touch /workspace/started")
        assert done.code == 2
        assert "API_KEY" in done.err
        assert not Path("/workspace/started").exists()
        assert not Path("/tmp/report.json").exists()
        assert sh(f"grep -rl {SECRET} /tmp").out == ""


def test_a_command_quoted_as_one_word_or_an_assignment_as_the_spec_shows_no_argument() -> None:
    run = f"boundary run {spec(RULES)} --output json=/tmp/report.json --state-dir /tmp/state"
    for command, code, shown in [
        (f"{run} --via box -- 'agent --key {SECRET}'", 127, "`agent ...`"),
        (f"{run} --via box -- '/opt/agent --key a/{SECRET}'", 127, "`agent ...`"),
        (f"{run} --via \"'box --setenv KEY {SECRET}'\" -- true", 2, "`box ...`"),
        (f"boundary run API_KEY={SECRET} -- true", 2, "`API_KEY=...`"),
    ]:
        done = sh(command)
        assert done.code == code
        assert shown in done.err
        assert SECRET not in done.err
        assert sh(f"grep -rl {SECRET} /tmp").out == ""


def test_an_assignment_given_to_env_reaches_the_agent_and_no_record() -> None:
    agent = f"env API_KEY={SECRET} sh -c 'echo ${{#API_KEY}}'"
    done = expect(f"boundary run {spec(RULES)} --via box --report /tmp/report --state-dir /tmp/state -- {agent}")
    assert done.out == f"{len(SECRET)}\n"
    signed = json.loads(Path("/tmp/report").read_bytes())["dsseEnvelope"]["payload"]
    assert SECRET.encode() not in base64.b64decode(signed)
    assert sh(f"grep -rl {SECRET} /tmp").out == ""


def test_a_key_pasted_in_place_of_its_file_is_a_usage_error() -> None:
    command = f"boundary check {spec(HOLDS)} --via box --report /tmp/report.json --key"
    expect(f"{command} {key()}")
    done = expect(f'{command} "$(cat {key()})"', 2)
    assert Path(key()).read_text().splitlines()[1] not in done.out + done.err


def test_a_key_pasted_after_any_option_is_not_printed() -> None:
    assert_key_is_not_printed(*(f'check {spec(HOLDS)} {option} "$KEY"' for option in OPTIONS))


def test_a_key_joined_to_any_option_is_not_printed() -> None:
    assert_key_is_not_printed(*(f'check {spec(HOLDS)} --format json {option}="$KEY"' for option in OPTIONS))


def test_a_key_pasted_as_a_label_or_a_variable_is_not_printed() -> None:
    file = spec('var place "/srv"\nfilesystem { deny read "${place}"; }')
    assert_key_is_not_printed(*(f'check {file} --format json {option} place="$KEY"' for option in ("--label", "--var")))


def test_a_key_pasted_into_another_command_is_not_printed() -> None:
    signed, packed = report(), bundle()
    assert_key_is_not_printed(
        '"$KEY"',
        'check "$KEY"',
        'lint -- "$KEY"',
        'explain -- "$KEY"',
        f'verify {signed} --key "$KEY"',
        f'verify --key {key()}.pub -- "$KEY"',
        f'bundle sign {packed} --key "$KEY"',
        f'bundle verify {packed} --trust="$KEY"',
        f'run {spec(RULES)} --key "$KEY" -- true',
        f'run {spec(RULES)} -- "$KEY"',
        f"check {spec(HOLDS)} --key $KEY",
    )


def test_an_openssh_key_is_named_as_such() -> None:
    assert_key_is_refused(openssh_key(), "OpenSSH")


def test_an_encrypted_key_is_named_as_such() -> None:
    expect("openssl genpkey -algorithm ed25519 -aes256 -pass pass:phrase -out /tmp/locked")
    assert_key_is_refused("/tmp/locked", "encrypted")


def test_20000_targets_without_quotes_are_a_syntax_error() -> None:
    rules = "".join(f"deny read /x{number}\n" for number in range(20_000))
    assert_syntax_error(f"filesystem {{\n{rules}}}")
    assert_syntax_error(rules)


def test_20000_targets_with_quotes_are_read() -> None:
    rules = "".join(f'deny read "/x{number}"\n' for number in range(20_000))
    file = spec(f"filesystem {{\n{rules}}}")
    assert "20000" in expect(f"boundary lint {file} 2>&1 | tail -n 3; exit ${{PIPESTATUS[0]}}").out.replace(",", "")


def test_other_long_runs_of_bad_kdl_are_syntax_errors() -> None:
    for piece in ("}\n", "= ", "/ ", "/\n", "(\n", ") ", "# ", "\\ x\n", 'deny read "a\n', "deny 1x\n", "a=;", "[]\n"):
        assert_syntax_error(piece * 20_000)
        assert_syntax_error("filesystem {\n" + piece * 20_000 + "\n}")


def test_a_secret_file_in_the_place_of_a_spec_or_a_report_is_not_quoted() -> None:
    user = spec('use "secret"', "user.kdl")
    commands = [f"check /opt/secret --format {name}" for name in ("human", "json", "sarif", "github")]
    commands += ["lint /opt/secret", "lint - </opt/secret", f"lint {user}", "render /opt/secret"]
    commands += [f"verify /opt/secret --key {key()}.pub"]
    for text in (f"API_KEY={SECRET}\n", json.dumps(SECRET), json.dumps({SECRET: 1})):
        for encoding in ("utf-8", "utf-16", "utf-16-le"):
            Path("/opt/secret").write_text(text, encoding=encoding)
            for words in commands:
                done = sh(f"boundary {words}")
                assert done.code in (1, 2)
                assert SECRET not in (done.out + done.err).replace("?", "").replace("\\u0000", "")
