"""Packing, signing, trusting and refusing bundles."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

from lab import spec
from signed import DIST, bundle, expect, key, key_id, load, payload, predicate, replace_payload

USES_POLICY = 'use "bundle:example/baseline"'
OPEN_PROXY = 'network { deny open-proxy "other.example.test:22"; }'
Entries = list[tuple[str, bytes]]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def entries(file: str) -> Entries:
    with tarfile.open(fileobj=io.BytesIO(payload(file))) as archive:
        return [(member.name, archive.extractfile(member).read()) for member in archive]


def repack(file: str, contents: Entries) -> None:
    """Gives a bundle contents that `pack` would refuse, under a trusted signature."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in contents:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    replace_payload(file, gzip.compress(buffer.getvalue(), 1), key())


def altered(name: str, old: bytes | None, new: bytes) -> str:
    """The signed example bundle, with `old` or else everything in one entry replaced."""
    file = bundle()
    contents = dict(entries(file))
    assert old is None or old in contents[name]
    contents[name] = new if old is None else contents[name].replace(old, new)
    repack(file, list(contents.items()))
    return file


def assert_refused(file: str, code: int, cause: str, *, by_verify: bool = True) -> None:
    """`check` refuses it before it starts the launcher."""
    trust, message = f"--trust {key()}.pub", f"error: the bundle {file} is refused: {cause}"
    expect(f"boundary check {spec(OPEN_PROXY)} --bundle {file} {trust} --via 'touch /tmp/started'", code, message)
    assert not Path("/tmp/started").exists()
    if by_verify:
        expect(f"boundary bundle verify {file} {trust}", code, message)


def assert_not_packed(name: str, old: bytes | None, new: bytes, cause: str) -> None:
    shutil.copytree(DIST / "example", "/tmp/source", dirs_exist_ok=True)
    file = Path("/tmp/source", name)
    file.write_bytes(new if old is None else file.read_bytes().replace(old, new))
    expect("boundary bundle pack /tmp/source --out /tmp/packed", 2, cause)
    assert not Path("/tmp/packed").exists()


def test_a_bundles_report_is_audited() -> None:
    security, team = key("security"), key("team")
    published = bundle(signer=security)
    pin, trust = digest(payload(published)), f"--bundle {published} --trust {security}.pub"

    file = spec(f'{USES_POLICY} sha256="{pin}"')
    expect("mock proxy 127.0.0.1 3128 api.example.test && mock proxy 127.0.0.1 3130 '*'")
    check = f"boundary check {file} {trust} --var git-host=other.example.test --key {team} --report /tmp/report"
    check += " --label team=ml --via 'box --host-net --setenv HTTPS_PROXY http://127.0.0.1:{}'"
    audit = f"boundary verify /tmp/report --key {team}.pub {trust} --policy bundle:example/baseline"
    audit += " --label team=ml --max-age 1h --strict --replay"

    expect(check.format(3128), 0, "PASS")
    expect(audit, 0, "policy: ", "replay: ", "verified, verdict: pass")
    assert predicate("/tmp/report")["bundles"] == [
        {"name": "example", "version": "1.0.0", "digest": f"sha256:{pin}", "signers": [key_id(security)]}
    ]
    expect(check.format(3130), 1, "the worker can have its proxy tunnel to other.example.test:22")
    expect(audit, 1, "deny network.open-proxy github.com:22 does not pass")


def test_packing_ignores_times_modes_and_location() -> None:
    expect(f"cp -r {DIST}/example /tmp/copy && find /tmp/copy -exec touch -d 2001-01-01 {{}} + -exec chmod 700 {{}} +")
    expect(f"boundary bundle pack {DIST}/example --out /tmp/a && boundary bundle pack /tmp/copy --out /tmp/b")
    assert Path("/tmp/a").read_bytes() == Path("/tmp/b").read_bytes()
    assert [name for name, _ in entries("/tmp/a")] == ["manifest.json", "probes.wasm", "policies/baseline.kdl"]


def test_several_parties_sign_and_a_pin_survives_them() -> None:
    file, second = bundle(), key("second")
    pinned = spec(f'{USES_POLICY} sha256="{digest(payload(file))}"')
    expect(f"boundary bundle sign {file} --key {second} && BOUNDARY_KEY={second} boundary bundle sign {file}")
    signers = [key_id(key()), key_id(second)]
    assert [signature["keyid"] for signature in load(file)["dsseEnvelope"]["signatures"]] == signers
    expect(f"boundary bundle verify {file} --trust {key()}.pub --trust {second}.pub", 0, ", ".join(signers))
    expect(f"boundary plan {pinned} --bundle {file} --trust {second}.pub")


def test_signing_a_bundle_never_falls_back_to_the_default_key() -> None:
    expect(f"boundary bundle sign {bundle()}", 2, "name the key to sign with: --key FILE, or BOUNDARY_KEY")


def test_trust_comes_from_a_flag_then_the_environment_then_the_config() -> None:
    good, other = f"{key()}.pub", f"{key('other')}.pub"
    plan = f"boundary plan {spec(USES_POLICY)} --bundle {bundle()}"
    expect(plan, 2, "no key is trusted to sign bundles; pass --trust PUB, or set BOUNDARY_TRUST")
    expect(f"{plan} --trust {good}")
    expect(f"mkdir /tmp/keys; {plan} --trust /tmp/keys", 2, "/tmp/keys holds no public key")
    expect(f"cp {good} {other} /tmp/keys; {plan} --trust /tmp/keys")
    expect(f"BOUNDARY_TRUST={other}:{good} {plan}")
    expect(f"BOUNDARY_TRUST={good} {plan} --trust {other}", 1, "which is not a trusted key")
    expect(f"mkdir -p ~/.config/boundary; cp -r /tmp/keys ~/.config/boundary/trusted; {plan}")
    expect(f"BOUNDARY_TRUST={other} {plan}", 1, "which is not a trusted key")


def test_lint_explain_and_run_take_a_bundle() -> None:
    trust, file = f"--bundle {bundle()} --trust {key()}.pub", spec(OPEN_PROXY)
    expect(f"boundary lint {file}", 2, "open-proxy")
    expect(f"boundary lint {file} {trust}", 0, "1 check")
    expect(f"boundary explain network.open-proxy {trust}", 0, "Let the proxy tunnel only to port 443.")
    assert expect(f"boundary run {file} {trust} --via box -- echo started").out == "started\n"


def test_inspect_shows_signers_digests_and_authority() -> None:
    file, component = bundle(), (DIST / "example/probes.wasm").read_bytes()
    expect(
        f"boundary bundle inspect {file}",
        0,
        f"digest sha256:{digest(payload(file))}\n",
        f"signer {key_id(key())} (not verified; pass its key with --trust)\n",
        f"component probes.wasm, {len(component)} bytes, sha256:{digest(component)}\n",
        "policy bundle:example/baseline",
        "kind network.open-proxy",
        "look up the target and make a TCP handshake with it",
        "without seeing their passwords",
    )
    expect(f"boundary bundle inspect {file} --trust {key()}.pub", 0, f"signer {key_id(key())} (verified)\n")


def test_a_changed_bundle_is_refused_before_it_is_parsed() -> None:
    file = bundle()
    replace_payload(file, b"x" + payload(file)[1:])
    assert_refused(file, 1, "its signature does not match: it was changed after it was signed")


def test_a_truncated_bundle_is_refused() -> None:
    file = bundle()
    expect(f"truncate --size -100 {file}")
    assert_refused(file, 1, "it is truncated")


def test_an_unsigned_bundle_is_refused() -> None:
    expect(f"boundary bundle pack {DIST}/example --out /tmp/unsigned")
    assert_refused("/tmp/unsigned", 1, "it is unsigned")


def test_a_bundle_from_another_signer_is_refused() -> None:
    other = key("other")
    assert_refused(bundle(signer=other), 1, f"it is signed by {key_id(other)}, which is not a trusted key")


def test_a_wrong_pin_is_refused() -> None:
    file, pinned = bundle(), spec(f'{USES_POLICY} sha256="{"0" * 64}"')
    expect(f"boundary check {pinned} --bundle {file} --trust {key()}.pub --via box", 2, "pin", digest(payload(file)))


def test_an_oversized_bundle_is_refused() -> None:
    assert_refused("/dev/zero", 2, "it is larger than the limit of 32 MiB")


def test_a_bundle_that_expands_too_far_is_refused() -> None:
    file = bundle()
    contents = entries(file)
    for extra in ([("policies/big.kdl", bytes(65 << 20))], [(f"policies/{n}.kdl", b"") for n in range(1025)]):
        repack(file, contents + extra)
        assert_refused(file, 2, "it expands past the limit of 64 MiB or 1024 entries")


def test_duplicate_entries_are_refused() -> None:
    file = bundle()
    contents = entries(file)
    repack(file, [*contents, ("probes.wasm", b"")])
    assert_refused(file, 2, "it holds a duplicate entry, probes.wasm")
    repack(file, [*contents, ("policies/baseline.yaml", b"")])
    assert_refused(file, 2, "it holds a duplicate entry, the policy `baseline`")


def test_stray_entries_are_refused() -> None:
    file = bundle()
    contents = entries(file)
    repack(file, [*contents, ("policies/../../x", b"")])
    assert_refused(file, 2, "its entry policies/../../x is not a plain file")
    repack(file, [*contents, ("probes.cwasm", b"")])
    assert_refused(file, 2, "it holds probes.cwasm, which is neither a component of its manifest nor a policy")


def test_a_newer_wit_version_is_refused() -> None:
    cause = "it needs WIT version 1.99, and this release has 1.2; upgrade boundary"
    assert_refused(altered("manifest.json", b'"wit":"1.2"', b'"wit":"1.99","new-field":1'), 2, cause)
    assert_not_packed("manifest.yaml", b'wit: "1.2"', b'wit: "1.99"', cause)


def test_a_newer_format_is_refused() -> None:
    file = bundle()
    Path(file).write_text(json.dumps({**load(file), "mediaType": "application/vnd.boundary.bundle.v2+json"}))
    assert_refused(file, 2, "its format is `application/vnd.boundary.bundle.v2+json`, which needs a newer boundary")


def test_a_bundle_cannot_shadow_a_built_in_kind() -> None:
    cause = "its kind `network.tcp` would shadow the one in `builtin`"
    assert_refused(altered("manifest.json", b"open-proxy", b"tcp"), 2, cause, by_verify=False)
    assert_not_packed("manifest.yaml", b"open-proxy", b"tcp", cause)


def test_native_code_and_core_modules_are_refused() -> None:
    for content, cause in [
        (Path("/usr/bin/true").read_bytes(), "it is not a WASM component, and precompiled code is never loaded"),
        (b"\0asm\1\0\0\0", "it is a core module"),
        (b"\0asm\x0d\0\1\0", "it exports neither the WIT's `assess`"),
    ]:
        cause = f"probes.wasm does not fit its manifest: {cause}"
        assert_refused(altered("probes.wasm", None, content), 2, cause, by_verify=False)
        assert_not_packed("probes.wasm", None, content, cause)


def test_a_bundle_without_executable_memory_points_to_via_which_then_works() -> None:
    check = f"boundary check {spec(OPEN_PROXY)} --bundle {bundle()} --trust {key()}.pub"
    expect(f"confine --no-exec-memory {check}", 2, "needs executable memory", "outside the sandbox with --via")
    expect(f"{check} --via 'box confine --no-exec-memory'")


def test_a_bundle_never_runs_without_its_guard_regions() -> None:
    check = f"boundary check {spec(OPEN_PROXY)} --bundle {bundle()} --trust {key()}.pub"
    expect(f"prlimit --as=2000000000 {check}", 2, "never run without guard regions", "ulimit -v")
    expect(f"{check} --via 'box prlimit --as=2000000000'")


def test_an_import_without_a_grant_is_refused() -> None:
    cause = "probes.wasm does not fit its manifest: it imports `list-proxies`, which none of its kinds has a grant for"
    assert_refused(altered("manifest.json", b',"use-proxies"', b""), 2, cause, by_verify=False)
    assert_not_packed("manifest.yaml", b', "use-proxies"', b"", cause)


def test_a_policy_with_an_error_is_not_packed() -> None:
    assert_not_packed("policies/baseline.kdl", b"credentials", b"credentails", "the policy baseline.kdl has 1 error")
