"""Bundles by reference: registries, boundary.lock, the cache and withdrawals."""

import hashlib
import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import registries
from lab import REPO, SECRET, needs, spec
from registries import FRONT, HOST, LOGIN, Answer
from signed import DIST, expect, key, key_id, load, payload, predicate

REPOSITORY = f"{HOST}/security/example"
FIRST = f"{REPOSITORY}:1.0.0"
LOCK = Path("/workspace/boundary.lock")
CACHE = Path("/home/dev/.cache/boundary/bundles")
TRUSTED = Path("/home/dev/.config/boundary/trusted-for/example")
PLAN = "boundary plan bundle:example/baseline"
GRANTS = '"use-proxies"]'


def made(version: str = "1.0.0", *changes: tuple[str, str], signer: str | None = None) -> str:
    """The example bundle, signed, with each text replaced in its manifest and its policy."""
    shutil.copytree(DIST / "example", "/tmp/source", dirs_exist_ok=True)
    for source in (Path("/tmp/source/manifest.yaml"), Path("/tmp/source/policies/baseline.kdl")):
        text = source.read_text().replace("version: 1.0.0", f"version: {version}")
        for old, new in changes:
            text = text.replace(old, new)
        source.write_text(text)
    file = f"/tmp/{version}.bundle"
    expect(f"boundary bundle pack /tmp/source --out {file} && boundary bundle sign {file} --key {signer or key()}")
    return file


def push(file: str, reference: str = FIRST) -> None:
    expect(f"boundary bundle push {file} {reference}", 0, f"as {reference}@sha256:")


def add(reference: str = FIRST, code: int = 0, *texts: str) -> None:
    expect(f"boundary bundle add {reference} --trust {key()}.pub", code, *texts)


def pinned(reference: str = FIRST) -> str:
    """Starts a registry, publishes 1.0.0 and pins it. Returns the bundle's file."""
    registries.start()
    file = made()
    push(file, reference)
    add(reference)
    return file


def digest(file: str) -> str:
    return "sha256:" + hashlib.sha256(payload(file)).hexdigest()


def pin() -> dict[str, str]:
    return load(str(LOCK))["bundles"]["example"]


def changes_nothing(script: str, code: int, *texts: str) -> None:
    def stored() -> dict[Path, bytes]:
        files = [LOCK, *CACHE.glob("*"), *TRUSTED.parent.glob("*/*")]
        return {file: file.read_bytes() for file in files if file.exists()}

    before = stored()
    expect(script, code, *texts)
    assert stored() == before


def log_in(config: dict) -> None:
    Path("/home/dev/.docker").mkdir(exist_ok=True)
    Path("/home/dev/.docker/config.json").write_text(json.dumps(config))


def test_a_second_team_gets_from_a_reference_and_a_key_to_a_pinned_pass_in_three_commands() -> None:
    registries.start()
    file = made("1.0.0", ("github.com", "other.example.test"))
    push(file)

    add(FIRST, 0, "look up the target and make a TCP handshake with it", "pinned example 1.0.0")
    expect("boundary init --preset bundle:example/baseline")
    expect("boundary check --via box --report /tmp/report", 0, "PASS")

    signer = key_id(key())
    used = {"name": "example", "version": "1.0.0", "digest": digest(file), "signers": [signer]}
    assert predicate("/tmp/report")["bundles"] == [used]
    assert [pin()[field] for field in ("reference", "digest", "signer")] == [FIRST, digest(file), signer]
    verify = "boundary verify /tmp/report --key ~/.config/boundary/key.pem.pub"
    expect(f"{verify} --policy bundle:example/baseline --replay", 0, "verified, verdict: pass")
    expect(f"rm -r {CACHE} && {verify}", 0, "verified, verdict: pass")


def test_oras_pulls_what_boundary_pushed_and_boundary_adds_what_oras_pushed() -> None:
    needs("oras")
    registries.start()
    file = made()
    push(file)
    expect(f"oras pull --plain-http {FIRST} --output /tmp/pulled && cmp {file} /tmp/pulled/example.bundle")
    layers = "key.pub example.bundle:application/vnd.boundary.bundle.v1+json"
    expect(f"cd /tmp && cp {file} example.bundle && oras push --plain-http {REPOSITORY}:oras {layers}")
    add(f"{REPOSITORY}:oras")
    assert pin()["manifest"] == expect(f"oras resolve --plain-http {REPOSITORY}:oras").out.strip()
    assert pin()["digest"] == digest(file)


def test_the_lock_beside_a_spec_is_used_and_nothing_but_fetch_downloads() -> None:
    registries.start()
    push(made())
    file = spec('use "bundle:example/baseline"\nvar git-host "other.example.test"')
    expect(f"boundary bundle add {FIRST} --trust {key()}.pub --dir /opt && rm -r {CACHE}")
    commands = [f"plan {file}", f"lint {file}", f"check {file} --via box", f"run {file} --via box -- true"]
    for command in commands:
        changes_nothing(f"boundary {command}", 2, "example 1.0.0 is pinned, but is not in the cache", "bundle fetch")
    lock = Path("/opt/boundary.lock").read_bytes()
    expect("boundary bundle fetch --dir /opt", 0, "fetched example 1.0.0")
    assert Path("/opt/boundary.lock").read_bytes() == lock
    for command in commands:
        expect(f"boundary {command}")
    expect(PLAN, 2, "no bundle named `example` is loaded")
    expect("boundary bundle fetch", 2, "no bundle is pinned")


def test_a_lock_file_grants_no_trust_and_neither_does_fetch() -> None:
    pinned()
    shutil.rmtree(TRUSTED)
    for command in (PLAN, "boundary bundle fetch", "boundary bundle update"):
        changes_nothing(command, 1, f"signed by {key_id(key())}, which is not a trusted key")
    changes_nothing(f"boundary bundle fetch --trust {key()}.pub", 0)
    expect(PLAN, 1, "not a trusted key")
    expect(f"BOUNDARY_TRUST={key()}.pub {PLAN}")
    add()
    expect(PLAN)


def test_a_key_that_add_trusts_signs_no_other_bundle() -> None:
    pinned()
    other = made("1.0.0", ("name: example", "name: other"), ("open-proxy", "other-proxy"))
    push(other, f"{HOST}/other:1")
    changes_nothing(f"boundary bundle add {HOST}/other:1", 2, "no key is trusted")
    expect(f"XDG_CONFIG_HOME=/tmp/config boundary bundle add {HOST}/other:1 --trust {key()}.pub")
    expect(PLAN, 1, "other is signed by", "not a trusted key")
    LOCK.write_text(LOCK.read_text().replace('"other": {', '"../trusted-for/example": {'))
    expect(PLAN, 2, "is not a valid lock file")


def test_what_is_unsigned_untrusted_or_misnamed_is_neither_pushed_nor_added() -> None:
    registries.start()
    expect(f"boundary bundle pack {DIST}/example --out /tmp/unsigned")
    expect(f"boundary bundle push /tmp/unsigned {FIRST}", 2, "is unsigned")
    file, command = made(signer=key("other")), f"boundary bundle add --trust {key()}.pub"
    expect(f"boundary bundle push {file} {REPOSITORY}:withdrawn", 2, "kept for notices")
    changes_nothing(f"{command} {FIRST}", 2, "no such tag")
    changes_nothing(f"{command} me:{SECRET}@{FIRST}", 2, "a reference is HOST/REPOSITORY:TAG")
    push(file)
    changes_nothing(f"{command} {FIRST}", 1, "which is not a trusted key")


def test_the_cache_is_verified_on_each_use_and_fetch_mends_it() -> None:
    pinned()
    (cached,) = CACHE.iterdir()
    for spoiling in (f"cp {made('0.9.0')}", "truncate --size -100", f"cp {made(signer=key('other'))}"):
        expect(f"{spoiling} {cached} && {PLAN}", 1, "the cache does not hold the pinned example 1.0.0")
        expect(f"boundary bundle fetch && {PLAN}")
    LOCK.write_text(LOCK.read_text().replace('"1.0.0"', '"2.0.0"'))
    expect(PLAN, 1, "the cache does not hold the pinned example 2.0.0")


def test_a_bundle_on_the_command_line_replaces_the_pin_aloud() -> None:
    pinned()
    newer = made("1.1.0", ("github.com", "new.example.test"))
    expect(f"{PLAN} --bundle {newer} --trust {key()}.pub", 0, "new.example.test", "takes the place of the example")


def test_deny_supervisor_guards_the_lock_file_and_the_trusted_key() -> None:
    pinned()
    file = "/workspace/boundary.kdl"
    Path(file).write_text('boundary "t" version=1\ncontrol-plane { deny supervisor; }\n')
    box = f"box --ro-bind {file} {file}"
    expect(f"boundary check --format json --via '{box}'", 1, "boundary.lock")
    box += f" --ro-bind {LOCK} {LOCK}"
    expect(f"boundary check --via '{box}'", 0, "PASS")
    expect(f"boundary check --format json --via '{box} --bind {TRUSTED} {TRUSTED}'", 1, "trusted-for")


def test_a_version_1_lock_file_still_pins_and_a_newer_one_is_refused() -> None:
    samples = REPO / "tests/samples/v1"
    registries.start()
    push(f"{samples}/example.bundle")
    shutil.copy(samples / "boundary.lock", LOCK)
    expect(f"export BOUNDARY_TRUST={samples}/key.pub; boundary bundle fetch && {PLAN}", 0, "open-proxy")
    LOCK.write_text('{"version": 2, "pins": []}')
    for command in (PLAN, f"boundary bundle add {FIRST} --trust {samples}/key.pub"):
        changes_nothing(command, 2, "boundary.lock has version 2, and this release reads 1; upgrade boundary")
    expect(f"echo '\"{SECRET}\"' >{LOCK}; {PLAN}", 2, "is not a valid lock file")
    expect(f"rm {LOCK}; mkfifo {LOCK}; {PLAN}", 2, "is not a regular file")


def test_a_moved_tag_moves_no_pin_until_update_has_shown_the_changes() -> None:
    stable = f"{REPOSITORY}:stable"
    pinned(stable)
    newer = made("1.1.0", ("deny new-privileges locked=#true", "deny root"))
    push(newer, stable)
    changes_nothing("boundary bundle fetch", 1, "has moved: it is now example 1.1.0", "boundary bundle update")
    changes_nothing(f"boundary bundle add {stable} --trust {key()}.pub", 2, "already pinned")
    expect(PLAN, 0, "new-privileges")
    shutil.rmtree(CACHE)
    expect("boundary bundle update", 0, "example 1.0.0 -> 1.1.0", "-    deny new-privileges", "+    deny root")
    assert pin()["digest"] == digest(newer)
    expect(PLAN, 0, "process.root")
    changes_nothing("boundary bundle update", 0, "has not changed")


def test_wider_grants_an_older_version_and_another_signer_each_need_a_flag() -> None:
    pinned()
    update = f"boundary bundle update example --to {REPOSITORY}:next"
    push(made("1.1.0", (GRANTS, '"use-proxies", "inspect mounts"]')), f"{REPOSITORY}:next")
    changes_nothing(f"{update} --allow-older", 2, "--allow-wider", "network.open-proxy: the grant `inspect mounts`")
    expect(f"{update} --allow-wider", 0, "+  - read the kernel's description of its mounts")

    for version in ("1.1.0", "1.1.0-rc.1", "latest", "1.0.1"):
        push(made(version), f"{REPOSITORY}:next")
        changes_nothing(f"{update} --allow-wider", 2, "--allow-older")
    expect(f"{update} --allow-older", 0, "pinned example 1.0.1")

    successor = key("successor")
    push(made("1.10.0", signer=successor), f"{REPOSITORY}:next")
    changes_nothing(f"BOUNDARY_TRUST={key()}.pub:{successor}.pub {update}", 1, "the pin's signer is")
    expect(f"{update} --trust {successor}.pub && {PLAN}", 0, f"signer {key_id(key())} -> {key_id(successor)}")


def test_a_withdrawn_version_is_refused_once_it_has_been_seen() -> None:
    file, trust = pinned(), f"--trust {key()}.pub"
    check = "boundary check bundle:example/baseline --var git-host=other.example.test --via box"
    expect(f"{check} --key {key('team')} --report /tmp/report")
    verify = f"boundary verify /tmp/report --key {key('team')}.pub"
    push(made("1.1.0"), f"{REPOSITORY}:1.1.0")
    logging = f"{check} --key {key('team')} --every 1s --report - --log-safe"
    expect(f"sed -n '/^PASS/{{n;p;q}}' <({logging}) >/tmp/summary; pkill -x boundary; true")
    merge = f"boundary merge /tmp/summary --trust {key('team')}.pub"
    expect(merge, 0, "known only from a signed summary")

    expect(f"boundary bundle withdraw {FIRST} --reason forged --key {key('stranger')}", 0, "did not sign")
    expect(f"boundary bundle fetch && {PLAN}", 0, "is ignored")
    expect(f"boundary bundle withdraw {FIRST} --reason 'it misses SSH' --key {key()}", 0, "withdrew example 1.0.0")
    expect(f"{PLAN} && {verify}")
    refused = "example 1.0.0 is withdrawn: it misses SSH"
    for command in ("boundary bundle fetch", check, verify, merge, f"boundary bundle verify {file} {trust}"):
        changes_nothing(command, 1, refused)
    expect(f"cd /tmp && {PLAN} --bundle {file} {trust}", 1, refused)

    closed = (
        f"cp {key('team')}.pub /tmp/team.pub; chmod a+r /tmp/report /tmp/team.pub; mkdir -pm 0 /tmp/boundary/withdrawn"
    )
    expect(f"{closed}; XDG_STATE_HOME=/tmp as-user boundary verify /tmp/report --key /tmp/team.pub", 1, "denied")

    # An auditor who has only ever had the next version.
    auditor = "mkdir -p /tmp/auditor && cd /tmp/auditor && export XDG_STATE_HOME=/tmp/auditor"
    expect(f"{auditor} && {verify} && boundary bundle add {REPOSITORY}:1.1.0 {trust}")
    expect(f"{auditor} && {verify}", 1, refused)

    expect(f"boundary bundle update example --to {REPOSITORY}:1.1.0 && {PLAN}")
    expect(f"rm -r {CACHE} /tmp/registry/docker/registry/v2/repositories/security/example/_manifests/tags/withdrawn")
    changes_nothing(f"boundary bundle update example --to {FIRST} --allow-older", 1, refused)


def test_a_bad_download_changes_nothing() -> None:
    def oversized(answer: Answer) -> Answer:
        manifest = json.loads(answer.body)
        manifest["layers"][0]["size"] = 1 << 40
        return Answer(200, {}, json.dumps(manifest).encode())

    registries.start()
    front, reference = registries.Front(), f"{FRONT}/security/example:1.0.0"
    push(made())
    add(reference)
    for part, spoil, code, message in [
        ("/blobs/", lambda it: Answer(200, {"Content-Length": str(len(it.body))}, it.body[:99]), 2, "cut short"),
        ("/blobs/", lambda it: Answer(200, {}, it.body[:99]), 2, "cut short"),
        ("/blobs/", lambda it: Answer(200, {}, it.body[:-1] + b" "), 1, "was altered"),
        ("/manifests/", lambda it: Answer(200, it.headers, it.body + b" "), 1, "was altered"),
        ("/manifests/", oversized, 2, "larger than the limit"),
        ("/manifests/", lambda _: Answer(200, {}, bytes(2 << 20)), 2, "larger than the limit"),
        ("/blobs/", lambda _: Answer(200, {}, bytes(33 << 20)), 2, "larger than the limit"),
        ("/blobs/", lambda _: Answer(307, {"Location": "http://api.example.test/"}), 2, "only for loopback"),
        ("/blobs/", lambda _: Answer(503, {}), 2, "answered 503"),
    ]:
        front.part, front.spoil = part, spoil
        for command in ("fetch", "update", f"add {reference} --trust {key()}.pub"):
            changes_nothing(f"boundary bundle {command}", code, message)

    # Notices that cannot be read are not the same as none.
    push(made("0.9.0"), f"{REPOSITORY}:0.9.0")
    expect(f"boundary bundle withdraw {REPOSITORY}:0.9.0 --reason old --key {key()}")
    front.part = "/withdrawn"
    changes_nothing("boundary bundle fetch", 2, "cannot look for withdrawals")
    LOCK.write_text(LOCK.read_text().replace(FRONT, "127.0.0.1:5009"))
    changes_nothing("boundary bundle fetch", 2, "127.0.0.1 cannot be reached")
    expect(PLAN)


def test_a_password_comes_from_dockers_config_and_follows_no_redirect() -> None:
    def storage(request: BaseHTTPRequestHandler) -> Answer:
        logins.append(request.headers["Authorization"])
        return Answer(200, {}, Path(file).read_bytes())

    registries.start_with_passwords()
    file, logins = made(), []
    for config in ({}, {"auths": {HOST: {"username": "me", "password": "wrong"}}}):
        log_in(config)
        expect(f"boundary bundle push {file} {FIRST}", 2, f"`docker login {HOST}`")
    log_in({"auths": {HOST: {"auth": LOGIN}, FRONT: {"auth": LOGIN}}})
    push(file)
    front = registries.Front()
    front.part, front.spoil = "/blobs/", lambda _: Answer(307, {"Location": "http://127.0.0.1:5003/blob"})
    registries.serve(5003, storage)
    add(f"{FRONT}/security/example:1.0.0")
    assert logins == [None]


def test_a_token_is_had_for_a_password_an_identity_token_or_nothing() -> None:
    registries.start_with_tokens()
    file, public = made(), f"{HOST}/public/example:1.0.0"
    expect(f"boundary bundle push {file} {public}", 2, "denies access")
    log_in({"auths": {HOST: {"auth": LOGIN}}})
    push(file, public)
    push(file)
    log_in({"auths": {HOST: {"identitytoken": SECRET}}})
    add()
    log_in({})
    expect("boundary bundle fetch", 2, "denies access")
    add(public)


def test_a_credential_helper_is_asked_and_never_quoted() -> None:
    registries.start_with_passwords()
    file, helper = made(), Path("/opt/bin/docker-credential-lab")
    answer = json.dumps({"Username": "me", "Secret": SECRET})
    helper.write_text(f"#!/bin/sh\necho '{answer}'\ntest \"$1 $(cat)\" = 'get {HOST}' -a ! -e /tmp/broken\n")
    helper.chmod(0o755)
    log_in({"credHelpers": {HOST: "lab"}})
    push(file)
    log_in({"credsStore": "lab"})
    add()
    expect("touch /tmp/broken; boundary bundle fetch", 2, "`docker-credential-lab get` failed")


def test_a_private_ca_is_trusted_only_when_it_is_named() -> None:
    host, file = registries.start_with_private_ca(), made()
    command = f"boundary bundle push {file} {host}/example:1"
    expect(command, 2, "the certificate of api.example.test is refused")
    expect(f"SSL_CERT_FILE={file} {command}", 2, "holds no certificate")
    expect(f"SSL_CERT_FILE=/tmp/ca.pem {command}")
    expect(f"install -D /tmp/ca.pem /etc/docker/certs.d/{host}/ca.crt")
    add(f"{host}/example:1")


def test_plain_http_is_only_for_loopback() -> None:
    registries.start("203.0.113.10:5000", launcher="in-world")
    expect(f"boundary bundle push {made()} api.example.test:5000/example:1", 2, "api.example.test cannot be reached")
    assert not Path("/tmp/registry/docker").exists()
