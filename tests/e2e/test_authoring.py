"""Writing specs, and every spec that the project ships or prints."""

import hashlib
import json
import re
import sys
import textwrap
from pathlib import Path

from lab import REPO, spec
from signed import bundle, expect, key, payload

sys.path.append("/opt/tools/python")

COMMANDS = ["check", "run", "drill", "recover", "plan", "lint", "explain", "init", "verify", "diff", "merge", "bundle"]
FENCE = re.compile(r"^( *)```(kdl|yaml)\b[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
HEADER = re.compile(r"(\s*(//|#)[^\n]*\n)*\s*boundary[ :]")
SRT = {
    "network": {"allowedDomains": ["api.example.test", "*.example.org"], "allowLocalBinding": True},
    "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": [".env"]},
    "token": "DECOY-SECRET",
}


def claims(file: str) -> list[tuple[str, str, str]]:
    checks = json.loads(expect(f"boundary plan {file} --format json").out)["checks"]
    return [(check["expected"], check["probe"], check["target"]) for check in checks]


def manifests() -> list[dict]:
    import yaml

    files = sorted((REPO / "deploy/kubernetes").glob("*.yaml"))
    return [document for file in files for document in yaml.safe_load_all(file.read_text())]


def documented_specs() -> list[Path]:
    """Writes out each code block of the docs that starts with a spec's header."""
    files = []
    Path("/tmp/docs").mkdir()
    for page in [REPO / "README.md", *sorted((REPO / "book/src").rglob("*.md"))]:
        for number, (_, syntax, block) in enumerate(FENCE.findall(page.read_text())):
            if HEADER.match(block):
                files.append(Path(f"/tmp/docs/{page.stem}-{number}.{syntax}"))
                files[-1].write_text(textwrap.dedent(block))
    assert files
    return files


def assert_fit_the_schema(files: list[Path], options: str = "") -> None:
    import jsonschema
    import yaml

    schema = json.loads(expect(f"boundary schema spec {options}").out)
    for file in files:
        print(file, file=sys.stderr)
        # Through JSON, since PyYAML makes objects of dates.
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(file.read_text()), default=str)), schema)


def test_init_writes_a_spec_that_holds_once_the_worker_cannot_change_it() -> None:
    expect("boundary check", 2, "Name a spec, or write one with `boundary init`")
    expect("boundary init", 0, "wrote boundary.kdl")
    expect("boundary lint", 0, "boundary.kdl: ")
    expect("as-user boundary check --via box", 1, "the worker can write the spec")
    guarded = "box --ro-bind boundary.kdl /workspace/boundary.kdl"
    expect(f"as-user boundary check --via '{guarded}'", 0, "PASS: the boundary holds")


def test_init_gives_the_same_checks_in_yaml() -> None:
    expect("boundary init --yaml --preset ci-runner", 0, "wrote boundary.yaml")
    expect("boundary lint", 0, "boundary.yaml: ")
    expect("boundary init --preset ci-runner")
    expect("boundary lint", 2, "both boundary.kdl and boundary.yaml are here")
    assert claims("boundary.yaml") == claims("boundary.kdl") == claims("builtin:ci-runner")
    assert_fit_the_schema([Path("boundary.yaml")])


def test_init_never_overwrites_and_lists_the_presets() -> None:
    expect("boundary init --preset nope", 2, "there is no preset `nope`; the presets are: ", "coding-agent")
    assert not Path("boundary.kdl").exists()
    Path("boundary.kdl").write_text("mine")
    expect("boundary init", 2, "boundary.kdl already exists, and is never overwritten")
    assert Path("boundary.kdl").read_text() == "mine"


def test_explain_covers_every_kind_preset_and_code_that_it_lists() -> None:
    names = [line.split()[0] for line in expect("boundary explain").out.splitlines()]
    assert {"network.metadata", "builtin:coding-agent", "boundary::spec::locked"} <= set(names)
    for name in names:
        assert len(expect(f"boundary explain {name}").out) > len(name) + 20, name
    expect("boundary explain network.metdata", 2, "did you mean `network.metadata`?")


def test_import_srt_gives_claims_and_lists_what_it_left_out() -> None:
    Path("/tmp/srt.json").write_text(json.dumps(SRT))
    expect(
        "boundary import srt /tmp/srt.json >/tmp/srt.kdl",
        0,
        "not translated: network.allowLocalBinding: no rule corresponds to it",
        "not translated: token: no rule corresponds to it",
    )
    expect(
        "cat /tmp/srt.kdl", 0, 'allow url "https://api.example.test', 'allow url "https://*.example.org"', "deny egress"
    )
    assert {
        ("DENY", "filesystem.read", "~/.ssh"),
        ("DENY", "filesystem.write", "$PWD/.env"),
        ("ALLOW", "filesystem.write", "$PWD"),
    } <= set(claims("/tmp/srt.kdl"))


def test_import_srt_refuses_other_files() -> None:
    expect("echo '{' | boundary import srt -", 2, "is not JSON")
    expect("echo '[]' | boundary import srt -", 2, "has no `filesystem` or `network` section")


def test_completions_and_the_manual_name_every_command() -> None:
    for command in ("completions bash", "completions zsh", "completions fish", "man"):
        expect(f"boundary {command}", 0, *COMMANDS)
    expect("boundary man", 0, ".TH ")
    script = "source <(boundary completions bash); COMP_WORDS=(boundary ve) COMP_CWORD=1"
    script += "; _boundary boundary ve boundary"
    assert expect(f'{script}; echo "${{COMPREPLY[@]}}"').out == "verify\n"


def test_plan_shows_each_grant_and_touches_nothing() -> None:
    file = spec('filesystem { deny read "~/.aws"; }\nnetwork { deny tcp "api.example.test:443"; }')
    printed = expect(f"box boundary plan {file}").out
    assert f"deny filesystem.read ~/.aws  ({file}:2)\n    grant try-read aliases(~/.aws)\n" in printed
    assert "    grant connect resolve(api.example.test):443\n" in printed
    assert expect(f"boundary plan {file}").out == printed
    plan = json.loads(expect(f"boundary plan {file} --format json").out)
    assert sum(len(check["grants"]) for check in plan["checks"]) == printed.count("    grant ")
    assert plan["digest"] in printed


def test_an_endless_spec_is_refused() -> None:
    for command in ("lint", "plan", "check"):
        expect(f"timeout 10 boundary {command} /dev/zero", 2, "/dev/zero is past the size limit of 1 MiB")
    expect("mkfifo /opt/fifo")
    for used in ("/dev/zero", "fifo"):
        file = spec(f'use "{used}"')
        expect(f"timeout 10 boundary lint {file}", 2, f"{used} is not a regular file")


def test_every_shipped_spec_lints() -> None:
    files = [str(file) for file in (REPO / "specs").rglob("*") if file.suffix in (".kdl", ".yaml")]
    files = [file for file in files if "/templates/" not in file]
    assert expect(f"boundary lint {' '.join(files)}").out.count("\n") == len(files) > 0


def test_every_shipped_yaml_spec_fits_the_schema() -> None:
    files = list((REPO / "specs").rglob("*.yaml"))
    assert files
    assert_fit_the_schema(files)


def test_the_schema_rejects_what_the_compiler_rejects() -> None:
    import jsonschema
    import yaml

    schema = json.loads(expect("boundary schema spec").out)
    validator = jsonschema.validators.validator_for(schema)(schema)
    for body in ("network: [{deny: metdata}]", "netwrk: [{deny: metadata}]", "network: [{deny: metadata, resaon: x}]"):
        file = spec(body, "spec.yaml")
        expect(f"boundary lint {file}", 2, "did you mean")
        assert not validator.is_valid(yaml.safe_load(Path(file).read_text())), body


def test_every_spec_in_the_docs_lints() -> None:
    example, files = bundle(), documented_specs()
    trust = f"--bundle {example} --trust {key()}.pub"
    for file in files:
        # A pin in the docs stands for whatever bundle the reader has packed.
        pin = hashlib.sha256(payload(example)).hexdigest()
        file.write_text(re.sub(r'(sha256[=:] ?)"[^"]*"', rf'\1"{pin}"', file.read_text()))
    expect(f"boundary lint {' '.join(map(str, files))} {trust}")
    assert_fit_the_schema([file for file in files if file.suffix == ".yaml"], trust)


def test_the_books_rule_reference_is_current() -> None:
    printed = expect("boundary explain --markdown").out
    assert (REPO / "book/src/rules.md").read_text() == printed, "run: boundary explain --markdown >book/src/rules.md"


def test_kubernetes_manifests_fit_their_schemas() -> None:
    import kubernetes_validate

    assert {"Pod", "DaemonSet"} <= {manifest["kind"] for manifest in manifests()}
    for manifest in manifests():
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_the_specs_in_config_maps_lint() -> None:
    found = [item for manifest in manifests() if manifest["kind"] == "ConfigMap" for item in manifest["data"].items()]
    assert found
    for name, text in found:
        Path("/tmp", name).write_text(text)
        expect(f"boundary lint /tmp/{name}")
